"""The intercept correction of the default stage, which blends trees with networks."""

from dataclasses import replace

from lautum import tuning
from lautum.features.encoder import Encoder
from lautum.rows import Rows
from lautum.sources.boosting import Boosted, Work
from lautum.sources.lessons import Lessons
from lautum.sources.mean_calibration import shift_to_reference
from lautum.sources.ridge import LinearFit

_MOST_ROWS = 3000


def with_ensemble_shift(
    lessons: Lessons,
    work: Work,
    rows: Rows,
    encoder: Encoder,
    linear: LinearFit,
    stage: Boosted | None,
) -> Lessons:
    """Return them with the shift that makes the blend predict the tree stage's mean label."""
    if not stage or stage.optimism is None or not (lessons.networks or lessons.site_trees):
        return lessons
    rows = rows.sample(_MOST_ROWS, work.seed)
    reference = stage.predict(linear, encoder, rows.inputs)
    blend = reference
    if lessons.site_trees:
        each = lessons.site_trees.features(rows.inputs).reshape(len(rows), -1, work.outcome.outputs)
        blend = blend + tuning.SITE_TREES_SHARE * (each.mean(axis=1) + lessons.site_level - blend)
    if lessons.networks:
        blend = blend + tuning.NETWORKS_SHARE * (lessons.networks.features(rows.inputs) - blend)
        # These are the trees' training rows, and the networks' share has not their optimism.
        reference = reference - tuning.NETWORKS_SHARE * stage.optimism
    return replace(lessons, shift=shift_to_reference(work.outcome, rows, blend, reference))
