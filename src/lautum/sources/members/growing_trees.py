"""Boosted trees whose size and number grow with the data, as a member of the first stage."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from lautum import tuning
from lautum.features.columns import Column
from lautum.features.trees import SiteTrees, Trees, import_lightgbm, train
from lautum.rows import Rows
from lautum.sources.members.boosting import Work, domain_intercepts, tree_data, tree_parameters
from lautum.sources.members.member import SourceData, is_narrow
from lautum.sources.members.site_trees import SiteTreesMember
from lautum.support.arrays import Array

_FEWEST_ROWS = 6000
_MOST_SITES = 6  # each costs a pass through the trees at prediction
_NAMED_SITES = 250
_MOST_LEAVES = 127
_MOST_HELD = 10_000
_MOST_LEAVES_IN_ALL = 120_000  # of all the trees, which bounds the saved file
_PATIENCE = 25


@dataclass(frozen=True)
class GrowingTreesMember(SiteTreesMember):
    """Trees on every source row, with the site as one more column."""

    stored_name = "GrowingTreesMember"
    disclosure = "Large trees that tell the sources apart."
    share = tuning.GROWING_TREES_SHARE
    is_slow = True

    @classmethod
    def suits(cls, data: SourceData) -> bool:
        return len(data.rows) >= _FEWEST_ROWS and is_narrow(data.work.outcome, data.base.encoder)

    @classmethod
    def fit(cls, data: SourceData) -> Self:
        """Return trees boosted for as long as some held-out groups gain."""
        lightgbm = import_lightgbm()
        work = data.work
        rows = data.rows
        intercepts = domain_intercepts(work.outcome, rows)
        sites = site_codes(rows)
        rows = rows.with_inputs(np.column_stack([rows.inputs, sites[rows.domain]]))
        parameters = _parameters(work, rows)
        columns = (*work.columns, Column("site", "category"))
        every, scale = tree_data(work.outcome, rows, columns, intercepts[rows.domain], parameters)
        held = rows.dealt(max(len(rows) // _MOST_HELD, 10), np.random.RandomState(work.seed)) == 0
        if held.mean() > 0.3:  # a few large groups
            held = np.arange(len(rows)) % 10 == 0
        booster = train(
            parameters,
            every.subset(np.flatnonzero(~held).tolist()),
            _most_rounds(parameters),
            valid_sets=[every.subset(np.flatnonzero(held).tolist())],
            callbacks=[lightgbm.early_stopping(_PATIENCE, verbose=False)],
        )
        trees = Trees(booster.model_to_string(), work.outcome.outputs, scale)
        largest = np.arange(min(len(sites), _MOST_SITES), dtype=float)
        return cls(SiteTrees(trees, largest), intercepts.mean(axis=0))


def site_codes(rows: Rows) -> Array:
    """Return each site's value in the trees' last column: its rank by size, or NaN."""
    ranks = np.argsort(np.argsort(-np.bincount(rows.domain), kind="stable"))
    return np.where(ranks < _NAMED_SITES, ranks, np.nan)


def enlarged(
    work: Work, rows: Rows, rounds: float, more_leaves: float
) -> tuple[dict[str, Any], int]:
    """Return these rows' parameters with that many times the leaves, and the rounds, if allowed."""
    parameters = _parameters(work, rows)
    parameters["num_leaves"] = min(round(more_leaves * parameters["num_leaves"]), _MOST_LEAVES)
    return parameters, min(round(rounds), _most_rounds(parameters))


def _most_rounds(parameters: dict[str, Any]) -> int:
    leaves: int = parameters["num_leaves"] * parameters["num_class"]
    return min(tuning.MOST_GROWING_ROUNDS, _MOST_LEAVES_IN_ALL // leaves)


def _parameters(work: Work, rows: Rows) -> dict[str, Any]:
    """Return LightGBM's parameters: more rows get more leaves, and a higher rate."""
    usual = tree_parameters(work.outcome, *rows.inputs.shape, extra=False, seed=work.seed)
    is_large = len(rows) * work.outcome.outputs > tuning.ROWS_FOR_A_HIGHER_RATE
    return usual | {
        "num_leaves": int(np.clip(len(rows) // tuning.ROWS_FOR_A_LEAF, 12, _MOST_LEAVES)),
        "min_data_in_leaf": 20,
        "learning_rate": 0.1 if is_large else 0.05,
        "lambda_l2": 5.0,
        "feature_fraction_bynode": 1.0,
        "feature_fraction": min(usual["feature_fraction"], 0.6),
        "max_bin": 255,
        "bin_construct_sample_cnt": 50_000,
        "min_data_per_group": 50,
    }
