"""Gibbs posteriors over linear models."""

from lautum.gibbs._criteria import Criteria, information_criteria
from lautum.gibbs._information_risk import information_risk
from lautum.gibbs._learners import posterior, two_stage, weighted
from lautum.gibbs._own_loss import SampledPosterior, sample_two_stage, sample_weighted
from lautum.gibbs._posterior import Posterior
from lautum.gibbs._random_features import RandomFeatureModel, choose_width, random_features
from lautum.gibbs._temperature import GammaChoice, GammaDerivatives, choose_gamma, gamma_derivatives
from lautum.gibbs.sampling.chain import Chain
from lautum.gibbs.sampling.mala import mala
from lautum.gibbs.sampling.sgld import sgld

__all__ = [
    "Chain",
    "Criteria",
    "GammaChoice",
    "GammaDerivatives",
    "Posterior",
    "RandomFeatureModel",
    "SampledPosterior",
    "choose_gamma",
    "choose_width",
    "gamma_derivatives",
    "information_criteria",
    "information_risk",
    "mala",
    "posterior",
    "random_features",
    "sample_two_stage",
    "sample_weighted",
    "sgld",
    "two_stage",
    "weighted",
]
