"""Nothing rare is named: in no saved file, report or pickle is a planted string to be found."""

import base64
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import lautum
from lautum.cli import app

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")
SECRET = "Zqx"


def planted(seed):
    """Return three sites' rows, in which whatever is rare or identifies somebody has the secret."""
    rng = np.random.default_rng(seed)
    patient = np.repeat(np.arange(45), 6)
    rows = pd.DataFrame(
        {
            "site": np.array(["mine", "north", "south"])[patient // 15],
            "patient_name": [f"{SECRET} patient {i}" for i in patient],
            "family": [f"{SECRET} family {i}" for i in patient],
            "dose": rng.normal(size=len(patient)).round(3),
            "ward": rng.choice(["east", "west"], len(patient)),
            "origin": rng.choice(["town", "country"], len(patient)),
        }
    )
    rows["y"] = (rows["dose"] + rng.normal(size=len(rows))).round(3)
    for name in ("ward", "origin"):
        for first in (0, 90):  # in the target, and in a source
            rare = first + rng.choice(90, rng.integers(1, 5), replace=False)
            rows.loc[rare, name] = f"{SECRET} {name} {first}"
    return rows


def assert_not_named(contents):
    pictures = re.findall(rb"svg\+xml;base64,([\w+/=]+)", contents)
    whole = b"".join([contents, *map(base64.b64decode, pictures)]).lower()
    for encoding in ("utf-8", "utf-32-le"):  # NumPy's texts are in the second
        assert SECRET.lower().encode(encoding) + " ".encode(encoding) not in whole


@pytest.mark.parametrize(("seed", "grouped"), [(0, False), (1, True)])
def test_from_python(seed, grouped, tmp_path):
    rows = planted(seed)
    X = rows[["patient_name", "dose", "ward"]].astype({"ward": "category"})
    given = {"sample_domain": rows["site"], "groups": rows["family"] if grouped else None}
    model = lautum.TransferRegressor(target_domain="mine", first_stage=["linear", "trees"][seed])
    model.fit(X, rows["y"], subgroups=rows["family" if grouped else "origin"], **given)
    assert SECRET in "".join(model.assessment_.subgroups["subgroup"])
    summary = lautum.summarize(X[90:], rows["y"][90:], task="regression", trees=grouped)
    later = lautum.TransferRegressor(first_stage="linear")
    later.fit(X[:90], rows["y"][:90], summaries=[summary])
    for one in (model, model.sources_, summary, later):
        one.save(tmp_path / "file.lautum")
        assert_not_named((tmp_path / "file.lautum").read_bytes() + pickle.dumps(one))
    assert_not_named(model.assessment_.to_html().encode() + pickle.dumps(model.assessment_))


def test_from_every_site():
    rows = planted(2)
    estimator = lautum.TransferRegressor(first_stage="linear", domain_column="site")
    fits = lautum.fit_sites(estimator, rows.drop(columns=["y", "family"]), rows["y"])
    assert_not_named(pickle.dumps(fits) + fits.to_html().encode())


@pytest.mark.parametrize(
    "line",
    [
        "fit {0}/mine/rows.csv --source {0}/north/rows.csv --source {0}/south --group family "
        "--subgroup origin --drop site {1} --save model.lautum",
        "sites {0}/all.csv --domain site --drop family {1} --save models",
        "summarize {0}/all.csv --drop family --output summary.lautum",
    ],
    ids=["fit", "sites", "summarize"],
)
def test_from_the_command(line, tmp_path, monkeypatch):
    """The folder is secret too, and so are the cells that the reader's warnings quote."""
    folder = tmp_path / f"{SECRET} study"
    rows = planted(3)
    rows.loc[[7, 100], "ward"] = [f"{SECRET} Annex", f"{SECRET} annex"]  # spellings are merged
    rows.loc[11, "y"] = np.nan
    for site, own in rows.groupby("site"):
        (folder / site).mkdir(parents=True)
        own.to_csv(folder / site / "rows.csv", index=False)
    rows.to_csv(folder / "all.csv", index=False)
    (tmp_path / "out").mkdir()
    monkeypatch.chdir(tmp_path / "out")
    outputs = "--first-stage linear --report report.html --save-sources sources.lautum"
    words = [word.replace("@", str(folder)) for word in line.format("@", outputs).split()]
    result = CliRunner().invoke(app, [*words, "--label", "y"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    written = [path.read_bytes() for path in Path().rglob("*.*")]
    assert written
    for contents in written:
        assert_not_named(contents)
        assert b"north/" not in contents
