"""Which feature maps a fit stacks."""

from dataclasses import replace

import numpy as np

from lautum.features.columns import Column, unnamed_numbers
from lautum.features.encoder import GAP, Encoder, fit_encoder
from lautum.transfer.local import fit_local
from lautum.transfer.settings import Settings
from lautum.transfer.sources import Sources
from lautum.transfer.stack import FeatureMap, Staged
from lautum.transfer.tasks import Rows

_FEWEST_FOR_A_SCALE = 5


def feature_maps(
    rows: Rows, columns: tuple[Column, ...], sources: Sources | None, settings: Settings
) -> dict[str, FeatureMap]:
    """None of these sees the target's labels, so none can flatter a left-out row."""
    too_few = len(rows) < _FEWEST_FOR_A_SCALE
    own = sources.encoder if sources and too_few else fit_encoder(rows.coded, columns)
    maps: dict[str, FeatureMap] = {"target": own}
    if sources:
        maps["source"] = sources.encoder
        if settings.first_stage == "linear":
            maps["target"], maps["source"] = _same_rules(own, sources.encoder)
        for i, boosted in enumerate(sources.boosted):
            maps.update({f"trees{i}.{j}": trees for j, trees in enumerate(boosted.trees)})
    if settings.first_stage != "linear" and own.width:
        # The target-only baseline must owe nothing to the sources, so it has features of its own.
        maps["local"] = fit_local(own, rows.coded, settings.seed, None, 256)
        if sources or settings.first_stage == "predictor":
            relevance = sources.relevance if sources else None
            maps["correction"] = fit_local(own, rows.coded, settings.seed, relevance, 1024)
    if settings.first_stage == "predictor":
        maps["staged"] = Staged(rows.staged.shape[1])
    if settings.first_stage == "transformer":
        scaler = sources.staged[0] if sources and sources.staged else None
        scaler = scaler or fit_encoder(rows.staged, unnamed_numbers(rows.staged.shape[1]))
        maps["staged"] = Staged(scaler.width, scaler)
    return maps


def _same_rules(own: Encoder, borrowed: Encoder) -> tuple[Encoder, Encoder]:
    """Give a column one pair of limits and one fill, so that the model is one table."""
    shared, here, there = np.intersect1d(own.numbers, borrowed.numbers, return_indices=True)
    own, borrowed = (
        replace(e, low=e.low.copy(), high=e.high.copy(), fill=e.fill.copy())
        for e in (own, borrowed)
    )
    own.low[here] = borrowed.low[there] = np.minimum(own.low[here], borrowed.low[there])
    own.high[here] = borrowed.high[there] = np.maximum(own.high[here], borrowed.high[there])
    # Where the sources had gaps, their indicator was fitted beside their own fill.
    free = ~np.isin(shared, borrowed.indicators[borrowed.codes == GAP])
    borrowed.fill[there[free]] = own.fill[here[free]]
    return own, borrowed
