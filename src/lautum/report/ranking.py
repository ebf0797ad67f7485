"""The report of a ranking."""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from matplotlib.axes import Axes

from lautum.ranking.comparison import Ranking
from lautum.report import _style as style
from lautum.report._page import picture, render
from lautum.support.folders import folder_remover
from lautum.support.writing import atomic_write
from lautum.wording import ranking as words
from lautum.wording.phrases import short

_COLOURS = {"best": style.BLUE, "unclear": style.SKY, "worse": style.GREY}


def write_ranking_page(
    ranking: Ranking,
    path: str | os.PathLike[str],
    inputs: Sequence[str],
    files: Iterable[Path] = (),
) -> None:
    """Write the report of a ranking, whose table must have `model`, `layer` and `revision`.

    `inputs` are lines on what was read. The folders of `files` are removed from those and from the
    warnings.
    """
    without_folders = folder_remover(files)
    columns = [words.written(ranking, metric) for metric in ranking.metrics]
    height = 0.75 + 0.27 * len(ranking.table)
    page = render(
        "ranking.html",
        title="Which network to use",
        subject=words.subject(ranking),
        conclusion=words.conclusion(ranking),
        rows=ranking.table.reset_index().to_dict("records"),
        measures=[(measure, digits) for measure, _, digits in columns],
        pictures=[
            (measure.title, picture(partial(_plot, ranking, metric), 8, height))
            for metric, (measure, _, _) in zip(ranking.metrics, columns, strict=True)
            if metric in ranking.leading_metrics
        ],
        warnings=[without_folders(one.text(withhold=True)) for one in ranking.warnings],
        inputs=list(map(without_folders, inputs)),
    )
    with atomic_write(path) as file:
        file.write(page.encode())


def _plot(ranking: Ranking, metric: str, *, ax: Axes) -> None:
    """Draw each network's estimate of a metric with its interval, coloured by `versus_best`."""
    measure, figures, digits = words.written(ranking, metric)
    style.axes(ax)
    for row, (one, verdict) in enumerate(zip(figures, ranking.table["versus_best"], strict=True)):
        style.interval(ax, row, one.estimate, one.low, one.high, _COLOURS[verdict])
    style.name_rows(ax, [short(name, 56) for name in ranking.table.index])
    style.annotate_rows(ax, (ends[0] for ends in digits))
    ax.set_xlim(left=0)
    if measure.percent:
        ax.xaxis.set_major_formatter(style.as_percent)
    ax.set_xlabel(f"{measure.title}, with {100 * ranking.level:.6g}% interval")
