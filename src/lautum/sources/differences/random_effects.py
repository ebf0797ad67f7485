"""How far a site departs from the others' model: a Gaussian prior, learned from left-out sites.

A piece of one site's rows has working residuals r with covariance I + D P D, in units of its own
noise. D is the root of each row's curvature, and P the prior's covariance: an intercept, a slope on
the others' prediction, a linear term for each column, and a local term exp(-distance).
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from lautum import tuning
from lautum.engine.cholesky import inverses
from lautum.features.encoder import Encoder
from lautum.features.local import distance_weights
from lautum.outcomes import Outcome
from lautum.rows import Rows
from lautum.sources.linear.moments import working
from lautum.support.arrays import Array

PIECE_ROWS = 64
_MOST_COLUMNS = 100  # past this, the columns share one scale and one reach
_STEPS = 10
_TOLERANCE = 0.3  # on the gradient, in those units
_PIECES_OF_A_PRIOR = 4  # so many tell as much of a shared scale as its prior does


@dataclass(frozen=True)
class RandomEffectsPrior:
    """Prior standard deviations of a site's departure in raw prediction, at unit dispersion.

    `linear` and `reach` are (2, columns): row 0 is for a column's numeric feature, and row 1 for
    its indicators.
    """

    intercept: float
    slope: float  # on the first stage's prediction
    linear: Array  # on each feature
    local: float
    reach: Array  # each feature's weight in the local term's distance
    typical: float  # of all those terms together


def feature_places(encoder: Encoder) -> tuple[Array, Array]:
    """Return each feature's row and column in a (2, columns) array of `RandomEffectsPrior`."""
    return (np.arange(encoder.width) >= len(encoder.numbers)).astype(np.intp), encoder.origins


def _write_distances(features: Array, apart: Array) -> None:
    """Write the L1 distances between each piece's rows into `apart`, (pieces, rows, rows)."""
    if features.shape[2] == 1:
        values = features.astype(np.float32)
        np.abs(np.subtract(values, values.transpose(0, 2, 1), out=apart), out=apart)
    else:
        apart[:] = [cdist(piece, piece, "cityblock") for piece in features]


