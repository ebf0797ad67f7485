"""Small networks on the sources' rows: the two-stage learner's first stage, as in the paper."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy import stats

from lautum import tuning
from lautum.features.encoder import rounded_outwards
from lautum.features.link_predictor import LinkPredictor, Term
from lautum.features.networks import KNOTS, NetworkInputs, Networks
from lautum.outcomes.noise import RelativeDispersion
from lautum.rows import Rows
from lautum.sources.linear.moments import working
from lautum.sources.members.boosting import domain_intercepts
from lautum.sources.members.member import BaseModels, Member, SourceData, is_narrow
from lautum.sources.members.network_training import Budget, Trained, train_network
from lautum.sources.members.trees import TreesMember
from lautum.support.arrays import Array
from lautum.support.threads import in_parallel

_FEWEST_ROWS = 200
_MOST_SITES = 60
_MOST_PERIODIC = 130  # numbers; among more, no single one's curve matters enough
_WEIGHT_VISITS = 1e10  # rows x weights x epochs, for one network
_FEWEST_EPOCHS = 10
_THREADED_ROWS = 15_000  # with fewer, steps are so short that two threads mostly wait for Python


@dataclass(frozen=True)
class NetworksMember(Member):
    """The mean of a few networks, each fitted to the label's mean by squared error."""

    networks: Networks

    stored_name = "NetworksMember"
    stored_parts: ClassVar[Mapping[str, type]] = {
        "Networks": Networks,
        "NetworkInputs": NetworkInputs,
    }
    disclosure = "Small networks, and rounded quantiles of the numbers."
    share = tuning.NETWORKS_SHARE

    @classmethod
    def suits(cls, data: SourceData) -> bool:
        """Return whether there are enough rows, and labels whose mean can be fitted."""
        outcome = data.work.outcome
        if len(data.rows) < _FEWEST_ROWS or not is_narrow(outcome, data.base.encoder):
            return False
        return outcome.least_squares_response(data.rows) is not None

    @classmethod
    def fit(cls, data: SourceData) -> Self | None:
        networks = _fit_networks(data)
        return cls(networks) if networks else None

    def predictor(self, base: BaseModels) -> LinkPredictor:
        """Return the link of the networks' mean."""
        outputs = self.networks.width
        return LinkPredictor(np.zeros(outputs), (Term(self.networks, np.eye(outputs)),))


class _Response(NamedTuple):
    """What networks are fitted to by least squares, and how their mean gets to the link scale."""

    values: Array  # (rows, outputs)
    weight: Array
    limits: tuple[float, float]
    link: str


def _response(data: SourceData, rows: Rows) -> _Response:
    """Return the labels or, where errors are relative, the working response about the trees.

    A small error in a large amount would otherwise count for more than all of a small one.
    """
    outcome = data.work.outcome
    if not isinstance(outcome.noise_model, RelativeDispersion):
        observed = outcome.least_squares_response(rows)
        assert observed is not None
        return _Response(observed, rows.weight, outcome.mean_limits(rows.rates), outcome.loss.link)
    rows = rows.renumbered()
    raw = outcome.clipped(TreesMember().predictor(data.base).raw(rows.inputs), rows)
    raw += domain_intercepts(outcome, replace(rows, offset=rows.offset + raw[:, 0]))[rows.domain]
    step, weight = working(outcome, rows, raw)
    low, high = rounded_outwards(raw.min(), raw.max())
    return _Response(raw + step, weight / weight.mean(), (float(low), float(high)), "identity")


def _fit_networks(data: SourceData) -> Networks | None:
    """Return as many networks as their weight deserves, or None if they explain no variance.

    Unlike trees, networks that found no signal would still predict noise.
    """
    outcome, _, seed, threads = data.work
    rows = data.rows
    encoder = data.base.encoder
    rng = np.random.default_rng(seed)
    numbers = len(encoder.numbers)
    most_periodic = _MOST_PERIODIC / np.clip(len(rows) / 5000, 1, 4)  # they cost time
    periodic = tuning.FREQUENCIES if numbers <= most_periodic else ()
    width = encoder.width + 2 * numbers * len(periodic)
    size = (width + tuning.UNITS + outcome.outputs) * tuning.UNITS
    count = 1 if data.weight < tuning.WEIGHT_FOR_TWO_NETWORKS else 2
    rows = rows.sample(int(_WEIGHT_VISITS / (size * _FEWEST_EPOCHS)), seed)
    sample = encoder.features(rows.sample(4000, seed).inputs)[:, :numbers]
    frequencies = np.array(periodic)[:, None] * rng.normal(size=(len(periodic), numbers))
    quantiles = np.quantile(sample, KNOTS, axis=0).round(2)
    inputs = NetworkInputs(encoder, quantiles, frequencies.astype(np.float32))
    # Each site may differ, and at prediction its centred indicator is 0: a site like them all.
    sites = rows.domain[:, None] == np.argsort(-np.bincount(rows.domain))[:_MOST_SITES]
    features = np.hstack(
        [inputs.features(rows.inputs), sites - 1 / len(np.unique(rows.domain))], dtype=np.float32
    )
    observed, weight, limits, link = _response(data, rows)
    rows = replace(rows, weight=weight)
    centre = np.average(observed, axis=0, weights=rows.weight)
    scale = float(np.sqrt(rows.mean(((observed - centre) ** 2).mean(axis=1)))) or 1.0
    labels = ((observed - centre) / scale).astype(np.float32)
    weight = (weight / weight.mean()).astype(np.float32)
    epochs = int(np.clip(_WEIGHT_VISITS / (size * len(rows)), _FEWEST_EPOCHS, 100))
    budget = Budget(tuning.UNITS, epochs, tuning.NETWORK_PATIENCE)
    if data.quick_plan:
        budget = Budget(tuning.QUICK_UNITS, epochs, tuning.QUICK_PATIENCE)

    def fit(number: int) -> Trained:
        rng = np.random.default_rng([seed, number])
        ((first, intercepts), *rest), score = train_network(features, labels, weight, budget, rng)
        return Trained(((first[:width], intercepts), *rest), score)

    threads = threads if len(rows) >= _THREADED_ROWS else 1
    fitted, explained = zip(*in_parallel(fit, range(count), threads), strict=True)
    # R squared must clearly exceed one held-out row's worth, which the best epoch has by chance.
    if np.mean(explained) - (2 * stats.sem(explained) if count > 1 else 0) < 8 / len(rows):
        return None
    return Networks(inputs, fitted, centre, scale, limits, link, outcome.loss.link_table)
