"""`lautum rank`, and `lautum predict` on what it saves."""

import io
import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import load_digits
from typer.testing import CliRunner

import lautum
from lautum.cli import app
from lautum.deep import Backbone
from lautum.storage.files import read_file
from lautum.storage.kinds import write_file
from lautum.storage.networks import KIND

SAMPLE = Path(__file__).parent / "format_1"


def run(*arguments, code=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == code, result.stderr
    return result


def predicted(*arguments):
    return pd.read_csv(io.StringIO(run("predict", *arguments).stdout))


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def reviews():
    rng = np.random.default_rng(0)
    goods = rng.integers(0, 5, 60)
    words = [["good"] * n + ["bad"] * (4 - n) for n in goods]
    table = pd.DataFrame(
        {
            "id": range(60),
            "Review": [
                " ".join([*w, *rng.choice(["film", "book", "the", "was"], 5)]) for w in words
            ],
            "mood": np.where(goods > 2, "<b>liked", "not"),
            "stars": goods + rng.normal(0, 0.1, 60),
        }
    )
    table.loc[3, "Review"] = ""
    table.loc[4, "Review"] = "good " * 5000
    table.to_csv("reviews.csv", index=False)
    return table


@pytest.fixture
def photos():
    rng = np.random.default_rng(0)
    for name, low in (("dark", 0), ("light", 150)):
        Path("photos", name, "more").mkdir(parents=True)
        for number, mode in enumerate(["RGB", "L", "RGBA", "P", "CMYK"] * 2):
            image = Image.fromarray(rng.integers(low, low + 100, (9, 9 + number, 3), np.uint8))
            file = f"more/{number}.JPG" if mode == "CMYK" else f"{number}.png"
            image.convert(mode).save(Path("photos", name, file))
    Path("photos/dark/broken.jpg").write_bytes(b"not a picture")
    Path("photos/dark/notes.txt").write_text("taken in May")
    Path("photos/dark/._0.png").write_bytes(b"a Mac's litter")
    return Path("photos")


def test_texts_from_ranking_to_prediction_with_models_that_fail(tiny, reviews):
    models = ["./absent", tiny("bert"), tiny("resnet"), tiny("gpt2")]
    flags = [word for model in models for word in ("--model", model)]
    flags += ["--layer", -1, "--layer", 0, "--layer", 7, "--save", "best", "--report", "page.html"]
    result = run("rank", "reviews.csv", "--label", "mood", "--text", "review", *flags, "--json")
    found = json.loads(result.stdout)
    assert len(found["ranking"]) == 4
    assert {one["model"] for one in found["failures"]} == set(map(str, models))
    assert "'./absent'" in result.stderr
    assert "reviews.csv, line 5" in result.stderr

    best = found["ranking"][0]
    features = Backbone(best["model"], layer=best["layer"]).transform(reviews["Review"])
    alone = lautum.rank_features({"best": features}, reviews["mood"])
    assert best["log_loss"] == pytest.approx(alone["log_loss"].item())
    page = Path("page.html").read_text()
    assert best["revision"] in page
    assert "./absent" in page
    assert "<b>" not in page

    table = predicted("best", "reviews.csv", "--keep", "id")
    model = lautum.load("best")
    assert list(table) == ["prediction", "probability_<b>liked", "probability_not", "id"]
    np.testing.assert_allclose(table.iloc[:, 1:3], model.predict_proba(reviews["Review"]))
    assert list(table["prediction"]) == list(model.predict(reviews["Review"]))
    assert np.mean(table["prediction"] == reviews["mood"]) > 0.8
    assert best["revision"] in run("inspect", "best").stdout
    assert b"good" not in Path("best").read_bytes()

    Path("plain.txt").write_text(
        "".join(f"{w * 4}the film was the book\n" for w in ("good ", "bad "))
    )
    assert "lacks the column 'Review'" in run("predict", "best", "plain.txt", code=2).stderr
    assert list(predicted("best", "plain.txt", "--no-header")["prediction"]) == ["<b>liked", "not"]


def test_a_number_gets_an_interval_and_a_changed_network_is_refused(tiny, reviews):
    shutil.copytree(tiny("bert"), "bert")
    data = ["reviews.csv", "--label", "stars", "--text", "Review"]
    shown = run("rank", *data, "--model", "bert", "--save", "m", "--report", "page.html").stdout
    assert "Best: bert." in shown
    assert "RMSE" in shown
    table = predicted("m", "reviews.csv")
    assert reviews["stars"].between(table["low"], table["high"]).mean() >= 0.9
    assert (table["high"] - table["low"]).between(0.3, 0.7).all()  # the noise alone needs 0.33
    ends = lautum.load("m").predict_interval(reviews["Review"])
    np.testing.assert_allclose(table[["low", "high"]], ends)

    Path("bert/config.json").write_text(Path("bert/config.json").read_text() + " ")
    assert "have changed" in run("predict", "m", "reviews.csv", "--output", "out", code=2).stderr
    assert not Path("out").exists()


def test_images_from_ranking_to_prediction_with_files_that_fail(tiny, photos):
    result = run("rank", photos, "--model", tiny("resnet"), "--model", tiny("vit"), "--save", "m")
    assert "20 labelled" in result.stdout
    assert "broken.jpg" in result.stderr
    assert "notes.txt" in result.stderr
    assert "._0" not in result.stderr

    table = predicted("m", photos).set_index("file")
    assert table.loc["dark/broken.jpg"].isna().all()
    assert [name.partition("/")[0] for name in table.dropna().index] == list(
        table["prediction"].dropna()
    )
    assert len(table) == 21
    assert list(predicted("m", photos / "light/0.png")["prediction"]) == ["light"]
    assert "takes an image" in run("predict", "m", photos / "dark/notes.txt", code=2).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("reviews.csv", "'id', 'Review', 'mood', 'stars'"),
        ("review.csv --label mood --text Review", "Did you mean 'reviews.csv'"),
        ("reviews.csv --label mod --text Review", "Did you mean 'mood'"),
        ("reviews.csv --label mood --text mood", "both name"),
        ("reviews.csv --label mood --text Review", "No network could be used"),
        ("reviews.csv --label mood --text Review --save reviews.csv", "would overwrite"),
        ("reviews.csv --label mood --text Review --device abacus", "not available"),
        ("reviews.csv --label mood --text Review --level 90", "--level"),
        ("reviews.csv --label mood --text Review --report r.pdf", "--report r.html"),
        ("photos --label mood", "Leave out --label"),
        ("photos/light", "two or more classes"),
    ],
)
def test_a_mistake_ends_with_one_message(reviews, photos, words, message):
    result = run("rank", *words.split(), "--model", "./absent", code=2)
    assert message in result.stderr
    assert not result.stdout


