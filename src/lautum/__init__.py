"""Transfer learning for small labelled samples, with an error estimate that needs no hold-out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lautum._version import __version__
from lautum.support.errors import LautumWarning

if TYPE_CHECKING:
    from lautum import gibbs, theory
    from lautum.api.estimators import TransferClassifier, TransferRegressor
    from lautum.api.loading import load
    from lautum.api.results import Assessment, Evaluation, LearnedSources, SourceSummary
    from lautum.api.sites import SiteFits, fit_sites
    from lautum.api.splitter import TargetKFold
    from lautum.api.summaries import summarize
    from lautum.api.survival import TransferSurvival
    from lautum.ranking.comparison import rank_features

__all__ = [
    "Assessment",
    "Evaluation",
    "LautumWarning",
    "LearnedSources",
    "SiteFits",
    "SourceSummary",
    "TargetKFold",
    "TransferClassifier",
    "TransferRegressor",
    "TransferSurvival",
    "__version__",
    "fit_sites",
    "gibbs",
    "load",
    "rank_features",
    "summarize",
    "theory",
]

# Imported on first use, so that the command starts without the numerical libraries.
_SUBMODULES = ("deep", "gibbs", "report", "theory")
_HOMES = {
    "Assessment": "api.results",
    "Evaluation": "api.results",
    "LearnedSources": "api.results",
    "SiteFits": "api.sites",
    "SourceSummary": "api.results",
    "TargetKFold": "api.splitter",
    "TransferClassifier": "api.estimators",
    "TransferRegressor": "api.estimators",
    "TransferSurvival": "api.survival",
    "fit_sites": "api.sites",
    "load": "api.loading",
    "rank_features": "ranking.comparison",
    "summarize": "api.summaries",
}


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"lautum.{name}")
    if name in _HOMES:
        return getattr(import_module(f"lautum.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'lautum' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
