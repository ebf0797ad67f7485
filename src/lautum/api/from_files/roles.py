"""The role that the flags give each column of a table. It imports no numerical library."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from lautum.files.options import Selection
from lautum.outcomes.tasks import LABEL, TASKS, Task, task_named, task_taking
from lautum.support.errors import InputError, checked_horizon
from lautum.support.names import fold


@dataclass(frozen=True, kw_only=True)
class Roles:
    """What the flags say of the columns, in the user's spelling."""

    labels: Mapping[str, str]  # the table's name for each of the label's columns
    task: str | None = None
    domain: str | None = None
    target_domain: str | None = None
    every_site: bool = False  # then each domain is the target in turn
    group: str | None = None
    exposure: str | None = None
    horizon: float | None = None
    positive: str | None = None  # the label's value that is the event
    censored: str | None = None  # and the one that is none
    order: Sequence[object] | None = None  # the grades, from the lowest
    weight: str | None = None
    subgroup: str | None = None  # it stays a feature, unless it has another role
    date: str | None = None  # the same
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    text: Sequence[str] = ()

    @property
    def label(self) -> str:
        """Return the table's name for the label's first column."""
        return next(iter(self.labels.values()))

    def is_date(self, name: str) -> bool:
        """Return whether a flag's column is the one that --date names."""
        return self.date is not None and fold(name) == fold(self.date)

    def settled(self) -> "Roles":
        """Return the roles with the task that the label flags imply, and `labels` in its order.

        With --label alone, they are returned unchanged, and `task` may still be None.
        """
        checked_horizon(self.horizon, "--horizon")
        if self.order is not None and self.task != (graded := task_taking("order").name):
            if self.task is not None:
                raise InputError(f"--order is for --task {graded}. Leave out --order or --task.")
            return replace(self, task=graded).settled()
        others = [task for task in TASKS if task.column_names != [LABEL.name]]
        implied = [task for task in others if self._points_to(task)]
        if not implied and self.horizon is None and self.censored is None:
            if not self.labels:
                flags = "; or ".join(task.flags for task in others)
                raise InputError(f"Give --label, the column to predict; or {flags}.")
            return self
        for task in implied:
            fits = set(task.needed_names) <= set(self.labels) <= set(task.column_names)
            if fits and self.task in (None, task.name):
                if self.horizon is not None and "horizon" not in task.options:
                    raise InputError(f"--horizon does not go with {task.flags}. Leave it out.")
                return replace(self, task=task.name, labels=task.own(self.labels))
        task = (implied or [task for task in TASKS if "horizon" in task.options])[0]
        raise InputError(
            f"A {task.title.lower()} takes {task.flags}, and no --label or other --task."
        )

    def _points_to(self, task: Task) -> bool:
        """Return whether the task is named, or any of its label flags but --label is given."""
        own_flags = set(task.column_names) - {LABEL.name}
        return task.name == self.task or not own_flags.isdisjoint(self.labels)

    def selection(self, *, may_be_unlabelled: bool = False) -> Selection:
        """Return which columns the reader must find, and how it is to type them."""
        categories: list[str] = []
        events: list[str] = []
        numbers = [] if self.exposure is None else [self.label]
        if self.task is not None:
            task = task_named(self.task)
            if self.exposure is not None and "exposure" not in task.options:
                raise InputError(
                    f"--exposure is for counts and amounts, not for --task {self.task}. Give "
                    "--task count or --task amount."
                )
            categories = task.read_as(self.labels, "category")
            events = task.read_as(self.labels, "event")
            numbers = task.read_as(self.labels, "number", "event")
        self._refuse_two_roles()
        labels = self.labels.values()
        return Selection(
            drop=[name for name in self.drop if not self.is_date(name)],
            keep=given_names(self.subgroup),
            required=given_names(*labels, self.exposure, self.weight),
            first_may_lack=given_names(*labels, self.weight) if may_be_unlabelled else [],
            categories=categories,
            numbers=given_names(*numbers, self.exposure, self.weight),
            events=dict.fromkeys(events, self.positive or self.censored),
            domains=given_names(self.domain, self.group),
            text=self.text,
        )

    def _refuse_two_roles(self) -> None:
        flags = [
            *((f"--{name}", column) for name, column in self.labels.items()),
            ("--domain", self.domain),
            ("--group", self.group),
            ("--exposure", self.exposure),
            ("--weight", self.weight),
            *(("--drop", name) for name in self.drop),
            *(("--use", name) for name in self.keep),
            *(("--text", name) for name in self.text),
        ]
        first: dict[str, str] = {}
        if any(map(self.is_date, self.labels.values())):
            flags.append(("--date", self.date))
        for flag, name in flags:
            if name is not None and first.setdefault(fold(name), flag) != flag:
                raise InputError(
                    f"Column {name!r} is given to both {first[fold(name)]} and {flag}. "
                    "A column can serve only one."
                )


def given_names(*names: str | None) -> list[str]:
    """Return the names that are not None."""
    return [name for name in names if name is not None]
