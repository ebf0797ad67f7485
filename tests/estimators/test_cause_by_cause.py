"""What is said or kept of one competing cause is not taken from another, and shows no row."""

import numpy as np
import pandas as pd
import pytest

import lautum
from lautum import LautumWarning, TransferSurvival

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")


def cohort(rows, seed=0):
    """Only cause 2 depends on the columns."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    latent = rng.exponential(2 / np.exp(np.outer(X["a"], [0, 1.5])))
    time, end = latent.min(axis=1), rng.uniform(0.5, 3, rows)
    event = (latent.argmin(axis=1) + 1) * (time <= end)
    return X, pd.DataFrame({"time": np.minimum(time, end), "event": event})


def linear(**parameters):
    return TransferSurvival(**{"horizon": 1, "first_stage": "linear", **parameters})


def test_saved_sources_forecast_the_ranking_of_the_cause_that_is_asked_for():
    X, y = cohort(450)
    site = np.arange(450) % 3
    y.loc[site == 0, "event"] = np.where(np.arange(150) < 10, np.nan, y["event"][site == 0])
    site = np.where(y["event"].isna(), 9, site)
    first = linear(target_domain=9).fit(X, y, sample_domain=site)
    asked = linear(target_domain=9, pos_label=2).fit(X, y, sample_domain=site)
    saved = linear(pos_label=2).fit(X[:10], summaries=[first.sources_])
    for name in ("concordance", "auc"):
        figures = [one.assessment_.metrics[name].estimate for one in (first, asked, saved)]
        assert figures[0] < 0.7 < 0.75 < figures[1]
        assert figures[2] == pytest.approx(figures[1])
