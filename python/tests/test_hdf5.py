import hashlib
import json

import h5py
import hdf5plugin
import isokern
import numpy as np
import pytest

BITSHUFFLE = dict(hdf5plugin.Bitshuffle(cname="lz4"))


@pytest.fixture
def frames(rng):
    frames = rng.poisson(5, (6, 13, 17)).astype(np.uint16)
    frames[:, 4] = 65535
    return frames


@pytest.fixture
def raw_only(monkeypatch):
    """Fails a test in which h5py decodes frames."""
    read = h5py.Dataset.__getitem__

    def only_metadata(dataset, *key, **options):
        assert dataset.ndim < 3
        return read(dataset, *key, **options)

    monkeypatch.setattr(h5py.Dataset, "__getitem__", only_metadata)


def write_data(path, frames, **options):
    options = {"chunks": (1,) * (frames.ndim - 2) + frames.shape[-2:], **(options or BITSHUFFLE)}
    with h5py.File(path, "w") as file:
        file.create_dataset("entry/data/data", data=frames, **options)
    return path


def new_master(path):
    file = h5py.File(path, "w")
    for name in ["entry", "entry/data", "entry/instrument", "entry/instrument/detector"]:
        file.create_group(name).attrs["NX_class"] = np.bytes_("NX" + name.split("/")[-1])
    file["entry/instrument/detector/description"] = np.bytes_("Dectris EIGER2 Si 1M")
    return file


def linked_master(folder, parts):
    with new_master(folder / "master.h5") as file:
        for number, part in enumerate(parts, 1):
            name = write_data(folder / f"data_{number}.h5", part).name
            file[f"entry/data/data_{number:06}"] = h5py.ExternalLink(name, "/entry/data/data")
    return folder / "master.h5"


def virtual_master(folder, frames, places, dtype=None):
    layout = h5py.VirtualLayout(frames.shape, dtype or frames.dtype)
    for number, place in enumerate(places, 1):
        name = write_data(folder / f"data_{number}.h5", frames[place]).name
        layout[place] = h5py.VirtualSource(name, "entry/data/data", frames[place].shape)
    with new_master(folder / "master.h5") as file:
        file.create_virtual_dataset("entry/data/data", layout)
    return folder / "master.h5"


def assert_is_the_series(source, frames):
    assert np.array_equal(isokern.read_frames(source), frames)
    assert np.array_equal(isokern.read_frames(source, 1, -1), frames[1:-1])
    assert np.array_equal(isokern.stack(source).sum, np.where(frames < 65535, frames, 0).sum(0))


def kinds_of(source):
    return [type(frame) for frame in isokern.stack(source, skip_bad=True).frames]


def test_real_data_files_give_their_hashes_and_leave_gaps_out(device, samples):
    expected = json.loads((samples / "eiger/expected.json").read_text())
    for name in [name for name in expected if name.endswith(".h5")]:
        known, path = expected[name], samples / "eiger" / name
        frames, stack = device.read_frames(path), device.stack(path)
        assert hashlib.sha256(frames).hexdigest() == known["sha256"], name
        assert stack.max_valid == np.iinfo(known["dtype"]).max - 1
        gaps = frames.size - sum(frame.count for frame in stack.frames)
        assert gaps == known["pixels_at_type_maximum"]


def test_linked_data_files_are_read_raw(tmp_path, frames, raw_only):
    master = linked_master(tmp_path, [frames[:4], frames[4:]])
    assert_is_the_series(master, frames)
    with h5py.File(master) as file:
        assert_is_the_series(file, frames)
    assert np.array_equal(isokern.read_frames(sorted(tmp_path.glob("data_*"))), frames)


@pytest.mark.parametrize("places", [np.s_[:4, 4:], np.s_[::2, 1::2]])
def test_virtual_data_files_are_read_raw(tmp_path, frames, places, raw_only):
    assert_is_the_series(virtual_master(tmp_path, frames, places), frames)


