"""A job's progress, and cancelling it."""

from flask import Blueprint, abort, redirect, request
from flask.typing import ResponseReturnValue

from lautum.app.views.common import go, workspace

screens = Blueprint("waiting", __name__)


@screens.get("/jobs/<int:number>")
def progress(number: int) -> ResponseReturnValue:
    job = workspace.jobs.get(number) or abort(404)
    return {"finished": job.finished.wait(0.5), "seconds": job.seconds, **job.step._asdict()}


@screens.post("/jobs/<int:number>")
def cancel(number: int) -> ResponseReturnValue:
    job = workspace.jobs.get(number) or abort(404)
    job.cancel()
    back = request.form.get("back", "")
    return redirect(request.host_url + back[1:], 303) if back[:1] == "/" else go("files.show")
