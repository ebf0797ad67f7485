"""A pickle holds no more of the rows than a file, and neither holds a model of a few rows."""

import copy
import io
import pickle
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import lautum
from lautum.cli import app

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")


def table(own):
    rng = np.random.default_rng(0)
    site = np.repeat(["mine", "north", "south"], [own, 90, 90])
    X = pd.DataFrame(rng.normal(size=(len(site), 2)), columns=["a", "b"]).assign(site=site)
    return X, (3 * np.sign(X["a"]) + rng.normal(size=len(site))).rename("y")


def regressor(first_stage="linear"):
    return lautum.TransferRegressor(
        target_domain="mine", domain_column="site", first_stage=first_stage
    )


def holds_any(contents, values):
    return any(v.tobytes() in contents or f"{v:.9f}"[:-1].encode() in contents for v in values)


def test_a_pickle_predicts_without_any_label_or_extreme():
    X, y = table(30)
    model = regressor("trees").fit(X, y)
    file = io.BytesIO()
    joblib.dump(model, file)
    values = np.r_[y, X["a"], X["b"], model.assessment_.left_out["prediction"]]
    for contents in (pickle.dumps(model), file.getvalue(), pickle.dumps(model.sources_)):
        assert not holds_any(contents, values) and b"leaf_count" not in contents
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
    for one in (model, copy.deepcopy(model), copy.copy(model)):
        np.testing.assert_array_equal(one.assessment_.left_out["label"].sort_index(), y[:30])
        assert one.sources_ is not None


@pytest.mark.parametrize(("rows", "groups"), [(1, None), (4, None), (12, 3)])
def test_a_model_of_under_five_rows_or_groups_is_not_saved(rows, groups, tmp_path):
    X, y = table(rows)
    model = regressor().fit(X, y, groups=groups and X.index // groups)
    with pytest.raises(ValueError, match=r"Cannot save a model of [14] target"):
        model.save(tmp_path / "model.lautum")
    with pytest.raises(ValueError, match="Cannot pickle"):
        pickle.dumps(model)
    assert not list(tmp_path.iterdir())
    np.testing.assert_array_equal(copy.deepcopy(model).predict(X), model.predict(X))


def test_a_model_of_five_rows_is_saved(tmp_path):
    regressor().fit(*table(5)).save(tmp_path / "model.lautum")
    assert lautum.load(tmp_path / "model.lautum").assessment_.target_rows == 5


def test_a_pickle_of_every_site_passes_over_a_tiny_one():
    X, y = table(1)
    fits = lautum.fit_sites(regressor(), X, y)
    with pytest.warns(lautum.LautumWarning, match="lacks the models of 'mine'"):
        contents = pickle.dumps(fits)
    assert not holds_any(contents, y.to_numpy())
    np.testing.assert_array_equal(pickle.loads(contents).predict(X[1:]), fits.predict(X[1:]))
    assert "mine" in copy.deepcopy(fits).models


def test_the_commands_write_no_tiny_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = table(3)
    X.assign(y=y).to_csv("all.csv", index=False)
    given = "all.csv --label y --domain site --first-stage linear"
    outputs = "--save m.lautum --save-sources s.lautum --report r.html"
    refused = CliRunner().invoke(app, f"fit {given} --target-domain mine {outputs}")
    assert refused.exit_code and [path.name for path in tmp_path.iterdir()] == ["all.csv"]
    saved = CliRunner().invoke(app, f"sites {given} --save models")
    assert "Passed over 'mine'" in saved.output
    assert {path.stem for path in Path("models").iterdir()} == {"north", "south", "new-site"}
