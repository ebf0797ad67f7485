"""Keeping one output row for each input row. A row that is not data, such as a total, is empty."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from lautum.files.copies import CellForm
from lautum.files.source import Heading
from lautum.files.streaming import TableStream
from lautum.files.table import Table
from lautum.support.errors import InputError


class Part(NamedTuple):
    """Some rows' predictions, and the columns to put beside them."""

    predicted: pd.DataFrame
    kept: pd.DataFrame
    heading: Heading  # of the kept columns


def row_for_row(
    stream: TableStream, predict: Callable[[Table], pd.DataFrame], *, form: CellForm
) -> Iterator[Part]:
    """Yield each chunk's predictions and kept columns, with a row for each row of the file."""
    predicted = None
    waiting: list[Table] = []  # until a chunk with data shows the output's columns
    for chunk in stream.chunks(form=form):
        waiting.append(chunk)
        if len(chunk.frame):
            predicted = predict(chunk)
        if predicted is not None:
            yield from (Part(_spread(predicted, one), one.kept, stream.heading) for one in waiting)
            waiting.clear()
    if predicted is None:
        raise InputError(f"{stream.path} has no row to predict: every one was left out.")


def _spread(predicted: pd.DataFrame, chunk: Table) -> pd.DataFrame:
    """Return the predictions with an empty row for each of the chunk's rows that is not data."""
    if chunk.is_data.all():
        return predicted.copy(deep=False)
    rows = np.flatnonzero(chunk.is_data)
    # Nullable types keep whole numbers and truth values as they are beside an empty cell.
    nullable = predicted.copy(deep=False)
    for name in predicted.select_dtypes(["integer", "bool"]):
        nullable[name] = predicted[name].convert_dtypes()
    return nullable.iloc[: len(rows)].set_axis(rows).reindex(chunk.kept.index)
