"""Exact risks and informations of a learner on a finite problem."""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lautum.gibbs.arguments import read_number
from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.theory import _checks
from lautum.theory._bounds import SubGaussian, gibbs_bound, information_bound
from lautum.theory._information import (
    blocks,
    conditional_information,
    information_about,
    log,
    log_gibbs,
    log_total,
    symmetrized_divergence,
)
from lautum.theory._laws import Enumeration, FiniteLaw, enumerate_sets
from lautum.theory._printing import aligned, listing


class Identity(NamedTuple):
    """The two sides of a theorem, each computed from its own definition."""

    from_risks: float
    from_information: float

    def __str__(self) -> str:
        return listing(self, *self._fields)


@dataclass(frozen=True)
class FiniteAnalysis:
    """Expectations over the data and the hypothesis W. Informations are in nats.

    `mutual`, `lautum` and their sum `iskl` are between W and the target set, given the source set
    (for the two-stage learner, given the shared part). `source_iskl` swaps the two sets, and
    `joint_iskl` takes both. `dskl` is the divergence of Theorems 6 and 7, for a Gibbs learner.
    `marginal` is the law of W. `identities` holds the theorems whose assumptions are met.
    """

    population_risk: float
    empirical_risk: float
    generalization_error: float
    source_generalization_error: float
    mutual: float
    lautum: float
    iskl: float
    source_iskl: float
    joint_iskl: float
    marginal: Array
    dskl: float | None
    identities: dict[str, Identity]
    _tail: SubGaussian = field(repr=False)
    _sets: Enumeration = field(repr=False)
    _target_gamma: float | None = field(repr=False)  # gamma x alpha, if the learner is Gibbs

    def __str__(self) -> str:
        risks = "population_risk", "empirical_risk", "generalization_error"
        figures = listing(self, *risks, "mutual", "lautum", "iskl")
        if not self.identities:
            return figures
        sides = [(name, *identity) for name, identity in self.identities.items()]
        return f"{figures}\n\n{aligned([('', *Identity._fields), *sides])}"

    def information_bound(self) -> float:
        """Return Theorem 3's bound, with the sub-Gaussian constant from the loss table's range."""
        self._check_bounds_apply()
        return information_bound(self._tail, mutual=self.mutual, m=self._sets.m)

    def gibbs_bound(self, *, lautum_ratio: float = 0.0) -> float:
        """Return the bound of Theorem 4 or 5, with the same sub-Gaussian constant.

        `lautum_ratio` may be from 0 to lautum / mutual.
        """
        self._check_bounds_apply()
        if self._target_gamma is None:
            raise InputError("Theorems 4 and 5 are for Gibbs learners. Use information_bound().")
        if _checks.non_negative("lautum_ratio", lautum_ratio) * self.mutual > self.lautum + 1e-13:
            raise InputError(
                f"lautum_ratio={lautum_ratio:g} is above this problem's lautum / mutual, "
                f"{self.lautum / self.mutual:.4g}, so the bound need not hold. 0 is always allowed."
            )
        return gibbs_bound(
            self._tail, gamma=self._target_gamma, m=self._sets.m, lautum_ratio=lautum_ratio
        )

    def _check_bounds_apply(self) -> None:
        if not (self._sets.iid_target and self._sets.independent_sets):
            raise InputError(
                "The bounds need i.i.d. target rows, independent of the source's, and this law's "
                "are not. Its exact generalization_error still holds."
            )


