"""The report of a fit."""

import math
import os
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from lautum.assessment import characteristics
from lautum.assessment.result import Assessment, shareable
from lautum.outcomes.intervals import Estimate, from_columns
from lautum.report import _plots as plots
from lautum.report._characteristics import characteristics_tables, without_withheld
from lautum.report._columns import MOST_COLUMNS, plot_importance, plot_profile
from lautum.report._decisions import can_decide, highest_threshold, plot_decision_curve, plot_roc
from lautum.report._hazards import hazards_section
from lautum.report._page import picture, render, written
from lautum.report._path import plot_bias_variance, plot_path, trade_off
from lautum.report._predictions import plot_predictions, plot_survival
from lautum.support.names import roughly
from lautum.wording import later, phrases
from lautum.wording.rounding import as_share, as_weight, side_by_side, with_interval

_WIDTH = 3.9  # inches
_SHARES = ("sensitivity", "specificity", "ppv", "npv")
_MOST_THRESHOLDS = 6
_MOST_TERMS = 100
_MOST_COLUMNS_NAMED = 60


def assessment_page(
    assessment: Assessment, path: str | os.PathLike[str] | None = None, *, fragment: bool = False
) -> str:
    """Return the report's HTML, and write it to `path` if given. A fragment is for a notebook."""
    assessment = replace(shareable(assessment), left_out=assessment.left_out)  # for the plots
    outcome = phrases.outcome_of(assessment)
    page = render(
        "assessment.html",
        fragment=fragment,
        assessment=assessment,
        title=_title(assessment),
        subject=phrases.subject(assessment),
        level=phrases.level_name(assessment),
        verdict=phrases.verdict(assessment),
        update=phrases.update_verdict(assessment),
        no_estimate=phrases.why_no_estimate(assessment),
        models=list(phrases.compared(assessment)),
        measures=phrases.measure_rows(assessment),
        outcome=outcome,
        cut_short=phrases.cut_short(assessment),
        new_rows=later.new_rows(assessment),
        time=_time(assessment),
        meaningless=[measure.title for measure in phrases.meaningless(assessment)],
        at_threshold=phrases.at_threshold(assessment),
        thresholds=_thresholds(assessment),
        subgroups=_subgroups(assessment),
        counts=assessment.counts.dropna(axis=1, how="all"),
        characteristics=characteristics_tables(assessment),
        most_described=characteristics.MOST_COLUMNS,
        hazards=hazards_section(assessment.proportional_hazards),
        trade_off=trade_off(assessment),
        local=_unshrunk_measures(assessment),
        risk_title=outcome.risk.title,
        strategies=_strategies(assessment),
        sources=_sources(assessment),
        shifted=list(without_withheld(phrases.shifted(assessment, 10), assessment).itertuples()),
        tally=phrases.tally(assessment.sources),
        coefficients=_coefficients(assessment.coefficients),
        columns=_columns(assessment.columns),
        pictures=_pictures(assessment),
    )
    return written(page, path)


def _unshrunk_measures(assessment: Assessment) -> list[tuple[str, str]]:
    """Return (title, estimate and interval as text) for each shrunk measure, before shrinkage."""
    found = []
    shrunk = assessment.same_period_metrics or assessment.metrics
    for measure in phrases.measure_rows(assessment) if assessment.target_rows else ():
        if (own := assessment.left_out_metrics[measure.name]) != shrunk[measure.name]:
            (ends,) = side_by_side([own], percent=measure.percent)
            found.append((measure.title, with_interval(ends)))
    return found


def _time(assessment: Assessment) -> dict[str, Any] | None:
    """Return what time costs, for the template; None with no date or no estimate.

    "measures" maps each measure to [estimate, low, high] as texts, for both periods.
    """
    said = later.what_time_costs(assessment)
    if not (said and assessment.time_cost):
        return None
    periods = (assessment.same_period_metrics, assessment.metrics)
    measures = {
        one: side_by_side([each[one.name] for each in periods], percent=one.percent)
        for one in phrases.measure_rows(assessment)
        if one.on_screen
    }
    return {"said": said, "shown_by": later.shown_by(assessment.time_cost), "measures": measures}


def _title(assessment: Assessment) -> str:
    label = assessment.label
    domain = assessment.target_domain
    title = "A model" if label is None else f"A model of {phrases.short(label, 60)}"
    return title if domain is None else f"{title} for {phrases.short(domain, 60)}"


def _pictures(assessment: Assessment) -> dict[str, Any]:
    """Return the plots that apply, by name: each a data URI, or a list of (title, data URI).

    Each is half the page's width, which a phone can still read.
    """

    def drawn(plot: Callable[..., object], height: float, **options: Any) -> str:
        return picture(partial(plot, assessment, **options), _WIDTH, height)

    found: dict[str, Any] = {}
    if not phrases.why_no_estimate(assessment):
        height = 0.65 + 0.28 * len(phrases.compared(assessment))
        found["errors"] = [
            (measure.title, drawn(plots.plot_errors, height, metric=measure.name))
            for measure in list(phrases.measure_rows(assessment))[:2]
        ]
    if assessment.target_rows and not phrases.why_no_estimate(assessment):
        found["predictions"] = drawn(plot_predictions, 3.2)
        if not assessment.path.empty:
            found["path"] = drawn(plot_path, 3.1)
        if trade_off(assessment):
            found["bias_variance"] = drawn(plot_bias_variance, 2.8)
    if assessment.curves is not None:
        found["survival"] = drawn(plot_survival, 3.2)
    if can_decide(assessment.thresholds):
        found["roc"] = drawn(plot_roc, 3.1)
        found["decision"] = drawn(plot_decision_curve, 3.1)
    if not assessment.importance.empty:
        found["importance"] = drawn(
            plot_importance, 0.3 + _height(min(len(assessment.importance), MOST_COLUMNS))
        )
        names = assessment.profiles["column"].unique()
        found["profiles"] = [(name, drawn(plot_profile, 2.2, column=name)) for name in names]
    if assessment.target_rows and phrases.has_source_rows(assessment):
        found["sources"] = drawn(plots.plot_sources, _height(len(assessment.sources)))
    if assessment.coefficients is not None:
        height = _height(len(plots.by_certainty(assessment.coefficients)))
        found["coefficients"] = drawn(plots.plot_coefficients, height)
    return found


