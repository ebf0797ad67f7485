"""A summary's file keeps the promises of a model's."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss

import lautum
from lautum.storage.container import FORMAT_VERSION

HERE = Path(__file__).parent
table = runpy.run_path(str(HERE / "make_summary_samples.py"))["table"]
FOLDERS = [HERE / f"format_{version}" / "summaries" for version in range(1, FORMAT_VERSION + 1)]


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.parent.name)
def test_sample_summaries_still_mean_what_they_did(folder):
    X, y = table(30, 0)
    Xs, ys = table(60, 1)
    summary = lautum.load(folder / "rows.lautum")
    sums = summary.content.moments
    encoder = summary.content.encoder
    slope = np.linalg.lstsq(sums.gram, sums.cross)[0][0, 0] / encoder.scale[0]
    design = np.column_stack([Xs["dose"], np.ones(60), Xs["ward"] == "south"])
    assert slope == pytest.approx(np.linalg.lstsq(design, ys)[0][0])
    errors = [
        lautum.TransferRegressor(first_stage=stage)
        .fit(X, y, summaries=[summary])
        .assessment_.baselines["source_only"]["squared_error"]
        .estimate
        for stage in ("auto", "linear")
    ]
    assert errors[0] < 0.8 * errors[1]  # only the trees know of the bump

    model = lautum.TransferClassifier(first_stage="linear")
    model.fit(X, y > 1, summaries=[lautum.load(folder / "published.lautum")])
    printed = expit(-0.5 + 0.7 * X["dose"] + 1.25 * (X["ward"] == "south"))
    assert model.assessment_.baselines["source_only"]["log_loss"].estimate == pytest.approx(
        log_loss(y > 1, printed)
    )


@pytest.mark.parametrize("folder", FOLDERS[1:], ids=lambda folder: folder.parent.name)
def test_sample_sources_still_give_their_model_and_forecast(folder):
    X, y = table(120, 3)
    model = lautum.TransferRegressor(first_stage="linear")
    model.fit(X, summaries=[lautum.load(folder / "sources.lautum")])
    forecast = model.assessment_.metrics["squared_error"]
    assert forecast.low < np.mean((model.predict(X) - y) ** 2) < min(forecast.high, y.var())


@pytest.mark.parametrize("task", ["regression", "classification", "count"])
def test_a_loaded_summary_gives_the_same_fit(task, tmp_path):
    (X, y) = table(20, 0)
    (Xs, ys) = table(150, 1)
    y, ys = (np.clip(np.round(each), 0, 2) for each in (y, ys))
    summary = lautum.summarize(Xs, ys, task=task, trees=True)
    summary.save(tmp_path / "file")
    loaded = lautum.load(tmp_path / "file")
    model = lautum.TransferRegressor(loss="poisson" if task == "count" else "squared")
    model = lautum.TransferClassifier() if task == "classification" else model
    one, other = (model.fit(X, y, summaries=[s]).assessment_.to_dict() for s in (summary, loaded))
    assert one == other and str(loaded) == str(summary)


def test_a_cut_or_altered_summary_is_refused(tmp_path):
    whole = (FOLDERS[0] / "rows.lautum").read_bytes()
    for damaged, reason in (
        (whole[:-9], "cut short"),
        (whole.replace(b"north", b"North"), "altered"),
    ):
        (tmp_path / "file").write_bytes(damaged)
        with pytest.raises(ValueError, match=reason):
            lautum.load(tmp_path / "file")


def test_parts_that_do_not_fit_are_refused(tmp_path):
    summary = lautum.load(FOLDERS[0] / "rows.lautum")
    content = summary.content
    sums = summary.content.moments
    for changes in (
        {"columns": summary.columns[:1]},
        {"columns": summary.columns[::-1]},
        {"classes": ("a", "b")},
        {"rows": 7},
        {"content": replace(content, moments=replace(sums, gram=sums.gram[:2]))},
        {"content": replace(content, moments=replace(sums, gram=-sums.gram))},
        {"content": replace(content, moments=replace(sums, cross=sums.cross * np.nan))},
        {"content": replace(content, penalty=0.0)},
    ):
        with pytest.raises(ValueError, match="Cannot save this summary"):
            replace(summary, **changes).save(tmp_path / "file")
    assert not list(tmp_path.iterdir())
