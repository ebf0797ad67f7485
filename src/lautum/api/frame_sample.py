"""The largest sample of a frame that a fit can hold, drawn by site as a file's is."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa

from lautum.api.from_files import capacity
from lautum.api.from_files.loading import classes_in, sampling_note
from lautum.api.given import Given
from lautum.api.learning import Sample
from lautum.features.columns import factorise
from lautum.files.census import Census, ColumnCount
from lautum.files.sampling import FileSample, Rates, rates_for
from lautum.files.source import Block
from lautum.files.strata import FileStrata
from lautum.outcomes.tasks import task_named
from lautum.rows import Labels
from lautum.sources.summaries.parts import Advance, Chunk, Part, Passes, joined
from lautum.sources.summaries.reduction import Request, check_size
from lautum.sources.summaries.row_coding import DOMAIN, GROUPS
from lautum.support.arrays import Array

# A block has the label, then the site, then the features.
_STRATA = FileStrata(0, 1, None, "", is_target=False, target=None, semicolons=False)


def frame_sample(passes: Passes, request: Request) -> Sample:
    """Return the sample. Each part is counted and sampled where it lies."""
    census = _total(list(passes.run("Counting the rows", _counted)))
    if not census.labels:
        check_size(0, request)
    task = task_named(request.task)
    classes = classes_in(census, declared=task.columns[0].read_as == "category")
    census.columns["label"] = ColumnCount()
    features = set(census.columns) - {str(_STRATA.domain)}
    each = capacity.row_bytes(census, features, (), classes)
    room = max(capacity.rows_that_fit(each, len(census.columns)), 1)
    drawing = _Drawing(census, rates_for(census, room, has_classes=classes > 0))
    chunks, drawn = zip(*chain.from_iterable(passes.run("Sampling", drawing)), strict=True)
    chunk = joined(chunks)
    weights = np.concatenate(drawn)
    frame = chunk.frame
    given = Given(
        frame if request.named else frame.set_axis(range(frame.shape[1]), axis=1),
        Labels(task.own(chunk.labels.columns)),
        sample_domain=chunk.labels.columns.get(DOMAIN),
        groups=chunk.labels.columns.get(GROUPS),
        exposure=chunk.exposure,
        sample_weight=chunk.weights,
        name_row=chunk.namer(passes.name_row),
    )
    undrawn = census.sites.total() - len(frame)
    return Sample(
        given,
        chunk.positions,
        weights if np.ptp(weights) else None,
        sampling_note(census, weights),
        undrawn,
        passes if undrawn and passes.client else None,
    )


@dataclass(frozen=True)
class _Drawing:
    """A pass that gives each chunk's drawn rows, with their weights."""

    census: Census
    rates: Rates

    def __call__(self, part: Part, advance: Advance) -> list[tuple[Chunk, Array]]:
        found = []
        for chunk in part.chunks():
            seed = int(chunk.positions[0]) % 2**32
            sample = FileSample(0, _STRATA, self.census, self.rates, frozenset(), seed)
            (block,) = sample.draw([_block(chunk, [])])
            found.append((chunk.take(block.lines - chunk.positions[0]), sample.weights[0]))
            advance(chunk.size)
        return found


def _counted(part: Part, advance: Advance) -> Census:
    census = Census()
    for chunk in part.chunks():
        block = _block(chunk, [values for _, values in chunk.frame.items()])
        census.add(0, block, _STRATA, {i: str(i) for i in range(1, block.cells.num_columns)})
        advance(chunk.size)
    return census


def _total(parts: list[Census]) -> Census:
    """Return the census of all the parts."""
    total = Census()
    for part in parts:
        total.sites += part.sites
        total.labels += part.labels
        total.nonzero += part.nonzero
        total.first_rows = part.first_rows | total.first_rows
        for name, column in part.columns.items():
            total.columns[name].is_categorical |= column.is_categorical
            total.columns[name].values |= column.values
            total.columns[name].text_bytes += column.text_bytes
    return total


def _block(chunk: Chunk, features: list[pd.Series]) -> Block:
    """Return the labels, the sites and these features as a file's reader would hold them."""
    sites = chunk.labels.columns.get(DOMAIN, pd.Series(np.zeros(len(chunk.positions))))
    cells = {str(i): _cells(values) for i, values in enumerate([chunk.labels.first, sites])}
    cells |= {str(i): _cells(values) for i, values in enumerate(features, len(cells))}
    return Block(pa.table(cells), chunk.positions, chunk.size)


def _cells(values: pd.Series) -> pa.Array:
    """Return numbers and dates as such, and anything else as text."""
    plain = isinstance(values.dtype, np.dtype) and values.dtype.kind in "fiuM"
    if plain or values.dtype.kind in "fiu":
        return pa.array(np.asarray(values, None if plain else float), from_pandas=True)
    codes, texts = factorise(values)
    distinct = pa.array([text.encode(errors="replace") for text in texts], pa.string())
    cells = distinct.take(pa.array(codes, mask=codes < 0))
    return cells.dictionary_encode() if isinstance(values.dtype, pd.CategoricalDtype) else cells
