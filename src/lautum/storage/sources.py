"""The kind of file that holds what a fit learned from its sources."""

import math

import numpy as np

from lautum.features.columns import as_text
from lautum.features.scale_trees import ScaleTrees
from lautum.outcomes import outcome_for
from lautum.outcomes.residuals import ResidualDistribution
from lautum.sources.differences.cross_validation import SiteCrossValidation
from lautum.sources.differences.gains import HeldOutFigures
from lautum.sources.differences.random_effects import RandomEffectsPrior
from lautum.sources.differences.site_metrics import HeldOutLosses, SourceOnlyMetrics
from lautum.sources.encoding.encodings import Encodings
from lautum.sources.learned import LearnedRows, LearnedSources, SiteModel
from lautum.sources.linear.moments import Quadratic
from lautum.sources.members.blending import WeightedMembers
from lautum.sources.members.member import BaseModels
from lautum.sources.site import Statistics
from lautum.sources.source_models import SourceModels
from lautum.sources.source_residuals import SourceResiduals
from lautum.storage import summaries
from lautum.storage.consistency import check_residuals, check_scale_trees, check_shape
from lautum.storage.container import PathLike
from lautum.storage.derived import DERIVED, empty_row, try_derived
from lautum.storage.kinds import Kind, write_file
from lautum.storage.members import check_blend, member_records
from lautum.storage.records import Record, require, require_array
from lautum.wording.summary import describe_sources


def save_sources(sources: LearnedSources, path: PathLike) -> None:
    write_file(path, KIND, sources)


def _check_rows(learned: LearnedRows) -> None:
    summaries.check_summary(learned)
    content = learned.content
    source_models = learned.source_models
    columns = len(learned.columns)
    require(isinstance(getattr(content, "moments", None), Quadratic), "it holds no statistics")
    assert isinstance(content, Statistics)
    outputs = outcome_for(learned.task, learned.classes).outputs
    given = None if learned.given_classes is None else tuple(as_text(learned.given_classes))
    require(given == learned.classes, "it has two lists of its classes")
    require(sum(one.rows for one in learned.sites) == learned.rows, "its sources do not add up")
    for one in learned.sites:
        require_array(one.slopes, (content.encoder.width, outputs), "Member.slopes")
        require_array(one.intercept, (outputs,), "Member.level")
        summaries.require_sketched_columns(one.sketch, columns)
        _require_positive(one.rows, one.penalty, one.dispersion)
    own = sum(not column.derived for column in learned.columns)
    follow = all(column.derived for column in learned.columns[own:])
    made = try_derived(learned.encodings.derived, own)
    require(follow and own + made == columns, "its derived columns are not those that it makes")
    for random in learned.encodings.random:
        random.term.matrix(empty_row(own, random.term.cell_places))
    require_array(source_models.deviations, (columns,), "SourceModels.deviations")
    assert isinstance(content.moments, Quadratic)
    base = BaseModels.of_loss(content.encoder, content.moments, content.boosted)
    check_blend(source_models.blend, base, columns)
    if residuals := source_models.residuals:
        check_shape(residuals.shape)
        _require_positive(residuals.size)
        if residuals.trees:
            check_scale_trees(ScaleTrees(residuals.trees), columns)
    if source_models.cross_validation and (found := source_models.cross_validation.random_effects):
        require_array(np.array([found.linear, found.reach]), (2, 2, columns), "RandomEffectsPrior")
        _require_positive(found.intercept, found.slope, found.local, found.typical)


def _check_quadratic(one: Quadratic) -> None:
    require_array(one.directions, (None, None), "Quadratic.directions")
    width, rank = one.directions.shape
    require_array(one.centre, (width,), "Quadratic.centre")
    require_array(one.curvatures, (rank,), "Quadratic.curvatures")
    require_array(one.pulls, (rank, len(one.mean_response)), "Quadratic.pulls")
    _require_positive(one.rows, one.weight, one.penalty, one.dispersion, *one.curvatures)


def _check_losses(losses: HeldOutLosses) -> None:
    require_array(losses.relative, (None,), "Losses.relative")
    require_array(losses.sizes, losses.means.shape, "Losses.sizes")
    _require_positive(losses.labels, len(losses.relative), *losses.means, *losses.sizes)


def _check_figures(figures: HeldOutFigures) -> None:
    require_array(figures.values, (None,), "HeldOutFigures.values")
    require_array(figures.errors, figures.values.shape, "HeldOutFigures.errors")
    _require_positive(len(figures.values), figures.labels + 1)


def _check_unchanged(held_out: SourceOnlyMetrics) -> None:
    require_array(held_out.residuals, (None,), "Unchanged.residuals")
    _require_positive(*held_out.sizes)
    for figures in held_out.figures.values():
        require_array(figures, held_out.sizes.shape, "Unchanged.figures", finite=False)


def _require_positive(*values: float) -> None:
    require(all(0 < value < math.inf for value in values), "a size is not a positive number")


KIND = Kind(
    name="set of sources",
    records=(
        Record(
            "LearnedSources",
            LearnedSources,
            lambda sources: require(sources.parts, "it holds no source"),
        ),
        Record(
            "LearnedRows",
            LearnedRows,
            _check_rows,
            stored_as={"source_models": "lessons", "sites": "members"},
        ),
        Record("Quadratic", Quadratic, _check_quadratic, stored_as={"mean_response": "level"}),
        Record("Losses", HeldOutLosses, _check_losses),
        Record("Unchanged", SourceOnlyMetrics, _check_unchanged),
        Record("HeldOutFigures", HeldOutFigures, _check_figures),
        Record("Member", SiteModel, stored_as={"intercept": "level"}),
        Record("Lessons", SourceModels, stored_as={"cross_validation": "rehearsal"}),
        Record("WeightedMembers", WeightedMembers),
        Record("Rehearsal", SiteCrossValidation, stored_as={"random_effects": "departures"}),
        Record("Departures", RandomEffectsPrior),
        Record("SourceResiduals", SourceResiduals),
        Record("ResidualDistribution", ResidualDistribution, check_residuals),
        Record("Encodings", Encodings),
        *DERIVED,
        *summaries.KIND.records,
    ),
    registered=member_records,
    describe=describe_sources,
)
