import warnings
from dataclasses import dataclass

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss, mean_poisson_deviance, mean_squared_error

from lautum import LautumWarning, TransferClassifier, TransferRegressor


@pytest.fixture(autouse=True)
def no_stray_warnings():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", LautumWarning)
        # SciPy's own use of what a newer NumPy has deprecated.
        warnings.filterwarnings("ignore", "numpy.isfortran", DeprecationWarning)
        yield


@dataclass
class Sites:
    """A source's rows, then the target's, with more target rows to test on. Tests spoil it."""

    task: str
    X: np.ndarray
    y: np.ndarray
    domain: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray

    @property
    def target(self):
        return self.domain == "target"

    def add(self, X, y, domain):
        self.X = np.vstack([self.X, X])
        self.y = np.concatenate([self.y, y])
        self.domain = np.concatenate([self.domain, np.full(len(y), domain, dtype=object)])

    def estimator(self, **parameters):
        parameters = {"target_domain": "target", **parameters}
        if self.task in ("binary", "classes"):
            return TransferClassifier(**parameters)
        return TransferRegressor(
            loss="poisson" if self.task == "count" else "squared", **parameters
        )

    def fit(self, *, groups=None, **parameters):
        model = self.estimator(**parameters)
        return model.fit(self.X, self.y, sample_domain=self.domain, groups=groups)

    def alone(self):
        return self.estimator(target_domain=None).fit(self.X[self.target], self.y[self.target])

    def loss(self, model):
        if self.task in ("binary", "classes"):
            return log_loss(self.y_test, model.predict_proba(self.X_test), labels=model.classes_)
        measure = mean_poisson_deviance if self.task == "count" else mean_squared_error
        return measure(self.y_test, model.predict(self.X_test))

    def estimate(self, model):
        return next(iter(model.assessment_.metrics.values()))


@pytest.fixture
def sites():
    def make(task="regression", *, m=30, n=300, p=8, seed=0):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(n + m + 1000, p))
        slopes = rng.normal(size=(p, 3))
        slopes /= np.linalg.norm(slopes, axis=0)
        signal = X @ slopes[:, 0] + 0.2 * X[:, 0] * (np.arange(len(X)) < n)
        y = {
            "regression": lambda: 5 + 1.5 * signal + rng.normal(size=len(X)),
            "count": lambda: rng.poisson(np.exp(1 + 0.5 * signal)).astype(float),
            "binary": lambda: (rng.random(len(X)) < expit(2 * signal)).astype(int),
            "classes": lambda: (2 * X @ slopes + rng.gumbel(size=(len(X), 3))).argmax(axis=1),
        }[task]()
        domain = np.array(["source"] * n + ["target"] * m, dtype=object)
        return Sites(task, X[: n + m], y[: n + m], domain, X[n + m :], y[n + m :])

    return make


@pytest.fixture
def warning():
    """The one warning of a model that has all the words given."""

    def find(model, *words):
        found = [text for text in model.assessment_.warnings if all(w in text for w in words)]
        assert len(found) == 1, model.assessment_.warnings
        return found[0]

    return find
