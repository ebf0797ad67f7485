"""A linear model as one table in the data's own units."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtr

from lautum.features.columns import OTHER, Column
from lautum.features.encoder import MISSING, Encoder
from lautum.fitting.averaging import Average, leading
from lautum.fitting.model import Model
from lautum.fitting.uncertainty import covariance_root
from lautum.sources.pooling.pool import Sources
from lautum.support.arrays import Array
from lautum.support.names import roughly

Term = tuple[int, float | None]  # a column, and a code of it or None for its slope
_INTERCEPT: Term = (-1, None)


def coefficient_table(
    model: Model, average: Average, seed: int, place_of: Callable[[Column], int]
) -> pd.DataFrame:
    """Return the coefficients, with intervals from the mixture of the candidates' posteriors."""
    chosen = leading(average.wary_shares)
    rng = np.random.default_rng(seed)
    fitted = (average.fitted[i] for i in chosen)
    parts = ((one.weights, covariance_root(average, one, rng)) for one in fitted)
    return _of_mixture(model, average.wary_shares[chosen], parts, place_of)


def unchanged_coefficients(
    model: Model, sources: Sources, place_of: Callable[[Column], int]
) -> pd.DataFrame:
    """Return the sources' coefficients, with intervals for the sources and not for the target."""
    pooled = sources.pooled
    outputs = np.eye(model.outcome.outputs)
    slopes = pooled.directions / np.sqrt(pooled.curvatures + pooled.penalty)
    intercept = np.eye(len(slopes) + 1, 1) / np.sqrt(pooled.weight)
    root = np.hstack([intercept, np.vstack([-pooled.centre @ slopes, slopes])])
    root = np.kron(root, outputs).reshape(len(root), len(outputs), -1) * np.sqrt(pooled.dispersion)
    return _of_mixture(model, np.ones(1), [(model.weights, root)], place_of)


def _of_mixture(
    model: Model,
    shares: Array,
    parts: Iterable[tuple[Array, Array]],
    place_of: Callable[[Column], int],
) -> pd.DataFrame:
    """Return the table of a Gaussian mixture. Each part is a mean and a root of its covariance."""
    encoders = [map_ for map_ in model.maps if isinstance(map_, Encoder)]
    terms, matrix = _terms(model, encoders, [*map(place_of, model.columns), -1])
    means, errors = np.empty((2, len(shares), len(terms), model.outcome.outputs))
    shares = (shares / shares.sum())[:, None, None]
    for i, (weights, root) in enumerate(parts):
        if model.outcome.loss.is_softmax:  # only differences between classes mean anything
            root -= root.mean(axis=1, keepdims=True)
        in_terms = (matrix @ root.reshape(len(root), -1)).reshape(len(terms), *root.shape[1:])
        means[i] = matrix @ model.outcome.facing(weights)
        errors[i] = np.linalg.norm(in_terms, axis=2)

    estimate = matrix @ model.outcome.facing(model.weights)
    figures = {
        "estimate": estimate,
        "low": np.minimum(
            estimate, _quantile(shares, means, errors, (1 - model.confidence_level) / 2)
        ),
        "high": np.maximum(
            estimate, _quantile(shares, means, errors, (1 + model.confidence_level) / 2)
        ),
        "standard_error": np.sqrt((shares * (errors**2 + (means - estimate) ** 2)).sum(axis=0)),
    }
    if ratio := model.outcome.ratio:
        for end, name in (("estimate", ratio), ("low", f"{ratio}_low"), ("high", f"{ratio}_high")):
            figures[name] = np.exp(np.minimum(figures[end], 700))
            figures[name][0] = np.nan  # the intercept is no ratio
    table = _table(model, encoders, terms, figures)
    return model.outcome.with_parameter_rows(table, model.weights[0])


