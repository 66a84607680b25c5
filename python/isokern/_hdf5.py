"""Frames from HDF5 files, which h5py parses.

A dataset's first axis counts frames, and its last two are a plane of pixels. A plane that is one
bitshuffle-LZ4 chunk is read raw, also from behind a virtual dataset. Anything else is read by h5py.
"""

import contextlib
import errno
import functools
import itertools
import os
import posixpath
import re
import sys
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from isokern._chunk import Chunk, Item
from isokern._native import Device, TruncatedError

SUFFIXES = {".h5", ".hdf5", ".hdf", ".nxs", ".nx5"}
SIGNATURE = b"\x89HDF\r\n\x1a\n"

BITSHUFFLE, LZ4 = 32008, 2
"""The filter's number, and the value of its fifth option that says LZ4 follows the shuffle."""

SLAB_BYTES = 128 << 20
"""The most that is read at once from a chunk of many frames, which h5py decodes whole."""

MOST_OPEN = 64
"""The data files of a virtual dataset that stay open. A series may have more than a process can."""

Index = tuple[int, ...]
"""A plane's place along a dataset's leading axes."""

Plane = Chunk | NDArray[Any]


def is_source(source: Any) -> bool:
    """Whether this is an HDF5 file, group or dataset, or a list of those."""
    if isinstance(source, list | tuple):
        return len(source) > 0 and all(_is_object(part) or _has_suffix(part) for part in source)
    if isinstance(source, str | os.PathLike) and os.path.isfile(source):
        with open(source, "rb") as file:
            return file.read(len(SIGNATURE)) == SIGNATURE or _has_suffix(source)
    return _is_object(source) or _has_suffix(source)


def _is_object(source: Any) -> bool:
    h5py = sys.modules.get("h5py")
    return h5py is not None and isinstance(source, h5py.Dataset | h5py.Group)


