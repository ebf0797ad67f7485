"""Values as JSON and raw arrays, and back. Only the types named here or in a `Record` exist.

None, booleans, whole and finite numbers, texts and lists are plain JSON. Anything else is an
object with one key, its type's name. A file can thus name a type, but never a module or a function.

    tuple, dict      a list; an object
    pairs            a list of keys with their values, for a dict whose keys are not all texts
    array            dtype (such as "<f8"), shape, order ("C" or "F"), and offset into the arrays
    texts, objects   a list, for an array of texts or of other plain values
    frame            columns, a list of [name, values] pairs; and index, such a pair or null
    float64, int32   a NumPy number; likewise for the other sizes
    float, decimal, date, datetime, timestamp, bytes   a text, such as "nan"; bytes in hexadecimal
    random_state     the state of a NumPy RandomState
    a Record's name  an object of its fields; trees are in LightGBM's text format
"""

import datetime
import decimal
import math
import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from lautum.storage.records import Record, Stored, require

_DTYPE = re.compile(r"\|b1|\|[iu]1|<[iuf][248]|<[Mm]8\[[a-zA-Z]{1,2}\]")
_NUMPY_SCALARS = {
    name: np.dtype(name).type
    for kind, sizes in (("int", (8, 16, 32, 64)), ("uint", (8, 16, 32, 64)), ("float", (32, 64)))
    for name in (f"{kind}{size}" for size in sizes)
}
# What else a class or a domain may be: its type, and how it is written and read as text.
_AS_TEXT: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "float": (float, repr, float),
    "decimal": (decimal.Decimal, str, decimal.Decimal),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "date": (datetime.date, str, datetime.date.fromisoformat),
    "datetime": (datetime.datetime, str, datetime.datetime.fromisoformat),
    "timestamp": (pd.Timestamp, str, pd.Timestamp),
}


class Unstorable(TypeError):
    """A value of a type that no file may hold. The message names the type."""


class Writer:
    """Turns values into JSON types, and collects their arrays' bytes in order."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._records = list(records)
        self.arrays: list[bytes] = []
        self._offset = 0

    def write(self, value: Any) -> Any:
        """Return the value as JSON types. Raise Unstorable for a type that no file may hold."""
        kind = type(value)
        if kind in (np.bool_, np.str_):
            return value.item()
        if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
            return value
        if kind is list:
            return [self.write(item) for item in value]
        if kind is tuple:
            return {"tuple": self.write(list(value))}
        if kind is dict and all(isinstance(key, str) for key in value):
            return {"dict": {key: self.write(item) for key, item in value.items()}}
        # JSON's keys can only be texts.
        if kind is dict and all(map(pd.api.types.is_scalar, value)):
            return {"pairs": self.write([list(pair) for pair in value.items()])}
        if kind is np.ndarray:
            return self._array(value)
        if kind is pd.DataFrame:
            return {"frame": self._frame(value)}
        if kind is np.random.RandomState:
            return {"random_state": self.write(value.get_state())}
        for record in self._records:
            if kind is record.type or isinstance(value, record.standing_for):
                kept = record.scrub(value)
                fields = {key: getattr(kept, name) for key, name in record.fields.items()}
                return {record.name: {key: self.write(item) for key, item in fields.items()}}
        if isinstance(value, np.generic) and value.dtype.name in _NUMPY_SCALARS:
            return {value.dtype.name: self.write(value.item())}
        for name, (own, as_text, _) in _AS_TEXT.items():
            if kind is own:
                return {name: as_text(value)}
        raise Unstorable(kind.__name__)

    def _array(self, values: np.ndarray) -> dict[str, Any]:
        """Return an array's JSON: its texts or objects, or else the place of its added bytes."""
        if values.dtype.kind in "OU" and values.ndim == 1:
            return {"objects" if values.dtype == object else "texts": self.write(values.tolist())}
        dtype = values.dtype.newbyteorder("<")
        if not _DTYPE.fullmatch(dtype.str):
            raise Unstorable(f"array of {values.dtype}")
        # The order is kept, because it decides the last digit of a product.
        order: Any = "F" if values.flags.f_contiguous and not values.flags.c_contiguous else "C"
        self.arrays.append(values.astype(dtype, copy=False).tobytes(order))
        place = {"dtype": dtype.str, "shape": values.shape, "order": order, "offset": self._offset}
        self._offset += len(self.arrays[-1])
        return {"array": place}

    def _frame(self, frame: pd.DataFrame) -> dict[str, Any]:
        numbered = frame.index.name is None and frame.index.equals(pd.RangeIndex(len(frame)))
        return {
            "index": None if numbered else self._series(frame.index),
            "columns": [self._series(series) for _, series in frame.items()],
        }

    def _series(self, series: pd.Series | pd.Index) -> Any:
        """Return [name, values] as JSON. For a pandas dtype, the values are a plain list."""
        plain = isinstance(series.dtype, np.dtype)
        return self.write([series.name, np.asarray(series) if plain else series.tolist()])


