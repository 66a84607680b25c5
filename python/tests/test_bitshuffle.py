import hashlib
import json

import h5py
import hdf5plugin
import isokern
import numpy as np
import pytest


def test_real_chunks_give_the_frames_that_h5py_reads(device, samples):
    expected = json.loads((samples / "eiger/expected.json").read_text())
    for name in [name for name in expected if name.endswith(".bslz4")]:
        known = expected[name]
        chunk = (samples / "eiger" / name).read_bytes()
        frame = device.decode_bitshuffle(chunk, known["shape"], known["dtype"])
        assert hashlib.sha256(frame).hexdigest() == known["sha256"], name


@pytest.mark.parametrize("dtype", ["u1", "i2", "u4", "i8", "f2", "f8"])
def test_hdf5s_filter_reads_what_is_encoded(dtype, rng, tmp_path):
    frame = rng.poisson(20, (131, 257)).astype(dtype).T
    with h5py.File(tmp_path / "frame.h5", "w") as file:
        filters = hdf5plugin.Bitshuffle(cname="lz4")
        dataset = file.create_dataset("frame", frame.shape, dtype, chunks=frame.shape, **filters)
        dataset.id.write_direct_chunk((0, 0), isokern.encode_bitshuffle(frame))
    with h5py.File(tmp_path / "frame.h5") as file:
        assert np.array_equal(file["frame"], frame)


def test_a_list_of_chunks_fills_a_buffer(device, rng):
    frames = rng.poisson(3, (3, 5, 7)).astype(np.uint16)
    chunks = [bytearray(isokern.encode_bitshuffle(frame)) for frame in frames]
    out = device.zeros(frames.shape, "u2")
    assert device.decode_bitshuffle(chunks, (5, 7), "u2", out=out) is out
    assert np.array_equal(out.numpy(), frames)


def test_a_cut_chunk_is_told_from_a_corrupt_one(device):
    chunk = isokern.encode_bitshuffle(np.arange(64, dtype=np.uint16))
    with pytest.raises(isokern.TruncatedError, match="chunk 1: .* cut inside block 0"):
        device.decode_bitshuffle([chunk, chunk[:-1]], 64, "u2")
    with pytest.raises(ValueError, match="block 0 .* corrupt") as caught:
        device.decode_bitshuffle(chunk[:16] + b"\xff" * (len(chunk) - 16), 64, "u2")
    assert not isinstance(caught.value, isokern.TruncatedError)
