"""How every command ends when something goes wrong: one message, and no traceback."""

import errno
import os
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

import typer
from typer.core import TyperGroup

from lautum.cli.shared.help import without_flag_types
from lautum.cli.shared.terminal import note, warn
from lautum.support.errors import ConvergenceError, InputError

MISTAKE = 2
INTERRUPTED = 130  # as a shell reports SIGINT
PIPE_CLOSED = 141  # and SIGPIPE

_signals_received: list[int] = []


class Commands(TyperGroup):
    """Runs each command, and prints help, inside `clean_ending`."""

    def get_params(self, ctx: Any) -> list[Any]:
        return without_flag_types(super().get_params(ctx))

    def make_context(self, *args: Any, **options: Any) -> Any:
        with clean_ending():
            return super().make_context(*args, **options)

    def invoke(self, ctx: Any) -> Any:
        with clean_ending(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: warn(message)
            result = super().invoke(ctx)
            if sys.stdout is not None:
                sys.stdout.flush()  # a full disk must show now, and not as Python exits
            return result


@contextmanager
def clean_ending() -> Iterator[None]:
    """Turn an interrupt or an expected error into an exit code and at most one message."""
    try:
        yield
    except BaseException as error:
        # A library may turn an interrupt into an error of its own, such as a failed import.
        if _signals_received or isinstance(error, KeyboardInterrupt):
            _end(128 + _signals_received[0] if _signals_received else INTERRUPTED, "Stopped.")
        if isinstance(error, BrokenPipeError):
            _end(PIPE_CLOSED)
        if isinstance(error, InputError | ConvergenceError):
            _end(MISTAKE, f"Error: {error}")
        if isinstance(error, OSError):
            _end(MISTAKE, f"Error: {_in_words(error)}")
        if isinstance(error, MemoryError):
            _end(MISTAKE, "Error: There is not enough memory. Free some, or give less data.")
        raise


@contextmanager
def whole_process() -> Iterator[None]:
    """Let a signal unwind the stack, which removes partial files, and let Python exit quietly."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number is not None and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        for stream in filter(None, (sys.stdout, sys.stderr)):
            try:
                stream.flush()
            except OSError:  # already reported; Python would try again, and print a traceback
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _interrupt(number: int, frame: object) -> NoReturn:
    _signals_received.append(number)
    raise KeyboardInterrupt


def _end(code: int, message: str | None = None) -> NoReturn:
    """Print the message, if any, on standard error, and exit with the code."""
    if message:
        with suppress(OSError):  # standard error may itself be what failed
            note(message)
    raise typer.Exit(code)


def _in_words(error: OSError) -> str:
    """Return an operating system's error as a message for the user."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "The disk is full, so the output was not written. Free some space, and run again."
    reason = str(error.strerror or error).rstrip(".")
    return f"{error.filename}: {reason}." if error.filename else f"{reason}."
