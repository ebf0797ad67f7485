"""Random-feature models, whose width an information criterion chooses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from lautum.gibbs._criteria import CRITERIA, information_criteria
from lautum.gibbs._posterior import Posterior
from lautum.gibbs.arguments import (
    CheckedPair,
    Pair,
    Seed,
    one_of,
    read_array,
    read_count,
    read_features,
    read_list,
    read_loss,
    read_rows,
    read_seed,
)
from lautum.support.arrays import Array
from lautum.support.errors import InputError

Activation = Callable[[Array], Array]

_WIDTHS = (5, 10, 20, 40, 80, 120, 160, 200, 300, 400, 600, 1000, 2000)


def random_features(
    X: ArrayLike, projection: ArrayLike, *, activation: Activation | None = None
) -> Array:
    """Return activation(X F / sqrt(d)), for a projection F, (d, width). The default is ReLU.

    The tutorial's F is standard normal: `rng.standard_normal((d, width))`.
    """
    inputs = read_features(X, "X")
    matrix = read_array(projection, "projection")
    if matrix.ndim != 2 or len(matrix) != inputs.shape[1]:
        raise InputError(
            f"projection must have shape ({inputs.shape[1]}, width), a row for each column of X, "
            f"not {matrix.shape}."
        )
    raw = inputs @ matrix / np.sqrt(len(matrix))
    if activation is None:
        return np.asarray(np.maximum(raw, 0))
    if not callable(activation):
        raise InputError(f"activation must be a function, such as numpy.tanh, not {activation!r}.")
    return read_features(activation(raw), "The activation's result")


@dataclass(frozen=True, eq=False)
class RandomFeatureModel:
    """The model of the chosen width, and the criterion's `scores` along `widths`."""

    width: int
    criterion: str
    posterior: Posterior  # over the weights of `transform`'s features
    noise_variance: float | None
    projection: Array = field(repr=False)
    widths: Array = field(repr=False)
    scores: Array = field(repr=False)
    _activation: Activation | None = field(repr=False)
    _columns: CheckedPair = field(repr=False)

    def transform(self, X: ArrayLike) -> Array:
        """Return the rows' random features, (rows, width)."""
        inputs = read_features(X, "X", like=self._columns)
        return random_features(inputs, self.projection, activation=self._activation)

    def predict(self, X: ArrayLike) -> Array:
        """Return the label's mean at the posterior mode, from the original columns.

        That is a value, a rate or P(class 1), (rows,); or for softmax (rows, classes).
        """
        return self.posterior.predict(self.transform(X))


def choose_width(
    data: Pair,
    *,
    widths: Sequence[int] | Array = _WIDTHS,
    criterion: str = "bic_plus",
    loss: str = "squared",
    prior_variance: float | Callable[[int], float] | None = None,
    noise_variance: float | None = None,
    activation: Activation | None = None,
    random_state: Seed = 0,
) -> RandomFeatureModel:
    """Return the random-feature model of `(X, y)` whose width has the lowest criterion.

    `criterion` is "aic", "bic", "aic_plus", "bic_plus" or "bic_minus". `prior_variance` is a number
    or a function of the width; the default, 1 / width, suits columns and labels of unit scale.
    Narrow models use the first columns of the wide ones' projection. The rest is as in
    `information_criteria` and `random_features`.
    """
    one_of(criterion, CRITERIA, "criterion")
    rows = read_rows(data, "data", read_loss(loss))
    grid = sorted({read_count(width, "Each of widths") for width in read_list(widths, "widths")})
    # Drawn a feature at a time, so that a width's model does not depend on the others asked for.
    projection = read_seed(random_state).standard_normal((grid[-1], rows.features.shape[1])).T
    features = random_features(rows.features, projection, activation=activation)

    scores = []
    best = None
    least = np.inf
    for width in grid:
        variance = prior_variance(width) if callable(prior_variance) else prior_variance
        criteria = information_criteria(
            (features[:, :width], rows.labels),
            loss=loss,
            prior_variance=1 / width if variance is None else variance,
            noise_variance=noise_variance,
        )
        scores.append(getattr(criteria, criterion))
        if scores[-1] < least:
            best = (width, criteria)
            least = scores[-1]
    if best is None:
        raise InputError(
            f"{criterion} is not finite at any of these widths. Try narrower models, a smaller "
            "prior_variance, or criterion='bic_minus'."
        )
    width, criteria = best
    return RandomFeatureModel(
        width=width,
        criterion=criterion,
        posterior=criteria.posterior,
        noise_variance=criteria.noise_variance,
        projection=projection[:, :width].copy(),
        widths=np.array(grid),
        scores=np.array(scores),
        _activation=activation,
        _columns=CheckedPair(rows.features[:0].copy(), np.empty(0), rows.names),
    )
