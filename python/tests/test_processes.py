"""Workers that are forked, spawned, or run by Dask."""

import multiprocessing
from pathlib import Path

import isokern
import numpy as np
import pytest
from distributed import Client, LocalCluster

LARGE = np.ones(1 << 23, np.float32)


def in_fork(work):
    """What `work` returns, or the exception that it raises, in a forked process."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def report():
        try:
            sender.send(work())
        except Exception as error:
            sender.send(error)

    child = context.Process(target=report)
    child.start()
    try:
        assert receiver.poll(60), "the child hangs"
        return receiver.recv()
    finally:
        child.kill()
        child.join()


def test_a_fork_gets_new_threads(series):
    def work():
        return (
            isokern.sum(LARGE),
            isokern.stack(series[1]).frames,
            isokern.read_cbf(series[1][0]).data.sum(),
        )

    expected = work()
    assert in_fork(work) == expected


def test_opencl_in_a_fork_is_an_error_and_auto_is_the_cpu(opencl):
    resident = opencl.upload(LARGE)
    assert opencl.sum(resident) == LARGE.size
    for work in (lambda: opencl.sum(LARGE), resident.numpy, lambda: isokern.Device("opencl")):
        error = in_fork(work)
        assert isinstance(error, OSError)
        assert "fork" in str(error)
    assert in_fork(lambda: isokern.Device("auto").sum(LARGE)) == LARGE.size


def test_functions_can_be_sent_to_spawned_workers():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(isokern.min_max, [[2, 1]]) == [(1, 2, 1, 0)]


def test_dask_gives_the_result_of_one_process(series, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "examples")
    from dask_stack import stack_on

    cluster = LocalCluster(
        host="127.0.0.1", n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0"
    )
    with cluster, Client(cluster) as client:
        merged = stack_on(client, series[1], per_task=3)
    expected = isokern.stack(series[1], moments=True)
    assert merged.frames == expected.frames
    for name in ["sum", "max", "std"]:
        assert np.array_equal(getattr(merged, name), getattr(expected, name), equal_nan=True)


def test_an_unknown_device_is_named():
    with pytest.raises((ValueError, OSError), match="cuda"):
        isokern.Device("cuda")
