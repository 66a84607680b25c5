"""Where the frames of a virtual HDF5 dataset are stored."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

Index = tuple[int, ...]
"""A plane's place along a dataset's leading axes."""


def _h5s() -> Any:
    import h5py

    return h5py.h5s


Place = tuple[tuple[str, str], Callable[[Index], Index]]
"""A source's file and dataset, and how to find the plane in it given its leading axes."""


def planes(dataset: Any) -> dict[Index, Place]:
    """Where each plane of a virtual dataset is stored, or nothing unless all are whole planes."""
    places: dict[Index, Place] = {}
    for mapping in dataset.virtual_sources():
        source = mapping.file_name, mapping.dset_name
        targets = _whole_planes(mapping.vspace, dataset.shape)
        takes_all = mapping.src_space.get_select_type() == _h5s().SEL_ALL
        origins = None if takes_all else _whole_planes(mapping.src_space, dataset.shape)
        if targets is None or "%" in "".join(source) or not (takes_all or origins):
            return {}
        for position, target in enumerate(targets):
            places[target] = source, _finder(origins[position] if origins else position)
    return places


def _finder(origin: Index | int) -> Callable[[Index], Index]:
    """A mapping of a whole dataset stores no shape, so it gives only a plane's position."""

    def find(leading: Index) -> Index:
        if not isinstance(origin, int):
            return origin
        frame, rest = divmod(origin, int(np.prod(leading[1:])))
        return (frame, *map(int, np.unravel_index(rest, leading[1:])))[: len(leading)]

    return find


def _whole_planes(space: Any, shape: Index) -> list[Index] | None:
    """The planes that a selection takes, in order, if it takes only whole ones of this shape."""
    h5s = _h5s()
    if space.get_select_type() == h5s.SEL_ALL:
        return list(np.ndindex(*shape[:-2]))
    if space.get_select_type() != h5s.SEL_HYPERSLABS or not space.is_regular_hyperslab():
        return None
    runs = list(zip(*space.get_regular_hyperslab(), strict=True))
    if any(h5s.UNLIMITED in run for run in runs):
        return None
    axes = [
        [start + turn * stride + offset for turn in range(count) for offset in range(block)]
        for start, stride, count, block in runs
    ]
    if axes[-2:] != [list(range(length)) for length in shape[-2:]]:
        return None
    return list(itertools.product(*axes[:-2]))


class Blocks(NamedTuple):
    """What a selection takes of the first axis: `blocks` that start `stride` apart."""

    start: int
    stride: int
    blocks: int
    block: int

    @classmethod
    def of(cls, space: Any) -> "Blocks":
        h5s = _h5s()
        if space.get_select_type() == h5s.SEL_HYPERSLABS and space.is_regular_hyperslab():
            start, stride, blocks, block = (axes[0] for axes in space.get_regular_hyperslab())
            return cls(start, max(stride, block), blocks, block)
        if space.get_select_type() == h5s.SEL_ALL:
            return cls(0, h5s.UNLIMITED, 1, h5s.UNLIMITED)
        low, high = space.get_select_bounds() or ((0,), (0,))
        return cls(low[0], h5s.UNLIMITED, 1, high[0] + 1 - low[0])


class Mapping(NamedTuple):
    """Which frames of a virtual dataset a source has a share in, and which of its own give it."""

    source: tuple[str, str]
    to: Blocks
    taken: Blocks

    def origin(self, index: Index) -> tuple[tuple[str, str], Index] | None:
        """The source and its frame, if it has a share in this plane's frame."""
        turn, offset = divmod(index[0] - self.to.start, self.to.stride) if index else (0, 0)
        if not (0 <= turn < self.to.blocks and offset < self.to.block):
            return None
        # In a name, %b is the number of the block, each of which then has a source of its own.
        pieces = [name.split("%%") for name in self.source]
        file, name = ("%".join(part.replace("%b", str(turn)) for part in parts) for parts in pieces)
        if not any("%b" in part for parts in pieces for part in parts):
            offset += turn * self.to.block
        turn, offset = divmod(offset, self.taken.block)
        return (file, name), (self.taken.start + turn * self.taken.stride + offset,)[: len(index)]


def mappings(dataset: Any) -> list[Mapping]:
    return [
        Mapping((each.file_name, each.dset_name), Blocks.of(each.vspace), Blocks.of(each.src_space))
        for each in dataset.virtual_sources()
    ]
