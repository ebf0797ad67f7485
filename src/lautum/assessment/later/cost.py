"""The step that finds what time costs a fit."""

import math

from lautum import tuning
from lautum.assessment.later.backtest import Backtest, sensitivity
from lautum.assessment.later.combining import combined
from lautum.assessment.later.periods import Dates
from lautum.assessment.later.record import TimeCost, Whose
from lautum.assessment.later.source_backtest import source_backtests
from lautum.assessment.later.target_backtest import target_backtests
from lautum.data.dataset import Dataset
from lautum.fitting.fit import TargetFit
from lautum.outcomes.noise import FixedDispersion


def cost_of_time(
    data: Dataset, dates: Dates, fit: TargetFit | None, *, trees: bool, seed: int
) -> TimeCost:
    """Return the cost on the following period.

    `data` has the sources' rows too. `fit` is None for a target with no labels, and `trees` says
    whether the first stage has any.
    """
    period = dates.labelled_period(data)
    origins = source_backtests(data, dates, period, trees=trees, seed=seed)
    own = target_backtests(fit, dates.of(fit.data.rows)) if fit else {}
    is_fixed = isinstance(data.outcome.noise_model, FixedDispersion)
    laws = tuning.DRIFT_OF_PROBABILITIES if is_fixed else tuning.DRIFT_OF_NUMBERS
    costs = {name: combined(name, origins, own, laws) for name in {"model", "constant", *own}}
    model = costs["model"]
    if fit:
        outcome, rows, raw = fit.target.outcome, fit.target.rows, fit.left_out(fit.chosen)
    else:
        outcome, rows = data.outcome, data.source_rows()
        raw = outcome.intercept(rows) + rows.offset[:, None]
    excess = math.expm1(max(model.mean, 0) + model.deviation**2 / 2)
    shown: dict[Whose, list[dict[str, Backtest]]] = {"target": [own], "sources": origins}
    return TimeCost(
        model=model,
        constant=costs["constant"],
        target_only=costs.get("target_only", model),
        source_only=costs.get("source_only", model),
        raw_error=math.sqrt(excess / sensitivity(outcome, rows, raw) / outcome.free_outputs),
        period=float(f"{period.following:.2g}"),  # rounded, so that it shows no row's date
        in_days=dates.in_days,
        backtests=[name for name, found in shown.items() if any(map(_shows_anything, found))],
    )


def _shows_anything(backtests: dict[str, Backtest]) -> bool:
    return any(math.isfinite(one.staleness.error) for one in backtests.values())
