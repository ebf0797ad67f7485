"""The screening that depends on the kind of label. A task declares which of these suits it."""

from lautum.data.label_checks.bounded import LabelChecks
from lautum.data.label_checks.classes import ClassChecks, GradeChecks
from lautum.data.label_checks.follow_up import FollowUpChecks
from lautum.data.label_checks.numbers import NumberChecks, QuantityChecks
from lautum.outcomes import Outcome

_CHECKS: dict[str, type[LabelChecks]] = {
    "bounded": LabelChecks,
    "numbers": NumberChecks,
    "quantities": QuantityChecks,
    "classes": ClassChecks,
    "grades": GradeChecks,
    "follow-up": FollowUpChecks,
}


def checks_for(outcome: Outcome) -> LabelChecks:
    """Return the checks that the outcome's task declares."""
    return _CHECKS[outcome.declared.checks](outcome)
