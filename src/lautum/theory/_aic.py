"""The transfer AIC: a choice among the three ERM learners (end of section 5.2)."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from lautum import gibbs
from lautum.gibbs.arguments import Method, Pair, read_list, read_loss, read_number, read_rows
from lautum.support.arrays import Array
from lautum.support.errors import ConvergenceError, LautumWarning
from lautum.theory._printing import listing

_TRUSTED_ROWS_PER_COLUMN = 10  # see the transfer-aic experiment


@dataclass(frozen=True)
class Candidate:
    """One learner, fitted. `train_loss` is on the target's rows alone."""

    strategy: str  # "target_only", "weighted" or "two_stage"
    alpha: float
    train_loss: float
    generalization_error: float
    posterior: gibbs.Posterior = field(repr=False)

    def __str__(self) -> str:
        return listing(self, "strategy", "alpha", "train_loss", "generalization_error", "risk")

    @property
    def risk(self) -> float:
        """Return the estimated loss on new target rows, which is the criterion."""
        return self.train_loss + self.generalization_error


@dataclass(frozen=True)
class LearnerChoice:
    """The learners that could be fitted, least estimated risk first."""

    candidates: tuple[Candidate, ...]

    @property
    def best(self) -> Candidate:
        """Return the candidate of least estimated risk."""
        return self.candidates[0]

    def __str__(self) -> str:
        lines = [f"{'strategy':<12}{'alpha':>7}{'train loss':>12}{'gap':>12}{'risk':>12}"]
        lines += [
            f"{one.strategy:<12}{one.alpha:>7.3g}{one.train_loss:>12.4g}"
            f"{one.generalization_error:>12.4g}{one.risk:>12.4g}"
            for one in self.candidates
        ]
        return "\n".join(lines)


def transfer_aic(
    target: Pair,
    *,
    source: Pair,
    shared: Sequence[int] | Array,
    loss: str = "squared",
    alphas: Sequence[float] | Array | None = None,
    method: Method = "asymptotic",
) -> LearnerChoice:
    """Return target-only, weighted and two-stage ERM, ranked by estimated target risk.

    That is the target's training loss + the generalization error.

    The data, `loss` and `shared` are as in `gibbs.two_stage`. The weighted learner is tried at each
    of `alphas`, by default m / (m + n), which pools the rows. The generalization error is the
    trace of eq. 38 or 124, from the sample's J and V, so the model may be wrong. That trace is too
    small on few rows, and a warning says so; `method="leave_one_out"` then serves better.
    """
    m, columns = read_rows(target, "target", read_loss(loss)).features.shape
    if alphas is None:
        alphas = [m / (m + len(read_rows(source, "source", read_loss(loss))))]
    weighted = partial(gibbs.weighted, target, source=source, loss=loss, gamma=math.inf)
    learners: list[tuple[str, Callable[[], gibbs.Posterior]]] = [
        ("target_only", partial(weighted, alpha=1.0)),  # which keeps the source's softmax classes
        *(
            ("weighted", partial(weighted, alpha=read_number(alpha, "Each of alphas", most=1)))
            for alpha in read_list(alphas, "alphas")
        ),
        (
            "two_stage",
            partial(
                gibbs.two_stage, target, source=source, shared=shared, loss=loss, gamma=math.inf
            ),
        ),
    ]

    candidates = []
    failures = []
    for strategy, fit in learners:
        try:
            fitted = fit()
            gap = fitted.generalization_error(method=method)
        except ConvergenceError as error:
            failures.append(f"The {strategy} learner is left out. {error}")
        else:
            candidates.append(Candidate(strategy, fitted.alpha, fitted.train_loss, gap, fitted))
    if not candidates:
        raise ConvergenceError(f"No learner could be fitted by ERM. {failures[-1]}")

    doubts = list(dict.fromkeys(failures))
    if method == "asymptotic" and m < _TRUSTED_ROWS_PER_COLUMN * columns:
        doubts.append(
            f"With {m} target rows for {columns} columns, the trace understates the generalization "
            f"error and favours target_only. It needs {_TRUSTED_ROWS_PER_COLUMN} rows a column or "
            "more: use method='leave_one_out'."
        )
    for doubt in doubts:
        warnings.warn(doubt, LautumWarning, stacklevel=2)
    order = np.argsort([candidate.risk for candidate in candidates], kind="stable")
    return LearnerChoice(tuple(candidates[index] for index in order))
