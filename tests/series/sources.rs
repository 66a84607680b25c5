//! Each kind of source, in a stack and in `read_frames`.

use std::fs::File;
use std::ops::ControlFlow::Continue;

use isokern::cbf::{self, to_bytes};
use isokern::ndarray::{Array2, Axis, array, stack};
use isokern::series::{FrameSource, Projection, StackOptions, read_frames};
use isokern::valid::Valid;
use isokern::{AnyArray, ElementType, cpu};

use crate::files::assert_holds;
use crate::{assert_error, frame, header, new_stack, pilatus_file, saved};

#[test]
fn files_arrays_and_chunks_mix_in_one_series() {
    let frames: Vec<_> = (0..4).map(|seed| frame((61, 67), seed)).collect();
    let (folder, paths) = saved([pilatus_file(&frames[0])]);
    let packed = folder.path().join("packed.cbf.gz");
    cbf::write(&cpu(), &packed, &frames[1], &header("PILATUS 100K")).unwrap();
    let sources = || {
        let chunk = cpu().encode_bitshuffle(&frames[3]).unwrap();
        [
            FrameSource::from(&paths[0]),
            FrameSource::from(&packed),
            AnyArray::from(frames[2].clone()).into(),
            FrameSource::bitshuffle(chunk, ElementType::I32, &[61, 67], Valid::default()),
        ]
    };
    let mut series = new_stack(StackOptions::default());
    series.add_sources(sources(), |_, stats| {
        stats.unwrap();
        Continue(())
    });
    assert_holds(&series, &frames, 0);

    let views: Vec<_> = frames.iter().map(|frame| frame.view()).collect();
    let read = read_frames(&cpu(), sources())
        .unwrap()
        .into_array()
        .unwrap();
    assert_eq!(read, stack(Axis(0), &views).unwrap().into());
}

#[test]
fn read_frames_names_its_first_bad_frame() {
    let good = pilatus_file(&frame((6, 7), 0));
    let (_folder, paths) = saved([
        good.clone(),
        good[..crate::data_range(&good).end - 1].to_vec(),
        pilatus_file(&frame((7, 6), 0)),
    ]);
    assert_error!(read_frames(&cpu(), &paths), Truncated, "1.cbf: ");
    assert_error!(
        read_frames(&cpu(), [&paths[0], &paths[2]]),
        Invalid,
        "2.cbf: the frame is i32 of shape [7, 6]"
    );
    assert_error!(read_frames(&cpu(), &paths[..0]), Invalid, "no frame");
}

#[test]
fn a_packed_file_that_outgrows_the_ones_before_it_keeps_its_place() {
    let folder = tempfile::tempdir().unwrap();
    // A frame of zeros takes a byte for each pixel, and one of large steps takes seven.
    let steps = Array2::from_shape_fn((99, 101), |(_, column)| (column % 2 * 1_000_000) as i32);
    let frames: Vec<_> = (0..40)
        .map(|index| {
            if index % 9 == 8 {
                steps.clone()
            } else {
                steps.mapv(|_| index)
            }
        })
        .collect();
    let write = |(index, frame)| {
        let path = folder.path().join(format!("{index}.cbf.gz"));
        cbf::write(&cpu(), &path, frame, &header("PILATUS 100K")).unwrap();
        path
    };
    let paths: Vec<_> = frames.iter().enumerate().map(write).collect();
    let mut series = new_stack(StackOptions::default());
    for (stats, frame) in series
        .add_files(&paths, |_, _| Continue(()))
        .into_iter()
        .zip(&frames)
    {
        assert_eq!(stats.unwrap().sum, frame.mapv(i64::from).sum().into());
    }
    assert_holds(&series, &frames, 0);
}

#[test]
fn a_file_too_large_for_a_frame_is_refused_unread() {
    let (_folder, paths) = saved([Vec::new()]);
    File::create(&paths[0])
        .unwrap()
        .set_len(cbf::MAX_DECOMPRESSED_BYTES as u64 + 1)
        .unwrap();
    let mut results = new_stack(StackOptions::default()).add_files(&paths, |_, _| Continue(()));
    assert_error!(results.remove(0), Invalid, "more than the 536870912 bytes");
}

#[test]
fn an_unsigned_eigers_gaps_do_not_count() {
    let file = to_bytes(
        &cpu(),
        &array![[3, u32::MAX, 3]],
        &header("Dectris EIGER2 Si 9M"),
    )
    .unwrap();
    let (_folder, paths) = saved([file.clone(), file]);
    let mut series = new_stack(StackOptions::default().moments(true));
    let results = series.add_files(&paths, |_, _| Continue(()));
    assert!(results.into_iter().all(|stats| stats.unwrap().mean == 3.0));
    assert_eq!(series.valid().max, Some((u32::MAX - 1).into()));
    assert_eq!(series.sum().unwrap(), &array![[6_u64, 0, 6]].into());
    assert_eq!(series.max().unwrap(), &array![[3, u32::MAX, 3]].into());
    assert_eq!(
        series.read(Projection::Count).unwrap(),
        array![[2_u64, 0, 2]].into()
    );
}

#[test]
fn a_merged_stack_is_that_of_all_the_frames() {
    let frames: Vec<_> = (0..5).map(|seed| frame((6, 7), seed)).collect();
    let [mut earlier, later] = [&frames[..2], &frames[2..]].map(|frames| {
        let mut series = new_stack(StackOptions::default().min_valid(0));
        for frame in frames {
            series.add_array(&frame.clone().into()).unwrap();
        }
        series
    });
    assert_holds(&earlier, &frames[..2], 0);
    earlier.merge(&later).unwrap();
    assert_holds(&earlier, &frames, 0);
}
