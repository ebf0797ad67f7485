"""Checks that a loaded model and its assessment are consistent, which a checksum cannot show."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pandas.api.types import is_numeric_dtype

from lautum.assessment.result import CHARACTERISTICS, PATH, RISKS, Assessment, outcome_of
from lautum.features.column_map import ColumnMap
from lautum.features.level_effects import LevelEffects
from lautum.features.recoding import Recoded, RecodedTrees
from lautum.features.scale_trees import ScaleTrees
from lautum.features.trees import SiteTrees, Trees
from lautum.fitting.model import Model
from lautum.fitting.reference import Reference
from lautum.fitting.stack import FeatureMap, OwnOutputs
from lautum.outcomes import outcome_for, proportional_hazards
from lautum.outcomes.intervals import Estimate
from lautum.outcomes.residual_shape import SCORES
from lautum.outcomes.residuals import ResidualDistribution
from lautum.outcomes.tasks import TASKS
from lautum.storage.derived import empty_row, try_derived
from lautum.storage.records import require, require_array
from lautum.storage.tree_text import text_shape
from lautum.support.arrays import Array
from lautum.support.limits import MAX_COLUMNS
from lautum.wording.advice import advice
from lautum.wording.screen import as_text

_MOST_REFERENCE_VALUES = 1000  # of one column
# The columns of each table that the text and the report rely on: of any type, and of numbers.
_TABLES = {
    "strategies": (("strategy",), ("share", *RISKS, "difference", "difference_se")),
    "sources": (("source", "effect"), ("rows", "source_weight")),
    "path": ((), ("alpha", "source_weight", *RISKS)),
    "columns": (("column", "type", "used", "note"), ()),
    "shift": (("column", "detail"), ("shift",)),
    "calibration": ((), ("rows", "predicted", "observed")),
    "thresholds": ((), ("threshold", "sensitivity", "specificity", "net_benefit")),
    "importance": (("column",), ("importance", "change")),
    "profiles": (("column", "level", "of"), ("value", "target", "sources")),
    "curves": ((), ("risk_group", "rows", "time", "predicted", "observed")),
    "subgroups": (("subgroup",), ("rows",)),
    "counts": (("site",), ("rows", "events", "rows_with_gaps")),
    "characteristics": (CHARACTERISTICS[:3], CHARACTERISTICS[3:]),
    "proportional_hazards": (proportional_hazards.COLUMNS[:1], proportional_hazards.COLUMNS[1:]),
    "coefficients": ((), ("estimate", "low", "high")),
}


def check_model(model: Model) -> None:
    """Require that the model's arrays, limits and feature maps fit one another."""
    names = [column.name for column in model.columns]
    require(len(set(names)) == len(names), "the model repeats a column")
    width = 1 + sum(map_.width for map_ in model.maps)
    require_array(model.weights, (width, model.outcome.outputs), "Model.weights")
    require_array(model.spread, (width, None), "Model.spread")
    require_array(model.seen_low, (len(names),), "Model.seen_low", finite=False)
    require_array(model.seen_high, (len(names),), "Model.seen_high", finite=False)
    require_array(model.missing_shares, (len(names),), "Model.missing_shares")
    if model.code_limits is not None:
        require_array(model.code_limits, (2, len(names)), "Model.code_limits", finite=False)
    if model.missing_costs is not None:
        require_array(model.missing_costs, (len(names),), "Model.missing_costs")
    low, high = model.raw_limits
    require(low <= high and low < math.inf and high > -math.inf, "the labels' range is empty")
    require(0 < model.confidence_level < 1, "the intervals' level is not between 0 and 1")
    require(0 <= model.dispersion < math.inf, "the noise is negative or not finite")
    require(not model.residual_quantile < 0, "the intervals have a negative width")
    require(model.bounds[0] < model.bounds[1], "the labels' bounds are out of order")
    require(model.usual_offset > -math.inf, "the usual exposure is not positive")
    columns = len(names) + try_derived(model.derived, len(names))
    if model.scale_trees:
        check_scale_trees(model.scale_trees, columns)
    if model.reference:
        check_reference(model.reference, columns, model.maps)
    for novelty in model.novelties:
        with np.errstate(all="ignore"):
            require_array(novelty.distances(np.zeros((1, columns))), (1,), "a distance")
    for map_ in model.maps:
        if isinstance(map_, LevelEffects):
            features = map_.features(empty_row(len(names), map_.cell_places))
            require_array(features, (1, map_.width), "the levels' effects")
        else:
            try_map(map_, columns)


