"""What a summary discloses, in words, for its owner to read before sending it."""

from collections.abc import Iterator

import numpy as np

from lautum.features.columns import Column, in_column
from lautum.features.encoder import MISSING
from lautum.sources.cell_size import FEWEST_ROWS_BEHIND
from lautum.sources.learned import LearnedRows, LearnedSources
from lautum.sources.site import Statistics
from lautum.sources.summary import Coefficients, SourceSummary, outcome_of_summary
from lautum.support.names import counted
from lautum.wording.encodings import encodings_disclosed, term_in_words
from lautum.wording.terminal import wrapped


def describe_sources(sources: LearnedSources) -> Iterator[str]:
    """Yield the lines that say what a fit's saved sources disclose, part by part."""
    yield "What a fit learned from its sources. It holds nothing of that fit's target."
    for part in sources.parts:
        yield ""
        yield from describe(part)


def describe(summary: SourceSummary) -> Iterator[str]:
    """Yield the lines that say what a summary or a published model discloses."""
    content = summary.content
    what = "Published model" if isinstance(content, Coefficients) else "Summary"
    name = "" if summary.name is None else f" {summary.name!r}"
    rows = "" if summary.rows is None else f", of {counted(summary.rows, 'row')}"
    yield f"{what}{name}{rows}"
    exposure = ", with an exposure" if summary.has_exposure else ""
    family = f" ({summary.family})" if summary.family else ""
    yield f"Task: {summary.task}{family}{exposure}"
    if summary.label is not None:
        yield f"Label: {summary.label!r}"
    if summary.classes:
        title = "Causes" if summary.baseline else "Classes"
        yield wrapped(f"{title}: {', '.join(map(repr, summary.classes))}", "  ")
    if summary.event is not None:
        yield f"Event: {summary.event!r}"
    yield from (wrapped(line, "  ") for line in outcome_of_summary(summary).parameter_lines())
    if baseline := summary.baseline:
        each = zip(baseline.cumulative, baseline.ends, strict=True)
        shares = ", ".join(f"{share:.0%} by {end:g}" for share, end in each)
        yield wrapped(f"Of the baseline hazard up to the time {baseline.horizon:g}: {shares}", "  ")
        if baseline.followed is not None:
            later = zip(baseline.later_cumulative, baseline.later_ends, strict=True)
            shares = "".join(f", {share:.0%} by {end:g}" for share, end in later)
            yield wrapped(f"Five subjects were followed to {baseline.followed:g}{shares}", "  ")
    if isinstance(content, Coefficients):
        yield from _table(summary.columns, content)
    elif content:
        yield from _statistics(summary, content)
    else:
        yield wrapped(f"Columns: {', '.join(repr(c.name) for c in summary.columns)}", "  ")
        yield from map(wrapped, summary.notes)


