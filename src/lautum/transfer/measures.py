"""Each task's measures, with intervals, from left-out predictions."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit
from scipy.stats import rankdata

from lautum.engine.design import Design
from lautum.engine.solve import Problem, solve
from lautum.support.arrays import Array
from lautum.transfer.averaging import Average
from lautum.transfer.candidates import Folds, Target
from lautum.transfer.intervals import Estimate, error_rate, mean_loss, multiplier, standard_error
from lautum.transfer.tasks import Task

_PAIRS = 600
_COEFFICIENT_SD = 10.0  # all but flat, yet finite when the predictions separate the classes


def measure_names(task: Task) -> tuple[str, ...]:
    if task.name == "regression":
        return (
            "squared_error",
            "root_mean_squared_error",
            "mean_absolute_error",
            "bias",
            "r_squared",
        )
    if task.name == "count":
        return "poisson_deviance", "mean_absolute_error", "observed_over_expected"
    two = ("auc", "calibration_slope", "calibration_intercept", "observed_over_expected")
    return ("log_loss", "brier", "error_rate", *(two if task.classes == 2 else ()))


def measures(average: Average, raw: Array, level: float) -> dict[str, Estimate]:
    """`raw` holds the average's left-out predictions, as `predict` would give them."""
    target = average.target
    if target.task.name == "regression":
        found = _regression(target, raw, level)
    elif target.task.name == "count":
        found = _count(target, raw, level)
    else:
        found = _classes(target, raw, level)
    if target.task.classes == 2 and np.ptp(target.labels) > 0:
        found += [_auc(average, level), *_calibration(average, raw, level)]
        found.append(_observed_over_expected(target, expit(raw[:, 0]), level))
    names = measure_names(target.task)
    return dict(zip(names, found + [Estimate()] * (len(names) - len(found)), strict=True))


def lacks_a_class(target: Target) -> bool:
    """Whether some class, or a count above zero, has one row or none."""
    if target.task.name == "count":
        return bool(np.count_nonzero(target.labels) < 2)
    labels = target.labels.astype(np.intp)
    return bool(
        target.task.classes and np.bincount(labels, minlength=target.task.classes).min() < 2
    )


def _regression(target: Target, raw: Array, level: float) -> list[Estimate]:
    errors, groups = raw[:, 0] - target.labels, target.groups
    squared = mean_loss(errors**2, level, groups)
    root = Estimate(*(math.sqrt(value) for value in vars(squared).values()))
    absolute = mean_loss(np.abs(errors), level, groups, least_variation=0.75)
    # The left-out errors sum to about zero whenever the intercept is the target's own, so the
    # interval, not the estimate, says how large the bias on new rows may be.
    bias = _around(float(errors.mean()), standard_error(errors, groups), target, level)
    spread = (target.labels - target.labels.mean()) ** 2 * len(errors) / (len(errors) - 1)
    unexplained = squared.estimate / float(spread.mean())
    if not unexplained > 0:
        return [squared, root, absolute, bias, Estimate(1.0, 1.0, 1.0)]
    influence = errors**2 / squared.estimate - spread / spread.mean()
    error = max(standard_error(influence, groups), 1 / len(target.folds.sets))
    log = _around(math.log(unexplained), error, target, level)
    explained = Estimate(1 - unexplained, 1 - _exp(log.high), 1 - _exp(log.low))
    return [squared, root, absolute, bias, explained]


def _count(target: Target, raw: Array, level: float) -> list[Estimate]:
    task, groups, mean = target.task, target.groups, target.task.prediction(raw)
    rare = lacks_a_class(target)
    missed = float(task.first_losses(np.ones(len(raw)), raw).mean()) if rare else None
    absolute = np.abs(target.labels - mean)
    deviances = task.first_losses(target.labels, raw)
    # Counts that vary more than a Poisson's have a heavier tail too.
    variation = math.sqrt(2 * np.clip(deviances.mean(), 1, 2.5))
    return [
        mean_loss(deviances, level, groups, least_variation=variation, unseen_loss=missed),
        mean_loss(absolute, level, groups, least_variation=1.0, unseen_loss=1.0 if rare else None),
        _observed_over_expected(target, mean, level),
    ]


def _classes(target: Target, raw: Array, level: float) -> list[Estimate]:
    task, groups, labels = target.task, target.groups, target.labels.astype(np.intp)
    probabilities = task.prediction(raw)
    worst = 1.0 if task.classes == 2 else 2.0
    briers = ((probabilities - np.eye(task.classes)[labels]) ** 2).sum(axis=1) * worst / 2
    rare = lacks_a_class(target)
    rarest = np.full(len(labels), np.bincount(labels, minlength=task.classes).argmin())
    missed = float(task.first_losses(rarest, raw).mean()) if rare else None
    brier = mean_loss(briers, level, groups, unseen_loss=worst if rare else None)
    return [
        mean_loss(task.first_losses(labels, raw), level, groups, unseen_loss=missed),
        replace(brier, high=min(brier.high, worst)),
        error_rate(probabilities.argmax(axis=1) != labels, level, groups),
    ]


