"""The list of tasks: what must be known of each outcome before any numerical library is loaded.

The command's `--task` and label flags, the reader's types and the estimator all follow from it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from lautum.support.errors import InputError, nearest

ReadAs = Literal["number", "category", "event"]


@dataclass(frozen=True)
class LabelColumn:
    """One column of a label. Its name is that of its flag, and of its column in a frame `y`."""

    name: str
    read_as: ReadAs
    help: str
    optional: bool = False


LABEL = LabelColumn("label", "number", "The column to predict.")
TIME = LabelColumn("time", "number", "When each subject's follow-up ended.")
EVENT = LabelColumn(
    "event",
    "event",
    "In place of --label: 0 if censored; 1 for an event, or 1, 2... for causes.",
)
ENTRY = LabelColumn(
    "entry", "number", "When a late entrant or a spell came at risk.", optional=True
)


@dataclass(frozen=True)
class Task:
    """A kind of label, as a user names it and gives it."""

    name: str
    # Its `Outcome` classes, as "module:Class". The first that serves the classes is used.
    outcomes: tuple[str, ...]
    columns: tuple[LabelColumn, ...] = (LABEL,)  # a row is unlabelled if the first is missing
    title: str = "Data"  # heads its own flags in the help
    estimator: Literal["regressor", "classifier", "survival"] = "regressor"
    # The screening that suits its labels, from `data.label_checks`.
    checks: Literal["bounded", "numbers", "quantities", "classes", "grades", "follow-up"] = (
        "bounded"
    )
    options: tuple[Literal["exposure", "horizon", "order"], ...] = ()  # what may go with them

    @property
    def column_names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def needed_names(self) -> list[str]:
        return [column.name for column in self.columns if not column.optional]

    @property
    def flags(self) -> str:
        """Return the flags of the columns that it needs, such as "--time and --event"."""
        return " and ".join(f"--{name}" for name in reversed(self.needed_names))

    def own(self, columns: Mapping[str, Any]) -> dict[str, Any]:
        """Return those of the named values that belong to its columns, in their order."""
        return {name: columns[name] for name in self.column_names if name in columns}

    def read_as(self, names: Mapping[str, str], *types: ReadAs) -> list[str]:
        """Return the table's names for its columns of those types, from `names`."""
        wanted = (column.name for column in self.columns if column.read_as in types)
        return [names[name] for name in wanted if name in names]


TASKS = [
    Task("regression", ("lautum.outcomes.quantity:Quantity",), checks="quantities"),
    Task(
        "classification",
        ("lautum.outcomes.binary:Binary", "lautum.outcomes.classes:Classes"),
        (LabelColumn(LABEL.name, "category", LABEL.help),),
        estimator="classifier",
        checks="classes",
    ),
    Task(
        "ordinal",
        ("lautum.outcomes.ordinal:Ordinal",),
        (LabelColumn(LABEL.name, "category", LABEL.help),),
        estimator="classifier",
        checks="grades",
        options=("order",),
    ),
    Task("count", ("lautum.outcomes.count:Count",), checks="numbers", options=("exposure",)),
    Task(
        "amount",
        ("lautum.outcomes.amount:Tweedie", "lautum.outcomes.amount:Gamma"),
        checks="numbers",
        options=("exposure",),
    ),
    Task(
        "survival",
        ("lautum.outcomes.survival:Survival", "lautum.outcomes.competing:CompetingRisks"),
        (EVENT, TIME, ENTRY),
        title="Time to an event",
        estimator="survival",
        checks="follow-up",
        options=("horizon",),
    ),
]


def task_taking(option: str) -> Task:
    """Return the first task that has that among its `options`."""
    return next(task for task in TASKS if option in task.options)


def task_named(name: Any) -> Task:
    """Return the task of that name, or raise an error that suggests one."""
    for task in TASKS:
        if isinstance(name, str) and task.name == name:
            return task
    raise InputError(f"There is no task {name!r}. {nearest(name, [one.name for one in TASKS])}")
