"""A loaded network with its own preprocessing: a batch in, pooled layers out."""

import inspect
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

import torch
import transformers
from torch import Tensor

from lautum.deep._pooling import TextPooling
from lautum.deep._recipe import RecipeReader
from lautum.deep._repository import Repository
from lautum.deep.images import read_image
from lautum.support.errors import InputError

LAST = -1
_LENGTH_IF_UNSTATED = 512
_TOKENS_PER_TEXT = 128  # a batch of longer texts is split, to bound its memory


class TextNetwork:
    """A text model with its tokenizer, prompt and pooling."""

    def __init__(self, repository: Repository, model: Any, reader: RecipeReader) -> None:
        self.has_two_towers = hasattr(model, "get_text_features")
        self.model = model.encoder if _has_both_halves(model) else model
        recipe = reader.read(pools_tokens=not self.has_two_towers)
        repository.file("tokenizer_config.json")  # offline, transformers would guess its contents
        self.tokenizer = repository.load(transformers.AutoTokenizer, padding_side="right")
        if len(self.tokenizer) <= len(self.tokenizer.all_special_tokens):
            raise ValueError("its tokenizer's files are missing")
        if self.tokenizer.pad_token is None:
            self.tokenizer.pad_token = self.tokenizer.eos_token or self.tokenizer.unk_token

        self.prompt = recipe.prompt
        self.lower = recipe.lower
        self.length = _longest_input(model, recipe.longest, self.tokenizer)
        takes_types = "token_type_ids" in inspect.signature(self.model.forward).parameters
        self.gives_types = recipe.gives_token_types and takes_types
        skipped = 0
        if self.prompt and not recipe.pools_prompt:
            ids = self.tokenizer(self.prompt, truncation=True, max_length=self.length)["input_ids"]
            skipped = len(ids) - 1 if ids[-1] in self.tokenizer.all_special_ids else len(ids)
        self.text_pooling = TextPooling(recipe.modes, recipe.steps, skipped)
        self.pooling = "projection" if self.has_two_towers else str(self.text_pooling)

    def __call__(self, texts: Sequence[str], layers: Sequence[int]) -> list[Tensor]:
        """Return (texts, features) for each of the layers."""
        texts = [self.prompt + (text.lower() if self.lower else text) for text in texts]
        encoded = self.tokenizer(texts, truncation=True, max_length=self.length)
        types = encoded.get("token_type_ids", []) if self.gives_types else []
        # Some tokenizers add no special token, and so give nothing for an empty text.
        ids = [row or [self.tokenizer.pad_token_id] for row in encoded["input_ids"]]
        size = max(1, len(ids) * _TOKENS_PER_TEXT // max(map(len, ids)))
        parts = [
            self._run(ids[at : at + size], types[at : at + size], layers)
            for at in range(0, len(ids), size)
        ]
        return [torch.cat(layer) for layer in zip(*parts, strict=True)]

    def _run(
        self, ids: list[list[int]], types: list[list[int]], layers: Sequence[int]
    ) -> list[Tensor]:
        """Return (texts, features) for each layer, from the texts' token ids and token types."""
        # SigLIP pools its last position, and was trained with every text at full length.
        width = self.length if self.has_two_towers else max(map(len, ids))
        pad = self.tokenizer.pad_token_id
        device = self.model.device
        inputs = {
            name: torch.tensor([row + [fill] * (width - len(row)) for row in rows], device=device)
            for name, rows, fill in (("input_ids", ids, pad), ("token_type_ids", types, 0))
            if rows
        }
        lengths = torch.tensor([len(row) for row in ids], device=device)
        mask = (torch.arange(width, device=device) < lengths[:, None]).long()
        inner = any(layer != LAST for layer in layers)
        if self.has_two_towers:
            output = self.model.get_text_features(**inputs, output_hidden_states=inner)
            last = output.pooler_output
        else:
            output = self.model(**inputs, attention_mask=mask, output_hidden_states=inner)
            last = self.text_pooling.finish(self.text_pooling.pool(output.last_hidden_state, mask))
        return [
            last if layer == LAST else self.text_pooling.pool(_hidden(output, layer), mask)
            for layer in layers
        ]


class ImageNetwork:
    """An image model with its processor and pooling."""

    def __init__(self, repository: Repository, model: Any, has_pooler: bool) -> None:
        self.model = model
        self.run = getattr(model, "get_image_features", model)
        self.processor = repository.load(transformers.AutoImageProcessor)
        self.has_pooler = has_pooler
        self.has_class_token = hasattr(getattr(model, "embeddings", None), "cls_token")
        if has_pooler:
            self.pooling = "pooler"
        else:
            self.pooling = "cls" if self.has_class_token else "mean"

    def __call__(self, images: Sequence[Any], layers: Sequence[int]) -> list[Tensor]:
        """Return (images, features) for each of the layers."""
        # One at a time, so that no image is padded to its neighbour's size and only one
        # photograph is in memory at full size.
        pixels = [
            self.processor(read_image(image), return_tensors="pt")["pixel_values"]
            for image in images
        ]
        by_shape = defaultdict(list)
        for position, values in enumerate(pixels):
            by_shape[values.shape].append(position)
        parts = [self._run(torch.cat([pixels[i] for i in at]), layers) for at in by_shape.values()]
        order = torch.tensor([i for at in by_shape.values() for i in at]).argsort()
        return [torch.cat(layer).cpu()[order] for layer in zip(*parts, strict=True)]

    def _run(self, pixels: Tensor, layers: Sequence[int]) -> list[Tensor]:
        """Return (images, features) for each layer, from processed images of one size."""
        inner = any(layer != LAST for layer in layers)
        output = self.run(pixel_values=pixels.to(self.model.device), output_hidden_states=inner)
        if self.has_pooler and output.get("pooler_output") is not None:
            last = output.pooler_output.flatten(1)
        elif self.has_class_token:
            last = output.last_hidden_state[:, 0]
        else:
            last = _mean_over_places(output.last_hidden_state)
        return [
            last if layer == LAST else _mean_over_places(_hidden(output, layer)) for layer in layers
        ]


Network = TextNetwork | ImageNetwork


@lru_cache(maxsize=1)  # clones of a Backbone share the weights, and a ranking holds one at a time
def load_network(
    repository: Repository, takes_images: bool, device: torch.device, exact: bool
) -> Network:
    """Return a network for texts or for images, or refuse with why it cannot be loaded."""
    try:
        with _quiet_loading(), torch.random.fork_rng(devices=[]):
            return _load(repository, takes_images, device, exact)
    except InputError:
        raise
    except Exception as error:  # transformers raises a dozen kinds for a model that it cannot use
        reason = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        if "trust_remote_code" in str(error):
            reason = "it needs its repository's own code, which Lautum never runs"
        raise InputError(
            f"Cannot load the model {repository.name!r}: {reason}. Choose another model."
        ) from error


def _load(repository: Repository, takes_images: bool, device: torch.device, exact: bool) -> Network:
    """Return the network, or raise ValueError if it takes other input or lacks weights."""
    if exact and not find_spec("peft") and repository.file("adapter_config.json", certain=False):
        raise ValueError("its adapter (adapter_config.json) needs the package peft")
    model, report = repository.load(
        transformers.AutoModel, dtype=torch.float32, weights_only=True, output_loading_info=True
    )
    wanted = "images" if takes_images else "texts"
    other = "texts" if takes_images else "images"
    if not (
        model.main_input_name == ("pixel_values" if takes_images else "input_ids")
        or (hasattr(model, "get_image_features") and hasattr(model, "get_text_features"))
    ):
        takes_other = model.main_input_name in ("pixel_values", "input_ids")
        raise ValueError(f"it takes {other if takes_other else 'other input'}, not {wanted}")
    # Transformers fills what a checkpoint lacks with random numbers. A classifier's checkpoint
    # often lacks the pooler, which is then not used; an encoder's lacks the unused decoder.
    missing = sorted(report["missing_keys"])
    unused = ("pooler.", "decoder.") if _has_both_halves(model) and not takes_images else "pooler."
    if needed := [key for key in missing if not key.startswith(unused) and "mask_token" not in key]:
        raise ValueError(f"its files lack {len(needed)} of its weights, such as {needed[0]}")
    if hasattr(model.config, "mask_ratio"):  # a masked autoencoder hides patches at random
        model.config.mask_ratio = 0.0
    model.eval().to(device)
    reader = RecipeReader(repository, device, exact)
    if takes_images:
        if exact:
            reader.read(pools_tokens=False)
        return ImageNetwork(repository, model, not any(k.startswith("pooler.") for k in missing))
    return TextNetwork(repository, model, reader)


def choose_device(device: Any) -> torch.device:
    """Return the device named, or for "auto" a GPU if there is one and else the CPU."""
    if device == "auto":
        accelerator = "cuda" if torch.cuda.is_available() else "cpu"
        return torch.device("mps" if torch.backends.mps.is_available() else accelerator)
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise InputError(
            f"The device {str(device)!r} is not available. Choose 'auto' or 'cpu', or a device "
            "that this build of torch can use."
        ) from error
    return torch.device(device)


def _has_both_halves(model: Any) -> bool:
    """Return whether the model has both an encoder and a decoder.

    The config cannot tell: that of a T5 saved without its decoder denies having one.
    """
    return hasattr(model, "encoder") and hasattr(model, "decoder")


def _longest_input(model: Any, stated: int | None, tokenizer: Any) -> int:
    """Return the most tokens that the model takes."""
    limits = [stated or tokenizer.model_max_length]
    positions = getattr(model.config.get_text_config(), "max_position_embeddings", None)
    if positions and positions > 0:
        # RoBERTa and its kin count positions from after the padding index.
        table = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
        padding = getattr(table, "padding_idx", None)
        limits.append(positions if padding is None else positions - padding - 1)
    return min(limits) if min(limits) < 10**6 else _LENGTH_IF_UNSTATED


def _hidden(output: Any, layer: int) -> Tensor:
    """Return the hidden state of one layer."""
    count = len(output.hidden_states)
    if not -count <= layer < count:
        raise IndexError(
            f"it has no layer {layer}; choose from 0 to {count - 1}, or -1 to -{count}"
        )
    return output.hidden_states[layer]


def _mean_over_places(hidden: Tensor) -> Tensor:
    """Return (images, features): the mean over a convolution's pixels, or over the tokens."""
    return hidden.mean((2, 3)) if hidden.ndim == 4 else hidden.mean(1)


@contextmanager
def _quiet_loading() -> Iterator[None]:
    """Hold back transformers' report on unused weights; `_load` checks the missing ones."""
    logging = transformers.utils.logging
    verbosity = logging.get_verbosity()
    bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    if bars and not sys.stderr.isatty():
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
