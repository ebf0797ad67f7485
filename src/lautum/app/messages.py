"""Lautum's messages in the page's words.

A message says what to do by naming a flag, often after its Python twin. Here each flag becomes the
label of its control. The control is then offered in place: as a button if the message gives its
value, and otherwise as a field.
"""

import re
import shlex
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from lautum.app.controls import CONTROLS, ELSEWHERE, ON

# The wordings that go beyond a flag and its twin. They may put a flag in, for the next step.
_PHRASES = {
    r" out of X\b": " out",
    r"make it Na[NT]( or None)?": "mark it as missing",
    r"the column 'entry' of y \(--entry\)": "--entry",
    r"as an ordered pandas Categorical, or a list \([^)]*\)": "in --order",
    r"TransferSurvival \(--time and --event\)": "--task survival",
    r"\(loss='gamma' or 'tweedie', --task amount\)": "(--task amount)",
    r"Fit with loss='tweedie', as --task amount does once it sees a zero": "Fit again with it",
    r"loss=\S+ \(--task amount\) for this": "--task amount for this",
    r"pass exposure=1, or name": "name",
    r"with task=\S+ \(--task \S+\)": "of that kind",
    r"\(sources_, --save-sources\)": "(--save-sources)",
    r"a fit's (?=keep_columns)": "",
    r"as --task says": "as you chose",
    r"since --(time|exposure) is given": "from the columns that you chose",
    r"given to two flags": "chosen for two things",
    r", and no --label or other --task": "",
    r"Give --label, the column to predict; or .*": "Choose the --label.",
    r"is a --source": "is one to borrow from",
    r"as in --encoding cp1251": "with --encoding",
    r"--encoding utf-16-le or utf-16-be": "--encoding utf-16-le or --encoding utf-16-be",
    r"--drop fewer": "leave out fewer",
    r"--date-order dmy for the day": "--date-order dmy",
    r'Only the first stages "auto" and "trees" read text_columns \(--text\)\. Use one of those': (
        "A linear model reads none of the --text. Choose another --first-stage"
    ),
    r"try the strategy source_only": "try --strategy source_only",
    r"fit without the strategy source_only": "let Lautum decide --strategy",
    r"(?<=[Ss]o )source_only\b": "“Sources only”",
    r"its source_weight": "its weight",
    r"allow the target_only strategy": "let Lautum decide --strategy",
    r" \(lautum\.summarize, or lautum summarize\)": "",
    r" If no row can be shared, give lautum\.load.*": "",
    r" If pandas\.read_csv took .*": "",
    r" extrapolated\(X\) marks them\.": "",
    r"Give the target's rows first; a summary goes after .*": "Choose a table as your own rows.",
    r"To add labels without the sources' rows, fit once .*": "Ask for a summary in its place.",
    r"written by save or --save": "that you got by --save",
    r"--coefficients FILE or\s+coefficients_": "--coefficients",
    r"--output \S.*\.csv\b": "--output csv",
    r"The JSON has ([\d,]+) more": r"There are \1 more",
}
# A row that was typed into the form is a file to the command, and not to the user.
_OF_A_TYPED_ROW = {
    r"Marked 1 of 1 row as extrapolated, for lying outside what the model saw \(.*?line 2(.*)\)": (
        r"This row lies outside what the model saw\1, so trust its prediction less"
    ),
    r"^row\.csv lacks values of (.*) that the model needs, in 1 row .*": (
        r"This row lacks \1, which the model needs, so expect a larger error than was estimated."
    ),
    r"^Every row of row\.csv": "This row",
    r"^row\.csv(, line 2)?, column": "In",
    r"^row\.csv(, line 2)?": "This row",
    r"row\.csv(, line 2)?": "this row",
}
_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w)"""
_TWIN = r"\w+=\S*(?: or '\w+')?|\w+_\w*|groups|horizon|censored|date|domain|(?<=out )name|threshold"
_IN_BRACKETS = rf"(?:\b(?P<twin>{_TWIN}))? \((?P<flags>--[^()]*)\)"
_WORD = r"""(?:'[^']*'(?:"'"'[^']*')*|[\w@%+=:,./-]+)"""  # as a shell takes it
_FLAG = (
    r"(?P<verb>\b(?:[Gg]ive|[Pp]ass|add) )?(?<![\w-])--(?P<name>[a-z]+(?:-[a-z]+)*)"
    rf"(?: (?!--)(?P<word>{_WORD}))?"
)
_PLACEHOLDER = re.compile(r"(FILE|NAME|COL)(,NAME,\.\.\.)?")
_OF_LINES = ("skip-line", "header-line")
_MOST_BUTTONS = 3  # for one control


