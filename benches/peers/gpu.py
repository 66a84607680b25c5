"""The peers that run on a GPU. Data is resident, but for the bytes that silx decodes."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from cpu import filter_bank, good_features, scipy_matrix
from cpu_reduce import TORCH_CALLS, from_torch, torch_launch
from registry import Problem, Ready, peer

# OpenCV otherwise takes the first platform, which may be a CPU driver.
os.environ.setdefault("OPENCV_OPENCL_DEVICE", ":GPU:")


def waited(launch: Callable[[], Any], wait: Callable[[], Any]) -> Callable[[], Any]:
    def run() -> Any:
        result = launch()
        wait()
        return result

    return run


@peer("CuPy (CUB)", "Sum", "SumAxis", "MinMax", "Histogram", "Find", gpu=True)
def cupy_reduce(problem: Problem) -> Ready:
    import cupy

    array, wait = cupy.asarray(problem.array), cupy.cuda.Device().synchronize
    flat, last, bins = array.ravel(), problem.array.flat[-1], 256**array.itemsize
    launch = {
        "Sum": lambda: array.sum(dtype=np.float32 if array.dtype == np.float16 else None),
        "SumAxis": lambda: array.sum(problem.call["axis"]),
        "MinMax": lambda: (flat.argmin(), flat.argmax()),
        "Histogram": lambda: cupy.histogram(flat, bins, (0, bins))[0],
        "Find": lambda: (flat == last).argmax(),
    }[problem.call["name"]]
    if problem.call["name"] == "MinMax":
        return Ready(waited(launch, wait), lambda indices: [flat[i].item() for i in indices])
    return Ready(waited(launch, wait), cupy.asnumpy)


@peer("CUB", "Histogram", gpu=True)
def cub_histogram(problem: Problem) -> Ready:
    """CUB's own call, without CuPy's checks around it, and with the counts brought to the host."""
    import cupy
    from cupy.cuda import cub

    flat, bins = cupy.asarray(problem.array).ravel(), 256**problem.array.itemsize
    counts = cupy.zeros(bins, np.int64)
    return Ready(lambda: cub.cub_histogram(flat, counts, bins + 1).get())


@peer("CuPy (CUB)", "Quantiles", gpu=True)
def cupy_quantiles(problem: Problem) -> Ready:
    import cupy

    array, wait = cupy.asarray(problem.array), cupy.cuda.Device().synchronize
    if problem.call["min_valid"] is None:
        return Ready(waited(lambda: cupy.median(array), wait), cupy.asnumpy)
    q = cupy.asarray(problem.call["q"])
    return Ready(waited(lambda: cupy.quantile(array[array >= 0], q), wait), cupy.asnumpy)


@peer("PyTorch", *TORCH_CALLS, "Histogram", gpu=True)
def torch_reduce(problem: Problem) -> Ready | None:
    import torch

    launch = torch_launch(problem, "cuda")
    return None if launch is None else Ready(waited(launch, torch.cuda.synchronize), from_torch)


@peer("Python, from a tensor", "Sum", "MinMax", gpu=True)
def binding_on_tensor(problem: Problem) -> Ready:
    import isokern
    import torch

    tensor = torch.from_numpy(problem.array).cuda()
    if problem.call["name"] == "Sum":
        return Ready(lambda: isokern.sum(tensor))
    return Ready(lambda: isokern.min_max(tensor), lambda found: found[:2])


@peer("ptwt", "Dwt", gpu=True)
def ptwt_transform(problem: Problem) -> Ready:
    """Its bands are longer than isokern's, so it is checked by a round trip."""
    import ptwt
    import torch

    (wavelet, axes), levels = filter_bank(problem), problem.call["levels"]
    pairs: list[Any] = [
        (ptwt.wavedec, ptwt.waverec),
        (ptwt.wavedec2, ptwt.waverec2),
        (ptwt.wavedec3, ptwt.waverec3),
    ]
    decompose, rebuild = pairs[len(axes) - 1]
    pixels = problem.array.astype(np.float32).squeeze()
    image, whole = torch.from_numpy(pixels).cuda(), tuple(map(slice, pixels.shape))
    # Convolutions would otherwise keep ten bits.
    torch.backends.cudnn.allow_tf32 = False
    forward = waited(lambda: decompose(image, wavelet, level=levels), torch.cuda.synchronize)
    if not problem.call["inverse"]:
        return Ready(forward, lambda bands: rebuild(bands, wavelet)[whole].cpu(), pixels)
    bands = forward()
    inverse = waited(lambda: rebuild(bands, wavelet), torch.cuda.synchronize)
    return Ready(inverse, lambda restored: restored[whole].cpu(), pixels)


