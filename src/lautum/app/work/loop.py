"""A worker process: it takes orders from the server, and sends back their progress and results."""

import gc
import multiprocessing
import os
import signal
import tempfile
import traceback
import warnings
from collections.abc import Sequence
from contextlib import chdir, suppress
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from pkgutil import resolve_name
from threading import Lock, Thread
from typing import Any, NamedTuple

import psutil

from lautum.support.errors import ConvergenceError, InputError
from lautum.support.progress import watched_by

_MOST_GROWTH = 150 * 2**20  # bytes that a worker may keep from its jobs and libraries


class Order(NamedTuple):
    """A call to make in `folder`. Its function is named, so that the server need not import it."""

    function: str  # as "module:name"
    arguments: Sequence[Any]
    folder: Path


class Step(NamedTuple):
    """What a job is doing, and the share of that which is done, if known."""

    description: str
    share: float | None


class Done(NamedTuple):
    """How a job ended, and whether its worker may take another."""

    value: Any = None
    failure: str | None = None
    warnings: Sequence[str] = ()
    reusable: bool = False


def take_orders(connection: Connection, preloaded: str) -> None:
    """Import the `preloaded` module, and carry out orders until the server ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which ends its workers
    Thread(target=_end_with_server, daemon=True).start()
    import_module(preloaded)
    gc.freeze()  # or each job's collection would go through all the libraries' objects
    most = psutil.Process().memory_info().rss + _MOST_GROWTH
    lock = Lock()

    def tell(description: str, share: float | None) -> None:
        # More work follows a step's end, which a full bar would deny.
        with lock:  # a fit has several threads
            connection.send(Step(description, share if share and share < 1 else None))

    with suppress(EOFError, ConnectionError), watched_by(tell):
        while True:
            order = connection.recv()
            with warnings.catch_warnings(record=True) as caught:
                done = _outcome(order)
            gc.collect()
            small = psutil.Process().memory_info().rss <= most
            said = list(dict.fromkeys(str(warning.message) for warning in caught))
            connection.send(done._replace(warnings=said, reusable=done.reusable and small))


def _outcome(order: Order) -> Done:
    tempfile.tempdir = str(order.folder)  # a workbook is written by way of temporary files
    try:
        with chdir(order.folder):
            return Done(resolve_name(order.function)(*order.arguments), reusable=True)
    except (InputError, ConvergenceError) as error:
        return Done(failure=str(error), reusable=True)
    except MemoryError:
        return Done(failure="There is not enough memory. Close other programs, or use less data.")
    except OSError as error:
        return Done(failure=f"A file could not be read or written: {error.strerror or error}.")
    except Exception as error:
        traceback.print_exc()
        return Done(
            failure=f"Lautum met a fault of its own ({type(error).__name__}). The window in which "
            "you started it has the details."
        )


def _end_with_server() -> None:
    """End this process if the server is killed, which would otherwise leave a fit running."""
    server = multiprocessing.parent_process()
    assert server is not None
    server.join()
    os._exit(1)
