"""The sources' linear model alone, so that the result is a table of coefficients."""

from dataclasses import replace

import numpy as np

from lautum.features.encoder import MISSING, Encoder
from lautum.fitting.first_stage import FirstStage
from lautum.fitting.stack import FeatureMap
from lautum.rows import Rows


class Linear(FirstStage):
    name = "linear"
    is_linear = True

    def maps(self, own: Encoder, rows: Rows) -> dict[str, FeatureMap]:
        """Return the target's encoder and any sources', with the same limits and fill values."""
        if not self.sources:
            return {"target": own}
        return dict(zip(("target", "source"), _same_rules(own, self.sources.encoder), strict=True))


def _same_rules(own: Encoder, borrowed: Encoder) -> tuple[Encoder, Encoder]:
    """Return copies of both encoders that clip and impute shared columns alike.

    The model can then be written as one table of coefficients. A source's fill value stays if the
    sources had missing values in that column.
    """
    shared, here, there = np.intersect1d(own.numbers, borrowed.numbers, return_indices=True)
    own, borrowed = (
        replace(e, low=e.low.copy(), high=e.high.copy(), fill=e.fill.copy())
        for e in (own, borrowed)
    )
    own.low[here] = borrowed.low[there] = np.minimum(own.low[here], borrowed.low[there])
    own.high[here] = borrowed.high[there] = np.maximum(own.high[here], borrowed.high[there])
    # Where the sources had missing values, their indicator was fitted beside their own fill.
    free = ~np.isin(shared, borrowed.indicators[borrowed.codes == MISSING])
    borrowed.fill[there[free]] = own.fill[here[free]]
    return own, borrowed
