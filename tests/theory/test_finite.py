import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lautum import theory
from lautum.theory import DependentRows, FiniteLaw, IIDRows

LOSS = np.array([[0, 1, 0.5], [1, 0, 0.8], [0.3, 0.6, 0], [0.9, 0.2, 0.4]])
SOURCE = [0.6, 0.3, 0.1]
TARGET = [0.2, 0.5, 0.3]
LAW = FiniteLaw(IIDRows(TARGET, rows=3), source=IIDRows(SOURCE, rows=2))
NUMBERS = [
    "population_risk",
    "empirical_risk",
    "source_generalization_error",
    "mutual",
    "lautum",
    "source_iskl",
    "joint_iskl",
]

quick = settings(derandomize=True, deadline=None, max_examples=120, database=None)
seeds = st.integers(0, 2**32 - 1)
gammas = st.just(0.0) | st.floats(-12, 4).map(lambda power: 10**power)
alphas = st.sampled_from([0.0, 1.0]) | st.floats(1e-6, 1 - 1e-6)


def random_distribution(rng, *shape):
    """Lopsided, and often with exact zeros."""
    weights = rng.exponential(size=shape) ** 2 * (rng.random(shape) > 0.15)
    weights.flat[rng.integers(weights.size)] += 0.1
    return weights / weights.sum()


def random_law(rng, symbols, *, iid_target):
    def rows(iid):
        if iid:
            return IIDRows(random_distribution(rng, symbols), rows=int(rng.integers(1, 7)))
        return DependentRows(random_distribution(rng, *[symbols] * int(rng.integers(1, 4))))

    return FiniteLaw(rows(iid_target), source=rows(rng.random() < 0.5))


def random_weighted(seed, alpha, gamma, *, iid_target):
    rng = np.random.default_rng(seed)
    hypotheses = rng.integers(1, 6)
    symbols = rng.integers(2, 4)
    return theory.finite_weighted(
        rng.random((hypotheses, symbols)) ** 2 * 3,
        random_law(rng, symbols, iid_target=iid_target),
        prior=random_distribution(rng, hypotheses),
        alpha=alpha,
        gamma=gamma,
    )


def random_two_stage(seed, gamma, *, iid_target):
    rng = np.random.default_rng(seed)
    parts = rng.integers(1, 4)
    heads = rng.integers(1, 5)
    symbols = rng.integers(2, 4)
    law = random_law(rng, symbols, iid_target=iid_target)
    first = [
        {"first_stage": [random_distribution(rng, parts) for _ in range(law.source.size)]},
        {"source_gamma": 20 * rng.random(), "shared_prior": random_distribution(rng, parts)},
        {},
    ][rng.integers(3)]
    loss = rng.random((parts, heads, symbols))
    prior = random_distribution(rng, heads)
    return theory.finite_two_stage(loss, law, prior=prior, gamma=gamma, **first)


def assert_identities_hold(result, names):
    assert set(result.identities) == set(names)
    for name, (from_risks, from_information) in result.identities.items():
        assert from_risks == pytest.approx(from_information, abs=1e-10), name


@quick
@given(seeds, alphas, gammas, st.booleans())
def test_weighted_identities(seed, alpha, gamma, iid):
    assert_identities_hold(
        random_weighted(seed, alpha, gamma, iid_target=iid),
        ["Theorem 1", "Theorem 1, source side", "Theorem 6", "Proposition 3"],
    )


@quick
@given(seeds, gammas, st.booleans())
def test_two_stage_identities(seed, gamma, iid):
    result = random_two_stage(seed, gamma, iid_target=iid)
    assert_identities_hold(result, ["Theorem 2", "Theorem 7"])


@quick
@given(seeds, alphas, gammas)
def test_only_proposition_3_survives_dependent_sets(seed, alpha, gamma):
    rng = np.random.default_rng(seed)
    joint = 0.9 * random_distribution(rng, 3, 3, 3, 3)
    joint[0, 0, 0, 0] += 0.1
    law = FiniteLaw.dependent_sets(joint, n=int(rng.integers(1, 4)))
    result = theory.finite_weighted(LOSS, law, alpha=alpha, gamma=gamma)
    assert_identities_hold(result, ["Proposition 3"])


