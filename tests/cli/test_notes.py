"""The API returns its notes on the files, and the command prints them."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from lautum.api.from_files.fitting import read_files
from lautum.api.from_files.roles import Roles
from lautum.cli import app
from lautum.files.options import ReadOptions

FOLLOW_UP = "--time days --event status --horizon 1"
WORDS = "Read 'Alive' as censoring, and 'Dead' as the event."


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    columns = {
        "age": rng.normal(size=120),
        "sex": ["male", "female"] * 59 + ["Male", "female"],
        "site": ["a"] * 60 + ["b"] * 60,
        "days": rng.exponential(size=120),
        "status": rng.choice(["Alive", "Dead"], 120),
    }
    pd.DataFrame(columns).to_csv("all.csv", index=False)
    return tmp_path / "all.csv"


def test_reading_files_returns_its_notes_and_prints_nothing(table, capsys):
    roles = Roles(labels={"time": "days", "event": "status"}).settled()
    _, given = read_files(table, [], ReadOptions(), roles, {})
    assert given.notes[-1].text() == "Task: survival, since --time is given."
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("command", "notes"),
    [
        ("fit all.csv --first-stage linear", [WORDS, "Spellings were merged"]),
        ("sites all.csv --domain site --first-stage linear", [WORDS, "Spellings were merged"]),
        ("summarize all.csv --output all.lautum", [WORDS]),
    ],
)
def test_how_words_were_read_reaches_the_terminal_once(table, command, notes):
    result = CliRunner().invoke(app, f"{command} {FOLLOW_UP}".split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    for note in notes:
        assert result.stderr.count(note) == 1, result.stderr
