"""An experiment's panels, written as a table and as a figure."""

import csv
import io
import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from lautum.experiments.results import Estimate, Panel
from lautum.support.writing import atomic_write

# Safe for colour-blind readers. A label keeps its style throughout a figure.
_COLOURS = "#0072B2 #D55E00 #009E73 #CC79A7 #E69F00 #56B4E9 #444444 #882255 #999933"
_STYLES = list(zip(_COLOURS.split(), "os^Dvsxo^", strict=True))
_HEADER = ["panel", "quantity", "curve", "against", "x", "theory", "simulation", "standard_error"]
_KEY = "Solid lines: theory. Points: simulation, with bars of two standard errors."


def write_table(panels: Sequence[Panel], path: Path) -> None:
    """Write a CSV row for each point of each curve, with an empty cell for a missing value."""
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerow(_HEADER)
    for panel in panels:
        for curve in panel.curves:
            theory = curve.theory or [math.nan] * len(panel.x)
            simulation = curve.simulation or [Estimate(math.nan, math.nan)] * len(panel.x)
            for x, exact, simulated in zip(panel.x, theory, simulation, strict=True):
                numbers = ["" if math.isnan(v) else f"{v:.12g}" for v in (x, exact, *simulated)]
                table.writerow([panel.title, panel.y_label, curve.label, panel.x_label, *numbers])
    with atomic_write(path) as file:
        file.write(text.getvalue().encode())


def write_figure(title: str, panels: Sequence[Panel], path: Path) -> None:
    columns = len(panels) if len(panels) <= 3 else len(panels) // 2
    rows = len(panels) // columns
    width = 3.6 if columns > 2 else 5.0
    figure = Figure(figsize=(width * columns, 3.2 * rows + 0.9), layout="constrained")
    uses = Counter(curve.label for panel in panels for curve in panel.curves)
    labels = sorted(uses, key=lambda label: uses[label] == 1)  # recurring ones get the first styles
    handles: dict[str, Any] = {}  # matplotlib takes tuples of artists, though its types do not
    for axes, panel in zip(figure.subplots(rows, columns, squeeze=False).flat, panels, strict=True):
        for label, parts in _draw(axes, panel, labels).items():
            handles.setdefault(label, parts)
    figure.suptitle(title, fontweight="bold")
    figure.legend(
        handles.values(),
        handles.keys(),
        loc="outside lower center",
        ncols=len(handles) if len(handles) <= 4 else math.ceil(len(handles) / 2),
        title=_KEY,
        frameon=False,
    )
    with atomic_write(path) as file:
        figure.savefig(file, format="png", dpi=110)


def _draw(axes: Axes, panel: Panel, labels: list[str]) -> dict[str, tuple[Artist, ...]]:
    """Draw the panel, and return the legend's handles by label."""
    axes.set(xlabel=panel.x_label, ylabel=panel.y_label, xscale=panel.x_scale, yscale=panel.y_scale)
    handles: dict[str, tuple[Artist, ...]] = {}
    for curve in panel.curves:
        colour, marker = _STYLES[labels.index(curve.label) % len(_STYLES)]
        parts = axes.plot(panel.x, curve.theory, color=colour) if curve.theory else []
        if curve.simulation:
            means, errors = np.array(curve.simulation).T
            style = "none" if curve.theory else ":"
            bars = axes.errorbar(
                panel.x, means, 2 * errors, color=colour, marker=marker, ms=4, capsize=2, ls=style
            )
            parts.append(bars.lines[0])
        handles[curve.label] = tuple(parts)
    if panel.mark:
        place, name = panel.mark
        handles[name] = (axes.axvline(place, color="#888888", ls="--", lw=1, zorder=0),)
    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_scale() == "log":
            low, high = axis.get_view_interval()
            if high / low < 200:  # powers of ten alone would leave too few labels
                axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low > 6 else "all"))
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter(NullFormatter())
    axes.set_title(panel.title, fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.2)
    return handles