def check_reference(reference: Reference, columns: int, maps: Sequence[FeatureMap]) -> None:
    """Require a distribution for each of so many columns, and a mean for each level."""
    sizes = reference.sizes
    require_array(sizes, (columns,), "Reference.sizes")
    in_range = (sizes > 0) & (sizes <= _MOST_REFERENCE_VALUES)
    require(sizes.dtype.kind == "i" and in_range.all(), "a column has no distribution")
    require_array(reference.values, (int(sizes.sum()),), "Reference.values", finite=False)
    require_array(reference.shares, reference.values.shape, "Reference.shares")
    levels = sum(map_.width for map_ in maps if isinstance(map_, LevelEffects))
    require_array(reference.level_means, (levels,), "Reference.level_means")
    require(math.isfinite(reference.offset), "the mean exposure is not finite")


def check_residuals(residuals: ResidualDistribution) -> None:
    check_shape(residuals.quantiles)
    numbers = [residuals.trees_power, residuals.mean_power, residuals.origin, residuals.typical]
    require_array(np.array(numbers), (4,), "the residuals' scale")
    require(residuals.least <= 0, "the labels' floor is above 0")


def check_shape(quantiles: Array) -> None:
    """Require a quantile for each normal score, in order."""
    require_array(quantiles, SCORES.shape, "the residuals' shape")
    require((np.diff(quantiles) >= 0).all(), "the residuals' quantiles cross")


def check_scale_trees(scale: ScaleTrees, columns: int) -> None:
    """Require trees that take so many columns, once recoded, and the expected label."""
    theirs = len(scale.recoding.defaults) if scale.recoding else columns
    require(text_shape(scale.trees.text) == (theirs + 1, 1), "the trees take other columns")
    require(0 < scale.label_factor < math.inf, "the labels' unit is not a positive number")
    require_array(scale.log_scales(np.zeros((1, columns)), np.zeros(1)), (1,), "a row's scale")


def try_map(map_: ColumnMap | OwnOutputs, columns: int) -> None:
    """Require that a feature map turns a row of zeros into `width` finite features."""
    if isinstance(map_, Trees):
        require(text_shape(map_.text)[0] == columns, "the trees take other columns than the model")
    if isinstance(map_, SiteTrees):
        require(text_shape(map_.trees.text)[0] == columns + 1, "the trees take other columns")
    if isinstance(map_, OwnOutputs):
        columns = map_.width if map_.encoder is None else map_.encoder.origins.max(initial=0) + 1
        require(columns <= 100 * MAX_COLUMNS, "the first stage has too many outputs")
    with np.errstate(all="ignore"):
        features = map_.features(np.zeros((1, columns)))
    require_array(features, (1, map_.width), f"the output of {type(map_).__name__}")


def check_map_recoded(map_: Recoded) -> None:
    try_map(map_.map, len(map_.recoding.defaults))


def check_recoded(map_: RecodedTrees) -> None:
    columns = len(map_.recoding.defaults)
    require(text_shape(map_.trees.text)[0] == columns, "the trees take other columns than stated")


def check_assessment(assessment: Assessment) -> None:
    """Require the measures and the tables' columns that the text and the report rely on."""
    require(assessment.left_out is None, "the assessment holds rows")
    require(
        assessment.target_rows >= 0 and 0 < assessment.level < 1, "the assessment is impossible"
    )
    require(any(task.name == assessment.task for task in TASKS), "its task is unknown")
    outcome = outcome_for(assessment.task, assessment.classes, family=assessment.family)
    measures = {one.name for one in outcome.measures}
    require(
        assessment.baselines.keys() >= {"target_only", "source_only"}
        and all(
            figures.keys() <= measures
            for figures in (
                assessment.metrics,
                assessment.left_out_metrics,
                *assessment.baselines.values(),
                *assessment.left_out_baselines.values(),
            )
        ),
        "the assessment has other measures than its task",
    )
    for name, (others, numbers) in _TABLES.items():
        if (table := getattr(assessment, name)) is not None:
            require(
                {*others, *numbers} <= set(table.columns)
                and (table.empty or all(is_numeric_dtype(table[column]) for column in numbers)),
                f"the assessment's table of {name} lacks a column",
            )


def with_every_measure(assessment: Assessment) -> Assessment:
    """Return a loaded assessment, completed with what was added since its file was saved.

    A measure that the file lacks has NaN for its estimate.
    """
    outcome = outcome_of(assessment)
    unknown = {one.name: Estimate() for one in outcome.measures}
    given = {"constant": {}, **assessment.baselines}
    baselines = {name: unknown | figures for name, figures in given.items()}
    metrics = unknown | assessment.metrics
    local = unknown | (assessment.left_out_metrics or metrics)  # in format 1 they were the same
    assessment = replace(
        assessment,
        positive_class=outcome.positive_class,
        path=assessment.path.reindex(columns=PATH),
        metrics=metrics,
        baselines=baselines,
        left_out_metrics=local,
        left_out_baselines=assessment.left_out_baselines or baselines,
    )
    assessment = replace(assessment, advice=assessment.advice or advice(assessment))
    as_text(assessment)  # finds figures that cannot be shown
    return assessment
