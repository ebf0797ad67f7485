"""`lautum sites`, and a new site that starts from what it saved."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from lautum.cli import app

SITES = "sites all.csv --label y --domain site --first-stage linear"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"site": np.repeat(["a/b", "A b", "east", "west", "new"], 30)})
    table["x"] = rng.normal(size=150).round(2)
    table["y"] = (table["x"] + rng.normal(size=150) / 2).round(2)
    monkeypatch.chdir(tmp_path)
    table[:120].to_csv("all.csv", index=False)
    table[120:][["x", "y"]].to_csv("labelled.csv", index=False)
    table[120:][["x"]].to_csv("new.csv", index=False)


def run(arguments, code=0):
    result = CliRunner().invoke(app, arguments.split(), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def test_each_site_gets_a_file_of_its_own_in_the_folder():
    found = json.loads(run(f"{SITES} --save models --report sites.html --json").stdout)
    assert [one["rows"] for one in found["table"]] == [30] * 4
    names = {path.stem for path in Path("models").iterdir()}
    assert names == {"A_b", "a_b-2", "east", "west", "new-site"}
    assert len(run("predict models/new-site.lautum new.csv").stdout.splitlines()) == 31
    assert "How much sites differ" in Path("sites.html").read_text()


def test_a_new_site_goes_from_no_labels_to_some():
    whole = json.loads(run(f"{SITES} --save-sources registry.lautum --json").stdout)
    assert "no row" in run("inspect registry.lautum").stdout
    fit = "--label y --source registry.lautum --first-stage linear --json"
    first, later = (json.loads(run(f"fit {n}.csv {fit}").stdout) for n in ("new", "labelled"))
    assert (first["target_rows"], later["target_rows"]) == (0, 30)
    assert first["metrics"] == whole["new_site"]
    assert first["metrics"]["squared_error"]["estimate"] == pytest.approx(0.25, abs=0.1)


def test_a_site_among_the_saved_sources_is_refused_by_its_files_name():
    run(f"{SITES} --save-sources registry.lautum")
    Path("labelled.csv").rename("East.csv")
    said = run("fit East.csv --label y --source registry.lautum", 2).stderr
    assert "learned from 'east' too" in " ".join(said.split())


def test_a_weight_is_needed_only_where_there_are_labels():
    run(f"{SITES} --save-sources registry.lautum")
    flags = "--label y --weight w --source registry.lautum --first-stage linear"
    run(f"fit new.csv {flags}")
    assert "no column 'w'" in run(f"fit labelled.csv {flags}", 2).stderr
