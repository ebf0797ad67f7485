"""The first stage's members in saved files. Each declares its own stored form."""

from collections.abc import Iterator

import numpy as np

from lautum.sources import members
from lautum.sources.members.blending import WeightedMembers
from lautum.sources.members.member import BaseModels
from lautum.storage.consistency import try_map
from lautum.storage.records import Record, require, require_array


def member_records() -> Iterator[Record]:
    """Yield the records of each registered member, and of the dataclasses that it brings."""
    for kind in members.KINDS:
        yield Record(kind.stored_name, kind)
        for name, part in kind.stored_parts.items():
            yield Record(name, part)


def check_blend(blend: WeightedMembers, base: BaseModels, columns: int) -> None:
    """Require nonnegative weights that sum to 1, and members that take `columns` columns."""
    outputs = len(base.intercept)
    weights = blend.weights
    require_array(weights, (len(blend.members),), "WeightedMembers.weights")
    is_mean = (weights >= 0).all() and np.isclose(weights.sum(), 1)
    require(is_mean, "its members' weights are impossible")
    if blend.shift is not None:
        require_array(blend.shift, (outputs,), "WeightedMembers.shift")
    for member in blend.members:
        if member.is_base:
            continue  # its parameters are checked with the statistics
        require(base.boosted, "its first stages do not fit")
        predictor = member.predictor(base)
        require_array(predictor.intercept, (outputs,), f"the intercept of {member.stored_name}")
        for map_, coefficients in predictor.terms:
            try_map(map_, columns)
            require_array(coefficients, (map_.width, outputs), f"a term of {member.stored_name}")
