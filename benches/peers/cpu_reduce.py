"""The reductions' peers on the CPU, each through its fastest call.

Each imports its library itself, so that a missing one costs only its own rows.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from registry import Array, Problem, Ready, peer

OPENCV_TYPES = ("uint8", "int8", "uint16", "int16", "int32", "float32", "float64")


@peer("NumPy", "Sum")
def numpy_sum(problem: Problem) -> Ready:
    array = problem.array
    return Ready((lambda: array.sum(dtype=np.float32)) if array.dtype == np.float16 else array.sum)


@peer("OpenCV", "Sum", "MinMax")
def opencv_reduce(problem: Problem) -> Ready | None:
    import cv2

    array = problem.array
    if array.dtype.name not in OPENCV_TYPES or array.ndim > 2:
        return None
    if problem.call["name"] == "Sum":
        return Ready(lambda: cv2.sumElems(array), lambda sums: sums[0])
    return Ready(lambda: cv2.minMaxLoc(array), lambda found: found[:2])


@peer("NumPy", "MinMax")
def numpy_min_max(problem: Problem) -> Ready:
    array = problem.array
    return Ready(lambda: [array.argmin(), array.argmax()], lambda indices: array.flat[indices])


@peer("NumPy", "Find")
def numpy_find(problem: Problem) -> Ready:
    array, value = problem.array, problem.array.flat[-1]
    return Ready(lambda: (array == value).argmax())


@peer("NumPy", "SumAxis")
def numpy_sum_axis(problem: Problem) -> Ready:
    array, axis = problem.array, problem.call["axis"]
    return Ready(lambda: array.sum(axis))


def frame_stats(frame: Array) -> tuple[float, ...]:
    import cv2

    valid = (frame >= 0).view(np.uint8)
    count = cv2.countNonZero(valid)
    mean, std = (moment.item() for moment in cv2.meanStdDev(frame, mask=valid))
    return count, mean * count, mean, std, *cv2.minMaxLoc(frame, valid)[:2]


@peer("OpenCV", "Stats")
def opencv_stats(problem: Problem) -> Ready:
    return Ready(lambda: frame_stats(problem.array))


@peer("NumPy", "Stats")
def numpy_stats(problem: Problem) -> Ready:
    def run() -> tuple[float, ...]:
        valid = problem.array[problem.array >= 0]
        total = valid.sum()
        return valid.size, total, total / valid.size, valid.std(), valid.min(), valid.max()

    return Ready(run)


@peer("OpenCV", "Histogram")
def opencv_histogram(problem: Problem) -> Ready:
    import cv2

    bins = 256**problem.array.itemsize
    return Ready(lambda: cv2.calcHist([problem.array], [0], None, [bins], [0, bins]))


@peer("OpenCV", "SumAxis")
def opencv_channel_sums(problem: Problem) -> Ready | None:
    import cv2

    if problem.array.shape[1] != 3:
        return None
    picture = problem.array[None]
    return Ready(lambda: cv2.sumElems(picture), lambda sums: sums[:3])


@peer("NumPy", "MaxAxis", "StdAxis", "MedianAxis")
def numpy_along(problem: Problem) -> Ready:
    calls: dict[str, Any] = {"MaxAxis": np.max, "StdAxis": np.std, "MedianAxis": np.median}
    call = calls[problem.call["name"]]
    return Ready(lambda: call(problem.array, problem.call["axis"]))


@peer("Bottleneck", "StdAxis", "MedianAxis")
def bottleneck_along(problem: Problem) -> Ready:
    import bottleneck

    call = bottleneck.nanstd if problem.call["name"] == "StdAxis" else bottleneck.median
    return Ready(lambda: call(problem.array, problem.call["axis"]))


@peer("NumPy", "Mode")
def numpy_mode(problem: Problem) -> Ready:
    def run() -> Any:
        values, counts = np.unique(problem.array, return_counts=True)
        return values[counts.argmax()]

    return Ready(run)


@peer("NumPy", "Quantiles")
def numpy_quantiles(problem: Problem) -> Ready:
    array, q = problem.array, problem.call["q"]
    if problem.call["min_valid"] is not None:
        return Ready(lambda: np.quantile(array[array >= 0], q, overwrite_input=True))
    middle = array.size // 2
    return Ready(lambda: np.partition(array, middle, None)[middle])


@peer("fast-histogram", "Bins")
def fast_histogram(problem: Problem) -> Ready:
    from fast_histogram import histogram1d

    flat, call = problem.array.ravel(), problem.call
    return Ready(lambda: histogram1d(flat, call["bins"], call["range"]))


@peer("OpenCV", "Bins")
def opencv_bins(problem: Problem) -> Ready:
    import cv2

    call = problem.call
    return Ready(lambda: cv2.calcHist([problem.array], [0], None, [call["bins"]], call["range"]))


@peer("bincount (sums alone)", "Labels")
def numpy_labels(problem: Problem) -> Ready:
    values, labels = problem.array.ravel(), problem.inputs[1].ravel().astype(np.intp)
    return Ready(lambda: np.bincount(labels, values))


TORCH_CALLS = ("Sum", "SumAxis", "MinMax", "MaxAxis", "StdAxis", "MedianAxis", "Bins", "Labels")


def torch_launch(problem: Problem, device: str) -> Callable[[], Any] | None:
    """PyTorch's call on a device, which returns a tensor."""
    import torch

    if problem.array.dtype == np.uint16:
        return None
    call, array = problem.call, torch.from_numpy(problem.array).to(device)
    wide = torch.float32 if array.dtype == torch.float16 else None
    match call["name"]:
        case "Sum":
            return lambda: array.sum(dtype=wide)
        case "SumAxis":
            return lambda: array.sum(call["axis"])
        case "MaxAxis":
            return lambda: array.amax(call["axis"])
        case "MinMax":
            # Both with their positions, as isokern's.
            flat = array.ravel()
            return lambda: (flat.min(0).values, flat.max(0).values)
        case "StdAxis":
            floats = array.float()
            return lambda: floats.std(call["axis"], correction=0)
        case "MedianAxis":
            return lambda: array.median(call["axis"]).values
        case "Bins":
            return lambda: array.histc(call["bins"], *call["range"])
        case "Histogram":
            return lambda: array.ravel().bincount(minlength=256)
    labels, weights = torch.from_numpy(problem.inputs[1]).to(device).ravel(), array.ravel().double()
    return lambda: labels.bincount(weights)


def from_torch(result: Any) -> Any:
    return [part.item() for part in result] if isinstance(result, tuple) else result.cpu()


@peer("PyTorch", *TORCH_CALLS)
def torch_reduce(problem: Problem) -> Ready | None:
    launch = torch_launch(problem, "cpu")
    return None if launch is None else Ready(launch, from_torch)
