"""All that the user has given and chosen. It is on the server, so a reload loses nothing."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from lautum.app import guesses
from lautum.app.commands import SITES, TAKES, read_command
from lautum.app.controls import ON, READ_AS, Settings
from lautum.app.records import Column, Model, Table
from lautum.app.uploads import Upload
from lautum.app.work.loop import Order
from lautum.app.workers import Job, Workers

Files = Mapping[str, Path]  # from the user's name for each, to its place in the private folder


@dataclass(frozen=True)
class Run:
    """A command that the user asked for, with what is needed to answer its questions."""

    verb: str  # or "open", for a saved model
    job: Job
    files: Files = field(default_factory=dict)
    tables: Sequence[Table] = ()
    settings: Settings = field(default_factory=dict)
    columns: Mapping[str, Column] = field(default_factory=dict)
    again: Callable[[Settings], int] | None = None  # returns the number of a new run
    source: int | None = None  # the run whose model it uses
    typed: bool = False  # whether its one row came from a form

    @property
    def model(self) -> Model | None:
        return self.job.value.model if self.job.value else None


class Workspace:
    """The files, the choices and the runs of one `lautum app`."""

    def __init__(self, folder: Path, workers: Workers, demo: str) -> None:
        self.demo = demo
        self._folder = folder
        self._workers = workers
        self._numbers = count(1)
        self._run_numbers = count(1)
        self._empty()

    def _empty(self) -> None:
        self.uploads: dict[str, Upload] = {}  # to fit on
        self.mine: Table | None = None
        self.borrowed: set[str] = set()  # the tables' keys, of which `mine` is passed over
        self.confirmed = False  # whether the user has settled those two
        self.seen: list[Table] = []
        self.is_demo = False
        self.settings: Settings = {}
        self.new_uploads: dict[str, Upload] = {}  # to predict or to check
        self.new_settings: dict[str, Settings] = {"predict": {"explain": [ON]}, "evaluate": {}}
        self.new_table: dict[str, str] = {}  # the key of the one that each of those last took
        self.arriving: dict[str, Upload] = {}  # and an upload that each has yet to take
        self.row: dict[str, str] = {}
        self.jobs: dict[int, Job] = {}
        self.runs: dict[int, Run] = {}
        self.notices: list[str] = []
        self._survey: tuple[object, Job] | None = None

    def clear(self) -> None:
        """End every job, and remove every file and choice."""
        for job in list(self.jobs.values()):
            job.cancel()
        self._empty()
        for path in self._folder.glob("files-*"):
            shutil.rmtree(path)

    def take_notices(self) -> list[str]:
        """Return the remarks that are yet to be shown, and forget them."""
        notices, self.notices = self.notices, []
        return notices

    def new_folder(self) -> Path:
        folder = self._folder / f"files-{next(self._numbers)}"
        folder.mkdir()
        return folder

    def start(self, title: str, function: str, files: Files, *arguments: Any) -> Job:
        """Return a job that calls the function in a new folder, which has the files."""
        folder = self.new_folder()
        for name, path in files.items():
            (folder / name).hardlink_to(path)

        def tidy() -> None:
            for name in files:
                (folder / name).unlink()

        job = self._workers.start(title, Order(function, arguments, folder), tidy)
        self.jobs[next(self._numbers)] = job
        return job

    def listed(self, files: Files) -> dict[str, Upload]:
        """Return the files as uploads, whose tables a job has begun to list."""
        job = self.start("Opening your files", "lautum.app.work.tables:listed", files, list(files))
        return {name: Upload(name, path, job) for name, path in files.items()}

    def add_run(self, run: Run) -> int:
        """Return the run's number. An earlier one of its kind that still runs is cancelled."""
        for earlier in list(self.runs.values()):
            if earlier.verb == run.verb:
                earlier.job.cancel()
        number = next(self._run_numbers)
        self.runs[number] = run
        return number

    def latest(self, wanted: Callable[[Run], object]) -> int | None:
        return max((number for number, run in list(self.runs.items()) if wanted(run)), default=None)

    @property
    def latest_fit(self) -> int | None:
        """Return the number of the last run that fits or opens a model, however it ended."""
        return self.latest(lambda run: run.verb in ("fit", "open"))

    def has_changed_since(self, run: Run) -> bool:
        """Return whether a fit's files or choices are no longer those that the page shows."""
        if run.verb != "fit":
            return False
        same = all(run.settings.get(x, []) == self.settings.get(x, []) for x in TAKES["fit"])
        return not (same and self.holds(run.files) and run.tables == [self.mine, *self.others])

    @property
    def tables(self) -> list[Table]:
        """Return the tables of the files to fit on, whose listings must have ended."""
        return [table for upload in self.uploads.values() for table in upload.tables]

    @property
    def others(self) -> list[Table]:
        return [one for one in self.tables if one.key in self.borrowed and one != self.mine]

    def files_of(self, tables: Sequence[Table]) -> Files:
        return {table.file: self.uploads[table.file].path for table in tables}

    def holds(self, files: Files) -> bool:
        """Return whether none of these files to fit on has been removed or replaced."""
        return {*files.values()} <= {upload.path for upload in list(self.uploads.values())}

    def remove(self, name: str) -> None:
        """Forget a file to fit on, and the rows that were skipped in it."""
        self.uploads.pop(name, None)
        skipped = [x for x in self.settings.get("skip-line", ()) if not x.startswith(f"{name}:")]
        self.settings = {**self.settings, "skip-line": skipped}

    def guess_tables(self, usable: Sequence[Table]) -> None:
        """Guess what the tables that have come since the last call are for."""
        if self.seen == list(usable):
            return
        related = guesses.related(usable)
        keys = {table.key: table for table in usable if not table.saved}
        mine = keys.get(self.mine.key) if self.mine and self.confirmed else None
        known = {table.key for table in self.seen} if mine else set()
        borrowed = (self.borrowed & known) | ({table.key for table in related} - known)
        self.seen = list(usable)
        self._forget_sites()
        self.choose(mine or guesses.own_table(related) or guesses.own_table(usable), borrowed)

    def choose(self, mine: Table | None, borrowed: set[str]) -> None:
        """Set the tables, and forget the choices that were about others."""
        before = self.mine, self.others
        self.mine = mine
        self.borrowed = borrowed
        if mine is None or before == (mine, self.others):
            return
        self._forget_sites()
        tables = [table for table in (mine, *self.others) if not table.saved]
        if all(table.columns for table in tables):
            names = {name for table in tables for name in table.columns}
            kept = {
                flag: [x for x in self.settings.get(flag, ()) if x in names] for flag in READ_AS
            }
            self.settings = {**self.settings, **kept}

    def _forget_sites(self) -> None:
        self.settings = {name: one for name, one in self.settings.items() if name not in SITES}

    def survey(self, *, afresh: bool = False) -> Job:
        """Return the job that reads the chosen tables as the settings now say."""
        assert self.mine is not None
        tables = [table for table in (self.mine, *self.others) if not table.saved]
        command = read_command(self.mine, tables[1:], self.settings)
        files = self.files_of(tables)
        if afresh or self._survey is None or self._survey[0] != (command, files):
            if self._survey is not None:
                self._survey[1].cancel()
            function = "lautum.app.work.tables:surveyed"
            job = self.start("Reading your tables", function, files, tables, command.flags)
            self._survey = (command, files), job
        return self._survey[1]
