"""Sums a series of CBF files, and takes its maximum, on a Dask cluster.

    python dask_stack.py scan_*.cbf [--scheduler tcp://host:8786]

Every worker must see the files at the same paths. Integer sums are exact, so the result is that of
one process, however the series is cut.
"""

import argparse
from collections.abc import Sequence
from typing import Any

import dask.bag
import isokern
import numpy as np
from distributed import Client, LocalCluster
from numpy.typing import NDArray

Projections = tuple[NDArray[Any], NDArray[Any]]

FILES_PER_TASK = 100
"""Enough that sending two images back costs little beside reading the files."""


def project(paths: Sequence[str], min_valid: int | None) -> Projections:
    stack = isokern.stack(paths, min_valid=min_valid)
    return stack.sum, stack.max


def merge(a: Projections, b: Projections) -> Projections:
    return a[0] + b[0], np.maximum(a[1], b[1])


def stack_on(client: Client, paths: Sequence[str], per_task: int = FILES_PER_TASK) -> Projections:
    """The per-pixel sum and maximum. As in `isokern.stack`, the first file sets the valid range."""
    min_valid = isokern.read_cbf_header(paths[0]).min_valid
    parts = [paths[start : start + per_task] for start in range(0, len(paths), per_task)]
    bag: Any = dask.bag.from_sequence(parts, partition_size=1)
    projections: Projections = bag.map(project, min_valid).fold(merge).compute(scheduler=client)
    return projections


def main() -> None:
    parser = argparse.ArgumentParser(description="Writes a series' sum.npy and max.npy.")
    parser.add_argument("paths", nargs="+")
    parser.add_argument("--scheduler", help="its address; by default a local cluster starts")
    arguments = parser.parse_args()
    # isokern uses every core itself, so a machine needs only one worker with one thread.
    cluster = arguments.scheduler or LocalCluster(
        host="127.0.0.1", n_workers=1, threads_per_worker=1, dashboard_address="127.0.0.1:0"
    )
    with Client(cluster) as client:
        total, most = stack_on(client, arguments.paths)
    np.save("sum.npy", total)
    np.save("max.npy", most)


if __name__ == "__main__":
    main()
