"""Effective sample size and R-hat, on split chains and ranks.

After Vehtari, Gelman, Simpson, Carpenter and Buerkner (2021), Bayesian Analysis 16(2). Both
take (chains, draws, quantities) and return one figure a quantity; NaN if it never moves.
"""

import numpy as np
from scipy import fft, special, stats

from lautum.support.arrays import Array

FEWEST_DRAWS = 8
FEWEST_EFFECTIVE = 100
LARGEST_R_HAT = 1.05


def effective_sample_size(by_chain: Array, *, ranks: bool = True) -> Array:
    """Return each quantity's effective sample size: bulk ESS, or without ranks the mean's."""
    halves = _split(by_chain)
    if ranks:
        halves = _normal_scores(halves)
    chains, draws, _ = halves.shape
    length = fft.next_fast_len(2 * draws, real=True)
    spectrum = fft.rfft(halves - halves.mean(axis=1, keepdims=True), length, axis=1)
    covariance = fft.irfft((np.abs(spectrum) ** 2).mean(axis=0), length, axis=0)[:draws] / draws
    within, pooled = _variances(halves)
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation = 1 - (within - covariance) / pooled
    correlation[0] = 1
    # Geyer's rule: sums of adjacent lags, made to fall, for as long as they stay positive.
    pairs = correlation[: draws - draws % 2].reshape(draws // 2, 2, -1).sum(axis=1)
    time = 2 * np.maximum(np.minimum.accumulate(pairs), 0).sum(axis=0) - 1
    return chains * draws / np.maximum(time, 1 / np.log10(chains * draws))


def r_hat(by_chain: Array) -> Array:
    """Return each quantity's split R-hat: near 1 when the chains agree in centre and spread."""
    halves = _split(by_chain)
    ratios = []
    for values in (halves, np.abs(halves - np.median(halves, axis=(0, 1)))):
        within, pooled = _variances(_normal_scores(values))
        with np.errstate(invalid="ignore", divide="ignore"):
            ratios.append(np.sqrt(pooled / within))
    return np.fmax(*ratios)


def mixing_warnings(effective: float, worst_r_hat: float, subject: str) -> list[str]:
    """Return a message if these diagnostics show poor mixing; otherwise an empty list."""
    if not (effective < FEWEST_EFFECTIVE or worst_r_hat > LARGEST_R_HAT):
        return []
    return [
        f"The chains have not mixed: for {subject} the effective sample size is {effective:.0f} "
        f"(aim for {FEWEST_EFFECTIVE} or more) and R-hat is {worst_r_hat:.2f} (aim for "
        f"{LARGEST_R_HAT} or less). Raise draws, thin or warmup."
    ]


def _split(by_chain: Array) -> Array:
    """Return each chain's halves as chains: (2 * chains, draws // 2, quantities)."""
    half = by_chain.shape[1] // 2
    return np.concatenate([by_chain[:, :half], by_chain[:, -half:]])


def _normal_scores(values: Array) -> Array:
    """Return the normal quantiles of the ranks over all chains (Blom's), in the same shape."""
    ranks = stats.rankdata(values.reshape(-1, values.shape[2]), axis=0)
    return special.ndtri((ranks - 3 / 8) / (len(ranks) + 1 / 4)).reshape(values.shape)


def _variances(halves: Array) -> tuple[Array, Array]:
    """Return each quantity's within-chain variance, and its pooled variance over all chains."""
    draws = halves.shape[1]
    within = halves.var(axis=1, ddof=1).mean(axis=0)
    return within, within * (draws - 1) / draws + halves.mean(axis=1).var(axis=0, ddof=1)
