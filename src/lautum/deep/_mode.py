"""The most probable weights of a learner, by Adam. At an infinite gamma that is ERM."""

import math
import warnings
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from lautum.gibbs.arguments import read_count, read_positive, read_seed
from lautum.gibbs.sampling.chain import Chain, evaluate_start, without_steps
from lautum.gibbs.sampling.langevin import Density
from lautum.gibbs.sampling.learners import (
    Learner,
    LearnerDraws,
    SamplerOptions,
    automatic_folds,
    gap_by_folds,
)
from lautum.support.arrays import Array
from lautum.support.errors import ConvergenceError, LautumWarning
from lautum.support.progress import progress

_RATE = 0.01
_BETAS = 0.9, 0.99  # Adam's usual 0.999 would recall the first, large gradients for a whole run


@dataclass(frozen=True)
class ModeSearch:
    """The settings of a search for the posterior mode, by so many `steps` of Adam."""

    sampling: SamplerOptions
    steps: int

    def __post_init__(self) -> None:
        read_count(self.steps, "mode_steps")

    def learn(self, learner: Learner, start: Tensor) -> LearnerDraws:
        """Return the mode as a single draw, with its generalization error by cross-validation."""
        rng = read_seed(self.sampling.random_state)
        folds = self.sampling.folds
        mode, doubts = self._find(learner, start, rng)
        train_loss = learner.target.each(mode).mean(keepdims=True)[None]

        def chain_of(weights: Tensor) -> Chain:
            """Return a chain whose only draw is these weights."""
            return without_steps(learner.space.to_numpy(weights)[None, None])

        def refit(kept: Array) -> Chain:
            """Return the mode on the `kept` rows of the target, as a chain."""
            return chain_of(self._find(learner, start, rng, kept)[0])

        gap = math.nan
        if learner.alpha == 0:
            gap = 0.0
            folds = None
        elif folds == "auto":
            folds = automatic_folds(learner)
        if folds:
            gap = gap_by_folds(learner, refit, rng, folds, train_loss)[0]
        for message in doubts:
            warnings.warn(message, LautumWarning, stacklevel=3)
        return LearnerDraws(
            chain=chain_of(mode),
            gamma=learner.gamma,
            alpha=learner.alpha,
            train_loss=train_loss.item(),
            _gap=gap,
            folds=folds,
            monte_carlo_error=math.nan,
            effective_sample_size=math.nan,
            r_hat=math.nan,
            pareto_k=np.full(len(learner.target), math.nan),
            warnings=tuple(doubts),
        )

    def first_stage(self, learner: Learner, start: Tensor) -> Tensor:
        """Return the mode on the source, which is this learner's target."""
        mode, doubts = self._find(learner, start, read_seed(self.sampling.random_state))
        for message in doubts:
            warnings.warn(f"In the first stage: {message}", LautumWarning, stacklevel=3)
        return mode

    def _find(
        self, learner: Learner, start: Tensor, rng: np.random.Generator, kept: Array | None = None
    ) -> tuple[Tensor, list[str]]:
        """Return the weights at which the search ends, and any warnings that it fell short.

        With `kept`, only those rows of the target are used.
        """
        density = learner.density(self.sampling.batch_size, kept)
        rng = rng.spawn(1)[0]
        evaluate_start(density, start, density.draw_batch(rng))
        rates = self._rates()
        weights = start.clone()
        halfway = start
        adam = torch.optim.Adam([weights], betas=_BETAS)
        with progress("Finding the mode", self.steps, show=self.sampling.verbose) as advance:
            for taken, rate in enumerate(rates):
                if taken == self.steps // 2:
                    halfway = weights.clone()
                value, weights.grad = density.value_and_gradient(weights, density.draw_batch(rng))
                adam.param_groups[0]["lr"] = rate
                adam.step()
                if not (math.isfinite(value) and weights.isfinite().all()):
                    raise ConvergenceError(
                        f"The search for the mode diverged after {taken} steps. Scale the inputs, "
                        f"or give a step below {rate:.2g}."
                    )
                advance(1)
        reach = sum(rates[self.steps // 2 :])
        return weights.detach(), _doubts(density, (start, halfway, weights), reach)

    def _rates(self) -> list[float]:
        """Return the learning rate of each step."""
        step = self.sampling.step
        if callable(step):
            return [read_positive(step(taken), f"step({taken})") for taken in range(self.steps)]
        # Falling to zero over the second half stills the minibatches' noise.
        return [(step or _RATE) * min(1, 2 - 2 * taken / self.steps) for taken in range(self.steps)]


def _doubts(density: Density, path: tuple[Tensor, Tensor, Tensor], reach: float) -> list[str]:
    """Return a warning if the weights and the objective were still moving, and else none.

    `path` has the weights at the start, halfway and the end. Adam moves a weight by about its rate
    at most, so `reach` is the furthest that one could have gone since halfway.
    """
    if (path[2] - path[1]).abs().max() < reach / 3:
        return []
    first, middle, last = (density.value_and_gradient(weights, None)[0] for weights in path)
    if middle - last <= 0.02 * abs(first - last):
        return []
    return [
        "The search stopped short of the mode, with the weights still on their way. Scale the "
        "inputs and labels to about 1, or raise mode_steps or step."
    ]
