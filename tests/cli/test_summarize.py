import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss
from typer.testing import CliRunner

import lautum
from lautum.api.from_files import capacity
from lautum.cli import app
from lautum.files import streaming

FIT = "fit mine.csv --label y --first-stage linear --json --source "


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=330).round(2), "kind": rng.choice(["a", "b"], 330)})
    table["y"] = (table["x"] + (table["kind"] == "b") + rng.normal(size=330) / 2).round(2)
    monkeypatch.chdir(tmp_path)
    Path("parts").mkdir()
    write(table)
    return table


def write(table):
    table[:30].to_csv("mine.csv", index=False)
    table[30:].to_csv("theirs.csv", index=False)
    table[30:200].to_csv("parts/one.csv", index=False)
    table[200:].to_parquet("parts/two.parquet")


def run(arguments, code=0):
    result = CliRunner().invoke(app, arguments.split(), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def assessed(arguments):
    return json.loads(run(FIT + arguments).stdout)


def test_rows_a_summary_a_folder_and_a_counted_folder_give_one_assessment(monkeypatch):
    run("summarize theirs.csv --label Y --output theirs.lautum")
    run("summarize parts --label y --output sent --name registry")
    found = {
        source: assessed(source) for source in ("theirs.csv", "theirs.lautum", "sent", "parts")
    }
    monkeypatch.setattr(capacity, "usable_memory", lambda: 500_000)
    found["counted"] = assessed("parts")
    assert found["counted"] == found["parts"]
    assert [[(s["source"], s["rows"]) for s in one["sources"]] for one in found.values()] == [
        [(name, 300)] for name in ("theirs", "theirs", "registry", "parts", "parts")
    ]
    for one in found.values():
        assert not one["warnings"]
        assert one["metrics"]["squared_error"] == pytest.approx(
            found["theirs.csv"]["metrics"]["squared_error"], rel=1e-3
        )


def test_a_sampled_source_has_trees_and_its_model_predicts(table, monkeypatch):
    monkeypatch.setattr(capacity, "usable_memory", lambda: 150_000)
    table[30:].assign(note="n", site="s").to_csv("theirs.csv", index=False)
    result = run("fit mine.csv --label y --source theirs.csv --save model")
    assert "Used a random sample" in result.stderr
    assert "Left out 'note', 'site'" in result.stdout
    assert "trees fitted to the sources" in run("inspect model").stdout
    assert len(run("predict model mine.csv").stdout.splitlines()) == 31


def test_the_task_is_inferred_from_all_of_a_sorted_file_and_followed_by_fit(table, monkeypatch):
    monkeypatch.setattr(streaming, "_CHUNK_ROWS", 10)
    counts = table.assign(y=np.exp(table["y"] - 1).round().astype(int))
    write(counts)
    pd.concat([counts] * 2).sort_values("y").to_csv("theirs.csv", index=False)
    assert "Task: regression" in run("summarize theirs.csv --label y --output s").stderr
    run("summarize theirs.csv --label y --task count --output s")
    assert assessed("s")["task"] == "count"
    assert "summarized for count" in run(FIT + "s --task regression", 2).stderr


def test_inspect_shows_what_is_told_and_what_is_not(table):
    table.loc[[40, 41], "kind"] = "leprosy"
    write(table)
    assert "pooled and not named" in run("summarize theirs.csv --label y --output s").stderr
    shown = " ".join(run("inspect s").stdout.split())
    for words in ("300 rows", "'kind': 'a'", "No trees", "not differential privacy", "gram"):
        assert words in shown
    whole = run("inspect s --json").stdout
    assert "leprosy" not in whole
    gram = json.loads(whole)["contents"]["content"]["moments"]["gram"]
    np.testing.assert_array_equal(gram, lautum.load("s").content.moments.gram)


def test_a_published_table_serves_as_a_source(table):
    write(table.assign(y=np.where(table["y"] > 0.5, "died", "lived")))
    Path("score.csv").write_text(
        ";Estimate;Std. Error\n(Intercept);-1,5;0,2\nx;2,5;0,3\nkind=b;3;\n"
    )
    run(
        "summarize score.csv --published --task classification --label y --classes lived,died "
        "--rows 1200 --output score.lautum"
    )
    assert "'kind=b': 3" in run("inspect score.lautum").stdout
    own = table[:30]
    printed = log_loss(own["y"] > 0.5, expit(-1.5 + 2.5 * own["x"] + 3 * (own["kind"] == "b")))
    baseline = assessed("score.lautum")["baselines"]["source_only"]
    assert baseline["log_loss"]["estimate"] == pytest.approx(printed)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("few.csv --output s", "--allow-small"),
        ("theirs.csv --output theirs.csv", "overwrite"),
        ("parts --output parts/s", "lies in the input folder"),
        ("theirs.csv --output s --rows 9", "--rows applies only"),
        ("theirs.csv --output s --published", "needs --task"),
        ("theirs.csv --output s --published --task count", "theirs.csv: The table needs"),
        ("theirs.csv --output s --drop x --drop kind", "no column to predict"),
    ],
)
def test_mistakes_write_nothing(table, arguments, reason):
    table[:12].to_csv("few.csv", index=False)
    assert reason in run(f"summarize {arguments} --label y", 2).stderr
    assert not Path("s").exists()


@pytest.mark.parametrize("most", [100, 10**9])
def test_a_bad_file_in_a_source_folder_is_named(monkeypatch, most):
    monkeypatch.setattr(capacity, "usable_memory", lambda: most)
    Path("parts/zz.pdf").write_bytes(b"%PDF-1.4")
    assert "zz.pdf" in run(FIT + "parts", 2).stderr


def test_other_saved_files_are_refused_as_sources(table):
    run("fit mine.csv --label y --first-stage linear --save model")
    assert "--save-sources" in run(FIT + "model", 2).stderr
    run("summarize theirs.csv --label x --output s")
    assert "summarizes the label 'x'" in run(FIT + "s", 2).stderr
    assert "target's own file" in run(FIT + ".", 2).stderr
