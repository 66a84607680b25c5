import subprocess
import sys

import cv2
import isokern
import numpy as np
import pytest
from scipy.ndimage import maximum_filter


@pytest.fixture
def image(rng):
    return cv2.GaussianBlur(rng.integers(0, 256, (120, 160), dtype=np.uint8), (0, 0), 1.5)


def points(rows):
    return {tuple(row[:2]) for row in rows.reshape(len(rows), -1).tolist()}


@pytest.mark.parametrize(
    ("block", "gradient", "harris"), [(3, 3, False), (7, 5, False), (2, 3, True)]
)
def test_corners_match_opencv(device, image, block, gradient, harris):
    mask = np.zeros_like(image)
    mask[10:, 30:] = 1
    theirs = cv2.goodFeaturesToTrack(
        image,
        50,
        0.01,
        7,
        mask=mask,
        blockSize=block,
        gradientSize=gradient,
        useHarrisDetector=harris,
    )
    ours = device.corners(
        image, 50, 0.01, 7, mask=mask, block=block, gradient=gradient, harris=harris
    )
    assert points(ours) == points(theirs)


def test_the_steps_give_the_corners(image):
    response = isokern.corner_response(image)
    assert response == pytest.approx(cv2.cornerMinEigenVal(image, 3), abs=1e-7)
    peaks = isokern.find_peaks(response, 0.01 * response.max(), max_peaks=30)
    assert np.array_equal(peaks, isokern.corners(image, 30, min_distance=0))


def test_new_corners_keep_away_from_existing_ones(image):
    both = isokern.corners(image, 20)
    assert np.array_equal(isokern.corners(image, 10, existing=both[:10]), both[10:])


def test_existing_points_count_as_a_mask_of_circles(image):
    image //= 16
    image[40:60, 40:60] = 255
    tracked = isokern.corners(image)[:, :2]
    y, x = np.indices(image.shape)
    mask = np.all([(x - px) ** 2 + (y - py) ** 2 >= 100 for px, py in tracked], axis=0)
    more = isokern.corners(image, 30, existing=tracked)
    assert (len(tracked), len(more)) == (4, 30)
    assert np.array_equal(more, isokern.corners(image, 30, mask=mask))


@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize(
    ("color", "channels", "code"), [("bgr", 3, cv2.COLOR_BGR2GRAY), ("rgb", 4, cv2.COLOR_RGBA2GRAY)]
)
def test_a_colour_video_has_the_corners_of_its_grey_frames(
    device, rng, dtype, color, channels, code
):
    video = rng.integers(0, np.iinfo(dtype).max, (3, 50, 90, channels), dtype)[:, :, 5:]
    greys = [cv2.cvtColor(frame, code) for frame in video]
    for found, grey in zip(device.corners(video, color=color), greys, strict=True):
        assert np.array_equal(found, device.corners(grey))
    refined = device.refine_corners(video[-1], found, color=color)
    assert np.array_equal(refined, device.refine_corners(greys[-1], found))
    with pytest.raises(ValueError, match="color"):
        device.corners(video[0])


def test_cells_spread_the_points(image):
    image[:, 80:] //= 12
    assert isokern.corners(image)[:, 0].max() < 90
    x, y, _ = isokern.corners(image, cells=(3, 2), per_cell=4).T
    assert np.all(np.histogram2d(y, x, (3, 2), [(0, 120), (0, 160)])[0] == 4)


@pytest.mark.parametrize(("dtype", "scale"), [("f4", 2.0**100), ("f8", 2.0**-900), ("i4", 2**20)])
def test_any_type_and_scale_has_the_same_corners(device, image, dtype, scale):
    expected = isokern.corners(image.astype("f4"))
    assert np.array_equal(device.corners(image.astype(dtype) * scale)[:, :2], expected[:, :2])


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "i8", "f2", "f8"])
def test_peaks_match_scipy_above_a_background_and_beside_gaps(device, rng, dtype):
    frames, above = rng.poisson(20, (2, 40, 70)), rng.uniform(20, 30, (40, 70))
    frames[:, 9] = 255
    found = device.find_peaks(frames.astype(dtype), above, max_valid=254)
    for frame, peaks in zip(np.where(frames == 255, -1, frames), found, strict=True):
        y, x = np.nonzero(((frame == maximum_filter(frame, 3)) & (frame > above))[1:-1, 1:-1])
        expected = sorted(zip(frame[y + 1, x + 1], y + 1, x + 1, strict=True), reverse=True)
        assert np.array_equal(peaks[:, ::-1], expected)


def test_refinement_matches_opencv(image):
    start = cv2.goodFeaturesToTrack(image, 20, 0.01, 10)
    ours = isokern.refine_corners(image, start, half_window=4, max_iterations=3, epsilon=0)
    theirs = cv2.cornerSubPix(image, start, (4, 4), (-1, -1), (cv2.TERM_CRITERIA_COUNT, 3, 0))
    assert ours == pytest.approx(theirs[:, 0], abs=0.01)


def test_a_flat_image_has_no_rows():
    assert isokern.corners(np.zeros((9, 9), np.uint8)).shape == (0, 3)


@pytest.mark.parametrize(
    "options",
    [
        {"quality": 0},
        {"min_distance": -1},
        {"block": 0},
        {"max_corners": -1},
        {"gradient": 4},
        {"cells": (0, 2)},
        {"cells": (2, 161)},
        {"color": "rgb"},
        {"mask": np.ones((2, 2))},
    ],
)
def test_a_bad_option_is_a_value_error(image, options):
    with pytest.raises(ValueError):
        isokern.corners(image, **options)


@pytest.mark.parametrize(
    ("cells", "kind"), [(5, TypeError), ((1, 2, 3), ValueError), ((-1, 2), ValueError)]
)
def test_cells_that_are_not_two_counts_are_named_with_the_form_to_give(image, cells, kind):
    with pytest.raises(kind, match=r"`cells` is \(rows, columns\), such as \(4, 5\), not "):
        isokern.corners(image, cells=cells)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads and limits the address space")
@pytest.mark.parametrize("call", ["find_peaks(board * 0, -1)", "corners(board, min_distance=0)"])
def test_too_many_peaks_for_the_memory_are_a_memory_error(call):
    program = f"""
import resource, isokern, numpy as np
board = (np.indices((3000, 3000), "i2") // 2).sum(axis=0, dtype="i2") % 2
isokern.corners(board[:500])
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 170_000_000, -1))
try:
    isokern.{call}
except MemoryError as error:
    print(error)
"""
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert "bytes" in done.stdout
