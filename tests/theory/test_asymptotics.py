import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import binom

from lautum import theory
from lautum.experiments.results import average
from lautum.support.errors import ConvergenceError

quick = settings(derandomize=True, deadline=None, max_examples=40, database=None)

POINTS = np.array([[-1, 1, 0], [0, 1, 1], [1, 1, -1], [2, 1, 2], [0.5, 1, 0]])
X = np.vstack([POINTS, POINTS])
Y = np.repeat([1.0, 0.0], 5)


def law(chances, positive):
    return X, Y, np.tile(chances, 2) * np.r_[positive, 1 - np.array(positive)]


SOURCE = law([0.1, 0.2, 0.3, 0.2, 0.2], [0.2, 0.3, 0.6, 0.8, 0.5])
TARGET = law([0.3, 0.2, 0.2, 0.15, 0.15], [0.45, 0.7, 0.5, 0.75, 0.3])


def fit_many(shares, start, free):
    """Logistic ERM by Newton's method, for each row of cell shares."""
    weights = np.broadcast_to(start, (len(shares), 3)).astype(float)
    for _ in range(6):
        p = expit(weights @ X.T)
        hessians = np.einsum("rk,ki,kj->rij", shares * p * (1 - p), X[:, free], X[:, free])
        gradients = (shares * (p - Y)) @ X[:, free]
        weights[:, free] -= np.linalg.solve(hessians, gradients[:, :, None])[:, :, 0]
    return weights


@pytest.mark.parametrize("learner", ["weighted", "two_stage"])
def test_lemmas_4_to_7_and_the_traces_match_simulated_fits(learner):
    rng = np.random.default_rng(0)
    m = 4000
    n = 6000
    every = [0, 1, 2]
    target, source = (
        rng.multinomial(rows, task[2], size=20_000) / rows
        for rows, task in [(m, TARGET), (n, SOURCE)]
    )
    problem = {"source": SOURCE, "loss": "logistic", "m": m, "n": n}
    if learner == "weighted":
        result = theory.asymptotic_weighted(TARGET, alpha=0.3, **problem)
        fitted, on_population = (
            fit_many(0.3 * shares + 0.7 * source, 0, every) for shares in (target, TARGET[2])
        )
    else:
        result = theory.asymptotic_two_stage(TARGET, shared=[2, 0], **problem)
        first = fit_many(source, 0, every)
        fitted, on_population = (
            fit_many(shares, first, [1]) for shares in (target, 0 * target + TARGET[2])
        )

    def losses(weights):
        return np.logaddexp(0, (1 - 2 * Y) * (weights @ X.T))

    gaps = ((TARGET[2] - target) * (losses(fitted) - losses(on_population))).sum(axis=1)
    assert result.generalization_error == pytest.approx(gaps.mean(), rel=0.03)
    assert result.limit == pytest.approx(fitted.mean(axis=0), abs=0.003)
    for expected, draws in [
        (result.covariance, fitted),
        (result.covariance_given_source, fitted - on_population),
    ]:
        assert np.cov(draws.T) == pytest.approx(expected, abs=0.03 * expected.max())


def test_table_1_for_one_correct_model():
    task = law([0.2] * 5, expit(POINTS @ [0.8, -1, 0.3]))
    m = 100
    n = 300
    problem = {"source": task, "loss": "logistic", "m": m, "n": n}
    for result, gap, variance in [
        (theory.asymptotic_weighted(task, **problem), 3 / m, 3 / m),
        (theory.asymptotic_weighted(task, alpha=0.25, **problem), 3 / (m + n), 3 / (m + n)),
        (theory.asymptotic_two_stage(task, shared=[0, 1], **problem), 1 / m, 2 / n + 1 / m),
        (theory.asymptotic_two_stage(task, shared=[0, 1, 2], **problem), 0, 3 / n),
        (theory.asymptotic_two_stage(task, shared=[], **problem), 3 / m, 3 / m),
    ]:
        assert result.generalization_error == pytest.approx(gap)
        assert result.excess_risk == pytest.approx(variance / 2)
        assert result.bias_term == pytest.approx(0, abs=1e-20)