class Pieces:
    """Subsamples of one left-out site each, with the residuals that the prior is fitted to."""

    def __init__(
        self,
        outcome: Outcome,
        rows: Rows,
        raw: Array,
        places: Array,
        encoder: Encoder,
        relevance: Array,
    ) -> None:
        """`raw` is each row's prediction by other sites, and `places` the rows of each piece."""
        self.outcome = outcome
        self.present = places >= 0
        self.places = feature_places(encoder)
        self.columns = rows.inputs.shape[1]
        places = np.where(self.present, places, places[:, :1])
        rows = rows.take(places.ravel())
        raw = raw[places.ravel()]
        shape = (*places.shape, -1)
        step, weight = working(outcome, rows, raw, least=0.05)
        self.root = np.sqrt(weight).reshape(places.shape) * self.present
        self.roots = (self.root[:, :, None] * self.root[:, None]).astype(np.float32)
        self.residuals = step.reshape(shape) * self.root[:, :, None]
        self.raw = raw.reshape(shape)
        self.counts = self.present.sum(axis=1)
        self.free = outcome.free_outputs

        features = encoder.features(rows.inputs).reshape(shape)
        self.predictions = self._centred(raw.reshape(shape))
        self.features = self._centred(features)
        columns, self.origins = np.unique_inverse(encoder.origins)
        if len(columns) > _MOST_COLUMNS:
            self.origins = np.zeros_like(self.origins)
        self.weights = distance_weights(encoder, rows.inputs, relevance)
        by_origin = self.origins == np.arange(self.origins.max() + 1)[:, None]
        self.apart = np.empty((len(by_origin), *self.roots.shape), np.float32)
        for apart, own in zip(self.apart, by_origin, strict=True):
            _write_distances(features[:, :, own] * self.weights[own], apart)
        # The scales at which the search starts.
        unit = outcome.unit(rows.labels)
        usual = tuning.RANDOM_EFFECTS_START
        spreads = (
            np.sqrt((each**2).sum() / self.counts.sum())
            for each in (self.predictions, self.features)
        )
        sizes = np.maximum([1, *spreads, 1], 1e-100)
        self.usual = (
            unit * np.array([usual.intercept, usual.slope, usual.linear, usual.local]) / sizes
        )
        self.logs = np.zeros(5 + 2 * len(self.apart))

    def most_probable(self) -> RandomEffectsPrior:
        """Return the prior at the mode of its log scales, each standard normal a priori."""
        # The first five scales are shared by all the columns, and so far better known. In units of
        # their rough posterior deviations, the search takes a third of the steps.
        units = np.ones(len(self.logs))
        units[:5] = 1 / np.sqrt(1 + len(self.counts) / _PIECES_OF_A_PRIOR)

        def objective(point: Array) -> tuple[float, Array]:
            value, gradient = self._negative_log_posterior(units * point)
            return value, units * gradient

        bounds = np.outer(5 / units, [-1, 1])
        options = {"maxiter": _STEPS, "gtol": _TOLERANCE}
        found = minimize(
            objective, self.logs, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        )
        self.logs = units * found.x
        self.covariance = self._covariance(self.logs)[0]
        intercept, slope, linear, local, reach = self._scales(self.logs)
        by_column = np.zeros((2, 2, self.columns))
        by_column[:, *self.places] = linear, self.weights * reach[self.origins]
        added = np.einsum("pii->", self.covariance) - self.root.size
        typical = float(np.sqrt(added / (self.root**2).sum()))
        return RandomEffectsPrior(intercept, slope, by_column[0], local, by_column[1], typical)

    def left_out(self, size: int) -> Array:
        """Return raw predictions, (rows, outputs), updated by the other rows of their block.

        Each piece is cut into blocks of `size` rows, which stand for a site's own labels.
        """
        count = PIECE_ROWS // size
        blocks = self.covariance.reshape(-1, count, size, count, size)
        inverse = inverses(np.einsum("pbibj->pbij", blocks).reshape(-1, size, size))[0]
        pulls = inverse @ self.residuals.reshape(len(inverse), size, -1)
        unexplained = (pulls / np.einsum("pii->pi", inverse)[..., None]).reshape(self.raw.shape)
        moved = (self.residuals - unexplained)[self.present] / self.root[self.present, None]
        return np.asarray(self.raw[self.present] + moved)

    def _centred(self, values: Array) -> Array:
        """Return (pieces, rows, k) values less their piece's mean, with 0 for padding."""
        present = self.present[:, :, None]
        return np.asarray((values - values.mean(axis=1, keepdims=True, where=present)) * present)

    def _scales(self, logs: Array) -> tuple[float, float, Array, float, Array]:
        """Return the intercept, slope, linear and local deviations, and each column's reach."""
        intercept, slope, linear, local = self.usual * np.exp(logs[:4])
        by_column, reach = np.exp(logs[5:].reshape(2, -1))
        return intercept, slope, linear * by_column[self.origins], local, reach * np.exp(logs[4])

    def _covariance(self, logs: Array) -> tuple[Array, Array, Array]:
        """Return each piece's covariance I + T T' + L, with its local part L and its terms T."""
        intercept, slope, linear, local, reach = self._scales(logs)
        constant = np.full((*self.root.shape, 1), intercept)
        terms = (
            np.dstack([constant, slope * self.predictions, linear * self.features])
            * self.root[..., None]
        )
        near = np.exp(np.tensordot(-reach.astype(np.float32), self.apart, 1))
        near *= self.roots
        near *= np.float32(local**2)
        covariance = terms @ terms.transpose(0, 2, 1)
        covariance += near
        np.einsum("pii->pi", covariance)[:] += 1
        return covariance, near, terms

    def _negative_log_posterior(self, logs: Array) -> tuple[float, Array]:
        """Return the objective that the log scales minimise, and its gradient."""
        covariance, near, terms = self._covariance(logs)
        inverse, log_det = inverses(covariance)
        pulls = inverse @ self.residuals
        squares = np.maximum((pulls * self.residuals).sum(axis=(1, 2)), 1e-200)
        log_det *= self.free
        evidence, precision = self.outcome.noise_model.evidence(squares, log_det, self.counts)
        pulls = pulls * np.sqrt(precision)[:, None, None]

        # Twice the derivative in the covariance.
        slopes = inverse
        slopes *= self.free
        slopes -= pulls @ pulls.transpose(0, 2, 1)
        by_term = (terms * (slopes @ terms)).sum(axis=(0, 1))
        outputs = self.outcome.outputs
        linear = np.bincount(self.origins, by_term[1 + outputs :])
        near *= slopes
        reach = -self._scales(logs)[4] * np.tensordot(self.apart, near, 3) / 2
        whole = [by_term[0], by_term[1 : 1 + outputs].sum(), linear.sum(), near.sum(), reach.sum()]
        weight = tuning.SUBSAMPLE_EVIDENCE_WEIGHT
        gradient = weight * np.concatenate([whole, linear, reach]) + logs
        return -weight * float(evidence.sum()) + float(logs @ logs) / 2, gradient