class Answer(NamedTuple):
    """A value for a control, and the words on the button that sets it."""

    name: str
    value: str
    words: str


@dataclass
class Message:
    """A message in the page's words, with the buttons and the controls that answer it."""

    text: str = ""
    answers: list[Answer] = field(default_factory=list)
    controls: list[str] = field(default_factory=list)


def answer(name: str, value: str) -> Answer:
    control = CONTROLS[name]
    shown = value if name in _OF_LINES else f"'{value}'"
    words = control.choices.get(value) or control.answer.format(shown) or control.label
    return Answer(name, value, words)


def translated(text: str, columns: Collection[str] = ()) -> Message:
    """Return the message for the page. Those of `columns` that it quotes are offered as answers."""
    message = Message()
    named = [name for name in columns if repr(name) in text]

    def flag(found: re.Match[str]) -> str:
        return _flag_in_words(found, text, message)

    def brackets(found: re.Match[str]) -> str:
        if found["twin"]:
            return found["flags"]
        _outside_quotes(_FLAG, flag, found["flags"])  # the sentence has said it in words
        return ""

    words = text
    for pattern, replacement in _PHRASES.items():
        words = _outside_quotes(pattern, replacement, words)
    words = _outside_quotes(_IN_BRACKETS, brackets, words)
    message.text = _outside_quotes(_FLAG, flag, words)
    for name in dict.fromkeys(message.controls):
        control = CONTROLS[name]
        if control.kind == "column" and control.answer and 0 < len(named) <= _MOST_BUTTONS:
            message.answers += [answer(name, column) for column in named]
    message.answers = list(dict.fromkeys(message.answers))
    message.controls = list(dict.fromkeys(message.controls))
    return message


def of_a_typed_row(text: str) -> str:
    """Return a message about the one row of the form, without the file that stands for it."""
    for pattern, replacement in _OF_A_TYPED_ROW.items():
        text = re.sub(pattern, replacement, text)
    return text


def _outside_quotes(
    pattern: str, replacement: str | Callable[[re.Match[str]], str], text: str
) -> str:
    """Return the text with the pattern replaced, but not within the user's quoted names."""

    def replaced(found: re.Match[str]) -> str:
        if found["quoted"] is not None:
            return found[0]
        return found.expand(replacement) if isinstance(replacement, str) else replacement(found)

    return re.sub(f"{pattern}|(?P<quoted>{_QUOTED})", replaced, text)


def _flag_in_words(found: re.Match[str], whole: str, message: Message) -> str:
    """Return the words for a flag with any value, and add its control or button to `message`."""
    name = found["name"]
    verb = found["verb"] or ""
    word = found["word"] or ""
    if name not in CONTROLS and name not in ELSEWHERE:
        return found[0]
    value, rest = _value(name, word, whole)
    if name in ELSEWHERE:
        return f"{verb}{ELSEWHERE[name]}{rest}"
    if value is None:
        message.controls.append(name)
        words = CONTROLS[name].label
    else:
        message.answers.append(answer(name, value))
        words = message.answers[-1].words
    if verb:
        plain = "set " if value is None else "choose "
        verb = plain.capitalize() if verb.istitle() else plain
    return f"{verb}“{words}”{rest}"


def _value(name: str, word: str, whole: str) -> tuple[str | None, str]:
    """Return the value in the word after a flag, or None if it is prose; and what is left."""
    control = CONTROLS.get(name)
    if placeholder := _PLACEHOLDER.match(word):
        return None, word[placeholder.end() :]
    prose = f" {word}" if word else ""
    if control is None:
        return None, prose
    if control.kind == "switch":
        return ON, prose
    for written in filter(None, (word, word.rstrip(".,:"))):
        value = shlex.split(written)[0]
        if (
            value in control.choices
            or name in ("missing", "not-missing")
            or (name in _OF_LINES and value.isdecimal())
            or (control.kind == "column" and control.answer and repr(value) in whole)
        ):
            return value, word[len(written) :]
    return None, prose
