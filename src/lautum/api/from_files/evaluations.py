"""A saved model's evaluation on a table."""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lautum.api.evaluating import evaluated
from lautum.api.from_files.arguments import row_namer
from lautum.api.from_files.new_rows import NewRows
from lautum.api.from_files.roles import Roles
from lautum.api.given import Given
from lautum.api.results import Evaluation
from lautum.features.columns import optional_text
from lautum.files.options import ReadOptions
from lautum.files.partitions import folder_files
from lautum.files.reading import read_header
from lautum.rows import Labels
from lautum.storage.models import SavedModel
from lautum.support.errors import InputError
from lautum.support.findings import Finding
from lautum.support.folders import folder_remover
from lautum.support.names import NameIndex


def evaluate_file(
    saved: SavedModel, data: Path, reading: ReadOptions, roles: Roles
) -> tuple[Evaluation, list[Finding]]:
    """Return the evaluation, and notes on what was read. `roles` holds the flags as given."""
    task = saved.model.outcome.declared
    signature = saved.signature
    if roles.exposure is not None and not signature.has_exposure:
        raise InputError("This model was fitted without an exposure. Leave out --exposure.")
    reading = replace(reading, missing=[*reading.missing, *_missing_marks(saved)])
    header = NameIndex(read_header(folder_files(data)[0], reading, signature.names or ()))
    labels, lacking = _label_columns(saved, roles.labels, header, data)
    fitted_domain = signature.domain_name or (saved.reading and saved.reading.get("domain"))
    domain = roles.domain or header.get(fitted_domain or "")
    positive, censored = map(saved.parameters.get, ("pos_label", "censored"))
    # Without labels the exposure is not needed, and a rate's is 1.
    exposure = roles.exposure if labels else "1"
    roles = replace(
        roles,
        labels=labels,
        task=task.name if labels else None,
        domain=domain,
        exposure=None,
        positive=optional_text(positive),
        censored=optional_text(censored),
    )
    new = NewRows(saved, data, reading, (), exposure, roles.selection())
    for name in set(new.columns.values()).intersection(map(header.get, labels.values())):
        raise InputError(f"The model predicts from {name!r}, so that cannot be its label.")
    chunks = [chunk for chunk in new.stream if len(chunk.frame)]
    if not chunks:
        raise InputError(f"{data} has no row to evaluate: every one was left out.")
    predictor = saved.predictor()
    rows = reduce(add, (new.coded(predictor, chunk, None) for chunk in chunks))
    rows = replace(rows, position=np.arange(len(rows)), group=np.arange(len(rows)))
    whole = replace(chunks[0], frame=pd.concat([one.frame for one in chunks], ignore_index=True))

    def column(name: str | None) -> Any:
        return None if name is None else whole.frame[whole.column(name)]

    given = Given(
        None,
        Labels({name: column(labels.get(name)) for name in labels or task.needed_names}),
        sample_domain=column(domain),
        groups=column(roles.group),
        exposure=new.exposure(whole),
        sample_weight=column(roles.weight),
        name_row=row_namer(chunks),
        warnings=[*lacking, *new.stream.warnings],
        without_folders=folder_remover([data, *new.stream.files]),
    )
    reader = saved.model.outcome.for_reading(positive, censored)
    evaluation = evaluated(predictor, saved.assessment, rows, given, reader, data.name)
    return evaluation, [*new.stream.notes, *new.notes]


def _missing_marks(saved: SavedModel) -> list[str]:
    """Return the fit's --missing, which held for the label too. Each column's type records it."""
    each = [set(type_.get("missing", ())) for type_ in saved.schema.values()]
    return sorted(set.intersection(*each)) if each else []


def _label_columns(
    saved: SavedModel, flags: Mapping[str, str], header: NameIndex, data: Path
) -> tuple[dict[str, str], list[Finding]]:
    """Return the table's name for each of the label's columns; or none, and a warning."""
    task = saved.model.outcome.declared
    if wrong := [name for name in flags if name not in task.column_names]:
        raise InputError(f"This model's label is given by {task.flags}. Leave out --{wrong[0]}.")
    fitted = saved.signature.label_names or (saved.assessment.label or "",)
    known = dict(zip(task.column_names, fitted, strict=False))
    used = task.own(dict.fromkeys([*task.needed_names, *known, *flags]))
    wanted = {name: flags.get(name) or known.get(name) or name for name in used}
    first = task.column_names[0]
    if not flags and header.get(wanted[first]) is None:
        lacks = f"{data} has no column {wanted[first]!r}"
        lacks = lacks if known[first] else "The model was fitted to labels without a name"
        said = f"{lacks}, so only the shift is given. To score the rows, give {task.flags}."
        return {}, [Finding("no label column", said)]
    for name in (name for name in wanted if name not in flags and not header.get(wanted[name])):
        raise InputError(f"{data} has no column {wanted[name]!r}. Name the {name}'s with --{name}.")
    return wanted, []
