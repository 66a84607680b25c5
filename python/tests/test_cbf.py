import hashlib
import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import fabio
import isokern
import numpy as np
import pytest
from fabio.ext.byte_offset import comp_cbf32


@pytest.fixture
def frame(rng):
    return (rng.poisson(3, (50, 70)) ** rng.integers(1, 8, (50, 70))).astype(np.int32)


def test_streams_match_fabio(device, frame):
    stream = comp_cbf32(frame)
    assert device.encode_byte_offset(frame).tobytes() == stream.tobytes()
    for data in (stream, stream.tobytes(), bytearray(stream), memoryview(stream.tobytes())):
        assert np.array_equal(device.decode_byte_offset(data, frame.shape), frame)
    floats = device.decode_byte_offset(stream, frame.shape, dtype=np.float32)
    assert floats.dtype == np.float32
    assert np.array_equal(floats, frame.astype(np.float32))


@pytest.mark.parametrize(
    ("data", "shape", "out"),
    [
        (b"\x05\x80\x00", 2, None),
        (b"\x01\x01", 1, None),
        (b"\x01", -1, None),
        (b"\x01\x01", (1, 2), np.zeros(2, "i4")),
    ],
)
def test_a_stream_that_does_not_fit_its_shape_is_a_value_error(data, shape, out):
    with pytest.raises(ValueError):
        isokern.decode_byte_offset(data, shape, out=out)


def test_fabio_and_isokern_read_each_other(tmp_path, frame):
    isokern.write_cbf(tmp_path / "ours.cbf", frame)
    assert np.array_equal(fabio.open(tmp_path / "ours.cbf").data, frame)
    fabio.cbfimage.CbfImage(data=frame).write(str(tmp_path / "theirs.cbf"))
    assert np.array_equal(isokern.read_cbf(tmp_path / "theirs.cbf").data, frame)


def test_a_header_survives_pickling_and_writing(tmp_path, series):
    image = pickle.loads(pickle.dumps(isokern.read_cbf(series[1][0])))
    isokern.write_cbf(tmp_path / "copy.cbf", image.data, image.header)
    header = isokern.read_cbf_header(tmp_path / "copy.cbf")
    assert (header.pilatus["wavelength"], header.min_valid) == (0.98, 0)
    assert "PILATUS 100K" in header["_array_data.header_contents"]
    assert "_no.tag" not in header


def test_an_unsigned_eiger_keeps_its_valid_range_through_pickling(tmp_path):
    frame = np.array([[3, 65535]], np.uint16)
    isokern.write_cbf(tmp_path / "a.cbf", frame, "# Detector: Dectris EIGER2 Si 1M")
    header = pickle.loads(pickle.dumps(isokern.read_cbf_header(tmp_path / "a.cbf")))
    assert (header.min_valid, header.max_valid, header.no_data) == (0, 65534, None)
    assert isokern.stats(frame, max_valid=header.max_valid).mean == 3


def run_alone(script, *arguments):
    """Runs a script in a new process with two pool threads. A stall ends in a timeout."""
    command = [sys.executable, "-c", f"import isokern, numpy, sys\n{script}", *arguments]
    environment = os.environ | {"RAYON_NUM_THREADS": "2"}
    return subprocess.check_output(command, env=environment, text=True, timeout=120).strip()


@pytest.mark.skipif(sys.platform != "linux", reason="needs named pipes")
def test_threads_that_wait_for_files_do_not_stall_the_pool(tmp_path):
    script = """
import os, threading
pipes = [f"{sys.argv[1]}/{index}.cbf" for index in range(4)]
writers = []
for pipe in pipes:
    os.mkfifo(pipe)
    threading.Thread(target=isokern.read_cbf, args=[pipe], daemon=True).start()
    writers.append(open(pipe, "wb"))
print(isokern.sum(numpy.ones(1 << 24, "u1")), flush=True)
os._exit(0)
"""
    assert run_alone(script, tmp_path) == str(1 << 24)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on memory")
def test_writing_short_of_memory_is_a_memory_error(tmp_path):
    script = """
import resource
frame = numpy.resize(numpy.array([0, 1 << 30], "i4"), (4096, 4096))
isokern.write_cbf(sys.argv[1], frame[:512])
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
outcomes = set()
for spare in range(10, 500, 50):
    resource.setrlimit(resource.RLIMIT_AS, (used + (spare << 20), resource.RLIM_INFINITY))
    try:
        outcomes.add(str(isokern.write_cbf(sys.argv[1], frame)))
        break
    except MemoryError:
        outcomes.add("MemoryError")
print(*sorted(outcomes))
"""
    assert run_alone(script, tmp_path / "a.cbf") == "MemoryError None"


@pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")
def test_a_signal_stops_the_conformance_suite():
    script = """
import signal
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.05)
try:
    isokern.check(full=True)
except KeyboardInterrupt:
    print("stopped")
"""
    assert run_alone(script) == "stopped"


def test_a_missing_file_is_file_not_found(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent.cbf"):
        isokern.read_cbf(tmp_path / "absent.cbf")


def test_every_sample_gives_its_hash_or_its_error(samples):
    for sample in json.loads((samples / "cbf/expected.json").read_text()):
        path = samples / "cbf" / sample["file"]
        if "error" in sample:
            with pytest.raises(ValueError, match=sample["error"]):
                isokern.read_cbf(path)
            continue
        arrays = [isokern.read_cbf(path, array=index).data for index in range(sample["arrays"])]
        assert hashlib.sha256(b"".join(arrays)).hexdigest() == sample["sha256"]


def test_a_series_matches_numpy_and_reports_progress(device, series):
    frames, paths = series
    calls = []
    stack = device.stack(paths, progress=lambda *call: calls.append(call))
    valid = np.maximum(frames, 0)
    assert np.array_equal(stack.sum, valid.sum(axis=0))
    assert np.array_equal(stack.max, frames.max(axis=0))
    assert [frame.sum for frame in stack.frames] == valid.sum(axis=(1, 2)).tolist()
    assert (stack.min_valid, calls) == (0, [(done, 20) for done in range(1, 21)])


def test_a_bad_frame_raises_unless_it_is_to_be_skipped(series):
    frames, paths = series
    bad = Path(paths[3])
    bad.write_bytes(bad.read_bytes()[:1000])
    with pytest.raises(ValueError, match="frame 3.cbf"):
        isokern.stack(paths)
    stack = isokern.stack(paths, skip_bad=True)
    assert isinstance(stack.frames[3], ValueError)
    assert np.array_equal(stack.sum, np.delete(np.maximum(frames, 0), 3, axis=0).sum(axis=0))


def test_an_exception_in_progress_ends_the_series(series):
    with pytest.raises(ZeroDivisionError):
        isokern.stack(series[1], progress=lambda done, total: 1 / 0)


def test_a_series_may_be_any_iterable_of_paths_but_not_one_path(series, tmp_path):
    frames, paths = series
    assert np.array_equal(isokern.stack(tmp_path.glob("*.cbf")).max, frames.max(0))
    with pytest.raises(TypeError, match="several paths"):
        isokern.stack(paths[0])


def test_a_missing_file_is_worded_as_python_words_it(tmp_path):
    with pytest.raises(FileNotFoundError) as theirs:
        (tmp_path / "missing.cbf").read_bytes()
    with pytest.raises(FileNotFoundError) as ours:
        isokern.read_cbf(tmp_path / "missing.cbf")
    assert str(ours.value) == str(theirs.value)
