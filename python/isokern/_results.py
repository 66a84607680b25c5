"""The records that calls return."""

from typing import Any, Generic, NamedTuple, TypeVar

from numpy.typing import NDArray

from isokern._native import Header

Position = int | tuple[int, ...]
"""What indexes an array: an integer in one dimension, and otherwise a tuple."""

Pixels = TypeVar("Pixels")


class Extrema(NamedTuple):
    """The least and the greatest element, and the first position of each."""

    min: float
    max: float
    argmin: Position
    argmax: Position


class Stats(NamedTuple):
    """The statistics of the elements that count. With none, `mean` and `std` are NaN."""

    count: int  # type: ignore[assignment]  # It hides `tuple.count`.
    sum: float
    mean: float
    std: float
    min: float | None = None
    max: float | None = None
    argmin: Position | None = None
    argmax: Position | None = None


class GroupStats(NamedTuple, Generic[Pixels]):
    """The statistics of each lane or label, as arrays of one shape.

    Where nothing counts, `mean` and `std` are NaN, and the extrema are NaN or, for integers, 0.
    """

    count: Pixels  # type: ignore[assignment]  # It hides `tuple.count`.
    sum: Pixels
    mean: Pixels
    std: Pixels
    min: Pixels
    max: Pixels


class Histogram(NamedTuple):
    """The count of each bin, and the bins' edges, of which there is one more."""

    counts: NDArray[Any]
    edges: NDArray[Any]


class Mode(NamedTuple):
    """The commonest value, and how often it occurs."""

    value: int
    count: int  # type: ignore[assignment]  # It hides `tuple.count`.


class Image(NamedTuple, Generic[Pixels]):
    """An array of a CBF file, and the file's header."""

    data: Pixels
    header: Header


class Stack(NamedTuple):
    """A series' 64-bit sum and its maximum, each frame's statistics, and the lower limit used."""

    sum: NDArray[Any]
    max: NDArray[Any]
    frames: list[Stats | Exception]
    min_valid: float | None


class Info(NamedTuple):
    """A device's name, limits and float guarantees. Sizes are in bytes."""

    name: str
    driver: str
    kind: str
    compute_units: int
    memory: int | None
    max_allocation: int | None
    supports_f64: bool
    flushes_subnormals: bool
