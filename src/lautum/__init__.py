"""Transfer learning for small labelled samples, with an error estimate that needs no hold-out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lautum._version import __version__
from lautum.support.errors import LautumWarning

if TYPE_CHECKING:
    from lautum import gibbs, theory
    from lautum.storage import load
    from lautum.transfer.assessment import Assessment
    from lautum.transfer.estimators import TransferClassifier, TransferRegressor
    from lautum.transfer.ranking import rank_features
    from lautum.transfer.splitter import TargetKFold
    from lautum.transfer.summaries.summarize import summarize
    from lautum.transfer.summaries.summary import SourceSummary

__all__ = [
    "Assessment",
    "LautumWarning",
    "SourceSummary",
    "TargetKFold",
    "TransferClassifier",
    "TransferRegressor",
    "__version__",
    "gibbs",
    "load",
    "rank_features",
    "summarize",
    "theory",
]

# Imported on first use, so that the command starts without the numerical libraries.
_SUBMODULES = ("deep", "gibbs", "report", "theory")
_HOMES = {
    "Assessment": "transfer.assessment",
    "SourceSummary": "transfer.summaries.summary",
    "TargetKFold": "transfer.splitter",
    "TransferClassifier": "transfer.estimators",
    "TransferRegressor": "transfer.estimators",
    "rank_features": "transfer.ranking",
    "load": "storage",
    "summarize": "transfer.summaries.summarize",
}


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"lautum.{name}")
    if name in _HOMES:
        return getattr(import_module(f"lautum.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'lautum' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
