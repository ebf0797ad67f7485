"""From a vector per token to a vector per text."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

Step = tuple[str, Callable[[Tensor], Tensor]]  # with its name


@dataclass(frozen=True)
class TextPooling:
    """The pooling modes, and the steps that follow them at the last layer."""

    modes: tuple[str, ...] = ("mean",)
    steps: tuple[Step, ...] = ()
    skipped: int = 0  # the prompt's tokens, where they are left out

    def __str__(self) -> str:
        modes = "+".join(self.modes) + (" after the prompt" if self.skipped else "")
        return ", ".join([modes, *(name for name, _ in self.steps)])

    def pool(self, tokens: Tensor, mask: Tensor) -> Tensor:
        """Return each text's pooled vectors, side by side: (texts, modes * width).

        Tokens are (texts, length, width) and the mask (texts, length), padded on the right.
        """
        places = torch.arange(1, mask.shape[1] + 1, device=mask.device)
        places = (places * mask * (places > self.skipped))[..., None]
        return torch.cat([_pool(mode, tokens, places) for mode in self.modes], dim=1)

    def finish(self, pooled: Tensor) -> Tensor:
        """Return the pooled vectors after each of the `steps`."""
        for _, step in self.steps:
            pooled = step(pooled)
        return pooled


def _pool(mode: str, tokens: Tensor, places: Tensor) -> Tensor:
    """Return the tokens pooled by one mode, (texts, width).

    Places count from 1, and are 0 for a token that is left out, as all of a text's may be.
    """
    mask = places.sign()
    texts = torch.arange(len(tokens))
    if mode == "cls":
        return tokens[texts, mask[..., 0].argmax(1)]
    if mode == "lasttoken":
        return tokens[texts, places[..., 0].argmax(1)] * mask.amax(1)
    if mode == "max":
        return tokens.masked_fill(mask == 0, -torch.inf).amax(1).where(mask.amax(1) > 0, 0)
    weights = places if mode == "weightedmean" else mask
    total = weights.sum(1).clamp(min=1)
    return (tokens * weights).sum(1) / (total.sqrt() if mode == "mean_sqrt_len_tokens" else total)
