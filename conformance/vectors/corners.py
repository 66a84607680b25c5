"""Writes corners.json: OpenCV's answers on a small synthetic image."""

import json
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

SCHARR = -1
HARRIS_K = 0.04
DEPTHS = [(1 << 8, "u1"), (1 << 16, "u2")]


def scene(height: int, width: int) -> NDArray[Any]:
    """Tilted, anti-aliased rectangles on slight noise."""
    rng = np.random.default_rng(0)
    image: NDArray[Any] = np.full((height, width), 100, np.uint8)
    for _ in range(9):
        centre = rng.uniform(0, width), rng.uniform(0, height)
        box = cv2.boxPoints((centre, tuple(rng.uniform(8, 20, 2)), rng.uniform(0, 90)))
        grey = int(rng.integers(0, 245))
        cv2.fillConvexPoly(image, box.round().astype(np.int32), (grey,), cv2.LINE_AA)
    image += rng.integers(0, 8, image.shape, np.uint8)
    return image


def response(image: NDArray[Any], block: int, gradient: int, harris: bool) -> dict[str, Any]:
    if harris:
        values = cv2.cornerHarris(image, block, gradient, HARRIS_K)
    else:
        values = cv2.cornerMinEigenVal(image, block, ksize=gradient)
    rounded = [[float(f"{value:.6g}") for value in row] for row in values]
    return {"block": block, "gradient": gradient, "harris": harris, "response": rounded}


def corners(image: NDArray[Any], block: int, gradient: int, harris: bool) -> dict[str, Any]:
    points = cv2.goodFeaturesToTrack(
        image,
        25,
        0.01,
        4.5,
        mask=np.ones_like(image),
        blockSize=block,
        gradientSize=gradient,
        useHarrisDetector=harris,
    )
    return {
        "max_corners": 25,
        "quality": 0.01,
        "min_distance": 4.5,
        "block": block,
        "gradient": gradient,
        "harris": harris,
        "xy": points.reshape(-1, 2).astype(int).tolist(),
    }


def refined(image: NDArray[Any], window: tuple[int, int], zone: tuple[int, int]) -> dict[str, Any]:
    start = np.array(corners(image, 3, 3, False)["xy"], np.float32)
    criteria = (cv2.TERM_CRITERIA_COUNT + cv2.TERM_CRITERIA_EPS, 40, 0.001)
    end = cv2.cornerSubPix(image, start.copy(), window, zone, criteria)
    return {
        "half_window": window,
        "zero_zone": zone if zone[0] >= 0 else None,
        "start": start.tolist(),
        "end": end.astype(float).round(4).tolist(),
    }


def colours() -> list[dict[str, Any]]:
    """Random pixels of each depth, and the greys of `cvtColor`."""
    rng = np.random.default_rng(0)
    images = [rng.integers(0, top, (8, 16, 3)).astype(kind) for top, kind in DEPTHS]
    return [
        {"rgb": each.ravel().tolist(), "grey": cv2.cvtColor(each, cv2.COLOR_RGB2GRAY).tolist()}
        for each in images
    ]


def main() -> None:
    image = scene(40, 48)
    patch = image[14:21, 18:27].copy()
    options = [
        (3, 3, False),
        (2, 3, True),
        (4, 1, False),
        (5, 5, True),
        (7, 7, False),
        (3, SCHARR, False),
    ]
    vectors = {
        "image": image.tolist(),
        "patch": patch.tolist(),
        "responses": [response(patch, *each) for each in options],
        "corners": [corners(image, *each) for each in options],
        "colours": colours(),
        "refined": [refined(image, (5, 5), (-1, -1)), refined(image, (3, 4), (1, 0))],
    }
    text = json.dumps(vectors, separators=(",", ":"))
    Path(__file__).with_suffix(".json").write_text(text + "\n")


if __name__ == "__main__":
    main()
