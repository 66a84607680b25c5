"""Writes series.json: synthetic frames, and NumPy's figures for each pixel's values from 0 up."""

import json
import warnings
from pathlib import Path

import numpy as np


def main() -> None:
    warnings.simplefilter("ignore", RuntimeWarning)  # One pixel has no value that counts.
    rng = np.random.default_rng(0)
    vectors = []
    for element, dtype, scale in [("i8", "i1", 30), ("i32", "i4", 5e8), ("f32", "f4", 1e30)]:
        frames = (rng.normal(0.5, 1, (7, 9)) * scale).astype(dtype)
        frames[:, 4] = -1
        counted = np.where(frames >= 0, frames.astype(np.float64), np.nan)
        figures = {
            "sum": np.nansum(counted, axis=0),
            "max": frames.max(axis=0),
            "count": (frames >= 0).sum(axis=0),
            "mean": np.nanmean(counted, axis=0),
            "std": np.nanstd(counted, axis=0),
        }
        vector = {"element": element, "frames": frames.tolist()}
        for name, values in figures.items():
            vector[name] = [None if np.isnan(value) else float(value) for value in values]
        vectors.append(json.dumps(vector))
    Path(__file__).with_suffix(".json").write_text("[\n" + ",\n".join(vectors) + "\n]\n")


if __name__ == "__main__":
    main()