def half_squared_distance(weights, X, y):
    errors = weights - X
    return (errors**2).sum(axis=1) / 2, errors, np.tile(np.eye(len(weights)), (len(X), 1, 1))


def test_an_own_loss_and_the_gaussian_case_that_the_printed_forms_miss():
    def two_points(mean, deviation):
        return [[mean - deviation], [mean + deviation]], [0, 0], [0.5, 0.5]

    result = theory.asymptotic_weighted(
        two_points(0, 1),
        source=two_points(2, 3),
        loss=half_squared_distance,
        alpha=0.25,
        m=10,
        n=30,
    )
    assert 40 * result.generalization_error == pytest.approx(1)  # eq. 38 as printed gives 7.75
    assert result.bias_term == pytest.approx(1.125)  # Table 1 as printed gives 2.25
    assert result.limit_excess_risk == pytest.approx(1.125)


@pytest.mark.parametrize("loss", ["squared", "logistic", "poisson"])
@pytest.mark.parametrize("units", [1, 1e6])
def test_from_samples_the_covariance_is_statsmodels_sandwich(loss, units):
    sm = pytest.importorskip("statsmodels.api")
    rng = np.random.default_rng(0)
    features = np.c_[np.ones(200), rng.normal(size=(200, 2))]
    labels = rng.poisson(np.exp(features @ [0, 0.5, -0.3]) * rng.exponential(size=200))
    labels = np.minimum(labels, 1) if loss == "logistic" else labels
    families = sm.families
    family = {"squared": families.Gaussian, "logistic": families.Binomial}.get(
        loss, families.Poisson
    )
    peer = sm.GLM(labels, features, family=family()).fit(cov_type="HC0", tol=1e-12)
    scale = np.array([1, units, 1 / units])
    result = theory.asymptotic_weighted((features * scale, labels), loss=loss)
    assert result.limit * scale == pytest.approx(peer.params)
    assert result.covariance * np.outer(scale, scale) == pytest.approx(peer.cov_params(), rel=1e-5)


@pytest.mark.parametrize(
    ("features", "labels"),
    [
        ([[-1.0], [1], [2]], [0, 1, 1]),
        ([[1.0, 0], [1, 0], [1, 1], [1, 1]], [0, 1, 1, 1]),
        ([[1.0, 2], [2, 4], [3, 6]], [0, 1, 0]),
    ],
    ids=["separable", "partly separable", "collinear"],
)
def test_a_problem_with_no_single_minimiser_says_so(features, labels):
    with pytest.raises(ConvergenceError, match="no single minimiser"):
        theory.asymptotic_weighted((features, labels), loss="logistic")


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        (TARGET, {"loss": "logistic"}, "give m"),
        ((X, Y), {"loss": "logit"}, "Did you mean 'logistic'"),
        ((X, 2 * Y - 1), {"loss": "logistic"}, "y is -1 at row 5"),
        ((X, Y), {"loss": "softmax"}, "pass a function"),
        (
            (pd.DataFrame(X, columns=list("abc")), Y),
            {"loss": "squared", "source": (pd.DataFrame(X, columns=list("cba")), Y)},
            "same order",
        ),
        ((X, Y[:3]), {"loss": "squared"}, "10 rows"),
        ((X, Y), {"loss": "squared", "alpha": 0.5}, "needs a source"),
        ((X, Y), {"loss": lambda w, X, y: X @ w}, "loss, gradient and Hessian"),
    ],
)
def test_bad_input_is_named(target, options, message):
    with pytest.raises(ValueError, match=message):
        theory.asymptotic_weighted(target, **options)


