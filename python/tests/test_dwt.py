import isokern
import numpy as np
import pytest
import pywt


@pytest.mark.parametrize("length", [64, 101])
def test_cdf97_matches_pywavelets(device, rng, length):
    signal = rng.random(length)
    low, high = pywt.dwt(signal, "bior4.4", "reflect")
    expected = np.r_[low[2:][: (length + 1) // 2] / 2**0.5, high[2:][: length // 2] * -(2**0.5)]
    assert device.dwt(signal, "cdf97") == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("wavelet", ["cdf53", "haar"])
def test_an_integer_round_trip_is_exact(device, rng, wavelet):
    image = rng.integers(0, 65536, (45, 62), dtype=np.uint16)
    coefficients = device.dwt(image, wavelet, levels=4, origin=(3, 6))
    assert coefficients.dtype == np.int32
    assert np.array_equal(device.idwt(coefficients, wavelet, levels=4, origin=(3, 6)), image)


def test_a_reduced_inverse_is_the_low_band(rng):
    image = rng.integers(0, 256, (40, 64), dtype=np.uint8)
    reduced = isokern.idwt(isokern.dwt(image, "cdf53", 3, dtype="i2"), "cdf53", 3, reduce=1)
    assert reduced.dtype == np.int16
    assert np.array_equal(reduced, isokern.dwt(image, "cdf53")[:20, :32])


@pytest.mark.parametrize(
    ("wavelet", "levels", "cause"), [("db2", 1, "db2"), ("cdf53", 1, "f64"), ("cdf97", 99, "99")]
)
def test_a_bad_request_names_the_cause(wavelet, levels, cause):
    with pytest.raises(ValueError, match=cause):
        isokern.dwt(np.ones((4, 4)), wavelet, levels)
