"""Starting again, and closing Lautum."""

import signal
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
    # It waits for the last page's style to be sent. A job in the background ignores SIGINT.
    Timer(1.0, interrupt_main, [signal.SIGTERM]).start()
    return render_template("leave.html", closed=True)
