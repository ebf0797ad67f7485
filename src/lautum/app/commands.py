"""From the page's choices to the command that they stand for."""

from collections.abc import Collection, Iterable, Sequence
from itertools import count
from pathlib import PurePath

from lautum.app.controls import CONTROLS, ON, READ_AS, READING, Settings, one
from lautum.app.records import Command, Survey, Table
from lautum.outcomes.tasks import LABEL, TASKS, Task, task_named

LABEL_COLUMNS = list(dict.fromkeys(name for task in TASKS for name in task.column_names))
OUTCOME = [*LABEL_COLUMNS, "order", "exposure", "censored", "positive", "horizon"]
SITES = ["domain", "target-domain"]
FIT_OPTIONS = ["group", "date", "subgroup", "weight", "use", "first-stage", "strategy"]
FIT_OPTIONS += ["threshold", "level", "save-sources"]
SUMMARY_OPTIONS = ["name", "trees", "saved-sources", "domain", "group", "weight", "use"]
_TABLE = [*READING, *READ_AS]
_NEW_ROWS = [*READING, "numeric", "categorical"]

# The controls that each command has.
TAKES = {
    "read": _TABLE,
    "fit": ["task", *OUTCOME, *SITES, *FIT_OPTIONS, *_TABLE],
    "summarize": ["task", *OUTCOME, *SUMMARY_OPTIONS, "allow-small", *_TABLE],
    "predict": [
        "explain",
        "exposure",
        "threshold",
        "at",
        "level",
        "quantile",
        "output",
        *_NEW_ROWS,
    ],
    "evaluate": [*LABEL_COLUMNS, "domain", "group", "exposure", "weight", *_NEW_ROWS],
}


def chosen_task(settings: Settings) -> Task | None:
    name = one(settings, "task")
    return None if name is None else task_named(name)


def column_behind(name: str, settings: Settings) -> str | None:
    """Return the column of which a control, such as "positive", names values."""
    if name == "target-domain":
        return one(settings, "domain")
    task = chosen_task(settings)
    return one(settings, task.column_names[0] if task else LABEL.name)


def applying(verb: str, settings: Settings, survey: Survey) -> list[str]:
    """Return the controls of "fit" or "summarize" that suit the task and the other choices."""
    task = chosen_task(settings)
    label = survey.columns.get(column_behind("positive", settings) or "")
    options = task.options if task else ()
    timed = "horizon" in options
    may_be_classes = not task or task.estimator == "classifier"
    values = {*label.values, *label.elsewhere} if label else set()
    two_classes = may_be_classes and len(values) == 2
    suits = {
        **{name: name in (task.column_names if task else [LABEL.name]) for name in LABEL_COLUMNS},
        **{name: name in options for name in ("order", "exposure", "horizon")},
        "censored": timed,
        "positive": timed or two_classes,
        "threshold": two_classes,
        "target-domain": bool(settings.get("domain")),
    }
    if verb == "summarize":
        whole = bool(settings.get("saved-sources"))
        suits |= dict.fromkeys(["domain", "group", "text"], whole)
        suits |= {"trees": not whole, "name": not (whole and settings.get("domain"))}
    return [name for name in TAKES[verb] if suits.get(name, True)]


def read_command(mine: Table, others: Sequence[Table], settings: Settings) -> Command:
    """Return a fit with only the flags that say what to read, and how."""
    flags = _sheet(mine)
    flags |= {"source": [], "source-sheet": []}
    for table in others:
        if table.sheet is None or (table.alone and mine.alone):
            flags["source"].append(table.file)
        else:
            within = "" if table.file == mine.file else f"{table.file}:"
            flags["source-sheet"].append(f"{within}{table.sheet}")
    return Command("fit", [mine.file], flags | _only(settings, TAKES["read"]))


def fit_command(
    mine: Table, others: Sequence[Table], settings: Settings, survey: Survey
) -> Command:
    flags = {**read_command(mine, others, {}).flags}
    flags |= _only(settings, applying("fit", settings, survey))
    outputs = {"save": "model.lautum", "report": "report.html"}
    if one(flags, "first-stage") == "linear":
        outputs["coefficients"] = "coefficients.csv"
    if flags.pop("save-sources", None):
        outputs["save-sources"] = "sources.lautum"
    inputs = [table.file for table in (mine, *others)]
    flags |= {flag: [_free(name, inputs)] for flag, name in outputs.items()}
    return Command("fit", [mine.file], flags)


def summary_command(mine: Table, settings: Settings, survey: Survey) -> Command:
    flags = _sheet(mine) | _only(settings, applying("summarize", settings, survey))
    own = {*mine.columns, *survey.columns}
    for name in READ_AS.keys() & flags.keys() if mine.columns else ():
        flags[name] = [column for column in flags[name] if column in own]
    output = f"{PurePath(mine.file).stem}-summary.lautum"
    return Command("summarize", [mine.file], flags | {"output": [output]})


def predict_command(model: str, table: Table, settings: Settings) -> Command:
    flags = _sheet(table) | {"keep-all": [ON]} | _only(settings, TAKES["predict"])
    output = f"{PurePath(table.file).stem}-predictions.{one(settings, 'output') or 'xlsx'}"
    return Command("predict", [model, table.file], flags | {"output": [output]})


def evaluate_command(model: str, table: Table, settings: Settings) -> Command:
    flags = _sheet(table) | _only(settings, TAKES["evaluate"])
    report = _free("check.html", [model, table.file])
    return Command("evaluate", [model, table.file], flags | {"report": [report]})


def with_answer(settings: Settings, name: str, value: str) -> Settings:
    """Return the settings with one more value, and without any that it contradicts."""
    changed = dict(settings)
    rivals = {"missing": ["not-missing"], "not-missing": ["missing"], "drop": [*READ_AS, "use"]}
    for rival in rivals.get(name, list(READ_AS) if name in READ_AS else []):
        changed[rival] = [other for other in settings.get(rival, ()) if other != value]
    earlier = changed.get(name, []) if CONTROLS[name].many else []
    return changed | {name: list(dict.fromkeys([*earlier, value]))}


def with_task_for(settings: Settings, names: Iterable[str]) -> Settings:
    """Return the settings with a task that takes these answers, as a count takes an exposure."""
    for name in filter(settings.get, names):
        taking = [task for task in TASKS if name in (*task.options, *task.column_names[1:])]
        if taking and chosen_task(settings) not in taking:
            return {**settings, "task": [taking[0].name]}
    return settings


def _sheet(table: Table) -> dict[str, list[str]]:
    return {} if table.alone else {"sheet": [str(table.sheet)]}


def _only(settings: Settings, names: Iterable[str]) -> dict[str, list[str]]:
    return {name: settings[name] for name in names if settings.get(name)}


def _free(name: str, taken: Collection[str]) -> str:
    """Return a name for an output that no input has."""
    path = PurePath(name)
    folded = {other.casefold() for other in taken}
    names = (name if n == 1 else f"{path.stem}-{n}{path.suffix}" for n in count(1))
    return next(one for one in names if one not in folded)
