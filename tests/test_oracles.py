"""Reference values, computed without Lautum, reproduced through its public functions.

`LAUTUM_ORACLES` names another file of cases to run in place of `oracles.json`. Each function
below is named after a kind of case, and returns every number that such a case can expect.
"""

import json
import math
import os
import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from lautum import gibbs, theory

PATH = Path(os.environ.get("LAUTUM_ORACLES") or Path(__file__).with_name("oracles.json"))
CASES = json.loads(PATH.read_text(encoding="utf-8"))
KINDS = {}


@pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])
def test_oracle(case):
    computed = KINDS[case["inputs"]["kind"]](SimpleNamespace(**case["inputs"]))
    assert case["expected"]
    for name, expected in case["expected"].items():
        assert name in computed, f"{name} was not computed"
        assert np.shape(computed[name]) == np.shape(expected), name
        np.testing.assert_allclose(
            np.asarray(computed[name], dtype=float),
            np.asarray(expected, dtype=float),
            rtol=0,
            atol=case["tolerance"],
            equal_nan=False,
            err_msg=name,
        )


def kind(function):
    KINDS[function.__name__] = function
    return function


def law_of(case, symbols):
    def rows(law, count):
        if "iid" in law:
            return theory.IIDRows(law["iid"], rows=count)
        return theory.DependentRows(np.reshape(law["joint"], (symbols,) * count))

    if hasattr(case, "joint_source_target"):
        joint = np.reshape(case.joint_source_target, (symbols,) * (case.n + case.m))
        return theory.FiniteLaw.dependent_sets(joint, n=case.n)
    return theory.FiniteLaw(rows(case.target, case.m), source=rows(case.source, case.n))


def common_fields(result):
    return {**vars(result), "gen": result.generalization_error}


def finite_fields(result):
    return {
        **common_fields(result),
        "gen_source": result.source_generalization_error,
        "iskl_source": result.source_iskl,
        "iskl_joint": result.joint_iskl,
    }


@kind
def finite_weighted(case):
    law = law_of(case, np.shape(case.loss)[-1])
    return finite_fields(
        theory.finite_weighted(case.loss, law, prior=case.prior, alpha=case.alpha, gamma=case.gamma)
    )


@kind
def finite_two_stage(case):
    result = theory.finite_two_stage(
        case.loss,
        law_of(case, np.shape(case.loss)[-1]),
        shared_prior=case.prior_phi,
        prior=case.prior_c,
        source_gamma=case.gamma_source,
        gamma=case.gamma,
    )
    return {**finite_fields(result), "phi_marginal": result.marginal.sum(axis=1)}


def fixed_data_fields(posterior, test):
    first, second = posterior.log_partition_derivatives()
    return {
        "log_partition": posterior.log_partition,
        "d_log_partition": first,
        "d2_log_partition": second,
        "irm_minimum": posterior.information_risk(),
        "train_loss": posterior.expected_loss(),
        "test_loss": posterior.expected_loss(test),
        "d_test_loss": posterior.loss_derivative(test),
        "d_gen": posterior.gap_derivative(test),
    }


@kind
def finite_fixed_data(case):
    posterior = theory.finite_posterior(case.loss, case.train, prior=case.prior, gamma=case.gamma)
    return {**fixed_data_fields(posterior, case.test), "posterior": posterior.probabilities}


@kind
def finite_lemma3(case):
    posterior = theory.finite_posterior(case.loss, case.train, prior=case.prior, gamma=case.gamma)
    return vars(posterior.population_divergence(case.p))


@kind
def finite_criteria(case):
    criteria = theory.finite_criteria(
        case.likelihood, case.data, prior=case.prior, true_distribution=case.true_distribution
    )
    return {
        **vars(criteria),
        "neg_log_evidence_per_row": -criteria.log_evidence / len(case.data),
        "gibbs_train_loss": criteria.train_loss,
    }


