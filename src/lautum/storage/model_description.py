"""What a model's file discloses, in words, for its owner to read before sending it."""

from collections.abc import Iterator

import numpy as np

from lautum.assessment.result import Assessment
from lautum.features.columns import Column, in_column
from lautum.features.level_effects import LevelEffects
from lautum.features.local import LocalBasis
from lautum.features.networks import Networks
from lautum.features.recoding import Recoded, RecodedTrees
from lautum.features.trees import SiteTrees, Trees
from lautum.fitting.model import Model
from lautum.predicting.predictor import Signature
from lautum.sources.members.member import Member
from lautum.storage.disclosure import FEW_ROWS, row_leak
from lautum.storage.estimators import StoredEstimator
from lautum.storage.tree_text import split_counts
from lautum.support.inert import inert
from lautum.support.names import counted
from lautum.wording.encodings import encodings_disclosed, term_in_words
from lautum.wording.screen import as_text


def describe_model(
    model: Model, assessment: Assessment, signature: Signature, estimator: StoredEstimator | None
) -> Iterator[str]:
    """Yield the lines in which `lautum inspect` says what a model's file discloses.

    `estimator` is the user's own first stage, if any.
    """
    yield "It stores no table of rows, labels or left-out predictions. It discloses what follows."
    if leak := row_leak(model):
        yield leak
    if 0 < assessment.target_rows < FEW_ROWS:
        yield f"With under {FEW_ROWS} target rows, its means come close to giving them away."

    yield ""
    yield f"Task: {model.outcome.task}"
    if assessment.label is not None:
        yield f"Label: {assessment.label!r}"
    yield from model.outcome.label_lines(model.raw_limits)
    target = "" if assessment.target_domain is None else f"{assessment.target_domain!r}, "
    yield f"Target: {target}{counted(assessment.target_rows, 'row')}"
    for name, rows in zip(assessment.sources["source"], assessment.sources["rows"], strict=True):
        yield f"Source: {name!r}, {counted(rows, 'row') if rows else 'a model'}"
    if estimator:
        yield f"First stage, with all that it learned: {_first_stage(estimator)}"

    yield ""
    if signature.names is None:
        yield f"Columns: the range of each of the first stage's {len(model.columns):,} outputs."
    else:
        yield "Columns, with their categories, or their range widened and rounded:"
        place = {name: i for i, name in enumerate(signature.names)}
        ranges = zip(model.columns, model.seen_low, model.seen_high, strict=True)
        for column, low, high in sorted(ranges, key=lambda one: place[one[0].name]):
            yield f"  {column.name!r}: {_column(column, low, high)}"
        used = {column.name for column in model.columns}
        yield from (f"  {name!r}: not used" for name in signature.names if name not in used)
    yield "For the target and for the sources: each column's mean, spread and share of missing"
    yield "values, and each category's share."
    if model.reference:
        yield f"For the target: each number's rounded means in bins of {FEW_ROWS} rows or groups."
    if not assessment.counts.empty:
        yield "For each site: how many rows have a missing value, and how many the event, if any."
    if not assessment.characteristics.empty:
        yield "By site: the label's and the columns' counts and rounded quartiles, where they rest"
        yield f"on {FEW_ROWS} rows or groups. The report shows them."
    if assessment.proportional_hazards is not None:
        yield "A test of proportional hazards for each leading column."
    if not assessment.subgroups.empty:
        yield f"The name, size and errors of each subgroup of {FEW_ROWS} rows or more."
    if assessment.curves is not None:
        yield "The baseline hazard, and the survival at 20 times of up to three groups by risk."
    if assessment.thresholds is not None:
        yield "How many target rows, with the event and without, lie above each threshold of risk."
    if model.novelties:
        yield "The numbers' leading principal components, by which unusual rows are marked."

    yield ""
    yield f"The model: {counted(model.weights.size, 'weight')}, and how unsure it is of them."
    maps = [map_.map if isinstance(map_, Recoded) else map_ for map_ in model.maps]
    plain = (map_.trees if isinstance(map_, RecodedTrees | SiteTrees) else map_ for map_ in maps)
    counts = [split_counts(map_.text) for map_ in plain if isinstance(map_, Trees)]
    if counts:
        fitted = "the sources"
        if any(isinstance(map_, SiteTrees) and len(map_.sites) == 1 for map_ in model.maps):
            fitted += " and the target"
        trees, splits = map(sum, zip(*counts, strict=True))
        yield f"{counted(trees, 'tree')} fitted to {fitted}, with {counted(splits, 'split')}."
        yield "A split's threshold lies between two neighbouring values of a column."
    if model.scale_trees:
        yield "Small trees of how far the sources' labels fall from their predictions."
    if model.residuals:
        yield f"The spread and shape of the left-out errors, smoothed from bins of {FEW_ROWS} rows."
    if any(isinstance(map_, Networks) for map_ in maps):
        yield "Small networks fitted to the sources, and rounded quantiles of the sources' numbers."
    yield from (map_.disclosure for map_ in maps if isinstance(map_, Member) and map_.disclosure)
    if any(isinstance(map_, LocalBasis) for map_ in model.maps):
        yield "Made-up rows, drawn from the target's means, spreads, correlations and shares."
    yield from encodings_disclosed(model.derived, model.columns)
    for effects in (map_ for map_ in model.maps if isinstance(map_, LevelEffects)):
        for term in (one.term for one in effects.terms):
            yield f"The target's own effects of {term_in_words(term, model.columns)}."
    if assessment.inputs:
        yield ""
        yield "What was read:"
        yield from (f"  {inert(line)}" for line in assessment.inputs)

    yield ""
    yield "The assessment:"
    yield from (f"  {line}".rstrip() for line in as_text(assessment).split("\n"))


def _column(column: Column, low: float, high: float) -> str:
    """Return a column's categories, or else its range, as text."""
    if column.kind == "category":
        return ", ".join(map(repr, column.categories)) or "no category is named"
    if column.kind == "text":
        return "text, of which no word is named"
    if np.isnan(low) or np.isnan(high):
        return "empty"
    return f"{in_column(low, column, 6)} to {in_column(high, column, 6)}"


def _first_stage(stage: StoredEstimator) -> str:
    """Return the user's first stage in words, such as "Pipeline(StandardScaler, Ridge)"."""
    if stage.name == "Backbone":
        revision = stage.fitted.get("revision") or stage.parameters["revision"]
        return f"Backbone({stage.parameters['name']!r} at revision {revision!r})"
    if stage.boosted:
        trees, splits = split_counts(stage.boosted.trees.text)
        size = f"{counted(trees, 'tree')} with {counted(splits, 'split')}"
        return f"{stage.boosted.made_from}, as {size}"
    steps = ", ".join(_first_stage(step) for _, step in stage.steps if step)
    return f"{stage.name}({steps})" if steps else stage.name
