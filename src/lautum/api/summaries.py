"""`summarize`, for a table in memory, a Dask frame, or files."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lautum.api.frame_cells import part_reader, read_frame
from lautum.api.frame_sample import frame_sample
from lautum.api.from_files.learning import learn_from_files
from lautum.api.from_files.roles import Roles
from lautum.api.learning import Taught, check_options, learn_from
from lautum.api.results import LearnedSources, SourceSummary, public
from lautum.api.streams import summarize_stream
from lautum.data.frames import as_frame, as_series, misaligned
from lautum.data.prepare import label_series
from lautum.features.columns import RowNamer, by_position, optional_text
from lautum.files.cells.zones import zones_in
from lautum.files.options import ReadOptions, Selection
from lautum.files.streaming import TableStream
from lautum.outcomes import outcome_for
from lautum.outcomes.grade_order import checked_order
from lautum.outcomes.tasks import task_named
from lautum.rows import Labels
from lautum.sources.summaries import cluster
from lautum.sources.summaries.parts import FramePart, Here, Passes
from lautum.sources.summaries.reduction import Request, summary_of
from lautum.sources.summaries.row_coding import DOMAIN, GROUPS
from lautum.support.errors import InputError, checked_horizon
from lautum.support.findings import warn_of
from lautum.support.names import find_column
from lautum.support.threads import single_threaded_algebra


def summarize(
    X: Any,
    y: Any,
    *,
    task: str,
    domain: Any = None,
    saved_sources: bool = False,
    groups: Any = None,
    text_columns: str | Sequence[str] = (),
    exposure: Any = None,
    time: Any = None,
    entry: Any = None,
    horizon: float | None = None,
    pos_label: Any = None,
    censored: Any = None,
    order: Sequence[Any] | None = None,
    sample_weight: Any = None,
    keep_columns: str | Sequence[str] = (),
    name: str | None = None,
    trees: bool = False,
    allow_small: bool = False,
    verbose: bool = False,
) -> SourceSummary | LearnedSources:
    """Reduce a source to the statistics that `fit` needs, to be sent in place of its rows.

    No statistic rests on fewer than five rows. That is not differential privacy: print the
    summary, and read it before you send it.

    With `domain` or `saved_sources`, the result is `LearnedSources` in place of a `SourceSummary`:
    all that a fit learns from these rows, with their sites, calendars, words and large trees. That
    predicts better, and discloses much more. It is learned from the largest sample that fits in
    memory. For a path or a Dask frame, a current `Client` then boosts the large trees on every row.
    A note names any site that keeps only its sample, as after a change of units, and labels far
    outside the sample's range are left out. A frame is sampled by rows, not by groups.

    Args:
        X: an array or a sparse matrix; a pandas, polars or Dask frame; or the path of a CSV or
            Parquet file, or of a folder of them, which is streamed. A Dask frame is read on the
            current `Client`.
        y: the labels, or the name of their column in X.
        task: "regression", "classification", "ordinal", "count", "amount" or "survival".
        domain: each row's site, or the name of their column in X. It implies `saved_sources`.
        saved_sources: return saved sources. Without `domain`, the rows are one site.
        groups: for saved sources, marks dependent rows; or the name of their column in X.
        text_columns: for saved sources, columns to read as free text, where the guess is wrong.
        exposure: for counts and amounts, each row's time or population, or their column's name.
        time: for survival, each row's follow-up or their column's name, if `y` is only the event.
            Otherwise `y` is as for `TransferSurvival`.
        entry: beside `time`, when each row came at risk, or their column's name.
        horizon: for survival, the time up to which the source is summarized.
        pos_label: the value of `y` that is the event, as for the estimators.
        censored: the value that means no event, as for `TransferSurvival`.
        order: for "ordinal", the grades from the lowest, unless `y` is numbers or an ordered
            categorical.
        sample_weight: how much of its population each row stands for, or their column's name.
        keep_columns: columns to use as they are, though they look like identifiers or hold
            what looks like a missing-value code, such as -999.
        name: what an assessment will call this source. It is refused with `domain`.
        trees: add boosted trees as a first stage. They predict better, and disclose more. Saved
            sources always have trees. One machine boosts them on a sample of 16 million numbers,
            and a cluster on every row, for which its workers need about 25 bytes a number. A row
            counts as its columns plus 8, or plus 8 for each of three or more classes. Of workers
            that are threads of one process, only one boosts.
        allow_small: accept a source of fewer than 20 rows, at all its sites together.
        verbose: show progress on a terminal.
    """
    outcome = outcome_for(task)
    declared = outcome.declared
    timing = {"time": time, "entry": entry, "horizon": horizon, "censored": censored}
    timing = {key: value for key, value in timing.items() if value is not None}
    if timing and "horizon" not in declared.options:
        raise InputError(f"{next(iter(timing))} is for task='survival', and the task is {task!r}.")
    if order is not None and "order" not in declared.options:
        raise InputError(f"order is for task='ordinal', and the task is {task!r}.")
    labels = outcome.split(y) if time is None else Labels({declared.columns[0].name: y})
    labels = labels.with_columns(**declared.own(timing))
    request = Request(
        horizon=checked_horizon(horizon),
        pos_label=pos_label,
        censored=censored,
        order=None if order is None else checked_order(order),
        keep_columns=(keep_columns,) if isinstance(keep_columns, str) else tuple(keep_columns),
        text_columns=(text_columns,) if isinstance(text_columns, str) else tuple(text_columns),
        task=task,
        name=None if name is None else str(name),
        has_exposure=exposure is not None,
        trees=bool(trees),
        allow_small=bool(allow_small),
    )
    check_options(domain, groups, request.text_columns, name, saved_sources=saved_sources)
    design = {DOMAIN: domain, GROUPS: groups}
    labels = labels.with_columns(**{key: one for key, one in design.items() if one is not None})
    beside = [name for name in (exposure, sample_weight) if name is not None]
    is_path = isinstance(X, str | os.PathLike)
    if is_path and not all(isinstance(name, str) for name in (*labels.columns.values(), *beside)):
        raise InputError(
            "X is a path, so y and any domain, groups, exposure or weight must be the names of "
            "columns."
        )
    if saved_sources or domain is not None:
        learn = _from_path if is_path else _from_table
        taught = learn(X, labels, exposure, sample_weight, request, show=verbose)
        warn_of(taught.warnings, 1)
        return LearnedSources(taught.sources.parts)
    if is_path:
        names = labels.columns
        event = optional_text(pos_label) or optional_text(censored)
        selection = Selection(
            required=[*names.values(), *beside],
            categories=declared.read_as(names, "category"),
            numbers=[*declared.read_as(names, "number", "event"), *beside],
            events=dict.fromkeys(declared.read_as(names, "event"), event),
        )
        stream = TableStream(X, selection=selection)
        summary, said = summarize_stream(
            stream, names, exposure, sample_weight, request, show=verbose
        )
    else:
        passes, request = _over_table(X, labels, exposure, sample_weight, request, show=verbose)
        with single_threaded_algebra():
            summary, said = summary_of(passes, request)
        said = [
            *misaligned(X=X, **labels.by_argument, exposure=exposure, sample_weight=sample_weight),
            *said,
        ]
    warn_of(said, 1)
    return public(summary)


def _from_path(
    path: Any, y: Labels, exposure: Any, weights: Any, request: Request, *, show: bool
) -> Taught:
    """Return the saved sources of a file or a folder. `y` has the names of columns."""
    roles = Roles(
        labels=task_named(request.task).own(y.columns),
        task=request.task,
        domain=y.columns.get(DOMAIN),
        group=y.columns.get(GROUPS),
        exposure=exposure,
        horizon=request.horizon,
        positive=optional_text(request.pos_label),
        censored=optional_text(request.censored),
        order=request.order,
        weight=weights,
        keep=request.keep_columns,
        text=request.text_columns,
    )
    return learn_from_files(
        Path(path),
        ReadOptions(),
        roles,
        name=request.name,
        allow_small=request.allow_small,
        client=cluster.current_client(),
        show=show,
    )


def _from_table(
    X: Any, y: Labels, exposure: Any, weights: Any, request: Request, *, show: bool
) -> Taught:
    """Return the saved sources of a table in memory or a Dask frame."""
    passes, request = _over_table(X, y, exposure, weights, request, show=show, as_written=True)
    unpaired = misaligned(X=X, **y.by_argument, exposure=exposure, sample_weight=weights)
    taught = learn_from(frame_sample(passes, request), request, show=show)
    return taught._replace(warnings=[*unpaired, *taught.warnings])


def _over_table(
    X: Any,
    y: Labels,
    exposure: Any,
    weights: Any,
    request: Request,
    *,
    show: bool,
    as_written: bool = False,
) -> tuple[Passes, Request]:
    """Return passes over a table, and the request with what the table tells.

    The passes parse its text, unless it is wanted `as_written`.
    """
    lazy = cluster.is_dask(X)
    if lazy and not hasattr(X, "columns"):
        raise InputError("X is a Dask array. Make it a frame with dask.dataframe.from_dask_array.")
    typed, named = as_frame(X._meta if lazy else X)
    frame = X if lazy else typed
    names = dict(zip(typed.columns, frame.columns, strict=True))

    def taken_out(value: Any) -> Any:
        """Return the value, or if it names a column, that column, which is then no feature."""
        nonlocal frame
        if not isinstance(value, str):
            return value
        column = names.pop(find_column(value, names, where="X"))
        values = frame[column]
        frame = frame.drop(columns=column)
        return values

    y = y.map(taken_out)
    exposure = taken_out(exposure)
    weights = taken_out(weights)
    if not len(frame.columns):
        raise InputError("X has no column to predict the label from.")
    zones: dict[str, str] = {}

    def reader_for(sample: pd.DataFrame, name_row: RowNamer) -> Callable[[FramePart], FramePart]:
        """Return the reader of the parts, and record the zones that the sample shows."""
        if as_written:
            return lambda part: part
        schema = read_frame(sample, name_row).schema
        zones.update(zones_in(schema))
        return part_reader(schema, task_named(request.task))

    passes: Passes
    if lazy:
        passes = cluster.over_partitions(
            frame, y, exposure, weights, names=list(names), reader_for=reader_for, show=show
        )
    else:
        y = label_series(y, len(frame), "summarize")
        if not (exposure is None or np.isscalar(exposure)):
            exposure = as_series(exposure, "exposure", len(frame))
        if weights is not None:
            weights = as_series(weights, "sample_weight", len(frame))
        passes = Here(reader_for(frame, by_position)(FramePart(frame, y, exposure, weights)), show)
    label = y.first.name if isinstance(y.first.name, str) else None
    if named and label in frame.columns and _same(frame[label], y.first):
        raise InputError(
            f"X holds the label {label!r} itself. Drop it from X, or pass its name as y."
        )
    return passes, replace(request, label=label, width=len(frame.columns), named=named, zones=zones)


def _same(column: Any, labels: Any) -> bool:
    return bool(column._name == labels._name if cluster.is_dask(column) else column.equals(labels))
