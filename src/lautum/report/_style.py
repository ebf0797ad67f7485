"""What every plot shares."""

from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, ScalarFormatter

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE = "#0072B2"
SKY = "#56B4E9"
ORANGE = "#E69F00"
GREEN = "#009E73"
RED = "#D55E00"
GREY = "#737B85"

# For any text that holds a user's name: Matplotlib would read $...$ as a formula.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def axes(ax: Axes | None) -> Axes:
    """Return the given axes, or those of a new figure, in the shared style."""
    if ax is None:
        import matplotlib.pyplot as plt  # it picks a backend, which a page does not need

        _, ax = plt.subplots(layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    return ax


def nothing(ax: Axes, why: str) -> Axes:
    """Return the axes, blank but for a text that says why."""
    ax.text(0.5, 0.5, why, ha="center", va="center", color=GREY, transform=ax.transAxes)
    ax.set_axis_off()
    return ax


def name_rows(ax: Axes, names: Sequence[str]) -> None:
    """Put the names down the side, the first at the top, at y = 0, 1, ..."""
    ax.set_yticks(range(len(names)), names, **LITERAL)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ax.grid(axis="x", alpha=0.25)


def annotate_rows(ax: Axes, texts: Iterable[str]) -> None:
    """Write a text to the right of each row."""
    for row, text in enumerate(texts):
        ax.annotate(
            text,
            (1, row),
            xycoords=ax.get_yaxis_transform(),
            xytext=(8, 0),
            textcoords="offset points",
            va="center",
            **LITERAL,
        )


def interval(ax: Axes, row: int, estimate: float, low: float, high: float, colour: str) -> None:
    """Draw an estimate as a dot, and its interval as a horizontal line, at y = `row`."""
    ax.plot([low, high], [row, row], color=colour, linewidth=2, solid_capstyle="butt")
    ax.plot([estimate], [row], "o", color=colour, markersize=6)


def legend_above(ax: Axes, columns: int = 3) -> None:
    place: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": columns}
    ax.legend(**place, frameon=False, fontsize="small", columnspacing=1.2, handlelength=1.5)


def separate_thousands(ax: Axes) -> None:
    """Write large ticks in full, with separators, and few enough across that they do not touch."""
    for axis in (ax.xaxis, ax.yaxis):
        largest = max(map(abs, axis.get_view_interval()))
        if isinstance(axis.get_major_formatter(), ScalarFormatter) and 1e4 <= largest < 1e13:
            in_billions = largest >= 1e9
            axis.set_major_formatter(_billions if in_billions else "{x:,.13g}")
            if axis is ax.xaxis:
                axis.set_major_locator(MaxNLocator(3 if largest < 1e7 else 2))


def _billions(value: float, _: object) -> str:
    return f"{value / 1e9:,.9g} billion" if value else "0"


def as_percent(share: float, _: object) -> str:
    """Return a share as a tick's label, such as "25%"."""
    return f"{100 * share:.3g}%"
