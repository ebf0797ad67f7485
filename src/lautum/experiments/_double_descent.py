"""The tutorial's random-feature model: risk and five information criteria against its width.

200 rows of 50 standard normal inputs, a linear truth of length 1, noise variance 0.1, and ReLU.
"""

from collections import defaultdict

import numpy as np

from lautum import gibbs
from lautum.experiments.results import Curve, Panel, Run, average
from lautum.support.arrays import Array

_ROWS = 200
_TEST_ROWS = 1000
_INPUTS = 50
_NOISE = 0.1
_WIDTHS = [10, 40, 80, 120, 160, 200, 240, 400, 1000, 2000]
# The prior's variance at each width, and the noise variance that the likelihood assumes.
_SETTINGS = {
    "A: prior variance 1/p, assumed noise 0.001": ([1 / width for width in _WIDTHS], 0.001),
    "B: prior variance 0.5, assumed noise 0.1": ([0.5] * len(_WIDTHS), 0.1),
}
_ESTIMATE = "a draw's left-out estimate"
_THRESHOLD = _ROWS, f"p = n = {_ROWS}"

Data = tuple[Array, Array]


def panels(run: Run) -> list[Panel]:
    """Return a panel of test errors for each setting, then one of criteria for each."""
    found: dict[tuple[str, str, int], list[float]] = defaultdict(list)
    for _ in run.track(range(run.repeats(20))):
        X = run.rng.normal(size=(_ROWS + _TEST_ROWS, _INPUTS))
        y = X.sum(axis=1) / _INPUTS**0.5 + run.rng.normal(scale=_NOISE**0.5, size=len(X))
        features = gibbs.random_features(X, run.rng.normal(size=(_INPUTS, _WIDTHS[-1])))
        for title, (variances, noise) in _SETTINGS.items():
            for width, variance in zip(_WIDTHS, variances, strict=True):
                train = features[:_ROWS, :width], y[:_ROWS]
                test = features[_ROWS:, :width], y[_ROWS:]
                for name, value in _measure(train, test, variance, noise).items():
                    found[title, name, width].append(value)

    def curve(title: str, name: str, formula: str | None = None) -> Curve:
        """Return a measure's mean at each width, with the mean of `formula` as its theory."""
        simulated = [average(found[title, name, width]) for width in _WIDTHS]
        if formula is None:
            return Curve(name, simulation=simulated)
        return Curve(name, [average(found[title, formula, w]).mean for w in _WIDTHS], simulated)

    top = []
    bottom = []
    label = "random features, p"
    for title in _SETTINGS:
        risks = [curve(title, name) for name in ("Gibbs draw", "posterior mean", _ESTIMATE)]
        criteria = [curve(title, name) for name in ("AIC", "BIC", "AIC+")]
        criteria += [curve(title, name, "evidence") for name in ("BIC+", "BIC-")]
        top.append(
            Panel(title, label, "test squared error", _WIDTHS, risks, "log", "log", _THRESHOLD)
        )
        bottom.append(
            Panel(
                title,
                label,
                "criterion (nats a row)",
                _WIDTHS,
                criteria,
                "log",
                "symlog",
                _THRESHOLD,
            )
        )
    return top + bottom


def _measure(train: Data, test: Data, prior_variance: float, noise: float) -> dict[str, float]:
    """Return one fit's test errors, estimated risk and information criteria, by name."""
    criteria = gibbs.information_criteria(
        train, prior_variance=prior_variance, noise_variance=noise
    )
    posterior = criteria.posterior
    return {
        "Gibbs draw": posterior.expected_loss(test),
        "posterior mean": float(np.mean((test[1] - posterior.predict(test[0])) ** 2)),
        _ESTIMATE: posterior.train_loss + posterior.generalization_error(),
        "AIC": criteria.aic,
        "BIC": criteria.bic,
        "AIC+": criteria.aic_plus,
        "BIC+": criteria.bic_plus,
        "BIC-": criteria.bic_minus,
        "evidence": -criteria.log_evidence / _ROWS,
    }
