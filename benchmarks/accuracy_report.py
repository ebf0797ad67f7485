"""Score the results of `accuracy.py` against the peers', as Markdown tables and a plot.

python benchmarks/accuracy_report.py --data DIR [--only NAME ...] [--plot FILE.png]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import suite
from accuracy import RESULTS, read_results, results_file
from matplotlib.figure import Figure


def markdown(frame):
    cells = frame.reset_index().map(lambda x: f"{x:.3f}" if isinstance(x, float) else str(x))
    lines = [cells.columns.map(str), ["---"] * cells.shape[1], *cells.replace("nan", "").to_numpy()]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines) + "\n"


def cell_ratios(ours, peers):
    """Lautum's loss over each peer's, a row per cell."""
    losses = pd.concat([peers, ours.assign(method="lautum")])
    return pd.DataFrame(
        {peer: suite.ratios(losses, "lautum", peer) for peer in peers.method.unique()}
    )


def scores(ratios, ours):
    ratios = ratios.assign(**{"best peer in each cell": ratios.max(axis=1)})
    names = ratios.index.get_level_values("dataset")
    parts = {
        "all": ratios,
        "under 30 features": ratios[names.isin(ours.dataset[ours.features < 30])],
    }
    table = {
        name: {peer: suite.score(part[peer].dropna()) for peer in ratios}
        for name, part in parts.items()
    }
    return pd.DataFrame(table).rename_axis("test loss over")


def honesty(ours):
    ours = ours.assign(
        ratio=ours.estimate / ours.loss,
        miss=np.log(ours.estimate / ours.loss),
        held=(ours.low <= ours.loss) & (ours.loss <= ours.high),
        width=ours.high / ours.low,
    )
    both = pd.concat([ours.assign(task="all"), ours])
    columns = {
        "draws": ("ratio", "size"),
        "estimate over test loss": ("ratio", "mean"),
        "miss of its log, RMS": ("miss", lambda miss: np.sqrt(np.mean(miss**2))),
        "interval holds test loss": ("held", "mean"),
        "high over low, median": ("width", "median"),
    }
    return both.groupby(["task", "m"]).agg(**columns)


def by_size(ours, shuffled):
    def mean(values, frame=ours):
        return values.dropna().astype(float).groupby(frame.m).mean()

    ours = ours.reindex(columns=[*ours, *{"labels_covered", "auc"} - set(ours)])
    borrows = ours.verdict == "borrow"
    table = {
        '"borrow" when it gains 20% or more': mean(borrows[ours.loss <= 0.8 * ours.alone_loss])
    }
    table['"borrow" when it loses'] = mean(borrows[ours.loss > ours.alone_loss])
    if len(shuffled):
        table['"borrow" with shuffled sources'] = mean(shuffled.verdict == "borrow", shuffled)
        table["loss over target-only's with shuffled sources"] = np.exp(
            mean(np.log(shuffled.loss / shuffled.alone_loss), shuffled)
        )
    if ours.labels_covered.notna().any():
        table["labels inside their 90% interval"] = mean(ours.labels_covered)
        table["its width over target-only's"] = mean(
            ours.label_interval_width / ours.alone_label_interval_width
        )
    table["estimated less test AUC"] = mean(ours.estimated_auc - ours.auc)
    table["test rows marked as extrapolated"] = mean(ours.extrapolated)
    return pd.DataFrame(table).T.rename_axis("target rows")


def lost_cells(ratios):
    lost = pd.DataFrame({"best peer": ratios.idxmax(axis=1), "loss over its": ratios.max(axis=1)})
    return lost.sort_values("loss over its", ascending=False)


def plot(ratios, path):
    """A panel for each data set: every method's loss over target_linear's."""
    relative = ratios.rdiv(ratios.target_linear, axis=0).assign(Lautum=ratios.target_linear)
    relative = relative.drop(columns=["null", "target_linear"])
    by_set = np.exp(np.log(relative).groupby(["dataset", "m"]).mean())
    names = by_set.index.unique("dataset")
    figure = Figure(figsize=(12, 2.3 * np.ceil(len(names) / 4)), layout="constrained")
    axes = figure.subplots(int(np.ceil(len(names) / 4)), 4, sharey=True, squeeze=False).ravel()
    colours = ["#777777"] * (relative.shape[1] - 1) + ["#c2410c"]
    for ax, name in zip(axes, names, strict=False):
        for m, marker in zip(suite.TARGET_ROWS, "ox", strict=True):
            values = by_set.loc[name, m]
            shown = values.clip(upper=1.6)
            ax.scatter(
                shown, values.index, c=colours, marker=marker, s=18, label=f"{m} target rows"
            )
        ax.axvline(1, color="#bbbbbb", linewidth=0.8, zorder=0)
        ax.grid(axis="y", color="#eeeeee")
        ax.set_axisbelow(True)
        ax.set_title(name, fontsize=10)
        ax.tick_params(labelsize=8)
    for ax in axes[len(names) :]:
        ax.set_axis_off()
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="lower right", bbox_to_anchor=(0.95, 0.08)
    )
    figure.supxlabel(
        "Test loss over target_linear's. Lower is better; values past 1.6 are drawn at 1.6."
    )
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder with peers.csv")
    parser.add_argument("--results", type=Path, default=RESULTS)
    parser.add_argument("--only", nargs="*", help="these data sets alone")
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()

    folder = args.results / args.data.resolve().name
    ours, shuffled = (pd.DataFrame(read_results(results_file(folder, s))) for s in (False, True))
    if args.only:
        ours = ours[ours.dataset.isin(args.only)]
    if ours.empty:
        parser.error(f"{folder} has no results. Run accuracy.py first.")
    peers = pd.read_csv(args.data / "peers.csv", keep_default_na=False, na_values=[""])
    ratios = cell_ratios(ours, peers[peers.dataset.isin(ours.dataset)])
    lost = lost_cells(ratios)
    harmed = (ratios.target_linear > 1.05).sum()
    print(f"{len(ours)} draws; median CPU time of a fit {ours.seconds.median():.2f} s\n")
    print(markdown(scores(ratios, ours)))
    print(f"Cells over 5% worse than target_linear: {harmed} of {len(ratios)}")
    print(f"Cells where some peer wins: {(lost['loss over its'] > 1).sum()}. By over 5%:\n")
    print(markdown(lost[lost["loss over its"] > 1.05]))
    print(markdown(honesty(ours)))
    print(markdown(by_size(ours, shuffled)))
    if args.plot:
        plot(ratios, args.plot)


if __name__ == "__main__":
    main()
