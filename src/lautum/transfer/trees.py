"""Boosted trees fitted to the sources, as a first stage."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import lightgbm
import numpy as np

from lautum.features.columns import Column
from lautum.support.arrays import Array
from lautum.transfer.tasks import Rows, Task

FEWEST_ROWS = 50
_CELL_VISITS = 2e8
_REFIT_BELOW = 10_000  # with more rows than this, the held-out ones are not missed


@dataclass(frozen=True)
class Trees:
    """A LightGBM model in its text format. Its features are its raw outputs times `scale`."""

    text: str
    outputs: int
    scale: float

    @property
    def width(self) -> int:
        return self.outputs

    @cached_property
    def _booster(self) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=self.text)

    def features(self, coded: Array) -> Array:
        if not len(coded):
            return np.zeros((0, self.outputs))
        raw = self._booster.predict(coded, raw_score=True, num_threads=1)
        return self.scale * np.asarray(raw).reshape(len(coded), self.outputs)

    def gains(self) -> Array:
        """What splitting on each column gained."""
        return np.asarray(self._booster.feature_importance("gain"), dtype=float)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_booster"}


def fit_trees(
    task: Task, rows: Rows, columns: tuple[Column, ...], start: Array, *, extra: bool, seed: int
) -> Trees:
    """Boost from the raw predictions `start`, for as many rounds as help on held-out rows.

    `extra` draws the thresholds at random, which suits the small residue of a linear fit.
    """
    labels, start, scale = rows.labels, start + rows.log_exposure[:, None], 1.0
    if task.name == "regression":  # LightGBM keeps labels in single precision
        scale = float(np.std(labels - start[:, 0])) or 1.0
        labels, start = (labels - start[:, 0]) / scale, np.zeros_like(start)
    parameters = _parameters(task, *rows.coded.shape, extra=extra, seed=seed)
    categories = [i for i, column in enumerate(columns) if column.kind == "category"]
    coded = rows.coded
    if categories:  # an unnamed category counts as a gap
        coded = coded.copy()
        coded[:, categories] = np.where(coded[:, categories] < 0, np.nan, coded[:, categories])
    every = lightgbm.Dataset(
        coded,
        labels,
        init_score=start if task.outputs > 1 else start[:, 0],
        categorical_feature=categories,
        params=parameters,
    )
    order = np.random.RandomState(seed).permutation(len(rows))
    held = min(len(rows) // 5, _REFIT_BELOW // 2)
    booster = lightgbm.train(
        parameters,
        every.subset(sorted(order[held:].tolist())),
        _most_rounds(task, *rows.coded.shape),
        valid_sets=[every.subset(sorted(order[:held].tolist()))],
        callbacks=[lightgbm.early_stopping(15, verbose=False)],
    )
    if len(rows) < _REFIT_BELOW:
        booster = lightgbm.train(parameters, every, round(1.1 * max(booster.best_iteration, 1)))
    return Trees(booster.model_to_string(), task.outputs, scale)


def _parameters(task: Task, rows: int, width: int, *, extra: bool, seed: int) -> dict[str, Any]:
    objective = {"squared": "l2", "logistic": "binary", "softmax": "multiclass"}
    return {
        "objective": objective.get(task.loss.name, task.loss.name),
        "num_class": task.outputs,
        "num_leaves": 16 if rows >= 1500 else 6,
        "min_data_in_leaf": 10,
        "learning_rate": max(0.1, 25 / _most_rounds(task, rows, width))
        if task.outputs == 1
        else 0.15,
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
        "force_col_wise": True,
        "num_threads": 1,
        "verbosity": -1,
    }


def _most_rounds(task: Task, rows: int, width: int) -> int:
    """A large table gets fewer rounds, and a higher rate to match."""
    cells = rows * width * _feature_share(width) * task.outputs
    fewest = 100 if task.outputs == 1 else 30
    return int(np.clip(min(_CELL_VISITS / cells, 1500 / task.outputs), fewest, 500))


def _feature_share(width: int) -> float:
    """Of the columns, for each tree. A narrow table is sampled at each node instead."""
    return 1.0 if width < 100 else 0.15
