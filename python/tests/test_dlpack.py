"""DLPack on the host, with NumPy behind the protocol alone."""

import gc

import isokern
import numpy as np
import pytest


class Foreign:
    """An array of a library that offers nothing but DLPack."""

    def __init__(self, array, location=None):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = (lambda: location) if location else array.__dlpack_device__


@pytest.fixture
def image(rng):
    return rng.integers(-99, 99, (12, 10), np.int32)


def test_a_strided_array_is_an_input(device, image):
    assert device.stats(Foreign(image.T[::2])) == isokern.stats(image.T[::2])


def test_an_out_is_filled_in_place_and_returned(device, image):
    memory = np.zeros((10, 12), np.int32)
    out = Foreign(memory.T)
    assert device.dwt(image, "haar", out=out) is out
    assert np.array_equal(memory.T, isokern.dwt(image, "haar"))


def test_an_out_that_is_read_only_or_overlaps_is_refused(image):
    with pytest.raises(ValueError, match="overlaps"):
        isokern.dwt(image, "haar", out=Foreign(image))
    out = image.copy()
    out.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        isokern.dwt(image, "haar", out=Foreign(out))


def test_an_array_on_an_unknown_device_is_named(image):
    with pytest.raises(TypeError, match="device type 8"):
        isokern.sum(Foreign(image, (8, 0)))


def test_a_host_buffer_shares_its_memory_and_keeps_it_out_of_the_pool(image):
    cpu = isokern.Device("cpu")
    buffer = cpu.upload(image)
    shared, copied = np.from_dlpack(buffer), np.from_dlpack(buffer, copy=True)
    cpu.dwt(image, "haar", out=buffer)
    with pytest.raises(ValueError, match="overlaps"):
        cpu.dwt(shared, "haar", out=buffer)
    del buffer
    gc.collect()
    cpu.zeros(image.shape, image.dtype)
    assert np.array_equal(shared, isokern.dwt(image, "haar"))
    assert np.array_equal(copied, image)


def test_an_opencl_buffer_leaves_only_as_a_copy(opencl, image):
    buffer = opencl.upload(image)
    with pytest.raises(BufferError, match="numpy"):
        np.from_dlpack(buffer)
    assert np.array_equal(np.from_dlpack(buffer, device="cpu"), image)


def test_functions_run_where_their_argument_lies(opencl, image):
    coefficients = isokern.dwt(opencl.upload(image), "haar")
    assert np.array_equal(opencl.idwt(coefficients, "haar"), image)