@quick
@given(seeds, alphas, gammas, st.booleans())
def test_no_bound_is_below_a_gibbs_learners_error(seed, alpha, gamma, two_stage):
    if two_stage:
        result = random_two_stage(seed, gamma, iid_target=True)
    else:
        result = random_weighted(seed, alpha, gamma, iid_target=True)
    ratio = result.lautum / result.mutual if result.mutual > 1e-9 else 0
    tightest = result.gibbs_bound(lautum_ratio=ratio * (1 - 1e-12))
    assert result.generalization_error <= tightest + 1e-12 <= result.gibbs_bound() + 1e-12
    assert result.generalization_error <= result.information_bound() + 1e-12


@quick
@given(seeds)
def test_theorem_3_holds_for_any_learner(seed):
    rng = np.random.default_rng(seed)
    law = FiniteLaw(IIDRows(random_distribution(rng, 3), rows=2, ordered=True), source=LAW.source)
    learner = [[random_distribution(rng, 4) for _ in range(9)] for _ in range(6)]
    result = theory.finite_learner(LOSS, law, learner=learner)
    assert abs(result.generalization_error) <= result.information_bound() + 1e-12


def test_own_learner_matches_sums_over_its_joint_law():
    rng = np.random.default_rng(0)
    data = rng.dirichlet(np.ones(27)).reshape(3, 9)
    learner = rng.dirichlet(np.ones(4), size=(3, 9))
    law = FiniteLaw.dependent_sets(data.reshape(3, 3, 3), n=1)
    result = theory.finite_learner(LOSS, law, learner=learner)

    joint = data[:, :, None] * learner
    product = joint.sum(1, keepdims=True) * (data / data.sum(1, keepdims=True))[:, :, None]
    set_loss = np.array([LOSS[:, rows].mean(1) for rows in itertools.product(range(3), repeat=2)])
    assert result.mutual == pytest.approx((joint * np.log(joint / product)).sum())
    assert result.lautum == pytest.approx((product * np.log(product / joint)).sum())
    assert result.empirical_risk == pytest.approx((joint * set_loss).sum())
    assert result.population_risk == pytest.approx(data.sum(0) @ set_loss @ joint.sum((0, 1)))


def test_a_learner_that_copies_its_first_row():
    rows = IIDRows(TARGET, rows=4, ordered=True)
    result = theory.finite_learner(
        1 - np.eye(3), FiniteLaw(rows), learner=np.eye(3)[rows.sets[:, 0]]
    )
    p = np.array(TARGET)
    assert result.mutual == pytest.approx(-p @ np.log(p))
    assert result.lautum == result.iskl == math.inf
    assert result.generalization_error == pytest.approx((1 - p @ p) / 4)
    with pytest.raises(ValueError, match="for Gibbs learners"):
        result.gibbs_bound()


def test_counts_give_what_sequences_give():
    ordered = FiniteLaw(
        IIDRows(TARGET, rows=3, ordered=True), source=IIDRows(SOURCE, rows=2, ordered=True)
    )
    by_count, by_sequence = (
        theory.finite_weighted(LOSS, law, alpha=0.4, gamma=7) for law in (LAW, ordered)
    )
    for name in NUMBERS:
        assert getattr(by_count, name) == pytest.approx(getattr(by_sequence, name), abs=1e-13)


def test_sets_are_listed_in_lexicographic_order():
    assert [tuple(rows) for rows in IIDRows([0.25] * 4, rows=3).sets] == list(
        itertools.combinations_with_replacement(range(4), 3)
    )
    assert IIDRows([1.0], rows=3).sets.tolist() == [[0, 0, 0]]


def test_two_stage_is_the_learner_that_its_table_describes():
    loss = np.random.default_rng(1).random((2, 3, 3))
    first = np.eye(2)[LAW.source.sets[:, 0] % 2] * 0.8 + 0.1
    second = np.exp(-5 * loss[:, :, LAW.target.sets].mean(-1)).transpose(2, 0, 1)
    second /= second.sum(-1, keepdims=True)
    table = (first[:, None, :, None] * second).reshape(6, 10, 6)
    own = theory.finite_learner(loss.reshape(6, 3), LAW, learner=table)
    result = theory.finite_two_stage(loss, LAW, first_stage=first, gamma=5)
    for name in NUMBERS:
        assert getattr(result, name) == pytest.approx(getattr(own, name), abs=1e-13)


