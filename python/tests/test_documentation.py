import inspect
import math
import re
from pathlib import Path

import cv2
import fabio
import h5py
import isokern
import numpy as np
import pytest
import pywt
import scipy
import skimage
from fabio.cbfimage import CbfImage
from fabio.ext.byte_offset import comp_cbf32, dec_cbf32
from numpy.testing import assert_allclose, assert_array_equal

ROOT = Path(__file__).parents[2]


def test_every_method_of_the_operations_is_a_function_too():
    methods = {name for name in vars(isokern.Device) if not name.startswith("_")}
    assert methods - set(vars(isokern)) == {"info", "upload", "zeros", "release_scratch"}


def test_every_name_has_a_docstring():
    for owner in (isokern, isokern.Device, isokern.Buffer, isokern.Header):
        public = {name: item for name, item in vars(owner).items() if not name.startswith("_")}
        assert [name for name, item in public.items() if not inspect.getdoc(item)] == []


def test_the_manuals_programs_run(tmp_path, monkeypatch):
    texts = [page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]]
    pages = [re.findall(r"```python\n(.*?)```", text, re.DOTALL) for text in texts]
    assert any(pages)
    monkeypatch.chdir(tmp_path)
    for programs in pages:
        exec("\n".join(programs), {})


def test_rust_that_is_no_doctest_is_cut_from_code_that_compiles():
    doctests = re.findall(r'include_str!\("../(.*?)"\)', (ROOT / "src/lib.rs").read_text("utf-8"))
    pages = set(ROOT.glob("docs/*.md")) - {ROOT / name for name in doctests}
    files = [*ROOT.glob("conformance/**/*.rs"), ROOT / "benches/src/lib.rs"]
    code = " ".join(word for file in files for word in file.read_text("utf-8").split())
    texts = [page.read_text("utf-8") for page in pages]
    excerpts = re.findall(r"```rust.*?\n(.*?)```", "".join(texts), re.DOTALL)
    assert excerpts
    for piece in re.split(r"\n\n|// \.\.\.", "\n\n".join(excerpts)):
        is_found = " ".join(piece.split()) in code
        assert is_found, piece


def read_replacements():
    """The code in the first two columns of the "Instead of" table, by the name of the test of each
    row: that of isokern's function, with a number if an earlier row has it too."""
    text = (ROOT / "docs/python.md").read_text("utf-8")
    rows = {}
    for line in text[text.index("| Instead of") :].split("\n\n")[0].splitlines()[2:]:
        peer, own = (re.findall("`(.*?)`", cell) for cell in line.split(" | ")[:2])
        name = re.match(r"isokern\.(\w+)", own[0])[1]
        rows[f"{name}_2" if name in rows else name] = (peer, own)
    return rows


REPLACEMENTS = read_replacements()


@pytest.fixture
def row(request):
    """Evaluates the test's row as it is written, and returns the peer's result and isokern's. A row
    may list further functions to put in the place of the first, and `variant` picks among them."""
    cells = REPLACEMENTS[request.node.originalname.removeprefix("test_row_")]
    names = {"CbfImage": CbfImage, "comp_cbf32": comp_cbf32, "dec_cbf32": dec_cbf32, "np": np}
    names |= {
        module.__name__: module for module in (cv2, fabio, isokern, math, pywt, scipy, skimage)
    }

    def run(variant=0, **variables):
        for code in cells:
            call = re.sub(r"\w+(?=\()", code[variant], code[0], count=1) if variant else code[0]
            yield eval(call, names | variables)

    return run


@pytest.fixture
def counts(rng):
    return rng.integers(-2, 10, (48, 64), np.int32)


@pytest.fixture
def photograph():
    return skimage.data.camera()


def test_every_row_has_a_test():
    assert [name for name in REPLACEMENTS if f"test_row_{name}" not in globals()] == []


def test_row_sum(row, counts):
    assert_array_equal(*row(a=counts, axis=0), strict=True)
    peer, own = row(a=np.full(3, 2**62), axis=None)
    assert (peer, own) == (-(2**62), 3 * 2**62)


@pytest.mark.parametrize("variant", range(6))
def test_row_min(row, counts, variant):
    peer, own = row(variant, a=np.where(counts < 0, np.nan, counts).astype("f4"), axis=1)
    assert_allclose(own, peer, rtol=1e-6)
    assert own.dtype == ("f4" if variant < 2 else "f8")


def test_row_min_max(row, counts):
    ((least, greatest, low, high), flat), own = row(a=counts)
    assert own == (least, greatest, low[::-1], high[::-1])
    assert own.argmin == np.unravel_index(flat, counts.shape)
    assert isokern.min_max([np.nan]) is None


def test_row_stats(row, counts):
    peer, own = row(a=counts)
    assert_allclose((own.mean, own.std), peer, rtol=1e-14)


def test_row_quantile(row, rng):
    assert_allclose(*row(a=rng.normal(size=1000)), rtol=1e-14)


@pytest.mark.parametrize("dtype", ["i4", "f4", "f8"])
def test_row_histogram(row, rng, dtype):
    peer, own = row(a=rng.uniform(-1, 10, 1000).astype(dtype))
    assert_array_equal(own.counts, peer[0])
    assert_allclose(own.edges, peer[1], rtol=1e-6)
    assert own.edges.dtype == "f8"


