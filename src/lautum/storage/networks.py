"""The kind of file that holds a pretrained network's name and revision, and a head on it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from lautum.outcomes.intervals import Estimate
from lautum.ranking.comparison import Ranking
from lautum.ranking.network_model import NetworkModel
from lautum.ranking.probe import Probe
from lautum.storage.container import PathLike
from lautum.storage.estimators import (
    ESTIMATORS,
    StoredEstimator,
    restored_estimator,
    stored_estimator,
)
from lautum.storage.kinds import Kind, write_file
from lautum.storage.records import Record, require, require_array
from lautum.support.arrays import Array
from lautum.support.errors import listed
from lautum.support.inert import inert


@dataclass(frozen=True, kw_only=True)
class SavedNetwork:
    """The contents of a network model's file: the network's name, its head, and their metrics."""

    network: StoredEstimator
    probe: Probe
    classes: Array | None
    column: str | None  # that held the texts
    rows: int
    level: float  # of the intervals
    radius: float | None  # the half-width of the interval for a number
    metrics: dict[str, Estimate]


def save_network(path: PathLike, backbone: Any, ranking: Ranking, column: str | None) -> None:
    """Write the best-ranked head to a file, with the name of the `backbone` that feeds it."""
    network = stored_estimator(backbone)
    network.parameters["device"] = "auto"  # the reader may have another machine
    labels = ranking.labels
    best = ranking.table.index[0]
    saved = SavedNetwork(
        network=network,
        probe=ranking.best.probe,
        classes=labels.outcome.classes,
        column=column,
        rows=len(labels.values),
        level=ranking.level,
        radius=ranking.radius,
        metrics={metric: ranking.figure(best, metric) for metric in ranking.metrics},
    )
    write_file(path, KIND, saved)


def restore_network(saved: SavedNetwork) -> NetworkModel:
    return NetworkModel(restored_estimator(saved.network), saved.classes, saved.probe, saved.radius)


def _check(saved: SavedNetwork) -> None:
    network = saved.network
    probe = saved.probe
    classes = saved.classes
    require(network.name == "Backbone" and network.fitted, "it names no network")
    require(network.output is None, "its network does not give plain features")
    require(network.fitted["modality"] in ("text", "image"), "it takes neither texts nor images")
    require(classes is None or (classes.ndim == 1 and len(classes) > 1), "it has too few classes")
    width = network.fitted["width"]
    outputs = 1 if classes is None else len(classes)
    require_array(probe.centre, (width,), "the head's centre")
    require_array(probe.scale, (width,), "the head's scale")
    require_array(probe.weights, (width, outputs), "the head's table of weights")
    require_array(probe.intercept, (outputs,), "the head's intercept")
    sizes = [size for size in (probe.softening, saved.radius) if size is not None]
    positive = (probe.scale > 0).all() and all(0 <= size < math.inf for size in sizes)
    require(positive and 0 < saved.level < 1, "the head has an impossible scale or level")


def _describe(saved: SavedNetwork) -> Iterator[str]:
    """Yield the lines in which `lautum inspect` says what the file discloses."""
    given = saved.network.parameters
    fitted = saved.network.fitted
    inputs = f"{fitted['modality']}s"
    yield ""
    yield (
        f"Network: {inert(given['name'])}, layer {given['layer']}, at revision "
        f"{inert(fitted['revision'])}. Its weights are not in the file."
    )
    subject = "a number" if saved.classes is None else f"one of {listed(saved.classes)}"
    yield f"Predicts {subject} from {inputs}, and was fitted on {saved.rows:,} of them."
    for name, figure in saved.metrics.items():
        yield f"  {inert(name)}: {figure.estimate:.3g} ({figure.low:.3g} to {figure.high:.3g})"
    yield (
        f"It holds none of those {inputs}, but it holds their features' means and spreads, and "
        "weights that are sums of their features. With few rows in a class, these can hint at "
        "what the rows were."
    )


KIND = Kind(
    name="network model",
    records=(
        Record("SavedNetwork", SavedNetwork, _check),
        Record("Probe", Probe),
        Record("Estimate", Estimate),
        ESTIMATORS[0],
    ),
    restore=restore_network,
    describe=_describe,
)
