import numpy as np
import pandas as pd
import pytest

from lautum.files.formats import delimited
from lautum.files.reading import read_table
from lautum.files.streaming import TableStream
from lautum.support.findings import texts


def visits(sizes, seed=0):
    rng = np.random.default_rng(seed)
    rows = sum(sizes)
    return pd.DataFrame(
        {
            "city": np.repeat(["Lyon", "Oslo", "Porto"], sizes),
            "smoker": rng.choice(["yes", "no"], rows),
            "age": rng.integers(20, 80, rows),
            "cost": rng.uniform(1, 900, rows).round(2),
        }
    )


def summary(rows, label, how="sum"):
    return pd.DataFrame([{"city": label, **rows[["age", "cost"]].agg(how).round(1)}])


def read_both_ways(parts, path):
    pd.concat(parts).to_csv(path, index=False)
    table = read_table(path)
    stream = TableStream(path, chunk_rows=100)
    assert np.concatenate([chunk.lines for chunk in stream]).tolist() == table.lines.tolist()
    assert texts(stream.warnings) == texts(table.warnings)
    return table.frame["cost"].tolist(), texts(table.warnings)


@pytest.mark.parametrize("label", ["{} Total", "Subtotal", "Total for {}"])
@pytest.mark.parametrize("sizes", [(3, 1, 5), (700, 20, 900)])
def test_subtotals_are_left_out(label, sizes, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 1)
    rows = visits(sizes)
    parts = []
    for city, group in rows.groupby("city"):
        parts += [group, summary(group, label.format(city))]
    costs, [warning] = read_both_ways([*parts, summary(rows, "Grand Total")], tmp_path / "t")
    assert costs == rows["cost"].tolist()
    assert "left out 4 rows of totals" in warning


@pytest.mark.parametrize(
    "foot",
    [
        [("Total", "sum"), ("Average", "mean")],
        [("Mean", "mean"), ("TOTAL:", "sum")],
        [(None, "sum")],
    ],
)
def test_totals_and_averages_at_the_foot_are_left_out(foot, tmp_path):
    rows = visits((9, 9, 9))
    costs, [_] = read_both_ways([rows, *(summary(rows, *how) for how in foot)], tmp_path / "t")
    assert costs == rows["cost"].tolist()


@pytest.mark.parametrize(("label", "how"), [("Median", "median"), ("Total", "max")])
def test_a_summary_that_its_numbers_do_not_bear_out_is_kept_and_named(label, how, tmp_path):
    rows = visits((9, 9, 9))
    costs, [warning] = read_both_ways([rows, summary(rows, label, how)], tmp_path / "t")
    assert len(costs) == 28
    assert "--skip-line 29" in warning


@pytest.mark.parametrize("seed", range(20))
def test_categories_named_like_totals_are_data(seed, tmp_path):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "repair": rng.choice(["Total", "Partial", "Total loss"], 40),
            "rating": rng.choice(["Good", "Average", "Below average", "Max"], 40),
            "visits": rng.integers(0, 3, 40),
            "year": 2024,
            "cost": rng.integers(1, 4, 40),
        }
    )
    rows = rows.mask(rng.random(rows.shape) < 0.1).fillna({"cost": 1})
    assert read_both_ways([rows], tmp_path / "t") == (rows["cost"].tolist(), [])
