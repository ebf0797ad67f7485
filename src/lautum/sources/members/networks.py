"""Small networks on the sources' rows: the two-stage learner's first stage, as in the paper."""

import warnings

import numpy as np
from scipy import stats
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from lautum import tuning
from lautum.features.encoder import Encoder
from lautum.features.networks import KNOTS, NetworkInputs, Networks
from lautum.rows import Rows
from lautum.sources.members.boosting import Work
from lautum.support.arrays import Array
from lautum.support.threads import in_parallel

_MOST_SITES = 60
_MOST_PERIODIC = 130  # numbers; among more, no single one's curve matters enough
_WEIGHT_VISITS = 2e10  # rows x weights x epochs, for all members together
_FEWEST_EPOCHS = 10
_MOST_STEPS = 80  # in an epoch: a small batch's time goes to Python, and not to its sums


def fit_networks(work: Work, rows: Rows, encoder: Encoder) -> Networks | None:
    """None if they found nothing: unlike trees, they would still predict their noise."""
    outcome, _, seed, threads = work
    rng = np.random.default_rng(seed)
    numbers = len(encoder.numbers)
    periodic = tuning.FREQUENCIES if numbers * max(len(rows) / 5000, 1) <= _MOST_PERIODIC else ()
    width = encoder.width + 2 * numbers * len(periodic)
    size = (width + tuning.UNITS + outcome.outputs) * tuning.UNITS
    members = tuning.MEMBERS if size * len(rows) < 2.5e8 else 2
    rows = rows.sample(int(_WEIGHT_VISITS / (size * members * _FEWEST_EPOCHS)), seed)
    sample = encoder.features(rows.sample(4000, seed).inputs)[:, :numbers]
    frequencies = np.array(periodic)[:, None] * rng.normal(size=(len(periodic), numbers))
    quantiles = np.quantile(sample, KNOTS, axis=0).round(2)
    inputs = NetworkInputs(encoder, quantiles, frequencies.astype(np.float32))
    # Each site may differ, and at prediction its centred indicator is 0: a site like them all.
    sites = rows.domain[:, None] == np.argsort(-np.bincount(rows.domain))[:_MOST_SITES]
    features = np.hstack(
        [inputs.features(rows.inputs), sites - 1 / len(np.unique(rows.domain))], dtype=np.float32
    )
    observed = outcome.observed(rows.rates).astype(float)
    weights = {"sample_weight": rows.weight} if np.ptp(rows.weight) else {}
    centre = np.average(observed, axis=0, weights=rows.weight)
    scale = float(np.sqrt(rows.mean(((observed - centre) ** 2).mean(axis=1)))) or 1.0
    labels = ((observed - centre) / scale).astype(np.float32).squeeze()
    epochs = int(np.clip(_WEIGHT_VISITS / (size * members * len(rows)), _FEWEST_EPOCHS, 100))
    batch = max(min(128, len(rows) // 8), len(rows) // _MOST_STEPS)

    def fit(member: int) -> tuple[tuple[tuple[Array, Array], ...], float]:
        network = MLPRegressor(
            hidden_layer_sizes=(tuning.UNITS,) * 2,
            alpha=tuning.WEIGHT_DECAY,
            batch_size=batch,
            learning_rate_init=tuning.NETWORK_RATE,
            max_iter=epochs,
            early_stopping=True,
            validation_fraction=1 / 8,
            n_iter_no_change=tuning.NETWORK_PATIENCE,
            random_state=(seed + member) % 2**32,
        ).fit(features, labels, **weights)
        layers = [network.coefs_[0][:width], *network.coefs_[1:]]
        return tuple(zip(layers, network.intercepts_, strict=True)), network.best_validation_score_

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the epochs are a budget
        warnings.filterwarnings("error", "Training interrupted")  # scikit-learn would carry on
        try:
            fitted, explained = zip(*in_parallel(fit, range(members), threads), strict=True)
        except UserWarning as warning:
            if isinstance(warning.__context__, KeyboardInterrupt):
                raise warning.__context__ from None
            raise
    # Surely more than one held-out row's worth, which choosing the best epoch gives by chance.
    if np.mean(explained) - 2 * stats.sem(explained) < 8 / len(rows):
        return None
    limits = outcome.mean_limits(rows.rates)
    return Networks(inputs, fitted, centre, scale, limits, outcome.loss.link)
