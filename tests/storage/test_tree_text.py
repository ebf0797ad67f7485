"""The check of trees' text, on models that LightGBM wrote and on one word changed in each."""

import re

import lightgbm
import numpy as np
import pytest

from lautum.storage.records import Inconsistent
from lautum.storage.tree_text import bare_text

RNG = np.random.default_rng(0)
X = np.column_stack([RNG.normal(size=600), RNG.integers(0, 40, 600)])


def booster(y, categories):
    parameters = {"verbosity": -1, "num_leaves": 4, "min_data_per_group": 3, "num_threads": 1}
    return lightgbm.train(parameters, lightgbm.Dataset(X, y, categorical_feature=categories), 3)


@pytest.mark.parametrize(
    ("y", "categories"),
    [(X[:, 0] + X[:, 1] % 3, [1]), (X[:, 0], []), (np.ones(len(X)), [])],
    ids=["categories", "numbers", "one leaf"],
)
def test_bare_trees_predict_as_lightgbm_does(y, categories):
    fitted = booster(y, categories)
    bare = bare_text(fitted.model_to_string())
    assert bare_text(bare) == bare
    np.testing.assert_array_equal(lightgbm.Booster(model_str=bare).predict(X), fitted.predict(X))


@pytest.mark.parametrize("tree", range(3))
@pytest.mark.parametrize(
    ("field", "word"),
    [
        *(("left_child", word) for word in ("0", "3", "-5", "1.0", "", "1 1")),
        *(("split_feature", word) for word in ("2", "-1")),
        *(("leaf_value", word) for word in ("inf", "1e999", "nan", "1.")),
        *(("num_leaves", word) for word in ("0", "3", "9999999999")),
        *(("num_cat", word) for word in ("0", "4", "-1")),
        *(("cat_threshold", word) for word in ("-1", "4294967296")),
        *(("threshold", word) for word in ("3", "-1", "inf")),
        ("cat_boundaries", "1"),
        ("decision_type", "12"),
    ],
)
def test_a_wrong_word_in_any_tree_is_refused(field, word, tree):
    text = bare_text(booster(X[:, 0] + 5 * (X[:, 1] % 3), [1]).model_to_string())
    first = list(re.finditer(rf"(?m)(?<=^{field}=)\S+", text))[tree]
    with pytest.raises(Inconsistent, match="a tree is malformed"):
        bare_text(text[: first.start()] + word + text[first.end() :])


def test_a_node_with_two_parents_is_refused():
    text = bare_text(booster(X[:, 0], []).model_to_string())
    twice = re.sub(r"left_child=(.*)\nright_child=.*", r"left_child=\1\nright_child=\1", text)
    with pytest.raises(Inconsistent, match="a tree is malformed"):
        bare_text(twice)
