"""The intercept correction of the default stage, which blends trees with networks."""

from dataclasses import replace

from lautum import tuning
from lautum.features.encoder import Encoder
from lautum.rows import Rows
from lautum.sources.linear.ridge import LinearFit
from lautum.sources.members.boosting import Boosted, Work
from lautum.sources.members.mean_calibration import shift_to_reference
from lautum.sources.source_models import SourceModels

_MOST_ROWS = 3000


def with_ensemble_shift(
    source_models: SourceModels,
    work: Work,
    rows: Rows,
    encoder: Encoder,
    linear: LinearFit,
    stage: Boosted | None,
) -> SourceModels:
    """Return them with the shift that makes the blend predict the tree stage's mean label."""
    if (
        not stage
        or stage.optimism is None
        or not (source_models.networks or source_models.site_trees)
    ):
        return source_models
    rows = rows.sample(_MOST_ROWS, work.seed)
    reference = stage.predict(linear, encoder, rows.inputs)
    blend = reference
    if source_models.site_trees:
        each = source_models.site_trees.features(rows.inputs).reshape(
            len(rows), -1, work.outcome.outputs
        )
        blend = blend + tuning.SITE_TREES_SHARE * (
            each.mean(axis=1) + source_models.site_intercept - blend
        )
    if source_models.networks:
        blend = blend + tuning.NETWORKS_SHARE * (
            source_models.networks.features(rows.inputs) - blend
        )
        # These are the trees' training rows, and the networks' share has not their optimism.
        reference = reference - tuning.NETWORKS_SHARE * stage.optimism
    return replace(source_models, shift=shift_to_reference(work.outcome, rows, blend, reference))
