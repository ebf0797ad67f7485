"""A ranking in words, for the terminal and the page."""

from lautum.outcomes.intervals import Estimate
from lautum.outcomes.measures import Measure
from lautum.ranking.comparison import Ranking
from lautum.support.inert import inert
from lautum.support.names import counted
from lautum.wording.rounding import side_by_side, with_interval
from lautum.wording.terminal import table, wrapped

_RECALL = Measure(
    "recall", "Mean recall", "The share of a class's rows that are found, on average.", percent=True
)


def subject(ranking: Ranking) -> str:
    """Return the sentences that say what the table's figures are."""
    what = ranking.labels.outcome.label_in_words
    return (
        f"Expected on new rows, predicting {what} from {len(ranking.labels.values):,} labelled "
        f"rows. In brackets are {100 * ranking.level:.6g}% intervals. Close rivals are ordered "
        "by a steadier score than these figures."
    )


def conclusion(ranking: Ranking) -> str:
    """Return a sentence on whether the other networks are significantly worse than the best."""
    others = ranking.table["versus_best"].iloc[1:]
    unclear = int((others == "unclear").sum())
    if others.empty:
        return "There is no other to compare it with."
    if not unclear:
        return "Every other is clearly worse."
    return f"These rows cannot tell it from {counted(unclear, 'other')}, marked unclear."


def written(ranking: Ranking, metric: str) -> tuple[Measure, list[Estimate], list[list[str]]]:
    """Return the measure, each network's estimate of it, and [estimate, low, high] as texts.

    A squared error is given as its root.
    """
    figures = [ranking.figure(name, metric) for name in ranking.table.index]
    outcome = ranking.labels.outcome
    measure = next(one for one in (*outcome.measures, _RECALL) if one.name == metric)
    if measure is outcome.measures[0]:
        measure = outcome.risk
        power = outcome.risk_power
        figures = [Estimate(*(end**power for end in vars(one).values())) for one in figures]
    return measure, figures, side_by_side(figures, percent=measure.percent)


def as_text(ranking: Ranking) -> str:
    """Return the ranking as the terminal shows it: the best network, and a table of all."""
    names = [inert(name) for name in ranking.table.index]
    columns = [["Network", *names]]
    for metric in ranking.leading_metrics:
        measure, _, digits = written(ranking, metric)
        columns.append([measure.title, *(with_interval(ends, "-") for ends in digits)])
    columns.append(["Versus best", *ranking.table["versus_best"]])
    parts = [
        wrapped(f"Best: {names[0]}. {conclusion(ranking)}"),
        "\n".join(table(list(zip(*columns, strict=True)), "<" * len(columns))),
        wrapped(subject(ranking)),
    ]
    return "\n\n".join(parts)
