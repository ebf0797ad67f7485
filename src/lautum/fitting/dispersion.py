"""One dispersion for all candidates, for labels that a model could fit without error.

Counts are such labels. A candidate that memorises their zeros leaves no deviance, so if it judged
the noise for itself it would find none, and win.
"""

from dataclasses import replace

import numpy as np

from lautum.engine.evidence import log_evidence
from lautum.fitting.candidates import Fitted, Target


def with_one_dispersion(target: Target, fitted: list[Fitted]) -> list[Fitted]:
    """That of the left-out rows of the candidate that predicts them best."""
    outcome, rows, offset = target.outcome, target.rows, target.rows.offset[:, None]
    best = min(fitted, key=lambda one: outcome.losses(rows.labels, one.without.raw + offset).sum())
    terms = outcome.dispersions(rows.labels, best.without.raw + offset, best.without.variance)
    # Without each group in turn, and last without any.
    totals = terms.sum() - np.append(np.bincount(rows.group, terms), 0)
    each = totals / np.maximum(len(rows) - np.append(rows.folds.sizes, 0), 1)
    each = np.maximum(each, outcome.least_dispersion(rows.labels) + 1e-9 * terms.mean() + 1e-200)

    def rescored(one: Fitted) -> Fitted:
        left = one.without
        energy, log_det = np.append(left.energy, one.energy), np.append(left.log_det, one.log_det)
        evidence = log_evidence(2 * energy / each, log_det)
        left = replace(left, log_evidence=evidence[:-1], dispersion=each[:-1])
        return replace(one, log_evidence=evidence[-1], dispersion=each[-1], without=left)

    return [rescored(one) for one in fitted]