def _auc(average: Average, level: float) -> Estimate:
    """Leave pairs out. Pooling left-out rows is biased low: each was scored by a different model.

    A sample of pairs measures that bias, and corrects the pooled figure, which uses all pairs.
    """
    target, scores = average.target, average.left_out[:, 0]
    cases, controls = np.flatnonzero(target.labels == 1), np.flatnonzero(target.labels == 0)
    pooled = (rankdata(scores)[cases].mean() - (len(cases) + 1) / 2) / len(controls)
    case, control = _pairs(cases, controls, max(20, _PAIRS * len(target.folds.sets) // len(target)))
    members = target.folds.sets
    if len(members) == len(target):
        folds = Folds(list(np.column_stack([case, control])))
        paired = average.without(folds)[:, 0].reshape(-1, 2).T
    else:
        both = np.column_stack([target.groups[case], target.groups[control]])
        distinct, which = np.unique(np.sort(both), axis=0, return_inverse=True)
        folds = Folds([np.union1d(members[one], members[other]) for one, other in distinct])
        place = np.repeat(np.arange(len(distinct)), folds.sizes) * len(target) + folds.rows
        wanted = which.ravel() * len(target) + np.array([case, control])
        paired = average.without(folds)[np.searchsorted(place, wanted), 0]
    correction = np.sign(paired[0] - paired[1]) - np.sign(scores[case] - scores[control])
    auc = float(np.clip(pooled + correction.mean() / 2, 0, 1))

    # Hanley and McNeil's variance, at a value kept off the ends, on the logit scale.
    ones, zeros = np.array([len(cases), len(controls)]) * len(members) / len(target)
    a = (auc * min(ones, zeros) + 0.5) / (min(ones, zeros) + 1)
    excess = max(ones - 1, 0) * (a / (2 - a) - a**2) + max(zeros - 1, 0) * (
        2 * a**2 / (1 + a) - a**2
    )
    error = math.sqrt((a * (1 - a) + excess) / (ones * zeros)) / (a * (1 - a))
    ends = _around(float(logit(a)), error, target, level)
    if auc < 0.5:  # a model that has learned nothing often scores so, and is no worse than chance
        ends = replace(ends, high=_around(0.0, error, target, level).high)
    return Estimate(auc, min(auc, float(expit(ends.low))), max(auc, float(expit(ends.high))))


def _pairs(cases: Array, controls: Array, most: int) -> tuple[Array, Array]:
    """Every pair, or `most` of them in which each row appears about equally often."""
    if len(cases) * len(controls) <= most:
        return np.repeat(cases, len(controls)), np.tile(controls, len(cases))
    rng = np.random.RandomState(0)
    case, control = (
        rng.permutation(np.resize(rng.permutation(rows), most)) for rows in (cases, controls)
    )
    return case, control


def _calibration(average: Average, raw: Array, level: float) -> list[Estimate]:
    """The slope of the label on the predicted logit, and the intercept when that slope is 1."""
    target, found = average.target, []
    # Leaving a row out moves the intercept away from its label, which would bias the slope low.
    fitted = expit(average.raw[:, 0])
    curvature = float(target.worth @ (fitted * (1 - fitted)))
    give = average.mean(
        [1 / (curvature + one.candidate.intercept_sd**-2) for one in average.fitted]
    )
    pulls = np.bincount(target.groups, target.worth * (target.labels - fitted))
    raw = raw + give * pulls[target.groups, None]
    for first in (raw - raw.mean(), None):
        features = np.ones_like(raw) if first is None else np.hstack([first, np.ones_like(raw)])
        design = Design.of(_COEFFICIENT_SD * features)
        head = solve(Problem(target.task.loss, design, target.labels, raw, target.worth))
        variance = head.factor.solve(np.eye(design.width)[:, None])[0, 0, 0]
        value = (first is not None) + _COEFFICIENT_SD * float(head.mode[0, 0])
        found.append(_around(value, _COEFFICIENT_SD * math.sqrt(variance), target, level))
    return found


def _observed_over_expected(target: Target, expected: Array, level: float) -> Estimate:
    ratio = float(target.labels.sum() / expected.sum())
    if ratio == 0:
        return Estimate(0.0, 0.0, -math.log((1 - level) / 2) / float(expected.sum()))
    error = standard_error(target.labels - ratio * expected, target.groups) / target.labels.mean()
    log = _around(math.log(ratio), error, target, level)
    return Estimate(ratio, _exp(log.low), _exp(log.high))


def _around(value: float, error: float, target: Target, level: float) -> Estimate:
    half = multiplier(level, len(target.folds.sets)) * float(error)
    return Estimate(value, value - half, value + half)


def _exp(value: float) -> float:
    return math.exp(min(value, 700))