def tail_of(case):
    return {
        "sub_gaussian": lambda: theory.SubGaussian(case.sigma2),
        "sub_exponential": lambda: theory.SubExponential(case.sigma2, scale=case.b),
        "sub_gamma": lambda: theory.SubGamma(case.sigma2, scale=case.c),
    }[case.tail]()


@kind
def information_bound(case):
    tail = tail_of(case)
    return {"bound": [theory.information_bound(tail, mutual=i, m=case.m) for i in case.mutual]}


@kind
def gibbs_bound(case):
    settings = {"gamma": case.gamma, "alpha": case.alpha, "lautum_ratio": case.C}
    return {"bound": [theory.gibbs_bound(tail_of(case), m=m, **settings) for m in case.m]}


def mean_problem(case):
    shapes = {"gaussian": None, "two_point": ([-1, 1], [0.5, 0.5])}
    return theory.MeanEstimation(
        target_mean=case.mu_t,
        target_variance=case.var_t,
        m=case.m,
        source_mean=getattr(case, "mu_s", None),
        source_variance=getattr(case, "var_s", None),
        n=getattr(case, "n", None),
        prior_mean=case.mu_0,
        prior_variance=case.var_0,
        target_shape=shapes[getattr(case, "target_law", "gaussian")],
    )


@kind
def mean_weighted(case):
    return common_fields(mean_problem(case).weighted(alpha=case.alpha, gamma=case.gamma))


@kind
def mean_two_stage(case):
    return common_fields(
        mean_problem(case).two_stage(
            shared=range(case.d_phi), source_gamma=case.gamma_source, gamma=case.gamma
        )
    )


@kind
def mean_posterior(case):
    posterior = theory.mean_weighted_posterior(
        case.target_rows,
        source=case.source_rows,
        alpha=case.alpha,
        gamma=case.gamma,
        prior_mean=case.mu_0,
        prior_variance=case.var_0,
    )
    return {"mean": posterior.mean, "variance_per_coordinate": posterior.variance}


@kind
def mean_best_alpha(case):
    problem = mean_problem(case)
    alpha = problem.best_alpha(gamma=case.gamma)
    return {**common_fields(problem.weighted(alpha=alpha, gamma=case.gamma)), "alpha": alpha}


@kind
def mean_best_gamma(case):
    problem = mean_problem(case)
    best = problem.best_gamma()
    return {
        **common_fields(problem.weighted(gamma=best)),
        "gamma": best,
        "gamma_is_infinite": math.isinf(best),
        "population_risk_on_grid": [
            problem.weighted(gamma=gamma).population_risk for gamma in case.gamma_grid
        ],
    }


@kind
def quadratic_erm(case):
    learner = {"shared": range(case.d_phi)} if hasattr(case, "d_phi") else {"alpha": case.alpha}
    law = law_of(case, len(case.alphabet))
    result = theory.quadratic_erm(case.alphabet, law, hessian=case.H, **learner)
    return {**common_fields(result), "mean_squared_H_distance": result.mean_squared_distance}


@kind
def logistic_asymptotic(case):
    def law(px, py):
        ones = np.multiply(px, py)
        return np.vstack([case.x, case.x]), np.repeat([1, 0], len(px)), np.r_[ones, px - ones]

    target = law(case.px_t, case.py_t)
    problem = {"source": law(case.px_s, case.py_s), "loss": "logistic", "m": case.m, "n": case.n}
    if hasattr(case, "d_phi"):
        result = theory.asymptotic_two_stage(target, shared=range(case.d_phi), **problem)
    else:
        result = theory.asymptotic_weighted(target, alpha=case.alpha, **problem)
    return {
        "limit": result.limit,
        "target_optimum": result.target_optimum,
        "m_times_gen": case.m * result.generalization_error,
        "m_times_covariance": case.m * result.covariance,
        "bias_term": result.bias_term,
        "m_times_variance_term": case.m * result.variance_term,
    }


def posterior_of(case):
    return gibbs.posterior(
        (case.X, case.y), loss=case.loss, gamma=case.gamma, prior_variance=case.var_0
    )


