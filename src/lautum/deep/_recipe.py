"""What a sentence-transformers model's files prescribe. Whatever is not followed is refused."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from lautum.deep._pooling import Step
from lautum.deep._repository import Repository

# Sentence-transformers' flags, in the order in which it joins their vectors.
_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
_ACTIVATIONS = {"Identity", "Tanh", "ReLU", "GELU", "Sigmoid", "SiLU"}
_MODEL_FILE = "config_sentence_transformers.json"
_INPUT_FILES = [
    f"sentence_{name}_config.json"
    for name in ("bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet")
]

# Each file's keys that are followed or change no vector, and those with one supported value.
_MODEL_KEYS = ("prompts", "default_prompt_name", "truncate_dim", "similarity_fn_name")
_NOTES = ("__version__", "requirements")
_INPUT_KEYS = ("max_seq_length", "do_lower_case", "unpad_inputs", "query_length", "document_length")
_POOLING_KEYS = (
    "pooling_mode",
    "include_prompt",
    "embedding_dimension",
    "word_embedding_dimension",
)
_DENSE_KEYS = ("in_features", "out_features", "bias", "activation_function", "use_residual")
_ON_POOLED = {"module_input_name": "sentence_embedding", "module_output_name": "sentence_embedding"}
_GIVES_TOKENS = {
    "transformer_task": "feature-extraction",
    "modality_config": {"text": {"method": "forward", "method_output_name": "last_hidden_state"}},
    "module_output_name": "token_embeddings",
}
_GIVES_PROJECTIONS = _GIVES_TOKENS | {
    "modality_config": {
        kind: {"method": f"get_{kind}_features", "method_output_name": "pooler_output"}
        for kind in ("text", "image")
    },
    "module_output_name": "sentence_embedding",
}


@dataclass(frozen=True)
class Recipe:
    """How a model prepares a text and pools its tokens. The defaults serve one with no files."""

    prompt: str = ""
    pools_prompt: bool = True
    lower: bool = False
    longest: int | None = None
    modes: tuple[str, ...] = ("mean",)
    steps: tuple[Step, ...] = ()
    gives_token_types: bool = False


@dataclass(frozen=True)
class RecipeReader:
    """Reads a model's `Recipe` from its sentence-transformers files.

    Unless `exact`, it passes over the settings that the heads in format 1 files never saw.
    """

    repository: Repository
    device: torch.device
    exact: bool

    def read(self, *, pools_tokens: bool) -> Recipe:
        """Return the model's recipe, or raise ValueError for a setting that is not supported.

        Without `pools_tokens` the network has an output of its own, which nothing may alter.
        """
        modules = self.repository.settings("modules.json", certain=pools_tokens)
        certain = bool(modules)
        model = self.repository.settings(_MODEL_FILE, certain=certain)
        if self.exact and model.get("model_type") == "CrossEncoder":
            return Recipe()  # its modules score pairs, so sentence-transformers drops them too
        model = self._checked(
            _MODEL_FILE, model, _MODEL_KEYS + _NOTES, {"model_type": "SentenceTransformer"}
        )
        names = _INPUT_FILES if modules and self.exact else _INPUT_FILES[:1]
        found = self.repository.file(*names, certain=certain)
        output = _GIVES_TOKENS if pools_tokens else _GIVES_PROJECTIONS
        inputs = self._settings(found.name, _INPUT_KEYS, output) if found else {}
        if self.exact:
            _check_modules(modules, pools_tokens)

        modes = Recipe.modes
        pools_prompt = True
        steps = []
        for module in modules:
            kind = _kind(module)
            folder = module["path"]
            if kind == "Pooling":
                modes, pools_prompt = self._pooling(folder)
            elif kind == "Dense":
                steps.append(self._dense(folder))
            elif kind == "Normalize":  # few models have this file
                self._settings(f"{folder}/config.json", (), _ON_POOLED, certain=False)
                steps.append(("normalized", torch.nn.functional.normalize))
        if self.exact and (kept := model.get("truncate_dim")) is not None:
            if not (pools_tokens and isinstance(kept, int) and kept > 0):
                raise ValueError(f"truncate_dim={kept!r} in its {_MODEL_FILE} is not supported")
            steps.append((f"first {kept}", lambda pooled: pooled[:, :kept]))

        prompts = model.get("prompts") or {}
        chosen = model.get("default_prompt_name")
        if self.exact and chosen not in (None, "query", "document", *prompts):
            raise ValueError(f"its default_prompt_name {chosen!r} is not among its prompts")
        prompt = prompts.get(chosen) or ""
        lower = inputs.get("do_lower_case", False)
        prompt = prompt.lower() if lower and self.exact else prompt
        longest = inputs.get("max_seq_length")
        gives_types = self.exact and bool(modules)
        return Recipe(prompt, pools_prompt, lower, longest, modes, tuple(steps), gives_types)

    def _pooling(self, folder: str) -> tuple[tuple[str, ...], bool]:
        """Return a pooling module's modes, and whether it pools the prompt's tokens too."""
        settings = self._settings(f"{folder}/config.json", (*_POOLING_KEYS, *_FLAGS), {})
        modes = settings.get("pooling_mode") or [
            mode for flag, mode in _FLAGS.items() if settings.get(flag)
        ]
        modes = (modes,) if isinstance(modes, str) else tuple(modes)
        if not modes:
            raise ValueError(f"its {folder}/config.json is missing or names no pooling mode")
        if unknown := [mode for mode in modes if mode not in _FLAGS.values()]:
            raise ValueError(f"the pooling mode {unknown[0]!r} of {folder} is not supported")
        return modes, settings.get("include_prompt", True) or not self.exact

    def _dense(self, folder: str) -> Step:
        """Return a dense module as a named step, with its weights loaded."""
        from safetensors.torch import load_file

        settings = self._settings(f"{folder}/config.json", _DENSE_KEYS, _ON_POOLED)
        named = settings.get("activation_function", "torch.nn.Tanh")
        name = named.rpartition(".")[2]
        if name not in _ACTIVATIONS or (self.exact and not named.startswith("torch.")):
            raise ValueError(f"the activation {named!r} of {folder} is not supported")
        path = self.repository.file(f"{folder}/model.safetensors", f"{folder}/pytorch_model.bin")
        if path is None or not settings:
            raise ValueError(f"the weights or the config.json of {folder} are missing")
        if path.suffix == ".bin":
            weights = torch.load(path, map_location="cpu", weights_only=True)
        else:
            weights = load_file(path)

        sizes = settings["in_features"], settings["out_features"]
        layers = torch.nn.ModuleDict({"linear": torch.nn.Linear(*sizes, "linear.bias" in weights)})
        if is_residual := self.exact and settings.get("use_residual", False):
            keeps_size = sizes[0] == sizes[1]
            layers["residual"] = (
                torch.nn.Identity() if keeps_size else torch.nn.Linear(*sizes, False)
            )
        if unmatched := sorted(weights.keys() ^ layers.state_dict().keys()):
            raise ValueError(f"{folder}'s weights and config.json disagree about {unmatched[0]}")
        layers.to(self.device).load_state_dict(weights)
        activation = getattr(torch.nn, name)()

        def dense(pooled: Tensor) -> Tensor:
            output: Tensor = activation(layers["linear"](pooled))
            return output + layers["residual"](pooled) if is_residual else output

        return "residual dense" if is_residual else "dense", dense

    def _settings(
        self, file: str, known: Iterable[str], fixed: dict[str, Any], *, certain: bool = True
    ) -> dict[str, Any]:
        """Return the settings in one of the model's JSON files, after `_checked`."""
        return self._checked(file, self.repository.settings(file, certain=certain), known, fixed)

    def _checked(
        self, file: str, settings: dict[str, Any], known: Iterable[str], fixed: dict[str, Any]
    ) -> dict[str, Any]:
        """Return the settings, or if `exact` refuse one that would not be followed.

        Each must be `known`, be empty, or have its value in `fixed`.
        """
        for key, value in settings.items():
            if self.exact and key not in known and value not in (None, {}, [], fixed.get(key)):
                raise ValueError(f"{key}={value!r} in its {file} is not supported")
        return settings


