"""The command itself: where it listens, and what it leaves behind."""

import signal
import socket
import stat
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest
from typer.testing import CliRunner

from lautum.app.uploads import MAX_UPLOAD_BYTES
from lautum.cli import app


def status(address, method="GET", **headers):
    parts = urlsplit(address)
    connection = HTTPConnection(parts.netloc, timeout=30)
    connection.request(method, f"/?{parts.query}", headers=headers)
    with connection.getresponse() as answer:
        return answer.status


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_it_serves_on_loopback_from_a_private_folder_and_leaves_nothing(served, tmp_path, ending):
    with served(tmp_path) as (server, address):
        assert status(address) == 200
        assert status(address.partition("?")[0]) == 403
        assert status(address, "POST", **{"Content-Length": MAX_UPLOAD_BYTES + 1}) == 413
        process = psutil.Process(server.pid)
        sockets = [one for one in psutil.net_connections() if one.pid == server.pid]
        assert {one.laddr.ip for one in sockets} == {"127.0.0.1"}
        (folder,) = tmp_path.iterdir()
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        workers = [one for one in process.children() if "spawn_main" in " ".join(one.cmdline())]
        server.send_signal(ending)
        assert server.wait(30) == 0
    assert not any(tmp_path.iterdir())
    assert len(workers) == 1
    assert not workers[0].is_running()


def test_a_port_that_is_in_use_is_refused():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = CliRunner().invoke(app, ["app", "--port", str(taken.getsockname()[1])])
    assert result.exit_code == 2
    assert "in use" in result.stderr