def _statistics(summary: SourceSummary, statistics: Statistics) -> Iterator[str]:
    """Yield the lines on a summary's labels, columns, sufficient statistics and trees."""
    if not (summary.classes or summary.baseline):
        yield "{}: mean {:.4g}, deviation {:.3g}, rounded range {:.6g} to {:.6g}".format(
            "Rates" if summary.has_exposure else "Labels",
            *statistics.label_spread,
            *statistics.label_range,
        )
    yield ""
    yield "Columns, with their categories, or their mean and rounded range:"
    for i, column in enumerate(summary.columns):
        yield wrapped(f"  {column.name!r}: {_column(i, column, statistics)}", "    ")
    yield from map(wrapped, summary.notes)
    if names := [repr(summary.columns[i].name) for i in summary.leaks]:
        yield wrapped(f"Possible leaks of the label: {', '.join(names)}", "  ")
    if zones := [f"{name!r} in {zone}" for name, zone in summary.zones.items() if zone != "local"]:
        yield wrapped(f"Time zones: {', '.join(zones)}", "  ")

    width = statistics.encoder.width
    yield ""
    yield wrapped(
        f"For these {counted(width, 'feature')}: weighted means, and the weighted sum of products "
        "of each with every other and with the label. They give this source's linear model, the "
        "correlations of its columns, and how often two categories occur together."
    )
    learned = isinstance(summary, LearnedRows)
    thresholds = "thresholds between neighbouring values" if learned else "rounded thresholds"
    yield wrapped(
        f"Boosted trees, with {thresholds}, and how much each column matters to them. They "
        "disclose more than the sums do."
        if statistics.boosted
        else "No trees."
    )
    if isinstance(summary, LearnedRows):
        yield from map(wrapped, _source_models(summary))
    if any(one.sketch for one in getattr(summary, "sites", [summary])):
        yield "A rounded sketch of each whole site, by which it is known if it becomes the target."
    yield ""
    yield wrapped(
        f"It stores no row, and no {'sum' if learned else 'statistic'} of fewer than "
        f"{FEWEST_ROWS_BEHIND} rows. This is not "
        "differential privacy: no noise is added, so someone who knows the other rows, or has a "
        "second summary of much the same rows, may learn about one row."
    )
    if statistics.moments.rows <= width:  # only a file from before format 3
        yield wrapped("It has no more rows than features, so it may give its rows away.")


def _source_models(learned: LearnedRows) -> Iterator[str]:
    """Yield a sentence for each kind of model that was fitted to the sources' rows."""
    sizes = (f"{one.name!r} ({one.rows:,})" for one in learned.sites)
    yield f"Each source's name, rows and linear model: {', '.join(sizes)}."
    yield from learned.source_models.blend.disclosures()
    yield from encodings_disclosed(learned.encodings.derived, learned.columns)
    for random in learned.encodings.random:
        yield f"How much the sources differ in {term_in_words(random.term, learned.columns)}."
    if learned.source_models.cross_validation:
        yield (
            "How the sources differ, and each one's error when it is left out, with the "
            f"rows' errors averaged in bins of {FEWEST_ROWS_BEHIND}."
        )
    if (residuals := learned.source_models.residuals) and residuals.trees:
        yield "Small trees of how far the sources' labels fall from their predictions."


def _column(i: int, column: Column, statistics: Statistics) -> str:
    """Return column i's categories with their shares, or its mean and range, as text."""
    encoder = statistics.encoder
    constant = statistics.constants[i]
    own = encoder.indicators == i
    shares = dict(zip(encoder.codes[own], encoder.shares[own], strict=True))
    if column.kind == "category":
        shares.setdefault(constant, 1.0)
        parts = [
            f"{category!r} {shares[code]:.0%}" if code in shares else repr(category)
            for code, category in enumerate(column.categories)
        ] or ["no category is named"]
    elif column.kind == "text":
        parts = ["text, of which no word is named"]
    elif (encoder.numbers == i).any():
        mean, low, high = (
            in_column(value, column)
            for value in (
                encoder.centre[encoder.numbers == i][0],
                *(end[i] for end in statistics.value_range),
            )
        )
        parts = [f"mean {mean}", f"{low} to {high}"]
    else:
        parts = ["no value is told" if np.isnan(constant) else in_column(constant, column)]
    if MISSING in shares:
        parts.append(f"empty {shares[MISSING]:.0%}")
    return ", ".join(parts)


def _table(columns: tuple[Column, ...], table: Coefficients) -> Iterator[str]:
    """Yield a line for each published coefficient, with its standard error."""
    yield ""
    yield "Coefficients, with their standard errors:"
    yield f"  intercept: {'not given' if np.isnan(table.intercept) else f'{table.intercept:g}'}"
    for i, code, estimate, error in zip(
        table.columns, table.codes, table.estimates, table.standard_errors, strict=True
    ):
        term = columns[i].name
        if not np.isnan(code):
            term += f"={'(missing)' if code == MISSING else columns[i].categories[int(code)]}"
        yield f"  {term!r}: {estimate:g}{'' if np.isnan(error) else f' ({error:g})'}"
