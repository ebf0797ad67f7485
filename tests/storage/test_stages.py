"""A first stage of the user's own is stored safely, or refused by name."""

import numpy as np
import pytest
from sklearn.base import is_classifier
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import HuberRegressor, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import lautum
from lautum import TransferClassifier, TransferRegressor
from lautum.outcomes import outcome_for
from lautum.stages import stage_for
from lautum.storage import estimators as stages
from lautum.storage.codec import Reader, Writer
from lautum.storage.records import each_record

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning", "ignore::FutureWarning")


def read(node, arrays):
    stored = Reader(memoryview(arrays), lambda record: record).read_all(node)
    return each_record(stored, lambda record: stages.ESTIMATORS[0].build(record.fields))


def through_a_file(stage):
    writer = Writer(stages.ESTIMATORS)
    node = writer.write(stages.stored_estimator(stage))
    return stages.restored_estimator(read(node, b"".join(writer.arrays)))


@pytest.mark.parametrize("name", stages._PLAIN)
def test_each_listed_class_gives_the_same_outputs(name, wards):
    X = wards.numbers
    y = (wards.y > 0) + int(name == "GammaRegressor")  # which takes no zero
    stage = stages._plain_class(name)()
    stage.set_params(**{"PCA": {"whiten": True}, "MinMaxScaler": {"clip": True}}.get(name, {}))
    stage.set_params(**{"LogisticRegressionCV": {"cv": 2}}.get(name, {}))
    restored = through_a_file(stage.fit(X, y))
    task = ("classification", np.array([0, 1])) if is_classifier(stage) else ("regression", None)
    np.testing.assert_array_equal(
        *(stage_for(one).outputs(3 * X, outcome_for(*task)) for one in (restored, stage))
    )
    assert restored.get_params() == stage.get_params()


def test_what_a_stage_knows_of_each_row_is_left_out(wards, tmp_path):
    stage = make_pipeline(HuberRegressor(), memory=str(tmp_path)).fit(wards.numbers, wards.y)
    restored = through_a_file(stage)
    assert len(stage[0].outliers_) == len(wards.y)
    assert not hasattr(restored[0], "outliers_")
    assert restored.memory is None


@pytest.mark.parametrize("form", ["predictor", "frozen", "transformer"])
def test_a_model_with_its_own_stage_round_trips(form, wards, tmp_path):
    X = wards.numbers
    y = np.where(wards.y > 0, "well", "ill")
    steps = [("scale", StandardScaler()), ("skip", "passthrough"), ("turn", PCA(2))]
    stage = Pipeline(steps).set_output(transform="pandas")
    if form != "transformer":
        stage = make_pipeline(stage, LogisticRegression(tol=1e-5))
    if form == "frozen":
        stage = FrozenEstimator(stage.fit(X[30:], y[30:]))
    model = TransferClassifier(target_domain="ours", first_stage=stage)
    model.fit(X, y, sample_domain=wards.site).save(tmp_path / "model.lautum")
    loaded = lautum.load(tmp_path / "model.lautum")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    np.testing.assert_array_equal(loaded.predict_interval(X), model.predict_interval(X))
    assert repr(loaded) == repr(model)
    loaded.fit(X, y, sample_domain=wards.site)
    np.testing.assert_allclose(loaded.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    ("stage", "name"),
    [
        (KNeighborsRegressor(), "KNeighborsRegressor"),
        (make_pipeline(FunctionTransformer(np.tanh), Ridge()), "FunctionTransformer"),
        (FrozenEstimator(RandomForestRegressor(2).fit([[0, 0]], [0])), "RandomForestRegressor"),
        (type("Ridge", (Ridge,), {})(), "Ridge"),
    ],
)
def test_any_other_stage_is_refused_by_name(stage, name, wards, tmp_path):
    model = TransferRegressor(target_domain="ours", first_stage=stage)
    model.fit(wards.numbers.to_numpy(), wards.y, sample_domain=wards.site)
    with pytest.raises(ValueError, match=f"Cannot save the first stage {name}:"):
        model.save(tmp_path / "model.lautum")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "stage",
    [
        stages.StoredEstimator("FunctionTransformer"),
        stages.StoredEstimator("Ridge", fitted={"predict": 1}),
        stages.StoredEstimator("Pipeline", {"memory": "."}, steps=(("a", None),)),
        stages.StoredEstimator("Backbone", {"name": "a", "trust_remote_code": True}),
    ],
)
def test_a_file_cannot_ask_for_more_than_is_listed(stage):
    node = Writer(stages.ESTIMATORS).write(stage)
    with pytest.raises(ValueError, match="not one that can be saved"):
        read(node, b"")
