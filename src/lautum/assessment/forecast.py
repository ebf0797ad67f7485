"""For a target with no labels: the sources' model, and a forecast of its error there."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit, logit, stdtrit

from lautum.assessment import tables
from lautum.assessment.coefficients import unchanged_coefficients
from lautum.assessment.result import Assessment
from lautum.data.dataset import Dataset
from lautum.fitting.first_stage import FirstStage
from lautum.fitting.model import Model
from lautum.fitting.settings import SOURCE_ONLY, Settings
from lautum.fitting.unchanged import unchanged_model
from lautum.outcomes.intervals import Estimate, conformal_quantile
from lautum.outcomes.measures import Measure
from lautum.outcomes.noise import Noise
from lautum.outcomes.outcome import Outcome
from lautum.sources.differences.site_metrics import FEWEST_FOR_FORECAST, SourceOnlyMetrics
from lautum.support.arrays import Array
from lautum.support.errors import listed
from lautum.support.findings import Finding

_MOST_CHECKED = 200  # rows


def forecast(
    data: Dataset, stage: FirstStage, held_out: SourceOnlyMetrics | None, settings: Settings
) -> tuple[Model, Assessment]:
    """Return the sources' model, and an assessment from the held-out sites' metrics."""
    outcome = data.outcome
    random_effects = stage.cross_validation.random_effects if stage.cross_validation else None
    quantile = (
        conformal_quantile(held_out.residuals, settings.confidence_level) if held_out else math.nan
    )
    error = outcome.noise_model.source_only_error(
        random_effects.typical if random_effects else None
    )
    model = unchanged_model(data, stage, Noise(settings.confidence_level, 1.0, quantile), error)
    unknown = {one.name: Estimate() for one in outcome.measures}
    metrics = unknown | (
        _forecasts(outcome, held_out, settings.confidence_level) if held_out else {}
    )
    data = data.with_warnings(_unlike_the_sources(data, stage, model) if held_out else ())
    strategies = pd.DataFrame([{"strategy": SOURCE_ONLY, "share": 1.0}])
    assessment = replace(
        tables.described(data, stage, settings),
        metrics=metrics,
        baselines={"constant": unknown, "target_only": unknown, "source_only": metrics},
        left_out_metrics=unknown,
        left_out_baselines=dict.fromkeys(("constant", "target_only", "source_only"), unknown),
        strategies=strategies.reindex(columns=tables.STRATEGIES),
        coefficients=unchanged_coefficients(model, stage.sources, data.place_in_x)
        if stage.is_linear and stage.sources
        else None,
    )
    return model, assessment


def _forecasts(outcome: Outcome, held_out: SourceOnlyMetrics, level: float) -> dict[str, Estimate]:
    """Return a new site's forecast for each measure that the held-out sites have, by name."""
    found = {
        measure.name: _next_site(measure, figures, held_out.sizes, level)
        for measure in outcome.measures
        if (figures := held_out.figures.get(outcome.stored_name(measure))) is not None
        and (outcome.predicts_likeliest or not measure.percent)
    }
    return found | outcome.derived_figures(found)


def _next_site(measure: Measure, figures: Array, sizes: Array, level: float) -> Estimate:
    """Return the sites' mean, with Student's prediction interval on a log or logit scale."""
    known = np.isfinite(figures)
    figures = figures[known]
    sizes = sizes[known]
    count = int(known.sum())
    if count < FEWEST_FOR_FORECAST or not figures.any():
        return Estimate()
    if is_share := measure.percent or measure.is_rank:
        scaled = logit((figures * sizes + 0.5) / (sizes + 1))
    else:  # half an average row keeps a small site's luck from passing for a difference
        scaled = np.log((figures * sizes + np.median(figures[figures > 0]) / 2) / (sizes + 0.5))
    half = stdtrit(count - 1, (1 + level) / 2) * scaled.std(ddof=1) * math.sqrt(1 + 1 / count)
    ends = scaled.mean() + half * np.array([-1, 1])
    low, high = (expit(ends) if is_share else np.exp(np.minimum(ends, 700))).tolist()
    return Estimate(float(np.clip(figures.mean(), low, high)), low, high)


def _unlike_the_sources(data: Dataset, stage: FirstStage, model: Model) -> Iterator[Finding]:
    """Yield the reasons, seen in the target's columns, for which the forecast may not hold."""
    said = "so the error here may be far above the forecast"
    if site := stage.sources.of_rows if stage.sources else None:
        each = zip(site.columns, site.recoding.positions, strict=True)
        if lacking := [column.name for column, place in each if place < 0]:
            yield Finding("forecast", f"The sources had {listed(lacking)} to go by, {said}.")
    rows = data.whole.rows.sample(_MOST_CHECKED, 0)
    if len(rows) and model.predict(rows).extrapolated.mean() > 0.5:
        yield Finding(
            "forecast",
            f"Most target rows lie outside what the sources saw, {said}. Check the columns' units.",
        )
