"""A stand-in for the first stage and a site's correction, quick enough to refit at each origin."""

from collections.abc import Callable

import numpy as np

from lautum.features.columns import Column, unnamed_numbers
from lautum.features.encoder import fit_encoder
from lautum.features.trees import train
from lautum.outcomes import Outcome
from lautum.rows import Rows
from lautum.sources.linear.moments import working
from lautum.sources.members.boosting import FEWEST_ROWS, tree_data, tree_parameters
from lautum.support.arrays import Array

Predictor = Callable[[Rows], Array]  # gives raw predictions, without the offset

_MOST_FEATURES = 40
_TREES = 20  # in all; a round has one for each output
_TREE_PARAMETERS = {"learning_rate": 0.25, "num_leaves": 8, "max_bin": 31}
_NEWTON_STEPS = 3
_LEAST_CURVATURE = 0.2  # of the mean, which keeps a Newton step short
_RIDGE_ROWS = 3.0  # the penalty on a scaled feature's slope, in rows


class QuickModel:
    """A ridge regression on the leading features, with each site's intercept, and a few trees."""

    def __init__(
        self, outcome: Outcome, columns: tuple[Column, ...], rows: Rows, *, trees: bool, seed: int
    ) -> None:
        self._encoder = fit_encoder(rows.inputs, columns)
        features = self._encoder.features(rows.inputs)
        self._intercept = outcome.intercept(rows)
        start = np.tile(self._intercept, (len(rows), 1))
        step, weight = working(outcome, rows, start)
        scores = ((features.T @ (weight[:, None] * step)) ** 2).sum(axis=1)
        scores /= weight @ features**2 + 1e-300
        self._kept = np.argsort(-scores, kind="stable")[:_MOST_FEATURES]
        rows = rows.with_inputs(features[:, self._kept])
        sites = 1.0 * (rows.domain[:, None] == np.unique(rows.domain))
        slopes = _ridge(outcome, rows, start, np.hstack([rows.inputs, sites]))
        self._slopes = slopes[: len(self._kept)]
        self._trees = None
        rare = outcome.rare_rows(rows.labels) < outcome.fewest_for_trees
        if trees and len(rows) >= FEWEST_ROWS and len(self._kept) and not rare:
            self._slopes = self._slopes / 2  # as in the real trees, of which half start from it
            start += rows.inputs @ self._slopes + sites @ slopes[len(self._kept) :]
            parameters = tree_parameters(outcome, *rows.inputs.shape, extra=False, seed=seed)
            parameters |= _TREE_PARAMETERS
            numbers = unnamed_numbers(len(self._kept))
            every, self._scale = tree_data(outcome, rows, numbers, start, parameters)
            self._trees = train(parameters, every, -(-_TREES // outcome.outputs))

    def raw(self, inputs: Array) -> Array:
        """Return raw predictions, (rows, outputs), without the offset."""
        features = self._encoder.features(inputs)[:, self._kept]
        raw: Array = self._intercept + features @ self._slopes
        if self._trees:
            sums = self._trees.predict(features, raw_score=True, num_threads=1)
            raw += self._scale * sums.reshape(raw.shape)
        return raw


def corrected(outcome: Outcome, predictor: Predictor, labelled: Rows, new: Rows) -> Array:
    """Return the new rows' raw predictions, with the offset, after a correction for each site.

    That is an intercept and, with one output, a slope, fitted to the site's `labelled` rows.
    """
    fitted = predictor(labelled)
    raw = predictor(new)
    for site in np.intersect1d(labelled.domain, new.domain):
        own = labelled.domain == site
        wanted = new.domain == site
        both = np.vstack([fitted[own], raw[wanted]])
        design = np.ones((len(both), 1))
        if outcome.outputs == 1 and np.ptp(fitted[own]) > 0:
            design = np.hstack([design, (both - fitted[own].mean()) / fitted[own].std()])
        change = _ridge(outcome, labelled.take(own), fitted[own], design[: own.sum()], 0.3)
        raw[wanted] += design[own.sum() :] @ change
    return np.asarray(outcome.clipped(raw, labelled + new) + new.offset[:, None])


def _ridge(
    outcome: Outcome, rows: Rows, start: Array, design: Array, penalty: float = _RIDGE_ROWS
) -> Array:
    """Return ridge coefficients, (the design's width, outputs), to add to the raw `start`."""
    found = np.zeros((design.shape[1], outcome.outputs))
    for _ in range(1 if outcome.loss.is_quadratic else _NEWTON_STEPS):
        step, weight = working(outcome, rows, start + design @ found, _LEAST_CURVATURE)
        weighted = design.T * (weight / weight.mean())
        curvature = weighted @ design + penalty * np.eye(len(found))
        change = np.linalg.solve(curvature, weighted @ step - penalty * found)
        largest = np.abs(design @ change).max()
        found += change if outcome.loss.is_quadratic else change / max(largest / 4, 1)
    return found
