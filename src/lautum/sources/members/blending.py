"""The first stage as a weighted mean of its members, on the link scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lautum.features.link_predictor import LinkPredictor, weighted_sum
from lautum.features.recoding import Recoding
from lautum.outcomes.outcome import Conversion
from lautum.sources.members.mean_calibration import shift_to_reference
from lautum.sources.members.member import BaseModels, Member, SourceData
from lautum.sources.members.trees import TreesMember
from lautum.support.arrays import Array

_CALIBRATED_ROWS = 3000


@dataclass(frozen=True)
class WeightedMembers:
    """raw(x) = shift + the sum over the members of weight x the member's raw(x)."""

    members: tuple[Member, ...]
    weights: Array  # (members,): none negative, and 1 in all
    shift: Array | None = None  # (outputs,): corrects the mean prediction

    def predictor(
        self,
        base: BaseModels,
        recoding: Recoding | None = None,
        conversion: Conversion | None = None,
        rows_share: float = 1.0,
    ) -> LinkPredictor:
        """Return the blend, without the feature maps of members that have no weight.

        For another fit, `base` is that fit's, pooled over all its sources, and `recoding` and
        `conversion` bring the other members to its columns and classes. Those members saw only
        `rows_share` of its source rows, so their shares and the shift are multiplied by that.
        """

        def in_this_fit(member: Member) -> LinkPredictor:
            predictor = member.predictor(base)
            if recoding and not member.is_base:
                predictor = predictor.recoded(recoding)
            if conversion and not member.is_base:
                predictor = predictor.converted(conversion.mixing, conversion.offset)
            return predictor

        discounts = [1.0 if member.is_base else rows_share for member in self.members]
        shares = discounts * shares_of(self.weights)
        # If no base member has weight, the trees take what the others give up.
        each = zip(weights_of([1.0, *shares]), (TreesMember(), *self.members), strict=True)
        parts = [(weight, in_this_fit(member)) for weight, member in each if weight]
        if self.shift is not None:
            shift = self.shift @ conversion.mixing if conversion else self.shift
            parts.append((rows_share, LinkPredictor(shift)))
        return weighted_sum(parts)

    def disclosures(self) -> list[str]:
        """Return the members' sentences on what they disclose, the heaviest member's first."""
        members = (self.members[i] for i in np.argsort(-self.weights, kind="stable"))
        return [member.disclosure for member in members if member.disclosure]


def blend_of(fitted: Sequence[Member | None], weights: Array, data: SourceData) -> WeightedMembers:
    """Return the blend of the members. The weight of any that is None goes to the last base one."""
    members = tuple(filter(None, fitted))
    kept = weights[[member is not None for member in fitted]]
    kept[sum(member.is_base for member in members) - 1] += max(1 - kept.sum(), 0)
    blend = WeightedMembers(members, kept)
    return replace(blend, shift=_mean_shift(blend, data))


def weights_of(shares: Sequence[float]) -> Array:
    """Return the weights when each takes its share from those before it (stick-breaking).

    weight[k] = share[k] x the product of (1 - share[j]) over j > k.
    """
    weights = np.array(shares, dtype=float)
    for k, share in enumerate(shares):
        weights[:k] *= 1 - share
    return weights


def shares_of(weights: Array) -> Array:
    """Return the inverse of `weights_of`: each weight over the sum of those up to it, or 0."""
    shares = np.zeros(len(weights))
    return np.divide(weights, np.cumsum(weights), out=shares, where=weights > 0)


def _mean_shift(blend: WeightedMembers, data: SourceData) -> Array | None:
    """Return the intercept shift, (outputs,), that gives the blend the trees' mean prediction.

    It is None for squared error, whose trees are not calibrated, and for base members alone.
    """
    boosted = data.base.boosted
    if not boosted or boosted.optimism is None or all(one.is_base for one in blend.members):
        return None
    rows = data.rows.sample(_CALIBRATED_ROWS, data.work.seed)
    # These are the trees' training rows, where only members like them need their correction.
    unlike_trees = blend.weights @ [not one.has_tree_optimism for one in blend.members]
    reference = TreesMember().predictor(data.base).raw(rows.inputs)
    reference = reference - unlike_trees * boosted.optimism
    raw = blend.predictor(data.base).raw(rows.inputs)
    return shift_to_reference(data.work.outcome, rows, raw, reference)
