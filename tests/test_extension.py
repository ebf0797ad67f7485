"""A new outcome and a new first stage, each written here as it would be in a file of its own."""

import numpy as np
import pytest
from sklearn.linear_model import GammaRegressor

import lautum
from lautum import outcomes, stages, tuning
from lautum.engine.losses import Loss
from lautum.features.encoder import fit_encoder
from lautum.fitting.first_stage import FirstStage, Start
from lautum.outcomes.intervals import mean_loss
from lautum.outcomes.measures import Measure
from lautum.outcomes.outcome import Conversion
from lautum.outcomes.scalar import Scalar

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
DEVIANCE = Measure("gamma_deviance", "Gamma deviance", "Lower is better.")


class GammaLoss(Loss):
    name = "gamma"
    link = "log"

    def mean(self, raw):
        return np.exp(raw)

    def value(self, labels, raw):
        ratio = labels / np.exp(raw[:, 0])
        return ratio - np.log(ratio) - 1

    def gradient_curvature(self, labels, raw):
        ratio = labels[:, None] / np.exp(raw)
        return 1 - ratio, ratio


class Amount(Scalar):
    task = "amount"
    loss = GammaLoss()
    tree_objective = "gamma"
    measures = shown = (DEVIANCE,)
    risk = DEVIANCE

    def constant_label(self, label):
        return "Every amount is the same."

    def intercept(self, rows):
        return np.log([rows.mean(rows.rates)])

    def unit(self, labels):
        return 1.0

    def raw_of(self, predictor, X):
        return np.log(predictor.predict(X))

    def conversion(self, theirs, rows, label_factor):
        return Conversion(np.ones((1, 1)), -np.log([label_factor]))

    def raw_limits(self, low, high, rows):
        return np.log(np.maximum(low, 1e-9)), np.log(high)

    def evened(self, labels):
        return np.log(labels)

    def restored(self, evened):
        return np.exp(evened)

    def spread(self, mean, dispersion, variance):
        return np.sqrt(dispersion + variance)

    def measure(self, trial):
        return {
            DEVIANCE: mean_loss(
                self.losses(trial.rows, trial.raw), trial.confidence_level, trial.rows
            )
        }


class Stumps(FirstStage):
    """The sources' mean label on each side of the first column's median."""

    name = "stumps"

    def fit(self, data, sources, settings):
        super().fit(data, sources, settings)
        rows = data.source_rows()
        above = rows.inputs[:, 0] > np.median(rows.inputs[:, 0])
        self.means = rows.labels[~above].mean(), rows.labels[above].mean()
        # A number held within a sliver round the median is a step.
        self.step = fit_encoder(
            np.median(rows.inputs[:, 0]) + np.array([[0], [1e-6]]), data.columns[:1]
        )

    def source_maps(self):
        return super().source_maps() | {"step": self.step}

    def starts(self, stack):
        low, high = self.step.features(np.array([[-1e9], [1e9]]))[:, 0]
        slope = (self.means[1] - self.means[0]) / (high - low)
        weights = stack.weights(self.means[0] - slope * low, step=slope)
        return [*super().starts(stack), Start(weights, tuning.FINE_TUNE_OTHER, None)]


def test_a_new_outcome_is_fitted_summarized_shown_and_saved(request, tmp_path):
    outcomes.KINDS.append(Amount)
    request.addfinalizer(outcomes.KINDS.pop)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1040, 3))
    y = rng.gamma(4, np.exp(X[:, 0] / 2 - X[:, 1] / 4) / 4)
    summary = lautum.summarize(X[540:], y[540:], task="amount", trees=True)
    model = lautum.TransferRegressor(loss="gamma", target_domain=True)
    model.fit(X[:540], y[:540], sample_domain=np.arange(540) < 40, summaries=[summary])

    peer = GammaRegressor(alpha=0).fit(X, y).predict(X)
    assert np.abs(np.log(model.predict(X) / peer)).mean() < 0.1
    low, high = model.predict_interval(X).T
    assert 0.8 < np.mean((low < y) & (y < high)) < 0.99
    assert "Gamma deviance" in str(model.assessment_)
    assert "Gamma deviance" in model.assessment_.to_html()
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(lautum.load(tmp_path / "model").predict(X), model.predict(X))


def test_a_new_first_stage_is_borrowed_from_and_saved(request, tmp_path):
    stages.KINDS.append(Stumps)
    request.addfinalizer(stages.KINDS.pop)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1020, 2))
    y = 3 * (X[:, 0] > 0) + rng.normal(0, 0.3, 1020)
    errors = {}
    for stage in ("linear", "stumps"):
        model = lautum.TransferRegressor(first_stage=stage, target_domain=True)
        model.fit(X, y, sample_domain=np.arange(1020) < 20).save(tmp_path / "model")
        errors[stage] = np.mean((lautum.load(tmp_path / "model").predict(X) - y) ** 2)
    assert errors["stumps"] < 0.5 * errors["linear"]