def finite_weighted(
    loss: ArrayLike,
    law: FiniteLaw,
    *,
    gamma: float,
    alpha: float = 1.0,
    prior: ArrayLike | None = None,
) -> FiniteAnalysis:
    """Return the exact risks and informations of the alpha-weighted Gibbs learner (eq. 10).

    They include both sides of Theorems 1 and 6, and of Proposition 3.

    `loss[w, z]` is the loss of hypothesis w on symbol z. `alpha` weighs the target's mean loss,
    so 1 is the supervised learner. `gamma=inf` is ERM. The prior is uniform unless given.
    """
    table = _checks.finite_array("loss", loss, ["hypotheses", "symbols"])
    log_prior = log(_checks.distribution("prior", prior, len(table), "hypotheses"))
    gamma = read_number(gamma, "gamma")
    sets = enumerate_sets(law, symbols=table.shape[1], hypotheses=len(table))
    alpha = _checks.target_share(alpha, law.source is not None)

    source_term = (1 - alpha) * (sets.source @ table.T)[:, None, :]
    target_term = alpha * (sets.target @ table.T)
    log_population = log_gibbs(log_prior, source_term + alpha * (table @ sets.target_law), gamma)
    log_learner = np.empty((*sets.log_joint.shape, len(table)))
    dskl = 0.0
    for part in blocks(log_learner.shape):
        log_learner[part] = log_gibbs(log_prior, source_term[part] + target_term, gamma)
        dskl += symmetrized_divergence(
            log_learner[part], log_population[part], sets.log_joint[part]
        )

    result = _analyse(table, sets, log_learner)
    gap = result.generalization_error
    source_gap = result.source_generalization_error
    identities = {}
    if math.isfinite(gamma):
        if sets.independent_sets:
            identities["Theorem 1"] = _identity(gap, result.iskl, gamma * alpha)
            identities["Theorem 1, source side"] = _identity(
                source_gap, result.source_iskl, gamma * (1 - alpha)
            )
            identities["Theorem 6"] = _identity(gap, dskl, gamma * alpha)
        both_gaps = alpha * gap + (1 - alpha) * source_gap
        identities["Proposition 3"] = _identity(both_gaps, result.joint_iskl, gamma)
    target_gamma = gamma * alpha if alpha else 0.0
    return replace(result, dskl=dskl, identities=identities, _target_gamma=target_gamma)


def finite_two_stage(
    loss: ArrayLike,
    law: FiniteLaw,
    *,
    gamma: float,
    source_gamma: float | None = None,
    first_stage: ArrayLike | None = None,
    shared_prior: ArrayLike | None = None,
    prior: ArrayLike | None = None,
) -> FiniteAnalysis:
    """Return the exact risks and informations of the two-stage Gibbs learner (eq. 12).

    They include both sides of Theorems 2 and 7.

    `loss[phi, c, z]` is the loss of shared part phi with head c on symbol z. The first stage
    draws (phi, c) from the source's Gibbs distribution at `source_gamma` (ERM by default), with
    the prior `shared_prior` x `prior`; or `first_stage[s, phi]` gives any rule, as the probability
    of phi for each of `law.source.sets`. The second stage keeps phi and draws c at `gamma`.
    """
    table = _checks.finite_array("loss", loss, ["shared parts", "heads", "symbols"])
    parts, heads, symbols = table.shape
    flat = table.reshape(-1, symbols)
    log_prior = log(_checks.distribution("prior", prior, heads, "heads"))
    gamma = read_number(gamma, "gamma")
    sets = enumerate_sets(law, symbols=symbols, hypotheses=len(flat))
    _checks.require_source(law.source is not None, "The two-stage learner")

    if first_stage is None:
        log_shared = log(_checks.distribution("shared_prior", shared_prior, parts, "shared parts"))
        log_both = log_gibbs(
            (log_shared[:, None] + log_prior).ravel(),
            sets.source @ flat.T,
            math.inf if source_gamma is None else read_number(source_gamma, "source_gamma"),
        )
        log_first = log_total(log_both.reshape(-1, parts, heads), axis=2)[:, :, 0]
    elif source_gamma is None and shared_prior is None:
        shape = {"source sets": len(sets.source), "shared parts": parts}
        log_first = _log_rule("first_stage", first_stage, shape)
    else:
        raise InputError("first_stage replaces source_gamma and shared_prior: give it or them.")

    log_second = log_gibbs(log_prior, np.einsum("tz,pcz->ptc", sets.target, table), gamma)
    log_learner = log_first[:, None, :, None] + log_second.transpose(1, 0, 2)
    result = _analyse(flat, sets, log_learner.reshape(*sets.log_joint.shape, -1))

    log_joint = log_total(log_first.T[:, :, None] + sets.log_joint, axis=1)[:, 0]  # of phi and Dt
    given_shared = conditional_information(log_second, log_joint)
    log_population = log_gibbs(log_prior, table @ sets.target_law, gamma)[:, None, :]
    dskl = symmetrized_divergence(log_second, log_population, log_joint)
    identities = {}
    if math.isfinite(gamma) and sets.independent_sets:
        identities["Theorem 2"] = _identity(result.generalization_error, given_shared.iskl, gamma)
        identities["Theorem 7"] = _identity(result.generalization_error, dskl, gamma)
    return replace(
        result,
        mutual=given_shared.mutual,
        lautum=given_shared.lautum,
        iskl=given_shared.iskl,
        marginal=result.marginal.reshape(parts, heads),
        dskl=dskl,
        identities=identities,
        _target_gamma=gamma,
    )


