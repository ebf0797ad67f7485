"""From controls to the fields of a form, and from a posted form back to settings."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from werkzeug.datastructures import MultiDict

from lautum.app.commands import column_behind, with_answer
from lautum.app.controls import CONTROLS, Control, Settings
from lautum.app.messages import Answer, translated
from lautum.app.records import Column, Table
from lautum.support.names import counted

_OF_VALUES = ("target-domain", "positive", "censored", "order")


@dataclass(frozen=True)
class Field:
    """A control as one form shows it."""

    name: str
    control: Control
    values: Sequence[str]
    options: Mapping[str, str] | None  # None for a box to type in
    about: str = ""  # the column whose values it takes
    hint: str = ""


@dataclass(frozen=True)
class Question:
    """A message, with the buttons and fields that answer it."""

    text: str
    answers: Sequence[Answer] = ()
    fields: Sequence[Field] = ()


@dataclass(frozen=True)
class Form:
    """The settings of one command, and the columns that they may name."""

    settings: Settings
    columns: Mapping[str, Column]
    takes: Collection[str] = ()  # the controls that may answer a message
    tables: Sequence[Table] = ()  # that the command reads

    def field(self, name: str) -> Field:
        control = CONTROLS[name]
        values = self.settings.get(name, [])
        about = (column_behind(name, self.settings) or "") if name in _OF_VALUES else ""
        behind = self.columns.get(about)
        options: dict[str, str] | None = None
        hint = ""
        if control.kind == "choice":
            options = dict(control.choices)
        elif control.kind == "column" and self.columns:
            options = {column: column for column in self.columns}
        elif control.kind == "value" and behind and behind.values:
            options = {x: f"{x} ({counted(rows, 'row')})" for x, rows in behind.values.items()}
            if name != "target-domain":
                options |= {value: value for value in behind.elsewhere if value not in options}
            options |= {x: words for x, words in control.choices.items() if x not in options}
        elif behind and behind.values:
            held = dict.fromkeys([*behind.values, *behind.elsewhere])
            hint = f"The column holds: {', '.join(held)}."
        if options is not None and not control.many:
            options |= {x: control.choices.get(x, x) for x in values if x not in options}
        return Field(name, control, values, options, about, hint[:300])

    def fields(self, names: Iterable[str]) -> list[Field]:
        return [self.field(name) for name in names]

    def question(self, text: str, *also: Answer) -> Question:
        """Return a message in the page's words, with those answers that would change something."""
        roles = [*self.settings.get("label", ()), *self.settings.get("domain", ())]
        message = translated(text, [name for name in self.columns if name not in roles])
        answers = [
            self._within_table(one, text)
            for one in dict.fromkeys([*message.answers, *also])
            if one.name in self.takes and one.value not in self.settings.get(one.name, ())
        ]
        offered = {one.name for one in answers if CONTROLS[one.name].answer}
        asked = [name for name in message.controls if name in self.takes and name not in offered]
        return Question(message.text, answers, self.fields(asked))

    def questions(self, texts: Iterable[str]) -> list[Question]:
        return [self.question(text) for text in dict.fromkeys(texts)]

    def _within_table(self, one: Answer, text: str) -> Answer:
        """Return the answer, but a row is skipped only in the table that the message is about."""
        named = [table for table in self.tables if text.startswith(f"{table.file}, ")]
        if len(named) > 1:
            named = [x for x in named if text.startswith(f"{x.file}, sheet {x.sheet!r}, ")]
        if one.name == "skip-line" and named:
            return one._replace(value=f"{named[0].key}:{one.value}")
        return one


def posted(settings: Settings, form: MultiDict[str, str]) -> tuple[Settings, list[str]]:
    """Return the settings as the form leaves them, and the controls to which it gave a value.

    A value of one column is forgotten when another column is chosen.
    """
    if "answer" in form:
        name, _, value = form["answer"].partition("=")
        if name not in CONTROLS or not _may_be(CONTROLS[name], value):
            return settings, []
        changed = dict(with_answer(settings, name, value))
        shown = [name]
    else:
        shown = [name for name in form.getlist("shown") if name in CONTROLS]
        changed = {**settings, **{name: _values(name, form) for name in shown}}
    for name in _OF_VALUES:
        before = column_behind(name, settings) or ""
        if form.get(f"about-{name}", before) != (column_behind(name, changed) or ""):
            changed.pop(name, None)
            shown = [other for other in shown if other != name]
    return changed, shown


def _values(name: str, form: MultiDict[str, str]) -> list[str]:
    control = CONTROLS[name]
    values = (value if control.kind == "column" else value.strip() for value in form.getlist(name))
    allowed = list(dict.fromkeys(value for value in values if _may_be(control, value)))
    return allowed if control.many else allowed[:1]


def _may_be(control: Control, value: str) -> bool:
    return value in control.choices if control.kind == "choice" else bool(value)
