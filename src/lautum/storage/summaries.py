"""The kind of file that holds a source's summary."""

import math

import numpy as np

from lautum.features.columns import Column
from lautum.features.encoder import MISSING
from lautum.features.trees import Trees
from lautum.outcomes import outcome_for
from lautum.outcomes.tasks import TASKS
from lautum.sources.linear.moments import Moments
from lautum.sources.members.boosting import Boosted
from lautum.sources.site import Statistics
from lautum.sources.sketch import MOST_MEANS, Sketch
from lautum.sources.summary import Coefficients, SourceSummary
from lautum.storage.container import PathLike
from lautum.storage.kinds import Kind, write_file
from lautum.storage.parts import PARTS, check_parameters
from lautum.storage.records import Record, require, require_array
from lautum.storage.tree_text import text_shape
from lautum.support.arrays import Array
from lautum.support.limits import MAX_CLASSES
from lautum.support.names import key_among
from lautum.wording.summary import describe


def save_summary(summary: SourceSummary, path: PathLike) -> None:
    write_file(path, KIND, summary)


def check_summary(summary: SourceSummary) -> None:
    """Require that a summary's task, classes, columns and statistics fit one another."""
    columns = summary.columns
    classes = summary.classes or ()
    content = summary.content
    require(len({column.name for column in columns}) == len(columns) > 0, "its columns are amiss")
    require(
        len(set(map(key_among(classes), classes))) == len(classes) <= MAX_CLASSES,
        "its classes are amiss",
    )
    require(any(task.name == summary.task for task in TASKS), "its task is unknown")
    outcome = outcome_for(summary.task, summary.classes, family=summary.family)
    require(outcome.suits_classes(summary.classes), "its classes do not suit its task")
    enough = len(classes) > 1 or (classes and summary.baseline)  # one cause may be all that is left
    require(summary.classes is None or not content or enough, "it has too few classes")
    if summary.baseline or isinstance(content, Statistics):  # a published table may lack one
        require(outcome.suits_baseline(summary.baseline), "its baseline does not suit its task")
    if summary.parameters:
        check_parameters(outcome.with_parameters(summary.parameters))
    elif isinstance(content, Statistics):
        require(outcome.suits_parameters(), "its parameters do not suit its task")
    require(summary.rows is None or summary.rows > 0, "it has no rows")
    require(not classes or summary.event in (None, *classes), "its event is no class")
    require_sketched_columns(summary.sketch, len(columns))
    require(all(0 <= i < len(columns) for i in summary.leaks), "a leak has no column")
    if isinstance(content, Coefficients):
        require(len(classes) <= 2, "a published model has more than two classes")
        _check_terms(columns, content.columns, content.codes)
    elif content:
        require(summary.rows == content.moments.rows, "it has two counts of its rows")
        _check_statistics(content, columns, outcome.outputs)


def _check_statistics(statistics: Statistics, columns: tuple[Column, ...], outputs: int) -> None:
    encoder = statistics.encoder
    boosted = statistics.boosted
    slopes = np.full(len(encoder.numbers), np.nan)
    _check_terms(columns, encoder.origins, np.concatenate([slopes, encoder.codes]))
    require_array(statistics.moments.summed().cross, (encoder.width, outputs), "Moments.cross")
    require(0 < statistics.penalty < math.inf, "its penalty is not a positive number")
    require(np.isfinite([encoder.low, encoder.high]).all(), "its limits are not finite")
    for values in (statistics.constants, *statistics.value_range):
        require_array(values, (len(columns),), "a figure for each column", finite=False)
    if boosted:
        require_array(boosted.intercept, (outputs,), "Boosted.intercept")
        require(0 <= boosted.linear_share <= 1, "its trees' share is impossible")
        require_array(boosted.relevance, (len(columns),), "Boosted.relevance")
        require((boosted.relevance >= 0).all(), "a column's relevance is negative")
        for trees in boosted.trees:
            assert isinstance(trees, Trees)  # this kind has no record of others
            fits = text_shape(trees.text) == (len(columns), outputs) and math.isfinite(trees.scale)
            require(fits, "its trees do not fit its columns")


def _check_terms(columns: tuple[Column, ...], positions: Array, codes: Array) -> None:
    """Require that each term's column and category exist. A slope has the code NaN."""
    for i, code in zip(positions.tolist(), codes.tolist(), strict=True):
        require(type(i) is int and 0 <= i < len(columns), "a feature has no column")
        if math.isnan(code):
            require(columns[i].is_numeric, "a column of categories has a slope")
        else:
            require(
                code == MISSING or code in range(len(columns[i].categories)),
                "a category is unknown",
            )


def _check_moments(sums: Moments) -> None:
    require_array(sums.cross, (None, None), "Moments.cross")
    features, outputs = sums.cross.shape
    require_array(sums.centre, (features,), "Moments.centre")
    require_array(sums.mean_response, (outputs,), "Moments.mean_response")
    require_array(sums.gram, (features, features), "Moments.gram")
    possible = 0 < sums.weight < math.inf and 0 <= sums.squares < math.inf
    require(possible and (np.diag(sums.gram) >= 0).all(), "its sums are impossible")


def _check_sketch(sketch: Sketch) -> None:
    require_array(sketch.columns, (None,), "Sketch.columns")
    require_array(sketch.widths, (len(sketch.columns) + 1,), "Sketch.widths")
    require_array(sketch.means, (None,), "Sketch.means")
    require(
        sketch.columns.dtype.kind == "i" and 0 < len(sketch.means) <= MOST_MEANS,
        "a sketch is amiss",
    )


def require_sketched_columns(sketch: Sketch | None, columns: int) -> None:
    require(not sketch or np.isin(sketch.columns, range(columns)).all(), "a sketch has no column")


def _check_coefficients(table: Coefficients) -> None:
    require_array(table.estimates, (None,), "Coefficients.estimates")
    for values in (table.columns, table.codes, table.standard_errors, table.fills):
        require_array(values, table.estimates.shape, "a figure for each term", finite=False)
    finite = not (math.isinf(table.intercept) or np.isinf(table.fills).any())
    require(finite and not (table.standard_errors <= 0).any(), "its coefficients are impossible")


KIND = Kind(
    name="summary",
    records=(
        Record("SourceSummary", SourceSummary, check_summary, standing_for=SourceSummary),
        Record("Statistics", Statistics, stored_as={"boosted": "stage"}),
        Record("Moments", Moments, _check_moments, stored_as={"mean_response": "level"}),
        Record("Boosted", Boosted),
        Record("Sketch", Sketch, _check_sketch),
        Record("Coefficients", Coefficients, _check_coefficients),
        *PARTS,
    ),
    describe=describe,
)
