"""Starting again, and closing Lautum."""

from _thread import interrupt_main
from threading import Timer

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from lautum.app.views.common import go, workspace

screens = Blueprint("leaving", __name__)


@screens.get("/leave")
def show() -> ResponseReturnValue:
    return render_template("leave.html", closed=False)


@screens.post("/leave/again")
def start_again() -> ResponseReturnValue:
    workspace.clear()
    return go("files.show")


@screens.post("/leave/close")
def close() -> ResponseReturnValue:
    workspace.clear()
    Timer(1.0, interrupt_main).start()  # once the last page and its style have been sent
    return render_template("leave.html", closed=True)
