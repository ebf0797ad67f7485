"""A private copy of a torch module, as a deterministic function of one vector of weights."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from lautum.gibbs.sampling.langevin import Space
from lautum.support.arrays import Array
from lautum.support.errors import InputError, nearest

Inputs: TypeAlias = Tensor | dict[str, Tensor]

_ROWS_AT_ONCE = 512


class TorchSpace(Space):
    """Positions as tensors on the module's device."""

    def __init__(self, dtype: torch.dtype, device: torch.device) -> None:
        self.dtype = dtype
        self.device = device

    def from_numpy(self, array: Array) -> Tensor:
        return torch.as_tensor(array, dtype=self.dtype, device=self.device)

    def to_numpy(self, vector: Tensor) -> Array:
        return vector.cpu().numpy()

    def noise(self, size: int, rng: np.random.Generator) -> Callable[[], Tensor]:
        """Return a function that draws a standard normal vector of this size."""
        generator = torch.Generator(self.device).manual_seed(int(rng.integers(2**63)))
        return lambda: torch.randn(size, generator=generator, dtype=self.dtype, device=self.device)


class FlatNetwork:
    """A copy of a module, whose sampled parameters are read and set as one vector.

    The copy is in evaluation mode: a Gibbs posterior needs each row's loss to depend on that row
    and the weights alone, so dropout is off and batch normalisation keeps its statistics.
    """

    def __init__(self, module: nn.Module) -> None:
        if not isinstance(module, nn.Module):
            raise InputError(f"module must be a torch.nn.Module, not {type(module).__name__}.")
        if any(nn.parameter.is_lazy(parameter) for parameter in module.parameters()):
            raise InputError("The module has lazy layers. Call it once to give them their shapes.")
        self.module = copy.deepcopy(module).eval()
        self.module.zero_grad()
        first = next(iter(self.sampled.values()))
        # Half precision would round away a Langevin step.
        dtype = torch.float64 if first.dtype == torch.float64 else torch.float32
        self.module.to(dtype)
        self.space = TorchSpace(dtype, first.device)
        for layer in self.module.modules():
            if isinstance(layer, nn.RNNBase):  # cuDNN has no gradient for these in evaluation mode
                layer.dropout = 0.0
                layer.train()
        self._parameters = list(self.sampled.values())

    @property
    def sampled(self) -> dict[str, nn.Parameter]:
        """Return the parameters that are not frozen, by name."""
        found = {name: p for name, p in self.module.named_parameters() if p.requires_grad}
        if not found:
            raise InputError(
                "No parameter is left to sample: each is shared, or has requires_grad=False."
            )
        return found

    def named(self, names: str | Sequence[str]) -> list[nn.Parameter]:
        """Return the parameters of these layers, or with these names."""
        known = dict(self.module.named_parameters(remove_duplicate=False))
        layers = [name for name, _ in self.module.named_modules(remove_duplicate=False) if name]
        found = []
        for name in [names] if isinstance(names, str | int) else names:
            if str(name) not in known and str(name) not in layers:
                offer = nearest(name, [*layers, *known])
                raise InputError(f"shared names {name!r}, which the module does not have. {offer}")
            found += [p for key, p in known.items() if f"{key}.".startswith(f"{name}.")]
        if set(self._parameters) <= set(found):
            raise InputError("shared names every layer, so none is left to sample on the target.")
        return found

    def freeze(self, parameters: list[nn.Parameter]) -> None:
        for parameter in parameters:
            parameter.requires_grad_(False)
        self._parameters = list(self.sampled.values())

    def weights(self) -> Tensor:
        """Return the sampled parameters as one vector."""
        return torch.cat([parameter.detach().reshape(-1) for parameter in self._parameters])

    def load(self, weights: Tensor) -> None:
        """Set the sampled parameters from one vector."""
        pieces = weights.split([parameter.numel() for parameter in self._parameters])
        with torch.no_grad():
            for parameter, piece in zip(self._parameters, pieces, strict=True):
                parameter.copy_(piece.view(parameter.shape))

    def gradient(self, value: Tensor) -> Tensor:
        """Return the gradient of a scalar in the sampled parameters, as one vector."""
        if not value.requires_grad:
            raise InputError("The loss does not depend differentiably on the sampled parameters.")
        slopes = torch.autograd.grad(value, self._parameters, materialize_grads=True)
        return torch.cat([slope.reshape(-1) for slope in slopes])

    def __call__(self, inputs: Inputs) -> Any:
        return self.module(**inputs) if isinstance(inputs, dict) else self.module(inputs)

    def read_inputs(self, values: Any, name: str) -> Inputs:
        """Return the user's X as a tensor, or as a dict of tensors with equally many rows."""
        if not isinstance(values, Mapping):
            return self.read_tensor(values, name)
        inputs = {key: self.read_tensor(part, f"{name}[{key!r}]") for key, part in values.items()}
        if len({len(part) for part in inputs.values()}) != 1:
            raise InputError(f"The tensors in {name} must all have the same number of rows.")
        return inputs

    def read_tensor(self, values: Any, name: str) -> Tensor:
        """Return the values as a tensor, or refuse them under this `name`.

        Floats take the module's precision. Integers stay so: they may be classes or tokens.
        """
        try:
            tensor = values.detach() if torch.is_tensor(values) else torch.tensor(np.array(values))
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} must be a tensor or an array of numbers: {error}") from error
        if tensor.ndim == 0 or len(tensor) == 0:
            raise InputError(f"{name} has no rows.")
        if not tensor.is_floating_point():
            return tensor.long() if tensor.dtype == torch.int32 else tensor
        if not tensor.isfinite().all():
            raise InputError(
                f"{name} has NaN or infinity in row {(~tensor.isfinite()).nonzero()[0, 0]}."
            )
        return tensor.to(self.space.dtype)

    def take(self, values: Any, rows: slice | Array) -> Any:
        """Return some rows, on the module's device; the rest of the data stays where it is."""
        if isinstance(values, dict):
            return {key: self.take(part, rows) for key, part in values.items()}
        # Always a copy, since a first layer that works in place would change the user's data.
        return values[rows].to(self.space.device, copy=isinstance(rows, slice))

    def fix_batch_statistics(self, inputs: Inputs) -> None:
        """Measure statistics, once, for normalisation layers that were built to keep none."""
        layers = [
            layer
            for layer in self.module.modules()
            if isinstance(layer, _BatchNorm) and layer.running_mean is None
        ]
        if not layers:
            return
        for layer in layers:
            layer.running_mean = self.space.from_numpy(np.zeros(layer.num_features))
            layer.running_var = self.space.from_numpy(np.ones(layer.num_features))
            layer.track_running_stats = True
            layer.momentum = 1.0
            layer.train()
        count = row_count(inputs)
        rows = np.linspace(0, count - 1, min(count, _ROWS_AT_ONCE)).astype(int)
        with torch.no_grad():
            self(self.take(inputs, rows))
        for layer in layers:
            layer.eval()


