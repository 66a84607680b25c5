"""The peers that run on a GPU. Data is resident, but for the bytes that silx decodes."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from cpu import good_features, scipy_matrix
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


@peer("PyTorch", "Sum", "MinMax", "Histogram", gpu=True)
def torch_reduce(problem: Problem) -> Ready | None:
    import torch

    if problem.array.dtype == np.uint16:
        return None
    flat = torch.from_numpy(problem.array.ravel()).cuda()
    launch = {
        "Sum": lambda: [flat.sum(dtype=torch.float32 if flat.dtype == torch.float16 else None)],
        "MinMax": lambda: [flat.min(0).values, flat.max(0).values],
        "Histogram": lambda: [torch.bincount(flat, minlength=256)],
    }[problem.call["name"]]
    return Ready(waited(launch, torch.cuda.synchronize), lambda parts: torch.stack(parts).cpu())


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


@peer("silx", "Densify", gpu=True)
def silx_densify(problem: Problem) -> Ready:
    from pyopencl.array import empty, to_device
    from silx.opencl.sparse import CSR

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

    if problem.inputs[-1].dtype.kind != "f":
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

    if problem.array.dtype == np.uint16:
        return None
    if not cv2.ocl.useOpenCL():
        raise RuntimeError("OpenCV found no OpenCL GPU")
    return Ready(good_features(problem, cv2.UMat), lambda points: points.get())
