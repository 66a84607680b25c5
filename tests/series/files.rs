//! Series of CBF files, against plain loops.

use std::ops::ControlFlow::{Break, Continue};

use isokern::cbf::{Stack, StackOptions, to_bytes};
use isokern::ndarray::{Array2, array};
use isokern::reduce::Number;
use isokern::{AnyArray, Error, cpu};

use crate::{assert_error, data_range, edited, frame, new_stack, pilatus_file, saved};

/// Checks the projections of frames whose valid pixels are those from `min_valid` up.
pub fn assert_holds(stack: &Stack, frames: &[Array2<i32>], min_valid: i32) {
    let shape = frames[0].dim();
    let values = |index| frames.iter().map(move |frame| frame[index]);
    let valid = |index| values(index).filter(|&value| value >= min_valid);
    let sum = Array2::from_shape_fn(shape, |index| valid(index).map(i64::from).sum::<i64>());
    let max = Array2::from_shape_fn(shape, |index| values(index).max().unwrap());
    assert_eq!(stack.sum().unwrap(), &sum.into());
    assert_eq!(stack.max().unwrap(), &max.into());
}

#[test]
fn a_series_has_its_sum_maximum_and_statistics_in_order_on_any_number_of_threads() {
    let frames: Vec<_> = (0..35).map(|seed| frame((257, 259), seed)).collect();
    let (_folder, paths) = saved(frames.iter().map(pilatus_file));
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        let (mut stack, mut reported) = (new_stack(StackOptions::default()), Vec::new());
        let results = pool.install(|| {
            stack.add_files(&paths, |index, _| {
                reported.push(index);
                Continue(())
            })
        });
        assert_holds(&stack, &frames, 0);
        assert!(reported.into_iter().eq(0..35) && results.len() == 35);
        for (stats, frame) in results.into_iter().map(Result::unwrap).zip(&frames) {
            let valid = || {
                frame
                    .iter()
                    .filter(|&&value| value >= 0)
                    .map(|&value| i64::from(value))
            };
            assert_eq!(
                (stats.count, stats.sum),
                (valid().count() as u64, valid().sum::<i64>().into())
            );
            assert_eq!(stats.extrema.unwrap().max, valid().max().unwrap().into());
        }
    }
}

#[test]
fn a_bad_frame_is_left_out_whole_wherever_it_comes() {
    let good = [frame((6, 7), 0), frame((6, 7), 1)];
    let bright = pilatus_file(&Array2::from_elem((6, 7), 120));
    let end = data_range(&bright).end;
    let mut wrong_md5 = bright.clone();
    wrong_md5[end - 1] = 0x80;
    let open_last_token = edited(&wrong_md5, |text| text.replace("Content-MD5", "X-Other"));
    let bad = [
        (wrong_md5, "MD5"),
        (open_last_token, "corrupt"),
        (bright[..end - 1].to_vec(), "cut short"),
        (bright.repeat(2), "2 arrays"),
        (b"data_a\n".to_vec(), "no image"),
    ];
    let unlike = [
        (
            pilatus_file(&frame((7, 6), 0)),
            "shape [7, 6], but the first one is i32 of shape [6, 7]",
        ),
        (
            to_bytes(&cpu(), &Array2::<u8>::ones((6, 7)), &Default::default()).unwrap(),
            "is u8",
        ),
    ];
    let [first, last] = good.each_ref().map(|pixels| [(pilatus_file(pixels), "")]);
    let (files, errors): (Vec<_>, Vec<_>) = [&bad[..], &first, &bad, &unlike, &last]
        .concat()
        .into_iter()
        .unzip();
    let (folder, mut paths) = saved(files);
    paths.push(folder.path().join("missing.cbf"));

    let mut stack = new_stack(StackOptions::default());
    let mut results = stack.add_files(&paths, |_, _| Continue(()));
    assert_holds(&stack, &good, 0);
    assert!(matches!(results.pop(), Some(Err(Error::Io { .. }))));
    for (result, expected) in results.iter().zip(errors) {
        match result {
            Ok(_) => assert_eq!(expected, ""),
            Err(error) => assert!(
                !expected.is_empty() && error.to_string().contains(expected),
                "{error}"
            ),
        }
    }
}

