"""The sources of a fit that come as summaries."""

from lautum.api.from_files.roles import Roles
from lautum.api.given import Given
from lautum.outcomes.grade_order import has_grades
from lautum.outcomes.tasks import task_named
from lautum.sources.learned import LearnedRows
from lautum.sources.summary import SourceSummary
from lautum.support.errors import InputError, listed
from lautum.support.findings import Finding


def task_of_summaries(given: Given, roles: Roles) -> tuple[str, Finding] | None:
    """Return a summary's task and a note, if the labels suit it, as whole numbers suit any."""
    saved = given.summaries
    labels = given.y.first.dropna()
    if roles.task or not saved:
        return None
    task = saved[0].task
    declared = task_named(task)
    if roles.exposure and "exposure" not in declared.options:
        return None
    same = task, Finding("task", f"Task: {task}, as in {_named(saved[0])}.")
    if "order" in declared.options or (declared.estimator == "classifier" and has_grades(labels)):
        return same
    if len(labels) and labels.dtype.kind not in "fi":
        return None
    if not set(declared.needed_names) <= set(roles.labels):
        raise InputError(f"Give {declared.flags}, since {_named(saved[0])} is of such a label.")
    two_classes = labels.nunique() == 2 and "exposure" not in declared.options
    if ((labels % 1).any() and not saved[0].family) or two_classes:
        return None
    return same


def summary_notes(given: Given) -> list[Finding]:
    """Return a note for each summary that was read."""
    return [Finding("read", f"Read {_named(summary)}.") for summary in given.summaries]


def _named(summary: SourceSummary) -> str:
    if isinstance(summary, LearnedRows):
        return f"the saved sources {listed(summary.source_names, 3)}"
    return f"the summary {summary.name!r}"
