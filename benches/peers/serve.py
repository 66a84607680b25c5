"""Times Python peers for the `compare` program: one JSON request a line, one reply a line."""

import json
import os
import platform
import re
import sys
import time
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any

import binding  # noqa: F401
import cpu  # noqa: F401
import cpu_reduce  # noqa: F401
import numpy as np
import program  # noqa: F401
from jobs import JOBS, Setting
from registry import PEERS, Array, Problem, Ready

import gpu  # noqa: F401

PACKAGES = re.compile(
    "numpy|scipy|fabio|opencv.*|pywavelets|silx|cupy.*|torch|ptwt|bitshuffle|h5py|bottleneck"
    "|fast.histogram|scikit.image",
    re.IGNORECASE,
)
LAYOUTS: dict[str, Callable[[Array], Array]] = {
    "Contiguous": lambda array: array,
    "Transposed": lambda array: array.T,
    "EveryOtherColumn": lambda array: array[:, ::2],
}


def versions() -> dict[str, str]:
    found = {package.name: package.version for package in metadata.distributions()}
    used = {name: found[name] for name in found if PACKAGES.fullmatch(name)}
    return {"Python": platform.python_version(), **used}


def read(array: dict[str, Any]) -> Array:
    return np.fromfile(array["path"], dtype=array["dtype"]).reshape(array["shape"])


def agrees(call: str, answer: Array, expected: Array) -> bool:
    """Whether a peer did the job, allowing for its own rounding."""
    if call == "Corners":
        ours, theirs = (
            {*map(tuple, points.reshape(-1, 2).tolist())} for points in (expected, answer)
        )
        return len(ours & theirs) >= 0.9 * len(ours | theirs)
    if call in ("MinMax", "Stats"):
        expected = expected[: answer.size]
    if answer.size != expected.size:
        return False
    answer, expected = answer.ravel(), expected.ravel()
    if call == "Bins":
        # The peers place elements on an edge by their own rounding.
        return bool(np.abs(answer - expected.astype(float)).sum() < 0.01 * expected.sum())
    if call == "Denoise":
        # The edges are extended differently.
        return bool(np.abs(answer - expected).mean() < 0.02 * np.ptp(expected))
    if expected.dtype.kind != "f":
        return bool(np.array_equal(answer, expected))
    scale = 0 if call == "Stats" else float(np.abs(expected).max())
    return bool(np.allclose(answer, expected, rtol=1e-3, atol=1e-4 * scale))


def load(request: dict[str, Any]) -> tuple[dict[str, Ready], dict[str, str]]:
    """Sets up and checks every peer of a problem. Returns them, and why the others cannot run."""
    inputs = [read(array) for array in request["inputs"]]
    inputs[:1] = map(LAYOUTS[request["layout"]], inputs[:1])
    problem = Problem(request["call"], inputs, request["files"])
    expected, call = read(request["expected"]), problem.call["name"]
    ready, failed = {}, {}
    for name, setup in PEERS[call, request["gpu"]].items():
        try:
            if (peer := setup(problem)) is None:
                continue
            answer = np.asarray(peer.answer(peer.run()))
            if not agrees(call, answer, expected if peer.expected is None else peer.expected):
                raise ValueError("its answer is wrong")
            ready[name] = peer
        except Exception as error:
            failed[name] = describe(error)
    return ready, failed


def load_job(request: dict[str, Any]) -> tuple[dict[str, Ready], dict[str, str]]:
    """Like `load`, for a whole job. Each answer must be within 3 % of isokern's."""
    setting = Setting(request["device"], request["scale"], request["seed"], Path(request["folder"]))
    try:
        ready = JOBS[request["name"]](setting)
        ours, *others = (np.asarray(each.answer(each.run())) for each in ready.values())
        if not all(np.allclose(other, ours, rtol=0.03) for other in others):
            raise ValueError(
                f"the answers differ: {ours.ravel()[-5:]} and {others[0].ravel()[-5:]}"
            )
        return ready, {}
    except Exception as error:
        return {}, {"Python": describe(error)}


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0]


def seconds_for(run: Callable[[], Any], calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        run()
    return time.perf_counter() - start


def main() -> None:
    # Libraries print too, so the replies get the original stream to themselves.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    ready: dict[str, Ready] = {}
    for line in sys.stdin:
        request = json.loads(line)
        reply: Any
        if request["do"] == "versions":
            reply = versions()
        elif request["do"] == "jobs":
            reply = list(JOBS)
        elif request["do"] in ("load", "load_job"):
            ready.clear()
            ready, failed = load(request) if request["do"] == "load" else load_job(request)
            reply = [list(ready), failed]
        else:
            reply = seconds_for(ready[request["peer"]].run, request["calls"])
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
