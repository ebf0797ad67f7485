"""Limits on how far a linear model carries a slope that only the target's rows support."""

from dataclasses import replace

import numpy as np

from lautum.features.encoder import Encoder, rounded_outwards, value_range
from lautum.fitting.model import Model
from lautum.sources.pooling.pool import Sources
from lautum.support.arrays import Array


def with_slopes_limited(model: Model, coded: Array, sources: Sources) -> Model:
    """Return a linear model that marks numbers too far past the labelled target rows, `coded`.

    Too far is beyond their range by its own width, and by so much that the target's change to
    the sources' slope moves the prediction by one unit of noise. Where that change is larger
    than the sources' slope, the number is also held there.
    """
    own, borrowed = model.maps
    assert isinstance(own, Encoder) and isinstance(borrowed, Encoder)
    count = len(model.columns)
    added = _slopes(own, model.weights[1 : 1 + own.width], count)
    whole = added + _slopes(borrowed, model.weights[1 + own.width :], count)
    theirs = _slopes(sources.encoder, sources.pooled.slopes(), count)
    change = np.minimum(_size(added), _size(whole - theirs))
    unit = model.outcome.link_scale.noise(model.dispersion**0.5)
    least, most = value_range(coded)
    reach = np.maximum(most - least, unit / np.where(change > 0, change, np.nan))
    low, high = rounded_outwards(least - reach, most + reach)
    held = np.where(change > _size(theirs), [low, high], np.nan)
    return replace(
        model,
        maps=(_held(own, *held), _held(borrowed, *held)),
        seen_low=np.fmax(model.seen_low, low),
        seen_high=np.fmin(model.seen_high, high),
    )


def _slopes(encoder: Encoder, weights: Array, columns: int) -> Array:
    """Return (columns, outputs): each number's slope in its own units."""
    slopes = np.zeros((columns, weights.shape[1]))
    slopes[encoder.numbers] = weights[: len(encoder.numbers)] / encoder.scale[:, None]
    return slopes


def _size(slopes: Array) -> Array:
    """Return each column's absolute slope; among several classes, the range of their slopes."""
    return np.asarray(np.ptp(slopes, axis=1) if slopes.shape[1] > 1 else np.abs(slopes[:, 0]))


def _held(encoder: Encoder, low: Array, high: Array) -> Encoder:
    """Return the encoder with its limits narrowed to these, where they are not NaN."""
    return replace(
        encoder,
        low=np.fmin(np.fmax(encoder.low, low[encoder.numbers]), encoder.high),
        high=np.fmax(np.fmin(encoder.high, high[encoder.numbers]), encoder.low),
    )
