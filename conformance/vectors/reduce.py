"""Writes reduce.json: small synthetic arrays, and what NumPy and SciPy make of them."""

import json
from pathlib import Path

import numpy as np
from scipy import ndimage

SHAPE = (3, 4, 5)
FRACTIONS = [0, 0.1, 0.5, 0.77, 1]


def array(dtype: np.dtype, rng: np.random.Generator) -> np.ndarray:
    """Values with ties, whose sums are exact in any order and fit 64 bits."""
    if dtype.kind == "f":
        return (rng.integers(-20, 20, SHAPE) / 4).astype(dtype)
    limits = np.iinfo(dtype)
    shift = 8 if dtype.itemsize == 8 else 0
    values = rng.integers(limits.min >> shift, limits.max >> shift, 20, dtype)
    return rng.choice(values, SHAPE)


def of_what_counts(values: np.ndarray) -> dict[str, object]:
    """Quantiles, bins, lanes and labels of `float64` values, with NaN where nothing counts."""
    counts = ~np.isnan(values)
    labels = np.arange(values.size).reshape(SHAPE) * 7 % 4 - 1
    counts_in_bins, edges = np.histogram(values[counts], 7)
    by_label = (values[counts], labels[counts] + 1, [1, 2, 3])
    return {
        "quantiles": np.nanquantile(values, FRACTIONS).tolist(),
        "bins": [counts_in_bins.tolist(), edges.tolist()],
        "along_axes_0_2": [
            np.nanquantile(values, FRACTIONS, axis=(0, 2)).ravel().tolist(),
            *(f(values, axis=(0, 2)).tolist() for f in (np.nanmean, np.nanstd, np.nanvar)),
        ],
        "labels": labels.ravel().tolist(),
        "by_label": [f(*by_label).tolist() for f in (ndimage.mean, ndimage.standard_deviation)],
    }


def vector(a: np.ndarray, rng: np.random.Generator) -> dict[str, object]:
    include = rng.integers(0, 3, SHAPE)
    low, high = np.sort(a, axis=None)[[10, 50]]
    counted = np.ma.array(a, mask=(include == 0) | (a < low) | (a > high))
    wide = counted.astype(np.float64)
    return {
        "element": f"{a.dtype.kind}{8 * a.itemsize}",
        "values": a.ravel().tolist(),
        "sum": a.sum().item(),
        "extrema": [int(a.argmin()), int(a.argmax())],
        "first_of_last": int(np.argmax(a == a.flat[-1])),
        "include": include.ravel().tolist(),
        "valid": [low.item(), high.item()],
        "stats": [int(counted.count()), counted.sum().item(), wide.mean(), wide.std()],
        "stats_extrema": [int(counted.argmin()), int(counted.argmax())],
        "along_axis_1": [f(a, axis=1).ravel().tolist() for f in (np.sum, np.min, np.max)],
        **of_what_counts(np.ma.filled(wide, np.nan)),
    }


def main() -> None:
    rng = np.random.default_rng(1)
    dtypes = [np.dtype(f"{kind}{size}") for size in (1, 2, 4, 8) for kind in "ui"]
    dtypes += [np.dtype(f"f{size}") for size in (2, 4, 8)]
    lines = [json.dumps(vector(array(dtype, rng), rng), separators=(",", ":")) for dtype in dtypes]
    Path(__file__).with_suffix(".json").write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    main()
