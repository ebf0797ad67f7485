import re

import pytest
from sklearn.metrics import root_mean_squared_error
from typer.testing import CliRunner

from lautum import TransferRegressor
from lautum.cli import app
from lautum.cli.demo.penguins import FEATURES, LABEL, TARGET, WEIGHED, split


def test_the_hidden_birds_are_the_targets_and_are_never_fitted():
    known, hidden = split(0)
    assert known.index.intersection(hidden.index).empty
    assert len(known) + len(hidden) == 342
    assert set(hidden["species"]) == {TARGET}
    assert (known["species"] == TARGET).sum() == WEIGHED
    assert set(split(1)[1].index) != set(hidden.index)


def test_predicted_and_true_errors_are_those_of_real_fits():
    result = CliRunner().invoke(app, ["demo", "--seed", "3"], catch_exceptions=False)
    assert result.exit_code == 0
    assert "CC0" in result.stdout
    assert max(map(len, result.stdout.splitlines())) <= 80
    known, hidden = split(3)
    own = known[known["species"] == TARGET]
    models = {
        "Lautum": TransferRegressor(target_domain=TARGET).fit(
            known[FEATURES], known[LABEL], sample_domain=known["species"]
        ),
        "Target only": TransferRegressor().fit(own[FEATURES], own[LABEL]),
    }
    found = models["Lautum"].assessment_
    figures = {"Lautum": found.metrics, "Target only": found.baselines["target_only"]}
    for name, model in models.items():
        line = re.search(rf"^{name} +(\d+) \(.*\) +(\d+) ", result.stdout, re.MULTILINE)
        predicted = figures[name]["root_mean_squared_error"].estimate
        true = root_mean_squared_error(hidden[LABEL], model.predict(hidden[FEATURES]))
        assert float(line[1]) == pytest.approx(predicted, abs=5)
        assert float(line[2]) == pytest.approx(true, abs=0.5)