class NetworkLoss:
    """A per-row loss of the network on one data set."""

    def __init__(
        self, network: FlatNetwork, loss: Callable[[Any, Tensor], Tensor], data: Any, owner: str
    ) -> None:
        if not callable(loss):
            raise InputError(
                f"loss must be a function of the outputs and the labels, not {loss!r}: for "
                "classes, torch.nn.CrossEntropyLoss(reduction='none')."
            )
        if not isinstance(data, tuple | list) or len(data) != 2:
            raise InputError(f"The {owner} must be a pair (X, y), not {type(data).__name__}.")
        self.network = network
        self.loss = loss
        self.inputs = network.read_inputs(data[0], f"The {owner}'s X")
        self.labels = network.read_tensor(data[1], f"The {owner}'s y")
        if row_count(self.inputs) != len(self):
            raise InputError(
                f"The {owner} has {row_count(self.inputs)} rows in X, but {len(self)} in y."
            )

    def __len__(self) -> int:
        return len(self.labels)

    def mean(self, weights: Tensor, batch: Array | None) -> tuple[float, Tensor]:
        """Return the mean loss over the `batch`, or over all rows, and its gradient."""
        self.network.load(weights)
        count = len(self if batch is None else batch)
        total: float = 0.0
        gradient: Any = 0.0
        for chunk in chunks(count):
            with torch.enable_grad():
                losses = self._losses(chunk if batch is None else batch[chunk])
                gradient = gradient + self.network.gradient(losses.sum())
            # MALA multiplies this sum's rounding error by gamma.
            total += float(losses.detach().cpu().sum(dtype=torch.float64))
        return total / count, gradient / count

    @torch.no_grad()
    def each(self, weights: Tensor) -> Array:
        """Return each row's loss at these weights."""
        self.network.load(weights)
        return torch.cat([self._losses(rows).cpu() for rows in chunks(len(self))]).double().numpy()

    @torch.no_grad()
    def check_rows_stand_alone(self) -> None:
        """Refuse randomness or mixing of rows that evaluation mode did not switch off."""
        count = min(len(self), 8)
        half = min(count, max(2, count // 2))
        try:
            together = self._losses(slice(count))[:half]
            apart = self._losses(slice(half))
        except (RuntimeError, IndexError) as error:
            raise InputError(
                f"The module or the loss fails on the first rows: {error}. Check the shapes and "
                "types of X and y; integers are passed on as integers, so make pixels floats."
            ) from error
        if not together.isfinite().all():
            raise InputError("The loss is not finite at the module's present weights.")
        if (together - apart).abs().max() > 2e-3 * together.abs().max() + 1e-6:
            raise InputError(
                "A row's loss changes from one call to the next, or with the other rows of its "
                "batch, even after module.eval(). Make dropout and normalisation follow "
                "self.training, as torch's own layers do."
            )

    def _losses(self, rows: slice | Array) -> Tensor:
        """Return the loss of each of these rows at the network's present weights."""
        network = self.network
        labels = network.take(self.labels, rows)
        losses = self.loss(network(network.take(self.inputs, rows)), labels)
        if not torch.is_tensor(losses) or losses.shape not in ((len(labels),), (len(labels), 1)):
            raise InputError(
                f"loss must return a tensor with one number a row, shape ({len(labels)},), but "
                f"returned shape {tuple(getattr(losses, 'shape', ()))}. Use reduction='none', give "
                "y the shape that the loss expects, and sum over any other axes."
            )
        return losses.reshape(-1)


def row_count(inputs: Inputs) -> int:
    return len(next(iter(inputs.values())) if isinstance(inputs, dict) else inputs)


def chunks(rows: int) -> Iterator[slice]:
    """Yield slices that cover so many rows, a few hundred at a time."""
    return (slice(start, start + _ROWS_AT_ONCE) for start in range(0, rows, _ROWS_AT_ONCE))
