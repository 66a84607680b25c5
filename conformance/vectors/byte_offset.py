"""Writes byte_offset.json: synthetic pixels, and the streams that fabio and CBFlib make of them."""

import json
import re
import tempfile
from pathlib import Path

import numpy as np
import pycbf
from fabio.compression import compByteOffset_numpy
from fabio.ext.byte_offset import comp_cbf, comp_cbf32


def cbflib(pixels: np.ndarray) -> bytes:
    """The binary section of a file that CBFlib writes."""
    handle = pycbf.cbf_handle_struct()
    handle.new_datablock(b"vector")
    handle.new_category(b"array_data")
    handle.new_column(b"data")
    signed = int(pixels.dtype.kind == "i")
    layout = (
        pixels.itemsize,
        signed,
        pixels.size,
        b"little_endian",
        pixels.size,
        1,
        1,
        0,
    )
    handle.set_integerarray_wdims_fs(pycbf.CBF_BYTE_OFFSET, 1, pixels.tobytes(), *layout)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "vector.cbf")
        handle.write_widefile(bytes(path), pycbf.CBF, pycbf.MIME_HEADERS, pycbf.ENC_NONE)
        header, data = path.read_bytes().split(b"\x0c\x1a\x04\xd5", 1)
    return data[: int(re.findall(rb"X-Binary-Size: *(\d+)", header)[0])]


def walk(dtype: type[np.integer], bits: int, rng: np.random.Generator) -> np.ndarray:
    """Pixels whose deltas lie on both sides of each token's limit, then have any size."""
    limits = [2**power + step for power in (7, 15, 31) if power < bits for step in (-1, 0, 1)]
    deltas = [sign * limit for limit in limits if limit != 2**31 for sign in (1, -1)]
    deltas += [int(rng.integers(-(2**power), 2**power)) for power in range(bits)]
    return np.cumsum(deltas).astype(dtype)


def vector(writer: str, pixels: np.ndarray, stream: bytes, dialect: str = "specification") -> str:
    element = f"{pixels.dtype.kind}{8 * pixels.itemsize}"
    names = {"writer": writer, "element": element, "dialect": dialect}
    return json.dumps(names | {"pixels": pixels.tolist(), "stream": stream.hex()})


def main() -> None:
    rng = np.random.default_rng(1)
    i32, i64 = walk(np.int32, 32, rng), walk(np.int64, 56, rng)
    lowest = np.array([5, 0, -(2**31), -(2**31) + 1], np.int32)
    vectors = [
        vector("fabio", i32, bytes(comp_cbf32(i32))),
        vector("fabio", i64, bytes(comp_cbf(i64))),
        vector("fabio", lowest, compByteOffset_numpy(lowest)),
        vector("CBFlib", i32, cbflib(i32)),
        vector("CBFlib", lowest, cbflib(lowest), "cbflib"),
    ]
    for dtype in (np.uint8, np.int8, np.uint16, np.int16):
        narrow = walk(dtype, 16, rng)
        vectors.append(vector("fabio", narrow, bytes(comp_cbf32(narrow.astype(np.int32)))))
    Path(__file__).with_suffix(".json").write_text("[\n" + ",\n".join(vectors) + "\n]\n")


if __name__ == "__main__":
    main()
