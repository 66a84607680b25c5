"""DLPack on CUDA, with each of PyTorch, CuPy and JAX that is installed. It needs a GPU."""

import gc
from types import SimpleNamespace

import isokern
import numpy as np
import pytest


@pytest.fixture(scope="module")
def cuda():
    try:
        return isokern.Device("cuda")
    except OSError as error:
        pytest.skip(f"CUDA skipped: {error}")


@pytest.fixture(scope="module")
def torch(cuda):
    return pytest.importorskip("torch")


@pytest.fixture(scope="module", params=["torch", "cupy", "jax.numpy"])
def library(request, cuda):
    module = pytest.importorskip(request.param)
    put, get = {
        "torch": (lambda a: module.as_tensor(a, device="cuda"), lambda a: a.cpu().numpy()),
        "cupy": (module.asarray, lambda a: a.get()),
        "jax.numpy": (module.asarray, np.asarray),
    }[request.param]
    return SimpleNamespace(name=request.param, put=put, get=get, take=module.from_dlpack)


@pytest.fixture
def image(rng):
    return rng.integers(-99, 99, (301, 203), np.int32)


@pytest.mark.parametrize(
    "view", [lambda a: a, lambda a: a.T, lambda a: a[1:], lambda a: a[::2, 3:], lambda a: a[:0]]
)
def test_a_function_runs_on_the_gpu_of_its_array(library, image, view):
    array = view(library.put(image))
    assert isokern.sum(array) == view(image).sum()
    coefficients = isokern.dwt(array, "cdf53", 2)
    assert coefficients.__dlpack_device__()[0] == 2
    assert library.get(library.take(coefficients)).shape == view(image).shape
    assert np.array_equal(coefficients, isokern.dwt(view(image), "cdf53", 2))


def test_a_mask_of_booleans_meets_a_buffer(cuda, library, image):
    found = cuda.stats(cuda.upload(image), include=library.put(image > 0))
    assert found == isokern.stats(image, min_valid=1)


def test_a_buffer_of_auto_meets_an_array_of_its_gpu(cuda, library, image):
    auto, mask, expected = isokern.Device("auto"), image > 0, isokern.stats(image, min_valid=1)
    assert auto.stats(auto.upload(image), include=library.put(mask)) == expected
    assert isokern.stats(library.put(image), include=auto.upload(mask)) == expected
    assert cuda.sum(auto.upload(image)) == image.sum()


def test_a_frames_mask_of_any_type_serves_a_series(library, image):
    series, mask = np.stack([image, -image, 2 * image]), (image % 3).astype(np.float32)
    found = isokern.stats(library.put(series), include=library.put(mask))
    assert found == isokern.stats(series, include=mask != 0)


@pytest.mark.parametrize("view", [lambda a: a[:301], lambda a: a[1::2]])
def test_an_out_is_filled_and_its_surroundings_are_not(library, image, view):
    if library.name == "jax.numpy":
        pytest.skip("JAX's arrays are immutable")
    expected = np.full((602, 203), 7, np.int32)
    memory = library.put(expected)
    isokern.dwt(image, "haar", out=view(memory))
    view(expected)[...] = isokern.dwt(image, "haar")
    assert np.array_equal(library.get(memory), expected)


def test_an_exported_buffer_stays_out_of_the_pool(cuda, library, image):
    array = library.take(cuda.upload(image))
    gc.collect()
    cuda.zeros(image.shape, image.dtype)
    assert np.array_equal(library.get(array), image)


def test_an_export_shares_its_memory(cuda, torch, image):
    buffer = cuda.upload(image)
    tensor = torch.from_dlpack(buffer)
    torch.cuda._sleep(50_000_000)
    tensor += 1
    assert cuda.sum(buffer) == (image + 1).sum()
    with pytest.raises(ValueError, match="overlaps"):
        isokern.dwt(tensor, "haar", out=buffer)


@pytest.mark.parametrize("own_stream", [False, True])
def test_a_call_waits_for_the_producers_stream(torch, own_stream):
    tensor, out = (torch.zeros(4096, dtype=torch.int32, device="cuda") for _ in range(2))
    isokern.sum(isokern.dwt(tensor, "haar", 0, out=out))
    with torch.cuda.stream(torch.cuda.Stream() if own_stream else None):
        torch.cuda._sleep(50_000_000)
        tensor.fill_(1)
        assert isokern.sum(tensor) == 4096
        torch.cuda._sleep(50_000_000)
        out.fill_(9)
        isokern.dwt(np.ones(4096, np.int32), "haar", 0, out=out)
        assert out.sum().item() == 4096


def test_wrong_arrays_are_refused_and_the_device_stays_usable(cuda, torch):
    tensor = torch.ones(8, device="cuda")
    with pytest.raises(ValueError, match="another device"):
        isokern.Device("cpu").sum(tensor)
    with pytest.raises(TypeError, match="type 4 of 16 bits"):
        isokern.sum(tensor.bfloat16())
    with pytest.raises(ValueError, match="overlap each other"):
        isokern.dwt(tensor, "cdf97", out=torch.ones(1, device="cuda").expand(8))
    with pytest.raises(MemoryError):
        cuda.zeros(1 << 40, "uint8")
    assert isokern.sum(tensor) == 8


def test_a_tensor_on_the_host_gives_a_numpy_array(torch, image):
    out = torch.empty(image.shape, dtype=torch.int32)
    assert isokern.dwt(torch.from_numpy(image), "haar", out=out) is out
    assert np.array_equal(isokern.idwt(out, "haar"), image)
