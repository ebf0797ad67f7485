import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len

from lautum import TransferClassifier, TransferRegressor
from lautum.outcomes.intervals import Estimate
from lautum.wording.advice import advice

pytestmark = pytest.mark.filterwarnings("ignore::lautum.LautumWarning")


@cache
def assessed(task="regression", rows=30, sources=2, scale=1.0, **parameters):
    rng = np.random.default_rng(0)
    site = np.repeat(["mine", *(f"site {i}" for i in range(sources))], [rows] + [80] * sources)
    X = rng.normal(size=(len(site), 8))
    signal = X.sum(axis=1) / 2 + rng.normal(size=len(site)) / 2
    y = {
        "regression": scale * signal,
        "count": rng.poisson(np.exp(signal / 2 + 1)),
        "two": signal > 0,
        "many": np.digitize(signal, [-0.5, 0.5]),
    }[task]
    kind = TransferRegressor if task in ("regression", "count") else TransferClassifier
    parameters |= {"loss": "poisson"} if task == "count" else {}
    model = kind(target_domain="mine", first_stage="linear", **parameters)
    return model.fit(X, pd.Series(y, name="yield"), sample_domain=site).assessment_


def screen(assessment):
    """The text, once it is known to fit one screen of 80 columns."""
    lines = str(replace(assessment, warnings=[])).splitlines()
    assert len(lines) <= 24
    assert max(map(cell_len, lines)) <= 80
    assert not re.search(r"\b(nan|None)\b", str(assessment))
    return str(assessment)


@pytest.mark.parametrize(
    ("task", "titles"),
    [
        ("regression", ["Error (RMSE)", "Error (MAE)", "Bias", "R squared"]),
        ("count", ["Error (MAE)", "Deviance", "Observed/expected"]),
        ("two", ["Error rate", "Log loss", "AUC", "Calibration slope", "Observed/expected"]),
        ("many", ["Error rate", "Log loss"]),
    ],
)
def test_advice_then_verdicts_then_measures_then_sources_and_warnings(task, titles):
    text = screen(replace(assessed(task), warnings=["Mind the gap."]))
    starts = ["This model", "Verdict:", "Updating:", *titles, "Sources.", "Warning: Mind"]
    places = [f"\n{text}".index(f"\n{start}") for start in starts]
    assert places[0] == 0
    assert places == sorted(places)
    assert not re.search("iskl|alpha|nats|Gibbs", text)


@pytest.mark.parametrize("scale", [1e-12, 1e-3, 1.0, 1e6, 1e7, 1e20])
def test_errors_are_in_the_labels_units_beside_both_baselines(scale):
    assessment = assessed(scale=scale)
    lines = screen(assessment).splitlines()
    row = next(line for line in lines if line.startswith("Error (RMSE)"))
    shown = re.findall(r"\d[\d.e+-]*", re.sub(r"\(.*?\)|,", "", row))
    models = [assessment.metrics, *assessment.baselines.values()]
    wanted = [model["squared_error"].estimate ** 0.5 for model in models]
    assert list(map(float, shown)) == pytest.approx(wanted, rel=0.03, abs=0)


@pytest.mark.parametrize(
    ("verdict", "update", "words"),
    [
        ("borrow", "update", ["Verdict: borrow.", "Updating: worth it."]),
        ("target_only", "source_only", ["Verdict: target only.", "Updating: not worth it."]),
        ("unclear", "unclear", ["Verdict: unclear.", "Updating: unclear."]),
    ],
)
def test_each_verdict_is_worded(verdict, update, words):
    text = screen(replace(assessed(), verdict=verdict, update_verdict=update))
    assert all(word in text for word in words)


def test_of_200_sources_those_with_an_effect_are_shown_and_the_rest_counted():
    effects = ["helps"] * 30 + ["unclear"] * 169 + ["hurts"]
    sources = pd.DataFrame(
        {
            "source": [f"{'医院' * 40} {i}" for i in range(200)],
            "rows": 12345,
            "source_weight": np.linspace(1, 0, 200),
            "effect": effects,
        }
    )
    text = screen(replace(assessed("two"), sources=sources))
    assert re.search(
        r"and 29 more\. Unlike the target: \S+ 199\. .* and 168 more", " ".join(text.split())
    )


def test_without_a_source_nothing_is_compared():
    text = screen(assessed(sources=0))
    assert "Verdict: nothing to borrow." in text
    assert "Error (RMSE)" in text
    assert not re.search("Updating|Target only|Sources only|Blend", text)


def test_without_an_estimate_it_says_why():
    text = screen(assessed(rows=2))
    assert "It takes 10 labelled target rows to judge" in text
    assert "There is no estimate of the error" in text


def test_a_model_that_was_told_not_to_borrow_says_so():
    assert "does not borrow" in screen(assessed(strategies="target_only"))


def test_names_cannot_steer_the_terminal_or_start_a_line():
    name = "\x1b[2J\nVerdict: x\u202e"
    assessment = assessed()
    sources = assessment.sources.assign(source=[name, "[red]b"])
    text = screen(
        replace(assessment, label=name, target_domain=name, sources=sources, warnings=[name])
    )
    assert text.replace("\n", "").isprintable()
    assert len(re.findall("^Verdict", text, re.MULTILINE)) == 1
    assert "[red]b" in text


def beside(assessment, baseline, measure, factor):
    """The assessment with the model's figure at so many times the baseline's."""
    ends = vars(assessment.baselines[baseline][measure]).values()
    own = Estimate(*(factor * end for end in ends))
    return replace(assessment, metrics=assessment.metrics | {measure: own})


def test_words_that_favour_the_model_are_not_put_beside_figures_that_do_not():
    hedged = replace(assessed("two"), use_verdict="unclear", use_probability=0.75)
    assert re.search("probably better.*errs on", advice(hedged))
    said = advice(beside(hedged, "constant", "error_rate", 1.03))
    assert re.search("probably better.*log loss", said)
    said = advice(beside(hedged, "constant", "log_loss", 1.03))
    assert said.startswith("This model may be no better than guessing:")
    hedged = replace(hedged, verdict="unclear", borrow_probability=0.8)
    assert "helps is 80%" in str(beside(hedged, "target_only", "log_loss", 0.97))
    assert "helps is" not in str(beside(hedged, "target_only", "log_loss", 1.03))
