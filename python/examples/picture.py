"""Draws the README's picture: what the three jobs beside this file make of their own test data.

python picture.py [jobs.jpg]
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import denoise
import hit_finding
import isokern
import numpy as np
import tracking
from matplotlib.axes import Axes
from matplotlib.figure import Figure

MARK: dict[str, Any] = {"facecolors": "none", "linewidths": 0.9}


def draw_hits(axes: Axes, device: isokern.Device) -> None:
    shape = (407, 487)
    with tempfile.TemporaryDirectory() as folder:
        paths = hit_finding.simulate(Path(folder), shape, 19)
        rings = isokern.Labels(hit_finding.ring_numbers(shape, 100))
        peaks = hit_finding.find_hits(device, paths, rings, {"min_valid": 0}).peaks[0]
        frame = isokern.read_frames(paths[:1])[0]
    axes.imshow(np.ma.masked_less(frame, 0), cmap="gray", vmax=16)
    axes.scatter(peaks[:, 0], peaks[:, 1], s=22, edgecolors="orange", **MARK)
    axes.set_title(f"{len(peaks)} peaks above the series' background")


def draw_denoising(axes: Axes, device: isokern.Device) -> None:
    truth = denoise.rings((65, 204, 244))
    noisy = truth + 40 * np.random.default_rng(0).standard_normal(truth.shape, np.float32)
    clean = denoise.denoise_volume(device, noisy)
    halves = np.hstack([noisy[32, :, :122], clean[32, :, 122:]])
    axes.imshow(halves, cmap="gray", vmin=0, vmax=255, interpolation="nearest")
    before, after = (denoise.psnr(truth, image) for image in (noisy, clean))
    axes.set_title(f"A volume, denoised from {before:.0f} dB to {after:.0f} dB")


def draw_corners(axes: Axes) -> None:
    frame = next(tracking.pan_over_a_scene())[:, :574]
    points = tracking.top_up(frame, np.empty((0, 2), np.float32))
    axes.imshow(frame[..., ::-1])
    axes.scatter(points[:, 0], points[:, 1], s=14, edgecolors="white", **MARK)
    axes.set_title(f"{len(points)} corners, spread into the dark")


def main(path: str = "jobs.jpg") -> None:
    figure, device = Figure(figsize=(10.5, 3.3), layout="constrained"), isokern.Device("cpu")
    left, middle, right = (figure.add_subplot(1, 3, number) for number in (1, 2, 3))
    draw_hits(left, device)
    draw_denoising(middle, device)
    draw_corners(right)
    for axes in figure.axes:
        axes.set_axis_off()
    figure.savefig(path, dpi=120, bbox_inches="tight")


if __name__ == "__main__":
    main(*sys.argv[1:])
