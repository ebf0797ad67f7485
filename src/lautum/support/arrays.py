"""The array type of the numerical code."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
