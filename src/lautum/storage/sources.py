"""The kind of file that holds what a fit learned from its sources."""

import math

import numpy as np

from lautum.features.columns import as_text
from lautum.outcomes import outcome_for
from lautum.sources.departures import Departures
from lautum.sources.faring import Losses, Unchanged
from lautum.sources.learned import LearnedRows, LearnedSources, Member
from lautum.sources.lessons import Lessons
from lautum.sources.moments import Quadratic
from lautum.sources.rehearsal import Rehearsal
from lautum.sources.site import Statistics
from lautum.storage import summaries
from lautum.storage.consistency import try_map
from lautum.storage.container import PathLike
from lautum.storage.files import Kind, write_file
from lautum.storage.parts import LEARNED
from lautum.storage.records import Record, require, require_array
from lautum.wording.summary import describe_sources


def save_sources(sources: LearnedSources, path: PathLike) -> None:
    write_file(path, KIND, sources)


def _check_rows(learned: LearnedRows) -> None:
    summaries.check_summary(learned)
    content, lessons, columns = learned.content, learned.lessons, len(learned.columns)
    require(isinstance(getattr(content, "moments", None), Quadratic), "it holds no statistics")
    assert isinstance(content, Statistics)
    outputs = outcome_for(learned.task, learned.classes).outputs
    given = None if learned.given_classes is None else tuple(as_text(learned.given_classes))
    require(given == learned.classes, "it has two lists of its classes")
    require(sum(one.rows for one in learned.members) == learned.rows, "its sources do not add up")
    for one in learned.members:
        require_array(one.slopes, (content.encoder.width, outputs), "Member.slopes")
        require_array(one.level, (outputs,), "Member.level")
        summaries.require_sketched_columns(one.sketch, columns)
        _require_positive(one.rows, one.penalty, one.dispersion)
    require_array(lessons.deviations, (columns,), "Lessons.deviations")
    require_array(lessons.site_level, (outputs,), "Lessons.site_level")
    if lessons.shift is not None:
        require_array(lessons.shift, (outputs,), "Lessons.shift")
    for map_ in (lessons.networks, lessons.site_trees):
        if map_:
            try_map(map_, columns)
            require(content.stage and not map_.width % outputs, "its first stages do not fit")
    if lessons.rehearsal and (found := lessons.rehearsal.departures):
        require_array(np.array([found.linear, found.reach]), (2, 2, columns), "Departures")
        _require_positive(found.intercept, found.slope, found.local, found.typical)


def _check_quadratic(one: Quadratic) -> None:
    require_array(one.directions, (None, None), "Quadratic.directions")
    width, rank = one.directions.shape
    require_array(one.centre, (width,), "Quadratic.centre")
    require_array(one.curvatures, (rank,), "Quadratic.curvatures")
    require_array(one.pulls, (rank, len(one.level)), "Quadratic.pulls")
    _require_positive(one.rows, one.weight, one.penalty, one.dispersion, *one.curvatures)


def _check_losses(losses: Losses) -> None:
    require_array(losses.relative, (None,), "Losses.relative")
    require_array(losses.sizes, losses.means.shape, "Losses.sizes")
    _require_positive(losses.labels, len(losses.relative), *losses.means, *losses.sizes)


def _check_unchanged(fared: Unchanged) -> None:
    require_array(fared.residuals, (None,), "Unchanged.residuals")
    _require_positive(*fared.sizes)
    for figures in fared.figures.values():
        require_array(figures, fared.sizes.shape, "Unchanged.figures", finite=False)


def _require_positive(*values: float) -> None:
    require(all(0 < value < math.inf for value in values), "a size is not a positive number")


KIND = Kind(
    name="set of sources",
    records=(
        Record(LearnedSources, lambda sources: require(sources.parts, "it holds no source")),
        Record(LearnedRows, _check_rows),
        Record(Quadratic, _check_quadratic),
        Record(Losses, _check_losses),
        Record(Unchanged, _check_unchanged),
        *map(Record, (Member, Lessons, Rehearsal, Departures)),
        *LEARNED,
        *summaries.KIND.records,
    ),
    describe=describe_sources,
)
