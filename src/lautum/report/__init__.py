"""Plots of an assessment, and the page that holds them.

Each plot takes an assessment and an optional `ax=`, and returns the Matplotlib axes. Where there is
nothing to draw, as for the sources of a fit that had none, the axes say why.

To add a page, extend templates/base.html, and use `_page.render` and `_page.picture`.
"""

from lautum.report._assessment import assessment_page as assessment_page
from lautum.report._columns import plot_importance, plot_profile
from lautum.report._decisions import plot_decision_curve, plot_roc
from lautum.report._path import plot_bias_variance, plot_path
from lautum.report._plots import plot_coefficients, plot_errors, plot_sources
from lautum.report._predictions import plot_predictions, plot_survival

__all__ = [
    "plot_bias_variance",
    "plot_coefficients",
    "plot_decision_curve",
    "plot_errors",
    "plot_importance",
    "plot_path",
    "plot_predictions",
    "plot_profile",
    "plot_roc",
    "plot_sources",
    "plot_survival",
]
