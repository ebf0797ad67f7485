"""The tutorial's linear regression: generalization error and risk against gamma.

x is N(0, I) in 5 dimensions, the true weights have length 1, and the prior is N(0, I).
"""

import numpy as np
from scipy import stats

from lautum import gibbs
from lautum.experiments.results import Curve, Estimate, Panel, Run, average
from lautum.support.arrays import Array

_D = 5
_GAMMAS = [0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.4, 0.8, 1.5, 3, 10, 30, 100, 1000, 10_000]
_REGIMES = {"High SNR": (100, 1.0), "Low SNR": (10, 3.0)}  # rows, and the noise's variance


def panels(run: Run) -> list[Panel]:
    """Return a panel of generalization error for each regime, then one of risk for each."""
    top = []
    bottom = []
    for name, (rows, noise) in _REGIMES.items():
        gap, risk = _integrated(rows, noise, run)
        simulated_gap, simulated_risk = _simulated(rows, noise, run)
        title = f"{name}: {rows} rows, noise variance {noise:g}"
        gaps = [Curve("Gibbs draw", gap, simulated_gap)]
        risks = [Curve("Gibbs draw", risk, simulated_risk)]
        top.append(Panel(title, "gamma", "generalization error", _GAMMAS, gaps, "log"))
        bottom.append(Panel(title, "gamma", "population risk", _GAMMAS, risks, "log"))
    return top + bottom


def _integrated(rows: int, noise: float, run: Run) -> tuple[list[float], list[float]]:
    """Return the generalization error and the population risk at each gamma, from formulas.

    They are exact given the spectrum of X'X / rows, and averaged over many such spectra.
    """
    wishart = stats.wishart(rows, np.eye(_D) / rows)
    spectra = np.linalg.eigvalsh(wishart.rvs(run.repeats(200_000), random_state=run.rng))
    controls = (spectra - 1).sum(axis=1, keepdims=True)
    label_noise = noise * spectra / rows
    gaps = []
    risks = []
    for gamma in run.track(_GAMMAS, 0.05):
        ridge = 1 / (2 * gamma)
        total = spectra + ridge
        error = (ridge**2 / _D + label_noise) / total**2 + ridge / total  # a draw's, on each axis
        gap = (1 - spectra) * error + 2 * label_noise / total
        gaps.append(average(gap.sum(axis=1), controls=controls).mean)
        risks.append(noise + average(error.sum(axis=1), controls=controls).mean)
    return gaps, risks


def _simulated(rows: int, noise: float, run: Run) -> tuple[list[Estimate], list[Estimate]]:
    """Return the generalization error and the population risk at each gamma, by simulation."""
    repeats = run.repeats(1200)
    truth = np.full(_D, _D**-0.5)
    risk, train = np.empty((2, len(_GAMMAS), repeats))
    controls = np.empty((repeats, 3))
    for repeat in run.track(range(repeats), 0.45):
        X = run.rng.normal(size=(rows, _D))
        y = X @ truth + run.rng.normal(scale=noise**0.5, size=rows)
        controls[repeat] = _zero_mean_statistics(X, y, truth, noise)
        learner = gibbs.posterior((X, y), gamma=0)
        for index, gamma in enumerate(_GAMMAS):
            posterior = learner.at_gamma(gamma)
            error = ((posterior.mode - truth) ** 2).sum() + posterior.covariance.trace()
            risk[index, repeat] = noise + error
            train[index, repeat] = posterior.train_loss
    return (
        [average(gaps, controls=controls) for gaps in risk - train],
        [average(risks, controls=controls) for risks in risk],
    )


def _zero_mean_statistics(X: Array, y: Array, truth: Array, noise: float) -> list[float]:
    """Return three control variates, each of mean zero.

    They carry most of the training loss's noise, which would otherwise hide the gap.
    """
    return [np.mean((y - X @ truth) ** 2) - noise, np.mean(y**2) - 1 - noise, np.mean(X**2) - 1]
