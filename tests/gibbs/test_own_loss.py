import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import special

from lautum import gibbs
from lautum.support.errors import InputError, LautumWarning

pytestmark = pytest.mark.filterwarnings("error")
short_run = pytest.mark.usefixtures("unmixed_chains_allowed")


def squared(w, X, y):
    residuals = X @ w - y
    return residuals**2, 2 * residuals[:, None] * X


def logistic(w, X, y):
    raw = X @ w
    return np.logaddexp(0, raw) - y * raw, (special.expit(raw) - y)[:, None] * X


def regression(rows, shift, seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, 3))
    return X, X @ (np.array([1.0, -1.0, 0.5]) + shift) + 0.7 * rng.standard_normal(rows)


TARGET = regression(30, 0.0, 0)
SOURCE = regression(150, 1.0, 1)
START = np.zeros(3)


def assert_same_law(sampled, exact, tolerance):
    deviation = np.sqrt(np.diag(exact.covariance)).max()
    np.testing.assert_allclose(sampled.draws.mean(axis=0), exact.mode, atol=tolerance * deviation)
    np.testing.assert_allclose(
        np.cov(sampled.draws.T), exact.covariance, atol=tolerance * deviation**2
    )
    assert sampled.generalization_error() == pytest.approx(
        exact.generalization_error(), rel=tolerance
    )
    assert sampled.iskl() == pytest.approx(exact.iskl(), rel=tolerance)
    assert sampled.train_loss == pytest.approx(exact.train_loss, rel=tolerance / 2)
    assert sampled.folds is None


@pytest.mark.parametrize(
    ("options", "tolerance"), [({}, 0.1), ({"sampler": "sgld", "thin": 2, "batch_size": 100}, 0.25)]
)
def test_weighted_matches_the_exact_posterior(options, tolerance):
    setting = {"source": SOURCE, "alpha": 0.4, "gamma": 20, "prior_variance": [1, 0.1, 3]}
    sampled = gibbs.sample_weighted(TARGET, loss=squared, start=START, **setting, **options)
    assert_same_law(sampled, gibbs.weighted(TARGET, **setting), tolerance)


def test_two_stage_matches_the_exact_posterior():
    setting = {"source": SOURCE, "shared": [1], "gamma": 15, "prior_mean": 0.5}
    sampled = gibbs.sample_two_stage(TARGET, loss=squared, start=START, **setting)
    assert_same_law(sampled, gibbs.two_stage(TARGET, **setting), 0.1)
    np.testing.assert_allclose(sampled.draws[:, 1], np.linalg.lstsq(*SOURCE)[0][1], rtol=1e-7)


def test_logistic_loss_matches_the_laplace_posterior_on_many_rows():
    X, y = regression(300, 0.0, 2)
    target = (X, 1.0 * (y + np.random.default_rng(3).logistic(size=300) > 0))
    sampled = gibbs.sample_weighted(target, loss=logistic, start=START, gamma=300)
    assert_same_law(sampled, gibbs.posterior(target, loss="logistic", gamma=300), 0.25)


def test_a_first_stage_at_finite_gamma_is_a_gibbs_draw():
    exact = gibbs.posterior(SOURCE, gamma=2.0)
    options = {"source_gamma": 2.0, "gamma": 2.0, "step": 0.3, "folds": None, "chains": 1}
    with pytest.warns(LautumWarning):
        frozen = [
            gibbs.sample_two_stage(
                TARGET, source=SOURCE, loss=squared, start=START, shared=[0], draws=8, warmup=20,
                random_state=seed, **options,
            ).draws[0, 0]
            for seed in range(60)
        ]  # fmt: skip
    assert np.mean(frozen) == pytest.approx(exact.mode[0], abs=0.2)
    assert np.var(frozen) == pytest.approx(exact.covariance[0, 0], rel=0.5)


