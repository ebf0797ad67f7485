"""Jobs, each in a process apart from the server's, so that ending one frees its memory.

A worker that is sound and still small takes the next job too, which saves its imports.
"""

import multiprocessing
import time
from collections.abc import Callable
from pathlib import Path
from threading import Event, Lock, Thread
from typing import Any

from lautum.app.work.loop import Done, Order, Step, take_orders

_DIED = (
    "The work stopped before it was done, most likely for lack of memory. Close other programs, or "
    "try fewer rows or columns."
)


class _Worker:
    def __init__(self, preloaded: str) -> None:
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=take_orders, args=[theirs, preloaded], daemon=True)
        self.process.start()
        theirs.close()

    def end(self) -> None:
        self.process.kill()
        self.process.join()


class Job:
    """One order's progress, and then its `value`, its `failure`, or that it was `cancelled`."""

    def __init__(self, title: str, folder: Path, worker: _Worker) -> None:
        self.title = title
        self.folder = folder
        self.step = Step("Starting", None)
        self.value: Any = None
        self.failure: str | None = None
        self.warnings: list[str] = []
        self.cancelled = False
        self.finished = Event()
        self._started = time.monotonic()
        self._worker: _Worker | None = worker
        self._lock = Lock()

    @property
    def seconds(self) -> int:
        return int(time.monotonic() - self._started)

    def cancel(self) -> None:
        """End the job, unless it is done, and wait until its memory is free."""
        with self._lock:
            if self._worker is not None:
                self.cancelled = True
                self._worker.process.kill()
        self.finished.wait()

    def follow(self, order: Order) -> bool:
        """Send the order and record its course. Return whether the worker may take another."""
        assert self._worker is not None
        try:
            self._worker.connection.send(order)
            while isinstance(news := self._worker.connection.recv(), Step):
                self.step = news
        except (EOFError, OSError):
            news = Done(failure=_DIED)
        with self._lock:
            self._worker = None
            if not self.cancelled:
                self.value, self.failure, self.warnings, _ = news
        return news.reusable and not self.cancelled


class Workers:
    """The worker processes: one for each job that runs, and at most one that waits."""

    def __init__(self, preloaded: str = "lautum.app.work.models") -> None:
        """Each worker imports the `preloaded` module as it starts."""
        self._preloaded = preloaded
        self._idle: _Worker | None = None
        self._jobs: set[Job] = set()
        self._closed = False
        self._lock = Lock()

    def warm(self) -> None:
        """Have a worker import its libraries before it is needed."""
        with self._lock:
            if self._idle is None and not self._closed:
                self._idle = _Worker(self._preloaded)

    def start(self, title: str, order: Order, tidy: Callable[[], None]) -> Job:
        """Return a running job. `tidy` is called once its worker has let go of its files."""
        with self._lock:
            idle = self._idle
            worker = idle if idle and idle.process.is_alive() else _Worker(self._preloaded)
            self._idle = None
            job = Job(title, order.folder, worker)
            self._jobs.add(job)
        Thread(target=self._run, args=[job, worker, order, tidy], daemon=True).start()
        return job

    def close(self) -> None:
        """End every job and worker."""
        with self._lock:
            self._closed = True
            jobs = list(self._jobs)
        for job in jobs:
            job.cancel()
        if self._idle is not None:
            self._idle.end()

    def _run(self, job: Job, worker: _Worker, order: Order, tidy: Callable[[], None]) -> None:
        try:
            reusable = job.follow(order)
            with self._lock:
                kept = reusable and self._idle is None
                if kept:
                    self._idle = worker
            if not kept:
                worker.end()
                self.warm()
            tidy()
        finally:
            with self._lock:
                self._jobs.discard(job)
            job.finished.set()
