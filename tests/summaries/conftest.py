import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import lautum
from lautum.api import training

WARDS = np.array(["north", "south", "east"])


def _site(rows, task="regression", seed=0, classes=2):
    """A table with two numbers and a category, and labels from one known linear model."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.normal(60, 10, rows),
            "dose": rng.uniform(0, 4, rows),
            "ward": rng.choice(WARDS, rows),
        }
    )
    raw = (0.08 * (X["age"] - 60) - 0.5 * (X["dose"] - 2) + (X["ward"] == "south")).to_numpy()
    if task == "regression":
        y = raw + rng.normal(0, 0.5, rows)
    elif task == "count":
        y = rng.poisson(np.exp(raw / 2))
    elif classes == 2:
        y = (rng.random(rows) < expit(raw)).astype(int)
    else:
        chances = softmax(np.outer(raw, np.linspace(-1, 1, classes)), axis=1)
        y = (rng.random((rows, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    return X, pd.Series(y, name="y")


def _estimator(task="regression", **options):
    options = {"first_stage": "linear", **options}
    if task == "classification":
        return lautum.TransferClassifier(**options)
    return lautum.TransferRegressor(loss="poisson" if task == "count" else "squared", **options)


@pytest.fixture(scope="session")
def site():
    return _site


@pytest.fixture(scope="session")
def fitted():
    """Fit, leaving the warnings to the assessment."""

    def fit(X, y, summaries, task="regression", fit_options=None, **options):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", lautum.LautumWarning)
            return _estimator(task, **options).fit(X, y, summaries=summaries, **fit_options or {})

    return fit


class _Stop(Exception):
    pass


@pytest.fixture(scope="session")
def aligned(fitted):
    """The data and the sources as they reach the fit proper, which is not run."""

    def stop(data, stage, settings):
        raise _Stop(data, stage.sources)

    def align(*arguments, **options):
        with pytest.MonkeyPatch.context() as patch, pytest.raises(_Stop) as stopped:
            patch.setattr(training, "TargetFit", stop)
            fitted(*arguments, **options)
        return stopped.value.args

    return align


@pytest.fixture(scope="session")
def source_raw(aligned):
    """The pooled sources' raw predictions for the target's rows, under a ridge or none."""

    def raw(*arguments, penalty=None, **options):
        data, sources = aligned(*arguments, **options)
        slopes = sources.pooled.slopes(penalty=penalty)
        own = data.rows.take(data.is_target)
        features = sources.encoder.features(own.inputs[np.argsort(own.position)])
        return np.squeeze(features @ slopes + sources.pooled.intercept(slopes))

    return raw


@pytest.fixture(scope="session")
def assert_same_summary():
    def check(one, other):
        assert (one.rows, one.columns, one.classes) == (other.rows, other.columns, other.classes)
        for part in ("encoder", "moments"):
            for name, value in vars(getattr(one.content, part)).items():
                expected = getattr(getattr(other.content, part), name)
                np.testing.assert_allclose(value, expected, rtol=1e-9, atol=1e-8, err_msg=name)

    return check
