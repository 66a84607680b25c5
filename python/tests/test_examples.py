"""The examples of whole jobs run, on their own small data, and do their job."""

import re
import subprocess
import sys
from pathlib import Path

import pytest


def run(name, *arguments):
    path = Path(__file__).parents[1] / "examples" / name
    return subprocess.check_output([sys.executable, path, *arguments], text=True)


def numbers(pattern, text):
    return [[float(part) for part in match.groups()] for match in re.finditer(pattern, text)]


@pytest.mark.parametrize("name", ["cpu", "opencl"])
def test_hit_finding_finds_the_spots_of_every_fifth_frame(name, request):
    if name == "opencl":
        request.getfixturevalue("opencl")
    frames = numbers(r"(\d+) peaks.* ring (\d+)", run("hit_finding.py", "--device", name))
    assert [peaks > 150 for peaks, _ in frames] == [number % 5 == 0 for number in range(19)]
    assert all(peaks < 20 and 36 <= ring <= 44 for peaks, ring in frames if peaks <= 150)


def test_denoising_gains_five_decibels():
    gains = numbers(r"([\d.]+) dB to ([\d.]+) dB", run("denoise.py", "--side", "64"))
    assert [after - before > 5 for before, after in gains] == [True, True]


def test_tracking_keeps_most_points_and_replaces_the_rest():
    frames = numbers(r"kept (\d+), added (\d+)", run("tracking.py"))
    assert len(frames) == 30
    assert all(kept > 150 and kept + added >= 190 for kept, added in frames[1:])


def test_the_readmes_picture_is_drawn(tmp_path):
    run("picture.py", tmp_path / "jobs.jpg")
    assert (tmp_path / "jobs.jpg").read_bytes().startswith(b"\xff\xd8")
