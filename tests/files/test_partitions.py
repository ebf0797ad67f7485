"""A folder's `site=a/` is a column, as in pyarrow."""

import pickle
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pytest

from lautum.files.options import Selection
from lautum.files.partitions import folder_files
from lautum.files.reading import read_header, read_table, read_tables
from lautum.files.streaming import TableStream

ROWS = pd.DataFrame(
    {
        "x": [0, 1, 2, 3, 4],
        "z": [0.5, 1.5, 2.5, 3.5, 4.5],
        "site": ["st mary/b=1%", None, "köln", "köln", "12"],
        "year": [2020, 2021, 2020, 2021, 2021],
    }
)

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


def partitioned(rows, form="parquet", folder="t"):
    keys = ["site", "year"]
    table = pa.Table.from_pandas(rows, preserve_index=False)
    ds.write_dataset(table, folder, format=form, partitioning=keys, partitioning_flavor="hive")
    return folder


def cells(tables):
    frame = pd.concat([table.frame for table in tables]).sort_values("x").astype(object)
    return frame.where(frame.notna(), None).to_dict("list")


@pytest.mark.parametrize("form", ["parquet", "csv"])
@pytest.mark.parametrize("rows", [ROWS, ROWS[:4]], ids=["a number first", "no value first"])
def test_a_folder_gives_the_rows_that_were_written(form, rows):
    folder = partitioned(rows, form)
    expected = rows.astype(object).where(rows.notna(), None).to_dict("list")
    assert cells(TableStream(folder)) == expected
    assert cells(pickle.loads(pickle.dumps(TableStream(folder)))) == expected  # as for a cluster
    assert cells(read_tables(folder_files(folder))) == expected
    assert read_header(folder_files(folder)[0]) == list(rows)


def test_a_partition_column_can_be_read_alone_or_dropped():
    folder = partitioned(ROWS)
    chunks = TableStream(folder, selection=Selection(only=["year"]))
    assert sorted(year for chunk in chunks for year in chunk.frame["year"]) == sorted(ROWS["year"])
    assert list(TableStream(folder, selection=Selection(drop=["site"])).schema) == [
        "x",
        "z",
        "year",
    ]


def test_only_the_folders_below_the_given_one_count():
    folder = partitioned(ROWS, folder="run=1")
    assert list(TableStream(folder).schema) == list(ROWS)
    assert list(read_table(folder_files(folder)[0].path).frame) == ["x", "z"]


def test_a_column_that_is_also_in_the_files_is_read_once_and_totals_are_still_found():
    Path("t/site=a/year=1").mkdir(parents=True)
    Path("t/site=a/year=1/p.csv").write_text("Site,x\nA,1\nA,2\n,\nA,4\nTotal,7\n")
    assert cells(TableStream("t")) == {"Site": ["A"] * 3, "x": [1, 2, 4], "year": [1] * 3}