def test_a_virtual_dataset_may_take_part_of_a_file_through_a_link(tmp_path, frames, raw_only):
    with h5py.File(linked_master(tmp_path, [frames]), "a") as file:
        layout = h5py.VirtualLayout((4, 13, 17), frames.dtype)
        layout[:] = h5py.VirtualSource(".", "entry/data/data_000001", frames.shape)[2:]
        file.create_virtual_dataset("entry/data/data", layout)
    assert_is_the_series(tmp_path / "master.h5", frames[2:])


def test_a_virtual_dataset_of_modules_goes_through_h5py(tmp_path, frames):
    assert_is_the_series(virtual_master(tmp_path, frames, [np.s_[:, :5], np.s_[:, 5:]]), frames)


def test_gaps_stay_out_of_a_virtual_dataset_of_a_wider_type(tmp_path, frames):
    assert_is_the_series(virtual_master(tmp_path, frames, [np.s_[:]], np.int32), frames)


def test_channels_are_kept_apart_unless_there_is_one(tmp_path, frames, raw_only):
    assert_is_the_series(virtual_master(tmp_path, frames[:, None], np.s_[:2, 2:]), frames)
    channels = np.stack([frames, frames[::-1] | 1], axis=1)
    assert_is_the_series(virtual_master(tmp_path, channels, [np.s_[:, 0], np.s_[:, 1]]), channels)


@pytest.mark.parametrize(
    "options",
    [
        {"chunks": None},
        {"compression": "gzip"},
        {"chunks": (4, 5, 17), **BITSHUFFLE},
        {"dtype": ">u2", **BITSHUFFLE},
        {"fletcher32": True, **BITSHUFFLE},
        dict(hdf5plugin.Bitshuffle(cname="zstd")),
    ],
)
def test_other_filters_and_chunks_give_the_same_frames(tmp_path, frames, options):
    with h5py.File(write_data(tmp_path / "data.h5", frames, **options)) as file:
        assert np.array_equal(isokern.read_frames(file["entry/data/data"]), frames)
        assert isokern.stack(file["entry/data/data"]).max_valid is None


def test_a_chunk_that_was_never_written_is_read_as_the_fill_value_but_not_stacked(tmp_path):
    with h5py.File(tmp_path / "data.h5", "w") as file:
        options = {"chunks": (1, 3, 8), "fillvalue": 7, **BITSHUFFLE}
        dataset = file.create_dataset("frames", (2, 3, 8), "u2", **options)
        dataset[0] = 1
        assert isokern.read_frames(dataset)[:, 0, 0].tolist() == [1, 7]
        packed = file.create_dataset("packed", (2, 3, 8), "u2", chunks=(1, 2, 4), compression=1)
        packed[0, 2] = 1
        for aborted in [dataset, packed]:
            assert kinds_of(aborted) == [isokern.Stats, isokern.TruncatedError]


def test_a_missing_or_cut_data_file_is_named(tmp_path, frames):
    master = linked_master(tmp_path, [frames[:2], frames[2:4], frames[4:]])
    (tmp_path / "data_2.h5").unlink()
    cut = tmp_path / "data_3.h5"
    cut.write_bytes(cut.read_bytes()[:-100])
    with pytest.raises(FileNotFoundError, match="data_2.h5"):
        isokern.stack(master)
    assert kinds_of(master) == [isokern.Stats] * 2 + [FileNotFoundError, isokern.TruncatedError]

    virtual_master(tmp_path, frames, np.s_[:4, 4:])
    (tmp_path / "data_2.h5").unlink()
    with pytest.raises(FileNotFoundError, match="frame 4 of .*master.h5"):
        isokern.read_frames(master)


def test_a_corrupt_chunk_is_named_and_leaves_no_trace(tmp_path, frames):
    with h5py.File(write_data(tmp_path / "data.h5", frames), "a") as file:
        dataset = file["entry/data/data"]
        chunk = dataset.id.read_direct_chunk((2, 0, 0))[1]
        dataset.id.write_direct_chunk((2, 0, 0), chunk[:16] + b"\xff" * (len(chunk) - 16))
    stack = isokern.stack(tmp_path / "data.h5", skip_bad=True)
    assert stack.frames[2].__notes__ == [f"in frame 2 of {tmp_path / 'data.h5'}:/entry/data/data"]
    assert np.array_equal(stack.sum, np.delete(frames, 2, axis=0).sum(axis=0))


