"""Frames from HDF5 files, which h5py parses.

A dataset's first axis counts frames, and its last two are a plane of pixels. A plane that is one
bitshuffle-LZ4 chunk is read raw, also from behind a virtual dataset. Anything else is read by h5py.
"""

import contextlib
import copy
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

from isokern import _virtual
from isokern._chunk import Chunk, Item
from isokern._native import Device, TruncatedError
from isokern._virtual import Index

SUFFIXES = {".h5", ".hdf5", ".hdf", ".nxs", ".nx5"}
SIGNATURE = b"\x89HDF\r\n\x1a\n"

BITSHUFFLE, LZ4 = 32008, 2
"""The filter's number, and the value of its fifth option that says LZ4 follows the shuffle."""

SLAB_BYTES = 128 << 20
"""The most that is read at once from a chunk of many frames, which h5py decodes whole."""

MOST_OPEN = 64
"""The data files of a virtual dataset that stay open. A series may have more than a process can."""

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
    """Reads the planes of one dataset. With `fills`, one that was never written is no error."""

    def __init__(self, dataset: Any, fills: bool) -> None:
        self.dataset, self._fills = dataset, fills or dataset.is_virtual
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
        if self._is_raw:
            with contextlib.suppress(RuntimeError, OSError, ValueError):
                skipped_filters, data = self._id.read_direct_chunk((*index, 0, 0))
                if not skipped_filters:
                    return Chunk(data, self._shape[-2:], self._dtype)
        self.check(index)
        if not index:
            return np.asarray(self.dataset[()])
        first = index[0] // self._slab_len * self._slab_len
        if self._slab is None or self._slab[0] != first:
            self._slab = None
            self._slab = first, self._read(first)
        return np.asarray(self._slab[1][(index[0] - first, *index[1:])])

    def check(self, index: Index) -> None:
        """Raises if nothing is stored at these leading indices, as after a run was aborted."""
        if any(place >= length for place, length in zip(index, self._shape, strict=False)):
            raise TruncatedError(f"{self.dataset.file.filename} has only {self._shape[0]} frames")
        if not (self._fills or self._is_written(index)):
            raise TruncatedError(f"the frame was never written to {self.dataset.file.filename}")

    def _is_written(self, index: Index) -> bool:
        chunks = self.dataset.chunks
        if chunks is None:
            return bool(self._id.get_storage_size() or not self.dataset.size)
        corners = [range(0, length, step) for length, step in zip(self._shape, chunks, strict=True)]
        for axis, place in enumerate(index):
            corners[axis] = corners[axis][place // chunks[axis] :][:1]
        return any(self._id.get_chunk_info_by_coord(at).size for at in itertools.product(*corners))

    def _read(self, first: int) -> NDArray[Any]:
        try:
            return np.asarray(self.dataset[first : first + self._slab_len])
        except OSError as error:
            if "hdf5plugin" not in sys.modules:
                error.add_note("h5py may lack this dataset's filter: pip install hdf5plugin")
            raise


class Frames:
    """Reads the frames of one dataset, which may be virtual."""

    def __init__(self, dataset: Any, detector: str, fills: bool) -> None:
        self._dataset, self._files, self._detector = dataset, Files(), detector
        self._name = f"{dataset.file.filename}:{dataset.name}"
        self._leading, self._dtype = dataset.shape[:-2], dataset.dtype
        self._own, self._fills = Stored(dataset, fills), fills
        self._sources: dict[tuple[str, str], Stored] = {}
        self._places = _virtual.planes(dataset) if dataset.is_virtual else {}
        self._mappings = (
            _virtual.mappings(dataset) if dataset.is_virtual and not self._places else []
        )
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
            if self._dataset.is_virtual:
                self._check_sources(index)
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

    def _check_sources(self, index: Index) -> None:
        """Raises where HDF5 would give the fill value in place of a frame, or of a part of one."""
        found = [origin for mapping in self._mappings if (origin := mapping.origin(index))]
        if not (found or self._fills):
            raise TruncatedError("the virtual dataset has no source for the frame")
        for source, frame in found:
            stored = self._source(source)
            stored.check(frame if stored.dataset.ndim == self._dataset.ndim else ())

    def _source(self, source: tuple[str, str]) -> Stored:
        if source not in self._sources:
            if len(self._sources) == MOST_OPEN:
                self.close()
            filename, name = source
            file = self._dataset.file
            if filename != ".":
                file = self._files.open(_beside(self._dataset, filename))
            dataset = self._files.follow(file, name)
            self._sources[source] = Stored(dataset, self._fills)
            self._note_detector(dataset)
        return self._sources[source]

    def _note_detector(self, dataset: Any) -> None:
        if "image_nr_low" in dataset.attrs:
            self._detector = "Eiger"
        # Gaps keep the largest value of the type that the detector wrote, or HDF5 clamps it.
        is_converted = dataset.dtype.kind == "u" and dataset.dtype != self._dtype
        if is_converted and re.search("(?<![a-z])eiger", self._detector.lower()):
            integers = [dtype for dtype in (dataset.dtype, self._dtype) if dtype.kind in "iu"]
            self._no_data = min(int(np.iinfo(dtype).max) for dtype in integers)


def _decoded(plane: Plane) -> NDArray[Any]:
    if isinstance(plane, Chunk):
        return Device().decode_bitshuffle(plane.data, plane.shape, plane.dtype)
    return plane


class Part(NamedTuple):
    """One dataset of a series, which is open only while it is counted or read."""

    open: Callable[[Files], Any]
    frames: int
    detector: str
    number: int | None = None
    """Its first frame's number in the run, from 1, if the file says."""


class Lost(NamedTuple):
    """A linked dataset that cannot be opened. Its frames are bad, and may be of unknown number."""

    error: Exception
    name: str
    frames: int | None = None


class Series:
    """The frames of a master file, a data file, a group or a dataset, or of several in turn."""

    def __init__(self, source: Any, fills: bool) -> None:
        sources = source if isinstance(source, list | tuple) else [source]
        self._parts = [part for source in sources for part in _measured(list(_parts(source)))]
        self._fills = fills

    def __len__(self) -> int:
        return sum(map(_length, self._parts))

    def check_range(self, start: int, stop: int | None) -> None:
        """Raises if which frames these are, or their indices, depends on an unknown length."""
        known = 0
        for place, part in enumerate(self._parts):
            if isinstance(part, Lost) and part.frames is None:
                is_last = all(later.frames is None for later in self._parts[place:])
                if start >= 0 and (
                    is_last and start <= known if stop is None else 0 <= stop <= known
                ):
                    return
                part.error.add_note(
                    f"in {part.name}, whose length is unknown, so only the first {known} frames "
                    "can be numbered: choose among those, or pass the data files themselves"
                )
                raise part.error
            known += _length(part)

    def items(self, chosen: range) -> Generator[Item, None, None]:
        first = 0
        for part in self._parts:
            count = _length(part)
            wanted = range(max(chosen.start - first, 0), min(chosen.stop - first, count))
            first += count
            if wanted and isinstance(part, Part):
                with Files() as files:
                    frames = Frames(part.open(files), part.detector, self._fills)
                    files.callback(frames.close)
                    yield from map(frames.item, wanted)
            elif isinstance(part, Lost):
                yield from (Item(copy.copy(part.error), part.name) for _ in wanted)


def _length(part: Part | Lost) -> int:
    return 1 if part.frames is None else part.frames


def _measured(parts: list[Part | Lost]) -> list[Part | Lost]:
    """Gives lost parts the frames that the numbers of their neighbours leave for them."""
    expected: int | None = 1
    lost: dict[int, Lost] = {}
    for place, part in enumerate(parts):
        if isinstance(part, Lost):
            lost[place] = part
            continue
        if expected and part.number and part.number - expected >= len(lost):
            for turn, (at, each) in enumerate(lost.items()):
                parts[at] = each._replace(frames=(part.number - expected + turn) // len(lost))
        expected, lost = part.number and part.number + part.frames, {}
    return parts


def _parts(source: Any) -> Iterator[Part | Lost]:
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
                    dataset = files.follow(group, name)
                    count, low = _count(dataset), dataset.attrs.get("image_nr_low")
            except (OSError, KeyError, TruncatedError) as error:
                yield Lost(error, f"{top.file.filename}:{path}")
            else:
                number = None if low is None else int(np.ravel(low)[0])
                yield Part(functools.partial(member, path), count, detector, number)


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