def test_row_histogram_2(row, counts):
    peer, own = row(a=abs(counts).astype("u1"))
    assert_array_equal(own, np.pad(peer, (0, 256 - len(peer))))


def test_row_stats_2(row, counts, rng):
    assert_allclose(*row(a=counts, labels=rng.integers(0, 5, counts.shape), index=range(5)))


def test_row_find(row, counts):
    assert_array_equal(*row(a=counts, v=9))
    assert isokern.find(counts, 10) is None


def test_row_mode(row, counts):
    peer, own = row(a=counts.astype("i2"))
    assert own == tuple(peer)


def test_row_read_cbf(row, series):
    peer, own = row(path=series[1][0])
    assert_array_equal(own.data, peer.data, strict=True)
    assert own.header.pilatus["wavelength"] == 0.98


def test_row_read_cbf_header(row, series):
    peer, own = row(path=series[1][0])
    tag = "_array_data.header_contents"
    assert own.contents.split() == own[tag].split() == peer.header[tag].split()


def test_row_write_cbf(row, counts, tmp_path):
    path = tmp_path / "frame.cbf"
    for _ in row(a=counts, path=str(path)):
        assert_array_equal(fabio.open(path).data, counts, strict=True)
        path.unlink()


def test_row_decode_byte_offset(row, counts):
    data = comp_cbf32(counts * 50).tobytes()
    peer, own = row(data=data, shape=counts.shape)
    assert_array_equal(own, peer.reshape(counts.shape), strict=True)
    with pytest.raises(ValueError):
        isokern.decode_byte_offset(data + b"\0", counts.shape)


def test_row_encode_byte_offset(row, counts):
    peer, own = row(a=counts * 50)
    assert_array_equal(own, peer.view("u1"), strict=True)


def test_row_decode_bitshuffle(row, counts):
    bitshuffle = pytest.importorskip("bitshuffle")
    chunk = np.frombuffer(isokern.encode_bitshuffle(counts), "u1")
    results = row(bitshuffle=bitshuffle, chunk=chunk, shape=counts.shape, dtype=counts.dtype)
    assert_array_equal(*results, strict=True)


def test_row_stack(row, series):
    peer, own = row(paths=series[1])
    assert_array_equal(own.sum[peer >= 0], peer[peer >= 0])
    assert_array_equal(own.count, np.where(peer < 0, 0, 20))
    assert own.sum.dtype == "i8"


def test_row_read_frames(row, series, tmp_path):
    with h5py.File(tmp_path / "frames.h5", "w") as file:
        assert_array_equal(*row(dataset=file.create_dataset("data", data=series[0])), strict=True)


def test_row_densify(row, counts):
    assert_array_equal(*row(m=scipy.sparse.csr_array(counts)), strict=True)


def test_row_sparsify(row, counts):
    peer, own = row(a=counts, t=5)
    for part in ("indptr", "indices", "data"):
        assert_array_equal(getattr(own, part), getattr(peer, part))
    peer, own = row(a=counts, t=-1)
    assert own.nnz == peer.nnz + np.sum(counts == 0)


def test_row_corners(row, photograph):
    peer, own = row(a=photograph, n=50, q=0.01, d=10)
    assert_array_equal(own[:, :2], peer[:, 0])
    tracked = cv2.calcOpticalFlowPyrLK(photograph, photograph, own[:, :2].copy(), None)[0]
    assert_allclose(tracked, own[:, :2], atol=0.01)
    peer, own = row(a=np.zeros((9, 9), "u1"), n=50, q=0.01, d=10)
    assert peer is None and own.shape == (0, 3)


def test_row_corner_response(row, photograph):
    peer, own = row(a=photograph, b=5)
    assert_allclose(own, peer, atol=1e-6 * peer.max())


def test_row_find_peaks(row, rng):
    a = rng.random((48, 64))
    peer, own = row(a=a, t=0.9)
    y, x = np.argwhere(peer[1:-1, 1:-1]).T + 1
    assert_array_equal(own, np.transpose([x, y, a[y, x]])[np.argsort(-a[y, x])])


def test_row_refine_corners(row, photograph):
    points = isokern.corners(photograph, 20)[:, :2].copy()
    # OpenCV moves the points that it is given.
    peer, _ = row(a=photograph, points=points.copy())
    assert_allclose(isokern.refine_corners(photograph, points), peer, atol=1e-3)


def test_row_dwt(row, rng):
    peer, own = row(a=rng.random((64, 3, 96)), n=3, axes=(0, 2))
    low, *details = isokern.bands(own, 3, axes=(0, 2))
    assert_allclose(low, peer[0], atol=1e-10)
    for found, expected in zip(details, peer[1:], strict=True):
        assert found.keys() == expected.keys()
        for key in found:
            assert_allclose(found[key], expected[key], atol=1e-10)


def test_row_idwt(row, rng):
    c = rng.random((64, 3, 96))
    bands = isokern.bands(c, 3, axes=(0, 2))
    assert_allclose(*row(c=c, bands=bands, n=3, axes=(0, 2)), atol=1e-10)


def test_row_denoise(row, rng):
    clean = skimage.data.astronaut() / 255
    peer, own = row(a=clean + rng.normal(0, 0.1, clean.shape))
    errors = [np.mean((result - clean) ** 2) for result in (peer, own)]
    assert abs(10 * np.log10(errors[0] / errors[1])) < 0.1
