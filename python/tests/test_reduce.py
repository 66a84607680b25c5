import isokern
import numpy as np
import pytest
from scipy import ndimage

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


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("axis", [None, 0, -1, (), (1, 2), (2, 0), (0, 1, 2)])
@pytest.mark.parametrize("name", ["sum", "min", "max", "mean", "var", "std", "median"])
def test_axes_are_as_in_numpy(device, rng, name, axis, keepdims):
    a = rng.integers(-99, 99, (5, 40, 30), np.int32)
    for view in (a, a.T, a[::-1, :, ::2]):
        found = getattr(device, name)(view, axis=axis, keepdims=keepdims)
        expected = getattr(np, name)(view, axis=axis, keepdims=keepdims)
        assert np.shape(found) == expected.shape
        np.testing.assert_allclose(found, expected, rtol=1e-13)


@pytest.mark.parametrize("axis", [None, 0, 2])
@pytest.mark.parametrize("q", [0.3, [0, 0.5, 0.999, 1], [[0.1], [0.9]]])
@pytest.mark.parametrize("dtype", TYPES)
def test_quantiles_have_numpys_bits(rng, dtype, q, axis):
    a = rng.exponential(9, (19, 3, 1500)).astype(dtype)
    chosen = rng.random(a.shape) < 0.9
    counted = np.where(chosen & (a <= 50), a.astype(np.float64), np.nan)
    found = isokern.quantile(a, q, axis, include=chosen, max_valid=50)
    expected = [np.nanquantile(counted, each, axis) for each in np.ravel(q)]
    assert np.array_equal(found, np.reshape(expected, np.shape(q) + np.shape(expected[0])))


@pytest.mark.parametrize("span", [None, (0, 30), (0.1, 7.3)])
@pytest.mark.parametrize("dtype", TYPES)
def test_bins_are_numpys(rng, dtype, span):
    a = rng.exponential(9, 9000).astype(dtype)
    counts, edges = isokern.histogram(a, 90, span)
    expected = np.histogram(a.astype(np.float64), 90, span)
    assert np.array_equal(counts, expected[0])
    assert np.array_equal(edges, expected[1])


def test_stats_along_an_axis_are_arrays(device):
    stats = device.stats(np.array([[1, -1], [3, -1]], np.int16), min_valid=0, axis=0)
    np.testing.assert_equal(
        tuple(stats), ([2, 0], [4, 0], [2, np.nan], [1, np.nan], [1, 0], [3, 0])
    )
    assert (stats.sum.dtype, stats.min.dtype) == (np.int64, np.int16)


def test_labels_match_scipy_for_each_frame(device, rng):
    frames = rng.normal(5, 2, (3, 60, 70)).astype(np.float32)
    rings = np.hypot(*np.indices((60, 70))).astype(np.int64) - 1
    prepared = isokern.Labels(rings)
    assert (prepared.shape, prepared.groups) == (rings.shape, rings.max() + 1)
    stats = device.stats(frames, labels=prepared)
    np.testing.assert_equal(tuple(stats), tuple(isokern.stats(frames, labels=rings)))
    last = (frames[2].astype(np.float64), rings + 1, 1 + np.arange(prepared.groups))
    np.testing.assert_allclose(stats.mean[2], ndimage.mean(*last), rtol=1e-12)
    np.testing.assert_allclose(stats.std[2], ndimage.standard_deviation(*last), atol=1e-12)
    assert np.array_equal(stats.max[2], ndimage.maximum(*last))


def test_a_result_goes_to_out_or_stays_resident(device):
    a, out = np.arange(6.0).reshape(2, 3), np.empty(3)
    assert device.std(a, 0, out=out) is out
    assert list(out) == list(device.std(device.upload(a), 0).numpy()) == [1.5] * 3


def test_the_extremum_of_a_whole_array_is_a_number():
    assert (isokern.min([[3, 1]]), isokern.max([np.nan, 2.5])) == (1, 2.5)
    assert np.isnan(isokern.max([np.nan]))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda a: isokern.max(a[:0]), "length 0"),
        (lambda a: isokern.quantile(a, 50), "from 0 to 1, not 50"),
        (lambda a: isokern.mean(a, (0, -2)), "axis -2 is repeated"),
        (lambda a: isokern.histogram(a, 3, (1, 0)), "from 1.0 to 0.0"),
        (lambda a: isokern.histogram(a, 10**12), "16777216 bins"),
        (lambda a: isokern.histogram(a), "needs a number of bins"),
        (lambda a: isokern.stats(a, labels=[0, 1]), r"labels have shape \[2\]"),
        (lambda a: isokern.stats(a, labels=[0, 1, 2], axis=0), "cannot be combined"),
        (lambda a: isokern.Labels([2**40]), "past the limit"),
    ],
)
def test_bad_arguments_name_their_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(np.ones((2, 3)))


@pytest.mark.parametrize("axis", [2, -3])
def test_an_axis_out_of_range_is_a_value_error(axis):
    with pytest.raises(ValueError, match=f"axis {axis}"):
        isokern.sum(np.ones((2, 2)), axis)


def test_the_conformance_report_is_a_dict():
    report = isokern.check("csr", seed=5)
    assert (report["passed"], report["seed"]) == (True, 5)
    assert {tally["operation"] for tally in report["tallies"]} == {"csr"}
