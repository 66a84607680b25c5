import hashlib
import json
import pickle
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
