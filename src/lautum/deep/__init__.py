"""Transfer with PyTorch: pretrained backbones, and the Gibbs learners over a network."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lautum.deep.extra import require_extra

if TYPE_CHECKING:
    from lautum.deep._choice import choose_settings
    from lautum.deep._gibbs import NetworkPosterior, two_stage, weighted
    from lautum.deep.backbone import Backbone

# Each name's module is imported on first use, so that a missing extra gets one clear message.
_MODULES = {
    "Backbone": "backbone",
    "NetworkPosterior": "_gibbs",
    "choose_settings": "_choice",
    "two_stage": "_gibbs",
    "weighted": "_gibbs",
}

__all__ = ["Backbone", "NetworkPosterior", "choose_settings", "two_stage", "weighted"]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_extra()
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
