"""A new member of the first stage, written here as it would be in a file of its own."""

import io
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import lautum
from lautum.cli import app
from lautum.features.link_predictor import LinkPredictor, Term
from lautum.features.recoding import Recoded
from lautum.sources import members
from lautum.sources.members.member import Member
from lautum.support.arrays import Array

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")


@dataclass(frozen=True)
class Wave(Member):
    """The sinusoid in the first column that fits the sources best."""

    frequency: float
    intercept: Array  # (outputs,)
    amplitudes: Array  # (2, outputs)

    stored_name = "Wave"
    disclosure = "A sinusoid in the first column."
    share = 0.7
    width = 2

    @classmethod
    def suits(cls, data):
        return data.work.columns[0].kind == "number" and data.work.outcome.loss.is_quadratic

    @classmethod
    def fit(cls, data):
        fits = []
        for frequency in np.linspace(1, 30, 291):
            phase = frequency * data.rows.inputs[:, 0]
            design = np.column_stack([np.ones(len(phase)), np.sin(phase), np.cos(phase)])
            found, squares, *_ = np.linalg.lstsq(design, data.rows.labels[:, None])
            fits.append((squares[0], cls(float(frequency), found[0], found[1:])))
        return min(fits, key=lambda fit: fit[0])[1]

    def features(self, coded):
        phase = self.frequency * coded[:, 0]
        return np.nan_to_num(np.column_stack([np.sin(phase), np.cos(phase)]))

    def predictor(self, base):
        return LinkPredictor(self.intercept, (Term(self, self.amplitudes),))


def run(*arguments):
    result = CliRunner().invoke(app, list(arguments), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_a_new_member_is_fitted_blended_saved_and_recoded(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"hour": rng.uniform(-3, 3, 500), "load": rng.normal(size=500)})
    table["y"] = 2 * np.sin(20 * table["hour"]) + rng.normal(0, 0.3, 500)
    table[:20].to_csv("target.csv", index=False)
    table[20:170].to_csv("source.csv", index=False)
    # Columns are sorted by name, so one more moves "hour" from the place where it was fitted.
    table["age"] = rng.normal(size=500)
    table[:20].to_csv("wider.csv", index=False)
    table[170:].to_csv("new.csv", index=False)
    new = table[170:]

    def predictions(target, source, *flags):
        run("fit", target, "--source", source, "--label", "y", "--save", "model.lautum", *flags)
        return pd.read_csv(io.StringIO(run("predict", "model.lautum", "new.csv")))["prediction"]

    def error(predicted):
        return np.mean((predicted.to_numpy() - new["y"]) ** 2)

    without = predictions("target.csv", "source.csv")
    members.KINDS.append(Wave)  # the one line of registration
    request.addfinalizer(members.KINDS.pop)

    from_rows = predictions("target.csv", "source.csv", "--save-sources", "sources.lautum")
    assert error(from_rows) < 0.3 * error(without)
    loaded = lautum.load("model.lautum").predict(new[["hour", "load"]])
    np.testing.assert_allclose(loaded, from_rows, atol=1e-5)

    blend = lautum.load("sources.lautum").parts[0].source_models.blend
    assert blend.members[-1].frequency == pytest.approx(20)
    assert blend.weights == pytest.approx([0, 0.3, 0.7])
    assert error(predictions("wider.csv", "sources.lautum")) < 0.3 * error(without)
    assert any(
        isinstance(one, Recoded) for one in lautum.load("model.lautum")._predictor.model.maps
    )
    for file in ("sources.lautum", "model.lautum"):
        assert Wave.disclosure in run("inspect", file)
