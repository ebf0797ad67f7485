"""A frozen pretrained network as a scikit-learn transformer."""

import hashlib
import os
import re
from collections.abc import Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from lautum.deep._cache import EmbeddingCache, default_folder
from lautum.deep._repository import Repository, locate
from lautum.deep.images import has_image_suffix, image_digest
from lautum.deep.networks import Network, choose_device, load_network
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.support.progress import progress

_CACHE_VERSION = 2  # raise it when the same input and model would give another vector


class Backbone(TransformerMixin, BaseEstimator):
    """Turn texts or images into a frozen pretrained network's features.

    Nothing is learned: `fit` loads the network and fixes its revision. The model's own tokenizer
    or image processor and its own pooling are used, and its repository's code is never run.

    A sentence-transformers model keeps its own pooling, dense layers (residual too), normalisation,
    default prompt, `include_prompt`, `truncate_dim` and longest input; any other module, order or
    setting is refused. Other text models give the mean over tokens, of the encoder if there is a
    decoder too. Image models use their pooler, or else the class token, and CLIP and its kin their
    text or image projection. Add any prefix that only a model's card mentions, such as E5's
    "query: ", yourself.

    Images are turned upright by their EXIF tag, transparency is laid on white, and greyscale, CMYK
    and 16-bit images become RGB. `timm/` models need `timm`, and are untested.

    A model whose files lack weights that it uses is refused. So is a text model offline, if the
    cache does not show whether it has a file of settings: use it once online, or give its folder.
    A model saved in format 1 keeps the embeddings that its head was fitted on, without
    `include_prompt`, `truncate_dim` or residuals. Fit it again to use them.

    Parameters
    ----------
    name : a model on Hugging Face, or a folder written by `save_pretrained`.
    layer : -1 is the model's own output. Any other number picks a hidden state, from 0 for the
        input embeddings or from -2 backwards, and pools it over tokens or pixels.
    revision : a branch, tag or commit on Hugging Face. By default, the newest.
    device : "auto" for a GPU if there is one, or a torch device such as "cpu" or "cuda:1".
    batch_size : inputs in one pass through the network.
    cache : True keeps embeddings in `$LAUTUM_CACHE` or `~/.cache/lautum`; a path names another
        folder; False keeps none.
    verbose : show a progress bar when standard error is a terminal.

    Attributes
    ----------
    revision_ : the commit that was loaded or, for a folder, a digest of its files.
    modality_ : "text" or "image".
    pooling_ : how the last layer becomes one vector.
    """

    revision_: str
    modality_: str
    pooling_: str
    _repository: Repository
    _width: int
    _exact: bool = False  # a head from format 1 keeps the features that it was fitted on

    def __init__(
        self,
        name: str | os.PathLike[str],
        *,
        layer: int = -1,
        revision: str | None = None,
        device: str | torch.device = "auto",
        batch_size: int = 32,
        cache: bool | str | os.PathLike[str] = True,
        verbose: bool = True,
    ) -> None:
        self.name = name
        self.layer = layer
        self.revision = revision
        self.device = device
        self.batch_size = batch_size
        self.cache = cache
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Load the network for the kind of input in `X`, and return this backbone."""
        if not isinstance(self.layer, Integral):
            raise InputError(f"layer must be a whole number such as -1, not {self.layer!r}.")
        if not isinstance(self.batch_size, Integral) or self.batch_size < 1:
            raise InputError(f"batch_size must be a whole number from 1, not {self.batch_size!r}.")
        items = _as_items(X)
        repository = locate(os.fspath(self.name), self.revision)
        takes_images = _are_images(items, repository)
        network = load_network(repository, takes_images, choose_device(self.device), True)
        self._repository = repository
        self._exact = True
        self.revision_ = repository.revision
        self.modality_ = "image" if takes_images else "text"
        self.pooling_ = network.pooling
        self._width = len(_run(self, network, [_blank(takes_images)], [self.layer])[0][0])
        return self

    def transform(self, X: Any) -> Array:
        """Return a float32 row of features for each input.

        `X` is a list, array, series or one-column frame. Texts may be empty or missing, and are
        cut to the model's longest input. Images are paths, Pillow images or arrays of pixels.
        """
        return embed_layers(self, X, [self.layer])[0]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        return np.array([f"backbone{index}" for index in range(self._width)], dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.one_d_array = True
        tags.input_tags.three_d_array = True
        tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        tags.requires_fit = False
        return tags


def embed_layers(backbone: Backbone, X: Any, layers: Sequence[int]) -> list[Array]:
    """Return (inputs, features) for each layer, from one pass through the network.

    Repeated and cached inputs are not run again.
    """
    items = _as_items(X)
    if not hasattr(backbone, "revision_"):
        backbone.fit(items)
    repository = backbone._repository
    takes_images = backbone.modality_ == "image"
    if repository.is_folder:
        locate(repository.name, repository.revision)  # refuses files that changed since `fit`
    network = load_network(
        repository, takes_images, choose_device(backbone.device), backbone._exact
    )
    if network.pooling != backbone.pooling_:
        raise InputError(
            f"The model {repository.name!r} was fitted with the pooling {backbone.pooling_!r}, but "
            f"the files found now say {network.pooling!r}. Check the connection, and try again."
        )
    if takes_images:
        digests = [image_digest(item) for item in items]
    else:
        items = [_as_text(item, row) for row, item in enumerate(items)]
        digests = [hashlib.sha256(item.encode()).digest() for item in items]

    layers = [int(layer) for layer in layers]
    distinct = dict(zip(digests, items, strict=True))
    cache = EmbeddingCache(_cache_file(backbone, network))
    vectors = cache.read((digest, layer) for digest in distinct for layer in layers)
    new = [digest for digest in distinct if any((digest, layer) not in vectors for layer in layers)]
    if not takes_images:  # texts of like length need little padding
        new.sort(key=lambda digest: -len(distinct[digest]))
    with progress(str(backbone.name), len(new), show=backbone.verbose and bool(new)) as advance:
        for start in range(0, len(new), backbone.batch_size):
            batch = new[start : start + backbone.batch_size]
            outputs = _run(backbone, network, [distinct[digest] for digest in batch], layers)
            fresh = {
                (digest, layer): vector
                for layer, output in zip(layers, outputs, strict=True)
                for digest, vector in zip(batch, output, strict=True)
            }
            cache.write(fresh)
            vectors |= fresh
            advance(len(batch))
    return [np.stack([vectors[digest, layer] for digest in digests]) for layer in layers]


def stored_backbone(backbone: Backbone) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return a backbone's parameters and its fitted attributes, as plain values.

    The cache's folder is left out: a file must not choose where its reader writes.
    """
    parameters = backbone.get_params() | {
        "name": os.fspath(backbone.name),
        "device": str(backbone.device),
        "cache": bool(backbone.cache),
        "verbose": bool(backbone.verbose),
    }
    if not hasattr(backbone, "revision_"):
        return parameters, {}
    return parameters, {
        "revision": backbone.revision_,
        "modality": backbone.modality_,
        "pooling": backbone.pooling_,
        "width": backbone._width,
        "folder": backbone._repository.is_folder,
        "exact": backbone._exact,
    }