def test_thirty_rows_a_side():
    law = FiniteLaw(IIDRows(TARGET, rows=30), source=IIDRows(SOURCE, rows=30))
    result = theory.finite_weighted(LOSS, law, alpha=0.6, gamma=40)
    assert result.generalization_error > 1e-3
    assert_identities_hold(result, result.identities)


def test_erm_is_the_limit_of_large_gamma():
    erm, cold = (theory.finite_weighted(LOSS, LAW, alpha=0.5, gamma=g) for g in (math.inf, 1e6))
    assert erm.generalization_error == pytest.approx(cold.generalization_error, abs=1e-9)
    assert erm.mutual == pytest.approx(cold.mutual, abs=1e-9)
    assert erm.lautum == math.inf > cold.lautum > 1e4
    assert erm.identities == {}
    with pytest.raises(ValueError, match="gamma=inf"):
        erm.gibbs_bound()


def test_bounds_refuse_dependent_rows_but_accept_a_product_table():
    copies = FiniteLaw(DependentRows(np.eye(3) / 3))
    with pytest.raises(ValueError, match=r"need i\.i\.d\. target rows"):
        theory.finite_weighted(LOSS, copies, gamma=1).information_bound()
    product, iid = (
        theory.finite_weighted(LOSS, FiniteLaw(rows), gamma=1)
        for rows in (DependentRows(np.outer(TARGET, TARGET)), IIDRows(TARGET, rows=2))
    )
    assert product.information_bound() == pytest.approx(iid.information_bound())


def test_a_lautum_ratio_that_the_problem_does_not_allow_is_refused():
    law = FiniteLaw(IIDRows([0.95, 0.05], rows=1))
    result = theory.finite_weighted(1 - np.eye(2), law, prior=[0.8, 0.2], gamma=2)
    with pytest.raises(ValueError, match=r"lautum / mutual, 0\.74"):
        result.gibbs_bound(lautum_ratio=1)


@pytest.mark.parametrize(
    ("rows", "size"),
    [
        (IIDRows(TARGET, rows=300), "45,451 source sets x 45,451 target sets x 4 hypotheses"),
        (IIDRows(TARGET, rows=10_000, ordered=True), r"1\.63e\+4771 source sets"),
    ],
)
def test_a_problem_too_large_is_refused_with_its_size(rows, size):
    with pytest.raises(ValueError, match=f"too large to enumerate: {size}"):
        theory.finite_weighted(LOSS, FiniteLaw(rows, source=rows), alpha=0.5, gamma=1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: IIDRows([1, 2], rows=2), "sums to 3"),
        (lambda: IIDRows([1.5, -0.5], rows=2), "negative probability"),
        (lambda: IIDRows(TARGET, rows=2.5), "rows must be a whole number"),
        (lambda: DependentRows(np.full((2, 4), 1 / 8)), "one axis for each row"),
        (lambda: FiniteLaw(TARGET), "target must be IIDRows"),
        (lambda: FiniteLaw(LAW.target, source=IIDRows([1], rows=1)), "one alphabet"),
        (lambda: theory.finite_weighted(LOSS.T, LAW, gamma=1), "3 symbols, but the loss has 4"),
        (lambda: theory.finite_weighted([[0, np.inf, 1]], LAW, gamma=1), r"loss\[0, 1\] is inf"),
        (lambda: theory.finite_weighted(LOSS, LAW, gamma=np.nan), "gamma must be"),
        (lambda: theory.finite_weighted(LOSS, LAW, gamma=1, alpha=1.2), "alpha must be"),
        (lambda: theory.finite_weighted(LOSS, LAW, gamma=1, prior=[1]), "there are 4 hypotheses"),
        (
            lambda: theory.finite_weighted(LOSS, FiniteLaw(LAW.target), gamma=1, alpha=0.5),
            "needs a source",
        ),
        (
            lambda: theory.finite_learner(LOSS, LAW, learner=np.full((9, 27, 4), 0.25)),
            "6 source sets, 10 target sets.*ordered=True",
        ),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
