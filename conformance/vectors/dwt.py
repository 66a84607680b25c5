"""Writes dwt.json: transforms of synthetic arrays, as PyWavelets computes them."""

import json
import warnings
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pywt
from numpy.typing import NDArray

SHAPES_AND_LEVELS = [((1, 16), 1), ((1, 19), 3), ((7, 1), 1), ((6, 8), 1), ((9, 11), 2)]
FAMILIES = [
    *pywt.wavelist("db")[:8],
    *pywt.wavelist("sym")[2:7],
    "coif1",
    "coif2",
    "bior2.2",
    "bior4.4",
]
# A wavelet, a shape, the axes and the levels.
PERIODIC = [
    *((name, (20,), (0,), 2) for name in FAMILIES),
    ("db2", (4, 4, 8), (0, 1, 2), 2),
    ("sym4", (6, 2, 3), (0, 1), 1),
    ("coif1", (4, 3, 4), (2, 0), 2),
]


def split(line: NDArray[np.float64]) -> NDArray[np.float64]:
    """One level of one line, in the phase and with the gains of JPEG 2000."""
    if len(line) == 1:
        return line
    low, high = pywt.dwt(line, "bior4.4", "reflect")
    low = low[2 : 2 + (len(line) + 1) // 2] / np.sqrt(2)
    high = high[2 : 2 + len(line) // 2] * -np.sqrt(2)
    return np.concatenate([low, high])


def transform(image: NDArray[np.int64], levels: int) -> NDArray[np.float64]:
    coefficients = image.astype(np.float64)
    low = coefficients
    for _ in range(levels):
        for axis in (0, 1):
            low[:] = np.apply_along_axis(split, axis, low)
        low = low[: (low.shape[0] + 1) // 2, : (low.shape[1] + 1) // 2]
    return coefficients


def bayes_shrink(image: NDArray[np.float64]) -> NDArray[np.float64]:
    """What scikit-image's `denoise_wavelet` does with two levels of db2, on a padded image."""
    image = np.pad(image, 7, "symmetric")
    low, *details = pywt.wavedecn(image, "db2", "periodization", 2)
    variance = (np.median(np.abs(details[-1]["dd"][3:-3, 3:-3])) / NormalDist().inv_cdf(0.75)) ** 2
    for level, margin in zip(details, [1, 3], strict=True):
        for key, band in level.items():
            signal = max(
                np.mean(band[margin:-margin, margin:-margin] ** 2) - variance, np.finfo(float).eps
            )
            level[key] = pywt.threshold(band, variance / np.sqrt(signal), "soft")
    return np.asarray(pywt.waverecn([low, *details], "db2", "periodization"))[7:-7, 7:-7]


def main() -> None:
    rng = np.random.default_rng(97)
    lines = []
    for shape, levels in SHAPES_AND_LEVELS:
        image = rng.integers(0, 256, shape)
        vector: dict[str, object] = {
            "wavelet": "cdf97",
            "shape": shape,
            "levels": levels,
            "input": image.ravel().tolist(),
            "output": transform(image, levels).round(8).ravel().tolist(),
        }
        lines.append(json.dumps(vector))
    # PyWavelets warns of levels whose every coefficient wraps round, which are wanted here.
    warnings.simplefilter("ignore")
    for name, lengths, axes, levels in PERIODIC:
        array = rng.integers(0, 256, lengths)
        bands = pywt.wavedecn(array.astype(float), name, "periodization", levels, axes)
        vector = {
            "wavelet": name,
            "shape": lengths,
            "axes": axes,
            "levels": levels,
            "input": array.ravel().tolist(),
            "output": pywt.coeffs_to_array(bands, axes=axes)[0].round(8).ravel().tolist(),
        }
        lines.append(json.dumps(vector))
    noisy = rng.integers(0, 40, (34, 34)) + 150 * (np.add.outer(range(34), range(34)) > 30)
    vector = {
        "wavelet": "db2",
        "shape": noisy.shape,
        "levels": 2,
        "input": noisy.ravel().tolist(),
        "denoised": bayes_shrink(noisy.astype(float)).round(7).ravel().tolist(),
    }
    lines.append(json.dumps(vector))
    Path(__file__).with_suffix(".json").write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    main()