def finite_learner(loss: ArrayLike, law: FiniteLaw, *, learner: ArrayLike) -> FiniteAnalysis:
    """Return the risks and informations of any learner (eqs. 5 and 17).

    `learner[s, t, w]` is the probability of hypothesis w given `law.source.sets[s]` and
    `law.target.sets[t]`. A learner that uses no source may leave out the first axis.
    """
    table = _checks.finite_array("loss", loss, ["hypotheses", "symbols"])
    sets = enumerate_sets(law, symbols=table.shape[1], hypotheses=len(table))
    shape = {"target sets": len(sets.target), "hypotheses": len(table)}
    rule = _checks.finite_array("learner", learner)
    if rule.ndim != 2:
        shape = {"source sets": len(sets.source), **shape}
    log_learner = _log_rule("learner", rule, shape)
    return _analyse(table, sets, np.broadcast_to(log_learner, (*sets.log_joint.shape, len(table))))


def _log_rule(name: str, rule: ArrayLike, shape: dict[str, int]) -> Array:
    """Return the log of a learner's table of probabilities, checked to have this shape."""
    table = _checks.distributions(name, rule, list(shape))
    if table.shape != tuple(shape.values()):
        wanted = ", ".join(f"{size} {axis}" for axis, size in shape.items())
        raise InputError(
            f"{name} has shape {table.shape}, not ({wanted}). The law's `sets` list the data sets; "
            "for a table over every sequence of rows, use IIDRows(..., ordered=True)."
        )
    return log(table)


def _identity(gap: float, information: float, scale: float) -> Identity:
    """Return a theorem's two sides: the gap, and information / scale."""
    # At a scale of 0 the learner ignores that set, and the quotient's limit is 0.
    return Identity(gap, information / scale if scale else 0.0)


def _analyse(table: Array, sets: Enumeration, log_learner: Array) -> FiniteAnalysis:
    """Return the risks and informations that need only log P(w | source set, target set)."""
    with_source = np.empty((len(sets.source), len(table)))  # P(source set, w)
    with_target = np.zeros((len(sets.target), len(table)))
    log_marginal = np.full((1, 1, len(table)), -np.inf)
    for part in blocks(log_learner.shape):
        log_mass = log_learner[part] + sets.log_joint[part, :, None]
        mass = np.exp(log_mass)
        with_source[part] = mass.sum(axis=1)
        with_target += mass.sum(axis=0)
        log_marginal = np.logaddexp(log_marginal, log_total(log_mass, axis=(0, 1)))
    marginal = with_source.sum(axis=0)

    population_risk = float(marginal @ table @ sets.target_law)
    gap = float((with_target.T @ (sets.target_law - sets.target) * table).sum())
    source_gap = float((with_source.T @ (sets.source_law - sets.source) * table).sum())
    about_target = conditional_information(log_learner, sets.log_joint)
    widest = np.ptp(table[np.isfinite(log_marginal[0, 0])], axis=1).max()
    return FiniteAnalysis(
        population_risk=population_risk,
        empirical_risk=population_risk - gap,
        generalization_error=gap,
        source_generalization_error=source_gap,
        mutual=about_target.mutual,
        lautum=about_target.lautum,
        iskl=about_target.iskl,
        source_iskl=conditional_information(log_learner.swapaxes(0, 1), sets.log_joint.T).iskl,
        joint_iskl=information_about(log_learner, log_marginal, sets.log_joint).iskl,
        marginal=marginal,
        dskl=None,
        identities={},
        _tail=SubGaussian.of_range(0, widest),  # Remark 6: a constant for each fixed w serves
        _sets=sets,
        _target_gamma=None,
    )