def restored_backbone(parameters: dict[str, Any], fitted: dict[str, Any]) -> Backbone:
    """Return the backbone that `stored_backbone` described.

    The network is not fetched until the first prediction.
    """
    backbone = Backbone(**parameters)
    if fitted:
        name = Path(backbone.name).expanduser().resolve() if fitted["folder"] else backbone.name
        backbone._repository = Repository(str(name), fitted["revision"], fitted["folder"])
        backbone.revision_ = fitted["revision"]
        backbone.modality_ = fitted["modality"]
        backbone.pooling_ = fitted["pooling"]
        backbone._width = fitted["width"]
        backbone._exact = fitted.get("exact", False)
    return backbone


def pin_folder(backbone: Backbone) -> None:
    """Name a fitted backbone's folder by its full path, so that it serves from any directory."""
    if backbone._repository.is_folder:
        backbone.name = backbone._repository.name


def _run(
    backbone: Backbone, network: Network, items: list[Any], layers: Sequence[int]
) -> list[Array]:
    """Return (items, features) for each layer, or refuse a model that cannot be run."""
    try:
        with torch.inference_mode():
            # A copy, since a class token is a view that would keep every other token in memory.
            return [output.cpu().numpy().copy() for output in network(items, layers)]
    except InputError:
        raise
    except Exception as error:  # an architecture that wants other inputs fails in its own way
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(f"Cannot run the model {str(backbone.name)!r}: {reason}.") from error


def _cache_file(backbone: Backbone, network: Network) -> Path | None:
    """Return the cache's file for this model, revision and pooling, or None for no cache."""
    if backbone.cache is False or backbone.cache is None:
        return None
    folder = default_folder() if backbone.cache is True else Path(backbone.cache).expanduser()
    identity = (
        _CACHE_VERSION,
        backbone._exact,
        backbone.revision_,
        backbone.modality_,
        network.pooling,
    )
    name = re.sub(r"[^\w.-]", "_", Path(backbone._repository.name).name)
    return folder / f"{name}-{hashlib.sha256(repr(identity).encode()).hexdigest()[:24]}.sqlite"


def _as_items(X: Any) -> list[Any]:
    """Return the texts or images of a list, an array or a frame of one column, as a list."""
    if isinstance(X, str | bytes | os.PathLike) or not hasattr(X, "__len__"):
        raise InputError("Give a list of texts or images. Put a single one in a list of one.")
    if hasattr(X, "columns"):
        X = X.to_numpy()
    if getattr(X, "ndim", 1) == 2:
        if X.shape[1] != 1:
            raise InputError(
                f"A network takes one text or image a row, but got {X.shape[1]} columns. Choose "
                "one column, or shape the pixels as (images, height, width)."
            )
        X = X[:, 0]
    if not len(X):
        raise InputError("There are no texts or images to embed.")
    return list(X)


def _are_images(items: list[Any], repository: Repository) -> bool:
    """Return whether the items are images.

    Strings are texts, unless they name image files and the model has an image processor.
    """
    present = [item for item in items if not _is_missing(item)]
    if not all(isinstance(item, str) or np.isscalar(item) for item in present):
        return True
    are_names = bool(present) and all(has_image_suffix(str(item)) for item in present)
    return are_names and bool(repository.file("preprocessor_config.json", "processor_config.json"))


def _is_missing(item: Any) -> bool:
    return pd.api.types.is_scalar(item) and bool(pd.isna(item))


def _as_text(item: Any, row: int) -> str:
    """Return an item as text, and "" for a missing value."""
    if _is_missing(item):
        return ""
    if isinstance(item, bytes) or not np.isscalar(item):
        raise InputError(f"Row {row} holds {type(item).__name__}, but this model takes texts.")
    return str(item).encode(errors="replace").decode()  # a tokenizer refuses lone surrogates


def _blank(is_image: bool) -> Any:
    """Return a black image or an empty text, with which to measure the output's width."""
    return np.zeros((32, 32), dtype=np.uint8) if is_image else ""
