"""Tracks evenly spread points through a colour video: isokern finds them, OpenCV follows them.

Run it with `python tracking.py [VIDEO]`. Without a file it pans over a made-up scene.
"""

import sys
import time
from collections.abc import Iterator
from typing import Any

import cv2
import isokern
import numpy as np
from numpy.typing import NDArray

CELLS = (5, 5)
PER_CELL = 8
MIN_DISTANCE = 10


def read_video(path: str) -> Iterator[NDArray[Any]]:
    video = cv2.VideoCapture(path)
    if not video.isOpened():
        raise OSError(f"cannot read the video {path}")
    while (frame := video.read()[1]) is not None:
        yield frame


def pan_over_a_scene(frames: int = 30, step: int = 6) -> Iterator[NDArray[Any]]:
    """Coloured rectangles, dimmer towards the bottom, where one threshold would miss them."""
    rng = np.random.default_rng(0)
    scene = np.full((480, 640 + frames * step, 3), 128, np.uint8)
    for _ in range(400):
        y, x = rng.integers(0, scene.shape[:2])
        scene[y : y + rng.integers(8, 60), x : x + rng.integers(8, 60)] = rng.integers(0, 256, 3)
    lit = (scene * np.geomspace(1, 0.1, len(scene))[:, None, None]).astype(np.uint8)
    for left in range(0, frames * step, step):
        yield lit[:, left : left + 640]


def top_up(frame: NDArray[Any], points: NDArray[Any]) -> NDArray[Any]:
    """Adds corners to each cell that has too few, away from the points that are still tracked."""
    corners = isokern.corners(
        frame,
        min_distance=MIN_DISTANCE,
        color="bgr",
        cells=CELLS,
        per_cell=PER_CELL,
        existing=points,
    )
    return np.concatenate([points, corners[:, :2]])


def follow(before: NDArray[Any], after: NDArray[Any], points: NDArray[Any]) -> NDArray[Any]:
    """Moves the points by optical flow, and drops those that are lost or leave the frame."""
    if len(points) == 0:
        return points
    moved, found, _ = cv2.calcOpticalFlowPyrLK(before, after, points, points.copy())
    inside = np.all((moved >= 0) & (moved < after.shape[::-1]), axis=1)
    return np.asarray(moved[inside & (found.ravel() == 1)])


def main() -> None:
    frames = read_video(sys.argv[1]) if len(sys.argv) > 1 else pan_over_a_scene()
    points, previous = np.empty((0, 2), np.float32), None
    for number, frame in enumerate(frames):
        grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
        if previous is not None:
            points = follow(previous, grey, points)
        kept, start = len(points), time.perf_counter()
        points, previous = top_up(frame, points), grey
        milliseconds = 1000 * (time.perf_counter() - start)
        print(f"frame {number}: kept {kept}, added {len(points) - kept} in {milliseconds:.2f} ms")


if __name__ == "__main__":
    main()
