"""Sources that do not fit in memory. The limit is lowered, so that small files pass it."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import lautum
from lautum.api.from_files import capacity
from lautum.api.from_files.fitting import read_files
from lautum.api.from_files.roles import Roles
from lautum.cli import app
from lautum.files.options import ReadOptions
from lautum.support import memory
from lautum.support.errors import InputError
from lautum.support.findings import texts

ROOM = 4000


@pytest.fixture(autouse=True)
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table(np.full(20, 3), seed=1).assign(site="mine").to_csv("mine.csv", index=False)


@pytest.fixture
def little_room(monkeypatch):
    monkeypatch.setattr(capacity, "surely_fit", lambda cells, size: False)
    monkeypatch.setattr(capacity, "rows_that_fit", lambda size, columns: ROOM + 20)


def table(site, seed=0):
    """A higher dose lowers the label within a site, but sites with higher doses lie higher."""
    rng = np.random.default_rng(seed)
    dose = rng.normal(site / 2).round(2)
    age = rng.normal(size=len(site)).round(2)
    y = (1.2 * site - dose + np.sin(2 * age) + rng.normal(size=len(site))).round(2)
    names = np.char.add("s", site.astype(str))
    return pd.DataFrame({"dose": dose, "age": age, "y": y, "site": names})


def numbered(site):
    return table(site).assign(age=np.arange(len(site)))


def read(*sources, data="mine.csv", **roles):
    roles = Roles(labels={"label": "y"}, **{"domain": "site"} | roles)
    return read_files(Path(data), list(map(Path, sources)), ReadOptions(), roles, {})[1]


def run(arguments):
    result = CliRunner().invoke(app, arguments.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def test_a_sampled_file_predicts_as_well_as_its_rows_in_memory(monkeypatch):
    table(np.repeat(np.arange(6), 5000)).to_csv("big.csv", index=False)
    new = table(np.full(4000, 3), seed=2)
    losses = []
    for limit in (2**30, 12_000_000):
        monkeypatch.setattr(capacity, "usable_memory", lambda limit=limit: limit)
        said = run("fit mine.csv --source big.csv --label y --domain site --save m").stderr
        assert ("of the sources' 30,000 rows" in said) == (limit < 2**30)
        model = lautum.load("m")
        assert len(model.assessment_.sources) == 6
        losses.append(np.mean((model.predict(new[["dose", "age"]]) - new["y"]) ** 2))
    assert losses[1] < 1.02 * losses[0]


@pytest.mark.parametrize("name", ["big.csv", "big.csv.gz", "big.parquet"])
def test_a_sorted_file_is_sampled_fairly_and_keeps_its_sites_and_lines(little_room, name):
    rows = numbered(np.repeat(np.arange(4), [30_000, 10_000, 600, 7]))
    is_parquet = name.endswith("parquet")
    rows.to_parquet(name) if is_parquet else rows.to_csv(name, index=False)
    given = read(name)
    drawn = given.X["age"][20:].to_numpy(int)
    sizes = given.sample_domain.value_counts()
    assert len(drawn) == pytest.approx(ROOM, rel=0.05)
    assert (sizes["mine"], sizes["s3"]) == (20, 7)
    assert sizes["s2"] == pytest.approx(ROOM / 16, rel=0.2)
    np.testing.assert_allclose(np.bincount(drawn // 10_000)[:4], 3743 / 4, rtol=0.1)
    np.testing.assert_array_equal(given.y.first[20:], rows["y"][drawn])
    assert given.sample_weight is None
    place = f"row {drawn[980] + 1}" if is_parquet else f"line {drawn[980] + 2}"
    assert given.name_row(1000) == f"{name}, {place}"
    assert f"{len(drawn):,} of the sources' 40,607 rows" in texts(given.notes)[0]
    pd.testing.assert_frame_equal(read(name).X, given.X)


def test_sources_share_the_room_and_a_folder_is_one_site(little_room):
    rows = table(np.zeros(30_000, int)).drop(columns="site")
    Path("parts").mkdir()
    rows[:20_000].to_parquet("parts/a.parquet")
    rows[:0].to_csv("parts/b.csv", index=False)
    rows[:1].to_csv("parts/c.csv", index=False)
    rows[20_000:].to_csv("other.csv", index=False)
    given = read("parts", "other.csv")
    sizes = given.sample_domain.value_counts()
    np.testing.assert_allclose(sizes[["parts", "other"]], [ROOM * 2 / 3, ROOM / 3], rtol=0.08)
    assert texts(given.warnings) == ["parts/b.csv has a header but no rows."]
    with pytest.raises(InputError, match=r"b\.csv has a header but no rows"):
        read("parts/b.csv", "other.csv")


def test_a_partitioned_folder_keeps_its_sites(little_room):
    table(np.repeat(np.arange(3), [20_000, 5000, 30])).to_parquet("big", partition_cols=["site"])
    sizes = read("big").sample_domain.value_counts()
    np.testing.assert_allclose(sizes[["s0", "s1", "s2"]], [3176, 794, 30], rtol=0.1)


@pytest.mark.parametrize("label", ["class", "amount"])
@pytest.mark.parametrize("weight", [None, "w"])
def test_a_rare_label_is_kept_and_weights_undo_that(little_room, label, weight):
    rows = table(np.repeat([0, 1], [40_000, 1000])).assign(w=3.0)
    rare = np.random.default_rng(0).random(len(rows)) < 0.005
    rows["y"] = np.where(rare, "ill", "well") if label == "class" else rare * (20 + rows["y"])
    rows[-20:].assign(site="mine").to_csv("mine.csv", index=False)
    rows.to_csv("big.csv", index=False)
    given = read("big.csv", weight=weight)
    found = ~given.y.first.isin(["well", 0]).to_numpy()
    assert found[20:].sum() == rare.sum()
    assert given.sample_weight.max() == (3 if weight else 1)
    for site in ("s0", "s1"):
        own = (given.sample_domain == site).to_numpy()
        share = np.average(found[own], weights=given.sample_weight[own])
        assert share == pytest.approx(rare[rows["site"] == site].mean(), rel=0.1)


def test_groups_are_whole_unless_a_site_has_only_a_few_huge_ones(little_room):
    rows = table(np.repeat([0, 1], 20_000))
    people = np.r_[np.tile(np.arange(4000), 5), np.repeat([-1, -2], 10_000)]
    rows.assign(person=people).to_csv("big.csv", index=False)
    pd.read_csv("mine.csv").assign(person=range(9000, 9020)).to_csv("mine.csv", index=False)
    given = read("big.csv", group="person")
    assert set(given.groups[given.sample_domain == "s0"].value_counts()) == {5}
    np.testing.assert_allclose(given.sample_domain.value_counts()[["s0", "s1"]], 2000, rtol=0.15)


def test_one_row_of_the_target_among_many_is_found(little_room):
    rows = table(np.zeros(40_000, int))
    rows.loc[31_000, "site"] = " MINE"
    rows.to_csv("big.csv", index=False)
    with pytest.raises(InputError, match=r"big\.csv, line 31002 is in the target domain"):
        read("big.csv")


def test_the_target_is_whole_within_a_large_table_and_every_site_can_be_sampled(little_room):
    table(np.repeat(np.arange(3), [20_000, 20_000, 2020])).to_csv("all.csv", index=False)
    sizes = read(data="all.csv", target_domain="S2").sample_domain.value_counts()
    assert sizes["s2"] == 2020
    np.testing.assert_allclose(sizes[["s0", "s1"]], 1000, rtol=0.1)
    given = read(data="all.csv", every_site=True)
    assert len(given.X) == pytest.approx(ROOM, rel=0.05)
    assert "of the 42,020 rows" in texts(given.notes)[0]
    assert len(read(data="all.csv", domain=None).X) == 42_020
    said = run("sites all.csv --label y --domain site --first-stage linear").stderr
    assert "Used a random sample" in said


def test_a_sample_is_typed_as_a_whole_file_is(little_room):
    days = pd.date_range("2024-01-01", periods=80_000, freq="20s")  # the 13th comes late
    rows = table(np.zeros(len(days), int)).assign(day=days.strftime("%d/%m/%Y"))
    rows.to_csv("big.csv", index=False)
    rows[:20].assign(site="mine", day="2024-02-01").to_csv("mine.csv", index=False)
    assert set(read("big.csv").X["day"][20:].dt.month) == {1}


def test_categories_and_long_texts_leave_room_for_fewer_rows(monkeypatch):
    monkeypatch.setattr(capacity, "usable_memory", lambda: 2_000_000)
    rows = table(np.zeros(10_000, int))
    level = np.arange(len(rows)) // 100
    sizes = []
    for extra in (level, np.char.add("k", level.astype(str)), "long text " * 100):
        rows.assign(extra=extra).to_csv("big.csv", index=False)
        rows.assign(extra=extra, site="mine")[:20].to_csv("mine.csv", index=False)
        sizes.append(len(read("big.csv").X))
    assert sizes[0] > 2 * sizes[1] > 6 * sizes[2]


@pytest.mark.parametrize(
    ("written", "gibibytes"), [("max\n", 7.75), (f"{2**32}\n", 2), ("9", 0.25)]
)
def test_half_of_the_machine_or_container_is_used(monkeypatch, written, gibibytes):
    Path("limit").write_text(written)
    monkeypatch.setattr(memory, "_CONTAINER_LIMITS", ("limit", "absent"))
    machine = SimpleNamespace(total=int(15.6 * 2**30))
    monkeypatch.setattr(memory.psutil, "virtual_memory", lambda: machine)
    assert memory.usable_memory() == gibibytes * 2**30
