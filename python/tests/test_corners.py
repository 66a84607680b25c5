import cv2
import isokern
import numpy as np
import pytest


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
        {"mask": np.ones((2, 2))},
    ],
)
def test_a_bad_option_is_a_value_error(image, options):
    with pytest.raises(ValueError):
        isokern.corners(image, **options)
