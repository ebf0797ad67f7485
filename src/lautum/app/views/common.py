"""What several screens need: the workspace, uploads, and the choices that earlier steps made."""

from pathlib import Path, PurePath
from typing import Any, NoReturn

from flask import abort, current_app, make_response, redirect, render_template, request, url_for
from werkzeug.local import LocalProxy
from werkzeug.wrappers import Response

from lautum.app.guesses import with_guesses
from lautum.app.messages import translated
from lautum.app.records import Survey, Table
from lautum.app.uploads import safe_name
from lautum.app.workers import Job
from lautum.app.workspace import Workspace

workspace: Workspace = LocalProxy(lambda: current_app.extensions["workspace"])  # type: ignore[assignment]
_PATIENCE = 1.0  # seconds, after which a page of progress is shown


def go(endpoint: str, **values: Any) -> Response:
    return redirect(url_for(endpoint, **values), 303)


def leave_for(endpoint: str, notice: str = "") -> NoReturn:
    """End the request by going to another screen, with a remark to show there."""
    workspace.notices += filter(None, [notice])
    abort(go(endpoint))


def is_keeping() -> bool:
    """Return whether the form was sent only to be remembered, while the user still fills it in."""
    return "keep" in request.form


def finished(job: Job) -> Job:
    """Return the job once it has ended. Until then, end the request with a page of its progress."""
    if job.finished.wait(_PATIENCE):
        return job
    if request.method == "POST":
        abort(redirect(request.url, 303))
    number = next(number for number, other in list(workspace.jobs.items()) if other is job)
    abort(make_response(render_template("waiting.html", job=job, number=number)))


def received() -> dict[str, Path]:
    """Save the request's files, and return their places by their names."""
    files: dict[str, Path] = {}
    for sent in filter(None, request.files.getlist("files")):
        name = PurePath(safe_name(sent.filename or ""))
        unique = name.name
        while unique.casefold() in map(str.casefold, files):
            unique = f"{PurePath(unique).stem}_2{name.suffix}"
        files[unique] = workspace.new_folder() / "upload"
        sent.save(files[unique])
    return files


def can_be_read(table: Table) -> bool:
    """Return whether the table was read, or the reader only has a question about it."""
    message = translated(table.problem or "")
    return not table.is_model and bool(not table.problem or message.answers or message.controls)


def usable_tables() -> list[Table]:
    """Return the tables and summaries among the files, each with a guess of what it is for."""
    for upload in list(workspace.uploads.values()):
        finished(upload.listing)
    usable = list(filter(can_be_read, workspace.tables))
    workspace.guess_tables(usable)
    return usable


def own_table() -> Table:
    """Return the table with the user's rows, or go back to ask for it."""
    usable_tables()
    if workspace.mine is None:
        leave_for("files.show", "First add a file with your own rows.")
    return workspace.mine


def survey() -> Survey:
    """Return the columns, and fill in guesses; or go back to settle how they are read."""
    own_table()
    found: Survey | None = finished(workspace.survey()).value
    if found is None:
        leave_for("columns.show")
    workspace.settings = with_guesses(workspace.settings, found, workspace.others)
    return found