def _terms(
    model: Model, encoders: list[Encoder], order: list[int]
) -> tuple[list[Term], sparse.csr_array]:
    """Return the terms, and the matrix that takes stacked weights to their coefficients.

    `order` has each column's place in the table, and last the intercept's.
    """
    entries: defaultdict[Term, list[tuple[int, float]]] = defaultdict(list)
    entries[_INTERCEPT].append((0, 1.0))
    fills = _rules(encoders)
    place = 1
    for encoder in encoders:
        for column, fill, centre, scale in zip(
            encoder.numbers, encoder.fill, encoder.centre, encoder.scale, strict=True
        ):
            entries[column, None].append((place, 1 / scale))
            entries[_INTERCEPT].append((place, -centre / scale))
            if fill != fills[column][2]:
                entries[column, MISSING].append((place, (fill - fills[column][2]) / scale))
            place += 1
        for column, code, share in zip(
            encoder.indicators, encoder.codes, encoder.shares, strict=True
        ):
            entries[column, code].append((place, 1.0))
            entries[_INTERCEPT].append((place, -share))
            place += 1

    # A column's first category is its reference: the intercept takes its effect.
    for i in sorted({i for i, code in entries if code is not None and code >= 0}):
        codes = [float(code) for code in range(len(model.columns[i].categories))]
        reference = list(entries[i, 0.0])
        entries[_INTERCEPT] += reference
        for code in [*codes, OTHER, *([MISSING] if (i, MISSING) in entries else [])]:
            entries[i, code] += [(place, -value) for place, value in reference]

    terms = sorted(entries, key=lambda t: (t[0], t[1] is not None, (t[1] or 0) < 0, abs(t[1] or 0)))
    terms.sort(key=lambda term: order[term[0]])
    cells = [
        (row, place, value) for row, term in enumerate(terms) for place, value in entries[term]
    ]
    rows, places, values = zip(*cells, strict=True)
    return terms, sparse.csr_array((values, (rows, places)), shape=(len(terms), len(model.weights)))


def _rules(encoders: list[Encoder]) -> dict[int, tuple[float, float, float]]:
    """Return each number's (low, high, fill) by column; the first encoder's, if several have it."""
    return {
        int(column): (float(low), float(high), float(fill))
        for e in reversed(encoders)
        for column, low, high, fill in zip(e.numbers, e.low, e.high, e.fill, strict=True)
    }


def _quantile(shares: Array, means: Array, errors: Array, probability: float) -> Array:
    """Return a quantile of each term's Gaussian mixture, found by bisection."""
    low = (means - 9 * errors).min(axis=0)
    high = (means + 9 * errors).max(axis=0)
    for _ in range(30):
        middle = (low + high) / 2
        with np.errstate(over="ignore"):  # a candidate that fixes the term is a step
            scores = (middle - means) / np.maximum(errors, 1e-300)
        below = (shares * ndtr(scores)).sum(axis=0) < probability
        low = np.where(below, middle, low)
        high = np.where(below, high, middle)
    return np.asarray((low + high) / 2)


def _table(
    model: Model,
    encoders: list[Encoder],
    terms: list[Term],
    figures: dict[str, Array],
) -> pd.DataFrame:
    """Return a row for each term and output, with its figures, its limits and its rule in words."""
    rules = _rules(encoders)
    present = set(terms)
    lines = []
    for row, (i, code) in enumerate(terms):
        if code == OTHER:
            continue
        line: dict[str, Any] = {"row": row, "rule": ""}
        column = model.columns[i] if i >= 0 else None
        if column is None:
            line.update(term="intercept", **_range_rule(model))
            if (event := model.outcome.positive_class) is not None:
                line["rule"] = f"the terms add up to the log-odds of {event}"
        elif code is None:
            line.update(zip(("at_least", "at_most", "if_missing"), rules[i], strict=True))
            line["term"] = "intercept (column)" if column.name == "intercept" else column.name
            line["rule"] = "per day since 1970-01-01" if column.kind == "date" else ""
        elif code == MISSING:
            line.update(term=f"{column.name}=(missing)", rule="added when the cell is empty")
        else:
            line["term"] = f"{column.name}={column.categories[int(code)]}"
        lines.append(line)
        if code == 0:
            line.update(other=terms.index((i, OTHER), row), missing_listed=(i, MISSING) in present)

    records = []
    names = model.outcome.class_names or ()
    for k in range(model.outcome.outputs):
        for line in lines:
            record = {
                "term": line["term"],
                **({model.outcome.wording.output: names[k]} if model.outcome.outputs > 1 else {}),
            }
            record.update({name: values[line["row"], k] for name, values in figures.items()})
            record.update(
                {
                    name: line.get(name, np.nan)
                    for name in ("at_least", "at_most", "if_missing", "rule")
                }
            )
            if "other" in line:
                unlisted = "a level not listed" + (
                    "" if line["missing_listed"] else ", or an empty cell,"
                )
                record["rule"] = (
                    f"reference; {unlisted} adds {figures['estimate'][line['other'], k]:.6g}"
                )
            records.append(record)
    return pd.DataFrame(records).set_index("term")


def _range_rule(model: Model) -> dict[str, object]:
    """Return the intercept's "rule" on the limits of the prediction; empty if it has none."""
    if not np.isfinite(model.raw_limits).all():
        return {}
    low, high = np.clip(model.raw_limits, *model.bounds)
    what = model.outcome.wording.limited_sum
    return {"rule": f"{what} is held between {roughly(low, 6)} and {roughly(high, 6)}"}
