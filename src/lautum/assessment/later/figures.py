"""An assessment's figures and a model's intervals, moved to the following period."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit, ndtri

from lautum import tuning
from lautum.assessment.later.record import LogRatio, TimeCost
from lautum.assessment.result import Assessment, outcome_of
from lautum.outcomes.binary import INTERCEPT
from lautum.outcomes.calibration import SLOPE
from lautum.outcomes.classes import BRIER
from lautum.outcomes.intervals import Estimate
from lautum.outcomes.measures import ABSOLUTE_ERROR, OVER_EXPECTED, Measure
from lautum.outcomes.quantity import BIAS, R_SQUARED, ROOT_ERROR
from lautum.outcomes.survival_measures import INTEGRATED_BRIER
from lautum.support.arrays import Array

# For normal scores and an AUC of 0.7 to 0.95: the fall in its log odds, for each unit by which the
# log of the model's loss over the constant guess's rises. The calibration slope's log is alike.
_RANK_PER_LOSS = 2.5


def for_later_rows(assessment: Assessment, cost: TimeCost) -> Assessment:
    """Return the assessment with `metrics` and `baselines` for the following period."""
    assessment = replace(assessment, same_period_metrics=assessment.metrics, time_cost=cost)
    measures = outcome_of(assessment).measures

    def moved(model: str, figures: dict[str, Estimate]) -> dict[str, Estimate]:
        return {m.name: later_figure(assessment, figures[m.name], m, model) for m in measures}

    metrics = moved("model", assessment.metrics)
    # The model may be one of the baselines, whose figures must then stay the same as its own.
    baselines = {
        name: metrics if figures == assessment.metrics else moved(name, figures)
        for name, figures in assessment.baselines.items()
    }
    return replace(assessment, metrics=metrics, baselines=baselines)


def later_figure(
    assessment: Assessment, figure: Estimate, measure: Measure, model: str = "model"
) -> Estimate:
    """Return a figure of the model, or of the named baseline, with any cost of time."""
    if (cost := assessment.time_cost) is None:
        return figure
    outcome = outcome_of(assessment)
    z = float(ndtri((1 + assessment.level) / 2))
    own = cost.of(model)
    ends = np.array([figure.estimate, figure.low, figure.high])
    if np.isnan(ends).any() or (measure.needs_spread and model == "constant"):
        return figure
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        if measure == BIAS:
            bins = assessment.calibration
            mean = float((bins["rows"] * bins["predicted"]).sum() / max(bins["rows"].sum(), 1))
            ends = _moved(ends, 0.0, z * outcome.link_scale.in_label_units(cost.raw_error, mean))
        elif measure == INTERCEPT:
            ends = _moved(ends, 0.0, z * cost.raw_error)
        elif measure == OVER_EXPECTED:
            # A common event's risk moves less, in proportion, than its odds do.
            room = 1 - (assessment.events or 0) / (assessment.target_rows + 1)
            ends = np.exp(_moved(np.log(ends), 0.0, z * room * cost.raw_error))
            ends[2] = min(ends[2], max(figure.high, np.divide(1, 1 - room)))
        elif measure == R_SQUARED:
            ends = _r_squared(ends, own, cost.constant, z)
        elif measure.is_rank or measure == SLOPE:
            ends = _discrimination(ends, measure, _beyond_guessing(assessment, cost, model), z)
        else:
            power = outcome.risk_power if measure == outcome.risk else 1.0
            power = 0.5 if measure in (ABSOLUTE_ERROR, ROOT_ERROR) else power
            ends = np.exp(_with_cost(np.log(ends), own, z, power))
            if measure.percent or measure in (BRIER, INTEGRATED_BRIER):
                ends = np.minimum(ends, max(figure.high, 1.0))
    return Estimate(*ends.tolist())


def _moved(ends: Array, shift: float, half_width: float) -> Array:
    """Return (estimate, low, high) shifted, and widened by an independent error."""
    if not np.isfinite(ends[0]):  # as the log of an error rate of 0
        return ends + shift
    sides = np.hypot(ends[1:] - ends[0], half_width)
    return np.asarray(ends[0] + shift + np.array([0, -sides[0], sides[1]]))


def _with_cost(logs: Array, cost: LogRatio, z: float, power: float = 1.0) -> Array:
    """Return the logs of (estimate, low, high) with the cost, for that power of the loss.

    Time partly adds to a loss, and does not multiply it. So the more it costs, the less the
    labelled period's sampling error matters.
    """
    if np.isfinite(logs[0]):
        share = math.exp(-tuning.ADDED_COST * max(cost.mean, 0))
        logs = logs[0] + share * (logs - logs[0])
    return _moved(logs, power * cost.mean, power * z * cost.deviation)


def _r_squared(ends: Array, own: LogRatio, guess: LogRatio, z: float) -> Array:
    """Return R squared if the labels vary as before, and up to what it is if they vary more."""
    unexplained = _with_cost(np.log(1 - ends[[0, 2, 1]]), own, z)
    unexplained[1] -= np.clip(guess.mean, 0, max(own.mean, 0))
    return np.asarray(1 - np.exp(unexplained[[0, 2, 1]]))


def _beyond_guessing(assessment: Assessment, cost: TimeCost, model: str) -> LogRatio:
    """Return a model's cost, less what time adds to the guess's loss too, as a new level does."""
    name = outcome_of(assessment).measures[0].name
    ours = assessment.left_out_metrics[name].estimate
    guessed = assessment.left_out_baselines["constant"][name].estimate
    times = guessed / ours if ours > 0 and guessed > ours else 1.0
    own = cost.of(model)
    excess = math.expm1(own.mean) - times * math.expm1(max(cost.constant.mean, 0))
    return LogRatio(math.log1p(max(excess, 0)), own.deviation)


def _discrimination(ends: Array, measure: Measure, cost: LogRatio, z: float) -> Array:
    """Return a rank measure or a calibration slope, which falls as the gain over guessing does."""
    fall = _RANK_PER_LOSS * cost.mean
    half_width = math.hypot(z * cost.deviation, fall)
    if not measure.is_rank:
        return _moved(ends, ends[0] * math.expm1(-fall), half_width)
    odds = logit(ends)
    return np.asarray(expit(_moved(odds, -float(np.clip(odds[0], 0, fall)), half_width)))
