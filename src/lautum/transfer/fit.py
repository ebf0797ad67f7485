"""The fit itself: from the target's rows and the sources' statistics to a model and assessment."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lautum.support.arrays import Array
from lautum.support.errors import InputError
from lautum.support.progress import progress
from lautum.support.threads import in_parallel
from lautum.transfer.assess import Assessor
from lautum.transfer.assessment import Assessment
from lautum.transfer.averaging import Average
from lautum.transfer.candidates import Candidate, Fitted, Target, fit_candidate
from lautum.transfer.coefficients import coefficient_table
from lautum.transfer.dataset import Dataset
from lautum.transfer.dependence import worth_of_rows
from lautum.transfer.limits import raw_limits, seen_range
from lautum.transfer.maps import feature_maps
from lautum.transfer.model import Model
from lautum.transfer.settings import Settings
from lautum.transfer.sources import Sources, fit_sources
from lautum.transfer.stack import Stack
from lautum.transfer.strategies import Strategies
from lautum.transfer.uncertainty import residual_quantile, spread

_THREADED_ROWS = 400  # below this, a candidate's time goes to Python, which threads only slow


def sources_of(data: Dataset, settings: Settings) -> Sources | None:
    borrowed = np.flatnonzero(~data.is_target)
    if not len(borrowed):
        return None
    together = borrowed[-1] - borrowed[0] == len(borrowed) - 1  # then a view spares a copy
    rows = slice(borrowed[0], borrowed[-1] + 1) if together else borrowed
    with progress("Fitting the sources", show=settings.verbose):
        return fit_sources(
            data.task,
            data.rows.take(rows),
            data.domain[rows],
            data.source_names,
            data.columns,
            trees=settings.first_stage == "auto",
            transformed=settings.first_stage == "transformer",
            seed=settings.seed,
            threads=settings.threads,
        )


def fit_target(
    data: Dataset, sources: Sources | None, settings: Settings
) -> tuple[Model, Assessment]:
    data = data.keeping(data.is_target)
    rows, task = data.rows, data.task
    stack = Stack(
        feature_maps(rows, data.columns, sources, settings), rows.coded, rows.staged, task.outputs
    )
    groups = (
        np.arange(len(rows))
        if data.groups is None
        else np.unique(data.groups, return_inverse=True)[1]
    )
    target = Target(
        task, stack.features, rows.labels, rows.log_exposure, groups, np.ones(len(rows))
    )
    strategies = Strategies(stack, target, sources, settings)
    candidates = strategies.candidates()
    if len(target.folds.sets) < len(target):
        alone = [candidate for candidate in candidates if candidate.strategy == "target_only"]
        pilot = Average(target, _fit_all(target, alone[:3], settings))
        target = replace(target, worth=worth_of_rows(pilot, stack.of("target")))

    every = Average(target, _fit_all(target, candidates, settings))
    chosen = np.isin(every.strategy, settings.strategies)
    if not chosen.any():
        raise InputError(
            f"There is no source to borrow from, which {' and '.join(settings.strategies)} "
            "would need. Give source rows or summaries, or allow the target_only strategy."
        )
    average = every if chosen.all() else every.only(chosen)
    unchanged = strategies.source_only()
    assessor = Assessor(
        every, average, fit_candidate(target, unchanged) if unchanged else None, sources, settings
    )
    left_out = assessor.left_out(average)

    maps = tuple(stack.maps.values())
    seen_low, seen_high = seen_range(rows.coded, data.columns, sources, maps)
    calibrated = task.has_dispersion and assessor.can_estimate
    model = Model(
        task=task,
        columns=data.columns,
        maps=maps,
        weights=average.weights,
        spread=spread(average, settings.seed),
        raw_limits=raw_limits(target, assessor.range_sources(average)),
        seen_low=seen_low,
        seen_high=seen_high,
        gap_shares=np.isnan(rows.coded).mean(axis=0),
        level=settings.level,
        dispersion=float(average.mean([one.dispersion for one in average.fitted])),
        residual_quantile=residual_quantile(average, left_out, settings.level)
        if calibrated
        else np.nan,
    )
    classes = None if data.classes is None else data.classes.tolist()
    linear = settings.first_stage == "linear"
    return model, Assessment(
        task=task.name,
        label=data.label,
        classes=classes,
        target_domain=data.target_domain,
        target_rows=len(target),
        level=settings.level,
        columns=_column_table(data),
        coefficients=coefficient_table(model, average, classes or (), settings.seed)
        if linear
        else None,
        left_out=_left_out_table(data, task.prediction(left_out)),
        warnings=list(data.warnings),
        **assessor.figures(strategies.path()),
    )


def _fit_all(target: Target, candidates: list[Candidate], settings: Settings) -> list[Fitted]:
    with progress("Fitting the target", len(candidates), show=settings.verbose) as advance:

        def fit(candidate: Candidate) -> Fitted:
            fitted = fit_candidate(target, candidate)
            advance(1)
            return fitted

        return in_parallel(
            fit, candidates, settings.threads if len(target) >= _THREADED_ROWS else 1
        )


def _column_table(data: Dataset) -> pd.DataFrame:
    described = [*((column, "") for column in data.columns), *data.unused]
    records = [(column.name, column.kind, not why, why) for column, why in described]
    return pd.DataFrame(records, columns=["column", "type", "used", "note"])


def _left_out_table(data: Dataset, predicted: Array) -> pd.DataFrame:
    index = pd.Index(data.positions, name="row")
    if data.classes is None:
        return pd.DataFrame({"label": data.rows.labels, "prediction": predicted}, index=index)
    table = {
        "label": data.classes[data.rows.labels.astype(np.intp)],
        "prediction": data.classes[predicted.argmax(axis=1)],
        **{
            f"probability_{name}": values
            for name, values in zip(data.classes, predicted.T, strict=True)
        },
    }
    return pd.DataFrame(table, index=index)
