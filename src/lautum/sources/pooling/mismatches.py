"""What did not match between the summaries and the target, as warnings."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from lautum.data.dataset import Dataset
from lautum.data.units import undone
from lautum.features.columns import OTHER
from lautum.outcomes import outcome_for
from lautum.sources.learned import LearnedRows
from lautum.sources.pooling.published import ASSUMED_ROWS
from lautum.sources.site import Site
from lautum.sources.summary import Coefficients, SourceSummary
from lautum.support.errors import listed
from lautum.support.findings import Finding
from lautum.support.names import Key, key_of

_MOST_OF_A_KIND = 3
_PLURALS = {"number": "numbers", "date": "dates", "category": "categories", "text": "text"}

Mismatch = tuple[str, str]  # its kind, and what is said after the sources' names


def mismatches(
    summaries: Sequence[SourceSummary], sites: Sequence[Site], target: Dataset
) -> list[Finding]:
    """Return the warnings. Sources with the same mismatch share one, and each kind is capped."""
    found: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    in_turn = iter(sites)
    for summary in summaries:
        findings = [("empty", "left out, for holding no statistic.")]
        if summary.content:
            site = next(in_turn)
            findings = [
                *_of_columns(site, target),
                *_of_categories(site, target),
                *_of_labels(summary, site, target),
                *_of_table(summary),
                *_of_members(summary, target.parted()),
            ]
        for kind, text in findings:
            found[kind][text].append(str(summary.name))
    warnings = []
    for kind, texts in found.items():
        each = list(texts.items())
        said = [
            f"{'Sources' if len(names) > 1 else 'Source'} {listed(names)}: {text}"
            for text, names in each[:_MOST_OF_A_KIND]
        ]
        if rest := {name for _, names in each[_MOST_OF_A_KIND:] for name in names}:
            said[-1] += f" There is more of the kind in {listed(sorted(rest), 3)}."
        warnings += [Finding(kind, text) for text in said]
    return [*warnings, *_unnamed_categories(sites, target)]


def _of_columns(site: Site, target: Dataset) -> Iterator[Mismatch]:
    """Yield the columns that only one side has, or whose type or units differ."""
    ours = {c.name: c for c in target.columns if not c.derived}
    unused = {c.name for c, _ in target.unused}
    each = zip(site.columns, site.recoding.positions, strict=True)
    unshared = [c for c, i in each if i < 0 and not c.derived]
    ending = " So source_only is not the published model." if site.published else ""
    retyped = [c for c in unshared if c.name in ours and ours[c.name].kind != c.kind]
    for column in retyped:
        said = (
            f"left out {column.name!r}, which holds {_PLURALS[column.kind]} there and "
            f"{_PLURALS[ours[column.name].kind]} in the target.{ending}"
        )
        if (column.kind, ours[column.name].kind) == ("category", "text"):
            said = f"it holds no words of {column.name!r}. Saved sources (--save-sources) would."
        yield "kind", said
    for column in (c for c in unshared if c.name in ours and c not in retyped):
        retyped.append(column)
        yield "kind", f"left out {column.name!r}, whose ordered categories are not the target's."
    extra = [
        c.name for c in unshared if c not in retyped and (site.published or c.name not in unused)
    ]
    if extra:
        yield "extra", f"left out {listed(extra)}, which the target does not have.{ending}"
    theirs = {column.name for column in site.columns}
    # A published model is meant to have fewer columns than the target.
    if (absent := [name for name in ours if name not in theirs]) and not site.published:
        yield "absent", f"no {listed(absent)} there, so nothing is borrowed for that."
    factors = site.recoding.factors
    for factor in np.unique(factors[factors != 1]):
        names = listed(site.columns[j].name for j in np.flatnonzero(factors == factor))
        yield "units", _rescaled(f"values of {names}", factor)


def _of_categories(site: Site, target: Dataset) -> Iterator[Mismatch]:
    """Yield each column none of whose categories the target has."""
    for column, i, table in zip(
        site.columns, site.recoding.positions, site.recoding.tables, strict=True
    ):
        if table is None or len(column.categories) < (1 if site.published else 2):
            continue
        codes = _codes_in(target, i)
        if len(codes) > (1 if site.published else 0) and (table[codes] == OTHER).all():
            own = listed(target.columns[i].categories[code] for code in codes)
            said = (
                f"{column.name!r} has the categories {listed(column.categories)} there, and "
                f"{own} in the target. If they are the same, write yours as the source does."
            )
            yield "levels", said


def _unnamed_categories(sites: Sequence[Site], target: Dataset) -> list[Finding]:
    """Return a warning of the target's categories that no summary names, in matching columns."""
    named = defaultdict[int, set[Key]](set)
    for site in (site for site in sites if not site.published):
        for j, column in enumerate(site.columns):
            if column.categories and site.recoding.positions[j] >= 0:
                named[int(site.recoding.positions[j])] |= set(map(key_of, column.categories))
    found = []
    for i, keys in sorted(named.items()):
        if target.columns[i].name in target.encoded_elsewhere:
            continue
        own = [target.columns[i].categories[code] for code in _codes_in(target, i)]
        new = [f"{target.columns[i].name}={name}" for name in own if key_of(name) not in keys]
        found += new if len(new) < len(own) else []
    said = f"No summary names the target's {listed(found)}, so they lend nothing there."
    return [Finding("levels", said)] if found else []


def _codes_in(target: Dataset, column: int) -> list[int]:
    """Return the codes of the categories that the target's rows have in a column."""
    codes = target.rows.inputs[:, column]
    return [int(code) for code in np.unique(codes[codes >= 0])]


def _of_labels(summary: SourceSummary, site: Site, target: Dataset) -> Iterator[Mismatch]:
    """Yield any change of the label's units, and the classes that only one side has."""
    if site.label_factor != 1:
        yield "labels", _rescaled("labels", site.label_factor)
    yield from target.outcome.label_mismatches(summary.classes or (), target.parted().rows.labels)


def _of_table(summary: SourceSummary) -> Iterator[Mismatch]:
    """Yield what a published table lacks: an intercept, or any sign of its precision."""
    if not isinstance(table := summary.content, Coefficients):
        return
    if np.isnan(table.intercept):
        lacking = outcome_for(summary.task).wording.intercept
        yield "intercept", f"the table has no {lacking}, so source_only means little."
    if summary.rows is None and np.isnan(table.standard_errors).all():
        said = (
            "the table has no standard errors or sample size, so its source_weight is of an "
            f"assumed {ASSUMED_ROWS:,} rows."
        )
        yield "size", said


def _of_members(summary: SourceSummary, target: Dataset) -> Iterator[Mismatch]:
    """Yield a warning if an unnamed target is the size of a saved source that has no sketch.

    The target may then be that source, and without a sketch their rows cannot be compared.
    """
    if not isinstance(summary, LearnedRows) or target.target_domain is not None:
        return
    if same := [
        one.name for one in summary.sites if one.rows == len(target.rows) and not one.sketch
    ]:
        said = (
            f"{listed(same)} had as many rows as the target has labels, and so may be the target. "
            "If so, the sources have seen its labels, and every figure is far too optimistic: "
            "save the sources of a fit that has it as its target. If not, name the target's site."
        )
        yield "doubt", said


def _rescaled(what: str, factor: float) -> str:
    """Return the words for a change of units that was undone."""
    return (
        f"the {what} are on another scale than the target's, and were {undone(factor)}. "
        "Check their units."
    )
