"""Checks the summaries that `fit` was given, and pairs their names with the target's."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from lautum.data.class_codes import Summarized
from lautum.data.dataset import Dataset
from lautum.features.categories import MOST_CATEGORIES
from lautum.features.columns import (
    Column,
    as_text,
    factorise,
    in_known_order,
    kind_of,
    without_order,
)
from lautum.features.encoder import value_range
from lautum.outcomes import Outcome
from lautum.sources.cell_size import FEWEST_ROWS_BEHIND
from lautum.sources.learned import LearnedRows, LearnedSources
from lautum.sources.pooling.published import ASSUMED_ROWS
from lautum.sources.published.summary import with_target_terms
from lautum.sources.summary import Coefficients, SourceSummary
from lautum.support.arrays import Array
from lautum.support.errors import InputError, listed
from lautum.support.names import Key, NameIndex, all_numbers, key_among, key_of

_MOSTLY = 0.8
_MOST_CODES = 10


@dataclass(frozen=True)
class Matched:
    """The summaries, each with a name of its own and the target's names for its columns."""

    summaries: tuple[SourceSummary, ...]
    frame: pd.DataFrame
    more_classes: Array | None

    @property
    def classes(self) -> list[Summarized]:
        """Return the name, classes and size of each summary that has classes and content."""
        return [
            Summarized(str(one.name), one.classes, one.rows or ASSUMED_ROWS, FEWEST_ROWS_BEHIND - 1)
            for one in self.summaries
            if one.classes and one.content
        ]

    @property
    def categories(self) -> dict[str, set[Key]]:
        """Return the keys of the categories that the summaries cover, by column name."""
        found = defaultdict[str, set[Key]](set)
        for column in (column for summary in self.summaries for column in summary.columns):
            found[column.name].update(map(key_of, column.categories))
            own = self.frame.get(column.name)
            if column.kind == "number" and own is not None and kind_of(own) == "category":
                # The summary's slope covers every number that the target holds as text.
                keys = map(key_of, factorise(own)[1])
                found[column.name].update(key for key in keys if isinstance(key, float))
        return found

    def widened(self, columns: tuple[Column, ...]) -> tuple[Column, ...]:
        """Return the target's columns, with the categories that only the summaries have."""
        categories = defaultdict[str, list[str]](list)
        numbers = set()
        alike = defaultdict[str, list[Column]](list)
        for summary in self.summaries:
            for column in summary.columns:
                alike[column.name].append(column)
                categories[column.name] += column.categories
                if column.kind == "number" and not column.order:
                    numbers.add(column.name)
        widened = []
        for column in columns:
            same = alike[column.name]
            if column.order and same and not any(one.order for one in same):
                column = without_order(self.frame, column.name)
            if ordered := in_known_order(same, self.frame, column.name):
                column = ordered
            elif theirs := categories.get(column.name):
                column = _with_categories(column, self.frame[column.name], theirs, same)
            elif column.kind == "category" and column.name in numbers:
                column = _with_numbers(column, self.frame[column.name])
            widened.append(column)
        return tuple(widened)

    def needed(self, data: Dataset) -> list[str]:
        """Return the columns that look useless in the rows at hand, but that a summary uses."""
        if not self.summaries:
            return []
        low, high = value_range(data.rows.inputs)
        used = set()
        published = set()
        for summary in self.summaries:
            if isinstance(summary.content, Coefficients):
                published |= {column.name for column in summary.columns}
            elif summary.content:
                used |= {summary.columns[i].name for i in summary.content.encoder.origins}
        return [
            column.name
            for column, least, most in zip(data.columns, low, high, strict=True)
            if (least == most and column.name in used)
            or (least <= most and column.name in published)
        ]


