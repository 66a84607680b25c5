"""The peers of the other four operations on the CPU, each through its fastest call.

Each imports its library itself, so that a missing one costs only its own rows.
"""

import io
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from cpu_reduce import frame_stats
from registry import Array, Problem, Ready, cores, peer


@peer("fabio", "Decode", "Encode")
def fabio_codec(problem: Problem) -> Ready:
    from fabio.ext.byte_offset import comp_cbf32, dec_cbf32

    if problem.call["name"] == "Encode":
        return Ready(lambda: comp_cbf32(problem.array), lambda stream: stream.view(np.uint8))
    stream, pixels = problem.array.tobytes(), int(np.prod(problem.call["shape"]))
    return Ready(lambda: dec_cbf32(stream, pixels))


@peer("bitshuffle", "Bitshuffle")
def bitshuffle_codec(problem: Problem) -> Ready:
    from bitshuffle.ext import decompress_lz4

    shape, dtype = tuple(problem.call["shape"]), np.dtype(problem.call["dtype"])
    block = int.from_bytes(problem.array[8:12].tobytes()) // dtype.itemsize
    return Ready(lambda: decompress_lz4(problem.array[12:], shape, dtype, block))


@peer("h5py", "Bitshuffle")
def h5py_codec(problem: Problem) -> Ready:
    import h5py
    import hdf5plugin

    shape, dtype = tuple(problem.call["shape"]), problem.call["dtype"]
    file = h5py.File(io.BytesIO(), "w", rdcc_nbytes=0)
    frame = file.create_dataset("frame", shape, dtype, chunks=shape, **hdf5plugin.Bitshuffle())
    frame.id.write_direct_chunk((0, 0), problem.array.tobytes())
    return Ready(lambda: file["frame"][()])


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

    count = min(cores(), len(problem.files))
    pool = ProcessPoolExecutor(count)

    def run() -> tuple[Array, Array, Any]:
        sums, maxima, tables = zip(
            *pool.map(project, [problem.files[i::count] for i in range(count)]), strict=True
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
    if rows := problem.call["rows"]:
        return Ready(lambda: matrix[slice(*rows)].toarray())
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
    import cv2

    call, array = problem.call, problem.array
    if array.dtype == np.uint16 or call["cells"]:
        return None
    find = partial(
        cv2.goodFeaturesToTrack,
        maxCorners=call["limit"],
        qualityLevel=0.01,
        minDistance=call["distance"],
    )
    if call["color"]:
        return Ready(lambda: find(cv2.cvtColor(array, cv2.COLOR_RGB2GRAY)))
    if array.ndim == 3:
        pool = ThreadPoolExecutor(cores())
        return Ready(lambda: list(pool.map(find, array)), np.concatenate)
    return Ready(good_features(problem))


@peer("OpenCV", "CornerResponse")
def opencv_response(problem: Problem) -> Ready:
    import cv2

    out = np.empty(problem.array.shape, np.float32)
    return Ready(lambda: cv2.cornerMinEigenVal(problem.array, problem.call["block"], out))


def filter_bank(problem: Problem) -> tuple[str, tuple[int, ...]]:
    """PyWavelets' name for the problem's wavelet, and the axes that are long enough for it."""
    name, shape = problem.call["wavelet"], problem.array.shape
    axes = range(len(shape) - problem.call["axes"], len(shape))
    names = {"cdf97": "bior4.4", "cdf53": "bior2.2"}
    return names.get(name, name), tuple(axis for axis in axes if shape[axis] > 1)


@peer("PyWavelets", "Dwt")
def pywavelets(problem: Problem) -> Ready:
    """It cuts its bands differently at most sizes, so it is checked by a round trip."""
    import pywt

    image, (wavelet, axes) = problem.array.astype(np.float32), filter_bank(problem)

    def forward() -> Any:
        return pywt.wavedecn(image, wavelet, "periodization", problem.call["levels"], axes)

    def inverse(bands: Any) -> Any:
        return pywt.waverecn(bands, wavelet, "periodization", axes)[tuple(map(slice, image.shape))]

    if not problem.call["inverse"]:
        return Ready(forward, inverse, expected=image)
    bands = forward()
    return Ready(lambda: inverse(bands), expected=image)


@peer("scikit-image", "Denoise")
def skimage_denoise(problem: Problem) -> Ready:
    from skimage.restoration import denoise_wavelet

    wavelet, levels = problem.call["wavelet"], problem.call["levels"]
    return Ready(lambda: denoise_wavelet(problem.array, wavelet=wavelet, wavelet_levels=levels))