def _height(rows: int) -> float:
    """Return the height in inches of a plot with this many rows."""
    return 0.7 + 0.22 * min(rows, plots.MOST_ROWS)


def _thresholds(assessment: Assessment) -> list[tuple[str, list[list[str]]]]:
    """Return a few thresholds that span the model's range, and the user's own.

    Each comes with [estimate, low, high] as texts for the sensitivity, specificity, PPV and NPV.
    """
    if (table := assessment.thresholds) is None or not can_decide(table):
        return []
    highest = highest_threshold(table, assessment.threshold)
    useful = table[(table["threshold"] < highest) & table["npv"].notna()]
    few = useful["threshold"].iloc[:: max(-(-len(useful) // _MOST_THRESHOLDS), 1)]
    shown = table[table["threshold"].isin([*few, assessment.threshold])]
    return [
        (
            f"{100 * row['threshold']:.6g}%",
            [side_by_side([from_columns(name, row)], percent=True)[0] for name in _SHARES],
        )
        for row in shown.to_dict("records")
    ]


def _subgroups(assessment: Assessment) -> dict[str, Any] | None:
    """Return the table of subgroups for the template, or None if there are none.

    "titles" names the measures. "rows" pairs each subgroup's record with [estimate, low, high] as
    texts for each measure.
    """
    if assessment.subgroups.empty:
        return None
    shown = [one for one in phrases.measure_rows(assessment) if one.on_screen]
    measures = [one for one in shown if one.is_rank or not one.needs_spread]
    rows = [
        (row, [side_by_side([from_columns(m.name, row)], percent=m.percent)[0] for m in measures])
        for row in assessment.subgroups.to_dict("records")
    ]
    return {"titles": [measure.title for measure in measures], "rows": rows}


def _strategies(assessment: Assessment) -> list[tuple[str, ...]]:
    """Return (name, description, share, risk) as texts for each strategy."""
    frame = assessment.strategies
    risks = phrases.strategy_risks(assessment)
    return [
        (name, phrases.STRATEGIES.get(name, ""), as_share(share), risk)
        for name, share, risk in zip(frame["strategy"], frame["share"], risks, strict=True)
    ]


def _sources(assessment: Assessment) -> list[tuple[str, ...]]:
    """Return (name, rows, weight, effect) as texts for each source that has rows."""
    return [
        (one.source, f"{one.rows:,}", as_weight(one.source_weight), one.effect)
        for one in assessment.sources.itertuples()
        if one.rows
    ]


def _coefficients(table: pd.DataFrame | None) -> dict[str, Any] | None:
    """Return the coefficients for the template, or None if the model has none.

    A long table is cut to the intercepts and the terms with the largest |z|.
    """
    if table is None:
        return None
    terms = table.reset_index()
    if len(terms) > _MOST_TERMS:
        is_kept = terms.index.isin(plots.by_certainty(table).index[:_MOST_TERMS])
        terms = terms[is_kept | (terms["term"] == "intercept")]
    ratio = next((name for name in terms if name.endswith("_ratio")), None)
    rows = [
        {
            "term": term["term"],
            "class": term.get("class", term.get("cause")),
            "estimate": _written(term["estimate"], term["low"], term["high"]),
            "ratio": ratio and _written(*(term[ratio + end] for end in ("", "_low", "_high"))),
            "rule": _rule(term),
        }
        for term in terms.to_dict("records")
    ]
    return {
        "rows": rows,
        "total": len(table),
        "by_class": next((name.title() for name in ("class", "cause") if name in terms), None),
        "ratio": ratio and ratio.replace("_", " ").capitalize(),
    }


def _written(estimate: float, low: float, high: float) -> str:
    """Return "estimate (low to high)", or the estimate alone if it has no interval."""
    if not low < high:  # a reference category, or a baseline
        return "" if math.isnan(estimate) else roughly(estimate, 4)
    return with_interval(side_by_side([Estimate(estimate, low, high)])[0])


def _rule(term: dict[str, Any]) -> str:
    """Return text on a term's rule, the range it is clipped to and its imputed value, or ""."""
    rules = [term["rule"]] if term["rule"] else []
    if not math.isnan(term["if_missing"]):
        low, high, fill = (roughly(term[name], 6) for name in ("at_least", "at_most", "if_missing"))
        rules.append(f"held within {low} to {high}; {fill} if empty")
    return "; ".join(rules)


def _columns(columns: pd.DataFrame) -> list[tuple[str, list[str], int]]:
    """Return (use, some names, how many more) for each type of column and reason to drop one."""
    groups = defaultdict(list)
    for one in columns.itertuples():
        use = f"Used as {phrases.reading(one.type, one.note)}"
        use = use if one.used else f"Left out ({one.note})"
        groups[use].append(one.column)
    return [
        (use, names[:_MOST_COLUMNS_NAMED], len(names[_MOST_COLUMNS_NAMED:]))
        for use, names in groups.items()
    ]
