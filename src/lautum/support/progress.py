"""A progress bar on standard error, drawn only on a terminal, or progress told to a watcher."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Watcher = Callable[[str, float | None], None]  # takes a description, and the share done if known
_watchers: list[Watcher] = []


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    """Tell `watcher` of all progress in the block, in place of drawing it."""
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.pop()


@contextmanager
def progress(
    description: str, total: float | None = None, *, show: bool = True
) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances the bar by its argument. No total gives a pulsing bar."""
    if show and _watchers:
        yield _telling(_watchers[-1], description, total)
        return
    if not (show and sys.stderr.isatty()):
        yield lambda amount: None
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(description, total=total)
        yield lambda amount: bar.advance(task, amount)


def _telling(watcher: Watcher, description: str, total: float | None) -> Callable[[float], None]:
    """Tell the watcher that a step begins, and return a function that tells of each advance."""
    done = 0.0

    def advance(amount: float) -> None:
        nonlocal done
        done += amount
        watcher(description, done / total if total and done else None)

    advance(0)
    return advance
