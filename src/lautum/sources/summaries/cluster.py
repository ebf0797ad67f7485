"""The same passes on Dask: over a Dask frame's partitions, or over files on a scheduler."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from lautum.features.columns import RowNamer, by_position
from lautum.rows import Labels
from lautum.sources.futures import result_of
from lautum.sources.summaries.parts import Advance, FramePart, Part, Result
from lautum.support.errors import InputError
from lautum.support.progress import progress

CONNECT_SECONDS = 4.0
_TYPING_ROWS = 2**15
_FEWEST_TYPING_ROWS = 100  # of a partition

Reader = Callable[[FramePart], FramePart]


@dataclass
class Apart:
    """Each part is a task. Results come in the parts' order, so sums do not depend on timing."""

    parts: Sequence[Any]  # each a delayed Part
    sizes: Sequence[float]
    name_row: RowNamer
    client: Any  # None for Dask's own threads
    show: bool
    apart: bool = True

    def run(self, title: str, work: Callable[[Part, Advance], Result]) -> Iterator[Result]:
        import dask

        tasks = self.tasks(work)
        if self.client is None:
            yield from dask.compute(*tasks)
            return
        futures = self.client.compute(tasks)
        with progress(title, sum(self.sizes), show=self.show) as advance:
            for size in self.sizes:
                yield result_of(self.client, futures.pop(0))
                advance(size)

    def tasks(self, work: Callable[[Part, Advance], Result]) -> list[Any]:
        import dask

        # The work is wrapped, or Dask would take its dataclasses apart in search of tasks.
        shared = dask.delayed(work, traverse=False)
        return [dask.delayed(_do)(shared, part) for part in self.parts]


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Yield a client of the scheduler at that address."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            '--scheduler needs Dask. In Lautum\'s folder, run: pip install ".[cluster]"'
        ) from error
    before = logging.root.manager.disable
    logging.disable()  # Dask's many loggers would repeat, with tracebacks, what is raised here
    try:
        try:
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address!r}. Check the address, which looks like "
                "tcp://HOST:8786, or start one with: dask scheduler"
            ) from error
        with client:
            yield client
    finally:
        logging.disable(before)


def is_dask(value: Any) -> bool:
    return hasattr(value, "__dask_graph__")


def over_partitions(
    X: Any,
    y: Labels,
    exposure: Any,
    weights: Any,
    *,
    names: list[str],
    reader_for: Callable[[pd.DataFrame, RowNamer], Reader],
    show: bool,
) -> Apart:
    """Return passes on the current `distributed.Client`, if there is one.

    `names` are for X's columns. `reader_for` takes a sample of X's text, and returns what reads it.
    """
    import dask

    optional = {"exposure": exposure, "sample_weight": weights}
    for name, given in (y.by_argument | optional).items():
        plain = (name in optional and given is None) or (name == "exposure" and np.isscalar(given))
        if not plain and not (is_dask(given) and getattr(given, "npartitions", 0) == X.npartitions):
            raise InputError(
                f"X is a Dask frame, so {name} must be the name of one of its columns, or a Dask "
                "series with the same partitions."
            )
    # Unoptimised, the partitions of X and y stay paired: a projection may merge those of one.
    frames = X.to_delayed(optimize_graph=False)
    columns = y.map(lambda values: values.to_delayed(optimize_graph=False))
    labels = [{name: columns[name][i] for name in y.columns} for i in range(len(frames))]
    beside = [
        each.to_delayed(optimize_graph=False) if is_dask(each) else [each] * len(frames)
        for each in (exposure, weights)
    ]
    sizes = dask.compute(*map(dask.delayed(len), columns.first))
    starts = np.cumsum([0, *sizes[:-1]]).tolist()
    # Every partition lends some rows, so that a sorted frame's text is typed as a whole.
    each = max(_TYPING_ROWS // len(frames), _FEWEST_TYPING_ROWS)
    heads = dask.compute(*(dask.delayed(_text_of)(frame, names, each) for frame in frames))
    sample = pd.concat(heads, ignore_index=True)
    rows = np.concatenate([start + head.index for start, head in zip(starts, heads, strict=True)])
    read = reader_for(sample, lambda row: by_position(int(rows[row])))
    as_part = dask.delayed(partial(_frame_part, names, read))
    parts = [as_part(*each) for each in zip(frames, labels, *beside, starts, strict=True)]
    return Apart(parts, sizes, by_position, current_client(), show)


def current_client() -> Any:
    """Return the current `distributed.Client`, or None."""
    try:
        from distributed import get_client

        return get_client()
    except (ImportError, ValueError):
        return None


def _text_of(frame: pd.DataFrame, names: list[str], rows: int) -> pd.DataFrame:
    """Return a spread of rows, indexed by position, of the columns that are not numbers."""
    frame = frame.set_axis(names, axis=1).reset_index(drop=True)
    spread = frame.iloc[:: max(len(frame) // rows, 1)]
    return spread.select_dtypes(exclude=["number", "bool", "category"])


def _frame_part(
    names: list[str],
    read: Reader,
    frame: pd.DataFrame,
    columns: dict[str, pd.Series],
    exposure: Any,
    weights: pd.Series | None,
    start: int,
) -> FramePart:
    labels = Labels(columns)
    given = labels.by_argument | {"exposure": exposure, "sample_weight": weights}
    for name, values in given.items():
        if isinstance(values, pd.Series) and not frame.index.equals(values.index):
            raise InputError(
                f"The partitions of X and {name} hold different rows, by their index. Take both "
                "from one frame."
            )
    return read(FramePart(frame.set_axis(names, axis=1), labels, exposure, weights, start))


def _do(work: Callable[[Part, Advance], Result], part: Part) -> Result:
    return work(part, lambda amount: None)