def test_without_the_extra_rank_and_predict_say_how_to_install_it(monkeypatch, reviews):
    monkeypatch.setitem(sys.modules, "torch", None)
    saved = SAMPLE / "reviews.lautum"
    for words in (["rank", ".", "--model", "x"], ["predict", saved, "reviews.csv"]):
        assert 'pip install ".[deep]"' in run(*words, code=2).stderr
    assert "all-MiniLM-L6-v2" in run("inspect", saved).stdout


def test_a_file_of_format_1_still_loads_and_a_misfit_head_is_refused():
    saved = read_file(SAMPLE / "reviews.lautum").contents
    features = np.sin(np.arange(384))[None] / 14
    expected = json.loads((SAMPLE / "expected.json").read_text())
    np.testing.assert_allclose(saved.probe.raw(features)[0], expected["logits"])
    with pytest.raises(ValueError, match="does not match"):
        write_file("misfit", KIND, replace(saved, classes=np.array(["a", "b", "c"])))


@pytest.mark.network("sentence-transformers/all-MiniLM-L6-v2")
def test_a_real_text_model_from_ranking_to_prediction():
    flags = ["--model", "sentence-transformers/all-MiniLM-L6-v2", "--save", "m", "--json"]
    result = run("rank", SAMPLE / "reviews.csv", "--label", "topic", "--text", "text", *flags)
    assert json.loads(result.stdout)["ranking"][0]["error_rate"] <= 0.1
    Path("new.csv").write_text("text\nThe curry needed more salt\nOur plane was three hours late\n")
    for model in ("m", SAMPLE / "reviews.lautum"):
        assert list(predicted(model, "new.csv")["prediction"]) == ["food", "travel"]


@pytest.mark.network("facebook/dinov2-small")
def test_a_real_image_model_from_ranking_to_prediction():
    digits = load_digits(n_class=2)
    for number in range(22):
        folder = Path("known" if number < 16 else "new", str(digits.target[number]))
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray((15 * digits.images[number]).astype(np.uint8)).save(
            folder / f"{number}.png"
        )
    result = run("rank", "known", "--model", "facebook/dinov2-small", "--save", "m", "--json")
    assert json.loads(result.stdout)["ranking"][0]["error_rate"] <= 0.15
    assert list(predicted("m", "new")["prediction"]) == sorted(digits.target[16:22])
