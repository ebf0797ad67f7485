"""The page's counterpart of each flag. Forms, messages and commands all go by these names."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from lautum.outcomes.tasks import TASKS

Settings = Mapping[str, list[str]]  # each flag's values, by its name without dashes
ON = "yes"  # the value of a switch


@dataclass(frozen=True)
class Control:
    """A control, with the words for it."""

    label: str
    kind: Literal["column", "value", "choice", "switch", "number", "text"]
    help: str = ""
    blank: str = "None"  # what no value means
    choices: Mapping[str, str] = field(default_factory=dict)  # the words for some values
    answer: str = ""  # the words for any other value, on a button
    many: bool = False


_DECIDE = "Let Lautum decide"
_CHOOSE = "Choose…"
_TASKS = {
    "regression": "A quantity",
    "classification": "Classes",
    "ordinal": "Ordered grades",
    "count": "A count",
    "amount": "An amount",
    "survival": "Time until an event",
}
TASK_EXAMPLES = {
    "regression": "Such as weight or blood pressure (regression).",
    "classification": "Such as yes or no, or a diagnosis (classification).",
    "ordinal": "Such as mild, moderate and severe (ordinal).",
    "count": "Such as visits, with or without an exposure.",
    "amount": "Skewed and never negative, such as a cost.",
    "survival": "Survival, also with competing risks or late entry.",
}

READING = {
    "missing": Control(
        "Words that mean missing",
        "text",
        "Empty cells and the usual marks, such as NA, already do.",
        answer="Treat {} as missing",
        many=True,
    ),
    "not-missing": Control(
        "Words that are real values",
        "text",
        "Such as NA for North America.",
        answer="Keep {} as a real value",
        many=True,
    ),
    "decimal": Control(
        "Decimal mark",
        "choice",
        blank=_DECIDE,
        choices={"point": "Decimal point", "comma": "Decimal comma"},
    ),
    "date-order": Control(
        "Order of dates",
        "choice",
        blank=_DECIDE,
        choices={"dmy": "Day first", "mdy": "Month first"},
    ),
    "percent": Control(
        "Percentages",
        "choice",
        "As a fraction, 12% is 0.12.",
        _DECIDE,
        {"fraction": "Percentages as fractions", "number": "Percentages as written"},
    ),
    "header-line": Control("Row with the column names", "number", answer="Take names from row {}"),
    "no-header": Control("There is no row of names", "switch"),
    "columns": Control("Names for the columns", "text", "If there are none, with commas between."),
    "skip-line": Control(
        "Rows to skip",
        "text",
        "A row's number, in every table; or a file's name, a colon and the number.",
        answer="Skip row {}",
        many=True,
    ),
    "ragged": Control(
        "Rows of uneven length",
        "choice",
        blank="Ask me",
        choices={"pad": "Fill short rows", "skip": "Skip uneven rows"},
    ),
    "rename-repeats": Control("Number repeated column names", "switch"),
    "delimiter": Control(
        "Separator",
        "choice",
        blank=_DECIDE,
        choices={name: name.title() for name in ("comma", "semicolon", "tab", "pipe", "space")},
    ),
    "encoding": Control(
        "Alphabet of the file",
        "choice",
        blank=_DECIDE,
        choices={
            "utf-8": "Unicode (UTF-8)",
            "utf-16-le": "Unicode (UTF-16 LE)",
            "utf-16-be": "Unicode (UTF-16 BE)",
            "cp1252": "Western European",
            "cp1250": "Central European",
            "cp1251": "Cyrillic",
            "cp1253": "Greek",
            "cp1254": "Turkish",
            "cp1255": "Hebrew",
            "cp1256": "Arabic",
            "cp1257": "Baltic",
            "cp932": "Japanese",
            "cp949": "Korean",
            "gb18030": "Simplified Chinese",
            "cp950": "Traditional Chinese",
        },
    ),
}

# A column is read in at most one of these ways.
READ_AS = {
    "numeric": Control("Columns of numbers", "column", answer="Read {} as numbers", many=True),
    "categorical": Control(
        "Columns of categories", "column", answer="Read {} as categories", many=True
    ),
    "text": Control("Columns of free text", "column", answer="Read {} as free text", many=True),
    "drop": Control("Columns to leave out", "column", answer="Leave out {}", many=True),
}

CONTROLS = {
    **READING,
    **READ_AS,
    "task": Control(
        "Kind of outcome",
        "choice",
        blank=_DECIDE,
        choices={task.name: _TASKS.get(task.name, task.name) for task in TASKS},
    ),
    "label": Control("Column to predict", "column", blank=_CHOOSE),
    "time": Control(
        "Follow-up time", "column", "When the event came, or follow-up ended.", _CHOOSE
    ),
    "event": Control(
        "Event column", "column", "Whether the event came; or which of several.", _CHOOSE
    ),
    "entry": Control(
        "Entry time",
        "column",
        "Only if some came under observation after time 0.",
        answer="Take {} as the entry time",
    ),
    "censored": Control(
        "Value that means no event",
        "value",
        "Every other value is then an event. Several are competing risks.",
        _DECIDE,
        {"0": "0 means no event"},
    ),
    "positive": Control(
        "Event of interest", "value", "The value whose chance you want to know.", _DECIDE
    ),
    "horizon": Control(
        "Horizon", "number", "Predict the risk by this time. If empty, as follow-up allows."
    ),
    "order": Control("Order of the grades", "text", "From the lowest, with commas between."),
    "exposure": Control(
        "Exposure column",
        "column",
        "Each row's time or population, if they differ.",
        choices={"1": "One unit for every row"},
    ),
    "domain": Control("Site column", "column", "The column that says where each row is from."),
    "target-domain": Control(
        "My site", "value", "The model is for this site, and borrows from the rest.", _CHOOSE
    ),
    "group": Control(
        "Subject column",
        "column",
        "If several rows belong together, such as one patient's visits.",
        answer="Group the rows by {}",
    ),
    "date": Control(
        "Date column",
        "column",
        "When each row was observed, to get the error on later rows.",
        answer="Date the rows by {}",
    ),
    "subgroup": Control("Subgroup column", "column", "Get the error for each of its values."),
    "weight": Control("Weight column", "column", "How many of its population each row stands for."),
    "use": Control(
        "Columns to use as they are",
        "column",
        "Lautum will not take them for identifiers or codes.",
        answer="Use {} as it is",
        many=True,
    ),
    "first-stage": Control(
        "Kind of model",
        "choice",
        "A linear model has a table of coefficients.",
        "Most accurate",
        {"trees": "Trees only (quicker)", "linear": "Linear model"},
    ),
    "strategy": Control(
        "How to borrow",
        "choice",
        blank=_DECIDE,
        choices={"target_only": "My rows alone", "source_only": "Other sites' model, unchanged"},
    ),
    "threshold": Control(
        "Threshold", "number", "Predict the event from this probability up, such as 0.2."
    ),
    "level": Control(
        "Level of the intervals",
        "choice",
        blank="As usual",
        choices={"0.5": "50%", "0.8": "80%", "0.9": "90%", "0.95": "95%", "0.99": "99%"},
    ),
    "save-sources": Control(
        "Also keep what the other sites taught",
        "switch",
        "A file that later fits can borrow from, in place of their rows.",
    ),
    "name": Control("Name of your site", "text", "What the other site's report will call it."),
    "trees": Control("Add trees", "switch", "They predict better, and disclose more."),
    "saved-sources": Control(
        "Send all that a fit learns",
        "switch",
        "It predicts best, and discloses most. It keeps sites apart, and learns from text.",
    ),
    "allow-small": Control("Accept a summary of few rows", "switch"),
    "explain": Control(
        "Give the largest reasons for each prediction", "switch", "It takes longer on many rows."
    ),
    "at": Control("Also give the risk by", "number", "A time up to the horizon.", many=True),
    "quantile": Control("Also give the quantile", "number", "Such as 0.25.", many=True),
    "output": Control(
        "Format to download", "choice", blank="Excel workbook", choices={"csv": "CSV file"}
    ),
}

SWITCHES = {"keep-all", *(name for name, one in CONTROLS.items() if one.kind == "switch")}

# The flags that the page has no form for, as a message is to call them.
ELSEWHERE = {
    "source": "a table to borrow from",
    "source-sheet": "a sheet to borrow from",
    "sheet": "the choice of sheet",
    "save": "“Download the model”",
    "coefficients": "“Download the coefficients”",
    "keep": "the columns that are copied",
    "keep-all": "copying the whole sheet",
    "classes": "the published model's classes",
    "scheduler": "a cluster",
}


def one(settings: Settings, name: str) -> str | None:
    """Return a flag's value, or None if it has none."""
    return next(iter(settings.get(name, ())), None)
