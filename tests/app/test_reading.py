"""Bringing files, and correcting how they are read."""

from pathlib import Path

import pandas as pd
import pytest

ROWS = "".join(f"{i},{i % 3}\n" for i in range(1, 30))


def test_each_column_is_shown_and_can_be_read_another_way(visitor, patients):
    patients("visits", "pressure").to_csv("all.csv", index=False)
    visitor.add("all.csv").press("Next")
    assert "160 rows and 5 columns" in visitor.text
    assert visitor.control("visits").option.text == "Numbers (as found)"
    visitor.choose({"visits": "Categories", "sex": "Leave out"})
    assert [visitor.value("visits"), visitor.value("sex")] == ["categorical", "drop"]
    visitor.fill({"sex": ""}).press("Next")
    assert visitor.title == "Your question"
    assert {name: one for name, one in visitor.workspace.settings.items() if "visits" in one} == {
        "categorical": ["visits"]
    }
    assert visitor.workspace.settings["drop"] == []


@pytest.mark.parametrize(
    ("text", "answer", "shown"),
    [
        ("day,y\n03/04/2025,1\n05/06/2025,2\n", "Day first", "3 Apr 2025"),
        ("day,y\n03/04/2025,1\n05/06/2025,2\n", "Month first", "4 Mar 2025"),
        ("day,y\n03/04/2025,1\n05/06/2025,2\n", "Leave out 'day'", "2 rows"),
        ("dose;y\n1,234;1\n2,500;2\n", "Decimal comma", "1.234"),
        (f"x 1,y\n{ROWS}it's lost,1\n", "Treat 'it's lost' as missing", "1 empty"),
        (f"x 1,y\n{ROWS}lost,1\n", "Read 'x 1' as categories", "30 different"),
        (f"x,x\n{ROWS}", "Number repeated column names", "x_2"),
        (ROWS, "There is no row of names", "column_2"),
        (f"x,y\n{ROWS}7,8,9\n", "Skip uneven rows", "29 rows"),
    ],
)
def test_a_doubt_about_a_file_is_asked_and_answered_in_place(visitor, text, answer, shown):
    Path("rows.csv").write_text(text)
    visitor.add("rows.csv").press("Question")
    assert "Lautum needs your answer" in visitor.text
    visitor.press(answer)
    assert "Lautum needs your answer" not in visitor.text
    assert shown in visitor.text


def test_a_row_is_skipped_only_in_the_file_that_has_it(visitor):
    Path("mine.csv").write_text(f"x,y\nkg,1\n{ROWS}")
    Path("theirs.csv").write_text(f"x,y\n{ROWS}{ROWS}")
    visitor.add("mine.csv", "theirs.csv").press("Next").press("Skip row")
    assert "29 rows and 2 columns" in visitor.text
    assert "58 rows and 2 columns" in visitor.text


def test_a_row_is_skipped_only_in_its_sheet_and_not_in_a_file_that_replaces_it(visitor):
    def add(*first):
        rows = [(i, i % 3) for i in range(1, 30)]
        with pd.ExcelWriter("book.xlsx") as book:
            for name, cells in {"Ours": [*first, *rows], "North": rows * 2}.items():
                pd.DataFrame(cells, columns=["x", "y"]).to_excel(book, sheet_name=name, index=False)
        return visitor.add("book.xlsx").press("Next")

    assert "58 rows and 2 columns" in add(("kg", 1)).press("Skip row").text
    assert "has 29 rows" in visitor.text
    assert "has 29 rows" in add().text


def test_the_tables_roles_can_be_changed_and_a_file_replaced_or_removed(visitor):
    Path("a.csv").write_text(f"x,y\n{ROWS}")
    Path("b.csv").write_text(f"x,y\n{ROWS}{ROWS}")
    Path("c.png").write_bytes(bytes(range(256)))
    assert "Lautum will ask about that" in visitor.add("a.csv", "b.csv", "c.png").text
    visitor.choose({"b.csv": True})
    assert "Yours are in b.csv . Lautum borrows from a.csv. " in visitor.press("Question").text
    Path("b.csv").write_text(f"x,y\n{ROWS * 3}")
    assert "87 rows" in visitor.add("b.csv").text
    assert "replaces the earlier one" in visitor.text
    assert visitor.workspace.mine.rows == 87
    assert "a.csv has 29 rows" in visitor.press("Remove b.csv").press("Next").text


@pytest.mark.parametrize(
    ("content", "said"),
    [(b"%PDF-1.7", "is a PDF"), (b"", "is empty"), (b"PK\x03\x04 cut", "damaged or incomplete")],
)
def test_a_file_that_is_no_table_says_why(visitor, content, said):
    Path("rows.xlsx").write_bytes(content)
    assert said in visitor.add("rows.xlsx").text
    assert str(visitor.workspace.uploads["rows.xlsx"].path.parent) not in visitor.text
    assert "First add a file" in visitor.press("Question").text


def test_a_wide_table_is_shown_a_part_at_a_time(visitor):
    pd.DataFrame([range(450)] * 3).add_prefix("x").to_csv("wide.csv", index=False)
    visitor.add("wide.csv").press("Next").press("From column 401")
    assert len(visitor.page.select("tbody tr")) == 50
    visitor.fill({"x449": "Leave out"}).press("Apply")
    assert visitor.workspace.settings["drop"] == ["x449"]
    assert visitor.value("x449") == "drop"
