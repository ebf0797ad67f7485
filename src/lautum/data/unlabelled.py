"""Whether the target's labelled rows are like its other rows, as the estimate assumes."""

import numpy as np
from scipy import stats

from lautum.data.dataset import FEWEST_FOR_VERDICT, Dataset
from lautum.features.encoder import fit_encoder
from lautum.support.arrays import Array

_BY_CHANCE = 0.01
_LEAST_DIFFERENCE = 0.3  # in standard deviations; with many rows, tiny ones are significant
_MOST_ROWS = 2000  # of each kind


def check_unlabelled(data: Dataset) -> Dataset:
    """Return the data, with a warning if the target's labelled and unlabelled rows differ."""
    known = data.rows.take(data.is_target)
    if data.unlabelled is None or min(len(known), len(data.unlabelled)) < FEWEST_FOR_VERDICT:
        return data
    rows = known.sample(_MOST_ROWS, 0) + data.unlabelled.sample(_MOST_ROWS, 0)
    # One row of each kind from a group, since its rows resemble each other.
    kinds = 2 * rows.group + np.isnan(rows.labels)
    order = np.random.RandomState(0).permutation(len(rows))
    rows = rows.take(order[np.unique(kinds[order], return_index=True)[1]])
    encoder = fit_encoder(rows.inputs, data.columns)
    labelled = ~np.isnan(rows.labels)
    features = encoder.features(rows.inputs)
    ranks = stats.rankdata(features[:, : len(encoder.numbers)], axis=0)
    # A number may differ in its location or in its spread.
    scores = np.hstack([ranks, np.abs(ranks - ranks.mean(axis=0)), features[:, ranks.shape[1] :]])
    origins = np.concatenate([encoder.numbers, encoder.origins])
    p_values, differences = _compared(scores, labelled)
    found = (p_values < _BY_CHANCE / max(len(origins), 1)) & (differences > _LEAST_DIFFERENCE)
    if not found.any():
        return data
    return data.warned(
        "unlike",
        f"The target's labelled rows are unlike its unlabelled ones, in "
        f"{data.name_columns(np.unique(origins[found]).tolist())}. The estimate is for rows like "
        "the labelled ones, so it may mislead for the rest. Label some rows chosen at random.",
    )


def _compared(scores: Array, marked: Array) -> tuple[Array, Array]:
    """Return each column's p-value and absolute difference in SDs, of `marked` rows' mean.

    The mean is compared with that of the other rows.
    """
    rows = len(marked)
    count = int(marked.sum())
    differences = np.abs(scores[marked].mean(axis=0) - scores[~marked].mean(axis=0))
    differences /= np.maximum(scores.std(axis=0), 1e-9)
    p_values = 2 * stats.norm.sf(differences * np.sqrt(count * (rows - count) / rows))
    # The normal approximation fails if most rows share an extreme, so add Fisher's exact test.
    for end in (scores == scores.min(axis=0), scores == scores.max(axis=0)):
        (most,) = np.nonzero(end.mean(axis=0) >= 0.5)
        null = stats.hypergeom(rows, end[:, most].sum(axis=0), count)
        seen = end[marked][:, most].sum(axis=0)
        p_values[most] = np.maximum(
            p_values[most], 2 * np.minimum(null.cdf(seen), null.sf(seen - 1))
        )
    return p_values, differences
