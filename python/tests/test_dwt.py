import pickle
import runpy
import sys
from pathlib import Path

import isokern
import numpy as np
import pytest
import pywt
import skimage

FAMILIES = isokern.Wavelet.names()[3:]

# PyWavelets warns of levels whose every coefficient wraps round.
pytestmark = pytest.mark.filterwarnings("ignore:Level value")


def periodized(a, name, levels, axes=None):
    return pywt.wavedecn(a, name, "periodization", levels, axes)


@pytest.mark.parametrize("length", [64, 101])
def test_cdf97_matches_pywavelets(device, rng, length):
    signal = rng.random(length)
    low, high = pywt.dwt(signal, "bior4.4", "reflect")
    expected = np.r_[low[2:][: (length + 1) // 2] / 2**0.5, high[2:][: length // 2] * -(2**0.5)]
    assert device.dwt(signal, "cdf97") == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize(("dtype", "share"), [(np.float32, 1e-5), (np.float64, 1e-9)])
def test_each_family_matches_pywavelets(rng, name, dtype, share):
    image = rng.random((64, 96)).astype(dtype)
    expected, _ = pywt.coeffs_to_array(periodized(image.astype(float), name, 3))
    assert np.abs(isokern.dwt(image, name, 3) - expected).max() < share
    assert np.abs(isokern.idwt(expected.astype(dtype), name, 3) - image).max() < share


@pytest.mark.parametrize("axes", [(0,), (-1,), (1, 2), (3, 0), (0, 1, 3)])
def test_any_axes_give_the_bands_of_pywavelets(device, rng, axes):
    a = rng.random((8, 12, 4, 16))
    expected = periodized(a, "db2", 2, axes)
    low, *details = isokern.bands(device.dwt(a, "db2", 2, axes=axes), 2, axes=axes)
    assert low == pytest.approx(expected[0])
    for level, wanted in zip(details, expected[1:], strict=True):
        assert list(level) == list(wanted)
        assert all(np.allclose(level[key], wanted[key]) for key in wanted)


@pytest.mark.parametrize("shape", [(1,), (3,), (1, 1), (7, 2), (5, 9, 11)])
def test_any_size_inverts(rng, shape):
    a, axes = rng.random(shape), range(len(shape))
    c = isokern.dwt(a, "sym8", 4, axes=axes)
    assert isokern.idwt(c, "sym8", 4, axes=axes) == pytest.approx(a, abs=1e-9)


@pytest.mark.parametrize("mode", ["soft", "hard"])
def test_shrinking_equals_thresholding_the_bands(device, rng, mode):
    c = rng.normal(size=(21, 30))
    shrunk = device.idwt(c, "db2", 2, shrink=[0.5, {"ad": 1.0, "dd": 2.0}], mode=mode)
    _, coarse, fine = isokern.bands(c, 2)
    for band, threshold in [*((b, 0.5) for b in coarse.values()), (fine["ad"], 1), (fine["dd"], 2)]:
        band[...] = pywt.threshold(band, threshold, mode)
    assert shrunk == pytest.approx(isokern.idwt(c, "db2", 2))


@pytest.mark.parametrize("name", ["db1", "db2", "sym4"])
@pytest.mark.parametrize("picture", ["camera", "chelsea"])
def test_denoising_is_as_good_as_scikit_images(device, rng, name, picture):
    clean = getattr(skimage.data, picture)() / 255
    noisy = clean + rng.normal(0, 0.08, clean.shape)
    channels = -1 if clean.ndim == 3 else None
    theirs = skimage.restoration.denoise_wavelet(noisy, wavelet=name, channel_axis=channels)
    ours = device.denoise(noisy, name, axes=(0, 1))
    decibels = 10 * np.log10(np.mean((theirs - clean) ** 2) / np.mean((ours - clean) ** 2))
    assert abs(decibels) < 0.15


@pytest.mark.parametrize(("shape", "levels"), [((256, 256), 3), ((64, 64, 64), 1)])
def test_denoising_does_not_mix_opposite_edges(rng, shape, levels):
    restoration = pytest.importorskip("skimage.restoration")
    ramp = np.indices(shape).sum(axis=0) / shape[0]
    noisy = ramp + rng.normal(0, 0.1, shape)
    theirs = restoration.denoise_wavelet(noisy, wavelet="sym4", wavelet_levels=levels)
    ours = isokern.denoise(noisy, "sym4", levels, axes=range(len(shape)))
    assert np.mean((ours - ramp) ** 2) < 10**0.015 * np.mean((theirs - ramp) ** 2)


def test_a_denoised_integer_is_rounded_and_clipped(device, rng):
    image = rng.choice(np.uint8([0, 9, 255]), (40, 50))
    floats = device.denoise(image)
    assert floats.dtype == np.float32
    assert np.array_equal(device.denoise(image, dtype=np.uint8), floats.round().clip(0, 255))


def test_the_denoising_example_improves_both_arrays(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["denoise.py", "--side", "64"])
    runpy.run_path(str(Path(__file__).parents[1] / "examples/denoise.py"), run_name="__main__")
    lines = [line.split(": ")[1].split() for line in capsys.readouterr().out.splitlines()]
    assert [float(words[3]) > float(words[0]) + 4 for words in lines] == [True, True]


def test_an_own_wavelet_runs_its_steps(rng):
    steps = [("odd", -3, [1 / 16, -9 / 16, -9 / 16, 1 / 16]), ("even", -1, [0.25, 0.25])]
    wavelet = pickle.loads(pickle.dumps(isokern.Wavelet(steps, gains=(2, 0.5))))
    line = rng.random(32)
    even = line[::2]
    odd = line[1::2] + sum(w * np.roll(even, 1 - i) for i, w in enumerate(steps[0][2]))
    expected = np.r_[2 * (even + (np.roll(odd, 1) + odd) / 4), odd / 2]
    assert isokern.dwt(line, wavelet) == pytest.approx(expected)


def test_pixels_become_a_type_that_holds_them():
    assert isokern.dwt(np.int16([-20000, 20000]), "haar").tolist() == [0, 40000]
    assert isokern.dwt(np.int16([1, 2]), "haar", dtype=np.int16).dtype == np.int16
    assert isokern.dwt(np.int32([1, 2]), "cdf97").dtype == np.float64
    assert isokern.dwt([1, 5], "haar").tolist() == [3, 4]


@pytest.mark.parametrize("wavelet", ["cdf53", "haar"])
def test_an_integer_round_trip_is_exact(device, rng, wavelet):
    image = rng.integers(0, 65536, (45, 62), dtype=np.uint16)
    coefficients = device.dwt(image, wavelet, levels=4, origin=(3, 6))
    assert coefficients.dtype == np.int32
    assert np.array_equal(device.idwt(coefficients, wavelet, levels=4, origin=(3, 6)), image)


def test_an_overflow_is_an_error_unless_it_may_wrap(device):
    row = np.array([-(2**30), 2**30], np.int32)
    with pytest.raises(ValueError, match="overflows i32 at level 1"):
        device.dwt(row, "haar")
    assert np.array_equal(device.idwt(device.dwt(row, "haar", wrap=True), "haar"), row)


def test_a_reduced_inverse_is_the_low_band(rng):
    image = rng.integers(0, 256, (40, 64), dtype=np.uint8)
    reduced = isokern.idwt(isokern.dwt(image, "cdf53", 3, dtype="i2"), "cdf53", 3, reduce=1)
    assert reduced.dtype == np.int16
    assert np.array_equal(reduced, isokern.dwt(image, "cdf53")[:20, :32])


@pytest.mark.parametrize(
    ("wavelet", "levels", "cause"),
    [("db9", 1, "db9.*db8"), ("cdf53", 1, "f64"), ("haar", 1, "db1"), ("cdf97", 99, "99")],
)
def test_a_bad_request_names_the_cause(wavelet, levels, cause):
    with pytest.raises(ValueError, match=cause):
        isokern.dwt(np.ones((4, 4)), wavelet, levels)
