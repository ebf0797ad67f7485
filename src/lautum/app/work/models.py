"""`lautum fit` and `lautum evaluate`, and opening a saved model."""

from dataclasses import replace
from pathlib import Path

from lautum.api.base import fit_quietly
from lautum.api.from_files.evaluations import evaluate_file
from lautum.api.from_files.fitting import later_notes, read_files
from lautum.api.from_files.new_rows import column_types
from lautum.api.results import public
from lautum.app.controls import one
from lautum.app.records import Column, Command, Model, Result
from lautum.app.work.arguments import number, reading_of, roles_of
from lautum.app.work.reports import write_report
from lautum.app.work.tables import cell_text
from lautum.features.categories import is_pseudonym
from lautum.files.options import ColumnType
from lautum.files.writing.csv import csv_line, csv_rows
from lautum.storage import models
from lautum.storage.disclosure import refuse_tiny_model, row_leak
from lautum.storage.files import read_file
from lautum.support.errors import InputError, checked_threshold
from lautum.support.findings import texts
from lautum.support.progress import progress

_OUTPUTS = ("save", "report", "coefficients", "save-sources")


def fit(command: Command) -> Result:
    """Return the fit's result. Its command asks only for the files that could be written."""
    flags = dict(command.flags)
    roles = roles_of(flags).settled()
    parameters = {
        "strategies": flags.get("strategy", "auto"),
        "first_stage": one(flags, "first-stage") or "auto",
        "level": number(flags, "level") or 0.9,
        "pos_label": roles.positive,
        "threshold": checked_threshold(number(flags, "threshold"), "--threshold"),
        "verbose": True,
    }
    data = Path(command.files[0])
    sources = [*map(Path, flags.get("source", ())), *flags.get("source-sheet", ())]
    with progress("Reading the rows"):
        estimator, given = read_files(data, sources, reading_of(flags), roles, parameters)
    with progress("Checking the rows"):
        assessment = fit_quietly(estimator, given)
    warnings = list(assessment.warnings)
    try:
        refuse_tiny_model(assessment)
    except InputError as error:  # its report is still of use
        warnings.insert(0, str(error))
        del flags["save"]
    if estimator.sources_ is None and "save-sources" in flags:
        del flags["save-sources"]
        warnings.append("No other site was borrowed from, so there is nothing of theirs to keep.")
    outputs = {name: flags[name][0] for name in _OUTPUTS if name in flags}
    with progress("Writing the report"):
        if "save" in outputs:
            estimator.save(outputs["save"])
        if estimator.sources_ is not None and "save-sources" in outputs:
            estimator.sources_.save(outputs["save-sources"])
        if "coefficients" in outputs:
            table = estimator.coefficients_.reset_index()
            Path(outputs["coefficients"]).write_bytes(csv_line(table.columns) + csv_rows(table))
        verdict, report = write_report(estimator.assessment_.to_html(), outputs["report"])
    file = outputs.get("save")
    return Result(
        command=replace(command, flags=flags),
        outputs=outputs,
        notes=[*texts(given.notes), *later_notes(given, assessment)],
        warnings=warnings,
        verdict=verdict,
        report=report,
        model=None if file is None else _described(file, saved_model(file)),
    )


def open_model(file: str) -> Result:
    """Return a saved model's report, as the result of its fit had it."""
    saved = saved_model(file)
    name = f"{Path(file).stem}-report.html"
    with progress("Writing the report"):
        verdict, report = write_report(public(saved.assessment).to_html(), name)
    return Result(
        command=None,
        outputs={"report": name},
        warnings=[*filter(None, [row_leak(saved.model)]), *saved.assessment.warnings],
        verdict=verdict,
        report=report,
        model=_described(file, saved),
    )


def evaluate(command: Command) -> Result:
    flags = command.flags
    saved = saved_model(command.files[0])
    data = Path(command.files[1])
    with progress("Scoring the rows"):
        evaluation, notes = evaluate_file(saved, data, reading_of(flags), roles_of(flags))
    with progress("Writing the report"):
        verdict, report = write_report(evaluation.to_html(), flags["report"][0])
    return Result(
        command=command,
        outputs={"report": flags["report"][0]},
        notes=texts(notes),
        warnings=evaluation.warnings,
        verdict=verdict,
        report=report,
    )


def saved_model(file: str) -> models.SavedModel:
    saved: models.SavedModel = read_file(file, models.KIND).contents
    return saved


def _described(file: str, saved: models.SavedModel) -> Model:
    """Return the model's name, the columns that a row needs, and the flags that suit it."""
    assessment = saved.assessment
    known = {column.name: column for column in saved.model.columns}
    types = column_types(saved)
    first = assessment.characteristics.dropna(subset="median").drop_duplicates("column")
    medians = dict(zip(first["column"], first["median"], strict=True))
    # A list of its levels would show their hashes, or lack most of those that the model knows.
    unlisted = {saved.model.columns[place].name for place in saved.model.cell_places}
    unlisted |= {name for name in known if any(map(is_pseudonym, known[name].categories))}
    inputs = []
    for name in [name for name in saved.signature.features if name in types] or types:
        kind = "text" if name in known and known[name].order else types[name]["kind"]
        has_median = kind == "number" and name in medians
        examples = [_as_typed(medians[name], types[name])] if has_median else []
        levels = () if name in unlisted else sorted(types[name].get("levels", ()))
        inputs.append(Column(name, kind, examples, values=dict.fromkeys(levels, 0)))
    if saved.signature.has_exposure:
        exposure = saved.reading.get("exposure") if saved.reading else None
        inputs.append(Column(exposure or saved.signature.exposure_name or "exposure", "number"))
    suits = {
        "threshold": assessment.positive_class is not None and assessment.horizon is None,
        "at": assessment.horizon is not None,
        "level": not saved.model.why_no_interval(),
        "quantile": not saved.model.why_no_quantiles(),
    }
    options = [name for name, suited in suits.items() if suited]
    return Model(file, assessment.label or "the label", assessment.task, inputs, options)


def _as_typed(value: float, type_: ColumnType) -> str:
    """Return a number as its column's cells are written, with any percent sign."""
    if "percent" not in type_:
        return cell_text(value)
    return f"{100 * value if type_['percent'] == 'fraction' else value:.7g}%"
