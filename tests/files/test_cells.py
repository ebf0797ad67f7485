"""Cells that the rest of their column, or of their file, gives a meaning."""

from datetime import date, datetime, timedelta

import pandas as pd
import pytest

from lautum.files.options import ReadOptions, Selection
from lautum.files.reading import read_tables
from lautum.support.errors import InputError

YEAR = date.today().year


@pytest.fixture
def read(tmp_path):
    def read(*files, beside="1", schema=None, label=False, **options):
        """Return column x of the files, whose cells are given, as one list."""
        paths = [tmp_path / f"{i}.csv" for i in range(len(files))]
        for path, cells in zip(paths, files, strict=True):
            pd.DataFrame({"x": cells, "z": beside}).to_csv(path, index=False)
        selection = Selection(required=["x"] * label)
        tables = read_tables(paths, ReadOptions(**options), selection, schema=schema)
        return [None if pd.isna(cell) else cell for one in tables for cell in one.frame["x"]]

    return read


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ([[">90"] * 9 + ["44"]], [90.5] * 9 + [44]),
        ([[">90"], ["44", "90"]], [90.5, 44, 90]),
        ([["44"], ["≥ 90", "<15"]], [44, 90, 14.5]),
        ([["<0.01", "0.2", "NA"]], [0.005, 0.2, None]),
        ([["1", "2", "3+"]], [1, 2, 3]),
        ([["<50", ">=50"]], ["<50", ">=50"]),
        ([["<18", "18-65", ">65"]], ["<18", "18-65", ">65"]),
        ([["neg", "1+", "2+"]], ["neg", "1+", "2+"]),
    ],
)
def test_a_bound_is_a_number_whichever_file_has_it(read, files, expected):
    assert read(*files) == expected


def test_a_bound_is_no_label_and_can_be_read_otherwise(read):
    with pytest.raises(InputError, match="'>90' is not a number"):
        read([">90"] * 9 + ["44"], label=True)
    assert read(["1", "<5"], numeric=["x"]) == [1, None]
    assert read(["1", "3+"], categorical=["x"]) == ["1", "3+"]


def test_numbered_codes_of_which_some_have_letters_are_categories(read):
    cells = ["250.01", "414", "V57", "E888", *["428"] * 20]
    assert read(cells) == cells


@pytest.mark.parametrize(
    ("cells", "beside"),
    [
        (["2", "1,3"], "0.5"),
        (["1", "2", "1,2", "1,2,4", "3", "4"], "1"),
        (["1", "2", "3", "1,2", "1,3", "2,3"], "1"),
    ],
)
def test_ticked_options_are_categories(read, cells, beside):
    assert read(cells, beside=beside) == cells


def test_decimal_commas_are_not_taken_for_ticked_options(read):
    assert read(["2", "1,3"], beside="0,5") == [2, 1.3]
    assert read(["2", "1,3"], beside="0.5", decimal="comma") == [2, 1.3]
    assert read(["1", "1,5", "2", "2,5", "3", "3,5", "5"]) == [1, 1.5, 2, 2.5, 3, 3.5, 5]
    with pytest.raises(InputError, match=r"1\.csv.*'1,3'.*--categorical x"):
        read(["1", "2"], ["2", "1,3"], beside="0.5")


def test_na_is_a_class_beside_regions_whichever_file_has_them(read):
    assert read(["NA", "EU", ""], label=True) == ["NA", "EU", None]
    assert read(["NA", "NA"], ["APAC", "NA"], label=True) == ["NA", "NA", "APAC", "NA"]
    assert read(["NA", "EU"], label=True, missing=["NA"]) == [None, "EU"]


def test_na_among_other_codes_is_refused_as_a_label_unless_the_file_tells(read):
    with pytest.raises(InputError, match=r"line 3.*--not-missing NA.*--missing NA"):
        read(["ZA", "NA", "BW"], label=True)
    assert read(["ZA", "NA", "BW"], label=True, not_missing=["NA"]) == ["ZA", "NA", "BW"]
    assert read(["ZA", "NA", "BW"], label=True, beside=["1", "2", "NA"]) == ["ZA", None, "BW"]
    assert read(["YES", "NA", "NO"], label=True) == ["YES", None, "NO"]


def short(years):
    return [f"15 Jan {year % 100:02}" for year in years]


@pytest.mark.parametrize(
    "files",
    [
        [range(YEAR - 103, YEAR - 50)],
        [range(YEAR - 95, YEAR)],
        [range(YEAR - 98, YEAR - 90)],
        [range(YEAR - 6, YEAR)],
        [range(YEAR - 96, YEAR - 50, 3), [YEAR - 101]],
        [range(YEAR - 96, YEAR - 50, 3), [YEAR - 20, YEAR - 30]],
    ],
)
def test_two_digit_years_are_past_and_stay_together(read, files):
    assert [day.year for day in read(*map(short, files))] == [y for one in files for y in one]


def test_a_date_soon_to_come_follows_recent_ones_and_a_later_one_is_refused(read):
    days = [date.today() + timedelta(ahead) for ahead in (-700, -300, 200)]
    assert [day.date() for day in read([f"{day:%d %b %y}" for day in days])] == days
    with pytest.raises(InputError, match="four digits"):
        read([f"{YEAR - 2}-01-15", f"{YEAR - 1}-01-15"], short([YEAR + 3]))


def test_an_earlier_formats_model_reads_dates_as_it_did(read):
    found = read(["15 Jan 39", "2024-01-15 09:00-08:00"], schema={"x": {"kind": "date"}})
    assert found == [datetime(2039, 1, 15), datetime(2024, 1, 15, 17)]


def test_a_local_time_has_one_value_with_and_without_its_zone(read):
    zoned = "2024-01-15 09:00-08:00"
    bare = "2024-01-15 09:00"
    assert read([zoned], [bare]) == [datetime(2024, 1, 15, 17)] * 2
    assert read([bare], [zoned]) == [datetime(2024, 1, 15, 9)] * 2
    with pytest.raises(InputError, match=r"1\.csv.*has no time zone"):
        read([zoned, "2024-07-15 09:00-07:00"], [bare])


def test_durations_are_days(read):
    assert read(["1 days 12:00:00", "-1 day, 18:00:00", "6:00:00", ""]) == [1.5, -0.25, 0.25, None]
    assert read(["6:00:00"]) == ["6:00:00"]
