"""Ranking frozen representations of the same rows by a linear head's leave-one-out loss."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from lautum.assessment.result import plain
from lautum.assessment.verdicts import surely_lower
from lautum.data.frames import misaligned
from lautum.outcomes.intervals import (
    Estimate,
    as_columns,
    conformal_quantile,
    from_columns,
    mean_loss,
    share_of_rows,
    standard_error,
)
from lautum.ranking.inputs import Labelled, as_matrices, read_labels, without_copies
from lautum.ranking.probe import ScoredHead, fit_probe
from lautum.rows import Rows
from lautum.support.arrays import Array
from lautum.support.errors import checked_level
from lautum.support.findings import Finding, texts, warn_of
from lautum.support.threads import single_threaded_algebra
from lautum.tuning import RANKING_MARGIN

SCHEMA_VERSION = 1
# Even a few features inflate the variance by about this, which the intervals already allow for.
_USUAL_DEPENDENCE = 0.25


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """The table of `rank_features`, with what the command needs to show and save it."""

    table: pd.DataFrame
    labels: Labelled
    level: float
    warnings: list[Finding]
    best: ScoredHead

    @property
    def metrics(self) -> list[str]:
        """Return the names of the table's metrics, in the order of its columns."""
        return [name for name in self.table if f"{name}_low" in self.table]

    @property
    def leading_metrics(self) -> list[str]:
        """Return the names of the metrics to show first.

        They are the squared error, or the Brier score and the error rate. Unbalanced classes add
        the AUC or the mean recall, since a low error rate says little there.
        """
        return [*self.metrics[:2], *(self.metrics[3:] if self.labels.is_unbalanced else ())]

    @property
    def radius(self) -> float | None:
        """Return the half-width of the best model's conformal prediction interval.

        It is None for classes, and with too few rows for the confidence level.
        """
        if self.labels.outcome.classes is not None:
            return None
        radius = conformal_quantile(self.best.left_out[:, 0] - self.labels.values, self.level)
        return None if np.isnan(radius) else radius

    def figure(self, name: Hashable, metric: str) -> Estimate:
        """Return one representation's estimate of a metric, with its interval."""
        return from_columns(metric, self.table.loc[name])

    def to_dict(self) -> dict[str, Any]:
        """Return the ranking as plain values, for JSON."""
        fields = {
            "task": self.labels.outcome.task,
            "classes": self.labels.outcome.class_list,
            "rows": len(self.labels.values),
            "level": self.level,
            "ranking": self.table,
            "warnings": texts(self.warnings),
        }
        return {"schema_version": SCHEMA_VERSION, **plain(fields)}


def rank_features(
    features: Mapping[Any, Any],
    y: Any,
    task: Literal["auto", "classification", "regression"] = "auto",
    *,
    level: float = 0.9,
) -> pd.DataFrame:
    """Return frozen representations of the same rows, ranked by a linear head's expected loss.

    No row is held out: every figure comes from leaving each row out in turn, exactly. Features
    may outnumber rows.

    Args:
        features: each representation by name, as a (rows, features) array or frame of numbers.
        y: the rows' labels. Rows without one, and copies of a row, are left out with a warning.
        task: "auto" reads text, booleans and integers as classes, and floats as regression.
        level: the confidence level of the intervals.

    Returns:
        A frame indexed by name, best first. Each metric has its expected value on new rows in a
        column of its name, and its interval in `<metric>_low` and `<metric>_high`. The metrics
        are `brier`, `error_rate`, `log_loss` and, for two classes, `auc`, or for more that are
        unbalanced, their mean `recall`; or `squared_error`.
        `difference` and `difference_se` compare the first metric with the best's, row by row, and
        `versus_best` is "best", "worse" or "unclear". `log_evidence` is relative to the best's,
        and `features` counts the columns. Among close rivals the order follows a steadier score
        than these metrics, so they need not rise with it. For classes that score is the left-out
        squared error at one fixed penalty, and for a number the evidence. "worse" means that the
        difference passes a 2% margin in a one-sided t test at 5%, with Bonferroni's correction.
        The tests and intervals allow for the correlation between left-out losses.
    """
    ranking = rank(features, read_labels(y, task), level)
    tables = {f"features[{name!r}]": X for name, X in features.items()}
    warn_of([*misaligned(**tables, y=y), *ranking.warnings], 1)
    return ranking.table


def rank(features: Mapping[Any, Any], labels: Labelled, level: float) -> Ranking:
    """Return the ranking for checked labels. Its warnings are stored in it, and not issued."""
    checked_level(level)
    matrices, labels = without_copies(as_matrices(features, labels), labels)
    classes = 0 if labels.outcome.classes is None else len(labels.outcome.classes)
    with single_threaded_algebra():
        fits = {name: fit_probe(X, labels.values, classes) for name, X in matrices.items()}
    order = _order(fits, labels)

    best = fits[order[0]]
    rows = list[dict[str, Any]]()
    for name in order:
        row: dict[str, Any] = {}
        for metric, figure in _metrics(fits[name], labels, level).items():
            row |= as_columns(metric, figure)
        excess = _loss_differences(fits[name], best, labels)
        row |= {"difference": excess.mean(), "difference_se": standard_error(excess)}
        if not rows:
            row["versus_best"] = "best"
        elif _is_worse(fits[name], best, labels, len(order)):
            row["versus_best"] = "worse"
        else:
            row["versus_best"] = "unclear"
        row["log_evidence"] = fits[name].log_evidence - best.log_evidence
        rows.append(row | {"features": matrices[name].shape[1]})
    table = pd.DataFrame(rows, index=pd.Index(order, name="name", tupleize_cols=False))
    return Ranking(table=table, labels=labels, level=level, warnings=labels.warnings(), best=best)


