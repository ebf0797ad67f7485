"""From a source's table, of any size, to its saved sources."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lautum.api.from_files.arguments import assemble, with_truths_as_numbers
from lautum.api.from_files.loading import Loader, TableFile
from lautum.api.from_files.roles import Roles
from lautum.api.from_files.sources import Files
from lautum.api.from_files.task import as_labels, declared_order, settle_task
from lautum.api.given import Given
from lautum.api.learning import Sample, Taught, learn_from
from lautum.api.streams import FilePart, over_files, positions_of
from lautum.files.options import ReadOptions
from lautum.files.partitions import folder_files
from lautum.files.streaming import TableStream
from lautum.files.table import Table
from lautum.sources.summaries.reduction import Request
from lautum.sources.summaries.row_coding import DOMAIN, GROUPS
from lautum.storage.container import is_saved_file
from lautum.support.errors import InputError


def learn_from_files(
    path: Path,
    reading: ReadOptions,
    roles: Roles,
    *,
    name: str | None,
    allow_small: bool,
    client: Any,
    show: bool,
) -> Taught:
    """Return the saved sources of a file or a folder. `client` is a `distributed.Client`."""
    if is_saved_file(path):
        raise InputError(f"{path} is a file that Lautum saved, and not a table. Give the rows.")
    roles = replace(roles, every_site=True)
    files = folder_files(path)
    loader = Loader(reading, roles, roles.selection(), 0, show)
    loaded = loader.load([TableFile(file, path.name) for file in files])
    given, found = assemble(Files(**vars(loaded)), roles)
    task, why = settle_task(given.y.first, roles.task, exposed=given.exposure is not None)
    given = replace(
        with_truths_as_numbers(given, reading.categorical),
        y=given.y.with_first(as_labels(given.y.first, task)),
        notes=[why, *given.notes],
        warnings=[*loaded.warnings, *given.warnings],
    )
    numbers = {file.path: i for i, file in enumerate(files)}
    positions = np.concatenate([positions_of(numbers[t.path], t.lines) for t in loaded.tables])
    passes = None
    if client and loaded.undrawn:
        whole = _whole(path, loader, loaded.tables[0], given)
        passes = over_files(whole, client, show=show)
    request = Request(
        task=task,
        name=name,
        trees=True,
        allow_small=allow_small,
        horizon=roles.horizon,
        pos_label=roles.positive,
        censored=roles.censored,
        order=declared_order(roles),
        keep_columns=found["keep_columns"],
        text_columns=found["text_columns"],
    )
    sample = Sample(given, positions, loaded.weights, loaded.notes, loaded.undrawn, passes)
    return learn_from(sample, request, show=show)


def _whole(path: Path, loader: Loader, first: Table, given: Given) -> FilePart:
    """Return all the rows, to be read with the types that the sample's columns have."""
    assert given.reading
    roles = loader.roles
    schema = first.schema | given.reading["schema"]
    stream = TableStream(path, loader.reading, loader.selection, schema=schema)
    names = {**roles.labels, DOMAIN: roles.domain, GROUPS: roles.group}
    labels = {key: stream.column(name) for key, name in names.items() if name}
    exposure = roles.exposure and stream.column(roles.exposure)
    return FilePart(stream, labels, exposure, roles.weight and stream.column(roles.weight), ())
