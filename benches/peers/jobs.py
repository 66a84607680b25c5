"""Whole jobs: each example of the Python package, beside the same job written with the peers.

The peers' versions use every core, and skip what work they can.
"""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from cpu import read_frame
from cpu_reduce import frame_stats
from registry import Array, Ready, cores


@dataclass
class Setting:
    device: str
    scale: float
    seed: int
    folder: Path

    def shape(self, rows: int, columns: int) -> tuple[int, int]:
        return max(48, int(rows * self.scale)), max(48, int(columns * self.scale))


Job = Callable[[Setting], dict[str, Ready]]
"""Gives isokern's contender and then its peers, whose answers must be near isokern's."""


def hit_finding(setting: Setting) -> dict[str, Ready]:
    import hit_finding as example
    import isokern
    from scipy.sparse import csr_array

    shape, device = setting.shape(2527, 2463), isokern.Device(setting.device)
    paths = example.simulate(setting.folder, shape, 19, setting.seed)
    numbers = example.ring_numbers(shape, 1000)
    rings, pool = isokern.Labels(device.upload(numbers)), ThreadPoolExecutor(cores())
    labels = numbers.ravel().astype(np.intp)
    around = np.add.outer([-shape[1], 0, shape[1]], [-1, 0, 1]).ravel()

    def limit_of(band: Array) -> Array:
        median = np.median(band, 0)
        limit = median + example.SIGMAS * band.std(0) + example.LEAST_COUNTS
        return np.where(median < 0, np.inf, limit)

    def with_peers() -> example.Hits:
        frames = np.stack(list(pool.map(read_frame, map(str, paths))))
        limit = np.vstack(list(pool.map(limit_of, np.array_split(frames, shape[0] // 8, 1))))
        # The gaps are the same in every frame, and go to a ring of their own.
        valid = frames[0].ravel() >= 0
        ring = np.where(valid, labels, 1000)
        sizes = np.maximum(np.bincount(ring)[:1000], 1)

        def analyse(frame: Array) -> Any:
            flat = frame.ravel()
            above = np.flatnonzero(flat > limit.ravel())
            y, x = np.divmod(above, shape[1])
            inner = above[(y > 0) & (y < shape[0] - 1) & (x > 0) & (x < shape[1] - 1)]
            peaks = inner[flat[inner] >= flat[inner[:, None] + around].max(1)]
            percentiles = np.quantile(flat[valid], example.PERCENTILES, overwrite_input=True)
            return percentiles, np.bincount(ring, flat)[:1000] / sizes, peaks, above, flat[above]

        percentiles, profiles, peaks, columns, values = zip(*pool.map(analyse, frames), strict=True)
        parts = np.concatenate(values), np.concatenate(columns), np.cumsum([0, *map(len, columns)])
        sparse = csr_array(parts, (len(frames), limit.size))
        return example.Hits(np.transpose(percentiles), np.array(profiles), list(peaks), sparse)

    def answer(hits: example.Hits) -> Any:
        counts = [*map(len, hits.peaks), hits.sparse.nnz]
        return [*hits.percentiles.ravel(), np.nansum(hits.profiles), *counts]

    return {
        "Python": Ready(lambda: example.find_hits(device, paths, rings, {"min_valid": 0}), answer),
        "fabio, NumPy, SciPy": Ready(with_peers, answer),
    }


def denoising(setting: Setting, is_volume: bool) -> dict[str, Ready]:
    import denoise as example
    import isokern
    from skimage.restoration import denoise_wavelet

    device, side = isokern.Device(setting.device), setting.shape(192, 192)[0]
    truth = example.rings((side,) * 3) if is_volume else example.read_photograph(None, 3 * side)
    noise = 20 * np.random.default_rng(setting.seed).standard_normal(truth.shape, np.float32)
    noisy: Array = np.clip(truth + noise, 0, 255).astype(truth.dtype)
    ours = example.denoise_volume if is_volume else example.denoise_photograph
    pool = ThreadPoolExecutor(cores())

    def channel(grey: Array) -> Any:
        clean = denoise_wavelet(grey.astype(np.float32), wavelet="sym4")
        return clean.round().clip(0, 255).astype(np.uint8)

    def with_peers() -> Any:
        if is_volume:
            return denoise_wavelet(noisy, wavelet="sym4", wavelet_levels=3)
        return np.dstack(list(pool.map(channel, np.moveaxis(noisy, -1, 0))))

    def decibels(clean: Array) -> float:
        return float(example.psnr(truth, clean))

    return {
        "Python": Ready(lambda: ours(device, noisy), decibels),
        "scikit-image": Ready(with_peers, decibels),
    }


def tracking(setting: Setting) -> dict[str, Ready]:
    """The detection alone, since both sides leave the optical flow to OpenCV."""
    import cv2
    import tracking as example

    steps: list[tuple[Array, Array]] = []
    points, previous = np.empty((0, 2), np.float32), None
    for frame in map(np.ascontiguousarray, example.pan_over_a_scene()):
        grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
        points = points if previous is None else example.follow(previous, grey, points)
        steps.append((frame, points))
        points, previous = example.top_up(frame, points), grey

    def top_up(frame: Array, points: Array) -> Array:
        """One call with a mask of circles. Spreading the points would take a call for each cell."""
        mask, wanted = np.full(frame.shape[:2], 255, np.uint8), 25 * example.PER_CELL - len(points)
        for x, y in points.round().astype(int).tolist():
            cv2.circle(mask, (x, y), example.MIN_DISTANCE, (0,), -1)
        grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
        new = cv2.goodFeaturesToTrack(grey, max(wanted, 1), 0.01, example.MIN_DISTANCE, mask=mask)
        return np.concatenate([points, new[:, 0]])

    def over_the_video(find: Callable[[Array, Array], Array]) -> Ready:
        # Full cells make isokern's total a little larger, so only the first frame's is compared.
        return Ready(lambda: [find(*step) for step in steps], lambda found: len(found[0]))

    return {"Python": over_the_video(example.top_up), "OpenCV": over_the_video(top_up)}


def project_hdf5(path: Path, first: int, step: int) -> tuple[Array, Array, list[Any]]:
    import h5py
    import hdf5plugin  # noqa: F401

    with h5py.File(path) as file:
        data, table = file["data"], []
        total, most = np.zeros(data.shape[1:], np.int64), np.full(data.shape[1:], -1, np.int32)
        for index in range(first, len(data), step):
            frame = data[index]
            table.append(frame_stats(frame))
            np.maximum(most, frame, out=most)
            total += np.maximum(frame, 0, out=frame)
    return total, most, table


def hdf5_series(setting: Setting) -> dict[str, Ready]:
    import h5py
    import hdf5plugin
    import isokern
    from hit_finding import simulate

    shape, path = setting.shape(2527, 2463), setting.folder / "series.h5"
    frames = isokern.read_frames(simulate(setting.folder, shape, 4, setting.seed))
    with h5py.File(path, "w") as file:
        filters = hdf5plugin.Bitshuffle()
        data = file.create_dataset("data", (100, *shape), "i4", chunks=(1, *shape), **filters)
        for index in range(len(data)):
            data.id.write_direct_chunk((index, 0, 0), isokern.encode_bitshuffle(frames[index % 4]))
    device, count = isokern.Device(setting.device), cores()
    pool = ProcessPoolExecutor(count)

    def ours() -> Any:
        with h5py.File(path) as file:
            stack = device.stack(file["data"], min_valid=0)
            return stack.sum, stack.max

    def with_peers() -> Any:
        parts = pool.map(project_hdf5, [path] * count, range(count), [count] * count)
        sums, maxima, _ = zip(*parts, strict=True)
        return sum(sums[1:], sums[0]), np.maximum.reduce(maxima)

    return {
        "Python": Ready(ours),
        "h5py, NumPy, OpenCV": Ready(with_peers),
        "one loop of them": Ready(lambda: project_hdf5(path, 0, 1)[:2]),
    }


JOBS: dict[str, Job] = {
    "job: hit finding, 19 files of 6 Mpixel": hit_finding,
    "job: denoise a colour photograph": lambda setting: denoising(setting, is_volume=False),
    "job: denoise a volume": lambda setting: denoising(setting, is_volume=True),
    "job: top up a tracker, 30 frames of 480×640": tracking,
    "job: stack 100 HDF5 frames of 6 Mpixel": hdf5_series,
}
