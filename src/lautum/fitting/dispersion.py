"""A floor under every candidate's dispersion, for labels that a model could fit without error."""

from dataclasses import replace

import numpy as np

from lautum.engine.evidence import log_evidence
from lautum.fitting.candidates import Fitted, Target
from lautum.outcomes.noise import sums_without_groups
from lautum.support.arrays import Array


def with_dispersion_floor(target: Target, fitted: list[Fitted]) -> list[Fitted]:
    """Return the candidates rescored under the outcome's floor, if it sets one."""
    floor = target.outcome.dispersion_floor(
        target.rows, [one.without.raw for one in fitted], [one.without.variance for one in fitted]
    )
    if floor is None:
        return fitted
    best = fitted[floor.best]
    least = floor.least
    counts = sums_without_groups(target.rows, target.rows.weight) * target.worth.mean()

    def by_deviance(one: Fitted) -> Array:
        """Return its deviance-based dispersion without each group, and last with all the rows."""
        return np.append(one.without.dispersion, one.dispersion)

    def rescored(one: Fitted) -> Fitted:
        """Return it with its evidence and dispersion under the floor."""
        left = one.without
        own = np.maximum(by_deviance(one), least)
        energy = np.append(left.energy, one.energy)
        log_det = np.append(left.log_det, one.log_det)
        evidence = log_evidence(2 * energy / own + counts * np.log(own), log_det)
        # The deviance compares candidates well, but misjudges the spread of small counts.
        own = least * own / np.maximum(by_deviance(best), least)
        left = replace(left, log_evidence=evidence[:-1], dispersion=own[:-1])
        return replace(one, log_evidence=evidence[-1], dispersion=own[-1], without=left)

    return [rescored(one) for one in fitted]
