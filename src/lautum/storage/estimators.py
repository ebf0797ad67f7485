"""A user's own first stage as plain values, where that is safe.

A scikit-learn object is stored as its class's name, its parameters, and only the fitted attributes
listed here: others, such as HuberRegressor's `outliers_`, hold something of each row.
"""

import inspect
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from lautum.deep.extra import require_extra
from lautum.features.columns import Column
from lautum.stages.boosted_model import BoostedModel
from lautum.storage.records import Record, conforms, require, require_array
from lautum.storage.tree_text import text_shape
from lautum.support.errors import InputError

_LINEAR = ("coef_", "intercept_")
_CLASSES = (*_LINEAR, "classes_")
_INPUTS = ("n_features_in_", "feature_names_in_")
# Each class's module in scikit-learn, and the attributes that it predicts with.
_PLAIN: dict[str, tuple[str, tuple[str, ...]]] = {
    "LinearRegression": ("linear_model", _LINEAR),
    "Ridge": ("linear_model", _LINEAR),
    "RidgeCV": ("linear_model", (*_LINEAR, "alpha_")),
    "Lasso": ("linear_model", _LINEAR),
    "LassoCV": ("linear_model", (*_LINEAR, "alpha_")),
    "ElasticNet": ("linear_model", _LINEAR),
    "ElasticNetCV": ("linear_model", (*_LINEAR, "alpha_", "l1_ratio_")),
    "HuberRegressor": ("linear_model", _LINEAR),
    "PoissonRegressor": ("linear_model", _LINEAR),
    "GammaRegressor": ("linear_model", _LINEAR),
    "TweedieRegressor": ("linear_model", _LINEAR),
    "LogisticRegression": ("linear_model", _CLASSES),
    "LogisticRegressionCV": ("linear_model", (*_CLASSES, "C_")),
    "LinearSVC": ("svm", _CLASSES),
    "PLSRegression": (
        "cross_decomposition",
        (*_LINEAR, "x_rotations_", "_x_mean", "_x_std", "_predict_1d"),
    ),
    "StandardScaler": ("preprocessing", ("mean_", "var_", "scale_")),
    "MinMaxScaler": ("preprocessing", ("min_", "scale_")),
    "MaxAbsScaler": ("preprocessing", ("scale_",)),
    "RobustScaler": ("preprocessing", ("center_", "scale_")),
    "Normalizer": ("preprocessing", ()),
    "PCA": ("decomposition", ("mean_", "components_", "explained_variance_", "n_components_")),
    "TruncatedSVD": ("decomposition", ("components_",)),
}
_BACKBONE_PARAMETERS = {
    "name": str,
    "layer": int,
    "revision": str | None,
    "device": str,
    "batch_size": int,
    "cache": bool,
    "verbose": bool,
}
_BACKBONE_FITTED = {
    "revision": str,
    "modality": str,
    "pooling": str,
    "width": int,
    "folder": bool,
    "exact": bool,
}


@dataclass(frozen=True)
class StoredEstimator:
    """A first stage as its class's name, its parameters and the attributes that predict."""

    name: str
    parameters: dict[str, Any] = field(default_factory=dict)
    fitted: dict[str, Any] = field(default_factory=dict)
    # A Pipeline's steps, None passing through; or the one that a FrozenEstimator wraps.
    steps: "tuple[tuple[str, StoredEstimator | None], ...]" = ()
    output: str | None = None  # as `set_output` chose
    boosted: BoostedModel | None = None

    def walk(self) -> Iterator["StoredEstimator"]:
        """Yield this estimator, and then every step nested in it, depth first."""
        yield self
        for _, step in self.steps:
            yield from step.walk() if step else ()

    def columns(self, names: Sequence[str]) -> tuple[Column, ...]:
        """Return the columns that it reads, of a table whose columns have these names."""
        first = next((one for one in self.walk() if not one.steps), self)
        if first.boosted:
            own = first.boosted.columns
        else:
            own = tuple(Column(n, "number") for n in first.fitted.get("feature_names_in_", ()))
        if own and {column.name for column in own} <= set(names):
            return own
        return tuple(Column(name, "number") for name in names)


