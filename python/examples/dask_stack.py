"""Takes each pixel's sum, maximum, mean and deviation over CBF files, on a Dask cluster.

    python dask_stack.py scan_*.cbf [--scheduler tcp://host:8786]

Every worker must see the files at the same paths. Stacks of integers merge exactly, so the result
is that of one process, however the series is cut.
"""

import argparse
from collections.abc import Sequence
from typing import Any

import isokern
import numpy as np
from dask.delayed import delayed
from distributed import Client, LocalCluster

FILES_PER_TASK = 1000
"""Enough that sending a stack back costs little beside reading its files."""


def project(paths: Sequence[str]) -> isokern.Stack:
    return isokern.stack(paths, moments=True)


def stack_on(client: Client, paths: Sequence[str], per_task: int = FILES_PER_TASK) -> isokern.Stack:
    """The stack of all the files. Neighbours merge as a tree, so the frames keep their order."""
    parts = [paths[start : start + per_task] for start in range(0, len(paths), per_task)]
    stacks: list[Any] = [delayed(project)(part) for part in parts]
    while len(stacks) > 1:
        pairs = zip(stacks[::2], stacks[1::2], strict=False)
        stacks = [first.merge(later) for first, later in pairs] + stacks[len(stacks) // 2 * 2 :]
    stack: isokern.Stack = stacks[0].compute(scheduler=client)
    return stack


def main() -> None:
    parser = argparse.ArgumentParser(description="Writes sum.npy, max.npy, mean.npy and std.npy.")
    parser.add_argument("paths", nargs="+")
    parser.add_argument("--scheduler", help="its address; by default a local cluster starts")
    arguments = parser.parse_args()
    # isokern uses every core itself, so a machine needs only one worker with one thread.
    cluster = arguments.scheduler or LocalCluster(
        host="127.0.0.1", n_workers=1, threads_per_worker=1, dashboard_address="127.0.0.1:0"
    )
    with Client(cluster) as client:
        stack = stack_on(client, arguments.paths)
    for name in ["sum", "max", "mean", "std"]:
        np.save(f"{name}.npy", getattr(stack, name))


if __name__ == "__main__":
    main()
