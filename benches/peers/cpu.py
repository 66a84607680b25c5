"""The peers that run on the CPU, each through its fastest call.

Each imports its library itself, so that a missing one costs only its own rows.
"""

import os
from concurrent.futures import ProcessPoolExecutor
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
    if array.dtype.name not in OPENCV_TYPES:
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


@peer("fabio", "Decode", "Encode")
def fabio_codec(problem: Problem) -> Ready:
    from fabio.ext.byte_offset import comp_cbf32, dec_cbf32

    if problem.call["name"] == "Encode":
        return Ready(lambda: comp_cbf32(problem.array), lambda stream: stream.view(np.uint8))
    stream, pixels = problem.array.tobytes(), int(np.prod(problem.call["shape"]))
    return Ready(lambda: dec_cbf32(stream, pixels))


def read_frame(path: str, md5: bool = True) -> Array:
    from fabio.cbfimage import CbfImage

    frame: Array = CbfImage().read(path, check_MD5=md5).data
    return frame


@peer("fabio", "ReadCbf")
def fabio_read(problem: Problem) -> Ready:
    return Ready(lambda: read_frame(problem.files[0], problem.call["md5"]))


def project(paths: list[str]) -> tuple[Array, Array, list[Any]]:
    frame = read_frame(paths[0])
    total, most, table = np.maximum(frame, 0).astype(np.int64), frame.copy(), [frame_stats(frame)]
    for frame in map(read_frame, paths[1:]):
        table.append(frame_stats(frame))
        np.maximum(most, frame, out=most)
        total += np.maximum(frame, 0, out=frame)
    return total, most, table


@peer("fabio, NumPy, OpenCV", "Series")
def fabio_series(problem: Problem) -> Ready:
    import fabio  # noqa: F401

    cores = min(os.cpu_count() or 1, len(problem.files))
    pool = ProcessPoolExecutor(cores)

    def run() -> tuple[Array, Array, Any]:
        sums, maxima, tables = zip(
            *pool.map(project, [problem.files[i::cores] for i in range(cores)]), strict=True
        )
        return sum(sums[1:], sums[0]), np.maximum.reduce(maxima), tables

    return Ready(run, lambda result: result[0])


def scipy_matrix(problem: Problem) -> Any:
    from scipy.sparse import csr_array

    pointers, columns, values = problem.inputs
    return csr_array((values, columns, pointers), shape=problem.call["shape"])


@peer("SciPy", "Densify")
def scipy_densify(problem: Problem) -> Ready:
    matrix = scipy_matrix(problem)
    out = None if problem.call["allocating"] else matrix.toarray()
    return Ready(lambda: matrix.toarray(out=out))


@peer("SciPy", "Sparsify")
def scipy_sparsify(problem: Problem) -> Ready:
    from scipy.sparse import csr_array

    return Ready(lambda: csr_array(problem.array), lambda matrix: matrix.data)


def good_features(problem: Problem, place: Any = lambda array: array) -> Any:
    """OpenCV's call, on the arrays that `place` makes of the image and the mask."""
    import cv2

    image, mask, *_ = *map(place, problem.inputs), None
    call = problem.call
    return lambda: cv2.goodFeaturesToTrack(
        image,
        call["limit"],
        0.01,
        call["distance"],
        mask=mask,
        blockSize=call["block"],
        useHarrisDetector=call["harris"],
    )


@peer("OpenCV", "Corners")
def opencv_corners(problem: Problem) -> Ready | None:
    return None if problem.array.dtype == np.uint16 else Ready(good_features(problem))


@peer("PyWavelets", "Dwt")
def pywavelets(problem: Problem) -> Ready:
    """Its bands are scaled and cut differently, so it is checked by a round trip."""
    import pywt

    wavelet = "bior4.4" if problem.array.dtype.kind == "f" else "bior2.2"
    image = problem.array.astype(np.float32)
    rows, columns = image.shape
    axes = (1,) if rows == 1 else (0, 1)

    def forward() -> Any:
        return pywt.wavedecn(image, wavelet, "periodization", problem.call["levels"], axes)

    def inverse(bands: Any) -> Any:
        return pywt.waverecn(bands, wavelet, "periodization", axes)[:rows, :columns]

    if not problem.call["inverse"]:
        return Ready(forward, inverse, expected=image)
    bands = forward()
    return Ready(lambda: inverse(bands), expected=image)