def _order(fits: Mapping[Any, ScoredHead], labels: Labelled) -> list[Any]:
    """Return the representations' names, best first.

    They are sorted by `score`: the negative log evidence or, for classes, the leave-one-out squared
    error at a fixed prior variance. It varies less between samples than the tuned head's loss, but
    can misjudge unusual features. So any whose loss is significantly above the lowest go last.
    """
    lowest = min(fits.values(), key=lambda fit: _losses(fit, labels).mean())
    keys = {
        name: (_is_worse(fit, lowest, labels, len(fits)), fit.score) for name, fit in fits.items()
    }
    return sorted(fits, key=keys.__getitem__)


def _is_worse(one: ScoredHead, other: ScoredHead, labels: Labelled, among: int) -> bool:
    """Return whether `one` has a significantly higher loss, by a one-sided paired t test.

    The test has a margin, and a Bonferroni correction for comparing `among` representations.
    """
    lower = _losses(other, labels)
    higher = lower + _loss_differences(one, other, labels)
    rows = Rows.of(lower[:, None])
    return surely_lower(lower, higher, rows, margin=RANKING_MARGIN, compared=max(among - 1, 1))


def _loss_differences(one: ScoredHead, other: ScoredHead, labels: Labelled) -> Array:
    """Return each row's loss under `one` minus that under `other`, variance-inflated, (rows,)."""
    inflation = (_inflation(one) + _inflation(other)) / 2
    return _inflate_variance(_losses(one, labels) - _losses(other, labels), inflation)


def _inflation(fit: ScoredHead) -> float:
    """Return the factor, 1 or more, by which correlated losses inflate their mean's variance."""
    return max(fit.dependence - _USUAL_DEPENDENCE, 1.0)


def _inflate_variance(losses: Array, inflation: float) -> Array:
    """Return the losses with the same mean and `inflation` times the variance.

    A standard error that assumes independent rows is then right for them.
    """
    return np.asarray(losses.mean() + np.sqrt(inflation) * (losses - losses.mean()))


def _proportion(rate: float, rows: int, inflation: float, level: float) -> Estimate:
    """Return the rate with a conservative Wilson interval, for rows / inflation effective rows."""
    return share_of_rows(np.full(max(round(rows / inflation), 1), rate), level)


def _losses(fit: ScoredHead, labels: Labelled) -> Array:
    """Return each row's leave-one-out squared error or Brier score, (rows,).

    Log loss would let one row decide a comparison.
    """
    if labels.outcome.classes is None:
        return np.asarray((fit.left_out[:, 0] - labels.values) ** 2)
    misses = np.exp(fit.left_out) - np.eye(len(labels.outcome.classes))[labels.values]
    return np.asarray((misses**2).sum(axis=1) / (2 if len(labels.outcome.classes) == 2 else 1))


def _metrics(fit: ScoredHead, labels: Labelled, level: float) -> dict[str, Estimate]:
    """Return each metric's leave-one-out estimate and confidence interval, by name."""
    inflation = _inflation(fit)
    squares = _inflate_variance(_losses(fit, labels), inflation)
    if labels.outcome.classes is None:
        return {"squared_error": mean_loss(squares, level)}
    classes = len(labels.outcome.classes)
    wrong = fit.left_out.argmax(axis=1) != labels.values
    # The error rate is capped at chance. Leaving a row out makes its class the rarer, so on
    # balanced classes useless features would seem always wrong.
    chance_error = 1 - 1 / classes
    log_losses = _inflate_variance(-fit.left_out[np.arange(len(wrong)), labels.values], inflation)
    # With nearly separable classes, the loss comes from hard rows that a sample may miss. So
    # the upper ends allow for one more row, with twice the loss of a guess.
    brier = mean_loss(squares, level, unseen_loss=chance_error * (1 if classes == 2 else 2))
    metrics = {
        "brier": replace(brier, high=min(brier.high, 1.0 if classes == 2 else 2.0)),
        "error_rate": _proportion(min(wrong.mean(), chance_error), len(wrong), inflation, level),
        "log_loss": mean_loss(log_losses, level, unseen_loss=2 * np.log(classes)),
    }
    if classes == 2:
        # An AUC's variance is at most a proportion's among the rows of the rarer class.
        pairs = fit.misordered
        misordering = (
            Estimate() if pairs is None else _proportion(pairs.mean(), len(pairs), inflation, level)
        )
        metrics["auc"] = _complement(misordering)
    elif labels.is_unbalanced:
        sizes = np.bincount(labels.values)
        missed = float(np.mean(np.bincount(labels.values, wrong)[sizes > 0] / sizes[sizes > 0]))
        rows = np.count_nonzero(sizes) ** 2 / (1 / sizes[sizes > 0]).sum()
        metrics["recall"] = _complement(
            _proportion(min(missed, chance_error), round(rows), inflation, level)
        )
    return metrics


def _complement(share: Estimate) -> Estimate:
    """Return 1 - share, with its interval."""
    return Estimate(1 - share.estimate, 1 - share.high, 1 - share.low)
