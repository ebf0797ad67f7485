"""The paper's weighted learner along alpha, with its risk split in two ways.

One is the training loss and the generalization error, which Theorem 1 ties to the information.
The other is Table 1's: the noise, a squared bias and a variance.
"""

import numpy as np
import pandas as pd
from scipy.linalg import solve

from lautum.assessment.result import PATH
from lautum.engine.solve import Head
from lautum.fitting.candidates import Candidate, Target
from lautum.fitting.fit import TargetFit
from lautum.fitting.ranges import held_left_out, label_bounds, raw_limits
from lautum.sources.linear.moments import working
from lautum.sources.pooling.pool import Sources
from lautum.support.arrays import Array

_MOST_ROWS = 200  # at which the variance is worked out


def path_table(fit: TargetFit) -> pd.DataFrame:
    """Return a row for each source weight, from the largest down, with its risk split up."""
    shared = fit.strategies.path(own=False)
    own = fit.strategies.path(own=True)
    records = [{"alpha": alpha_of(fit, one), "source_weight": one.source_weight} for one in shared]
    if fit.can_estimate and fit.sources:
        target = fit.target
        noise = np.nan
        for record, candidate, other in zip(records, shared, own, strict=True):
            found = fit.at_fixed_alpha(candidate)
            record |= split_risk(target, found.raw, _losses(fit, found.left_out), fit.sources)
            scale = _loss_of_a_nat(target, found.head.raw)
            dispersion = found.dispersion
            variance, shrinkage = _spreads(target, candidate, found.head, fit.sources, dispersion)
            if not candidate.source_weight:  # the first, whose only bias is that of its prior
                noise = record["risk"] - scale * (variance + shrinkage)
            record |= {
                "gamma": target.worth.sum() / (record["alpha"] * scale * dispersion),
                "iskl": found.iskl,
                "squared_bias": record["risk"] - noise - scale * variance,
                "variance": scale * variance,
                "risk_own_intercept": target.rows.mean(
                    _losses(fit, fit.at_fixed_alpha(other).left_out)
                ),
            }
    return pd.DataFrame(records[::-1], columns=PATH, dtype=float)


def alpha_of(fit: TargetFit, candidate: Candidate) -> float:
    """Return the target's share of the loss; 1 for a head on a frozen first stage."""
    if not (fit.sources and candidate.strategy == "weighted"):
        return 1.0
    one = fit.sources.pooled if candidate.source is None else fit.sources.singly[candidate.source]
    return len(fit.target) / (len(fit.target) + candidate.source_weight * one.rows)


def split_risk(
    target: Target, raw: Array, losses: Array, sources: Sources | None
) -> dict[str, float]:
    """Return the training loss of fitted `raw`, the risk of left-out `losses`, and their gap."""
    held = np.clip(raw, *raw_limits(target, sources)).clip(*label_bounds(target, sources))
    fitted = target.outcome.losses(target.rows, held + target.rows.offset[:, None])
    train, risk = map(target.rows.mean, (fitted, losses))
    return {"train_loss": train, "generalization_error": risk - train, "risk": risk}


def _losses(fit: TargetFit, left_out: Array) -> Array:
    """Return each row's loss under left-out raw predictions, limited as `predict` would."""
    target = fit.target
    return target.outcome.losses(target.rows, held_left_out(target, left_out, fit.sources))


def _loss_of_a_nat(target: Target, raw: Array) -> float:
    """Return the risk's curvature over the negative log-likelihood's, at unit dispersion."""
    outcome = target.outcome
    rows = target.rows
    size = outcome.link_scale.difference_step(rows.labels)
    raws = [raw + sign * size * np.eye(1, outcome.outputs) for sign in (-1, 0, 1)]
    risks = [rows.mean(outcome.losses(rows, one)) for one in raws]
    nats = [
        outcome.row_weight * rows.mean(outcome.loss.value(outcome.loss.read(rows.y), one))
        for one in raws
    ]
    return float(np.diff(risks, 2)[0] / max(np.diff(nats, 2)[0], 1e-300)) or 1.0


def _spreads(
    target: Target, candidate: Candidate, head: Head, sources: Sources, dispersion: float
) -> tuple[float, float]:
    """Return what a left-out prediction's variance, and its squared bias, add to the loss.

    Both are in nats at unit dispersion. The bias is that expected if the prior were the truth. The
    target's part of the variance is the sandwich estimate, from each group's influence.
    """
    outcome = target.outcome
    rows = target.rows
    pooled = sources.pooled
    steps, weights = working(outcome, rows, head.raw - rows.offset[:, None])
    root = np.sqrt(weights * target.worth / rows.weight)[:, None]
    scaled = candidate.design().features * root
    some = np.arange(len(rows))[:: -(-len(rows) // _MOST_ROWS)]
    if len(rows) >= scaled.shape[1]:
        moved = solve(np.eye(scaled.shape[1]) + scaled.T @ scaled, scaled[some].T, assume_a="pos")
    else:
        inner = np.eye(len(rows)) + scaled @ scaled.T
        moved = scaled.T @ solve(inner, np.eye(len(rows))[:, some], assume_a="pos")
    hat = scaled @ moved
    leverage = np.minimum(hat[some, np.arange(len(some))], 0.999)
    kept = 1 - np.full(len(rows), leverage.mean())
    kept[some] = 1 - leverage
    hat *= rows.group[:, None] != rows.group[some]

    sampling = np.zeros(len(some))
    for residuals in (steps * root / np.sqrt(kept)[:, None]).T:
        pulls = np.zeros((len(rows.folds), len(some)))
        np.add.at(pulls, rows.group, hat * residuals[:, None])
        sampling += pulls.var(axis=0) * len(pulls)
    weight = candidate.source_weight
    free = outcome.free_outputs
    # Of each direction's prior precision, the share that is the sources' rows.
    source_share = np.zeros(len(moved))
    source_share[0] = weight > 0
    source_share[1 : 1 + len(pooled.curvatures)] = (
        weight * pooled.curvatures / (weight * pooled.curvatures + pooled.penalty)
    )
    sampling += free * weight * pooled.dispersion * (source_share @ moved**2)
    shrinkage = free * dispersion * ((1 - source_share)[1:] @ moved[1:] ** 2)
    each = 1 / (2 * target.worth.mean() * (1 - leverage) ** 2)
    return float(np.mean(each * sampling)), float(np.mean(each * shrinkage))
