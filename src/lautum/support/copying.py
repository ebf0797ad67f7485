"""Whole copies of objects whose pickles leave things out."""

from copy import deepcopy
from typing import Any, Self


class CopiedWhole:
    """A mixin that copies every attribute. Otherwise `copy` would use `__getstate__`."""

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        other = object.__new__(type(self))
        memo[id(self)] = other
        vars(other).update(deepcopy(vars(self), memo))
        return other
