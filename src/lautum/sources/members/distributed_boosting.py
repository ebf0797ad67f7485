"""Boosting on every row of a source whose parts lie on a Dask cluster, by `lightgbm.dask`."""

import io
import os
import re
import time
import warnings
import zlib
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import redirect_stdout
from threading import Thread
from typing import Any, NamedTuple
from urllib.parse import urlparse

import numpy as np

from lautum.features.trees import for_binning, import_lightgbm, train
from lautum.sources.futures import result_of, workers_of
from lautum.support.arrays import Array
from lautum.support.errors import InputError

_LEAVES_AT_ONCE = 2**22  # rows x trees
_BINNED_ROWS = 200_000  # LightGBM's default for the sample that it finds a column's bins in
_SURELY_BINNED = 20  # values that such a sample is expected to hold


class TreeRows(NamedTuple):
    """Rows as LightGBM takes them."""

    inputs: Array  # (rows, columns), coded
    labels: Array
    start: Array  # (rows, outputs): the raw predictions to boost from
    weight: Array


def _joined(parts: Sequence[TreeRows]) -> TreeRows:
    """Return the rows of all the parts, in order."""
    return TreeRows(*map(np.concatenate, zip(*parts, strict=True)))


def boost_here(
    rows: TreeRows, categories: Sequence[int], parameters: Mapping[str, Any], rounds: int
) -> str:
    """Return the text of trees boosted in this process."""
    lightgbm = import_lightgbm()
    every = lightgbm.Dataset(
        rows.inputs,
        rows.labels,
        weight=rows.weight,
        init_score=_init_score(rows.start),
        categorical_feature=list(categories),
        params=for_binning(parameters),
    )
    return str(train(parameters, every, rounds).model_to_string())


def boost_on_cluster(
    client: Any,
    parts: Sequence[Any],
    categories: Sequence[int],
    parameters: Mapping[str, Any],
    rounds: int,
) -> str:
    """Return the text of trees boosted on all rows, with each leaf's exact count of them.

    Each part is a delayed `TreeRows`, or a plain tuple of its fields, and may have no row. A
    categorical input is a code from 0, or NaN. The workers must have the memory for all the rows.
    """
    shards, shapes = _shards(client, parts)
    if not shards:
        raise InputError("The source has no row to boost trees on.")
    if len(shards) == 1:
        alone = client.submit(boost_here, shards[0], categories, parameters, rounds)
        return str(result_of(client, alone))
    binned = parameters.get("bin_construct_sample_cnt", _BINNED_ROWS)
    found = [client.submit(_with_values, shard, categories, binned) for shard in shards]
    categories = sorted(set.intersection(*(result_of(client, one) for one in found)))
    text = _together(client, shards, shapes, categories, parameters, rounds)
    # Across machines LightGBM only estimates a leaf's rows, from their curvature.
    packed = zlib.compress(text.encode())  # Dask warns of a large argument
    counted = [client.submit(_leaf_counts, shard, packed) for shard in shards]
    each = zip(*(result_of(client, one) for one in counted), strict=True)
    lines = (" ".join(map(str, np.sum(counts, axis=0))) for counts in each)
    text = re.sub(r"(?m)(?<=^leaf_count=).*$", lambda _: next(lines), text)
    return re.sub(r"(?m)^tree_sizes=.*\n", "", text)  # the trees' lengths have changed


def _shards(client: Any, parts: Sequence[Any]) -> tuple[list[Any], list[list[tuple[int, ...]]]]:
    """Return a future of the rows dealt to each worker process, if any, and their fields' shapes.

    They are dealt at random, since LightGBM bins each column by the rows of one worker alone.
    """
    import dask

    processes = client.run(os.getpid)
    # Workers that are threads of one process share its memory, and may have no network address.
    workers = list({(urlparse(one).hostname, pid): one for one, pid in processes.items()}.values())
    count = max(len(workers), 1)
    deal = dask.delayed(_dealt, nout=count)
    pieces = client.compute([one for i, part in enumerate(parts) for one in deal(part, count, i)])
    shards = [
        client.submit(
            _joined,
            pieces[i::count],
            workers=workers[i : i + 1] or None,
            allow_other_workers=bool(workers),
        )
        for i in range(count)
    ]
    del pieces  # so that the workers hold the rows only once
    shapes = [result_of(client, client.submit(_shapes, shard)) for shard in shards]
    filled = [i for i in range(count) if shapes[i][0][0]]
    return [shards[i] for i in filled], [shapes[i] for i in filled]


