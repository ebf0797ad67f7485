"""Stata's value labels and date formats."""

from pathlib import Path

import pandas as pd
import pytest

from lautum.files.options import ReadOptions, Selection
from lautum.files.reading import read_table
from lautum.files.streaming import TableStream
from lautum.support.errors import InputError

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


def labelled(codes, labels, version=118):
    frame = pd.DataFrame({"x": codes})
    frame.to_stata("t", write_index=False, value_labels={"x": labels}, version=version)
    return "t"


def values(table):
    return [None if pd.isna(value) else value for value in table.frame["x"]]


@pytest.mark.parametrize("version", [114, 118])
def test_values_may_share_a_label(version):
    path = labelled([1, 8, 9, None], {1: "yes", 8: "unknown", 9: "unknown"}, version)
    assert values(read_table(path)) == ["yes", "unknown", "unknown", None]


@pytest.mark.parametrize(
    "asked",
    [
        {"options": ReadOptions(numeric=["x"])},
        {"selection": Selection(numbers=["X"])},
        {"schema": {"x": {"kind": "number"}}},
    ],
)
def test_stored_numbers_are_read_where_numbers_are_needed(asked):
    path = labelled([-1, 0, 1.125, 2], {-1: "worse", 0: "same", 2: "much better"})
    assert values(read_table(path, **asked)) == [-1, 0, 1.125, 2]
    assert [values(chunk) for chunk in TableStream(path, **asked)] == [[-1, 0, 1.125, 2]]


def test_the_code_of_a_missing_value_never_becomes_a_number():
    path = labelled([30, 90, 0, 999], {90: "90 or older", 0: "Don't know", 999: "keine Angabe"})
    assert values(read_table(path, ReadOptions(numeric=["x"]))) == [30, 90, None, None]
    with pytest.raises(InputError, match=r"row 3.*--missing"):
        read_table(path, schema={"x": {"kind": "number"}})


def test_labels_that_are_numbers_are_the_numbers():
    path = labelled([0, 1], {0: "10", 1: "20"})
    assert values(read_table(path, ReadOptions(numeric=["x"]))) == [10, 20]


@pytest.mark.parametrize(
    ("labels", "positive", "expected"),
    [
        ({0: "Zensiert", 1: "Verstorben"}, None, [0, 1]),
        ({0: "Censored", 1: "Died"}, "1", [0, 1]),
        ({0: "Censored", 1: "Died"}, "died", ["Censored", "Died"]),
        ({0: "Dead", 1: "Alive"}, None, ["Dead", "Alive"]),
    ],
)
def test_an_event_is_its_stored_number_unless_its_labels_say_more(labels, positive, expected):
    selection = Selection(events={"x": positive})
    assert values(read_table(labelled([0, 1], labels), selection=selection)) == expected


def formatted(stored, display_format):
    pd.DataFrame({"x": [stored, None]}).to_stata("t", write_index=False, version=118)
    written = b"<formats>" + display_format.encode().ljust(16, b"\0")
    content = Path("t").read_bytes()
    start = content.index(b"<formats>")
    Path("t").write_bytes(content[:start] + written + content[start + len(written) :])
    return "t"


@pytest.mark.parametrize(
    ("display_format", "stored", "expected"),
    [
        ("%td", -1, "1959-12-31"),
        ("%-tdCCYY-NN-DD", 21_915, "2020-01-01"),
        ("%-d", 366, "1961-01-01"),
        ("%-tc", 21_915 * 86_400_000 + 1500, "2020-01-01 00:00:01.5"),
        ("%tC", 21_915 * 86_400_000 + 27_000, "2020-01-01"),  # after 27 leap seconds
        ("%tC", 86_400_000, "1960-01-02"),
        ("%-tw", 53, "1961-01-08"),
        ("%-tm", -1, "1959-12-01"),
        ("%tq", 5, "1961-04-01"),
        ("%th", 3, "1961-07-01"),
        ("%ty", 2020, "2020-01-01"),
    ],
)
def test_every_date_format_gives_dates(display_format, stored, expected):
    assert values(read_table(formatted(stored, display_format))) == [pd.Timestamp(expected), None]


def test_a_number_that_cannot_be_its_formats_date_is_refused():
    path = formatted(1e15, "%td")
    with pytest.raises(InputError, match="--numeric x"):
        read_table(path)
    assert values(read_table(path, ReadOptions(numeric=["x"]))) == [1e15, None]
