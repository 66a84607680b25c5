"""Writes csr.json: what SciPy makes of small seeded matrices and arrays."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy.sparse import csr_array

SHAPE = (4, 6)
# SciPy has no float16 matrices.
TYPES = ["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f32", "f64"]


def values(rng: np.random.Generator, name: str, count: int) -> NDArray[np.generic]:
    """Integers over their whole range, or floats whose sum depends on its order."""
    dtype = np.dtype(f"<{name[0]}{int(name[1:]) // 8}")
    if dtype.kind == "f":
        floats = rng.standard_normal(count) * 10.0 ** rng.integers(-3, 4, count)
        floats[::7] = -0.0
        return floats.astype(dtype)
    return np.frombuffer(rng.bytes(count * dtype.itemsize), dtype)


def arrays(matrix: csr_array) -> dict[str, object]:
    """Values are little-endian bytes in hexadecimal, which keeps every bit."""
    return {
        "row_pointers": matrix.indptr.tolist(),
        "columns": matrix.indices.tolist(),
        "values": matrix.data.tobytes().hex(),
    }


def vector(rng: np.random.Generator, name: str) -> dict[str, object]:
    """An unsorted matrix with duplicates, its dense array, and that array's matrix."""
    row_pointers = [0, 14, 14, 17, 24]
    columns = rng.integers(0, SHAPE[1], row_pointers[-1])
    matrix: Any = csr_array((values(rng, name, len(columns)), columns, row_pointers), SHAPE)
    dense = matrix.toarray()
    return {
        "type": name,
        "shape": SHAPE,
        "matrix": arrays(matrix),
        "dense": dense.tobytes().hex(),
        "sparsified": arrays(csr_array(dense)),
    }


def main() -> None:
    rng = np.random.default_rng(0)
    lines = ",\n".join(json.dumps(vector(rng, name)) for name in TYPES)
    text = f'{{"scipy": "{scipy.__version__}", "vectors": [\n{lines}\n]}}\n'
    Path(__file__).with_suffix(".json").write_text(text)


if __name__ == "__main__":
    main()
