"""The posterior precision A = I + F' W F, factorised in whichever space is smaller.

F is the design matrix, (rows, width), and W the rows' weighted Hessians. A factor in weight space
is of order width x outputs; one in row space is of order rows, and uses the Gram matrix K = F F'. A
"raw prediction" is the linear predictor, offset + F w.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.linalg import blas, lapack

from lautum.engine.design import Design
from lautum.engine.shared_curvature import shared_curvature
from lautum.support.arrays import Array
from lautum.support.errors import ConvergenceError

_LARGEST_FACTOR = 2e7  # elements of an exact softmax factor
_MOST_OPERATIONS = 3e10  # arithmetic operations to make one
_MOST_OPERATIONS_IN_COMPARISON = 4e9  # the same, where dozens of models are compared
_SEVERAL_CLASSES = 8
_MANY_CLASSES = 50
_WIDE_FOR_PAIRS = 100  # features; past this, a product for each pair of classes is the quicker
_MOST_UNSHARED = 3e7  # many classes x rows squared; past this they share one decomposition
_BATCH_ELEMENTS = 4e6


class SingularError(ConvergenceError):
    """The rows and the prior together leave some direction of the weights undetermined."""

    def __init__(self) -> None:
        super().__init__(
            "The problem is singular: the rows do not determine every weight. Columns may be "
            "collinear or outnumber the rows, or the classes may be separable. Use a finite gamma "
            "with a smaller prior variance, or drop redundant columns."
        )


class Hessians:
    """Each row's weighted Hessian of the loss in its raw prediction: the blocks of W.

    `curvature` is (rows, outputs): the second derivative, or for softmax the probabilities p.
    `weight` is (rows,). `separate` is for a loss that is a sum over its outputs.
    """

    def __init__(self, curvature: Array, weight: Array, *, separate: bool = False) -> None:
        self.coupled = curvature.shape[1] > 1 and not separate  # softmax: diag(p) - p p'
        self.curvature = curvature
        self.weight = weight
        self.scaled = curvature * weight[:, None]

    def times(self, values: Array) -> Array:
        """Return W @ values, for values of shape (rows, outputs, sets)."""
        if self.coupled:
            values = values - np.einsum("ik,iks->is", self.curvature, values)[:, None]
        return self.scaled[:, :, None] * values

    def root_times(self, noise: Array) -> Array:
        """Return R @ noise, where R R' = W, for noise of shape (rows, outputs, sets)."""
        scaled = np.sqrt(self.scaled)[:, :, None] * noise
        if self.coupled:
            scaled -= self.curvature[:, :, None] * scaled.sum(axis=1, keepdims=True)
        return scaled

    def matrices(self, rows: Array) -> Array:
        """Return these rows' weighted Hessians, of shape (*rows.shape, outputs, outputs)."""
        identity = np.eye(self.scaled.shape[1])
        if self.coupled:
            identity = identity - self.curvature[rows][..., None, :]
        return self.scaled[rows][..., None] * identity


