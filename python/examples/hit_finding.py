"""Finds the hits in a detector series, and keeps only what rises above the background.

    python hit_finding.py [FRAME.cbf... | MASTER.h5] [--device cuda]

Without files it simulates a small series. On CUDA, with CuPy for the one line of arithmetic, only
compressed frames go up to the GPU.
"""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import isokern
import numpy as np
from numpy.typing import NDArray

PERCENTILES = (0.01, 0.5, 0.999)
SIGMAS, LEAST_COUNTS = 3, 8


class Hits(NamedTuple):
    percentiles: NDArray[Any]
    """A column for each frame."""
    profiles: NDArray[Any]
    """Each frame's mean in each ring."""
    peaks: list[NDArray[Any]]
    """Each frame's rows of x, y and counts."""
    sparse: Any
    """A CSR matrix with a row for each frame."""


def find_hits(device: isokern.Device, source: Any, rings: isokern.Labels, valid: Any) -> Hits:
    """`valid` has the `min_valid` or `max_valid` that leaves the detector's gaps out."""
    frames = device.read_frames(source, resident=True)

    median, limit = device.median(frames, 0, **valid), device.std(frames, 0, **valid)
    background, limit = shared(median), shared(limit)
    limit *= SIGMAS
    limit += background
    limit += LEAST_COUNTS

    return Hits(
        np.asarray(device.quantile(frames, PERCENTILES, axis=(1, 2), **valid)),
        np.asarray(device.stats(frames, labels=rings, **valid).mean),
        list(device.find_peaks(frames, limit, **valid)),
        device.sparsify(frames, above=limit, **valid),
    )


def shared(buffer: Any) -> Any:
    """The buffer's own memory as a NumPy or CuPy array. OpenCL's can only be copied."""
    library = {1: "numpy", 2: "cupy"}.get(buffer.__dlpack_device__()[0])
    return import_module(library).from_dlpack(buffer) if library else buffer.numpy()


def ring_numbers(shape: tuple[int, ...], count: int) -> NDArray[np.int32]:
    """Equal rings around the centre of a frame."""
    y, x = np.ogrid[: shape[0], : shape[1]]
    radius = np.hypot(y - shape[0] / 2, x - shape[1] / 2)
    return np.asarray(radius * ((count - 0.01) / radius.max()), np.int32)


def simulate(folder: Path, shape: tuple[int, int], count: int, seed: int = 0) -> list[Path]:
    """Writes Pilatus frames with a ring of scatter and gaps. Every fifth has 200 spots."""
    rng, paths = np.random.default_rng(seed), [folder / f"{n:05}.cbf" for n in range(count)]
    scatter = 1 + 6 * np.exp(-(((ring_numbers(shape, 100) - 40) / 12) ** 2))
    for number, path in enumerate(paths):
        frame = rng.poisson(scatter).astype(np.int32)
        if number % 5 == 0:
            frame.flat[rng.integers(0, frame.size, 200)] += rng.integers(50, 5000, 200, np.int32)
        frame[np.arange(shape[0]) % 212 >= 195] = -1
        isokern.write_cbf(path, frame, "# Detector: PILATUS")
    return paths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*")
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    device = isokern.Device(args.device)

    with tempfile.TemporaryDirectory() as folder:
        source = args.files or simulate(Path(folder), (407, 487), 19)
        first = isokern.stack(source, stop=1)
        valid = {"min_valid": first.min_valid, "max_valid": first.max_valid}
        rings = isokern.Labels(device.upload(ring_numbers(first.sum.shape, 100)))
        hits = find_hits(device, source, rings, valid)

    for number, peaks in enumerate(hits.peaks):
        brightest = np.nanargmax(hits.profiles[number])
        print(f"frame {number}: {len(peaks)} peaks, most counts in ring {brightest}")
    print(f"the sparse copy has {hits.sparse.nnz} entries")


if __name__ == "__main__":
    main()
