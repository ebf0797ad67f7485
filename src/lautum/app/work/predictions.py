"""`lautum predict`, and the first rows of its output in words."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from lautum.api.from_files.predictions import TablePredictions, Wanted
from lautum.api.from_files.writing import Written
from lautum.app.controls import one
from lautum.app.records import Command, Predicted, Preview, Result
from lautum.app.work.arguments import number, numbers, reading_of
from lautum.app.work.models import saved_model
from lautum.app.work.tables import cell_text
from lautum.support.errors import checked_level, checked_threshold
from lautum.support.findings import texts
from lautum.wording.rounding import as_share, significant

_ROWS = 25
_OWN_COLUMNS = 2
_MOST_FIGURES = 12
_DIGITS = 4
_REASON = "reason_"
_TITLES = {
    r"probability_(.*)": r"Chance of \1",
    r"incidence_(.*)_at_(.*)": r"Risk of \1 by \2",
    r"incidence_(.*)": r"Risk of \1",
    r"risk_at_(.*)": r"Risk by \1",
    r"quantile_(.*)": r"Quantile \1",
}


def predict(command: Command) -> Result:
    flags = command.flags
    saved = saved_model(command.files[0])
    wanted = Wanted(
        exposure=one(flags, "exposure"),
        threshold=checked_threshold(number(flags, "threshold"), "--threshold"),
        times=numbers(flags, "at", float),
        level=number(flags, "level"),
        quantiles=[checked_level(p, "--quantile") for p in numbers(flags, "quantile", float)],
        keep_all=True,
        explain=bool(flags.get("explain")),
    )
    predictions = TablePredictions(saved, Path(command.files[1]), reading_of(flags), wanted)
    output = flags["output"][0]
    written = predictions.write(Path(output), show=True)
    meaning = [note for note in predictions.notes if note.kind in ("horizon", "event")]
    figures = _Figures(
        written,
        level=wanted.level or saved.model.confidence_level,
        are_risks=saved.assessment.horizon is not None,
    )
    return Result(
        command=command,
        outputs={"output": output},
        notes=texts(note for note in (*predictions.notes, *written.notes) if note not in meaning),
        warnings=texts(predictions.warnings()),
        preview=figures.preview(texts(meaning)),
    )


class _Figures:
    """The columns of the predictions, with each interval's ends put together."""

    def __init__(self, written: Written, *, level: float, are_risks: bool) -> None:
        self._written = written
        self._are_risks = are_risks
        added = written.added
        self._figures: dict[str, list[str]] = {}  # by title
        for name in added:
            stem = name.removesuffix("low")
            if stem != name and f"{stem}high" in added and (not stem or stem[:-1] in added):
                of = f" for {stem[:-1].removeprefix('probability_')}" if stem else ""
                self._figures[f"{100 * level:g}% interval{of}"] = [name, f"{stem}high"]
            elif not any(name in names for names in self._figures.values()):
                for pattern, title in _TITLES.items():
                    if found := re.fullmatch(pattern, name):
                        self._figures[found.expand(title)] = [name]
                        break

    def preview(self, meaning: list[str]) -> Preview:
        written = self._written
        own = [name for name in written.first_rows if name not in written.added.values()]
        titles = list(self._figures)[:_MOST_FIGURES]
        rows = []
        for row in written.first_rows.head(_ROWS).to_dict("records"):
            found = {name: row[column] for name, column in written.added.items()}
            if not pd.isna(found["prediction"]):
                cells = [cell_text(row[name]) for name in own[:_OWN_COLUMNS]]
                rows.append(self._row(cells, found, titles))
        return Preview(own[:_OWN_COLUMNS], titles, rows, written.predictions, meaning)

    def _row(self, cells: list[str], found: Mapping[str, Any], titles: list[str]) -> Predicted:
        is_class = any(name.startswith("probability_") for name in found)

        def shown(name: str) -> str:
            if name == "prediction" and is_class:
                return cell_text(found[name])
            if is_class or self._are_risks:
                return as_share(found[name])
            return significant(found[name], _DIGITS)

        return Predicted(
            cells,
            shown("prediction"),
            [" to ".join(map(shown, self._figures[title])) for title in titles],
            [text for name, text in found.items() if name.startswith(_REASON) and pd.notna(text)],
            bool(found["extrapolated"]),
        )
