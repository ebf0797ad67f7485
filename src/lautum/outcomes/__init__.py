"""What is predicted. Each kind is a file here, and nothing else asks which kind it has."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lautum.outcomes.binary import Binary
from lautum.outcomes.classes import Classes
from lautum.outcomes.count import Count
from lautum.outcomes.outcome import Outcome
from lautum.outcomes.quantity import Quantity
from lautum.outcomes.survival import Survival
from lautum.support.arrays import Array
from lautum.support.errors import InputError, nearest

KINDS: list[type[Outcome]] = [Quantity, Binary, Classes, Count, Survival]


def outcome_for(
    task: Any, classes: Array | Sequence[Any] | None = None, positive: Any = None
) -> Outcome:
    """The first kind that serves. Before the classes are known, it can only read labels."""
    if classes is not None and not isinstance(classes, np.ndarray):
        classes = np.fromiter(classes, dtype=object, count=len(classes))
    for kind in KINDS:
        if isinstance(task, str) and kind.task == task and kind.serves(classes):
            return kind(classes).about(positive)
    tasks = dict.fromkeys(kind.task for kind in KINDS)
    raise InputError(f"There is no task {task!r}. {nearest(task, tasks)}")
