"""Step 3: saying what to predict and which rows are the user's, for a fit or for a summary."""

from functools import partial

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from lautum.app import commands
from lautum.app.commands import applying
from lautum.app.controls import CONTROLS, TASK_EXAMPLES, Settings, one
from lautum.app.forms import Form, posted
from lautum.app.guesses import with_guesses
from lautum.app.records import Survey, Table
from lautum.app.views.common import go, is_keeping, leave_for, own_table, survey, workspace
from lautum.app.workspace import Files, Run

screens = Blueprint("question", __name__)


@screens.get("/question", defaults={"verb": "fit"})
@screens.get("/summary", defaults={"verb": "summarize"})
def show(verb: str) -> ResponseReturnValue:
    if verb == "summarize" and not workspace.uploads:
        leave_for("files.show", "To make a summary, first add the file with your rows.")
    found = survey()
    settings = workspace.settings
    form = Form(settings, found.columns)
    fields = {name: form.field(name) for name in applying(verb, settings, found)}
    label = found.columns.get(one(settings, "label") or "") if "label" in fields else None
    return render_template(
        "question.html" if verb == "fit" else "summary.html",
        survey=found,
        fields=fields,
        commands=commands,
        has_options=any(map(settings.get, commands.FIT_OPTIONS)),
        examples=TASK_EXAMPLES,
        looks_like=CONTROLS["task"].choices.get(label.task or "", "") if label else "",
    )


@screens.post("/question", defaults={"verb": "fit"})
@screens.post("/summary", defaults={"verb": "summarize"})
def change(verb: str) -> ResponseReturnValue:
    workspace.settings, shown = posted(workspace.settings, request.form)
    if is_keeping():
        return go("question.show", verb=verb)
    found = survey()
    settings = workspace.settings
    guessed = [*commands.OUTCOME, *commands.SITES]
    unseen = [
        f"“{CONTROLS[name].label}”"
        for name in applying(verb, settings, found)
        if name in guessed and name not in shown and settings.get(name)
    ]
    if unseen:
        workspace.notices.append(f"Lautum guessed {' and '.join(unseen)}. Check, and then go on.")
        return go("question.show", verb=verb)
    tables = [own_table(), *(workspace.others if verb == "fit" else ())]
    number = _start(verb, tables, workspace.files_of(tables), found, settings)
    return go("results.show", number=number)


def _start(verb: str, tables: list[Table], files: Files, found: Survey, settings: Settings) -> int:
    """Start a fit or a summary, and return the number of its run."""
    mine, *others = tables
    settings = with_guesses(settings, found, others)
    if mine == workspace.mine and workspace.holds(files):
        workspace.settings = settings
    if verb == "fit":
        command = commands.fit_command(mine, others, settings, found)
        job = workspace.start("Fitting the model", "lautum.app.work.models:fit", files, command)
    else:
        command = commands.summary_command(mine, settings, found)
        function = "lautum.app.work.summaries:summarize"
        job = workspace.start("Making the summary", function, files, command)
    again = partial(_start, verb, tables, files, found)
    return workspace.add_run(Run(verb, job, files, tables, settings, found.columns, again))