def as_summaries(given: Any, *, tabular: bool) -> tuple[SourceSummary, ...]:
    """Return the user's `summaries` as a checked tuple, with saved sources split into parts."""
    several = isinstance(given, Iterable) and not isinstance(given, str | pd.DataFrame)
    summaries = () if given is None else tuple(given) if several else (given,)
    summaries = tuple(
        part
        for one in summaries
        for part in (one.parts if isinstance(one, LearnedSources) else [one])
    )
    for one in summaries:
        if hasattr(one, "get_params"):
            raise InputError(
                "summaries holds a fitted model, which has seen its own target's labels. Give "
                "what it learned from its sources instead, model.sources_, which has a save "
                "method of its own. To update any other model, wrap it in "
                "sklearn.frozen.FrozenEstimator and pass it as first_stage."
            )
        if not isinstance(one, SourceSummary):
            how = "lautum.load(path)" if isinstance(one, str | os.PathLike) else "lautum.summarize"
            raise InputError(
                f"summaries must be a list of SourceSummary, and holds a {type(one).__name__}. "
                f"Get one from {how}."
            )
    if summaries and not tabular:
        raise InputError(
            "A summary is of a table's columns, and X holds texts or images. Turn them into "
            "features at both sites, and pass those as X."
        )
    if len(set(map(id, summaries))) < len(summaries):
        raise InputError("The same summary is given twice. Give each source once.")
    return summaries


def match(
    summaries: Sequence[SourceSummary],
    outcome: Outcome,
    frame: pd.DataFrame,
    labels: pd.Series,
    *,
    named: bool,
    taken: Sequence[str],
    target: Any,
) -> Matched:
    """Return the summaries checked against this fit, and renamed to suit it.

    `taken` are the names of the sources that came as rows, and `target` is the target's.
    """
    if not summaries:
        return Matched((), frame, None)
    matched = []
    names = set(taken)
    index = NameIndex(frame.columns)
    for number, summary in enumerate(summaries, 1):
        name = summary.name or ("summary" if len(summaries) == 1 else f"summary {number}")
        while name in names:
            name += f" ({number})"
        names.add(name)
        if isinstance(summary, LearnedRows):
            _check_members(summary, names, target)
            names.update(summary.source_names)
        summary = replace(with_target_terms(summary, frame), name=name)
        _check_purpose(summary, outcome.task, labels.name)
        matched.append(replace(summary, columns=_renamed(summary, frame, index, named=named)))
    more = _more_classes(matched, outcome.naming_classes(labels))
    return Matched(tuple(matched), frame, more)


def _check_members(learned: LearnedRows, taken: set[str], target: Any) -> None:
    """Refuse saved sources that hold the target, or a source that is given besides."""
    if target is not None:
        learned.refuse_member(as_text([target])[0])
    if twice := sorted(taken.intersection(learned.source_names) - {learned.name}):
        raise InputError(
            f"The saved sources hold {listed(twice)}, which is given besides. Give each source "
            "once, or rename it if it is another."
        )


def _check_purpose(summary: SourceSummary, task: str, label: Any) -> None:
    """Refuse a summary of another task or label."""
    if summary.task != task:
        raise InputError(
            f"Source {summary.name!r} was summarized for {summary.task}, and this fit is for "
            f"{task}. Ask for a summary with task={task!r} (--task {task}), or change the fit's."
        )
    if isinstance(label, str) and summary.label and not NameIndex([label]).get(summary.label):
        raise InputError(
            f"Source {summary.name!r} summarizes the label {summary.label!r}, and this fit's is "
            f"{label!r}. If they are the same thing, rename yours to {summary.label!r}."
        )


def _renamed(
    summary: SourceSummary, frame: pd.DataFrame, index: NameIndex, *, named: bool
) -> tuple[Column, ...]:
    """Return the summary's columns under the target's names, matched by name or by position."""
    own = list(frame.columns)
    columns = [column for column in summary.columns if not column.derived]
    derived = summary.columns[len(columns) :]
    # Beside an array, columns that are named by numbers can only go by position.
    numbered = not isinstance(summary.content, Coefficients) and all_numbers(
        own if named else [column.name for column in columns]
    )
    if not (named or summary.named) or (named != summary.named and numbered):
        if len(columns) != len(own):
            raise InputError(
                f"Source {summary.name!r} has {len(columns)} columns and X has {len(own)}, and "
                "arrays are matched by position. Use frames with named columns at both sites."
            )
        return (*(replace(c, name=name) for c, name in zip(columns, own, strict=True)), *derived)
    found = [index.get(column.name) for column in columns]
    if not any(found):
        raise InputError(
            f"Source {summary.name!r} shares no column with the target: it has "
            f"{listed(c.name for c in columns)}, and the target has {listed(own)}. Give the "
            "columns the same names at both sites."
        )
    claims = Counter(found)  # where two columns fit one name, only the exact one is taken
    renamed = (
        replace(column, name=name) if name and claims[name] == 1 else column
        for column, name in zip(columns, found, strict=True)
    )
    return (*renamed, *derived)


