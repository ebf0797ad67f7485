"""Strategies, exposure, intervals, the extrapolation flag and units."""

import numpy as np
import pytest

from lautum import LautumWarning, TransferClassifier, TransferRegressor


@pytest.mark.parametrize(
    ("task", "chosen"),
    [
        ("regression", ["target_only"]),
        ("count", ["weighted"]),
        ("binary", ["two_stage"]),
        ("classes", ["fine_tune"]),
        ("regression", ["fine_tune", "target_only"]),
    ],
)
def test_only_the_chosen_strategies_have_a_share(sites, task, chosen):
    s = sites(task)
    model = s.fit(strategies=chosen)
    shares = model.assessment_.strategies.set_index("strategy")["share"]
    assert shares[chosen].sum() == pytest.approx(1)
    for baseline in ("target_only", "source_only"):
        assert next(iter(model.assessment_.baselines[baseline].values())).estimate > 0
    if chosen == ["target_only"]:
        np.testing.assert_allclose(model.predict(s.X_test), s.alone().predict(s.X_test), rtol=1e-4)


@pytest.mark.parametrize("weight", [0, 1e-12, 0.3, 1e12])
@pytest.mark.parametrize("task", ["regression", "binary"])
def test_a_fixed_source_weight_is_the_weighted_learner_alone(sites, task, weight):
    s = sites(task)
    model = s.fit(source_weight=weight, first_stage="linear")
    weighted = model.assessment_.strategies.set_index("strategy").loc["weighted"]
    assert weighted["share"] == pytest.approx(1)
    assert weighted["alpha"] == pytest.approx(30 / (30 + 300 * weight))
    assert list(model.assessment_.sources["source_weight"]) == [weight]
    assert 0.4 < s.estimate(model).estimate / s.loss(model) < 2.5


def test_exposure_scales_the_prediction_and_improves_the_rates(sites):
    s = sites("count")
    rng = np.random.default_rng(0)
    exposure = np.exp(rng.uniform(0, 6, 330))
    counts = rng.poisson(exposure * np.exp(0.5 * s.X[:, 0] - 2))
    model = s.estimator().fit(s.X, counts, sample_domain=s.domain, exposure=exposure)
    assert model.assessment_.warnings == []
    rates = model.predict(s.X_test, exposure=1)
    assert np.median(np.abs(np.log(rates) - (0.5 * s.X_test[:, 0] - 2))) < 0.1
    times = rng.uniform(1, 100, 1000)
    np.testing.assert_allclose(model.predict(s.X_test, exposure=times), rates * times)
    low, high = model.predict_interval(s.X_test, exposure=times).T
    assert ((low >= 0) & (low <= rates * times) & (rates * times <= high)).all()

    in_seconds = s.estimator().fit(s.X, counts, sample_domain=s.domain, exposure=exposure * 1e7)
    np.testing.assert_allclose(in_seconds.predict(s.X_test, exposure=1e7), rates, rtol=0.02)
    with pytest.raises(ValueError, match="fitted with an exposure"):
        model.predict(s.X_test)
    with pytest.raises(ValueError, match="row 1 has 0"):
        model.predict(s.X_test[:2], exposure=[1, 0])


@pytest.mark.parametrize("bad", [0, -2, np.nan, np.inf, "long"])
def test_an_exposure_that_is_not_positive_is_refused_by_row(sites, bad):
    s = sites("count")
    with pytest.raises(ValueError, match="positive number, but row 329 has"):
        s.estimator().fit(s.X, s.y, sample_domain=s.domain, exposure=[*[1] * 329, bad])


def test_an_exposure_needs_counts_and_a_fit_with_one(sites):
    s = sites("count")
    with pytest.raises(ValueError, match="counts only"):
        TransferRegressor().fit(s.X, s.y, exposure=2)
    with pytest.raises(ValueError, match="fitted without an exposure"):
        s.fit(first_stage="linear").predict(s.X, exposure=2)


def test_far_rows_are_flagged_and_no_prediction_is_held_in_silence(sites):
    s = sites()
    model = s.fit(first_stage="linear")
    assert not model.extrapolated(s.X).any()
    assert model.extrapolated(s.X_test).mean() < 0.05
    assert model.extrapolated(np.eye(8) * 10).all()
    corner = 2.4 * np.sign(model.coefficients_["estimate"].to_numpy()[1:])  # each value is ordinary
    rows = np.array([0 * corner, 3 * corner])
    with pytest.warns(LautumWarning, match="held to the range.*row 1"):
        assert model.predict(rows)[1] < s.y.max() + np.ptp(s.y)
    assert list(model.extrapolated(rows)) == [False, True]


@pytest.mark.parametrize(("level", "needed"), [(0.9, 9), (0.95, 19)])
def test_too_few_rows_for_an_interval_say_how_many_are_needed(sites, level, needed):
    s = sites(m=needed - 1)
    with pytest.raises(ValueError, match=f"needs at least {needed} target rows"):
        s.fit(level=level, first_stage="linear").predict_interval(s.X_test)
    low, high = sites(m=needed).fit(level=level, first_stage="linear").predict_interval(s.X).T
    assert (low < high).all()


def test_intervals_for_classes(sites):
    s = sites("binary")
    model = s.fit()
    low, high = model.predict_interval(s.X_test).T
    chance = model.predict_proba(s.X_test)[:, 1]
    assert ((low > 0) & (low < chance) & (chance < high) & (high < 1)).all()
    with pytest.raises(AttributeError, match='first_stage="linear"'):
        _ = model.coefficients_
    with pytest.raises(ValueError, match="two classes"):
        sites("classes").fit(first_stage="linear").predict_interval(s.X_test)


@pytest.mark.parametrize("first_stage", ["auto", "linear"])
def test_units_do_not_matter(sites, first_stage):
    s = sites()
    plain = s.fit(first_stage=first_stage)
    X = s.X
    y = s.y
    for unit, origin in [(1e-12, 0), (1e12, 0), (1, 1e9)]:
        s.X = X * unit + origin
        s.y = y * unit + origin
        model = s.fit(first_stage=first_stage)
        assert model.assessment_.warnings == []
        predicted = (model.predict(s.X_test * unit + origin) - origin) / unit
        assert np.abs(predicted - plain.predict(s.X_test)).mean() < 0.15
        risk = s.estimate(model).estimate / unit**2
        assert risk == pytest.approx(s.estimate(plain).estimate, rel=0.1)


@pytest.mark.parametrize("first_stage", ["auto", "linear"])
def test_with_no_usable_column_the_labels_alone_are_learned(sites, warning, first_stage):
    s = sites()
    s.X = np.tile([1.0, np.nan], (330, 1))
    model = s.fit(first_stage=first_stage)
    warning(model, "No column can be used")
    np.testing.assert_allclose(model.predict(s.X), s.y[s.target].mean(), atol=0.5)
    classifier = TransferClassifier(first_stage=first_stage).fit(s.X, np.arange(330) % 3 == 0)
    np.testing.assert_allclose(classifier.predict_proba(s.X)[:, 1], 1 / 3, atol=0.01)
