import numpy as np
import pytest

from lautum.data.detectors.copies import copies_in_sources
from lautum.data.detectors.repeats import near_repeats, repeated_rows

pytestmark = pytest.mark.filterwarnings("error")


def copies(target, source):
    """Of tables whose last column is the label; both results count from their own table's start."""
    table = np.vstack([target, source])
    m = len(target)
    rows = np.arange(len(table))
    is_number = np.ones(table.shape[1] - 1, dtype=bool)
    found, originals = copies_in_sources(
        table[:, :-1], table[:, -1], is_number, rows[:m], [rows[m:]]
    )
    return list(found - m), list(originals)


ROUNDINGS = {
    "none": lambda X: X,
    "single precision": lambda X: X.astype(np.float32),
    "two decimals": lambda X: X.round(2),
    "whole numbers": np.rint,
    "halves up": lambda X: np.floor(X * 10 + 0.5) / 10,
    "three digits": np.vectorize(lambda value: float(f"{value:.3g}")),
}


@pytest.mark.parametrize("rounded", ["copy", "source", "target"])
@pytest.mark.parametrize("name", ROUNDINGS)
def test_exactly_the_copies_are_found_however_they_were_rounded(name, rounded):
    rng = np.random.default_rng(0)
    shorten = ROUNDINGS[name]
    table = (rng.normal(size=(540, 9)) * [1, 1, 2, 3, 5, 10, 30, 100, 5]).round(4)
    table[rng.random(540) < 0.2, 1] = np.nan
    target = table[:40]
    source = table[40:]
    source[100:120] = shorten(target[20:]) if rounded == "copy" else target[20:]
    found = copies(
        shorten(target) if rounded == "target" else target,
        shorten(source) if rounded == "source" else source,
    )
    assert found == (list(range(100, 120)), list(range(20, 40)))


def test_a_single_copy_is_found_among_a_sources_own_duplicates():
    table = np.random.default_rng(0).normal(size=(430, 8))
    table[30:80] = table[80:130]
    table[429] = table[3]
    assert copies(table[:30], table[30:]) == ([399], [3])


def test_copies_may_lack_a_column_that_their_source_lacks():
    table = np.random.default_rng(0).normal(size=(100, 6))
    table[30:60] = table[:30]
    table[30:, 2] = np.nan
    assert copies(table[:30], table[30:])[0] == list(range(30))


def test_copies_are_found_across_chunks_of_rows():
    rng = np.random.default_rng(0)
    target = rng.normal(size=(700, 4))
    source = rng.normal(size=(70_000, 4))
    source[::100] = target
    assert copies(target, source) == (list(range(0, 70_000, 100)), list(range(700)))


def test_copies_are_found_among_many_coarse_columns():
    table = np.random.default_rng(0).integers(0, 2, (330, 40)).astype(float)
    table[30:60] = table[:30]
    assert copies(table[:30], table[30:])[0] == list(range(30))


HONEST = {
    "few binary": lambda rng, n: rng.integers(0, 2, (n, 6)),
    "more binary": lambda rng, n: rng.integers(0, 2, (n, 15)),
    "scores": lambda rng, n: rng.integers(1, 6, (n, 6)),
    "one-hot": lambda rng, n: np.eye(8)[rng.integers(0, 8, (n, 4))].reshape(n, -1),
    "sparse": lambda rng, n: rng.random((n, 200)) < 0.01,
    "one decimal": lambda rng, n: rng.normal(size=(n, 3)).round(1),
    "one dimension": lambda rng, n: rng.normal(size=(n, 1)) * np.linspace(1, 2, 50),
    "clusters": lambda rng, n: rng.normal(size=(n, 6)) + 50 * rng.integers(0, 3, (n, 1)),
}


@pytest.mark.parametrize("name", HONEST)
def test_chance_matches_are_neither_copies_nor_repeats(name):
    for seed, (m, n) in enumerate([(20, 100), (30, 300), (80, 3000), (400, 1000)]):
        table = HONEST[name](np.random.default_rng(seed), m + n).astype(float)
        assert copies(table[:m], table[m:]) == ([], [])
        assert repeated_rows(table[:m]) is None
        assert near_repeats(table[:m], np.ones(table.shape[1], dtype=bool)) is None


def test_columns_that_only_restate_a_category_make_no_copies():
    rng = np.random.default_rng(0)
    table = rng.integers(0, 2, (500, 40))[rng.zipf(1.3, 1080) % 500].astype(float)
    assert copies(table[:80], table[80:]) == ([], [])


def test_repeats_point_to_their_first_row():
    table = np.random.default_rng(0).normal(size=(12, 5))
    table[2, 1] = np.nan
    assert list(repeated_rows(np.repeat(table, 2, axis=0))) == list(np.arange(24) // 2 * 2)
    assert repeated_rows(np.vstack([table, table[:1]])) is None


def test_near_repeats_are_found_in_any_units():
    rng = np.random.default_rng(0)
    table = np.tile(rng.normal(size=(20, 6)), (3, 1)) + rng.normal(0, 0.03, (60, 6))
    first = near_repeats(table * 10.0 ** np.arange(6), np.ones(6, dtype=bool))
    assert list(first) == list(np.arange(60) % 20)
