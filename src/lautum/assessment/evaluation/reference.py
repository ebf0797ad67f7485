"""What a model holds of the rows that it was fitted to: their means, spreads and shares."""

import math
from typing import NamedTuple

import numpy as np

from lautum.assessment.characteristics import UNLABELLED
from lautum.assessment.result import Assessment
from lautum.features.encoder import Encoder
from lautum.fitting.model import Model
from lautum.fitting.settings import SOURCE_ONLY
from lautum.rows import Rows
from lautum.sources.cell_size import FEWEST_ROWS_BEHIND
from lautum.support.arrays import Array

_MOST_ROWS = 4000  # an encoder's means are from a sample of so many
_USUAL_ROWS = 30
_MOST_FEATURES = 50
_ROUNDING = 1e-7
_BY_CHANCE = 1e-3


class Reference(NamedTuple):
    """The statistics that new rows are compared with."""

    encoder: Encoder
    units: float  # the independent rows behind them
    target_rows: int  # the target's rows behind them, labelled or not; 0 if they are the sources'


def reference_of(model: Model, assessment: Assessment) -> Reference | None:
    """Return the target's statistics, or else the sources'; None if the model holds neither."""
    encoder = model.maps[0]
    if not isinstance(encoder, Encoder):
        return None
    rows = assessment.target_rows + assessment.unlabelled_rows
    borrowed = int(assessment.sources["rows"].sum())
    shares = assessment.strategies.set_index("strategy")["share"]
    if borrowed and (shares.get(SOURCE_ONLY) == 1 or rows < FEWEST_ROWS_BEHIND):
        # Only sources that came as rows have theirs counted. A published model has the target's.
        counted = assessment.counts["rows_with_gaps"][1:].notna().any()
        described = set(assessment.characteristics["site"]) - {UNLABELLED}
        counted |= bool(described.difference(assessment.counts["site"][:1]))
        most = _MOST_ROWS if counted else max(rows, _USUAL_ROWS)
        return Reference(encoder, min(borrowed, most), 0)
    share = assessment.groups / assessment.target_rows if assessment.groups else 1.0
    return Reference(encoder, min(share * rows, _MOST_ROWS), rows)


def fitted_rows(model: Model, assessment: Assessment, rows: Rows) -> slice | None:
    """Return the run of rows that are the target's of the fit, if their means prove it.

    No row is saved, so only all of them together can be recognised.
    """
    reference = reference_of(model, assessment)
    count = reference.target_rows if reference else 0
    if not (reference and assessment.target_rows and 0 < count <= len(rows)):
        return None
    features = _centred(reference.encoder, rows.inputs)
    sums = np.vstack([np.zeros(features.shape[1]), np.cumsum(features, axis=0)])
    matches = np.abs(sums[count:] - sums[:-count]) < _ROUNDING
    start = int(matches.sum(axis=1).argmax())
    run = slice(start, start + count)
    # A few means may be rounded, or have been taken before a code was read as missing.
    if 2 * matches[start].sum() < features.shape[1]:
        return None
    chance = math.prod(map(_chance_of_its_sum, features[run, matches[start]].T)) * len(matches)
    if chance > _BY_CHANCE or not _has_the_fits_labels(model, assessment, rows.take(run)):
        return None
    return run


def _centred(encoder: Encoder, coded: Array) -> Array:
    """Return some of the features of the user's own columns, which summed to 0 at the fit."""
    own = np.flatnonzero(encoder.origins < coded.shape[1])[:_MOST_FEATURES]
    derived = max(encoder.origins.max(initial=0) + 1 - coded.shape[1], 0)
    parts = np.array_split(coded, len(coded) * encoder.width // 2_000_000 + 1)
    return np.vstack(
        [encoder.features(np.pad(one, ((0, 0), (0, derived))))[:, own] for one in parts]
    )


def _chance_of_its_sum(values: Array) -> float:
    """Return about how likely another such sample is to have exactly this sum."""
    steps = np.diff(np.unique(values))
    if not len(steps):
        return 1.0
    return min(float(steps.min() / values.std()) / math.sqrt(2 * math.pi * len(values)), 1.0)


def _has_the_fits_labels(model: Model, assessment: Assessment, rows: Rows) -> bool:
    """Return False if the labels differ from the fit's, as when a fixed design is run again."""
    outcome = model.outcome
    if assessment.unlabelled_rows or np.isnan(rows.labels).any():
        return True
    if (events := outcome.events(rows.labels)) is not None:
        return assessment.events in (None, events.sum())
    guess = outcome.decided(outcome.prediction(outcome.intercept(rows)[None]), None).tolist()[0]
    if isinstance(assessment.constant, float):
        return math.isclose(guess, assessment.constant, rel_tol=1e-6, abs_tol=1e-12)
    return assessment.constant in (None, guess)