def _with_categories(
    column: Column, values: pd.Series, theirs: list[str], same: list[Column]
) -> Column:
    """Return the column with the categories `theirs` added; unchanged if it is a true quantity."""
    codes, texts = factorise(values)
    key_of = key_among(texts, *(one.categories for one in same))
    keys = [key_of(text) for text in texts]
    offered = Counter[Key]()
    spellings = defaultdict(list)
    for text, key in zip(texts, keys, strict=True):
        spellings[key].append(text)
    for category in theirs:
        offered[key_of(category)] += 1
        spellings.setdefault(key_of(category), [category])
    categories = column.categories
    if column.kind != "category" and texts:
        # Codes that were read as numbers here, and as categories there.
        counts = np.bincount(codes + 1, minlength=len(texts) + 1)[1:]
        known = sum(count for key, count in zip(keys, counts, strict=True) if key in offered)
        coded = all(isinstance(key, float) for key in offered) and all(
            isinstance(key, float) and key.is_integer() for key in keys
        )
        if not (known >= _MOSTLY * counts.sum() or (coded and len(texts) <= _MOST_CODES)):
            return column
        categories = tuple(text for text, count in zip(texts, counts, strict=True) if count > 1)
    more = (text for key, _ in offered.most_common() for text in spellings[key])
    every = list(dict.fromkeys([*categories, *more]))[: 2 * MOST_CATEGORIES]
    return Column(column.name, "category", tuple(sorted(every)))


def _with_numbers(column: Column, values: pd.Series) -> Column:
    """Return a column that is text in the target and numeric in a summary.

    It becomes numeric if it has many values and all are numbers. Otherwise each number is a
    category, even if it is seen once.
    """
    texts = factorise(values)[1]
    if len(texts) > _MOST_CODES and pd.to_numeric(pd.Series(texts), errors="coerce").notna().all():
        return Column(column.name, "number")
    numbered = [text for text in texts if isinstance(key_of(text), float)][:MOST_CATEGORIES]
    return replace(column, categories=tuple(sorted({*column.categories, *numbered})))


def _more_classes(summaries: Sequence[SourceSummary], labels: pd.Series) -> Array | None:
    """Return the classes that only the summaries have, in the type of the target's; or None."""
    if not any(one.classes for one in summaries):
        return None
    seen = pd.Series(labels.dropna().astype(object).unique()).infer_objects().to_numpy()
    key_of = key_among(as_text(seen), *(one.classes or () for one in summaries))
    own = set(map(key_of, as_text(seen)))
    if not own and (first := next((one for one in summaries if one.content), None)):
        given = first.given_classes if isinstance(first, LearnedRows) else None
        given = _typed(first.classes or ()) if given is None else given
        more_still = _more_classes(summaries, pd.Series(given))
        return given if more_still is None else np.hstack([given, more_still])
    more: dict[Key, Any] = {}
    for summary in (one for one in summaries if one.content and len(seen)):
        theirs = {key_of(text): text for text in summary.classes or ()}
        new = {key: _like(seen, key, text) for key, text in theirs.items() if key not in own}
        published = isinstance(summary.content, Coefficients)
        if len(new) == len(theirs) or None in new.values():
            raise InputError(
                f"Source {summary.name!r} has the classes {listed(theirs.values())}, and the "
                f"target has {listed(as_text(seen))}. "
                + (
                    "Name the model's two classes, the event second, with classes= (--classes)."
                    if published
                    else "Write the target's labels as the source does."
                )
            )
        more = new | more
    if not more:
        return None
    return np.array(list(more.values()), dtype=object if seen.dtype == object else None)


def _typed(classes: Sequence[str]) -> Array:
    """Return class names as booleans, integers or text, for when no label shows their type."""
    if set(classes) == {"False", "True"}:
        return np.array([False, True])
    whole = all(re.fullmatch(r"0|-?[1-9]\d{0,14}", name) for name in classes)
    return np.array(classes, dtype=np.int64 if whole else object)


def _like(seen: Array, key: Key, text: str) -> Any:
    """Return a class in the type of those `seen`, or None if it cannot be written so."""
    if seen.dtype.kind not in "biuf":
        return text if isinstance(seen[0], str) else None
    if not isinstance(key, float) or (seen.dtype.kind == "b" and key not in (0, 1)):
        return None
    return bool(key) if seen.dtype.kind == "b" else key if seen.dtype.kind == "f" else int(key)
