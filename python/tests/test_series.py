import itertools
import pickle
import signal
import threading
import time
from pathlib import Path

import isokern
import numpy as np
import pytest


def reusing_one_array(frames):
    frame = np.empty_like(frames[0])
    for values in frames:
        frame[...] = values
        yield frame


def chunks_of(frames):
    for frame in frames:
        yield isokern.Chunk(isokern.encode_bitshuffle(frame), frame.shape, frame.dtype)


SOURCES = {
    "paths": lambda device, frames, paths: paths,
    "a generator of paths": lambda device, frames, paths: map(Path, paths),
    "one array": lambda device, frames, paths: np.asfortranarray(frames),
    "a list of arrays": lambda device, frames, paths: list(frames),
    "a reused array": lambda device, frames, paths: reusing_one_array(frames),
    "chunks": lambda device, frames, paths: chunks_of(frames),
    "one buffer": lambda device, frames, paths: device.upload(frames),
    "a list of buffers": lambda device, frames, paths: [device.upload(frame) for frame in frames],
}


@pytest.mark.parametrize("kind", SOURCES)
def test_every_source_gives_numpys_moments_under_a_mask(device, series, rng, kind):
    frames, paths = series
    include = rng.random(frames.shape[1:]) < 0.9
    source = SOURCES[kind](device, frames, paths)
    stack = device.stack(source, include=include, moments=True, min_valid=0, start=2, stop=19)
    counted = np.ma.masked_where((frames < 0) | ~include, frames)[2:19]
    assert np.array_equal(stack.sum, counted.sum(axis=0).filled(0))
    assert np.array_equal(stack.count, counted.count(axis=0))
    assert np.array_equal(stack.min, counted.min(axis=0).filled(2**31 - 1))
    np.testing.assert_allclose(stack.mean, counted.mean(axis=0).filled(np.nan), rtol=1e-14)
    np.testing.assert_allclose(stack.std, counted.std(axis=0).filled(np.nan), rtol=1e-13)
    assert stack.frames == [isokern.stats(f, include=include, min_valid=0) for f in frames[2:19]]


@pytest.mark.parametrize("kind", SOURCES)
def test_a_range_of_every_source_can_be_read(device, series, kind):
    frames, paths = series
    read = device.read_frames(SOURCES[kind](device, frames, paths), 3, -1)
    assert np.array_equal(read.numpy() if "buffer" in kind else read, frames[3:-1])


def test_frames_are_read_into_a_buffer_or_a_view(device, series):
    frames, paths = series
    assert np.array_equal(device.read_frames(paths, resident=True).numpy(), frames)
    out = np.zeros(frames.shape[::-1], np.int32).T
    assert device.read_frames(paths, out=out) is out
    assert np.array_equal(out, frames)
    with pytest.raises(ValueError, match=r"shape \[20, 31, 47\], but shape \[2, 31, 47\]"):
        device.read_frames(paths, 0, 2, out=out)


def test_pickled_halves_merge_to_the_whole(series):
    _, paths = series
    whole = isokern.stack(paths, moments=True)
    halves = [isokern.stack(part, moments=True) for part in (paths[:7], paths[7:])]
    first, later = pickle.loads(pickle.dumps(halves))
    merged = first.merge(later)
    for name in ["sum", "max", "count", "min", "mean", "std"]:
        assert np.array_equal(getattr(merged, name), getattr(whole, name), equal_nan=True)
    assert (merged.frames, len(first.frames)) == (whole.frames, 7)
    with pytest.raises(ValueError, match="moments false"):
        first.merge(isokern.stack(paths))


def test_a_stack_unpacks_as_four_and_has_no_moments_unasked(series):
    stack = isokern.stack(series[1])
    _, _, frames, min_valid = stack
    assert (len(frames), min_valid, stack.max_valid, stack.mean) == (20, 0, None, None)


def test_a_frame_is_reported_before_the_next_exists(series):
    reported, threads = threading.Semaphore(0), set()

    def arriving():
        for path in series[1]:
            yield path
            assert reported.acquire(timeout=30)

    def on_frame(index, stats):
        threads.add(threading.current_thread())
        reported.release()

    assert len(isokern.stack(arriving(), on_frame=on_frame).frames) == 20
    assert threads == {threading.current_thread()}


def test_an_endless_source_is_taken_lazily(series):
    taken = itertools.count()
    with pytest.raises(ZeroDivisionError):
        isokern.stack((series[1][0] for _ in taken), on_frame=lambda index, stats: 1 / (3 - index))
    assert next(taken) < 100