def _together(
    client: Any,
    shards: list[Any],
    shapes: list[list[tuple[int, ...]]],
    categories: Sequence[int],
    parameters: Mapping[str, Any],
    rounds: int,
) -> str:
    """Return the text of the trees that the workers grow together."""
    import dask
    import dask.array as da

    def field(i: int) -> Any:
        each = zip(shards, shapes, strict=True)
        blocks = [da.from_delayed(dask.delayed(one)[i], shape[i], float) for one, shape in each]
        return da.concatenate(blocks)

    inputs, labels, start, weight = map(field, range(len(TreeRows._fields)))
    own = {name: value for name, value in parameters.items() if name != "num_threads"}
    own["metric"] = "None"  # its default suits one output
    # The regressor takes any objective. The classifier would renumber each worker's classes.
    model = import_lightgbm().DaskLGBMRegressor(client=client, n_estimators=rounds, **own)
    beside = {"sample_weight": weight, "init_score": _init_score(start)}

    def fit() -> None:
        with client.as_current():
            model.fit(inputs, labels, **beside, categorical_feature=list(categories))

    # It prints that it seeks ports, and warns that it ignores its own default for the threads.
    with redirect_stdout(io.StringIO()), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Parameter n_jobs will be ignored")
        _while_workers_live(client, fit)
    return str(model.booster_.model_to_string())


def _while_workers_live(client: Any, work: Callable[[], None]) -> None:
    """Do the work, or give up once a worker is lost, for which LightGBM would wait for ever."""
    outcome: Future[None] = Future()

    def run() -> None:
        try:
            work()
        except BaseException as error:  # raised again below
            outcome.set_exception(error)
        else:
            outcome.set_result(None)

    workers = workers_of(client)
    Thread(target=run, daemon=True).start()  # a pool's thread would keep Python from ending
    ended = False
    while not ended:
        ended = bool(wait([outcome], timeout=1).done)
        if ended and outcome.exception() is None:
            return
        if ended:
            time.sleep(1)  # for the scheduler to notice a death, which may be the cause
        if lost := workers - workers_of(client):
            raise InputError(
                f"The worker at {min(lost)} died while the trees were being boosted, which the "
                "others cannot take over. Restart the workers, with more memory if it ran out, and "
                "run this again."
            )
    outcome.result()


def _dealt(part: Sequence[Array], count: int, seed: int) -> list[TreeRows]:
    """Return the part's rows dealt at random into so many."""
    fields = [np.asarray(values, dtype=float) for values in part]
    hands = np.random.RandomState(seed).randint(count, size=len(fields[0]))
    return [TreeRows(*(values[hands == i] for values in fields)) for i in range(count)]


def _with_values(rows: TreeRows, categories: Sequence[int], binned: int) -> set[int]:
    """Return the categorical columns that surely have a value in a sample of `binned` rows.

    Across machines, LightGBM crashes on one that has none.
    """
    count = len(rows.labels)
    fewest = 1 if count <= binned else _SURELY_BINNED * count / binned
    return {i for i in categories if np.count_nonzero(~np.isnan(rows.inputs[:, i])) >= fewest}


def _shapes(rows: TreeRows) -> list[tuple[int, ...]]:
    return [values.shape for values in rows]


def _init_score(start: Array) -> Array:
    """Return the start in LightGBM's shape, which is flat for one output."""
    return start if start.shape[1] > 1 else start[:, 0]


def _leaf_counts(rows: TreeRows, packed: bytes) -> list[Array]:
    """Return for each tree how many of the rows each of its leaves has."""
    text = zlib.decompress(packed).decode()
    booster = import_lightgbm().Booster(model_str=text)
    counts = [np.zeros(int(size), np.int64) for size in re.findall(r"(?m)^num_leaves=(\d+)", text)]
    step = max(_LEAVES_AT_ONCE // len(counts), 1)
    for first in range(0, len(rows.labels), step):
        leaves = booster.predict(rows.inputs[first : first + step], pred_leaf=True, num_threads=1)
        for total, own in zip(counts, leaves.reshape(-1, len(counts)).T, strict=True):
            total += np.bincount(own, minlength=len(total))
    return counts
