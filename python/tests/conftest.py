import os
import signal
from pathlib import Path

import isokern
import numpy as np
import pytest


@pytest.fixture(scope="module", autouse=True)
def interruptible():
    """A shell starts background jobs with SIGINT ignored, and the tests of Ctrl-C need it."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def open_opencl():
    try:
        return isokern.Device("opencl")
    except OSError as error:
        if os.environ.get("ISOKERN_REQUIRE_OPENCL") == "1":
            raise
        pytest.skip(f"OpenCL skipped: {error}")


@pytest.fixture(scope="module")
def opencl():
    return open_opencl()


@pytest.fixture(scope="module", params=["cpu", "opencl"])
def device(request):
    return isokern.Device("cpu") if request.param == "cpu" else open_opencl()


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def samples():
    if "ISOKERN_SAMPLES" not in os.environ:
        pytest.skip("ISOKERN_SAMPLES is not set")
    return Path(os.environ["ISOKERN_SAMPLES"])


@pytest.fixture
def series(tmp_path, rng):
    """Twenty Pilatus frames with a gap, and their files."""
    frames = rng.poisson(40, (20, 31, 47)).astype(np.int32)
    frames[:, 7] = -1
    paths = [str(tmp_path / f"frame {index}.cbf") for index in range(len(frames))]
    for path, frame in zip(paths, frames, strict=True):
        isokern.write_cbf(path, frame, "# Detector: PILATUS 100K\n# Wavelength 0.98 A")
    return frames, paths
