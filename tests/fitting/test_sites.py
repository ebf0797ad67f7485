"""What the default learns from how the sources differ, on simulations where the truth is known."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from lautum import TransferRegressor
from lautum.sources.differences.random_effects import Pieces

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
SLOPES = np.array([1.0, -1.0, 1.0, 0.5])


def site(rng, rows, slopes=SLOPES, noise=0.5):
    X = rng.normal(size=(rows, len(SLOPES)))
    return X, X @ slopes + np.sin(2 * X[:, 1]) + noise * rng.normal(size=rows)


def fit(target, sources, **options):
    X, y = (np.concatenate(side) for side in zip(target, *sources, strict=True))
    domain = np.repeat(np.arange(1 + len(sources)), [len(y) for _, y in (target, *sources)])
    return TransferRegressor(target_domain=0, n_jobs=1, **options).fit(X, y, sample_domain=domain)


def error(model, rows):
    return np.mean((model.predict(rows[0]) - rows[1]) ** 2)


def test_it_learns_which_slope_varies_between_sites():
    rng = np.random.default_rng(0)
    ratios = []
    for _ in range(3):
        own, *theirs = SLOPES + np.outer([1.5, *rng.normal(0, 1.5, 8)], [1, 0, 0, 0])
        target = site(rng, 12, own)
        test = site(rng, 1000, own)
        sources = [site(rng, 80, slopes) for slopes in theirs]
        learned, fixed = (fit(target, sources, first_stage=name) for name in ("auto", "trees"))
        ratios.append(error(learned, test) / error(fixed, test))
    assert np.mean(ratios) < 0.9


def test_like_sources_narrow_the_interval_and_the_local_figure_is_kept():
    rng = np.random.default_rng(1)
    target = site(rng, 20)
    sources = [site(rng, 120) for _ in range(6)]
    model = fit(target, sources)
    assessment = model.assessment_
    ours = assessment.metrics["squared_error"]
    local = assessment.left_out_metrics["squared_error"]
    assert ours.low < error(model, site(rng, 2000)) < ours.high
    assert ours.high / ours.low < 0.7 * local.high / local.low
    rows = assessment.left_out
    assert local.estimate == pytest.approx(np.mean((rows["label"] - rows["prediction"]) ** 2))
    assert assessment.to_dict()["left_out_metrics"]["squared_error"]["high"] == local.high

    quick = fit(target, sources, first_stage="trees").assessment_
    assert quick.metrics == quick.left_out_metrics


@pytest.mark.parametrize("unlike", [{"noise": 3.0}, {"slopes": -SLOPES}], ids=["noise", "slopes"])
def test_a_target_unlike_every_source_is_followed(unlike):
    rng = np.random.default_rng(2)
    misses = []
    ratios = []
    for _ in range(4):
        target = site(rng, 40, **unlike)
        test = site(rng, 2000, **unlike)
        model = fit(target, [site(rng, 80) for _ in range(4)])
        misses.append(model.assessment_.metrics["squared_error"].estimate / error(model, test))
        ratios.append(error(model, test) / error(fit(target, []), test))
    assert 0.7 < np.mean(misses) < 1.4
    assert np.mean(ratios) < 1.1


def test_sources_that_found_nothing_are_not_called_worth_borrowing():
    """On a noisy target they seem to help, since they predict nothing but the level."""
    rng = np.random.default_rng(6)
    verdicts = []
    for _ in range(12):
        target, *sources = (site(rng, rows, noise=30) for rows in (20, 300, 300))
        verdicts.append(fit(target, sources, first_stage="trees").assessment_.verdict)
    assert "borrow" not in verdicts


def test_a_rows_label_has_no_part_in_its_left_out_prediction():
    """The trees that see the target would follow it."""
    rng = np.random.default_rng(3)
    X, y = site(rng, 30)
    sources = [site(rng, 100) for _ in range(3)]
    moved = y + 2 * (np.arange(30) == 7)
    before, after = (fit((X, labels), sources) for labels in (y, moved))
    left_out = (model.assessment_.left_out["prediction"][7] for model in (before, after))
    assert abs(np.subtract(*left_out)) < 0.03
    assert after.predict(X[7:8]) - before.predict(X[7:8]) > 0.06


def test_the_random_effects_gradient_is_that_of_its_evidence(monkeypatch):
    seen = []
    objective = Pieces._negative_log_posterior
    monkeypatch.setattr(
        Pieces, "_negative_log_posterior", lambda *given: seen.append(given) or objective(*given)
    )
    rng = np.random.default_rng(4)
    fit(site(rng, 10), [site(rng, 60, SLOPES * rng.normal(1, 0.3)) for _ in range(3)])
    pieces = seen[0][0]
    logs = rng.normal(0, 0.3, len(seen[0][1]))
    numeric = approx_fprime(logs, lambda at: objective(pieces, at)[0], 1e-3)
    assert objective(pieces, logs)[1] == pytest.approx(numeric, abs=0.03)


@pytest.mark.parametrize(
    ("sigma", "zeros", "long"), [(0.3, 0, False), (1, 0, True), (1.5, 0, True), (1, 0.8, True)]
)
def test_costs_are_warned_of(sigma, zeros, long):
    rng = np.random.default_rng(5)
    target, source = (
        (rng.normal(size=(rows, 2)), rng.lognormal(0, sigma, rows) * (rng.random(rows) >= zeros))
        for rows in (20, 1000)
    )
    said = fit(target, [source], first_stage="linear").assessment_.warnings
    assert any("long tail" in text for text in said) == long
