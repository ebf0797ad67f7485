"""Outliers and other units: found when they are there, and only then."""

import numpy as np
import pytest

from lautum.data.detectors.outliers import outlying_cells, outlying_labels
from lautum.data.detectors.scales import constant_sources, feature_factors, label_factor

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    "outliers", [[999], [99], [-999, 9999], [999, 1200], [-999] * 7, [1e300]], ids=str
)
def test_outlying_labels_are_found(outliers):
    labels = np.r_[outliers, np.random.default_rng(0).integers(3, 9, 30)].astype(float)
    assert list(outlying_labels(labels, np.zeros(len(labels)), 0)) == list(range(len(outliers)))


@pytest.mark.parametrize(
    ("draw", "counts"),
    [
        (lambda rng, n: rng.lognormal(0, 1, n), False),
        (lambda rng, n: rng.standard_t(3, n), False),
        (lambda rng, n: rng.exponential(100, n) * (rng.random(n) < 0.2), False),
        (lambda rng, n: rng.poisson(rng.gamma(0.2, 5, n)), True),
    ],
)
def test_long_tails_are_seldom_called_outliers(draw, counts):
    rng = np.random.default_rng(0)
    found = [
        len(outlying_labels(draw(rng, n).astype(float), np.zeros(n), 2 if counts else 0))
        for n in [6, 20, 80, 1000] * 100
    ]
    assert np.count_nonzero(found) <= 8


def test_a_count_is_no_outlier_when_its_exposure_explains_it():
    counts = np.r_[50_000.0, np.arange(20) % 9]
    exposure = np.r_[1e4, np.ones(20)]
    assert list(outlying_labels(counts, np.zeros(21), 2)) == [0]
    assert list(outlying_labels(counts, np.log(exposure), 2)) == []


def test_outlying_cells_are_told_from_sparse_columns_and_a_domains_own_values():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(2000, 5))
    table[:, 1] = rng.random(2000) < 0.1
    table[[5, 1234], 0] = 99999
    table[77, 1] = -9999
    table[9, 0] = np.nan
    table[:, 2] = 1e6 * (rng.random(2000) < 0.002)
    table[:30, 3] += 1e5
    domains = np.split(np.arange(2000), [30])
    found = outlying_cells(
        table, np.ones(5, bool), np.nanmin(table, 0), np.nanmax(table, 0), domains
    )
    assert {column: list(rows) for column, rows in found.items()} == {0: [5, 1234], 1: [77]}


@pytest.mark.parametrize("factor", [1e-6, 0.01, 40, 1000])
def test_a_change_of_the_labels_unit_is_measured(factor):
    labels = np.random.default_rng(0).normal(50, 10, 330)
    assert label_factor(labels[30:] * factor, labels[:30]) == pytest.approx(factor, rel=0.3)


def test_another_level_or_spread_is_no_change_of_unit():
    noise = np.random.default_rng(0).normal(size=330)
    for source in (1e4 + noise, 100 + 50 * noise, 5 * (100 + noise), 0 * noise):
        assert label_factor(source[30:], 100 + noise[:30]) == 1


def test_each_sources_columns_have_their_own_factor():
    rng = np.random.default_rng(0)
    table = np.column_stack([rng.normal(1.7, 0.1, 230), *rng.lognormal(0, 1, (3, 230))])
    target, *sources = np.split(np.arange(230), [30, 130])
    table[sources[0]] *= [100, 1, 40, 1]  # a skewed amount may honestly be 40 times larger
    table[sources[1]] *= [1, 1e-3, 1, np.nan]
    np.testing.assert_allclose(
        feature_factors(table, target, sources), [[100, 1, 1, 1], [1, 1e-3, 1, 1]]
    )


def test_a_small_source_without_a_rare_event_is_not_constant():
    labels = np.r_[np.zeros(20), np.ones(20), np.arange(400) % 50 == 0]
    assert constant_sources(labels, np.split(np.arange(400), [20, 40])) == [1]