class Factor(ABC):
    """A factorisation of the posterior precision A, with `log_det` = log det A."""

    log_det: float
    blocks = 1  # sets of outputs that it takes as independent of each other

    def __init__(self, design: Design, hessians: Hessians) -> None:
        self.design = design
        self.hessians = hessians

    @abstractmethod
    def solve(self, values: Array) -> Array:
        """Return A^-1 @ values, for values of shape (width, outputs, sets)."""

    @abstractmethod
    def raw_covariance(self, groups: Array) -> Array:
        """Return the posterior covariance of the raw predictions within each group.

        `groups` holds row numbers, (count, size). The result is (count, size, outputs, size,
        outputs).
        """

    def new_raw_covariance(self, features: Array) -> Array:
        """Return each new row's raw prediction's posterior covariance, (rows, outputs, outputs)."""
        outputs = self.hessians.scaled.shape[1]
        covariance = np.empty((len(features), outputs, outputs))
        batch = max(1, int(_BATCH_ELEMENTS / (features.shape[1] * outputs**2)))
        for i in range(0, len(features), batch):
            part = features[i : i + batch]
            probes = np.einsum("iq,kl->qkil", part, np.eye(outputs))
            solved = self.solve(probes.reshape(*probes.shape[:2], -1)).reshape(probes.shape)
            covariance[i : i + batch] = np.einsum("iq,qkil->ikl", part, solved)
        return covariance

    def row_hessians(self, groups: Array) -> Array:
        """Return the Hessians that this factor used, (*groups.shape, outputs, outputs)."""
        return self.hessians.matrices(groups)

    def by_block(self, groups: Array) -> tuple[Array, Array]:
        """Return `raw_covariance` and `row_hessians` for each independent block of outputs.

        With b = outputs / blocks, the shapes are (count * blocks, size, b, size, b) and (count *
        blocks, size, b, b).
        """
        return self.raw_covariance(groups), self.row_hessians(groups)

    def new_by_block(self, features: Array) -> Array:
        """Return `new_raw_covariance` for each block of b outputs, (rows * blocks, b, b)."""
        return self.new_raw_covariance(features)


