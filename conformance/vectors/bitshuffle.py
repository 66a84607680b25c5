"""Writes bitshuffle.json: synthetic frames, and the chunks that HDF5's filter makes of them."""

import io
import json
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np


def chunk(frame: np.ndarray, block: int) -> bytes:
    """The frame's one chunk in an HDF5 file, with blocks of so many elements."""
    with h5py.File(io.BytesIO(), "w") as file:
        options = hdf5plugin.Bitshuffle(nelems=block, cname="lz4")
        dataset = file.create_dataset("frame", data=frame, chunks=frame.shape, **options)
        return bytes(dataset.id.read_direct_chunk((0,))[1])


def main() -> None:
    rng = np.random.default_rng(0)
    vectors = []
    for element, dtype in [("u8", "u1"), ("u16", "u2"), ("i32", "i4"), ("u64", "u8")]:
        for length, block in [(5, 0), (99, 0), (147, 64)]:
            counts = rng.poisson(3, length) * rng.choice([1, 1, 1, 1, 40_009], length)
            counts[length // 2 :: 31] = -1
            frame = counts.astype(dtype)
            pixels, packed = frame.tolist(), chunk(frame, block).hex()
            vectors.append(json.dumps({"element": element, "pixels": pixels, "chunk": packed}))
    Path(__file__).with_suffix(".json").write_text("[\n" + ",\n".join(vectors) + "\n]\n")


if __name__ == "__main__":
    main()
