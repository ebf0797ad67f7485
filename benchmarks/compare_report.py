"""The results of `compare.py` as Markdown tables."""

import numpy as np
import pandas as pd
import suite
from accuracy_report import cell_ratios, markdown
from scipy import stats

BEST = "the best of them in each cell, in hindsight"
DRAW = ["dataset", "target", "m", "index"]


def report(ours):
    ratios = cell_ratios(ours, peer_records(ours))
    summary = {f"{ours.dataset.nunique()} tables": headline(ours)}
    return "\n".join(
        [
            f"{len(ours)} draws of {len(ratios)} cells, each a table, a target and a number of its "
            "rows.\nBelow 1, Lautum is better. Brackets hold a 95% interval over tables.\n",
            markdown(pd.DataFrame(summary).rename_axis("")),
            "Lautum's test loss over each peer's, by table.\n",
            markdown(by_table(ratios)),
            "CPU time of a fit on one thread. Lautum's includes its assessment, "
            "and a peer's its tuning.\n",
            markdown(times(ours)),
        ]
    )


def peer_records(ours):
    """A row for each peer on each draw."""
    return pd.DataFrame(
        {**{part: record[part] for part in DRAW}, "method": method, **figures}
        for record in ours.to_dict("records")
        for method, figures in record["peers"].items()
    )


def headline(ours):
    ratios = cell_ratios(ours, peer_records(ours))
    ratios[BEST] = ratios.max(axis=1)
    figures = {f"Test loss over {peer}": with_interval(ratios[peer]) for peer in ratios}
    held = (ours.low <= ours.loss) & (ours.loss <= ours.high)
    figures["Its 90% interval holds the test loss"] = f"{held.mean():.0%}"
    labels = ours.get("labels_covered", pd.Series()).dropna()
    figures["Quantities and counts inside their 90% interval"] = (
        f"{labels.mean():.0%}" if len(labels) else ""
    )
    return figures


def with_interval(ratios):
    """The score, and Student's interval for it. A table is the unit, as its cells share rows."""
    logs = np.log(ratios).groupby("dataset").mean()
    if len(logs) < 2:
        return f"{suite.score(ratios):.3f}"
    low, high = np.exp(stats.t.interval(0.95, len(logs) - 1, logs.mean(), logs.sem()))
    return f"{suite.score(ratios):.3f} ({low:.3f} to {high:.3f})"


def by_table(ratios):
    ratios = ratios.assign(**{"best in each cell": ratios.max(axis=1)})
    table = ratios.groupby("dataset").agg(suite.score)
    return table.rename_axis("table")


def times(ours):
    """On the draws where Lautum learned from the sources afresh, as a user's fit does."""
    whole = ours.dropna(subset="seconds")
    seconds = peer_records(whole).pivot(index=DRAW, columns="method", values="seconds")
    seconds = seconds[list(whole.peers.iloc[0])].assign(Lautum=whole.set_index(DRAW).seconds)
    table = {
        "median seconds": seconds.median().map("{:.2f}".format),
        "Lautum's time over its": seconds.rdiv(seconds.Lautum, axis=0)
        .agg(suite.score)
        .map("{:.1f}".format),
    }
    return pd.DataFrame(table).rename_axis("method")
