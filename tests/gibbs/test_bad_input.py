import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from lautum import gibbs
from lautum.support.errors import InputError

X = np.array([[1.0, 0.5], [-0.3, 1.2], [0.8, -1.0], [0.1, 0.4]])
Y = np.array([1, 0, 1, 0])
FRAME = pd.DataFrame(X, columns=["age", "dose"])


def with_cell(value):
    changed = X.copy()
    changed[2, 1] = value
    return changed


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"target": X}, r"target must be a pair \(X, y\)"),
        ({"source": None}, r"source must be a pair"),
        ({"target": (X[:, 0], Y)}, r"reshape\(-1, 1\)"),
        ({"target": (X, Y[:3])}, "one label for each of the 4 rows"),
        ({"target": (X[:0], Y[:0])}, "target has no rows"),
        ({"target": (X[:, :0], Y)}, "no columns"),
        ({"target": (with_cell(np.inf), Y)}, "target's X .* inf at row 2, column 1"),
        ({"target": (np.ma.masked_equal(X, -1), Y)}, "nan at row 2, column 1"),
        ({"source": (X, [1, None, 0, 1])}, "source's y .* nan at row 1"),
        ({"target": (FRAME.assign(dose=list("abab")), Y)}, "real numbers only"),
        ({"target": (FRAME.assign(dose=pd.array([1, 2, None, 4])), Y)}, "missing|nan at row 2"),
        ({"target": (X + 1j, Y)}, "real numbers only"),
        ({"target": ([[1, 2], [3]], [0, 1])}, "real numbers only"),
        ({"target": (sparse.csr_array(X), Y)}, "toarray"),
        ({"source": (X[:, :1], Y)}, "source's X has 1 columns, but the target's X has 2"),
        ({"target": (FRAME, Y), "source": (FRAME[["dose", "age"]], Y)}, "'dose' where .* 'age'"),
        ({"loss": "logistc"}, "Did you mean 'logistic'"),
        ({"loss": "logistic", "target": (X, 2 * Y - 1)}, "-1 at row 1.*0 or 1"),
        ({"loss": "softmax", "source": (X, Y / 2)}, "0.5 at row 0.*class numbers"),
        ({"loss": "poisson", "target": (X, -Y)}, "-1 at row 0.*counts"),
        ({"alpha": 1.1}, "alpha must be a number from 0 to 1"),
        ({"alpha": "auto"}, "alpha must be a number"),
        ({"gamma": -1}, "gamma must be a number from 0 to inf"),
        ({"gamma": np.nan}, "gamma must be a number"),
        ({"prior_variance": -1}, "must not be negative"),
        ({"prior_variance": np.inf}, "prior_variance must be finite"),
        ({"prior_variance": [1, 1, 1]}, "each of the 2 features"),
        ({"prior_variance": [[1, 2], [2, 1]]}, "positive semi-definite"),
        ({"prior_variance": [[1, 0.5], [0, 1]]}, "symmetric"),
        ({"prior_variance": [[0, 1], [1, 0]]}, "positive semi-definite"),
        ({"prior_mean": [0, 0, 0]}, "prior_mean .* each of the 2 features"),
        ({"prior_mean": np.eye(2)}, "prior_mean .* each of the 2 features"),
    ],
)
def test_a_mistake_in_a_fit_is_named(change, message):
    arguments = {"target": (X, Y), "source": (X, Y), "alpha": 0.5, "gamma": 2, **change}
    with pytest.raises(InputError, match=message):
        gibbs.weighted(**arguments)


@pytest.mark.parametrize("shared", [[2], [-3], [0.5], ["age"], [True], [[0, 1]], 1, None])
def test_shared_must_list_columns(shared):
    with pytest.raises(InputError, match="shared"):
        gibbs.two_stage((X, Y), source=(X, Y), shared=shared, gamma=1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda post: post.predict(X[:, :1]), "X has 1 columns"),
        (lambda post: post.predict(FRAME[["dose", "age"]]), "same order"),
        (lambda post: post.sample(0), "draws must be a whole number"),
        (lambda post: post.sample(1, random_state="a"), "random_state"),
        (lambda post: post.generalization_error(method="asymptotc"), "Did you mean 'asymptotic'"),
        (lambda post: post.at_gamma(np.inf).iskl(method="trace"), "Unknown method"),
        (lambda post: post.expected_loss((X, 2 * Y)), "class 2, but the fit knows 0 to 1"),
        (lambda post: gibbs.choose_gamma((X, Y)), "result of gibbs.posterior"),
        (lambda post: gibbs.choose_gamma(post, gammas=[]), "one or more"),
        (lambda post: gibbs.choose_gamma(post, gammas=[1, -1]), "Each of gammas"),
        (lambda post: gibbs.information_risk(post, mean=[0, 0]), r"shape \(2, 2\)"),
        (lambda post: gibbs.information_risk(post, covariance=-np.eye(4)), "semi-definite"),
        (lambda post: gibbs.information_criteria((X, Y), noise_variance=0), "above 0"),
        (lambda post: gibbs.information_criteria((X, 0 * Y)), "Give noise_variance"),
        (lambda post: gibbs.information_criteria((X, Y), loss="poisson", noise_variance=1), "only"),
        (lambda post: gibbs.random_features(X, np.ones((3, 5))), r"shape \(2, width\)"),
        (lambda post: gibbs.random_features(X, np.eye(2), activation="tanh"), "a function"),
        (lambda post: gibbs.choose_width((X, Y), widths=[0]), "Each of widths"),
        (lambda post: gibbs.choose_width((X, Y), criterion="bic+"), "'bic_plus'"),
    ],
)
def test_a_mistake_after_a_fit_is_named(call, message):
    post = gibbs.posterior(
        (FRAME.assign(age=[1, 1, 1, 1.5]), [1, 0, 0, 0]), loss="softmax", gamma=2
    )
    with pytest.raises(InputError, match=message):
        call(post)


@pytest.mark.parametrize(
    "pair",
    [
        (X.tolist(), Y.tolist()),
        (X, Y[:, None].astype(bool)),
        (FRAME.convert_dtypes(), pd.Series(Y, dtype="Int64")),
        (pl.DataFrame(X), pl.Series(Y)),
    ],
    ids=["lists", "boolean-column", "nullable-pandas", "polars"],
)
def test_any_table_of_numbers_serves(pair):
    post, expected = (gibbs.posterior(rows, loss="logistic", gamma=4) for rows in (pair, (X, Y)))
    assert np.array_equal(post.predict(pair[0]), expected.predict(X))


def test_a_posterior_can_be_sent_to_another_process():
    post = gibbs.posterior((X, Y), loss="softmax", gamma=4)
    copy = pickle.loads(pickle.dumps(post))
    assert copy.generalization_error() == post.generalization_error()
    assert np.array_equal(copy.predict(X), post.predict(X))