def test_few_of_many_data_files_are_open_at_once(tmp_path, frames):
    frames = np.tile(frames, (25, 1, 1))
    most_open = []

    def count_files(index, stats):
        most_open.append(h5py.h5f.get_obj_count(types=h5py.h5f.OBJ_DATASET))

    places = [np.s_[index : index + 1] for index in range(len(frames))]
    isokern.stack(virtual_master(tmp_path, frames, places), on_frame=count_files)
    isokern.stack(linked_master(tmp_path, frames[:, None]), on_frame=count_files)
    assert len(most_open) == 2 * len(frames)
    assert max(most_open) < 100


def test_frames_after_a_missing_file_keep_their_indices_or_are_refused(tmp_path, frames):
    master = linked_master(tmp_path, [frames[:1], frames[1:4], frames[4:]])
    (tmp_path / "data_2.h5").unlink()
    assert np.array_equal(isokern.read_frames(master, 0, 1), frames[:1])
    for start, stop in [(2, 4), (-2, None), (0, None)]:
        with pytest.raises(FileNotFoundError, match="length is unknown"):
            isokern.stack(master, start=start, stop=stop, skip_bad=True)

    for name, number in [("data_1.h5", 1), ("data_3.h5", 5)]:
        with h5py.File(tmp_path / name, "a") as file:
            file["entry/data/data"].attrs["image_nr_low"] = number
    assert np.array_equal(isokern.read_frames(master, 4, 6), frames[4:])
    assert kinds_of(master) == [isokern.Stats] + [FileNotFoundError] * 3 + [isokern.Stats] * 2


@pytest.mark.parametrize("places", [[np.s_[:]], [np.s_[:, :5], np.s_[:, 5:]]])
def test_gaps_stay_out_of_a_virtual_dataset_that_clamps_them(tmp_path, frames, places):
    wide = np.where(frames < 65535, frames, np.uint32(2**32 - 1))
    stack = isokern.stack(virtual_master(tmp_path, wide, places, np.int32))
    assert stack.max_valid == 2**31 - 2
    assert np.array_equal(stack.sum, np.where(frames < 65535, frames, 0).sum(0))


def test_a_missing_or_short_module_spoils_its_frames(tmp_path, frames):
    master = virtual_master(tmp_path, frames, [np.s_[:, :5], np.s_[:2, 5:], np.s_[2:, 5:]])
    (tmp_path / "data_2.h5").unlink()
    with h5py.File(tmp_path / "data_3.h5", "w") as file:
        options = {"chunks": (1, 8, 17), **BITSHUFFLE}
        file.create_dataset("entry/data/data", (4, 8, 17), "u2", **options)[:3] = frames[2:5, 5:]
    expected = [FileNotFoundError] * 2 + [isokern.Stats] * 3 + [isokern.TruncatedError]
    assert kinds_of(master) == expected


def test_a_missing_file_of_a_numbered_mapping_spoils_its_frames(tmp_path, frames):
    h5s, block = h5py.h5s, (2, 13, 17)
    space = h5s.create_simple(frames.shape, (h5s.UNLIMITED, 13, 17))
    space.select_hyperslab((0, 0, 0), (h5s.UNLIMITED, 1, 1), (2, 1, 1), block)
    options = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    options.set_virtual(space, b"data_%b.h5", b"entry/data/data", h5s.create_simple(block))
    for number in range(3):
        write_data(tmp_path / f"data_{number}.h5", frames[2 * number : 2 * number + 2])
    with new_master(tmp_path / "master.h5") as file:
        h5py.h5d.create(file["entry/data"].id, b"data", h5py.h5t.NATIVE_UINT16, space, options)
    assert_is_the_series(tmp_path / "master.h5", frames)

    (tmp_path / "data_1.h5").unlink()
    access = h5py.h5p.create(h5py.h5p.DATASET_ACCESS)
    access.set_virtual_printf_gap(1)
    with h5py.File(tmp_path / "master.h5") as file:
        dataset = h5py.Dataset(h5py.h5d.open(file.id, b"entry/data/data", access))
        good = [isokern.Stats] * 2
        assert kinds_of(dataset) == good + [FileNotFoundError] * 2 + good
