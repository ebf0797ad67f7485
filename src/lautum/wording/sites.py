"""The words for a fit of every site, which the text and the report share."""

import math

import pandas as pd

from lautum.assessment.across import Across
from lautum.outcomes.intervals import from_columns
from lautum.support.names import counted
from lautum.wording import phrases
from lautum.wording.later import new_rows
from lautum.wording.rounding import side_by_side, significant, with_interval
from lautum.wording.terminal import WIDTH, table, wrapped

_MOST_SITES = 30
VERDICTS = {"borrow": "yes", "target_only": "no", "unclear": "unclear"}
UPDATES = {"update": "yes", "source_only": "no", "unclear": "unclear"}


def subject(across: Across) -> str:
    """Return sentences on what is predicted, at how many sites and from how many rows."""
    rows = across.table["rows"]
    whole = across.new_site
    said = (
        f"Predicts {phrases.predicted(whole)} at {len(rows):,} sites, from "
        f"{counted(int(rows.sum()), 'row')}. Each site borrowed from the others."
    )
    if whole.time_cost is None:
        return said
    return (
        f"{said} The errors include the cost of time: a site's are for a period that follows "
        "its labels, and is half as long as theirs."
    )


def overview(across: Across) -> str:
    """Return sentences that count the sites where borrowing, and updating, clearly win or lose."""
    verdicts = across.table["verdict"].value_counts()
    updates = across.table["update_verdict"].value_counts()
    text = (
        f"Borrowing clearly beats a site's own rows at {verdicts.get('borrow', 0):,} of "
        f"{len(across.table):,} sites"
    )
    if lost := verdicts.get("target_only", 0):
        text += f", and clearly loses at {lost:,}"
    text += f". Updating clearly beats the others' model at {updates.get('update') or 'none'}"
    if lost := updates.get("source_only", 0):
        text += f", and clearly loses at {lost:,}"
    return f"{text}."


def difference(across: Across) -> str:
    """Return sentences on how much the error of the others' model differs between sites."""
    typical, tau, share = across.heterogeneity.values()
    if math.isnan(tau):
        return "Too few sites have enough rows to say how much they differ."
    opening = (
        f"The others' model has a typical {across.measure.in_sentence} of {significant(typical, 3)}"
    )
    if across.new_site.time_cost:
        opening += " in the labelled period"
    if not tau:
        return f"{opening}, which differs between sites no more than chance explains."
    return (
        f"{opening}. Beyond chance, that differs between sites by about {math.expm1(tau):.0%}, "
        f"which accounts for {share:.0%} of the spread seen (I squared)."
    )


def forecast(across: Across) -> str:
    """Return a sentence giving the error forecast for a new site, or saying why there is none."""
    whole = across.new_site
    if math.isnan((figure := whole.metrics[across.measure.name]).estimate):
        return "A forecast for a new site takes three sites of five labelled rows or more."
    when = f", on {new_rows(whole)}" if whole.time_cost else ""
    return (
        f"Forecast for a new site with no labels{when}: {across.measure.in_sentence} "
        f"{with_interval(side_by_side([figure])[0])}."
    )


def figures(site: pd.Series, *, apart: bool = True) -> list[list[str]]:
    """Return [estimate, low, high] as texts for a site's error, before and after updating."""
    return side_by_side(
        [from_columns(name, site) for name in ("source_only", "updated")], apart=apart
    )


def as_text(across: Across) -> str:
    """Return the overview, a table of the largest sites, and the warnings."""
    sites = across.table
    whole = across.new_site
    shown = sites.loc[sorted(sites.nlargest(_MOST_SITES, "rows").index)]
    # The first layout that fits. An interval matters more than a further digit.
    for intervals, apart in ((True, True), (True, False), (False, True)):
        rows = [["Site", "Rows", "Others' model", "Updated", "Borrow?", "Update?"]]
        for _, site in shown.iterrows():
            each = figures(site, apart=apart)
            errors = (with_interval(ends, ", ") if intervals else ends[0] for ends in each)
            name = phrases.short(site["site"], 20)
            if site["note"]:
                name += " *"
            judged = VERDICTS[site["verdict"]], UPDATES[site["update_verdict"]]
            rows.append([name, f"{site['rows']:,}", *errors, *judged])
        lines = table(rows, "<><<<<")
        if max(map(len, lines)) <= WIDTH:
            break
    if rest := len(sites) - len(shown):
        lines.append(f"and {rest:,} smaller sites, which are in the report and the JSON")
    heading = (
        f"{across.measure.title} on each site's {'later' if whole.time_cost else 'left-out'} rows"
    )
    heading += f", with {phrases.level_name(whole)} intervals:" if intervals else ":"
    notes = [
        wrapped(f"* {', '.join(phrases.short(name, 20) for name in named['site'])}: {note}.", "  ")
        for note, named in shown[shown["note"] != ""].groupby("note", sort=False)
    ]
    parts = [
        [wrapped(text) for text in (overview(across), difference(across), forecast(across))],
        [wrapped(subject(across)), wrapped(heading), *lines, *notes],
        [wrapped(f"Warning: {text}", "  ") for text in whole.warnings],
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)
