"""Step 1: bringing files, and saying which are the user's own."""

from flask import Blueprint, abort, render_template, request, send_file
from flask.typing import ResponseReturnValue

from lautum.app.messages import translated
from lautum.app.views.common import go, is_keeping, received, usable_tables, workspace
from lautum.app.workspace import Files, Run

screens = Blueprint("files", __name__)


@screens.get("/")
def show() -> ResponseReturnValue:
    if not workspace.uploads:
        return render_template("start.html")
    usable = usable_tables()
    problems = {
        table.key: translated(table.problem).text
        for table in workspace.tables
        if table.problem and table not in usable
    }
    return render_template("files.html", usable=usable, problems=problems)


@screens.post("/")
def change() -> ResponseReturnValue:
    if "mine" in request.form:
        tables = {table.key: table for table in usable_tables()}
        mine = tables.get(request.form["mine"])
        if mine is not None and not mine.saved:
            borrowed = tables.keys() & request.form.getlist("borrow")
            workspace.confirmed |= "next" in request.form or mine != workspace.mine
            workspace.choose(mine, borrowed)
    if files := received():
        _add(files)
    elif "next" in request.form:
        return go("columns.show")
    elif not is_keeping():
        workspace.notices.append("Choose one or more files first.")
    return go("files.show")


@screens.post("/files/remove")
def remove() -> ResponseReturnValue:
    _remove(request.form["file"])
    return go("files.show")


@screens.post("/demo")
def demo() -> ResponseReturnValue:
    if not workspace.uploads:
        job = workspace.start("Fetching the penguins", workspace.demo, {})
        job.finished.wait()
        names, settings = job.value or abort(500)
        workspace.uploads = workspace.listed({name: job.folder / name for name in names})
        workspace.uploads[names[0]].listing.finished.wait()
        usable_tables()
        workspace.settings = settings
        workspace.is_demo = True
        workspace.new_table = dict.fromkeys(workspace.new_settings, names[1])
    return go("question.show", verb="fit")


@screens.get("/demo/<name>")
def demo_file(name: str) -> ResponseReturnValue:
    if not workspace.is_demo or name not in workspace.uploads:
        abort(404)
    return send_file(workspace.uploads[name].path, as_attachment=True, download_name=name)


@screens.post("/open")
def open_model() -> ResponseReturnValue:
    """Open a saved model: one that comes with the request, or one among the files."""
    chosen = workspace.uploads.get(request.form.get("file", ""))
    files = {chosen.name: chosen.path} if chosen else received()
    if not files:
        workspace.notices.append("Choose a saved model first. Its name ends in .lautum.")
        return go("results.latest_model")
    name = next(iter(files))
    job = workspace.start("Opening the model", "lautum.app.work.models:open_model", files, name)
    return go("results.show", number=workspace.add_run(Run("open", job, files)))


def _add(files: Files) -> None:
    if workspace.is_demo:
        for name in list(workspace.uploads):
            _remove(name)
    folded = set(map(str.casefold, files))
    for name in [name for name in workspace.uploads if name.casefold() in folded]:
        workspace.remove(name)
        workspace.notices.append(
            f"The new {name} replaces the earlier one. To have both, rename one and add it again."
        )
    for name in files:  # or else predictions would still be for the earlier file of that name
        workspace.new_uploads.pop(name, None)
    workspace.uploads |= workspace.listed(files)


def _remove(name: str) -> None:
    workspace.remove(name)
    if not workspace.uploads:
        workspace.settings = {}
        workspace.is_demo = False
        workspace.confirmed = False
        workspace.guess_tables([])
