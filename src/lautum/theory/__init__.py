"""The results of the paper and the tutorial, for distributions that you know.

Theorems and equations are numbered as in Bu, Aminian, Toni, Wornell and Rodrigues,
"Characterizing and Understanding the Generalization Error of Transfer Learning with Gibbs
Algorithm" (AISTATS 2022). There are m target rows and n source rows, `alpha` weighs the target,
`gamma` multiplies a mean loss, and informations are in nats.
"""

from lautum.theory._aic import transfer_aic
from lautum.theory._bounds import (
    Cumulant,
    SubExponential,
    SubGamma,
    SubGaussian,
    gibbs_bound,
    information_bound,
    inverse_legendre_dual,
)
from lautum.theory._channel import gaussian_channel
from lautum.theory._fixed_data import finite_criteria, finite_posterior
from lautum.theory._identity_check import check_identity
from lautum.theory._langevin import sgld_covariance
from lautum.theory._laws import DependentRows, FiniteLaw, IIDRows
from lautum.theory._quadratic import quadratic_erm
from lautum.theory.asymptotics import asymptotic_two_stage, asymptotic_weighted
from lautum.theory.finite import finite_learner, finite_two_stage, finite_weighted
from lautum.theory.mean import MeanEstimation, mean_two_stage_posterior, mean_weighted_posterior

__all__ = [
    "Cumulant",
    "DependentRows",
    "FiniteLaw",
    "IIDRows",
    "MeanEstimation",
    "SubExponential",
    "SubGamma",
    "SubGaussian",
    "asymptotic_two_stage",
    "asymptotic_weighted",
    "check_identity",
    "finite_criteria",
    "finite_learner",
    "finite_posterior",
    "finite_two_stage",
    "finite_weighted",
    "gaussian_channel",
    "gibbs_bound",
    "information_bound",
    "inverse_legendre_dual",
    "mean_two_stage_posterior",
    "mean_weighted_posterior",
    "quadratic_erm",
    "sgld_covariance",
    "transfer_aic",
]