def test_a_sources_exception_comes_after_its_frames(series):
    def failing():
        yield from series[1][:3]
        raise ConnectionError

    seen = []
    with pytest.raises(ConnectionError):
        isokern.stack(failing(), on_frame=lambda index, stats: seen.append(index))
    assert seen == [0, 1, 2]


def test_ctrl_c_ends_the_wait_for_a_blocked_source(series):
    release = threading.Event()

    def blocked():
        signal.raise_signal(signal.SIGINT)
        release.wait(60)
        yield series[1][0]

    with pytest.raises(KeyboardInterrupt):
        isokern.stack(blocked())
    assert any(thread.name == "isokern-source" for thread in threading.enumerate())
    release.set()


def test_a_half_written_file_is_told_from_a_corrupt_one(series):
    _, paths = series
    whole = Path(paths[1]).read_bytes()
    at = whole.index(b"\x0c\x1a\x04\xd5") + 100
    Path(paths[1]).write_bytes(whole[:at])
    Path(paths[2]).write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
    Path(paths[3]).write_bytes(b"")
    Path(paths[4]).write_bytes(whole[:60])
    frames = isokern.stack(paths, skip_bad=True).frames
    cut = isokern.TruncatedError
    assert [type(frame) for frame in frames[1:5]] == [cut, ValueError, cut, cut]
    assert frames[2].__notes__ == [f"in {paths[2]}"]


def test_a_chunks_detector_sets_the_valid_range():
    chunk = isokern.encode_bitshuffle(np.array([3, 65535], np.uint16))
    stack = isokern.stack([isokern.Chunk(chunk, (2,), "u2", "Eiger2")] * 2)
    assert (stack.sum.tolist(), stack.max_valid) == ([6, 0], 65534)


def test_what_is_no_series_is_refused_clearly():
    with pytest.raises(TypeError, match="isokern.Chunk"):
        isokern.stack([b"compressed"])
    with pytest.raises(ValueError, match="3 or more dimensions"):
        isokern.stack(np.zeros((4, 5)))
    with pytest.raises(ValueError, match="no good frame"):
        isokern.stack([])
    with pytest.raises(ValueError, match=r"mask has shape \[2\]"):
        isokern.stack(np.zeros((3, 4, 5)), include=[1, 0])


def test_progress_lists_a_generator_only_of_paths(series):
    frames, paths = series
    calls, has_begun = [], threading.Event()

    def progress(done, total):
        calls.append((done, total))
        has_begun.set()

    def live():
        yield frames[0]
        assert has_begun.wait(30)
        yield from reusing_one_array(frames[1:3])

    assert np.array_equal(isokern.stack(live(), progress=progress).sum, frames[:3].sum(axis=0))
    isokern.stack(iter(paths[:2]), progress=progress)
    assert calls == [(1, None), (2, None), (3, None), (1, 2), (2, 2)]


def test_a_mask_of_the_wrong_shape_ends_even_a_series_that_skips_bad_frames():
    endless, seen = itertools.repeat(np.zeros((4, 5))), []
    with pytest.raises(ValueError, match=r"mask has shape \[2\]"):
        isokern.stack(endless, include=[1, 0], skip_bad=True, on_frame=lambda *a: seen.append(a))
    assert seen == []


@pytest.mark.parametrize("dtype", ["u1", "i2", "u4", "u8"])
def test_the_maximum_keeps_a_marker_above_the_range(device, dtype):
    low, top = np.iinfo(dtype).min, np.iinfo(dtype).max
    frames = np.array([[[top, low, top, top - 1]], [[top, low, low, 1]]], dtype)
    stack = device.stack(frames, max_valid=top - 1)
    assert stack.max.tolist() == [[top, low, low, top - 1]]
    halves = [device.stack(half[None], max_valid=top - 1) for half in frames]
    assert np.array_equal(halves[0].merge(halves[1]).max, stack.max)


def test_no_frame_of_an_array_is_read_while_a_callback_runs():
    frames, sums = np.zeros((600, 4, 5), np.int32), []

    def on_frame(index, stats):
        sums.append(stats.sum)
        if index == 0:
            time.sleep(0.05)
            frames[128:] = 1

    isokern.stack(frames, on_frame=on_frame)
    assert sums == [0] * 128 + [20] * 472