def _kind(module: dict[str, Any]) -> str:
    """Return the name of a module's class, such as "Pooling"."""
    return str(module["type"]).rpartition(".")[2]


def _check_modules(modules: list[dict[str, Any]], pools_tokens: bool) -> None:
    """Refuse modules of an unsupported kind, place or order.

    Dropout is allowed, since it does nothing to a frozen network.
    """
    for module in modules:
        if ".." in module["path"] or module["path"].startswith("/"):
            raise ValueError(f"its module {module['path']!r} lies outside its folder")
        is_known = _kind(module) in ("Transformer", "Pooling", "Dense", "Normalize", "Dropout")
        if not (is_known and module["type"].startswith("sentence_transformers.")):
            raise ValueError(
                f"its sentence-transformers module {module['type']!r} is not supported"
            )
        if _kind(module) == "Transformer" and module["path"] not in ("", "."):
            raise ValueError(f"its network is in the subfolder {module['path']!r}")
    order = ", ".join(_kind(module) for module in modules if _kind(module) != "Dropout")
    pattern = "(Transformer, )?Pooling(, Dense|, Normalize)*" if pools_tokens else "Transformer"
    if modules and not re.fullmatch(pattern, order):
        raise ValueError(
            f"its sentence-transformers modules ({order}) are not supported in that order, or on "
            "this kind of network"
        )
