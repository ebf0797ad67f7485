"""Whichever way a result reaches the user, it is of the public class, which prints and saves."""

import copy
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import lautum


@pytest.fixture(scope="module")
def results():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(240, 2)), columns=["a", "b"])
    y = X["a"] + rng.normal(size=240)
    sites = np.repeat(["here", "there", "there"], 80)
    model = lautum.TransferRegressor(target_domain="here", first_stage="linear")
    model.fit(X, y, sample_domain=sites)
    return {
        "model": model,
        "Assessment": model.assessment_,
        "LearnedSources": model.sources_,
        "SourceSummary": lautum.summarize(X, y, task="regression"),
    }


def pickled(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize("name", ["Assessment", "LearnedSources", "SourceSummary"])
@pytest.mark.parametrize("copied", [copy.copy, copy.deepcopy, pickled, replace])
def test_a_copy_is_of_the_public_class(results, name, copied):
    other = copied(results[name])
    assert type(other) is type(results[name]) is getattr(lautum, name)
    assert str(other) == str(results[name])
    assert repr(other) == repr(results[name])


@pytest.mark.parametrize("name", ["Assessment", "LearnedSources", "SourceSummary"])
def test_a_loaded_result_is_of_the_public_class_and_saves_again(results, name, tmp_path):
    saved = results["model" if name == "Assessment" else name]
    for path in (tmp_path / "first", tmp_path / "second"):
        saved.save(path)
        saved = lautum.load(path)
    result = getattr(saved, "assessment_", saved)
    assert type(result) is getattr(lautum, name)
    assert str(result) == str(results[name])