class Reader:
    """Turns JSON types and arrays' bytes back into values, with each record as a `Stored`.

    Arrays must follow one another, so that none is read twice or hidden.
    """

    def __init__(self, arrays: memoryview, check: Callable[[Stored], Stored]) -> None:
        self._check = check
        self._arrays = arrays
        self._offset = 0

    def read_all(self, node: Any) -> Any:
        """Return the value of a whole document, which must use every byte of the arrays."""
        value = self._read(node)
        require(self._offset == len(self._arrays), "it holds bytes that belong to no array")
        return value

    def _read(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self._read(item) for item in node]
        if not isinstance(node, dict):
            return node
        require(len(node) == 1, "a value does not name its type")
        ((name, body),) = node.items()
        if name in ("tuple", "objects", "texts"):
            return _sequence(name, self._read(_of(body, list)))
        if name == "pairs":
            return _mapping(self._read(_of(body, list)))
        if name == "array":
            return self._array(**body)
        if name == "frame":
            return self._frame(**body)
        if name == "random_state":
            return _random_state(self._read(body))
        if name in _NUMPY_SCALARS:
            return _NUMPY_SCALARS[name](_of(self._read(body), int | float))
        if name in _AS_TEXT:
            return _AS_TEXT[name][2](_of(body, str))
        values = {key: self._read(item) for key, item in _of(body, dict).items()}
        return values if name == "dict" else self._check(Stored(name, values))

    def _array(self, dtype: str, shape: list[int], order: Any, offset: int) -> np.ndarray:
        require(_DTYPE.fullmatch(dtype) and order in ("C", "F"), "an array has an unknown type")
        lengths = len(shape) <= 8 and all(type(n) is int and 0 <= n < 2**31 for n in shape)
        require(lengths, "an array has an impossible shape")
        end = self._offset + math.prod(shape) * np.dtype(dtype).itemsize
        require(offset == self._offset and end <= len(self._arrays), "an array is out of place")
        flat = np.frombuffer(self._arrays[self._offset : end], dtype)
        self._offset = end
        return flat.astype(flat.dtype.newbyteorder("=")).reshape(shape, order=order)

    def _frame(self, index: Any, columns: list[Any]) -> pd.DataFrame:
        labels = None if index is None else self._series(index)
        every = [self._series(column) for column in columns]
        lengths = {len(series) for series in (*every, labels) if series is not None}
        require(len(lengths) <= 1, "a table's columns differ in length")
        frame = pd.DataFrame({series.name: series for series in every})
        named = all(isinstance(series.name, str) for series in every)
        require(named and frame.shape[1] == len(every), "a table's columns lack distinct names")
        return frame if labels is None else frame.set_axis(pd.Index(labels, dtype=labels.dtype))

    def _series(self, node: Any) -> pd.Series:
        name, values = self._read(node)
        return pd.Series(
            _of(values, list | np.ndarray), name=name, dtype=getattr(values, "dtype", None)
        )


def _sequence(name: str, items: list[Any]) -> Any:
    """Return the items as a tuple, an array of objects or an array of texts, as `name` says."""
    if name == "tuple":
        return tuple(items)
    if name == "objects":
        return np.fromiter(items, dtype=object, count=len(items))
    # NumPy pads every text to the longest.
    padded = len(items) * max((len(_of(item, str)) for item in items), default=0)
    require(padded <= 2**24, "an array of texts is too large")
    return np.array(items, dtype=str)


def _mapping(pairs: list[Any]) -> dict[Any, Any]:
    plain = all(len(_of(pair, list)) == 2 and pd.api.types.is_scalar(pair[0]) for pair in pairs)
    require(plain, "a mapping's keys are not plain values")
    return dict(pairs)


def _random_state(state: Any) -> np.random.RandomState:
    require(0 <= _of(state, tuple)[2] <= len(state[1]) == 624, "a random state is impossible")
    generator = np.random.RandomState(0)
    generator.set_state(state)
    return generator


def _of(value: Any, kind: Any) -> Any:
    """Return the value, which must be an instance of `kind`."""
    require(isinstance(value, kind), "a value is not of the type that it names")
    return value
