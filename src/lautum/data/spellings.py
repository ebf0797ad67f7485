"""Categories and classes that differ only in case or spacing.

They are one value, unless one site uses several cases often, as with the genotypes AA, Aa and aa.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
from pandas.api import types

from lautum.features.columns import factorise
from lautum.support.arrays import Array
from lautum.support.findings import Cell, Finding
from lautum.support.names import Key, case_sensitive, fold, fold_spacing, key_of, quote, squeeze

_FEWEST_ROWS = 5
_LEAST_SHARE = 0.1  # of a site's rows that have the word in any case


def merge_spellings(
    values: pd.Series, sites: Array | None = None, sensitive: Collection[str] = ()
) -> tuple[pd.Series, list[Finding]]:
    """Return the values with one spelling for each category, and notes of what was decided.

    `sites` numbers each row's site, and the spellings of the lowest number are preferred. The
    folded categories in `sensitive` keep their cases apart, however rare.
    """
    if not _is_text(values):
        return values, []
    codes, texts = factorise(values)
    groups = defaultdict(list)
    for position, text in enumerate(texts):
        groups[fold(text)].append(position)
    if len(groups) == len(texts):
        return values, []
    site = np.zeros(len(codes), np.intp) if sites is None else sites
    counts = pd.Series(codes).groupby([codes, site]).size().drop(-1, errors="ignore")
    rows_at: defaultdict[int, dict[int, int]] = defaultdict(dict)
    for (position, where), rows in counts.items():
        rows_at[position][where] = rows
    spelled = list(texts)
    apart = []
    for folded, members in groups.items():
        if len(members) == 1:
            continue
        table = np.array(_by_site([rows_at[position] for position in members]))
        cases = np.array([fold_spacing(texts[position]) for position in members])
        if len(set(cases)) > 1 and (folded in sensitive or _several_are_common(table, cases)):
            apart.append(sorted(set(cases.tolist())))
        else:
            cases[:] = ""
        for case in set(cases):
            own = np.flatnonzero(cases == case)
            best = min(own, key=lambda i: ((-table[i]).tolist(), texts[members[i]]))
            for i in own:
                spelled[members[i]] = texts[members[best]]
    changed = {old: new for old, new in zip(texts, spelled, strict=True) if old != new}
    notes = _notes(values.name, changed, apart)
    if not changed:
        return values, notes
    merged = pd.Series(np.array([*spelled, None], object)[codes], values.index, name=values.name)
    return merged.astype(values.dtype), notes


def with_merged_spellings(
    frame: pd.DataFrame,
    sites: Array,
    sensitive: Mapping[str, Collection[str]],
    texts: Collection[str] = (),
) -> tuple[pd.DataFrame, list[Finding]]:
    """Return the frame with `merge_spellings` applied to each column but `texts`, and the notes.

    `sensitive` is keyed by `squeeze` of the column's name.
    """
    frame = frame.copy(deep=False)
    notes = []
    for name, dtype in frame.dtypes.items():
        if dtype.kind in "OU" and name not in texts:
            frame[name], said = merge_spellings(
                frame[name], sites, sensitive.get(squeeze(name), ())
            )
            notes += said
    return frame, notes


def spellings_by_key(labels: pd.Series, fewest: int) -> dict[Key, list[str]]:
    """Return each class's commonest spelling, in a list.

    Where case tells classes apart, the list also has each other spelling with `fewest` rows or
    more.
    """
    codes, texts = factorise(merge_spellings(labels)[0])
    sensitive = case_sensitive(texts)
    found = defaultdict[Key, list[str]](list)
    for position, rows in Counter(codes[codes >= 0].tolist()).most_common():
        key = key_of(texts[position])
        if not found[key] or (key in sensitive and rows >= fewest):
            found[key].append(texts[position])
    return {key: sorted(spellings) for key, spellings in found.items()}


def _is_text(values: pd.Series) -> bool:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return bool(types.infer_dtype(values.dtype.categories) == "string")
    return bool(types.infer_dtype(values, skipna=True) == "string")


def _by_site(spellings: list[dict[int, int]]) -> list[list[int]]:
    """Return the row counts, (spellings, sites), for the sites that have any of the spellings."""
    sites = sorted({site for rows in spellings for site in rows})
    return [[rows.get(site, 0) for site in sites] for rows in spellings]


def _several_are_common(table: Array, cases: Array) -> bool:
    """Return whether some site often uses two or more of the `cases`, one for each table row."""
    rows = np.array([table[cases == case].sum(axis=0) for case in set(cases)])
    common = (rows >= _FEWEST_ROWS) & (rows >= _LEAST_SHARE * rows.sum(axis=0))
    return bool((common.sum(axis=0) > 1).any())


def _notes(name: object, changed: dict[str, str], apart: list[list[str]]) -> list[Finding]:
    """Return notes of the spellings that were merged, and of those that were kept apart."""
    where = "" if name is None else f" in {name!r}"
    notes = []
    if changed:
        example = Cell(" as ".join(map(quote, min(changed.items()))))
        notes.append(Finding("spellings", "Spellings were merged, such as ", example, f"{where}."))
    if apart:
        example = Cell(" and ".join(map(quote, min(apart)[:3])))
        reason = f"{where}, since one site uses them often. If they are one, spell them alike."
        notes.append(Finding("spellings", "Kept ", example, " apart", reason))
    return notes