def gpu_context() -> Any:
    """A context on the first GPU. Left to choose, silx falls back to a CPU driver in silence."""
    import pyopencl

    for platform in pyopencl.get_platforms():
        for device in platform.get_devices():
            if device.type & pyopencl.device_type.GPU:
                return pyopencl.Context([device])
    raise RuntimeError("PyOpenCL found no GPU")


@peer("silx", "Decode", "Encode", gpu=True)
def silx_codec(problem: Problem) -> Ready:
    from pyopencl.array import to_device
    from silx.opencl.codec.byte_offset import ByteOffset

    if problem.call["name"] == "Encode":
        codec = ByteOffset(ctx=gpu_context())
        frame = to_device(codec.queue, problem.array.ravel())
        run = waited(lambda: codec.encode(frame), codec.queue.finish)
        return Ready(run, lambda stream: stream.get().view(np.uint8))
    stream = problem.array.view(np.int8)
    codec = ByteOffset(stream.size, int(np.prod(problem.call["shape"])), ctx=gpu_context())
    return Ready(waited(lambda: codec.decode(stream), codec.queue.finish), lambda out: out.get())


@peer("silx", "Bitshuffle", gpu=True)
def silx_bitshuffle(problem: Problem) -> Ready:
    from silx.opencl.codec.bitshuffle_lz4 import BitshuffleLz4

    chunk, pixels = problem.array.tobytes(), int(np.prod(problem.call["shape"]))
    codec = BitshuffleLz4(len(chunk), pixels, np.dtype(problem.call["dtype"]), ctx=gpu_context())
    return Ready(waited(lambda: codec.decompress(chunk), codec.queue.finish), lambda out: out.get())


@peer("silx", "Densify", gpu=True)
def silx_densify(problem: Problem) -> Ready | None:
    from pyopencl.array import empty, to_device
    from silx.opencl.sparse import CSR

    if problem.call["rows"]:
        return None
    shape, values = tuple(problem.call["shape"]), problem.inputs[2]
    codec = CSR(shape, values.dtype, max_nnz=values.size, ctx=gpu_context())
    arrays = [to_device(codec.queue, array) for array in reversed(problem.inputs)]
    out = empty(codec.queue, shape, values.dtype)
    run = waited(lambda: codec.densify(*arrays, output=out), codec.queue.finish)
    return Ready(run, lambda _: out.get())


@peer("cuSPARSE", "Densify", "Sparsify", gpu=True)
def cusparse(problem: Problem) -> Ready | None:
    import cupy
    from cupyx.cusparse import denseToSparse, sparseToDense
    from cupyx.scipy.sparse import csr_matrix

    if problem.inputs[-1].dtype.kind != "f" or problem.call.get("rows"):
        return None
    wait = cupy.cuda.Device().synchronize
    if problem.call["name"] == "Sparsify":
        dense = cupy.asarray(problem.array, order="F")
        run = waited(lambda: denseToSparse(dense), wait)
        return Ready(run, lambda csr: csr.get().toarray(), expected=problem.array)
    matrix = csr_matrix(scipy_matrix(problem))
    out = cupy.empty(matrix.shape, matrix.dtype, order="F")
    return Ready(waited(lambda: sparseToDense(matrix, out), wait), cupy.asnumpy)


@peer("OpenCV (OpenCL)", "Corners", gpu=True)
def opencv_corners(problem: Problem) -> Ready | None:
    import cv2

    if problem.array.dtype == np.uint16 or problem.array.ndim > 2 or problem.call["cells"]:
        return None
    if not cv2.ocl.useOpenCL():
        raise RuntimeError("OpenCV found no OpenCL GPU")
    return Ready(good_features(problem, cv2.UMat), lambda points: points.get())
