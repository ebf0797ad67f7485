"""The report of a fit of every site."""

import os
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from lautum.assessment.across import Across
from lautum.assessment.result import shareable
from lautum.report import _style as style
from lautum.report._page import picture, render, written
from lautum.wording import phrases
from lautum.wording import sites as words

_SITES_IN_A_PLOT = 35  # so that a plot fits on a page


def sites_page(
    across: Across, path: str | os.PathLike[str] | None = None, *, fragment: bool = False
) -> str:
    """Return the report's HTML, and write it to `path` if given. A fragment is for a notebook."""
    whole = shareable(across.new_site)
    across = replace(
        across, new_site=whole, sites={k: shareable(v) for k, v in across.sites.items()}
    )
    table = across.table
    known = table.dropna(subset="updated").sort_values("source_only", kind="stable")
    parts = np.array_split(np.arange(len(known)), max(-(-len(known) // _SITES_IN_A_PLOT), 1))
    page = render(
        "sites.html",
        fragment=fragment,
        title=f"A model of {phrases.short(whole.label or 'the label', 60)} at every site",
        across=across,
        words=words,
        level=phrases.level_name(whole),
        sites=[(site, words.figures(site)) for _, site in table.iterrows()],
        warned={
            name: own
            for name, one in across.sites.items()
            if (own := [text for text in one.warnings if text not in whole.warnings])
        },
        forests=[
            picture(partial(_forest, across, known.iloc[part]), 5.2, 1.3 + 0.22 * len(part))
            for part in parts
            if len(part)
        ],
    )
    return written(page, path)


def _forest(across: Across, sites: pd.DataFrame, *, ax: Axes) -> None:
    """Draw a forest plot of the sites' errors, unchanged and updated, and of the forecast."""
    ax = style.axes(ax)
    places = np.arange(len(sites))
    models = (
        ("source_only", "Others' model", style.GREY, -0.17),
        ("updated", "Updated", style.BLUE, 0.17),
    )
    for name, title, colour, nudge in models:
        ax.hlines(
            places + nudge, sites[f"{name}_low"], sites[f"{name}_high"], colour, linewidth=1.3
        )
        ax.plot(sites[name], places + nudge, "s", color=colour, markersize=3.5, label=title)
    names = [phrases.short(name, 22) for name in sites["site"]]
    rows = [f"{count:,} rows" for count in sites["rows"]]
    new = across.new_site.metrics[across.measure.name]
    if not np.isnan(new.estimate):
        style.interval(ax, len(sites), new.estimate, new.low, new.high, style.ORANGE)
        ax.axvline(new.estimate, color=style.ORANGE, linewidth=0.8, linestyle="--", zorder=0)
        names = [*names, "A new site"]
        rows = [*rows, "forecast"]
    style.name_rows(ax, names)
    style.annotate_rows(ax, rows)
    # All the plots share one scale. Quantiles keep a tiny site's interval from stretching it.
    errors = across.table[["source_only", "updated"]]
    tops = across.table["source_only_high"]
    least = min(errors.min(axis=None), across.table["source_only_low"].quantile(0.1))
    most = max(errors.max(axis=None), tops.quantile(0.9))
    least = np.fmin(least, new.low)
    most = np.fmin(np.fmax(most, new.high), 2 * most)
    if most > least:
        ax.set_xlim(max(least - (most - least) / 10, 0), most + (most - least) / 10)
    ax.set_xlabel(f"{across.measure.title}, with {phrases.level_name(across.new_site)} interval")
    style.legend_above(ax)
