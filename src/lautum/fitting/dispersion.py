"""A floor under every candidate's dispersion, for labels that a model could fit without error.

Counts are such labels. A candidate that memorises their zeros leaves no deviance, so if it judged
the noise for itself it would find none, and win.
"""

from dataclasses import replace

import numpy as np

from lautum.engine.evidence import log_evidence
from lautum.fitting.candidates import Fitted, Target
from lautum.support.arrays import Array


def with_dispersion_floor(target: Target, fitted: list[Fitted]) -> list[Fitted]:
    """The floor is the dispersion of the left-out rows of the candidate that predicts them best."""
    outcome = target.outcome
    rows = target.rows
    offset = target.rows.offset[:, None]
    best = min(fitted, key=lambda one: rows.mean(outcome.losses(rows, one.without.raw + offset)))
    terms = outcome.dispersions(rows.labels, best.without.raw + offset, best.without.variance)
    terms *= rows.weight
    # Without each group in turn, and last without any.
    totals = terms.sum() - np.append(np.bincount(rows.group, terms), 0)
    sizes = rows.weight.sum() - np.append(np.bincount(rows.group, rows.weight), 0)
    least = totals / np.maximum(sizes, 1)
    counts = sizes * target.worth.mean()
    least = np.maximum(least, outcome.least_dispersion(rows.labels) + 1e-9 * terms.mean() + 1e-200)

    def by_deviance(one: Fitted) -> Array:
        return np.append(one.without.dispersion, one.dispersion)

    def rescored(one: Fitted) -> Fitted:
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
