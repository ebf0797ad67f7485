"""Each experiment, with fewer repeats, shows what its figure claims."""

import csv
from functools import cache

import numpy as np
import pytest

from lautum import experiments

EFFORTS = {"table-1": 0.15, "transfer-aic": 0.08, "gamma": 0.15, "double-descent": 0.3}

# From a separate implementation: linear regression over 40,000 data sets, and random features over
# 20. Each is the panel's position, the curve, and its values.
GAMMAS = [0.01, 0.1, 0.8, 3, 10, 1e4]
LINEAR_REGRESSION = [
    (0, [0.009, 0.071, 0.143, 0.127, 0.112, 0.103]),
    (1, [0.14, 0.96, 2.46, 3.29, 4.05, 5.22]),
    (2, [6.86, 5.87, 3.14, 1.81, 1.30, 1.05]),
    (3, [8.87, 7.99, 6.13, 5.58, 5.81, 6.72]),
]
RANDOM_FEATURES = [
    (0, "Gibbs draw", [1.02, 0.81, 0.65, 0.67, 0.90, 1.14, 0.84, 0.41, 0.29, 0.27]),
    (1, "posterior mean", [1.02, 0.81, 0.64, 0.65, 0.87, 1.13, 0.86, 0.36, 0.21, 0.18]),
    (1, "Gibbs draw", [1.02, 0.83, 0.71, 0.80, 1.21, 2.13, 3.34, 10.8, 42.0, 94.5]),
    (2, "BIC+", [438, 247, 111, 53.1, 24.9, 9.58, 4.56, 1.78, 1.12, 1.00]),
    (3, "BIC+", [4.32, 2.82, 1.95, 1.79, 1.86, 1.98, 2.12, 2.50, 3.05, 3.42]),
]


@cache
def panels(name):
    shares = []
    result = experiments.compute(name, effort=EFFORTS.get(name, 0.15), advance=shares.append)
    assert sum(shares) == pytest.approx(1)
    return result


def means(curve):
    return np.array([mean for mean, _ in curve.simulation])


@pytest.mark.parametrize("name", [name for name in experiments.TITLES if name != "transfer-aic"])
def test_theory_agrees_with_simulation(name):
    both = [c for panel in panels(name) for c in panel.curves if c.theory and c.simulation]
    assert both
    for curve in both:
        errors = np.array(curve.simulation)[:, 1]
        assert (np.abs(means(curve) - curve.theory) <= 5 * errors + 1e-12).all(), curve.label


@pytest.mark.parametrize(("position", "table"), LINEAR_REGRESSION)
def test_linear_regression_agrees_with_the_reference_table(position, table):
    panel = panels("gamma")[position]
    at = [panel.x.index(gamma) for gamma in GAMMAS]
    curve = panel["Gibbs draw"]
    rounding = 0.0005 if position == 0 else 0.005
    found, errors = np.array(curve.simulation)[at].T
    # The table has noise of its own, which at small gamma is as large as ours.
    assert (np.abs(found - table) <= 4 * errors + 3 * rounding).all()
    assert np.array(curve.theory)[at] == pytest.approx(table, rel=0.01, abs=3 * rounding)


@pytest.mark.parametrize(("position", "label", "table"), RANDOM_FEATURES)
def test_random_features_agree_with_the_reference_table(position, label, table):
    found, errors = np.array(panels("double-descent")[position][label].simulation).T
    both_errors = errors * (1 + EFFORTS["double-descent"]) ** 0.5
    assert (np.abs(found - table) <= 4 * both_errors + 0.005).all()


def test_the_classical_criteria_choose_the_peak_and_the_gibbs_ones_the_widest_model():
    risks, _, criteria, _ = panels("double-descent")
    assert risks.x[2 + means(risks["Gibbs draw"])[2:].argmax()] == 200
    chosen = {curve.label: criteria.x[means(curve).argmin()] for curve in criteria.curves}
    assert chosen == {"AIC": 200, "BIC": 200, "AIC+": 2000, "BIC+": 2000, "BIC-": 2000}


def test_the_left_out_estimate_follows_a_draws_test_error():
    for risks in panels("double-descent")[:2]:
        estimate = risks["a draw's left-out estimate"]
        assert estimate.theory is None
        assert means(estimate) == pytest.approx(means(risks["Gibbs draw"]), rel=0.25)


def test_theorem_1_needs_independent_sets():
    copied = panels("identities")[1]
    formula = copied["weighted (Theorem 1)"].theory
    true = means(copied["weighted, its true error"])
    assert formula[0] == pytest.approx(true[0], rel=0.05)
    assert formula[-1] < true[-1] / 2


def test_the_shift_moves_the_excess_risk_alone():
    gaps, risks = (panel for panel in panels("mean-estimation") if "shift" in panel.title)
    for learner in ("weighted", "two-stage"):
        assert np.ptp(gaps[learner].theory) == 0
        assert risks[learner].theory[0] < risks["target only"].theory[0] < risks[learner].theory[-1]


def test_borrowing_wins_where_the_laws_are_far_apart():
    divergences, _, risks = panels("zero-bias")
    assert min(curve.theory[0] for curve in divergences.curves) > 10
    assert (means(risks["two-stage"]) < means(risks["target only"])).all()


def test_every_bound_is_above_the_true_error():
    for panel in panels("bounds"):
        truth, *bounds = panel.curves
        assert all((np.array(bound.theory) > truth.theory).all() for bound in bounds)


def test_the_trace_is_too_small_on_few_rows_and_leave_one_out_is_not():
    squared = panels("transfer-aic")[0]
    trace = means(squared["transfer AIC"])
    left_out = means(squared["leave-one-out"])
    assert trace[0] < 0.45 < 0.7 < left_out[0]
    assert trace[-1] == pytest.approx(left_out[-1], rel=0.1)


def test_the_table_holds_every_point(tmp_path):
    drawn = panels("double-descent")
    figure, table = experiments.write("double-descent", drawn, tmp_path)
    assert figure.read_bytes().startswith(b"\x89PNG")
    with table.open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == sum(len(panel.x) * len(panel.curves) for panel in drawn)
    last = drawn[-1].curves[-1]
    written = [float(rows[-1][name]) for name in ("theory", "simulation", "standard_error")]
    assert written == pytest.approx([last.theory[-1], *last.simulation[-1]])
    assert {row["theory"] for row in rows if row["curve"] == "AIC"} == {""}