#[test]
fn the_valid_range_defaults_by_detector() {
    let frames = [frame((6, 7), 0), frame((6, 7), 1)];
    let pilatus = frames.each_ref().map(pilatus_file);
    let bruker = pilatus
        .each_ref()
        .map(|file| edited(file, |text| text.replace("PILATUS 100K", "PHOTON")));
    let options = StackOptions::default();
    for (files, options, min_valid) in [
        (&pilatus, options, Some(0)),
        (&pilatus, options.min_valid(50), Some(50)),
        (&bruker, options, None),
    ] {
        let (_folder, paths) = saved(files.clone());
        let mut stack = new_stack(options);
        stack.add_files(&paths, |_, _| Continue(()));
        assert_eq!(stack.min_valid(), min_valid.map(Number::from));
        assert_holds(&stack, &frames, min_valid.unwrap_or(i32::MIN));
    }
    assert_error!(
        Stack::new(&cpu(), &options.min_valid(2).max_valid(1)),
        Invalid,
        "from 2 to 1"
    );
}

#[test]
fn the_md5_check_can_be_turned_off() {
    let file = edited(&pilatus_file(&array![[5]]), |text| {
        text.replace("MD5: ", "MD5: A")
    });
    let (_folder, paths) = saved([file]);
    let mut stack = new_stack(StackOptions::default().check_md5(false).projections(false));
    assert_eq!(
        stack.add_files(&paths, |_, _| Continue(()))[0]
            .as_ref()
            .unwrap()
            .sum,
        5.into()
    );
    assert_error!(stack.sum(), Invalid, "turn them off");
}

#[test]
fn a_cancelled_series_holds_just_the_frames_that_it_reports() {
    let frames: Vec<_> = (0..100).map(|seed| frame((6, 7), seed)).collect();
    let (_folder, paths) = saved(frames.iter().map(pilatus_file));
    let mut stack = new_stack(StackOptions::default());
    let results = stack.add_files(
        &paths,
        |index, _| if index == 20 { Break(()) } else { Continue(()) },
    );
    assert!((21..50).contains(&results.len()));
    assert_holds(&stack, &frames[..results.len()], 0);
}

fn stacked(options: StackOptions, frames: &[AnyArray]) -> Stack {
    let mut stack = new_stack(options);
    for frame in frames {
        stack.add_array(frame).unwrap();
    }
    stack
}

#[test]
fn values_above_the_range_and_nan_reach_neither_projection() {
    let frames = [
        array![1f32, 9.0, f32::NAN, f32::NAN].into(),
        array![2f32, -3.0, 4.0, 9.0].into(),
    ];
    let stack = stacked(StackOptions::default().max_valid(5), &frames);
    assert_eq!(stack.sum().unwrap(), &array![3f64, -3.0, 4.0, 0.0].into());
    let AnyArray::F32(max) = stack.max().unwrap() else {
        panic!("the maximum changed its type")
    };
    assert_eq!(max.to_string(), "[2, -3, 4, NaN]");
}

#[test]
fn a_range_above_every_value_of_the_type_leaves_the_maximum() {
    let frames = [array![7u8, 255].into()];
    let stack = stacked(StackOptions::default().min_valid(300), &frames);
    assert_eq!(stack.sum().unwrap(), &array![0u64, 0].into());
    assert_eq!(stack.max().unwrap(), &frames[0]);
}

#[test]
fn a_sum_beyond_64_bits_is_an_error() {
    let frames = [array![u64::MAX].into(), array![1u64].into()];
    let options = StackOptions::default();
    assert_eq!(stacked(options, &frames[..1]).sum().unwrap(), &frames[0]);
    assert_error!(stacked(options, &frames).sum(), Invalid, "does not fit u64");
    assert_error!(stacked(options, &[]).max(), Invalid, "no good frame");
}
