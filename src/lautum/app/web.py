"""The Flask application: its screens, its guards and its pages for errors."""

from pathlib import Path

import jinja2
from flask import Blueprint, Flask, render_template
from werkzeug.exceptions import HTTPException

from lautum.app.safety import guard
from lautum.app.uploads import MAX_UPLOAD_BYTES, TOO_LARGE, UPLOAD_LIMIT
from lautum.app.views import columns, files, leaving, new_rows, question, results, waiting
from lautum.app.workspace import Workspace
from lautum.support.inert import inert
from lautum.support.names import counted

_REPORT_STYLE = Path(__file__).parents[1] / "report" / "templates"
_ERRORS = {
    404: "There is no such page. If you started again, earlier results were removed.",
    413: TOO_LARGE,
    500: "Lautum met a fault of its own. The window in which you started it has the details.",
}


def create_app(workspace: Workspace, port: int, token: str) -> Flask:
    """Return the application, which answers only at this port and to this token."""
    app = Flask("lautum.app")
    app.config.update(
        MAX_CONTENT_LENGTH=MAX_UPLOAD_BYTES,
        MAX_FORM_MEMORY_SIZE=2**24,
        MAX_FORM_PARTS=100_000,
    )
    app.extensions["workspace"] = workspace
    app.jinja_options = {
        "undefined": jinja2.StrictUndefined,
        "trim_blocks": True,
        "lstrip_blocks": True,
    }
    app.add_template_filter(inert, "visible")
    app.jinja_env.globals.update(
        counted=counted,
        workspace=workspace,
        upload={"bytes": MAX_UPLOAD_BYTES, "limit": UPLOAD_LIMIT, "refusal": TOO_LARGE},
    )
    guard(app, port, token)
    for view in (files, columns, question, results, new_rows, waiting, leaving):
        app.register_blueprint(view.screens)
    app.register_blueprint(
        Blueprint("report", __name__, static_folder=_REPORT_STYLE, static_url_path="/report")
    )
    app.register_error_handler(HTTPException, _error_page)
    return app


def _error_page(error: HTTPException) -> tuple[str, int]:
    code = error.code or 500
    text = _ERRORS.get(code, "The page did not understand that request.")
    return render_template("error.html", text=text), code
