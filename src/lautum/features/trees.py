"""Boosted trees as a feature map."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from lautum.support.arrays import Array
from lautum.support.errors import InputError

Fields = dict[str, str]  # of a block of LightGBM's text format


def import_lightgbm() -> Any:
    """Return the LightGBM module, or refuse with how to install it.

    It is imported late, so that a linear fit needs neither it nor the OpenMP library that it loads.
    """
    try:
        import lightgbm
    except (ImportError, OSError) as error:
        raise InputError(
            f"Trees need LightGBM, which cannot be loaded ({str(error).splitlines()[0]}). It needs "
            "OpenMP: on a Mac run `brew install libomp`, and on Debian or Ubuntu `apt install "
            'libgomp1`. Or fit without trees, by first_stage="linear" (--first-stage linear).'
        ) from error
    return lightgbm


@dataclass(frozen=True)
class Objective:
    """A loss that LightGBM lacks. Both functions take the labels and the raw predictions."""

    losses: Callable[[Array, Array], Array]  # (rows,)
    derivatives: Callable[[Array, Array], tuple[Array, Array]]  # in the predictions' shape

    def __call__(self, labels: Array, raw: Array, weight: Array | None) -> tuple[Array, Array]:
        """Return the weighted gradient and curvature, as LightGBM's estimators ask for them."""
        gradient, curvature = self.derivatives(labels, raw.reshape(len(labels), -1))
        weights = 1.0 if weight is None else weight[:, None]
        return (weights * gradient).reshape(raw.shape), (weights * curvature).reshape(raw.shape)


def for_binning(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Return the parameters as a LightGBM Dataset takes them, with any `Objective` by name."""
    own = isinstance(parameters["objective"], Objective)
    return {**parameters, "objective": "custom"} if own else dict(parameters)


def train(parameters: Mapping[str, Any], data: Any, rounds: int, **options: Any) -> Any:
    """Return `lightgbm.train`'s Booster, where the objective may be an `Objective`."""
    options["keep_training_booster"] = True  # or LightGBM would write it as text, and read that
    own = parameters["objective"]
    if not isinstance(own, Objective):
        return import_lightgbm().train(dict(parameters), data, rounds, **options)

    def derivatives(raw: Array, rows: Any) -> tuple[Array, Array]:
        return own(rows.get_label(), raw, rows.get_weight())

    def mean_loss(raw: Array, rows: Any) -> tuple[str, float, bool]:
        losses = own.losses(rows.get_label(), raw.reshape(len(raw), -1))
        return "loss", float(np.average(losses, weights=rows.get_weight())), False

    adapted = {**parameters, "objective": derivatives, "metric": "None"}
    return import_lightgbm().train(adapted, data, rounds, feval=mean_loss, **options)


def text_blocks(text: str) -> tuple[Fields, list[Fields]]:
    """Return the fields of a model's header, and those of each tree."""

    def fields(block: str) -> Fields:
        return {key: value for key, _, value in (line.partition("=") for line in block.split("\n"))}

    head, *trees = map(fields, text.partition("\nend of trees")[0].split("\nTree="))
    return head, trees


def tree_text(
    columns: int, outputs: int, trees: Sequence[Fields], *, is_averaged: bool = False
) -> str:
    """Return the text of a model of these trees, under a header that tells nothing of the data."""
    lines = [
        "tree",
        "version=v4",
        f"num_class={outputs}",
        f"num_tree_per_iteration={outputs}",
        "label_index=0",
        f"max_feature_idx={columns - 1}",
        *(["average_output"] if is_averaged else []),
        "feature_names=" + " ".join(f"Column_{i}" for i in range(columns)),
        "feature_infos=" + " ".join(["none"] * columns),
        "",
    ]
    for number, tree in enumerate(trees):
        lines += [f"Tree={number}", *(f"{key}={value}" for key, value in tree.items()), "", ""]
    return "\n".join([*lines, "end of trees", ""])


@dataclass(frozen=True)
class Trees:
    """A LightGBM model in its text format. Its features are its raw outputs times `scale`."""

    text: str
    outputs: int
    scale: float

    @property
    def width(self) -> int:
        """Return the number of features."""
        return self.outputs

    @cached_property
    def _booster(self) -> Any:
        """Return LightGBM's Booster for the model's text."""
        return import_lightgbm().Booster(model_str=self.text)

    def features(self, coded: Array) -> Array:
        """Return the raw outputs times `scale`, (rows, outputs)."""
        if not len(coded):
            return np.zeros((0, self.outputs))
        raw = self._booster.predict(coded, raw_score=True, num_threads=1)
        return self.scale * np.asarray(raw).reshape(len(coded), self.outputs)

    @property
    def rounds(self) -> int:
        """Return the number of boosting rounds."""
        return self.text.count("\nTree=") // self.outputs

    def times(self, share: float) -> "Trees":
        """Return the same trees with their outputs multiplied by `share`."""
        return replace(self, scale=share * self.scale)

    def renumbered(self, positions: list[int]) -> "Trees":
        """Return the same trees for rows that hold column j at `positions[j]`."""

        def moved(found: re.Match[str]) -> str:
            return " ".join(str(positions[int(column)]) for column in found[0].split())

        text = re.sub(r"(?m)(?<=^split_feature=).*$", moved, self.text)
        return replace(self, text=re.sub(r"(?m)^tree_sizes=.*\n", "", text))

    def gains(self) -> Array:
        """Return each column's total gain over the splits on it."""
        return np.asarray(self._booster.feature_importance("gain"), dtype=float)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_booster"}


@dataclass(frozen=True)
class SiteTrees:
    """Trees whose last column is the site: their outputs for each of some sites in turn."""

    trees: Trees
    sites: Array  # their codes

    @property
    def width(self) -> int:
        """Return the number of features."""
        return len(self.sites) * self.trees.outputs

    def features(self, coded: Array) -> Array:
        """Return the outputs as at each of the sites, side by side: (rows, sites * outputs)."""
        each = (np.column_stack([coded, np.full(len(coded), site)]) for site in self.sites)
        return np.hstack([self.trees.features(rows) for rows in each])
