"""What `stack` and `read_frames` take, and its way to the native loader."""

import contextlib
import contextvars
import itertools
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence, Sized
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from isokern import _hdf5
from isokern._chunk import Chunk, Item

if TYPE_CHECKING:
    from isokern._native import Feeder

STOP_SECONDS, INTERRUPTED_SECONDS = 0.2, 0.02
"""How long a source that was stopped early gets to close its files, and how long after Ctrl-C."""


class Callbacks(NamedTuple):
    """What becomes of each frame's result."""

    skip_bad: bool = False
    on_frame: Callable[[int, Any], object] | None = None
    progress: Callable[[int, int | None], object] | None = None


class Run:
    """One pass over a range of a source.

    Frames that are all in memory are `arrays`, or one `batch`, which native code reads where they
    are. Any other source is iterated by a thread, so that waiting for one frame never holds back
    the results of earlier ones, nor Ctrl-C.

    A run that `collects` its frames into one array must know their number, so it lists a generator.
    """

    def __init__(
        self, source: Any, start: int, stop: int | None, callbacks: Callbacks, collects: bool
    ) -> None:
        self.batch: Any = None
        self.arrays: Sequence[Any] | None = None
        self.results: list[Any] = []
        self._callbacks = callbacks
        self._names: deque[tuple[str | None, Exception | None]] = deque()
        self._thread: threading.Thread | None = None
        self._failure: BaseException | None = None
        self._items: Generator[Item, None, None] = (item for item in list[Item]())
        self.total: int | None = None

        if _hdf5.is_source(source):
            series = _hdf5.Series(source, fills=collects)
            series.check_range(start, stop)
            self._items = series.items(self._select(len(series), start, stop))
        elif isinstance(source, str | bytes | os.PathLike | Chunk):
            raise TypeError(
                "a series is several paths, such as `sorted(glob.glob(pattern))` gives, or an HDF5 "
                f"file, or several arrays or chunks, not just {source!r:.200}"
            )
        elif _is_array(source):
            if len(source.shape) < 3:
                raise ValueError(
                    f"an array of frames has 3 or more dimensions, not shape {tuple(source.shape)}"
                )
            self.batch = source
            self._select(source.shape[0], start, stop)
        elif isinstance(source, list | tuple) and source and all(map(_is_array, source)):
            self._select(len(source), start, stop)
            self.arrays = source[start:stop]
        else:
            lists = collects
            if callbacks.progress and not callbacks.on_frame and not isinstance(source, Sized):
                # Paths, such as `Path.glob` gives, are cheap to list, and give a bar its total.
                rest = iter(source)
                head = list(itertools.islice(rest, 1))
                source = itertools.chain(head, rest)
                lists = all(isinstance(item, str | os.PathLike) for item in head)
            if lists and not isinstance(source, Sized):
                last = stop if start >= 0 and (stop or 0) >= 0 else None
                source = [_kept(item) for item in _slice(source, 0, last)]
            if isinstance(source, Sized):
                chosen = self._select(len(source), start, stop)
                start, stop = chosen.start, chosen.stop
            self.first = start
            self._items = (Item(frame) for frame in _slice(source, start, stop))

    def _select(self, count: int, start: int, stop: int | None) -> range:
        chosen = range(count)[start:stop]
        self.first, self.total = chosen.start, len(chosen)
        return chosen

    def feed(self, feeder: "Feeder") -> None:
        """Starts handing the frames to the native loader."""
        context = contextvars.copy_context()
        thread = threading.Thread(
            target=context.run, args=(self._feed, feeder), name="isokern-source", daemon=True
        )
        thread.start()
        self._thread = thread

    def _feed(self, feeder: "Feeder") -> None:
        try:
            with contextlib.closing(self._items) as items:
                for item in items:
                    if not self._put(feeder, item):
                        break
        except BaseException as failure:
            self._failure = failure
        finally:
            feeder.close()

    def _put(self, feeder: "Feeder", item: Item) -> bool:
        frame, name = item.frame, item.name
        if isinstance(frame, str | os.PathLike):
            name = os.fsdecode(frame)
        self._names.append((name, frame if isinstance(frame, Exception) else None))
        if isinstance(frame, Exception):
            return feeder.put_error()
        if isinstance(frame, str | os.PathLike):
            return feeder.put_file(os.fsdecode(frame))
        if isinstance(frame, Chunk):
            data, shape, dtype, detector = frame
            return feeder.put_chunk(bytes(data), shape, dtype, detector, item.no_data)
        if isinstance(frame, bytes | bytearray | memoryview):
            raise TypeError("give compressed bytes as `isokern.Chunk(data, shape, dtype)`")
        return feeder.put_array(frame, item.detector, item.no_data)

    def report(self, results: Iterable[Any]) -> None:
        """Takes the next frames' statistics or errors, and raises what must end the series."""
        skip_bad, on_frame, progress = self._callbacks
        for result in results:
            index = self.first + len(self.results)
            name, error = self._names.popleft() if self._names else (None, None)
            result = error or result
            if isinstance(result, Exception):
                result.add_note(f"in {name or f'frame {index}'}")
                if not skip_bad:
                    raise result
            self.results.append(result)
            if on_frame:
                on_frame(index, result)
            if progress:
                progress(len(self.results), self.total)

    def close(self, error: BaseException | None) -> None:
        """Lets go of the source. If the frames ended because it failed, raises its exception."""
        if self._thread:
            is_interrupt = isinstance(error, KeyboardInterrupt)
            self._thread.join(INTERRUPTED_SECONDS if is_interrupt else STOP_SECONDS)
        if error is None and self._failure:
            raise self._failure


def _is_array(candidate: Any) -> bool:
    """Whether this is an array of numbers, and not a NumPy array of paths, or a chunk."""
    if isinstance(candidate, np.ndarray):
        return candidate.dtype.kind not in "OSU"
    return hasattr(candidate, "__dlpack__") and hasattr(candidate, "shape")


def _kept(frame: Any) -> Any:
    """A frame that stays as it is, though its source may reuse the memory for the next."""
    if isinstance(frame, Chunk):
        return frame._replace(data=bytes(frame.data))
    return frame.copy() if isinstance(frame, np.ndarray) else frame


def _slice(source: Iterable[Any], start: int, stop: int | None) -> Iterator[Any]:
    if start < 0:
        raise ValueError(f"a source with no length cannot start at frame {start}")
    if stop is not None and stop < 0:
        raise ValueError(f"a source with no length cannot stop at frame {stop}")
    return itertools.islice(source, start, stop)
