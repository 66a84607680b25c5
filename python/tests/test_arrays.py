"""How arrays cross into and out of the library."""

import os
import threading
import tracemalloc

import isokern
import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

MASKED = np.ma.array([1, 2], mask=[0, 1])


def read_only(a):
    a = a.copy()
    a.flags.writeable = False
    return a


def unaligned(a):
    moved = np.zeros(a.nbytes + 1, np.uint8)[1:].view(a.dtype).reshape(a.shape)
    moved[...] = a
    return moved


def record_field(a):
    records = np.zeros(a.shape, [("value", a.dtype), ("flag", "u1")])
    records["value"] = a
    return records["value"]


WRITEABLE = {
    "fortran": np.asfortranarray,
    "reversed": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "stepped": lambda a: np.repeat(a, 3, axis=1)[:, ::3],
    "big-endian": lambda a: a.astype(a.dtype.newbyteorder(">")),
    "unaligned": unaligned,
    "record field": record_field,
}
LAYOUTS = {**WRITEABLE, "read-only": read_only}


@pytest.fixture
def image(rng):
    return rng.integers(-999, 999, (23, 37), dtype=np.int32)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_the_answer_of_its_copy(device, image, layout):
    laid_out = LAYOUTS[layout](image)
    assert device.min_max(laid_out) == isokern.min_max(image)
    assert np.array_equal(device.dwt(laid_out, "cdf53", 2), isokern.dwt(image, "cdf53", 2))


@pytest.mark.parametrize("layout", WRITEABLE)
def test_out_of_any_layout_is_filled_and_returned(device, image, layout):
    out = WRITEABLE[layout](np.zeros_like(image))
    assert device.dwt(image, "cdf53", out=out) is out
    assert np.array_equal(out, isokern.dwt(image, "cdf53"))


def test_lists_booleans_broadcasts_and_empty_arrays_are_inputs():
    assert isokern.sum([1, 2, 3]) == 6
    assert isokern.sum(np.array([True, False, True])) == 2
    assert isokern.sum(np.broadcast_to(np.int16(3), (5, 7))) == 105
    assert isokern.sum(np.float32(2.5)) == 2.5
    assert isokern.min_max(np.zeros((4, 5))[::-1, :0]) is None


def test_numpy_allocates_nothing_for_a_strided_input_or_for_the_result():
    strided = np.ones((1000, 2000), np.float32)[::-1, ::2]
    isokern.dwt(strided, "cdf97")
    tracemalloc.start()
    result = isokern.dwt(strided, "cdf97")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < result.nbytes / 100
    assert result.flags.writeable


def test_a_view_keeps_a_result_from_being_reused(image):
    kept = isokern.dwt(image, "haar")[1:]
    expected = kept.copy()
    isokern.dwt(-image, "haar")
    assert np.array_equal(kept, expected)


def test_an_out_that_overlaps_an_input_is_refused(image):
    alias = np.frombuffer(memoryview(image), np.int32).reshape(image.shape)
    for a, out in [(image, image), (image, alias), (image[1:], image[:-1])]:
        with pytest.raises(ValueError, match="overlaps"):
            isokern.dwt(a, "haar", out=out)


def test_two_halves_of_one_array_do_not_overlap(image):
    left, right = image[:, :18], image[:, 18:36]
    assert np.array_equal(isokern.dwt(left, "haar", out=right), isokern.dwt(left, "haar"))


def test_an_out_whose_rows_coincide_gets_the_last_row(image):
    row = np.zeros(37, np.int32)
    isokern.dwt(image, "haar", out=as_strided(row, image.shape, (0, 4)))
    assert np.array_equal(row, isokern.dwt(image, "haar")[-1])


@pytest.mark.parametrize(
    ("out", "error", "cause"),
    [
        (np.zeros((2, 3), np.int32), ValueError, "shape"),
        (np.zeros((2, 2), np.int64), TypeError, "i64"),
        (read_only(np.zeros((2, 2), np.int32)), ValueError, "read-only"),
        ([[0, 0], [0, 0]], TypeError, "NumPy array"),
    ],
)
def test_a_wrong_out_names_the_cause(out, error, cause):
    with pytest.raises(error, match=cause):
        isokern.idwt(np.ones((2, 2), np.int32), "haar", out=out)


@pytest.mark.parametrize(
    "a", [np.ones(2, complex), np.array(["1"]), None, MASKED, [MASKED] * 2, [(MASKED, [1, 2])]]
)
def test_what_is_not_plain_numbers_is_a_type_error(a):
    with pytest.raises(TypeError):
        isokern.sum(a)


def test_a_path_in_place_of_an_array_is_named():
    with pytest.raises(TypeError, match="array of numbers here, not str"):
        isokern.corners("photo.png")


def test_a_type_that_an_operation_lacks_is_a_value_error():
    image = np.zeros((4, 4), "u1")
    with pytest.raises(ValueError, match="coefficients, not i64"):
        isokern.dwt(image, "haar", dtype="i8")


def test_an_out_that_reaches_back_into_the_input_is_refused():
    memory = np.arange(8, dtype="i4")
    with pytest.raises(ValueError, match="overlaps"):
        isokern.dwt(memory[:4], "haar", out=memory[6:2:-1])
    isokern.dwt(memory[:4], "haar", levels=0, out=memory[7:3:-1])
    assert memory.tolist() == [0, 1, 2, 3, 3, 2, 1, 0]


def test_an_impossible_size_is_a_memory_error():
    with pytest.raises(MemoryError):
        isokern.Device().zeros((1 << 40, 1 << 40))


def test_a_chain_stays_resident(device, image):
    frame = device.decode_byte_offset(device.upload(isokern.encode_byte_offset(image)), image.shape)
    coefficients = device.dwt(frame, "cdf53", 3)
    assert isinstance(coefficients, isokern.Buffer)
    assert (coefficients.shape, coefficients.dtype) == (image.shape, image.dtype)
    assert device.stats(frame) == isokern.stats(image)
    out = device.zeros(image.shape, "int32")
    assert device.idwt(coefficients, "cdf53", 3, out=out) is out
    assert np.array_equal(out, image)
    with pytest.raises(ValueError, match="overlaps"):
        device.dwt(frame, "cdf53", out=frame)


def test_a_buffer_of_another_device_is_refused(opencl, image):
    with pytest.raises(ValueError, match="another device"):
        isokern.Device("cpu").sum(opencl.upload(image))


def test_other_threads_run_during_an_operation(tmp_path, image):
    """The read blocks on a pipe that only another Python thread can fill."""
    isokern.write_cbf(tmp_path / "file.cbf", image)
    pipe = tmp_path / "pipe.cbf"
    os.mkfifo(pipe)
    writer = threading.Timer(0.1, pipe.write_bytes, [(tmp_path / "file.cbf").read_bytes()])
    writer.start()
    assert np.array_equal(isokern.read_cbf(pipe).data, image)