class WeightFactor(Factor):
    """The Cholesky factor of A itself. With a flat prior, A is F' W F."""

    def __init__(self, design: Design, hessians: Hessians) -> None:
        super().__init__(design, hessians)
        precision = self._data_precision()
        added = 0.0
        if design.stiff and hessians.coupled:
            # Adding one vector to every class changes no loss: pick the weights that sum to 0.
            outputs = hessians.scaled.shape[1]
            size = np.maximum(precision.diagonal().reshape(-1, outputs).mean(axis=1), 0)
            precision += np.kron(np.diag(size), np.ones((outputs, outputs)))
            added = float(np.log1p(outputs * size).sum())
        if not design.flat:
            precision[np.diag_indices_from(precision)] += 1
        diagonal = precision.diagonal().copy()
        self._lower = _cholesky(precision)
        if design.flat and np.any(self._lower.diagonal() ** 2 < 1e-12 * diagonal):
            raise SingularError
        self.log_det = _log_det(self._lower) - added

    def _data_precision(self) -> Array:
        """Return F' W F, of order width x outputs."""
        features = self.design.features
        hessians = self.hessians
        if not hessians.coupled:
            return _cross(features * np.sqrt(hessians.scaled))
        width = features.shape[1]
        outputs = hessians.scaled.shape[1]
        precision = np.zeros((width * outputs, width * outputs))
        if width > _WIDE_FOR_PAIRS:
            # diag(p) - p p' is the sum over pairs of classes of p_k p_j (e_k - e_j)(e_k - e_j)'.
            by_class = precision.reshape(width, outputs, width, outputs)
            for k, j in combinations(range(outputs), 2):
                pair = _cross(
                    features * np.sqrt(hessians.scaled[:, [k]] * hessians.curvature[:, [j]])
                )
                by_class[:, k, :, j] = by_class[:, j, :, k] = -pair
                by_class[:, k, :, k] += pair
                by_class[:, j, :, j] += pair
            return precision
        step = max(1, int(_LARGEST_FACTOR / 4) // (width * outputs))
        root = hessians.curvature * np.sqrt(hessians.weight)[:, None]
        for start in range(0, len(features), step):
            part = features[start : start + step, :, None] * root[start : start + step, None, :]
            precision -= _cross(part.reshape(len(part), -1))
        for k in range(outputs):
            precision[k::outputs, k::outputs] += _cross(features * np.sqrt(hessians.scaled[:, [k]]))
        return precision

    def solve(self, values: Array) -> Array:
        flat = values.reshape(len(self._lower), -1)
        return np.asarray(lapack.dpotrs(self._lower, flat, lower=1)[0]).reshape(values.shape)

    def root_solve(self, noise: Array) -> Array:
        """Return N(0, A^-1) draws from standard normal noise, both (width, outputs, sets)."""
        flat = noise.reshape(len(self._lower), -1)
        return np.asarray(blas.dtrsm(1.0, self._lower, flat, lower=1, trans_a=1)).reshape(
            noise.shape
        )

    @cached_property
    def _root(self) -> Array:
        """Return R with R R' = A^-1, reshaped to (width, outputs * width * outputs)."""
        inverse = lapack.dtrtri(self._lower, lower=1)[0]
        return np.ascontiguousarray(inverse.T).reshape(self.design.width, -1)

    def raw_covariance(self, groups: Array) -> Array:
        count, size = groups.shape
        outputs = self.hessians.scaled.shape[1]
        features = self.design.features
        rows = groups.ravel()
        repeats = len(rows) > len(features)
        root = (features @ self._root)[rows] if repeats else features[rows] @ self._root
        root = root.reshape(count, size * outputs, -1)
        return (root @ root.transpose(0, 2, 1)).reshape(count, size, outputs, size, outputs)


class RowFactor(Factor):
    """A factor in row space, which solves for A by Woodbury's identity."""

    @abstractmethod
    def solve_rows(self, values: Array) -> Array:
        """Return (I + W K)^-1 @ values, for values of shape (rows, outputs, sets)."""

    def solve(self, values: Array) -> Array:
        features = self.design.features
        through_rows = self.solve_rows(self.hessians.times(np.tensordot(features, values, 1)))
        return values - np.tensordot(features.T, through_rows, 1)


class SingleRowFactor(RowFactor):
    """One output: factorises B = I + W^1/2 K W^1/2."""

    def __init__(self, design: Design, hessians: Hessians) -> None:
        super().__init__(design, hessians)
        # A floor far below the prior's precision lets us divide by the curvature.
        floor = 1e-9 / np.maximum(design.gram.diagonal(), 1e-30)
        self._root = np.sqrt(np.maximum(hessians.scaled[:, 0], floor))
        self._lower = _cholesky(_identity_plus(design.gram, self._root))
        self.log_det = _log_det(self._lower)

    def solve_rows(self, values: Array) -> Array:
        root = self._root[:, None]
        return (root * lapack.dpotrs(self._lower, values[:, 0] / root, lower=1)[0])[:, None]

    @cached_property
    def _inverse_lower(self) -> Array:
        """Return the inverse of B's lower Cholesky factor, (rows, rows)."""
        return np.asarray(lapack.dtrtri(self._lower, lower=1)[0])

    def raw_covariance(self, groups: Array) -> Array:
        columns = self._inverse_lower.T[groups]
        leverage = np.eye(groups.shape[1]) - columns @ columns.transpose(0, 2, 1)
        root = self._root[groups]
        return (leverage / (root[:, :, None] * root[:, None, :]))[:, :, None, :, None]


class SoftmaxRowFactor(RowFactor):
    """One factor a class and one that couples them (Rasmussen and Williams 2006, section 3.5)."""

    def __init__(self, design: Design, hessians: Hessians) -> None:
        super().__init__(design, hessians)
        roots = np.sqrt(hessians.scaled.T)
        self._inverses = np.empty((len(roots), design.rows, design.rows))  # (K + D_c^-1)^-1
        self.log_det = -float(np.log(hessians.weight).sum())
        for k, root in enumerate(roots):
            lower = _cholesky(_identity_plus(design.gram, root))
            self.log_det += _log_det(lower)
            self._inverses[k] = _cross(lapack.dtrtri(lower, lower=1, overwrite_c=1)[0] * root)
        self._lower = _cholesky(self._inverses.sum(axis=0))
        self.log_det += _log_det(self._lower)

    def solve_rows(self, values: Array) -> Array:
        each = self._inverses @ (self.design.gram @ values.transpose(1, 0, 2))
        common = lapack.dpotrs(self._lower, each.sum(axis=0), lower=1)[0]
        return values - (each - self._inverses @ common).transpose(1, 0, 2)

    def raw_covariance(self, groups: Array) -> Array:
        count, size = groups.shape
        outputs, rows, _ = self._inverses.shape
        gram = self.design.gram[groups.ravel()]
        gram_solved = gram @ self._inverses
        coupling = blas.dtrsm(1.0, self._lower, gram_solved.reshape(-1, rows).T, lower=1).T
        coupling = coupling.reshape(outputs, count, size, rows).transpose(1, 2, 0, 3)
        coupling = coupling.reshape(count, size * outputs, rows)
        covariance = coupling @ coupling.transpose(0, 2, 1)
        covariance = covariance.reshape(count, size, outputs, size, outputs)
        prior = self.design.gram[groups[:, :, None], groups[:, None, :]]
        by_group = gram.reshape(count, size, rows).transpose(0, 2, 1)
        for k in range(outputs):
            covariance[:, :, k, :, k] += (
                prior - gram_solved[k].reshape(count, size, rows) @ by_group
            )
        return covariance


class _ByOutput(Factor):
    """A factor for each output, whose rows have the curvature `_diagonal`, (rows, outputs)."""

    _diagonal: Array

    def _of_output(self, k: int) -> Factor:
        """Return the factor of output k alone."""
        return factorise(self.design, Hessians(self._diagonal[:, [k]], self.hessians.weight))

    def _covariances(self, groups: Array) -> Array:
        """Return each output's `raw_covariance`, along the second axis."""
        return np.stack([self._of_output(k).raw_covariance(groups) for k in range(self.blocks)], 1)

    def solve(self, values: Array) -> Array:
        return np.hstack([self._of_output(k).solve(values[:, [k]]) for k in range(values.shape[1])])

    def by_block(self, groups: Array) -> tuple[Array, Array]:
        size = groups.shape[1]
        covariance = self._covariances(groups)
        hessians = self._scaled(groups).transpose(0, 2, 1).reshape(-1, size, 1, 1)
        return covariance.reshape(-1, size, 1, size, 1), hessians

    def new_by_block(self, features: Array) -> Array:
        each = [self._of_output(k).new_raw_covariance(features) for k in range(self.blocks)]
        return np.stack(each, axis=1).reshape(-1, 1, 1)

    def raw_covariance(self, groups: Array) -> Array:
        count, size = groups.shape
        each = self.by_block(groups)[0].reshape(count, self.blocks, size, size)
        return np.asarray(np.einsum("gkij,kl->gikjl", each, np.eye(self.blocks)))

    def row_hessians(self, groups: Array) -> Array:
        return self._scaled(groups)[..., None] * np.eye(self.blocks)

    def _scaled(self, groups: Array) -> Array:
        """Return these rows' weighted Hessian diagonals, (*groups.shape, outputs)."""
        return np.asarray(self._diagonal[groups] * self.hessians.weight[groups][..., None])


class SeparateFactor(_ByOutput):
    """The exact factor of a loss that is a sum over its outputs."""

    def __init__(self, design: Design, hessians: Hessians) -> None:
        super().__init__(design, hessians)
        self._diagonal = hessians.curvature
        self.blocks = self._diagonal.shape[1]
        self._factors = list(map(super()._of_output, range(self.blocks)))
        self.log_det = sum(factor.log_det for factor in self._factors)

    def _of_output(self, k: int) -> Factor:
        return self._factors[k]


class ByClassFactor(_ByOutput):
    """An approximation for a softmax too large to factorise: independent classes.

    With few classes, each row's diagonal is raised to the mean eigenvalue of the Hessian that it
    replaces, which is exact for a row whose probability lies on two classes. With more, the pair
    differs from row to row, and the plain diagonal p (1 - p) is far more accurate.
    """

    def __init__(self, design: Design, hessians: Hessians) -> None:
        super().__init__(design, hessians)
        p = hessians.curvature
        self._diagonal = p * (1 - p)
        self.blocks = p.shape[1]
        if self.blocks < _SEVERAL_CLASSES:
            on = (self._diagonal**2).sum(axis=1)
            off = (p**2).sum(axis=1) ** 2 - (p**4).sum(axis=1)
            self._diagonal *= np.clip(1 + off / np.maximum(on, 1e-300), 1, 2)[:, None]
        if design.rough and self.blocks > _MANY_CLASSES and p.size * len(p) > _MOST_UNSHARED:
            scaled = self._scaled(np.arange(len(p)))
            self.log_det, self._variance = shared_curvature(design, scaled)
            return
        self.log_det = 0.0
        self._variance = np.empty(p.shape)
        for k in range(p.shape[1]):
            factor = self._of_output(k)
            self.log_det += factor.log_det
            self._variance[:, k] = factor.raw_covariance(np.arange(len(p))[:, None]).ravel()

    def _covariances(self, groups: Array) -> Array:
        return self._variance[groups] if groups.shape[1] == 1 else super()._covariances(groups)


def plan(design: Design, outputs: int, *, separate: bool = False) -> tuple[type[Factor], float]:
    """Return the cheapest kind of factor that fits in memory, and its rough operation count.

    The count is infinite for `ByClassFactor`, the approximation of last resort.
    """
    if separate and outputs > 1:
        return SeparateFactor, outputs * plan(design, 1)[1]
    rows = design.rows
    order = design.width * outputs
    in_weights = rows * order**2 + order**3 / 3
    if design.stiff:
        return WeightFactor, in_weights
    if outputs == 1:
        return (SingleRowFactor, rows**3 / 3) if rows < order else (WeightFactor, in_weights)
    if design.rough:
        return ByClassFactor, np.inf
    choices: list[tuple[float, float, type[Factor]]] = [
        (in_weights, order**2, WeightFactor),
        (2 * outputs * rows**3, outputs * rows**2, SoftmaxRowFactor),
    ]
    for cost, elements, kind in sorted(choices, key=lambda choice: choice[0]):
        if cost <= _MOST_OPERATIONS and elements <= _LARGEST_FACTOR:
            return kind, cost
    return ByClassFactor, np.inf


def should_be_rough(rows: int, width: int, outputs: int) -> bool:
    """Return whether a comparison of models should treat softmax classes as independent.

    This is for dozens of models of up to `width` features. The approximation lowers the marginal
    likelihood, so it must be made for all of them or for none.
    """
    cost = min(rows * (width * outputs) ** 2, 2 * outputs * rows**3)
    # Leaving a row out exactly costs the cube of the classes, however small the factor.
    return outputs > _MANY_CLASSES or (
        outputs >= _SEVERAL_CLASSES and cost > _MOST_OPERATIONS_IN_COMPARISON
    )


def factorise(design: Design, hessians: Hessians) -> Factor:
    """Return the factorisation of A that `plan` chooses."""
    kind, _ = plan(design, hessians.scaled.shape[1], separate=not hessians.coupled)
    return kind(design, hessians)


def _cross(matrix: Array) -> Array:
    """Return matrix' matrix."""
    return matrix.T @ matrix


def _identity_plus(gram: Array, root: Array) -> Array:
    """Return I + diag(root) gram diag(root)."""
    matrix = gram * root[:, None]
    matrix *= root
    matrix.flat[:: len(matrix) + 1] += 1
    return matrix


def _cholesky(symmetric: Array) -> Array:
    """Return the lower Cholesky factor, or raise `SingularError`. May overwrite its argument."""
    lower, failed = lapack.dpotrf(symmetric.T, lower=1, overwrite_a=1, clean=1)
    if failed:
        raise SingularError
    return np.asarray(lower)


def _log_det(lower: Array) -> float:
    """Return log det(L L'), for the lower Cholesky factor L."""
    return 2 * float(np.log(lower.diagonal()).sum())