@kind
def regression_posterior(case):
    if case.loss != "squared":
        return logistic_posterior_by_quadrature(case)
    posterior = posterior_of(case)
    test = (case.X_test, case.y_test)
    derivatives = gibbs.gamma_derivatives(posterior, test=test)
    return {
        "mean": posterior.mode,
        "covariance": posterior.covariance,
        "log_partition": posterior.log_partition,
        "train_loss": posterior.train_loss,
        "test_loss": posterior.expected_loss(test),
        "d_test_loss": derivatives.test_loss,
        "d_gen": derivatives.gap,
    }


def logistic_posterior_by_quadrature(case):
    """The Laplace approximation only places the grid, whose points are the hypotheses."""
    assert case.loss == "logistic"
    X = np.vstack([case.X, case.X_test])
    y = np.r_[case.y, case.y_test]
    laplace = posterior_of(case)
    narrowest = np.linalg.eigvalsh(laplace.covariance)[0] ** 0.5
    step = min(narrowest / 2, 0.4 / np.abs(X).max())
    reach = 8 * case.var_0**0.5
    axes = np.meshgrid(*(centre + np.arange(-reach, reach, step) for centre in laplace.mode))
    grid = np.stack([axis.ravel() for axis in axes], axis=1)
    cells = np.exp(-(grid**2) / (2 * case.var_0)) * step / math.sqrt(2 * math.pi * case.var_0)
    prior = cells.prod(axis=1)

    raw = grid @ X.T
    train = len(case.y)
    posterior = theory.finite_posterior(
        np.logaddexp(0, raw) - y * raw, range(train), prior=prior / prior.sum(), gamma=case.gamma
    )
    mean = posterior.probabilities @ grid
    return {
        **fixed_data_fields(posterior, range(train, len(y))),
        "log_partition": posterior.log_partition + math.log(prior.sum()),
        "mean": mean,
        "covariance": (grid - mean).T * posterior.probabilities @ (grid - mean),
    }


@kind
def random_features(case):
    criteria = gibbs.information_criteria(
        (gibbs.random_features(case.X, case.F), case.y),
        prior_variance=case.var_0,
        noise_variance=case.noise_var,
    )
    names = ["kl_posterior_prior", "kl_prior_posterior", "bic_plus", "bic_minus"]
    return {
        **{name: getattr(criteria, name) for name in names},
        "neg_log_evidence_per_row": -criteria.log_evidence / len(case.y),
        "gibbs_train_loss": criteria.train_loss,
    }


@kind
def langevin(case):
    """The exact laws, after checking that each sampler's draws follow its own."""
    rows = np.array(case.rows, dtype=float)
    (mean,), (variance,) = theory.mean_weighted_posterior(
        rows[:, None], gamma=case.gamma, prior_mean=case.mu_0, prior_variance=case.var_0
    )
    widened = theory.sgld_covariance([[variance]], gamma=case.gamma, step=case.step)[0, 0]

    def value_and_gradient(w):
        pull = (w - case.mu_0) / (case.gamma * case.var_0)
        value = np.mean((rows - w) ** 2) + pull @ (w - case.mu_0) / 2
        return value, 2 * (w - rows.mean()) + pull

    thin = math.ceil(0.1 * case.gamma * variance / case.step)  # so that batches are independent
    options = {"gamma": case.gamma, "step": case.step, "draws": 10_000, "thin": thin}
    for sampler, expected in [(gibbs.sgld, widened), (gibbs.mala, variance)]:
        with warnings.catch_warnings():  # the case may well ask for a step that is too long
            warnings.simplefilter("ignore", UserWarning)
            chain = sampler(value_and_gradient, [mean], **options)
        batches = chain.draws.reshape(40, -1) - mean
        for errors in (batches.mean(axis=1), (batches**2).mean(axis=1) - expected):
            assert abs(errors.mean()) < 4.5 * errors.std(ddof=1) / math.sqrt(40), sampler.__name__
    return {
        "unadjusted_mean": mean,
        "unadjusted_variance": widened,
        "gibbs_mean": mean,
        "gibbs_variance": variance,
    }
