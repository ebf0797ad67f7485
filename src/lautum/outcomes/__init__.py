"""What is predicted. Each kind is a file here, and an entry in `tasks.TASKS`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lautum.outcomes.outcome import Outcome, outcome_for

__all__ = ["Outcome", "outcome_for"]


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command reads `tasks` without the numerical libraries."""
    if name in __all__:
        return getattr(import_module("lautum.outcomes.outcome"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
