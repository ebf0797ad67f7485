"""One order for a fit's rows, so that samples and folds do not depend on the order they came in."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lautum.data.dataset import Dataset
from lautum.rows import Rows
from lautum.support.arrays import Array


def in_canonical_order(data: Dataset) -> Dataset:
    """Return the data with each domain's rows in an order that their values alone decide."""
    others = [
        name for name in data.outcome.declared.column_names[1:] if name in data.rows.y.columns
    ]
    order = [_shuffled(data.rows, own, others) for own in data.domain_rows]
    rows = data.rows.take(np.concatenate(order))
    rows = replace(rows, group=pd.factorize(rows.group)[0])
    unlabelled = data.unlabelled
    if unlabelled is not None:
        unlabelled = unlabelled.take(_shuffled(unlabelled, np.arange(len(unlabelled)), others))
    return replace(data, rows=rows, unlabelled=unlabelled)


def _shuffled(rows: Rows, chosen: Array, others: list[str]) -> Array:
    """Return the chosen rows, sorted by their values and then shuffled with a fixed seed.

    Sorting, unlike hashing, is not upset by a change of units or of a number's last digit.
    `others` names the label's columns beside the response.
    """
    order = chosen.copy()
    tied = np.arange(len(order))  # places in `order` whose rows no key has yet told apart
    block = np.zeros(len(order), dtype=np.intp)  # of each such place: tied rows share one
    labels = [*(rows.y[name] for name in others), rows.labels]
    for key in (*rows.inputs.T, rows.offset, rows.weight, *labels, rows.group):
        if not len(tied):
            break
        values = np.nan_to_num(key[order[tied]], nan=np.inf)
        by_value = np.lexsort((values, block))
        order[tied] = order[tied][by_value]
        values = values[by_value]
        starts = np.append(True, (values[1:] != values[:-1]) | (block[1:] != block[:-1]))
        block = np.cumsum(starts)
        still_tied = np.bincount(block)[block] > 1
        tied = tied[still_tied]
        block = block[still_tied]
    return np.asarray(order[np.random.RandomState(0).permutation(len(order))])
