"""The posterior without a row, or without a group of rows, from the one fit.

Removing a group's quadratic term from the energy is a low-rank update. It is exact for squared
loss, and one Newton step from the full mode otherwise.
"""

from dataclasses import dataclass

import numpy as np

from lautum.engine.curvature import ByClassFactor, SingularError, factorise
from lautum.engine.solve import Head, solve
from lautum.support.arrays import Array

_SMALL_GROUP = 400  # its size x outputs; a larger one may be refitted
_FEW_GROUPS = 8  # one step is too rough for a group that holds more than one row in this many
_BATCH_NUMBERS = 4e6


@dataclass(frozen=True)
class LeftOut:
    """Arrays of shape (count, size, ...) follow the groups; the others have one value a group."""

    raw: Array  # (count, size, outputs): the mode's prediction for the group, fitted without it
    covariance: Array  # (count, size, outputs, outputs): of each row's raw prediction, likewise
    energy: Array  # (count,): of the problem without the group
    log_det: Array  # (count,)
    widening: Array  # (count,): what the wider spread adds to a draw's weighted loss on the group


def leave_out(
    head: Head, groups: Array, *, refit_above: float = np.inf, keep_covariance: bool = True
) -> LeftOut:
    """Leave out each line of `groups`, (count, size), in turn. The other rows keep their weights.

    The update is hopeful for a row that pulls the fit far, so a group is refitted when the update
    moves one of its raw predictions by more than `refit_above`. Without `keep_covariance`, only the
    diagonal is kept, in the shape of `raw`.
    """
    (count, size), outputs = groups.shape, head.raw.shape[1]
    design, blocks = head.problem.design, head.factor.blocks
    side = size * outputs // blocks
    reach = min(design.rows, design.width * outputs // blocks)
    dear = side**3 > design.rows * reach**2 or blocks * side**2 > _BATCH_NUMBERS
    if size > 1 and size * outputs > _SMALL_GROUP and (dear or size * _FEW_GROUPS >= design.rows):
        return _joined([_refit(head, group, keep_covariance) for group in groups])
    batch = max(1, int(_BATCH_NUMBERS / (side * max(blocks * side, reach))))
    result = _joined(
        [_update(head, groups[i : i + batch], keep_covariance) for i in range(0, count, batch)]
    )
    moved = np.abs(result.raw - head.raw[groups]).max(axis=(1, 2))
    for i in np.flatnonzero(~(moved <= refit_above) | ~np.isfinite(result.log_det)):
        exact = _refit(head, groups[i], keep_covariance)
        for name, value in vars(exact).items():
            getattr(result, name)[i] = value[0]
    return result


def _update(head: Head, groups: Array, keep_covariance: bool) -> LeftOut:
    problem, (count, size), outputs = head.problem, groups.shape, head.raw.shape[1]
    blocks, rows = head.factor.blocks, groups.ravel()
    together = outputs // blocks
    side, labels, raw = size * together, problem.labels[rows], head.raw[rows]
    gradient = problem.loss.gradient_curvature(labels, raw)[0] * problem.weight[rows, None]
    gradient = gradient.reshape(count, size, blocks, together).swapaxes(1, 2).reshape(-1, side, 1)
    own_loss = (problem.weight[rows] * problem.loss.value(labels, raw)).reshape(count, size)

    covariance, hessians = head.factor.by_block(groups)
    covariance = covariance.reshape(-1, side, side)
    by_row = covariance.reshape(-1, side, size, together).transpose(0, 2, 1, 3)
    leverage = (by_row @ hessians).transpose(0, 2, 1, 3).reshape(-1, side, side)
    remainder = np.eye(side) - leverage
    if side == 1:
        log_remainder = np.log(np.maximum(remainder[:, 0, 0], 1e-300))
        lost = remainder[:, 0, 0] <= 0
    else:
        sign, log_remainder = np.linalg.slogdet(remainder)
        lost = sign <= 0
    # Where one group all but decides its own prediction, the update has no digits left.
    lost |= log_remainder < -23 * side
    remainder[lost], log_remainder[lost] = np.eye(side), np.nan
    cavity = covariance / remainder if side == 1 else np.linalg.solve(remainder, covariance)
    shift = cavity @ gradient

    per_row = np.einsum("gikil->gikl", cavity.reshape(-1, size, together, size, together))
    widening = np.einsum("gikl,gilk->g", per_row, hessians) - np.einsum("gii->g", leverage)
    moved = shift.reshape(count, blocks, size, together).swapaxes(1, 2)
    per_row = per_row.reshape(count, blocks, size, together, together).swapaxes(1, 2)
    gain = (gradient * shift).reshape(count, -1).sum(axis=1) / 2
    return LeftOut(
        raw=head.raw[groups] + moved.reshape(count, size, outputs),
        covariance=_kept(per_row, keep_covariance),
        energy=head.energy - own_loss.sum(axis=1) - gain,
        log_det=head.log_det + log_remainder.reshape(count, blocks).sum(axis=1),
        widening=widening.reshape(count, blocks).sum(axis=1) / 2,
    )


def _refit(head: Head, group: Array, keep_covariance: bool) -> LeftOut:
    problem, blocks = head.problem, head.factor.blocks
    together = head.raw.shape[1] // blocks
    features = problem.design.features[group]
    others = np.setdiff1d(np.arange(problem.design.rows), group)
    if len(others) == 0:
        if problem.design.flat:
            raise SingularError
        raw, energy, log_det = problem.offset[group], 0.0, 0.0
        per_row = (features**2).sum(axis=1).repeat(blocks)[:, None, None] * np.eye(together)
    else:
        start = head.state[others] if head.in_rows else head.state
        rest = solve(problem.take(others), start=start, tolerance=1e-6)
        kind = factorise if blocks == 1 else ByClassFactor
        factor = kind(rest.problem.design, rest.problem.derivatives(rest.raw)[1])
        raw = problem.offset[group] + features @ rest.mode
        energy, log_det = rest.energy, factor.log_det
        per_row = factor.new_by_block(features)
    covariance = _kept(per_row.reshape(1, -1, blocks, together, together), keep_covariance)
    before, hessians = head.factor.by_block(group[:, None])
    widening = np.einsum("ikl,ilk->", per_row - before.reshape(per_row.shape), hessians[:, 0]) / 2
    return LeftOut(raw[None], covariance, *np.array([[energy], [log_det], [widening]]))


def _kept(covariance: Array, whole: bool) -> Array:
    """From (count, size, blocks, outputs in a block, the same) to `LeftOut`'s shape."""
    count, size, blocks, together, _ = covariance.shape
    if not whole:
        return np.array(np.einsum("gibkk->gibk", covariance)).reshape(count, size, -1)
    spread_out = np.einsum("gibkl,bc->gibkcl", covariance, np.eye(blocks))
    return np.asarray(spread_out.reshape(count, size, blocks * together, -1))


def _joined(parts: list[LeftOut]) -> LeftOut:
    if len(parts) == 1:
        return parts[0]
    return LeftOut(
        *(np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0]))
    )
