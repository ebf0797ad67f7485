"""Serving the page on loopback, from a private folder that lasts as long as the server."""

import logging
import secrets
import socket
import tempfile
import webbrowser
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from threading import Thread

from waitress.server import create_server

from lautum.app.safety import LOOPBACK
from lautum.app.uploads import MAX_UPLOAD_BYTES
from lautum.app.web import create_app
from lautum.app.workers import Workers
from lautum.app.workspace import Workspace
from lautum.support.errors import InputError


def serve(port: int, *, browser: bool, demo: str, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. `demo` names the function that writes the demo's files."""
    with (
        _listener(port) as listener,
        tempfile.TemporaryDirectory(prefix="lautum-") as folder,
        closing(Workers()) as workers,
    ):
        tempfile.tempdir = folder  # where the server spools an upload as it arrives
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a wait is no news
        port = listener.getsockname()[1]
        token = secrets.token_hex(16)
        server = create_server(
            create_app(Workspace(Path(folder), workers, demo), port, token),
            sockets=[listener],
            threads=8,
            max_request_body_size=MAX_UPLOAD_BYTES,
        )
        address = f"http://{LOOPBACK}:{port}/?token={token}"
        announce(address)
        if browser:  # some browsers return only when they are closed
            Thread(target=webbrowser.open, args=[address], daemon=True).start()
        workers.warm()
        server.run()


def _listener(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {port}, which is in use or reserved. Give another --port, or "
            "leave it out."
        ) from error
