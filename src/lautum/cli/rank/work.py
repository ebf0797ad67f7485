"""The work of `lautum rank`, once its texts or images have been read."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from lautum.cli.shared.examples import Examples
from lautum.cli.shared.terminal import inert, note, say, tell, warn
from lautum.deep.backbone import Backbone, embed_layers, pin_folder
from lautum.deep.networks import LAST, choose_device
from lautum.ranking.comparison import Ranking, rank
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.support.findings import Finding
from lautum.wording.ranking import as_text
from lautum.wording.terminal import wrapped


@dataclass(frozen=True)
class Ranked:
    """A ranking, its best network, and the "model" and "reason" of each failure."""

    ranking: Ranking
    best: Backbone
    failures: list[dict[str, str]]


def rank_networks(
    examples: Examples,
    models: Sequence[str],
    layers: Sequence[int],
    level: float,
    options: dict[str, Any],
) -> Ranked:
    """Return the networks ranked. One that fails is left out, with a warning."""
    choose_device(options["device"])
    for line in examples.notes:
        note(wrapped(line, "  "))
    for warning in examples.warnings:
        warn(inert(warning))
    layers = list(dict.fromkeys(layers))
    backbones = {}
    features = {}
    failures = []
    for model in dict.fromkeys(models):
        embedded, faults = _embed(model, layers, examples.inputs, options)
        for backbone, values in embedded:
            name = model if layers == [LAST] else f"{model}, layer {backbone.layer}"
            backbones[name] = backbone
            features[name] = values
        for fault in faults:
            failures.append({"model": model, "reason": fault})
            warn(inert(fault))
    if not features:
        raise InputError("No network could be used, for the reasons above. Give another --model.")

    ranking = rank(features, examples.labels, level)
    tell(ranking.warnings)
    ordered = [backbones[name] for name in ranking.table.index]
    table = ranking.table.assign(
        model=[backbone.name for backbone in ordered],
        layer=[backbone.layer for backbone in ordered],
        revision=[backbone.revision_ for backbone in ordered],
    )
    messages = [*examples.warnings, *(one["reason"] for one in failures)]
    warnings = [*(Finding("examples", text) for text in messages), *ranking.warnings]
    return Ranked(replace(ranking, table=table, warnings=warnings), ordered[0], failures)


def show(
    result: Ranked,
    examples: Examples,
    data: Path,
    *,
    as_json: bool,
    report: Path | None,
    save: Path | None,
) -> None:
    """Write the files that were asked for, and print the ranking."""
    ranking = result.ranking
    if save is not None:
        from lautum.storage.networks import save_network

        pin_folder(result.best)
        save_network(save, result.best, ranking, examples.column)
        note(f"Saved the best network's name, revision and head to {save}.")
    if report is not None:
        from lautum.report.ranking import write_ranking_page

        write_ranking_page(ranking, report, examples.notes, [data])
        note(f"Wrote the report to {report}.")
    if as_json:
        whole = ranking.to_dict() | {"failures": result.failures, "inputs": examples.notes}
        say(json.dumps(whole, indent=2, allow_nan=False))
    else:
        note()
        say(as_text(ranking))


def _embed(
    model: str, layers: Sequence[int], inputs: list[Any], options: dict[str, Any]
) -> tuple[list[tuple[Backbone, Array]], list[str]]:
    """Return (backbone, features) for each usable layer of a model, and the errors of the rest."""
    usable = []
    faults = []
    try:
        revision = Backbone(model, **options).fit(inputs).revision_
        for layer in layers:
            try:
                usable.append(
                    Backbone(model, layer=layer, revision=revision, **options).fit(inputs)
                )
            except InputError as error:
                faults.append(str(error))
        features = embed_layers(usable[0], inputs, [one.layer for one in usable]) if usable else []
    except InputError as error:
        return [], [*faults, str(error)]
    if not all(np.isfinite(values).all() for values in features):
        return [], [*faults, f"The model {model!r} gave missing or infinite features."]
    return list(zip(usable, features, strict=True)), faults
