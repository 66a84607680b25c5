from types import SimpleNamespace

import isokern
import numpy as np
import pytest
from scipy.sparse import csr_array, csr_matrix


@pytest.fixture
def dense(rng):
    return rng.integers(1, 100, (40, 70)) * (rng.random((40, 70)) < 0.1)


@pytest.mark.parametrize("kind", [csr_array, csr_matrix])
@pytest.mark.parametrize("dtype", ["u1", "i4", "f4", "f8"])
def test_densify_and_sparsify_match_scipy(device, dense, kind, dtype):
    matrix = kind(dense.astype(dtype))
    restored = device.densify(matrix)
    assert restored.dtype == dtype
    assert np.array_equal(restored, dense)
    made = device.sparsify(restored)
    assert isinstance(made, csr_array)
    for part in ("indptr", "indices", "data"):
        assert np.array_equal(getattr(made, part), getattr(matrix, part))


def test_duplicates_add_with_wide_indices():
    matrix = csr_array(([1.0, 5.0, 2.0], np.array([2, 0, 2], "i8"), np.array([0, 3], "i8")), (1, 3))
    assert isokern.densify(matrix).tolist() == [[5, 0, 3]]


@pytest.mark.parametrize(("pointers", "columns"), [("i8", "i4"), ("u4", "u4"), (">i4", "i4")])
def test_assigned_parts_may_have_any_index_type_and_strides(dense, pointers, columns):
    matrix = csr_array(dense)
    matrix.indptr, matrix.indices = matrix.indptr.astype(pointers), matrix.indices.astype(columns)
    matrix.data = matrix.data.repeat(2)[::2]
    assert np.array_equal(isokern.densify(matrix), dense)


def test_booleans_stay_booleans(device, dense):
    matrix = device.sparsify(dense > 50)
    assert matrix.dtype == bool
    assert np.array_equal(dense[device.densify(matrix)], dense[dense > 50])


def test_float16_widens_because_scipy_has_none(dense):
    restored = isokern.sparsify(dense.astype("f2")).toarray()
    assert restored.dtype == "f4"
    assert np.array_equal(restored, dense)


def test_a_matrix_keeps_its_memory_until_its_last_array_goes(dense):
    isokern.Device("cpu").release_scratch()
    data = isokern.sparsify(dense).data
    address = data.ctypes.data
    other = isokern.sparsify(-dense)
    other.data *= 2
    assert np.array_equal(data, dense[dense != 0])
    del data
    assert isokern.sparsify(dense).data.ctypes.data == address


def test_fill_rows_out_and_threshold(dense):
    out = np.zeros((5, 70), dense.dtype)
    isokern.densify(csr_array(dense), fill=-7, rows=(3, 8), out=out)
    assert np.array_equal(out, np.where(dense, dense, -7)[3:8])
    assert np.array_equal(isokern.sparsify(dense, above=50.5).toarray(), dense * (dense > 50))


def test_bad_matrices_name_the_cause(dense):
    matrix = csr_array(dense.astype("u1"))
    with pytest.raises(TypeError, match="csc_array"):
        isokern.densify(matrix.tocsc())
    with pytest.raises(ValueError, match="300"):
        isokern.densify(matrix, fill=300)
    matrix.indices[0] = 70
    with pytest.raises(ValueError, match="column 70"):
        isokern.densify(matrix)


def test_any_number_of_true_entries_is_true(device):
    matrix = csr_array((np.ones(256, bool), np.ones(256, "i4"), [0, 256]), (1, 2))
    assert device.densify(matrix).tolist() == [[False, True]]


def test_only_the_chosen_rows_are_checked(dense):
    matrix = csr_array(dense)
    matrix.indices[matrix.indptr[20]] = 70
    assert np.array_equal(isokern.densify(matrix, rows=(21, 40)), dense[21:])
    with pytest.raises(ValueError, match="row 20 has column 70"):
        isokern.densify(matrix, rows=(18, 22))


@pytest.mark.parametrize("dtype", ["u2", "i8", "f4", "f8"])
def test_a_series_is_stored_above_its_background(device, rng, dtype):
    frames = rng.poisson(20, (5, 31, 47)).astype("u2")
    frames[:, 7] = 65535
    median = np.median(frames, axis=0)
    above = (median + 2 * frames.std(axis=0)).astype(dtype)
    above[7] = 0
    kept = (frames > above) & (frames < 65535)
    matrix = device.sparsify(frames, above=above, max_valid=65534)
    assert np.array_equal(matrix.toarray(), (frames * kept).reshape(5, -1))
    assert np.array_equal(device.densify(matrix, fill=median), np.where(kept, frames, median))
    assert np.array_equal(device.densify(matrix, out=np.empty_like(frames)), frames * kept)


def test_a_fill_of_the_matrixs_shape_follows_the_rows(rng, dense):
    fill = rng.integers(0, 9, dense.shape)
    restored = isokern.densify(csr_array(dense), fill=fill, rows=(3, 8))
    assert np.array_equal(restored, np.where(dense, dense, fill)[3:8])
    with pytest.raises(ValueError, match="shape"):
        isokern.densify(csr_array(dense), fill=fill[1:])
    with pytest.raises(ValueError, match="overlaps"):
        isokern.densify(csr_array(dense), fill=fill, out=fill)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_an_array_fill_is_rounded_and_its_nans_become_zero(device, dtype):
    matrix = csr_array(np.array([[0, 0, 0, 0, 9]], np.int32))
    fill = np.array([2.5, 3.5, -1.7, np.nan, np.nan], dtype)
    assert device.densify(matrix, fill=fill).tolist() == [[2, 4, -2, 0, 9]]
    with pytest.raises(ValueError, match="i32 cannot hold"):
        device.densify(matrix, fill=fill * 1e10)


def test_rows_may_be_a_range_or_a_slice(dense):
    matrix = csr_array(dense)
    for rows in [range(5, 7), range(3), slice(5, 7), slice(-3, None), slice(None, 99)]:
        assert np.array_equal(isokern.densify(matrix, rows=rows), dense[rows])
    for rows in [range(5, 9, 2), slice(None, None, -1)]:
        with pytest.raises(ValueError, match="step of 1"):
            isokern.densify(matrix, rows=rows)


def test_a_resident_matrix_chooses_its_device(device, dense):
    matrix = csr_array(dense)
    parts = {name: device.upload(getattr(matrix, name)) for name in ["indptr", "indices", "data"]}
    resident = SimpleNamespace(format="csr", shape=matrix.shape, **parts)
    assert np.array_equal(isokern.densify(resident), dense)
