"""A run's result or its refusal, the answers to its questions, and its files."""

from flask import Blueprint, abort, render_template, request, send_file
from flask.typing import ResponseReturnValue

from lautum.app.commands import TAKES, with_task_for
from lautum.app.forms import Form, posted
from lautum.app.messages import of_a_typed_row, translated
from lautum.app.views.common import finished, go, workspace
from lautum.app.workspace import Run

screens = Blueprint("results", __name__)


def run_numbered(number: int) -> Run:
    return workspace.runs.get(number) or abort(404)


@screens.get("/model")
def latest_model() -> ResponseReturnValue:
    number = workspace.latest_fit
    if number is None:
        return render_template("no_model.html", step="model")
    return go("results.show", number=number)


@screens.get("/results/<int:number>")
def show(number: int) -> ResponseReturnValue:
    run = run_numbered(number)
    job = finished(run.job)
    form = Form(run.settings, run.columns, TAKES.get(run.verb, ()), run.tables)
    reworded = of_a_typed_row if run.typed else str
    shared = {"run": run, "number": number}
    if (result := job.value) is None:
        refusal = job.failure and form.question(reworded(job.failure))
        return render_template("stopped.html", refusal=refusal, **shared)
    return render_template(
        f"result_{'fit' if run.verb == 'open' else run.verb}.html",
        result=result,
        warnings=form.questions(map(reworded, [*result.warnings, *job.warnings])),
        notes=form.questions(result.notes),
        disclosure=[(line[0] == " ", translated(line).text) for line in result.disclosure],
        **shared,
    )


@screens.post("/results/<int:number>")
def answer(number: int) -> ResponseReturnValue:
    run = run_numbered(number)
    if run.again is None:
        abort(404)
    settings, answered = posted(run.settings, request.form)
    if run.source is None:
        settings = with_task_for(settings, answered)
    return go("results.show", number=run.again(settings))


@screens.get("/results/<int:number>/<flag>")
def download(number: int, flag: str) -> ResponseReturnValue:
    job = run_numbered(number).job
    name = (job.value and job.value.outputs.get(flag)) or abort(404)
    return send_file(job.folder / name, as_attachment=True, download_name=name)
