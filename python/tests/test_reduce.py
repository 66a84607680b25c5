import isokern
import numpy as np
import pytest

TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]


@pytest.mark.parametrize("dtype", TYPES)
def test_reductions_match_numpy(rng, dtype):
    a = rng.integers(0, 100, (5, 40, 30)).astype(dtype)
    wide = a.astype(np.float64)
    first = [np.unravel_index(index, a.shape) for index in (a.argmin(), a.argmax())]
    assert isokern.sum(a) == wide.sum()
    assert isokern.min_max(a) == (a.min(), a.max(), *first)
    assert isokern.find(a, 42) == tuple(np.argwhere(a == 42)[0])
    assert isokern.stats(a)[:4] == pytest.approx((a.size, wide.sum(), wide.mean(), wide.std()))
    for axis in (0, 1, -1):
        assert np.array_equal(isokern.sum(a, axis), wide.sum(axis))
        assert np.array_equal(isokern.min(a, axis), a.min(axis))
        assert np.array_equal(isokern.max(a, axis), a.max(axis))


def test_large_integers_stay_exact():
    a = np.array([2**64 - 1, 2**64 - 2], np.uint64)
    assert isokern.sum(a) == 2**65 - 3
    assert isokern.find(a, 2**64 - 2) == 1
    assert isokern.stats(a, min_valid=2**64 - 1).count == 1


@pytest.mark.parametrize("value", [256, -1, 0.5, float("nan")])
def test_a_value_that_the_type_lacks_is_not_found(value):
    assert isokern.find(np.array([0, 1, 255], np.uint8), value) is None


@pytest.mark.parametrize("true", [True, 256, 0.5])
def test_stats_counts_what_is_included_and_valid(device, rng, true):
    a = rng.integers(-5, 50, (30, 40), dtype=np.int32)
    chosen = rng.random(a.shape) < 0.5
    counted = a[chosen & (a >= 0) & (a <= 40)]
    stats = device.stats(a, include=chosen * true, min_valid=0, max_valid=40)
    assert (stats.count, stats.sum, stats.min, stats.max) == (counted.size, counted.sum(), 0, 40)
    assert stats.std == pytest.approx(counted.std())
    assert a[stats.argmax] == 40


def test_stats_of_nothing_has_no_extrema():
    stats = isokern.stats([np.nan])
    assert (stats.count, stats.min, stats.argmax) == (0, None, None)


@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_histogram_and_mode_match_bincount(device, rng, dtype):
    a = rng.integers(0, 200, 5000).astype(dtype)
    counts = np.bincount(a, minlength=256**a.itemsize)
    assert np.array_equal(device.histogram(a), counts)
    assert np.array_equal(device.histogram(a, out=np.ones(counts.size, np.uint64)), counts)
    assert device.mode(a) == (counts.argmax(), counts.max())


@pytest.mark.parametrize("axis", [2, -3])
def test_an_axis_out_of_range_is_a_value_error(axis):
    with pytest.raises(ValueError, match=f"axis {axis}"):
        isokern.sum(np.ones((2, 2)), axis)


def test_the_conformance_report_is_a_dict():
    report = isokern.check("csr", seed=5)
    assert (report["passed"], report["seed"]) == (True, 5)
    assert {tally["operation"] for tally in report["tallies"]} == {"csr"}