def _has_suffix(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in SUFFIXES


def _h5py() -> Any:
    try:
        import h5py
    except ImportError as error:
        raise ImportError("reading HDF5 needs h5py: pip install 'isokern[hdf5]'") from error
    # Importing it gives h5py the filters that isokern does not decode.
    with contextlib.suppress(ImportError):
        import hdf5plugin  # noqa: F401
    return h5py


class Files(contextlib.ExitStack):
    """The files that a series has opened, each once."""

    def __init__(self) -> None:
        super().__init__()
        self._open: dict[str, Any] = {}

    def open(self, path: str) -> Any:
        if path not in self._open:
            if not os.path.exists(path):
                raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
            try:
                self._open[path] = self.enter_context(_h5py().File(path, "r"))
            except OSError as error:
                if "truncated file" in str(error) or os.path.getsize(path) == 0:
                    raise TruncatedError(f"{path} is cut short: {error}") from error
                raise
        return self._open[path]

    def close(self) -> None:
        self._open.clear()
        super().close()

    def follow(self, group: Any, name: str) -> Any:
        """A member of a group. If it is a link to a file that is missing, the error names that."""
        link = group.get(name, getlink=True)
        if not isinstance(link, _h5py().ExternalLink):
            return group[name]
        member = group.get(name)
        if member is None:
            return self.open(_beside(group, link.filename))[link.path]
        # HDF5 has opened the other file, and holds it for as long as this member.
        self.callback(member.id.close)
        return member


def _beside(member: Any, filename: str) -> str:
    """The file that a link names. As in HDF5, it may have moved with the link's own file."""
    folder = os.path.dirname(member.file.filename)
    places = [os.path.join(folder, filename), os.path.join(folder, os.path.basename(filename))]
    return next(filter(os.path.exists, [*places, filename]), places[0])


class Stored:
    """Reads the planes of one dataset."""

    def __init__(self, dataset: Any) -> None:
        self.dataset = dataset
        self._id, self._shape, self._dtype = dataset.id, dataset.shape, dataset.dtype
        options = self._id.get_create_plist()
        filters = [options.get_filter(index) for index in range(options.get_nfilters())]
        self._is_raw = (
            [(number, values[4:5]) for number, _, values, _ in filters] == [(BITSHUFFLE, (LZ4,))]
            and dataset.chunks == (1,) * (dataset.ndim - 2) + dataset.shape[-2:]
            and dataset.dtype.isnative
            and dataset.dtype.kind in "iuf"
        )
        frame_bytes = self._dtype.itemsize * int(np.prod(self._shape[1:]))
        self._slab_len = min((dataset.chunks or (1,))[0], max(SLAB_BYTES // max(frame_bytes, 1), 1))
        self._slab: tuple[int, NDArray[Any]] | None = None

    def plane(self, index: Index) -> Plane:
        if any(place >= length for place, length in zip(index, self._shape, strict=False)):
            raise TruncatedError(f"{self.dataset.file.filename} has only {self._shape[0]} frames")
        if self._is_raw:
            # A chunk that was never written holds the fill value, which h5py knows.
            with contextlib.suppress(RuntimeError, OSError, ValueError):
                skipped_filters, data = self._id.read_direct_chunk((*index, 0, 0))
                if not skipped_filters:
                    return Chunk(data, self._shape[-2:], self._dtype)
        if not index:
            return np.asarray(self.dataset[()])
        first = index[0] // self._slab_len * self._slab_len
        if self._slab is None or self._slab[0] != first:
            self._slab = None
            self._slab = first, self._read(first)
        return np.asarray(self._slab[1][(index[0] - first, *index[1:])])

    def _read(self, first: int) -> NDArray[Any]:
        try:
            return np.asarray(self.dataset[first : first + self._slab_len])
        except OSError as error:
            if "hdf5plugin" not in sys.modules:
                error.add_note("h5py may lack this dataset's filter: pip install hdf5plugin")
            raise


class Frames:
    """Reads the frames of one dataset, which may be virtual."""

    def __init__(self, dataset: Any, detector: str) -> None:
        self._dataset, self._files, self._detector = dataset, Files(), detector
        self._name = f"{dataset.file.filename}:{dataset.name}"
        self._leading, self._dtype = dataset.shape[:-2], dataset.dtype
        self._own = Stored(dataset)
        self._sources: dict[tuple[str, str], Stored] = {}
        self._places = _virtual_planes(dataset) if dataset.is_virtual else {}
        self._no_data: int | None = None
        self._note_detector(dataset)

    def close(self) -> None:
        self._sources.clear()
        self._files.close()

    def item(self, frame: int) -> Item:
        name = f"frame {frame} of {self._name}"
        try:
            channels = itertools.product(*map(range, self._leading[1:]))
            planes = [self._plane((frame, *rest)[: len(self._leading)]) for rest in channels]
            if len(planes) > 1:
                pixels = np.stack([_decoded(plane) for plane in planes])
                planes = [pixels.reshape(*self._leading[1:], *pixels.shape[1:])]
        except (OSError, KeyError, ValueError) as error:
            return Item(error, name)
        whole = planes[0]
        if isinstance(whole, Chunk):
            whole = whole._replace(detector=self._detector)
        return Item(whole, name, self._detector, self._no_data)

    def _plane(self, index: Index) -> Plane:
        if index not in self._places:
            return self._own.plane(index)
        source, position = self._places[index]
        stored = self._source(source)
        if stored.dataset.shape[-2:] != self._dataset.shape[-2:]:
            return self._own.plane(index)
        plane = stored.plane(position(stored.dataset.shape[:-2]))
        if plane.dtype == self._dtype:
            return plane
        if np.can_cast(np.dtype(plane.dtype), self._dtype):
            return _decoded(plane).astype(self._dtype)
        return self._own.plane(index)

    def _source(self, source: tuple[str, str]) -> Stored:
        if source not in self._sources:
            if len(self._sources) == MOST_OPEN:
                self.close()
            filename, name = source
            file = self._dataset.file
            if filename != ".":
                file = self._files.open(_beside(self._dataset, filename))
            dataset = self._files.follow(file, name)
            self._sources[source] = Stored(dataset)
            self._note_detector(dataset)
        return self._sources[source]

    def _note_detector(self, dataset: Any) -> None:
        if "image_nr_low" in dataset.attrs:
            self._detector = "Eiger"
        # Gaps keep the largest value of the type that the detector wrote.
        is_widened = dataset.dtype.kind == "u" and dataset.dtype != self._dtype
        if is_widened and "eiger" in self._detector.lower():
            self._no_data = int(np.iinfo(dataset.dtype).max)


def _decoded(plane: Plane) -> NDArray[Any]:
    if isinstance(plane, Chunk):
        return Device().decode_bitshuffle(plane.data, plane.shape, plane.dtype)
    return plane


Place = tuple[tuple[str, str], Callable[[Index], Index]]
"""A source's file and dataset, and how to find the plane in it given its leading axes."""


def _virtual_planes(dataset: Any) -> dict[Index, Place]:
    """Where each plane of a virtual dataset is stored, or nothing unless all are whole planes."""
    places: dict[Index, Place] = {}
    for mapping in dataset.virtual_sources():
        source = mapping.file_name, mapping.dset_name
        targets = _whole_planes(mapping.vspace, dataset.shape)
        takes_all = mapping.src_space.get_select_type() == _h5py().h5s.SEL_ALL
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
    h5s = _h5py().h5s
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


class Part(NamedTuple):
    """One dataset of a series, which is open only while it is counted or read."""

    open: Callable[[Files], Any]
    frames: int
    detector: str


class Series:
    """The frames of a master file, a data file, a group or a dataset, or of several in turn."""

    def __init__(self, source: Any) -> None:
        sources = source if isinstance(source, list | tuple) else [source]
        self._parts = [part for source in sources for part in _parts(source)]

    def __len__(self) -> int:
        return sum(part.frames if isinstance(part, Part) else 1 for part in self._parts)

    def items(self, chosen: range) -> Generator[Item, None, None]:
        first = 0
        for part in self._parts:
            count = part.frames if isinstance(part, Part) else 1
            wanted = range(max(chosen.start - first, 0), min(chosen.stop - first, count))
            first += count
            if wanted and isinstance(part, Part):
                with Files() as files:
                    frames = Frames(part.open(files), part.detector)
                    files.callback(frames.close)
                    yield from map(frames.item, wanted)
            elif wanted and isinstance(part, Item):
                yield part


def _parts(source: Any) -> Iterator[Part | Item]:
    def root(files: Files) -> Any:
        return source if _is_object(source) else files.open(os.fsdecode(source))

    def member(path: str, files: Files) -> Any:
        return files.follow(root(files), path)

    with Files() as held:
        top = root(held)
        detector = _detector(top.file)
        if isinstance(top, _h5py().Dataset):
            yield Part(root, _count(top), detector)
            return
        group, names = _data(top)
        for name in names:
            path = posixpath.join(group.name, name)
            try:
                with Files() as files:
                    count = _count(files.follow(group, name))
            except (OSError, KeyError, TruncatedError) as error:
                # Nothing says how many frames it holds, so it counts as one that is bad.
                yield Item(error, f"{top.file.filename}:{path}")
            else:
                yield Part(functools.partial(member, path), count, detector)


def _count(dataset: Any) -> int:
    if not isinstance(dataset, _h5py().Dataset) or dataset.ndim < 2:
        raise ValueError(f"{dataset} holds no frames")
    return int(dataset.shape[0]) if dataset.ndim > 2 else 1


def _text(value: Any) -> str:
    value = np.ravel(value)[0] if np.size(value) else ""
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _members(group: Any, nexus_class: str) -> list[Any]:
    members = (group.get(name) for name in group)
    groups = (member for member in members if isinstance(member, _h5py().Group))
    return [group for group in groups if _text(group.attrs.get("NX_class", "")) == nexus_class]


def _detector(file: Any) -> str:
    """What the file's `NXdetector` calls itself."""
    return " ".join(
        _text(detector["description"][()])
        for entry in _members(file, "NXentry")
        for instrument in _members(entry, "NXinstrument")
        for detector in _members(instrument, "NXdetector")
        if "description" in detector
    )


def _data(source: Any) -> tuple[Any, list[str]]:
    """The group that holds the frames, and the names of its datasets in their order."""
    entries = [source, *_members(source, "NXentry")]
    marked = [group for entry in entries for group in _members(entry, "NXdata")]
    for group in [source.get("entry/data"), source.get("data"), *marked, source]:
        if not isinstance(group, _h5py().Group):
            continue
        names = list(group)
        numbered = sorted(name for name in names if re.fullmatch(r"data_\d{6}", name))
        signal = _text(group.attrs.get("signal", "data"))
        # A virtual dataset beside the numbered links gives their frames' true order.
        if signal in names and signal not in numbered:
            return group, [signal]
        if numbered:
            return group, numbered
    raise ValueError(
        f"{source.file.filename} has no /entry/data/data or /entry/data/data_000001: "
        "open it with h5py, and pass the dataset"
    )
