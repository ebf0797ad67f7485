"""Small networks on the sources' rows: the two-stage learner's first stage, as in the paper."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy import stats
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from lautum import tuning
from lautum.features.encoder import rounded_outwards
from lautum.features.link_predictor import LinkPredictor, Term
from lautum.features.networks import KNOTS, NetworkInputs, Networks
from lautum.outcomes.noise import RelativeDispersion
from lautum.rows import Rows
from lautum.sources.linear.moments import working
from lautum.sources.members.boosting import domain_intercepts
from lautum.sources.members.member import BaseModels, Member, SourceData, is_narrow
from lautum.sources.members.trees import TreesMember
from lautum.support.arrays import Array
from lautum.support.threads import in_parallel

_FEWEST_ROWS = 200
_MOST_SITES = 60
_MOST_PERIODIC = 130  # numbers; among more, no single one's curve matters enough
_WEIGHT_VISITS = 2e10  # rows x weights x epochs, for all the networks together
_FEWEST_EPOCHS = 10
_LONG_EPOCH = 15_000  # rows; so many leave less to chance, and need less patience
_MOST_STEPS = 80  # in an epoch: a small batch's time goes to Python, and not to its sums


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
        with _within_a_budget():
            networks = _fit_networks(data, tuning.NETWORKS)
        return cls(networks) if networks else None

    @classmethod
    def refits(cls, folds: Sequence[SourceData], threads: int) -> list[Self | None]:
        """Return one network for each fold, as they are slow to train."""
        with _within_a_budget():
            found = in_parallel(lambda one: _fit_networks(one, 1), folds, threads)
        return [cls(networks) if networks else None for networks in found]

    def predictor(self, base: BaseModels) -> LinkPredictor:
        """Return the link of the networks' mean."""
        outputs = self.networks.width
        return LinkPredictor(np.zeros(outputs), (Term(self.networks, np.eye(outputs)),))


@contextmanager
def _within_a_budget() -> Iterator[None]:
    """Let training end at its limit of epochs in silence, and let Ctrl-C end it altogether."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("error", "Training interrupted")  # scikit-learn would carry on
        try:
            yield
        except UserWarning as warning:
            if isinstance(warning.__context__, KeyboardInterrupt):
                raise warning.__context__ from None
            raise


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


def _fit_networks(data: SourceData, most: int) -> Networks | None:
    """Return at `most` so many fitted networks, or None if they explain no held-out variance.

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
    count = most if size * len(rows) < 2.5e8 else min(most, 2)
    visits = _WEIGHT_VISITS / max(count, 2)
    rows = rows.sample(int(visits / (size * _FEWEST_EPOCHS)), seed)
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
    weights = {"sample_weight": rows.weight} if np.ptp(rows.weight) else {}
    centre = np.average(observed, axis=0, weights=rows.weight)
    scale = float(np.sqrt(rows.mean(((observed - centre) ** 2).mean(axis=1)))) or 1.0
    labels = ((observed - centre) / scale).astype(np.float32).squeeze()
    epochs = int(np.clip(visits / (size * len(rows)), _FEWEST_EPOCHS, 100))
    batch = max(min(128, len(rows) // 8), len(rows) // _MOST_STEPS)

    def fit(number: int) -> tuple[tuple[tuple[Array, Array], ...], float]:
        """Return one network's weights and intercepts by layer, and its held-out R squared."""
        network = MLPRegressor(
            hidden_layer_sizes=(tuning.UNITS,) * 2,
            alpha=tuning.WEIGHT_DECAY,
            batch_size=batch,
            learning_rate_init=tuning.NETWORK_RATE,
            max_iter=epochs,
            early_stopping=True,
            validation_fraction=1 / 8,
            n_iter_no_change=tuning.NETWORK_PATIENCE // (2 if len(rows) > _LONG_EPOCH else 1),
            random_state=(seed + number) % 2**32,
        ).fit(features, labels, **weights)
        layers = [network.coefs_[0][:width], *network.coefs_[1:]]
        return tuple(zip(layers, network.intercepts_, strict=True)), network.best_validation_score_

    fitted, explained = zip(*in_parallel(fit, range(count), threads), strict=True)
    # R squared must clearly exceed one held-out row's worth, which the best epoch has by chance.
    if np.mean(explained) - (2 * stats.sem(explained) if count > 1 else 0) < 8 / len(rows):
        return None
    return Networks(inputs, fitted, centre, scale, limits, link, outcome.loss.link_table)
