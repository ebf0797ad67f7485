"""Boosted trees on a source's rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lautum import tuning
from lautum.features.columns import Column
from lautum.features.encoder import Encoder
from lautum.features.recoding import RecodedTrees
from lautum.features.trees import Trees, for_binning, import_lightgbm, train
from lautum.outcomes import Outcome
from lautum.rows import Rows
from lautum.sources.linear.ridge import LinearFit
from lautum.sources.linear.site_intercepts import site_intercepts
from lautum.sources.members.mean_calibration import optimism, sampled_shift, shift_to_labels
from lautum.support.arrays import Array
from lautum.support.threads import in_parallel

FEWEST_ROWS = 50
_CELL_VISITS = 2e8
_IDLE_TREES = 750  # grown without a gain on held-out rows, before boosting stops
_REFIT_BELOW = 10_000  # with more rows than this, a refit that adds the held-out ones gains little
_CALIBRATED_ROWS = 30_000
_ROW_WISE_CELLS = 400_000
_COARSE_BINS = {"max_bin": 63, "bin_construct_sample_cnt": 1500}


@dataclass(frozen=True)
class Boosted:
    """raw(x) = linear_share x the linear model + intercept + the sum of the trees."""

    linear_share: float
    intercept: Array  # (outputs,)
    trees: tuple[Trees | RecodedTrees, ...]
    relevance: Array  # of each column to the trees and the linear model; 1 on average
    optimism: Array | None = None  # the part of the intercept that is for new rows alone

    @property
    def rounds(self) -> list[int]:
        """Return the number of boosting rounds of each set of trees that is not recoded."""
        return [one.rounds for one in self.trees if isinstance(one, Trees)]


class Grown(NamedTuple):
    """The result of one run of boosting."""

    trees: Trees
    pilot: Trees | None  # grown without the held-out rows, where those chose the rounds


class Plan(NamedTuple):
    """How long to boost."""

    rounds: int = 0  # or with 0, as long as held-out rows gain
    haste: float = 1.0  # a factor on the usual learning rate


class Work(NamedTuple):
    """What every model of the same sources is fitted with."""

    outcome: Outcome
    columns: tuple[Column, ...]
    seed: int
    threads: int


def quickened(outcome: Outcome, rounds: int) -> Plan:
    """Return the plan that gets about as far as so many rounds, in fewer and larger steps."""
    rate = tuning.LEARNING_RATE if outcome.outputs == 1 else tuning.MANY_CLASSES_RATE
    fewest = tuning.QUICK_ROUNDS if outcome.outputs == 1 else tuning.MANY_CLASSES_QUICK_ROUNDS
    fewer = min(rounds, max(fewest, round(rounds * rate / tuning.MOST_QUICK_RATE)))
    return Plan(fewer, rounds / fewer)


def mean_of(models: Sequence[Boosted], shares: Array) -> Boosted:
    """Return the models' weighted mean. `shares` add up to 1."""
    each = list(zip(shares.tolist(), models, strict=True))
    return Boosted(
        sum(share * one.linear_share for share, one in each),
        shares @ [one.intercept for one in models],
        tuple(trees.times(share) for share, one in each for trees in one.trees),
        shares @ [one.relevance for one in models],
    )


def domain_intercepts(outcome: Outcome, rows: Rows) -> Array:
    """Return each site's intercept in a model with no features, (sites, outputs)."""
    sites = rows.with_inputs(rows.inputs[:, :0]).by_domain()
    own = np.array([outcome.intercept(site) for site in sites])
    return site_intercepts(outcome, sites, [np.zeros((len(site), 1)) for site in sites], own)


def boost(
    work: Work,
    rows: Rows,
    encoder: Encoder,
    linear: LinearFit,
    like: Boosted | None = None,
    *,
    quick: bool = False,
) -> Boosted | None:
    """Return the mean of two models: trees boosted from `linear`, and trees alone.

    It is None with too few rows, events or features. The trees take as many rounds as those of
    `like`, if it is given, or with `quick` fewer and larger ones.
    """
    outcome, columns, seed, threads = work
    rare = outcome.rare_rows(rows.labels) < outcome.fewest_for_trees
    if len(rows) < FEWEST_ROWS or rare or not encoder.width:
        return None
    intercepts = domain_intercepts(outcome, rows)
    fitted = encoder.features(rows.inputs) @ linear.slopes + linear.intercepts[rows.domain]
    rounds = like.rounds if like else [0, 0]

    def fit(i: int) -> Grown:
        start = intercepts[rows.domain] if i else fitted
        plan = quickened(outcome, rounds[i]) if quick else Plan(rounds[i])
        return fit_trees(outcome, rows, columns, start, extra=not i, seed=seed, plan=plan)

    grown = in_parallel(fit, range(2), threads)
    on_linear, alone = (one.trees for one in grown)
    own = linear.quadratic
    variances = own.directions**2 @ own.curvatures * (own.slopes() ** 2).sum(axis=1)
    both = alone.gains(), np.bincount(encoder.origins, variances, len(columns))
    relevance = np.mean([part / (part.mean() or 1.0) for part in both], axis=0)
    trees = on_linear.times(0.5), alone.times(0.5)
    intercept = intercepts.mean(axis=0) / 2
    if outcome.loss.is_quadratic:
        return Boosted(0.5, intercept, trees, relevance)
    shift, excess = _corrections(work, rows, fitted, (fitted + intercepts[rows.domain]) / 2, grown)
    return Boosted(0.5, intercept + shift + excess, trees, relevance, excess)


