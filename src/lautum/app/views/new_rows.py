"""Using a model on new rows: predicting for a sheet or one typed row, and checking it."""

import csv
from functools import partial

from flask import Blueprint, abort, render_template, request, send_file
from flask.typing import ResponseReturnValue

from lautum.app.commands import evaluate_command, predict_command
from lautum.app.controls import ON, READING, Settings
from lautum.app.forms import Form, posted
from lautum.app.messages import translated
from lautum.app.records import Column, Model, Table
from lautum.app.uploads import Upload
from lautum.app.views.common import can_be_read, finished, go, is_keeping, received, workspace
from lautum.app.views.results import run_numbered
from lautum.app.workspace import Files, Run

screens = Blueprint("new_rows", __name__)
_ROW = "row.csv"
_OPTIONS = ("threshold", "at", "level", "quantile")


@screens.get("/predict", defaults={"verb": "predict"})
@screens.get("/check", defaults={"verb": "evaluate"})
def latest(verb: str) -> ResponseReturnValue:
    number = workspace.latest(lambda run: run.model)
    if number is None:
        return render_template("no_model.html", step=verb)
    return go("new_rows.show", verb=verb, number=number)


@screens.get("/models/<int:number>/predict", defaults={"verb": "predict"})
@screens.get("/models/<int:number>/check", defaults={"verb": "evaluate"})
def show(verb: str, number: int) -> ResponseReturnValue:
    model = _model(number)
    if upload := workspace.arriving.get(verb):
        finished(upload.listing)
        workspace.arriving.pop(verb, None)
        if (table := _table_in(upload, verb, model)) is not None:
            return _start_on(verb, number, upload, table)
    form = Form(workspace.new_settings[verb], {})
    return render_template(
        "new_rows.html",
        verb=verb,
        number=number,
        model=model,
        tables={key: table.title for key, (_, table) in _tables().items()},
        options=form.fields(["explain", "output", *model.options] if verb == "predict" else []),
        reading=form.fields(READING),
    )


@screens.post("/models/<int:number>/predict", defaults={"verb": "predict"})
@screens.post("/models/<int:number>/check", defaults={"verb": "evaluate"})
def change(verb: str, number: int) -> ResponseReturnValue:
    _model(number)
    workspace.new_settings[verb] = posted(workspace.new_settings[verb], request.form)[0]
    key = workspace.new_table[verb] = request.form.get("table", "")
    if is_keeping():
        return "", 204
    if files := received():
        uploads = workspace.listed(files)
        workspace.new_uploads |= uploads
        workspace.arriving[verb] = next(iter(uploads.values()))
    elif chosen := _tables().get(key):
        return _start_on(verb, number, *chosen)
    else:
        workspace.notices.append("Choose a file with the new rows first.")
    return go("new_rows.show", verb=verb, number=number)


@screens.get("/models/<int:number>/row")
def row(number: int) -> ResponseReturnValue:
    model = _model(number)
    options = Form(workspace.new_settings["predict"], {}).fields(model.options)
    return render_template("row.html", number=number, model=model, options=options)


@screens.post("/models/<int:number>/row")
def predict_row(number: int) -> ResponseReturnValue:
    names = [column.name for column in _model(number).inputs]
    cells = {name: request.form.get(f"cell:{i}", "").strip() for i, name in enumerate(names)}
    workspace.row |= cells
    workspace.new_settings["predict"] = posted(workspace.new_settings["predict"], request.form)[0]
    if is_keeping():
        return "", 204
    if names and not any(cells.values()):
        workspace.notices.append("Fill in at least one box first.")
        return go("new_rows.row", number=number)
    path = workspace.new_folder() / "upload"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows([names, cells.values()])
    settings = {name: workspace.new_settings["predict"].get(name, []) for name in _OPTIONS}
    settings |= {"explain": [ON]}
    table = Table(_ROW, rows=1, columns=names)
    return go("results.show", number=_start("predict", number, {_ROW: path}, table, True, settings))


@screens.get("/results/<int:number>/typed/row.csv")
def typed_row(number: int) -> ResponseReturnValue:
    run = run_numbered(number)
    return (
        send_file(run.files[_ROW], download_name=_ROW, as_attachment=True)
        if run.typed
        else abort(404)
    )


def _model(number: int) -> Model:
    return run_numbered(number).model or abort(404)


def _tables() -> dict[str, tuple[Upload, Table]]:
    """Return the tables of rows that have been listed, by key."""
    uploads = (workspace.uploads | workspace.new_uploads).values()
    return {
        table.key: (upload, table)
        for upload in uploads
        if upload.listing.finished.is_set()
        for table in upload.tables
        if can_be_read(table) and not table.saved
    }


def _table_in(upload: Upload, verb: str, model: Model) -> Table | None:
    """Return the upload's one table; or None, with a notice that asks for a choice."""
    tables = [table for table in upload.tables if can_be_read(table) and not table.saved]
    if len(tables) == 1:
        return tables[0]
    if tables:
        needed = {column.name for column in model.inputs}
        workspace.new_table[verb] = max(tables, key=lambda t: len(needed & {*t.columns})).key
        workspace.notices.append(f"{upload.name} has several sheets. Choose one below, and go on.")
    else:
        problem = upload.tables[0].problem or f"{upload.name} is no table. Choose a file of rows."
        workspace.notices.append(translated(problem).text)
    return None


def _start_on(verb: str, number: int, upload: Upload, table: Table) -> ResponseReturnValue:
    workspace.new_table[verb] = table.key
    settings = workspace.new_settings[verb]
    started = _start(verb, number, {upload.name: upload.path}, table, False, settings)
    return go("results.show", number=started)


def _start(
    verb: str, source: int, rows: Files, table: Table, typed: bool, settings: Settings
) -> int:
    """Start to predict or to evaluate with the model of run `source`; return the new number."""
    fitted = run_numbered(source)
    model = _model(source)
    answered = {name: settings[name] for name in _OPTIONS if name in settings}
    workspace.new_settings[verb] = {**workspace.new_settings[verb], **answered}
    unsuited = set(_OPTIONS).difference(model.options)
    settings = {name: values for name, values in settings.items() if name not in unsuited}
    name = f"model-{model.file}" if model.file in rows else model.file
    files = {name: fitted.files.get(model.file, fitted.job.folder / model.file), **rows}
    if verb == "predict":
        command = predict_command(name, table, settings)
        job = workspace.start("Predicting", "lautum.app.work.predictions:predict", files, command)
    else:
        command = evaluate_command(name, table, settings)
        function = "lautum.app.work.models:evaluate"
        job = workspace.start("Checking the model", function, files, command)
    columns = {column: Column(column, "") for column in table.columns}
    again = partial(_start, verb, source, rows, table, typed)
    return workspace.add_run(
        Run(verb, job, files, [table], settings, columns, again, source, typed)
    )