def stored_estimator(stage: Any) -> StoredEstimator:
    """Return the first stage as plain values.

    A class that is not listed is refused by name. So is a subclass, which may predict otherwise.
    """
    name = type(stage).__name__
    if type(stage) is BoostedModel:
        return StoredEstimator(name, boosted=stage)
    if type(stage) is FrozenEstimator:
        return StoredEstimator(name, steps=(("estimator", stored_estimator(stage.estimator)),))
    if type(stage) is Pipeline:  # without `memory`, a folder from which joblib would load pickles
        passes = (None, "passthrough")
        steps = (
            (key, None if one in passes else stored_estimator(one)) for key, one in stage.steps
        )
        return StoredEstimator(name, steps=tuple(steps))
    output = getattr(stage, "_sklearn_output_config", {}).get("transform")
    if name == "Backbone" and "torch" in sys.modules and type(stage) is _backbones().Backbone:
        parameters, fitted = _backbones().stored_backbone(stage)
        return StoredEstimator(name, parameters, fitted, output=output)
    if name not in _PLAIN or type(stage) is not _plain_class(name):
        raise InputError(
            f"Cannot save the first stage {name}: only pickle could store it, and loading a pickle "
            f"can run code. Nothing was written. These can be saved: {', '.join(_PLAIN)}, "
            "lautum.deep.Backbone, the trees of LightGBM and XGBoost with a built-in objective, "
            "and a Pipeline or FrozenEstimator of them. Or give its outputs "
            "to fit as columns of X."
        )
    fitted = {key: vars(stage)[key] for key in (*_PLAIN[name][1], *_INPUTS) if key in vars(stage)}
    parameters = stage.get_params(deep=False)
    if not isinstance(parameters.get("cv"), int | None):  # a splitter, or the rows of each fold
        parameters["cv"] = None
    for key, value in parameters.items():
        if isinstance(value, Mapping):  # as a Counter of class weights
            parameters[key] = dict(value)
        elif isinstance(value, range):
            parameters[key] = list(value)
    return StoredEstimator(name, parameters, fitted, output=output)


def restored_estimator(stage: StoredEstimator) -> Any:
    """Return the live estimator that was stored, fitted if it was then."""
    if stage.boosted:
        return stage.boosted
    steps = [
        (key, restored_estimator(step) if step else "passthrough") for key, step in stage.steps
    ]
    if stage.name == "FrozenEstimator":
        return FrozenEstimator(steps[0][1])
    if stage.name == "Pipeline":
        return Pipeline(steps)
    if stage.name == "Backbone":
        restored = _backbones().restored_backbone(stage.parameters, stage.fitted)
    else:
        restored = _restored_plain(stage)
    return restored if stage.output is None else restored.set_output(transform=stage.output)


def _plain_class(name: str) -> Any:
    """Return the scikit-learn class of this name."""
    return getattr(import_module(f"sklearn.{_PLAIN[name][0]}"), name)


def _restored_plain(stage: StoredEstimator) -> Any:
    """Return the scikit-learn object with the stored parameters and fitted attributes."""
    kind = _plain_class(stage.name)
    known = inspect.signature(kind).parameters  # scikit-learn retires options of its solvers
    restored = kind(**{key: value for key, value in stage.parameters.items() if key in known})
    vars(restored).update(stage.fitted)
    if hasattr(restored, "_get_loss") and stage.fitted:
        restored._base_loss = restored._get_loss()
    return restored


def _backbones() -> Any:
    """Return the module `lautum.deep.backbone`, or refuse if PyTorch is not installed."""
    require_extra()
    return import_module("lautum.deep.backbone")


def _check(stage: StoredEstimator) -> None:
    """Require a known class, with only the parameters, steps and attributes that it may have."""
    fault = f"the first stage {stage.name[:40]!r} is not one that can be saved"
    require(stage.output in (None, "default", "pandas", "polars"), fault)
    if stage.boosted:
        require(not (stage.steps or stage.parameters or stage.fitted), fault)
    elif stage.name in ("Pipeline", "FrozenEstimator"):
        require(stage.steps and not stage.parameters and not stage.fitted, fault)
        require(stage.name == "Pipeline" or (len(stage.steps) == 1 and stage.steps[0][1]), fault)
    elif stage.name == "Backbone":
        require(not stage.steps and _typed(stage.parameters, _BACKBONE_PARAMETERS), fault)
        fitted = {"exact": False} | stage.fitted  # format 1 has no such field
        require(not stage.fitted or _typed(fitted, _BACKBONE_FITTED), fault)
    else:
        require(stage.name in _PLAIN and not stage.steps, fault)
        require(stage.fitted.keys() <= {*_PLAIN[stage.name][1], *_INPUTS}, fault)


def _typed(values: dict[str, Any], hints: dict[str, Any]) -> bool:
    """Return whether `values` has exactly the keys of `hints`, each with a value of that type."""
    return values.keys() == hints.keys() and all(conforms(values[k], hints[k]) for k in hints)


def _check_boosted(model: BoostedModel) -> None:
    width, outputs = text_shape(model.trees.text)
    require(width == len(model.columns) and model.first in (0, 1), "its trees do not fit X")
    require_array(model.intercept, (outputs,), "BoostedModel.intercept")
    require(model.aft_scale > 0, "the scale of its survival times is not positive")


ESTIMATORS = (
    Record("StoredEstimator", StoredEstimator, _check),
    Record("BoostedModel", BoostedModel, _check_boosted),
)
