"""An outcome's extra parameters are fitted to the target through its own method."""

from dataclasses import replace

import numpy as np

import lautum
from lautum.outcomes.quantity import Quantity


def test_parameters_fitted_to_the_target_reach_the_saved_model(monkeypatch, tmp_path):
    def fitted_to_target(self, rows, worth, lent, scores):
        slope = np.polyfit(scores(self, rows)[:, 0], rows.labels, 1)[:1]
        return replace(self, parameters={"slope": slope})

    monkeypatch.setattr(Quantity, "fitted_to_target", fitted_to_target)
    monkeypatch.setattr(Quantity, "parameter_shapes", {"slope": (1,)})
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 2))
    y = X[:, 0] + rng.normal(0, 0.5, 60)
    lautum.TransferRegressor(first_stage="linear").fit(X, y).save(tmp_path / "model")
    outcome = lautum.load(tmp_path / "model")._predictor.model.outcome
    assert abs(outcome.parameters["slope"][0] - 1) < 0.2
