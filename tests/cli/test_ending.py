"""However a command ends, it leaves one message at most, no traceback and no partial file."""

import errno
import os
import signal
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from lautum import LautumWarning, __version__
from lautum.cli import app
from lautum.cli.shared.ending import Commands
from lautum.cli.shared.outputs import check_outputs, check_standard_output
from lautum.support.errors import ConvergenceError, InputError
from lautum.support.writing import atomic_write

# The real `main`, with a command that needs no numerical library and so starts quickly.
PROGRAM = """
import sys, time
from lautum.support.writing import atomic_write
from lautum.support.progress import progress
from lautum.cli import app, main

@app.command()
def wait(path: str):
    with atomic_write(path) as file:
        file.write(b"half")
        print("writing", flush=True)
        try:
            time.sleep(60)
        except KeyboardInterrupt:
            raise ImportError("as a library may report an interrupt") from None

@app.command()
def flood(lines: int):
    with progress("Working", lines):
        for _ in range(lines):
            print("a line")

main()
"""
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and devices")


def started(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE):
    return subprocess.Popen(
        [sys.executable, "-c", PROGRAM, *map(str, arguments)],
        stdout=stdout,
        stderr=stderr,
        text=True,
        env={**os.environ, "TERM": "xterm", "PYTHONUNBUFFERED": ""},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def ended(work):
    own = typer.Typer(cls=Commands)
    own.callback()(lambda: None)
    own.command("work")(work)
    return CliRunner().invoke(own, ["work"], catch_exceptions=False)


@pytest.mark.parametrize(
    ("error", "code", "message"),
    [
        (InputError("No [red]\x1b[2J."), 2, "Error: No [red]\\x1b[2J.\n"),
        (ConvergenceError("Try again."), 2, "Error: Try again.\n"),
        (PermissionError(errno.EACCES, "Denied", "a.csv"), 2, "Error: a.csv: Denied.\n"),
        (OSError(errno.ENOSPC, "No space"), 2, "Error: The disk is full"),
        (MemoryError(), 2, "Error: There is not enough memory"),
        (KeyboardInterrupt(), 130, "Stopped.\n"),
    ],
)
def test_a_failure_gives_one_message_and_keeps_the_old_file(error, code, message, tmp_path):
    (tmp_path / "out").write_bytes(b"earlier")

    def work():
        with atomic_write(tmp_path / "out") as file:
            file.write(b"half")
            raise error

    result = ended(work)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (code, "", 1)
    assert result.stderr.startswith(message)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"earlier"]


def test_a_fault_of_lautums_own_is_not_passed_off_as_the_users():
    with pytest.raises(ZeroDivisionError):
        ended(lambda: 1 / 0)


def test_a_warning_is_one_line():
    result = ended(lambda: warnings.warn("Few rows.", LautumWarning, stacklevel=1))
    assert (result.exit_code, result.stderr) == (0, "Warning: Few rows.\n")


def test_the_version_is_shown():
    assert CliRunner().invoke(app, ["--version"]).stdout == f"lautum {__version__}\n"


def test_help_imports_no_numerical_library():
    script = (
        "import sys; from lautum.cli import app; app(['--help'], standalone_mode=False); "
        "sys.exit(' '.join({'numpy', 'pandas', 'pyarrow', 'torch'} & set(sys.modules)) or 0)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_partial_file(number, tmp_path):
    process = started("wait", tmp_path / "out")
    assert process.stdout.readline() == "writing\n"
    process.send_signal(number)
    assert (process.communicate()[1], process.returncode) == ("Stopped.\n", 128 + number)
    assert not list(tmp_path.iterdir())


@posix
def test_a_closed_pipe_ends_in_silence():
    with started("flood", 10**6) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 141)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_standard_output_is_reported_once():
    with Path("/dev/full").open("w") as full:
        process = started("flood", 1, stdout=full)
        said = process.communicate()[1]
    assert (process.returncode, said.count("\n"), "The disk is full" in said) == (2, 1, True)


@posix
def test_progress_shows_on_a_terminal_only():
    screen, terminal = os.openpty()
    try:
        assert started("flood", 1, stderr=terminal).communicate()[0] == "a line\n"
        assert b"Working" in os.read(screen, 10_000)
    finally:
        os.close(screen)
        os.close(terminal)
    assert started("flood", 1).communicate() == ("a line\n", "")


@posix
def test_an_input_is_recognised_under_any_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = tmp_path / "parts" / "data.csv"
    data.parent.mkdir()
    data.write_text("a\n")
    Path("soft").symlink_to(data)
    Path("hard").hardlink_to(data)
    for name in ("parts/../parts/data.csv", "soft", "hard"):
        with pytest.raises(InputError, match="would overwrite the input"):
            check_outputs({"--output": Path(name)}, [None, data])
    with pytest.raises(InputError, match="in the input folder"):
        check_outputs({"--output": Path("parts/new.csv")}, [data.parent])
    with pytest.raises(InputError, match="--save and --report both name"):
        check_outputs({"--save": Path("a"), "--report": tmp_path / "a"}, [data])
    with pytest.raises(InputError, match="there is no folder"):
        check_outputs({"--save": Path("absent/a")}, [data])
    with data.open("a") as appended, monkeypatch.context() as patched:
        patched.setattr(sys, "stdout", appended)
        with pytest.raises(InputError, match="goes into the input"):
            check_standard_output([data.parent])
