"""Leave-one-out and leave-group-out posteriors, from the one fit to all rows.

The energy is the weighted loss plus the prior's penalty, and a raw prediction is the linear
predictor. Removing a group's quadratic term from the energy is a low-rank update. It is exact for
squared loss, and one Newton step from the full mode otherwise.
"""

from dataclasses import dataclass

import numpy as np

from lautum.engine.curvature import SingularError, factorise
from lautum.engine.solve import Head, solve
from lautum.support.arrays import Array

_SMALL_GROUP = 400  # its size x outputs; a larger one may be refitted
_FEW_GROUPS = 8  # one step is too inexact for a group that holds more than one row in this many
_BATCH_ELEMENTS = 4e6


@dataclass(frozen=True)
class LeftOut:
    """The fit without each group in turn, for `count` groups of `size` rows."""

    raw: Array  # (count, size, outputs): the mode's prediction for the group, fitted without it
    covariance: Array  # (count, size, outputs, outputs): of each row's raw prediction, likewise
    energy: Array  # (count,): of the problem without the group
    log_det: Array  # (count,): of the posterior precision without the group
    widening: Array  # (count,): rise in a draw's weighted loss on the group, from more variance


def leave_out(
    head: Head, groups: Array, *, refit_above: float = np.inf, keep_covariance: bool = True
) -> LeftOut:
    """Return the fit without each group, where `groups` holds row numbers, (count, size).

    The other rows keep their weights. The update is optimistic for an influential row, so a group
    is refitted when the update moves one of its raw predictions by more than `refit_above`. Without
    `keep_covariance`, only the diagonal is kept, in the shape of `raw`.
    """
    count, size = groups.shape
    outputs = head.raw.shape[1]
    design = head.problem.design
    blocks = head.factor.blocks
    order = size * outputs // blocks
    factor_order = min(design.rows, design.width * outputs // blocks)
    costly = order**3 > design.rows * factor_order**2 or blocks * order**2 > _BATCH_ELEMENTS
    if size > 1 and size * outputs > _SMALL_GROUP and (costly or size * _FEW_GROUPS >= design.rows):
        return _concatenate([_refit(head, group, keep_covariance) for group in groups])
    batch = max(1, int(_BATCH_ELEMENTS / (order * max(blocks * order, factor_order))))
    result = _concatenate(
        [_update(head, groups[i : i + batch], keep_covariance) for i in range(0, count, batch)]
    )
    moved = np.abs(result.raw - head.raw[groups]).max(axis=(1, 2))
    for i in np.flatnonzero(~(moved <= refit_above) | ~np.isfinite(result.log_det)):
        exact = _refit(head, groups[i], keep_covariance)
        for name, value in vars(exact).items():
            getattr(result, name)[i] = value[0]
    return result


def _update(head: Head, groups: Array, keep_covariance: bool) -> LeftOut:
    """Return the fit without each group by one Newton step, with a NaN `log_det` if unstable."""
    problem = head.problem
    count, size = groups.shape
    outputs = head.raw.shape[1]
    blocks = head.factor.blocks
    rows = groups.ravel()
    block_size = outputs // blocks
    order = size * block_size
    labels = problem.labels[rows]
    raw = head.raw[rows]
    gradient = problem.loss.gradient_curvature(labels, raw)[0] * problem.weight[rows, None]
    gradient = (
        gradient.reshape(count, size, blocks, block_size).swapaxes(1, 2).reshape(-1, order, 1)
    )
    own_loss = (problem.weight[rows] * problem.loss.value(labels, raw)).reshape(count, size)

    covariance, hessians = head.factor.by_block(groups)
    covariance = covariance.reshape(-1, order, order)
    by_row = covariance.reshape(-1, order, size, block_size).transpose(0, 2, 1, 3)
    leverage = (by_row @ hessians).transpose(0, 2, 1, 3).reshape(-1, order, order)
    remainder = np.eye(order) - leverage
    if order == 1:
        log_remainder = np.log(np.maximum(remainder[:, 0, 0], 1e-300))
        unstable = remainder[:, 0, 0] <= 0
    else:
        sign, log_remainder = np.linalg.slogdet(remainder)
        unstable = sign <= 0
    # At a leverage of almost 1, the update loses all its precision.
    unstable |= log_remainder < -23 * order
    remainder[unstable] = np.eye(order)
    log_remainder[unstable] = np.nan
    left_out_covariance = (
        covariance / remainder if order == 1 else np.linalg.solve(remainder, covariance)
    )
    shift = left_out_covariance @ gradient

    per_row = np.einsum(
        "gikil->gikl", left_out_covariance.reshape(-1, size, block_size, size, block_size)
    )
    widening = np.einsum("gikl,gilk->g", per_row, hessians) - np.einsum("gii->g", leverage)
    moved = shift.reshape(count, blocks, size, block_size).swapaxes(1, 2)
    per_row = per_row.reshape(count, blocks, size, block_size, block_size).swapaxes(1, 2)
    energy_drop = (gradient * shift).reshape(count, -1).sum(axis=1) / 2
    return LeftOut(
        raw=head.raw[groups] + moved.reshape(count, size, outputs),
        covariance=_assemble_covariance(per_row, keep_covariance),
        energy=head.energy - own_loss.sum(axis=1) - energy_drop,
        log_det=head.log_det + log_remainder.reshape(count, blocks).sum(axis=1),
        widening=widening.reshape(count, blocks).sum(axis=1) / 2,
    )


def _refit(head: Head, group: Array, keep_covariance: bool) -> LeftOut:
    """Return the fit without one group, by solving again on the other rows."""
    problem = head.problem
    blocks = head.factor.blocks
    block_size = head.raw.shape[1] // blocks
    features = problem.design.features[group]
    others = np.setdiff1d(np.arange(problem.design.rows), group)
    if len(others) == 0:
        if problem.design.flat:
            raise SingularError
        raw = problem.offset[group]
        energy = 0.0
        log_det = 0.0
        per_row = (features**2).sum(axis=1).repeat(blocks)[:, None, None] * np.eye(block_size)
    else:
        start = head.state[others] if head.in_rows else head.state
        rest = solve(problem.take(others), start=start, tolerance=1e-6)
        kind = factorise if blocks == 1 else type(head.factor)
        factor = kind(rest.problem.design, rest.problem.derivatives(rest.raw)[1])
        raw = problem.offset[group] + features @ rest.mode
        energy = rest.energy
        log_det = factor.log_det
        per_row = factor.new_by_block(features)
    covariance = _assemble_covariance(
        per_row.reshape(1, -1, blocks, block_size, block_size), keep_covariance
    )
    before, hessians = head.factor.by_block(group[:, None])
    widening = np.einsum("ikl,ilk->", per_row - before.reshape(per_row.shape), hessians[:, 0]) / 2
    return LeftOut(raw[None], covariance, *np.array([[energy], [log_det], [widening]]))


def _assemble_covariance(covariance: Array, whole: bool) -> Array:
    """Return the block-diagonal covariance, (count, size, outputs, outputs).

    The argument is (count, size, blocks, block size, block size). Unless `whole`, only the diagonal
    is returned, (count, size, outputs).
    """
    count, size, blocks, block_size, _ = covariance.shape
    if not whole:
        return np.array(np.einsum("gibkk->gibk", covariance)).reshape(count, size, -1)
    block_diagonal = np.einsum("gibkl,bc->gibkcl", covariance, np.eye(blocks))
    return np.asarray(block_diagonal.reshape(count, size, blocks * block_size, -1))


def _concatenate(parts: list[LeftOut]) -> LeftOut:
    """Return the results for several batches of groups as one."""
    if len(parts) == 1:
        return parts[0]
    return LeftOut(
        *(np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0]))
    )
