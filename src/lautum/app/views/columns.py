"""Step 2: seeing and correcting how each column was read."""

import ast
import re

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from lautum.app.commands import TAKES, with_answer
from lautum.app.controls import READ_AS, READING, Settings
from lautum.app.forms import Form, posted
from lautum.app.messages import Answer, answer
from lautum.app.records import Column
from lautum.app.views.common import finished, go, is_keeping, own_table, workspace

screens = Blueprint("columns", __name__)
_A_PAGE = 400  # columns
_KINDS = {
    "number": "Numbers",
    "date": "Dates",
    "category": "Categories",
    "text": "Free text",
    "empty": "Empty",
}
_WAYS = {
    "numeric": "Numbers",
    "categorical": "Categories",
    "text": "Free text",
    "drop": "Leave out",
}
_COLUMN = re.compile(r""", column ('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")


@screens.get("/columns")
def show() -> ResponseReturnValue:
    mine = own_table()
    job = finished(workspace.survey())
    survey = job.value
    settings = workspace.settings
    tables = [mine, *workspace.others]
    form = Form(settings, survey.columns if survey else {}, TAKES["read"], tables)
    ways = {name: way for way in READ_AS for name in settings.get(way, ())}
    columns = {name: Column(name, "") for name in ways} | dict(form.columns)
    places = {name: place for place, name in enumerate(mine.columns)}
    in_order = sorted(columns.values(), key=lambda column: places.get(column.name, len(places)))
    start = max(request.args.get("start", 0, int), 0)
    return render_template(
        "columns.html",
        survey=survey,
        cancelled=job.cancelled,
        refusal=job.failure and form.question(job.failure, *_leaving_out(job.failure)),
        warnings=form.questions(survey.warnings if survey else ()),
        notes=form.questions(survey.notes if survey else ()),
        columns=in_order[start : start + _A_PAGE],
        starts=range(0, len(in_order), _A_PAGE),
        start=start,
        total=len(in_order),
        ways=ways,
        words={"kinds": _KINDS, "ways": _WAYS},
        reading=form.fields(READING),
    )


@screens.post("/columns")
def change() -> ResponseReturnValue:
    workspace.settings = _with_ways(posted(workspace.settings, request.form)[0])
    if is_keeping():
        return "", 204
    own_table()
    if workspace.survey().cancelled:
        workspace.survey(afresh=True)
    if "next" in request.form:
        return go("question.show", verb="fit")
    return go("columns.show", start=request.form.get("start", type=int) or None)


def _with_ways(settings: Settings) -> Settings:
    """Return the settings with each column read as the form's table says."""
    for field, way in request.form.items():
        if not field.startswith("read:"):
            continue
        name = field.removeprefix("read:")
        if way in READ_AS:
            if name not in settings.get(way, ()):
                settings = with_answer(settings, way, name)
        elif any(name in settings.get(flag, ()) for flag in READ_AS):
            without = {flag: [x for x in settings.get(flag, ()) if x != name] for flag in READ_AS}
            settings = {**settings, **without}
    return settings


def _leaving_out(refusal: str) -> list[Answer]:
    """Return the answer of leaving out the column that stopped the reading, if one did."""
    found = _COLUMN.search(refusal)
    return [answer("drop", ast.literal_eval(found[1]))] if found else []