@quick
@given(st.integers(0, 2**32 - 1), st.floats(0, 1), st.sets(st.integers(0, 2)))
def test_propositions_1_and_2(seed, alpha, shared):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(4, 3))
    hessian = np.cov(rng.normal(size=(3, 9)))
    dependent = theory.DependentRows(rng.dirichlet(np.ones(16)).reshape(4, 4))
    finite = theory.FiniteLaw(dependent, source=theory.IIDRows(rng.dirichlet(np.ones(4)), rows=3))
    weighted = theory.quadratic_erm(points, finite, hessian=hessian, alpha=alpha)
    assert alpha * weighted.generalization_error == pytest.approx(
        weighted.mean_squared_distance, abs=1e-10
    )
    two_stage = theory.quadratic_erm(points, finite, hessian=hessian, shared=sorted(shared))
    assert two_stage.generalization_error == pytest.approx(
        two_stage.mean_squared_distance, abs=1e-10
    )


def test_under_a_constant_hessian_the_two_stage_trace_is_exact():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(5, 3))
    root = rng.normal(size=(3, 3))
    target, source = rng.dirichlet(np.ones(5), size=2)

    def loss(weights, X, y):
        errors = (weights - X) @ root
        return (errors**2).sum(1) / 2, errors @ root.T, np.tile(root @ root.T, (len(X), 1, 1))

    finite = theory.FiniteLaw(theory.IIDRows(target, rows=3), source=theory.IIDRows(source, rows=2))
    exact = theory.quadratic_erm(points, finite, hessian=root @ root.T, shared=[1])
    trace = theory.asymptotic_two_stage(
        (points, Y[:5], target), source=(points, Y[:5], source), loss=loss, shared=[1], m=3, n=2
    )
    assert trace.generalization_error == pytest.approx(exact.generalization_error)


def normal_rows(rng, rows, weights, spread=1.0):
    features = spread * rng.normal(size=(rows, len(weights)))
    return features, rng.normal(features @ weights)


@pytest.mark.parametrize(("shift", "spread"), [(0, 1), (0.25, 1.5)], ids=["equal", "shifted"])
def test_table_1_from_samples_is_right_on_average(shift, spread):
    rng = np.random.default_rng(0)
    m = 60
    truth = np.ones(3)
    reported = []
    weights = []
    targets = []
    for _ in range(120):
        targets.append(target := normal_rows(rng, m, truth))
        problem = {"source": normal_rows(rng, 4 * m, truth + shift, spread), "loss": "squared"}
        fits = [
            theory.asymptotic_weighted(target, alpha=0.2, **problem),
            theory.asymptotic_two_stage(target, shared=[1, 2], **problem),
        ]
        reported.append([fit.excess_risk for fit in fits])
        weights.append([fit.limit for fit in fits])
    true = ((np.array(weights) - truth) ** 2).sum(axis=2)
    alone = 3 / (m - 3 - 1)  # least squares on normal inputs

    # These have mean zero, and explain most of each sample's miss.
    scores = np.array([features.T @ (y - features @ truth) / m for features, y in targets])
    spreads = [
        (features.T @ features / m - np.eye(3))[np.triu_indices(3)] for features, _ in targets
    ]
    controls = np.c_[scores, spreads, scores**2 - 1 / m]
    for misses in (reported - true).T:
        assert abs(average(misses, controls=controls).mean) < 0.15 * alone


@pytest.mark.parametrize("sampled", ["target", "source", "both"])
def test_the_bias_of_a_weighted_mean_averages_to_its_true_value(sampled):
    """Over every sample of two-point rows, so that the average is exact."""
    alpha = 0.4
    points = {"target": (-1, 1), "source": (-1, 3)}

    def data_sets(name, rows):
        if sampled not in (name, "both"):
            return [(1, (np.c_[list(points[name])], [0, 0], [0.5, 0.5]))]
        return [
            (binom.pmf(k, rows, 0.5), (np.c_[np.repeat(points[name], [k, rows - k])], [0] * rows))
            for k in range(rows + 1)
        ]

    settings = {"loss": half_squared_distance, "alpha": alpha, "m": 1000, "n": 1000}
    bias = 0
    for (p, target), (q, source) in itertools.product(
        data_sets("target", 8), data_sets("source", 10)
    ):
        bias += p * q * theory.asymptotic_weighted(target, source=source, **settings).bias_term
    # Counted as bias, the target's noise would add 0.0225 and the source's 0.072.
    assert bias == pytest.approx((1 - alpha) ** 2 / 2, abs=0.008)