def _corrections(
    work: Work, rows: Rows, linear: Array, start: Array, grown: Sequence[Grown]
) -> tuple[Array, Array]:
    """Return two intercept corrections, each (outputs,): for these rows, and more for new rows."""
    outcome = work.outcome
    reference = linear + shift_to_labels(outcome, rows, linear)
    order, held = _split(len(rows), work.seed)
    chosen = order[:_CALIBRATED_ROWS]
    sample = rows.take(chosen)

    def raw_of(each: Sequence[Trees]) -> Array:
        return np.asarray(start[chosen] + np.mean([one.features(sample.inputs) for one in each], 0))

    raw = raw_of([one.trees for one in grown])
    shift = sampled_shift(outcome, sample, raw, reference[chosen], len(rows))
    if not (pilots := [one.pilot for one in grown if one.pilot]):
        return shift, np.zeros(outcome.outputs)
    is_held = np.arange(len(sample)) < held
    return shift, optimism(outcome, sample, raw_of(pilots), reference[chosen], is_held)


def _split(rows: int, seed: int) -> tuple[Array, int]:
    """Return the rows in a random order, and how many of the first are held out."""
    return np.random.RandomState(seed).permutation(rows), min(rows // 5, _REFIT_BELOW // 2)


def fit_trees(
    outcome: Outcome,
    rows: Rows,
    columns: tuple[Column, ...],
    start: Array,
    *,
    extra: bool,
    seed: int,
    plan: Plan,
) -> Grown:
    """Return trees boosted from the raw `start`, as the `plan` says.

    `extra` draws the thresholds at random, which suits the small residuals of a linear fit.
    """
    lightgbm = import_lightgbm()
    parameters = tree_parameters(outcome, *rows.inputs.shape, extra=extra, seed=seed)
    if plan.haste > 1:
        parameters["learning_rate"] *= plan.haste
        parameters |= _COARSE_BINS
    every, scale = tree_data(outcome, rows, columns, start, parameters)
    if plan.rounds:
        booster = train(parameters, every, plan.rounds)
        return Grown(Trees(booster.model_to_string(), outcome.outputs, scale), None)
    order, held = _split(len(rows), seed)
    # A round is a tree for each class, so with very many its gain is steady and its cost high.
    patience = int(np.clip(_IDLE_TREES // outcome.outputs, 3, tuning.PATIENCE))
    booster = train(
        parameters,
        every.subset(sorted(order[held:].tolist())),
        _most_rounds(outcome, *rows.inputs.shape),
        valid_sets=[every.subset(sorted(order[:held].tolist()))],
        callbacks=[lightgbm.early_stopping(patience, verbose=False)],
    )
    pilot = Trees(booster.model_to_string(), outcome.outputs, scale)
    if len(rows) < _REFIT_BELOW:
        booster = train(parameters, every, round(1.1 * max(booster.best_iteration, 1)))
    return Grown(Trees(booster.model_to_string(), outcome.outputs, scale), pilot)


def tree_data(
    outcome: Outcome,
    rows: Rows,
    columns: tuple[Column, ...],
    start: Array,
    parameters: dict[str, Any],
) -> tuple[Any, float]:
    """Return LightGBM's Dataset for boosting from the raw `start`, and the trees' multiplier."""
    labels, start, scale = outcome.tree_problem(rows.labels, start + outcome.tree_offsets(rows))
    categories = [i for i, column in enumerate(columns) if column.kind == "category"]
    coded = rows.inputs
    if categories:  # an unnamed category counts as a missing value
        coded = coded.copy()
        coded[:, categories] = np.where(coded[:, categories] < 0, np.nan, coded[:, categories])
    every = import_lightgbm().Dataset(
        coded,
        labels,
        weight=rows.weight if np.ptp(rows.weight) else None,
        init_score=start if outcome.outputs > 1 else start[:, 0],
        categorical_feature=categories,
        params=for_binning(parameters),
    )
    return every, scale


def tree_parameters(
    outcome: Outcome, rows: int, width: int, *, extra: bool, seed: int
) -> dict[str, Any]:
    """Return LightGBM's parameters for a table of this size."""
    rate = max(tuning.LEARNING_RATE, 25 / _most_rounds(outcome, rows, width))
    return {
        "objective": outcome.tree_objective,
        "num_class": outcome.outputs,
        "num_leaves": tuning.LEAVES if rows >= tuning.ROWS_FOR_LEAVES else tuning.FEW_LEAVES,
        "min_data_in_leaf": tuning.ROWS_IN_LEAF,
        "learning_rate": rate if outcome.outputs == 1 else tuning.MANY_CLASSES_RATE,
        "lambda_l2": 1.0,
        "feature_fraction_bynode": 0.5 if width < 100 else 1.0,
        "feature_fraction": _feature_share(width),
        "extra_trees": extra,
        "max_bin": 255 if width < 40 else 63,
        "bin_construct_sample_cnt": int(np.clip(5e6 / width, 1000, 10_000)),
        "min_data_per_group": 10,
        "feature_pre_filter": False,
        "seed": seed,
        "deterministic": True,
        # By rows is quicker, but holds a second copy of the bins.
        "force_row_wise" if rows * width < _ROW_WISE_CELLS else "force_col_wise": True,
        "num_threads": 1,
        "verbosity": -1,
    }


def _most_rounds(outcome: Outcome, rows: int, width: int) -> int:
    """Return the limit on rounds. A large table gets fewer, and a higher rate to match."""
    cells = rows * width * _feature_share(width) * outcome.outputs
    fewest = 100 if outcome.outputs == 1 else 30
    return int(np.clip(min(_CELL_VISITS / cells, 1500 / outcome.outputs), fewest, 500))


def _feature_share(width: int) -> float:
    """Return the share of columns that a tree sees. A narrow table is sampled by node instead."""
    return 1.0 if width < 100 else max(tuning.COLUMNS_OF_A_TREE / width, 0.15)
