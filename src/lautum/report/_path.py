"""Plots of the weighted learner's risk against alpha, the target's share of the weight."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from lautum.assessment.result import Assessment
from lautum.report import _style as style
from lautum.report._plots import NO_ESTIMATE, check_assessment
from lautum.wording import phrases
from lautum.wording.rounding import significant


def plot_path(assessment: Assessment, *, ax: Axes | None = None) -> Axes:
    """Plot the weighted learner's risk along alpha, as training loss plus generalization error."""
    ax, drawable = _along_alpha(assessment, ax, "risk")
    if not drawable:
        return ax
    path = assessment.path
    measure = phrases.outcome_of(assessment).measures[0]
    alpha, train, risk = (path[name].to_numpy(float) for name in ("alpha", "train_loss", "risk"))
    ax.fill_between(alpha, 0, train, color=style.SKY, alpha=0.35, lw=0, label="Training loss")
    ax.fill_between(
        alpha, train, risk, color=style.ORANGE, alpha=0.6, lw=0, label="Generalization error"
    )
    ax.plot(alpha, risk, "o-", color="black", markersize=3, lw=1.2, label="Risk: their sum")
    if (own_intercept := path["risk_own_intercept"]).notna().any():
        ax.plot(
            alpha, own_intercept, ":", color="black", lw=1.2, label="Risk, with its own intercept"
        )
    own = assessment.left_out_metrics[measure.name].estimate
    ax.axhline(own, color=style.BLUE, linestyle="--", lw=1.2, label="This model's risk")
    ax.set_ylim(0, 1.1 * np.nanmax([*risk, *train, *own_intercept, own]) or 1)
    ax.set_ylabel(measure.title)
    style.legend_above(ax, 2)
    return ax


def plot_bias_variance(assessment: Assessment, *, ax: Axes | None = None) -> Axes:
    """Plot what the weighted learner's squared bias and variance add to its risk, along alpha."""
    ax, drawable = _along_alpha(assessment, ax, "variance")
    if not drawable:
        return ax
    path = assessment.path
    bias = path["squared_bias"].clip(lower=0)
    variance = path["variance"]
    ax.plot(path["alpha"], bias, "s-", color=style.RED, ms=3, label="Squared bias")
    ax.plot(path["alpha"], variance, "o-", color=style.BLUE, ms=3, label="Variance")
    ax.plot(path["alpha"], bias + variance, "--", color="black", lw=1, label="Their sum")
    ax.set_ylabel(f"Added to the {phrases.outcome_of(assessment).measures[0].in_sentence}")
    ax.grid(alpha=0.25)
    style.legend_above(ax)
    return ax


def trade_off(assessment: Assessment) -> str | None:
    """Return text on whether pooling saves more variance than it adds squared bias, or None."""
    path = assessment.path.sort_values("alpha")
    if path["variance"].isna().all():
        return None
    pooled = path.iloc[0]
    alone = path.iloc[-1]
    bias = max(pooled["squared_bias"], 0)
    saved = alone["variance"] - pooled["variance"]
    before, after = (significant(one["variance"], 2) for one in (alone, pooled))
    said = (
        f"Here, pooling every row takes the variance from {before} to {after}, and has a squared "
        f"bias of about {significant(bias, 2)}"
    )
    if bias - max(alone["squared_bias"], 0) <= saved:
        return f"{said}, so the sources are close enough for that to pay."
    if pooled["risk_own_intercept"] < alone["risk"]:
        return (
            f"{said}. That bias is mostly a difference of intercepts, which the model allows for."
        )
    return f"{said}, so the sources are too different to be pooled in full."


def _along_alpha(assessment: Assessment, ax: Axes | None, needed: str) -> tuple[Axes, bool]:
    """Return axes with alpha on a log scale, and whether the `needed` column can be drawn."""
    check_assessment(assessment)
    ax = style.axes(ax)
    path = assessment.path
    if path.empty:
        return style.nothing(ax, "There are no source rows to pool."), False
    if path[needed].isna().all():
        return style.nothing(ax, NO_ESTIMATE), False
    ax.set_xscale("log")
    least = min(path["alpha"].min(), 0.9)
    steps = (1,) if least < 0.003 else (1, 2, 5) if least < 0.2 else np.arange(1, 10)
    ax.xaxis.set_major_locator(LogLocator(subs=list(steps)))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.set_xlim(least**-0.02, least**1.02)
    ax.set_xlabel("alpha, the target's share (more borrowing \N{RIGHTWARDS ARROW})")
    return ax, True
