"""The parts that columns play in a command."""

from collections.abc import Sequence
from dataclasses import dataclass

from lautum.files.options import Selection
from lautum.outcomes import outcome_for
from lautum.support.errors import InputError
from lautum.support.names import fold


@dataclass(frozen=True, kw_only=True)
class Roles:
    """What the flags say of the columns, in the user's spelling."""

    label: str
    task: str | None = None
    domain: str | None = None
    target_domain: str | None = None
    every_site: bool = False  # then each domain is the target in turn
    group: str | None = None
    exposure: str | None = None
    time: str | None = None  # then `label` is the event
    horizon: float | None = None
    positive: str | None = None  # the label's value that is the event
    weight: str | None = None
    subgroup: str | None = None  # it stays a feature, unless it has another role
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()

    @property
    def beside(self) -> str | None:
        """The column without which the label means nothing."""
        return self.exposure or self.time

    def selection(self, *, may_be_unlabelled: bool = False) -> Selection:
        outcome = None if self.task is None else outcome_for(self.task)
        if self.exposure is not None and outcome and not outcome.takes_exposure:
            raise InputError(
                f"--exposure is for counts, not for --task {self.task}. Give --task count."
            )
        self._refuse_two_roles()
        numeric_label = not outcome.has_classes if outcome else self.exposure is not None
        return Selection(
            drop=self.drop,
            keep=given_names(self.subgroup),
            required=given_names(self.label, self.beside, self.weight),
            first_may_lack=given_names(self.label, self.time, self.weight) * may_be_unlabelled,
            categories=given_names(self.label if outcome and outcome.has_classes else None),
            numbers=given_names(self.label if numeric_label else None, self.beside, self.weight),
            events={self.label: self.positive} if self.time else {},
            domains=given_names(self.domain, self.group),
        )

    def _refuse_two_roles(self) -> None:
        flags = [
            ("--event" if self.time else "--label", self.label),
            ("--time", self.time),
            ("--domain", self.domain),
            ("--group", self.group),
            ("--exposure", self.exposure),
            ("--weight", self.weight),
            *(("--drop", name) for name in self.drop),
            *(("--use", name) for name in self.keep),
        ]
        first: dict[str, str] = {}
        for flag, name in flags:
            if name is not None and first.setdefault(fold(name), flag) != flag:
                raise InputError(
                    f"Column {name!r} is given to both {first[fold(name)]} and {flag}. "
                    "A column can serve only one."
                )


def given_names(*names: str | None) -> list[str]:
    return [name for name in names if name is not None]
