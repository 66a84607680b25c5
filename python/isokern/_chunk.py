"""A compressed frame, and what a source knows about any frame."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from numpy.typing import DTypeLike


class Chunk(NamedTuple):
    """A frame as one bitshuffle-LZ4 chunk, for `stack` and `read_frames`.

    `detector` is its name, such as "Eiger", from which come the values that mark gaps.
    """

    data: bytes | bytearray | memoryview
    shape: Sequence[int]
    dtype: DTypeLike
    detector: str = ""


class Item(NamedTuple):
    """A path, an array, a chunk or the exception of a frame that could not be read."""

    frame: Any
    name: str | None = None
    detector: str = ""
    no_data: int | None = None
