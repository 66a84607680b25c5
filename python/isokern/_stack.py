"""What `stack` returns."""

from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from isokern import _results
from isokern._native import Projections


class Stack(_results.Stack):
    """A series' projections, each frame's statistics, and the values that counted.

    It unpacks as `sum, max, frames, min_valid`. `count`, `min`, `mean` and `std` are `None` unless
    the stack was made with `moments=True`.
    """

    _projections: Projections

    @classmethod
    def _of(cls, projections: Projections, frames: list[Any]) -> "Stack":
        stack = cls(projections.read("sum"), projections.read("max"), frames, projections.valid[0])
        stack._projections = projections
        return stack

    @property
    def max_valid(self) -> float | None:
        """The highest value that counted."""
        return self._projections.valid[1]

    @property
    def no_data(self) -> float | None:
        """A value between `min_valid` and `max_valid` that did not count."""
        return self._projections.valid[2]

    @cached_property
    def count(self) -> NDArray[Any] | None:  # type: ignore[override]  # It hides `tuple.count`.
        """How many of each pixel's values counted."""
        return self._moment("count")

    @cached_property
    def min(self) -> NDArray[Any] | None:
        """Each pixel's least value, or the type's highest or NaN where none counted."""
        return self._moment("min")

    @cached_property
    def mean(self) -> NDArray[Any] | None:
        """Each pixel's mean, or NaN where nothing counted."""
        return self._moment("mean")

    @cached_property
    def std(self) -> NDArray[Any] | None:
        """Each pixel's population standard deviation, or NaN where nothing counted."""
        return self._moment("std")

    def merge(self, later: "Stack") -> "Stack":
        """The stack of both series, which had the same options. For integers it is exact."""
        return self._of(self._projections.merged(later._projections), self.frames + later.frames)

    def _moment(self, name: str) -> NDArray[Any] | None:
        return self._projections.read(name) if self._projections.has_moments else None

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self._projections.to_bytes(), self.frames)


def _restore(projections: bytes, frames: list[Any]) -> Stack:
    return Stack._of(Projections(projections), frames)
