"""From the files of a fit to the arguments of the estimator's `fit`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lautum.api.from_files.roles import Roles, given_names
from lautum.api.from_files.sources import Files
from lautum.api.given import Given
from lautum.data.label_checks import checks_for
from lautum.features.columns import RowNamer
from lautum.files.table import Table
from lautum.outcomes import outcome_for
from lautum.rows import Labels
from lautum.sources.learned import LearnedRows
from lautum.support.errors import InputError, listed, nearest
from lautum.support.findings import Finding
from lautum.support.names import NameIndex, find_column


def assemble(files: Files, roles: Roles) -> tuple[Given, dict[str, Any]]:
    """Return the arguments of `fit`, and the parameters that name domains and columns."""
    tables = files.tables
    first = files.tables[0]
    frame = pd.concat([table.frame for table in tables], ignore_index=True)
    if NameIndex(frame.columns).get(roles.label) is None:  # no file has a label, so none is needed
        for name in given_names(*roles.labels.values(), roles.weight):
            if NameIndex(frame.columns).get(name) is None:
                frame[name] = np.nan
    elif NameIndex(first.frame.columns).get(roles.label) is not None:
        for name in given_names(*roles.labels.values(), roles.weight, roles.group):
            find_column(name, first.frame, where=first.path)
    given = (*roles.labels.values(), roles.domain, roles.group, roles.exposure, roles.weight)
    names = [name if name is None else find_column(name, frame, where=first.path) for name in given]
    *columns, domain, group, exposure, weight = names
    label = columns[0]
    y = Labels({name: frame[column] for name, column in zip(roles.labels, columns, strict=True)})
    if len(set(given_names(*names))) < len(given_names(*names)):
        raise InputError("One column is given to two flags, and can serve only one.")
    date = None if roles.date is None else find_column(roles.date, first.frame, where=first.path)
    if any(map(roles.is_date, roles.drop)):  # it was read only to date the rows
        names.append(date)
    features = [name for name in first.frame if name not in names]
    if not features:
        raise InputError(
            f"{first.path} has no column left to predict {label!r} from. Add one, or --drop fewer."
        )
    if roles.task is not None:  # the fit will not see a column that only sources have
        source_only_columns = frame.drop(columns=[*features, *given_names(*names)])
        checks_for(outcome_for(roles.task)).refuse_unused_columns(source_only_columns, y)
    domains, target = (
        (frame.get(domain), None)
        if roles.every_site
        else _domains(files, domain, roles.target_domain)
    )
    for summary in files.summaries:
        if isinstance(summary, LearnedRows) and target is None:
            summary.refuse_member(files.names[0])
    kept = tuple(find_column(name, features, where="the features") for name in roles.keep)
    texts = tuple(find_column(name, features, where="the features") for name in roles.text)
    schema = {name: first.schema[name] for name in given_names(*features, exposure)}
    for name in given_names(*columns):  # so that `evaluate` reads a label such as 12% likewise
        if name in first.schema and first.schema[name]["kind"] == "number":
            schema[name] = first.schema[name]
    arguments = Given(
        frame[features],
        y,
        sample_domain=domains,
        groups=None if group is None else frame[group],
        exposure=None if exposure is None else frame[exposure],
        sample_weight=None if weight is None else frame[weight],
        subgroups=None if roles.subgroup is None else _subgroups(first, roles.subgroup, frame),
        date=None if date is None else frame[date],
        summaries=files.summaries,
        name_row=row_namer(tables),
        reading={"schema": schema, "exposure": exposure, "domain": domain},
        notes=[note for table in tables for note in table.notes],
        warnings=[
            *(warning for table in tables for warning in table.warnings),
            *_no_label(first, label),
            *_unshared_columns(tables, features, given_names(*names)),
        ],
    )
    return arguments, {"target_domain": target, "keep_columns": kept, "text_columns": texts}


def with_truths_as_numbers(given: Given, categorical: Sequence[str]) -> Given:
    """Return `given` with its True/False columns as 1 and 0.

    A column stays categorical if it is in `categorical`, or is categorical in a summary.
    """
    assert given.reading
    columns = (column for summary in given.summaries for column in summary.columns)
    kept = NameIndex([*categorical, *(each.name for each in columns if each.kind == "category")])
    features = given.X.copy(deep=False)
    schema = dict(given.reading["schema"])
    for name, values in given.X.items():
        if schema[name]["kind"] == "category" and kept.get(name) is None:
            numbers = values.map({"False": 0.0, "True": 1.0})
            if 0 < numbers.count() == values.count():
                features[name] = numbers
                schema[name] = schema[name] | {"kind": "number"}
    named = [name for name in features if NameIndex(categorical).get(name)]
    return replace(given, X=features, reading=given.reading | {"schema": schema}, categorical=named)


def _domains(
    files: Files, column: str | None, wanted: str | None
) -> tuple[pd.Series | None, str | None]:
    """Return each row's domain and the target's, or (None, None) for one file with no `column`.

    A file without the column is one domain.
    """
    tables = files.tables
    first = files.tables[0]
    if column is None and len(tables) == 1:
        return None, None
    parts = [
        table.frame[column] if column in table.frame else pd.Series(name, index=table.frame.index)
        for table, name in zip(tables, files.names, strict=True)
    ]
    known = list(parts[0].dropna().unique())
    if not known:
        raise InputError(f"Column {column!r} of {first.path} is empty. Give another --domain.")
    if wanted is not None:
        find_column(str(column), first.frame, where=first.path)
        target = _domain_named(wanted, known)
        if target is None:
            raise InputError(
                f"No row of {first.path} has {wanted!r} in column {column!r}. "
                f"{nearest(wanted, known)}"
            )
    elif len(known) == 1 and (len(tables) > 1 or files.summaries):
        target = known[0]
    else:
        raise InputError(
            f"Say which value of {column!r} is your own with --target-domain. {nearest('', known)}"
        )
    for table, part in zip(tables[1:], parts[1:], strict=True):
        if (part == target).any():
            raise InputError(
                f"{table.where(int(np.argmax(part == target)))} is in the target domain "
                f"{target!r}, but the file is a --source. Move those rows to {first.path}."
            )
    return pd.concat(parts, ignore_index=True), target


def _subgroups(target: Table, name: str, frame: pd.DataFrame) -> pd.Series:
    """Return the column with its spellings merged, or as written if it was dropped."""
    if (column := NameIndex(target.frame.columns).get(name)) is not None:
        return frame[column]
    written = target.kept[find_column(name, target.kept.columns, where=target.path)].str.strip()
    return written.mask(written == "").reindex(frame.index)


def _domain_named(wanted: str, known: list[str]) -> str | None:
    """Return the known domain that `wanted` names, or None."""
    # The reader spells 3.0 as 3, as it does the cells.
    index = NameIndex(known)
    return index.get(wanted) or index.get(wanted.removesuffix(".0"))


def _no_label(target: Table, label: str | None) -> list[Finding]:
    """Return a list with a warning if the target lacks the label column, and otherwise []."""
    if label in target.frame:
        return []
    message = (
        f"{target.path} has no column {label!r}, so none of its rows has a label. If one of its "
        "columns holds them, give it that name."
    )
    return [Finding("no label column", message)]


def row_namer(tables: list[Table]) -> RowNamer:
    """Return a function from a position in the stacked tables to its place in its own file."""
    starts = np.cumsum([0, *(len(table.frame) for table in tables)])

    def name_row(position: int) -> str:
        which = int(np.searchsorted(starts, position, side="right")) - 1
        return tables[which].where(position - int(starts[which]))

    return name_row


def _unshared_columns(tables: list[Table], features: list[str], others: list[str]) -> list[Finding]:
    """Return warnings of columns that only sources have, and of features that a source lacks."""
    target = tables[0]
    sources = tables[1:]
    known = {*features, *others}
    for table in sources:
        if not any(name in table.frame for name in features):
            raise InputError(
                f"{table.path} shares no feature with {target.path}, which has {listed(features)}. "
                "Give the columns the same names in both files."
            )
    warnings = []
    extra = dict.fromkeys(name for table in sources for name in table.frame if name not in known)
    if extra:
        warnings.append(f"Left out {listed(extra)}, which {target.path} does not have.")
    lacking = [table for table in sources if any(name not in table.frame for name in features)]
    if lacking:
        absent = [name for name in features if name not in lacking[0].frame]
        more = f" Other sources lack columns too ({len(lacking) - 1})." if lacking[1:] else ""
        warnings.append(f"{lacking[0].path} lacks {listed(absent)}, read there as missing.{more}")
    return [Finding("unshared columns", text) for text in warnings]