class TestAgainstQuadrature:
    """A robust loss under a skewed prior, with the source far enough away for alpha to matter."""

    target = np.random.default_rng(0).normal(0.0, 1.0, 8)
    source = np.random.default_rng(1).normal(3.0, 1.0, 40)
    alpha = 0.4
    gamma = 8.0

    @staticmethod
    def loss(w, z):
        root = np.sqrt(1 + (w - z) ** 2)
        return root, ((w - z) / root)[:, None]

    @staticmethod
    def log_prior(w):
        return w[0] - np.exp(w[0] / 2), 1 - np.exp(w / 2) / 2

    def exact_gap(self, reweight):
        grid = np.linspace(-6, 8, 2000)
        losses = np.sqrt(1 + (grid[:, None] - self.target) ** 2)
        on_source = np.sqrt(1 + (grid[:, None] - self.source) ** 2).mean(axis=1)

        def law(on_target):
            loss = self.alpha * on_target + (1 - self.alpha) * on_source
            return special.softmax(grid - np.exp(grid / 2) - self.gamma * loss)

        left_out = [
            law((losses.sum(axis=1) - row) / (7 if reweight else 8)) @ row for row in losses.T
        ]
        return np.mean(left_out) - law(losses.mean(axis=1)) @ losses.mean(axis=1)

    def sample(self, **options):
        return gibbs.sample_weighted(
            self.target, source=self.source, loss=self.loss, log_prior=self.log_prior, start=[0.0],
            alpha=self.alpha, gamma=self.gamma, **options,
        )  # fmt: skip

    def test_reweighting_holds_alpha_fixed(self):
        sampled = self.sample()
        assert self.exact_gap(reweight=False) > 5 * self.exact_gap(reweight=True)
        assert sampled.generalization_error() == pytest.approx(self.exact_gap(True), rel=0.15)
        assert abs(sampled.generalization_error() - self.exact_gap(True)) < (
            4 * sampled.monte_carlo_error
        )

    def test_folds_hold_alpha_fixed(self):
        sampled = self.sample(folds=8, draws=1500, chains=1, warmup=100)
        error = abs(sampled.generalization_error() - self.exact_gap(True))
        assert error < 3 * sampled.monte_carlo_error < self.exact_gap(False) - self.exact_gap(True)


class TestNearErm:
    target = regression(10, 0.0, 4)

    def sample(self, folds):
        return gibbs.sample_weighted(
            self.target, loss=squared, start=START, gamma=1e5, draws=500, chains=1, warmup=400,
            folds=folds,
        )  # fmt: skip

    def test_reweighting_warns_and_still_gives_the_trace(self):
        with pytest.warns(LautumWarning, match="cannot be trusted.*folds=5"):
            sampled = self.sample(None)
        trace = gibbs.posterior(self.target, gamma=1e5).generalization_error(method="asymptotic")
        assert sampled.generalization_error() == pytest.approx(trace, rel=0.3)
        assert len(sampled.warnings) == 1

    def test_a_fold_for_each_row_is_leave_one_out(self):
        exact = gibbs.posterior(self.target, gamma=1e5).generalization_error()
        assert self.sample(10).generalization_error() == pytest.approx(exact, rel=0.01)

    def test_folds_are_the_default_remedy(self):
        sampled = self.sample("auto")
        assert sampled.folds == 5
        assert sampled.generalization_error() == self.sample(5).generalization_error()


@short_run
def test_a_learner_that_ignores_the_target_has_no_gap():
    sampled = gibbs.sample_weighted(
        TARGET, source=SOURCE, loss=squared, start=START, alpha=0, gamma=5, draws=50, warmup=50
    )
    restored = pickle.loads(pickle.dumps(sampled))
    assert restored.generalization_error() == restored.iskl() == 0


@short_run
@pytest.mark.parametrize(
    "wrong",
    [
        {"loss": lambda w, X, y: ((X @ w - y) ** 2, (X @ w - y)[:, None] * X)},
        {"log_prior": lambda w: (-w @ w / 2, w)},
    ],
)
def test_a_wrong_gradient_is_reported(wrong):
    options = {"loss": squared, "start": START, "gamma": 5, "draws": 20, "warmup": 50}
    with pytest.warns(LautumWarning, match=f"{next(iter(wrong))} returns does not match"):
        gibbs.sample_weighted(TARGET, **{**options, **wrong})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"loss": "squared"}, "gibbs.weighted"),
        ({"loss": lambda w, X, y: (1.0, w)}, r"shapes \(30,\) and \(30, 3\)"),
        ({"source": SOURCE}, "give alpha"),
        ({"target": list(TARGET)}, "or a tuple"),
        ({"alpha": 0.5}, "no source"),
        ({"target": (TARGET[0], SOURCE[1])}, "same number of rows"),
        ({"target": (TARGET[0][:1], TARGET[1][:1])}, "two target rows"),
        ({"target": (TARGET[0], np.where(np.arange(30) == 4, np.nan, 1))}, "target row 4"),
        ({"sampler": "sgdl"}, "Did you mean 'sgld'"),
        ({"folds": 31}, "only 30 rows"),
        ({"prior_variance": [1, 2]}, "each of the 3 weights"),
        ({"prior_variance": 1, "log_prior": lambda w: (0, 0 * w)}, "not both"),
    ],
)
def test_bad_input_is_named(change, message):
    options = {"target": TARGET, "loss": squared, "start": START, "gamma": 5}
    with pytest.raises(InputError, match=message):
        gibbs.sample_weighted(**{**options, **change})


def test_columns_in_another_order_are_refused():
    target = pd.DataFrame(TARGET[0], columns=list("abc")), TARGET[1]
    source = pd.DataFrame(SOURCE[0], columns=list("acb")), SOURCE[1]
    with pytest.raises(InputError, match="same order"):
        gibbs.sample_weighted(target, source=source, loss=squared, start=START, alpha=0.5, gamma=5)
