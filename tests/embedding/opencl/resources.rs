//! A device's memory, its transfers, and its use from many threads.

use isokern::dwt::{DwtOptions, Wavelet};
use isokern::ndarray::Array2;
use isokern::reduce::{Statistic, StatsOptions};
use isokern::{AnySource, AsInput, Device};
use isokern_conformance::generate;

use super::driver::{self, state, with_driver};
use crate::calls::{Inputs, answers};
use crate::limits::{
    assert_later_frames_reuse_memory, assert_memory_stays_flat, assert_out_of_memory,
};
use crate::threads::assert_shareable;

#[allow(dead_code, reason = "the example's `main` is not called")]
#[path = "../../../examples/resident_chain.rs"]
mod example;

#[test]
fn an_array_beyond_the_largest_allocation_is_an_error_with_both_sizes() {
    with_driver(|| {
        driver::disguise(driver::MAX_MEM_ALLOC_SIZE, 1_000_000);
        let device = isokern::open("opencl")?;
        assert_out_of_memory(device.zeros::<i32, _>(250_001), &["1000004", "1000000"]);
        assert_out_of_memory(device.pinned(1_000_001), &["1000001", "1000000"]);
        let image = Array2::<u8>::zeros((600, 600));
        let widened = device.dwt::<i32, _>(&image, &Wavelet::CDF53, &DwtOptions::default());
        assert_out_of_memory(widened, &["1440000", "1000000"]);
        assert_eq!(device.zeros::<i32, _>(250_000)?.len(), 250_000);
        Ok(())
    });
}

#[test]
fn idle_device_memory_is_capped_and_can_be_released() {
    with_driver(|| {
        driver::disguise(driver::GLOBAL_MEM_SIZE, 8 * 3000);
        let device = isokern::open("opencl")?;
        let before = state().objects;
        drop([1000; 10].map(|bytes| device.zeros::<u8, _>(bytes).unwrap()));
        assert_eq!(state().objects, before + 3);
        device.release_scratch();
        assert_eq!(state().objects, before);
        Ok(())
    });
}

#[test]
fn buffers_outlive_the_last_handle_on_their_device() {
    with_driver(|| {
        let device = isokern::open("opencl")?;
        let (buffer, mut pinned) = (device.upload(&[1, 2, 3])?, device.pinned(100)?);
        drop(device);
        assert_eq!(buffer.into_array()?.to_vec(), [1, 2, 3]);
        assert_eq!(*pinned, [0; 100]);
        pinned.fill(1);
        drop(pinned);
        assert_eq!(state().objects, 0);
        Ok(())
    });
}

#[test]
fn work_groups_are_sized_for_a_compiler_that_refuses_over_32_kib() {
    with_driver(|| {
        driver::disguise(driver::LOCAL_MEM_SIZE, 32 << 10);
        state().most_local_memory = Some(32 << 10);
        let (cpu, device) = (isokern::cpu(), isokern::open("opencl")?);
        let inputs = Inputs::new((40, 70))?;
        assert_eq!(answers(&device, &inputs)?, answers(&cpu, &inputs)?);

        // These ask for 49,344 and 37,888 bytes where there is room.
        let bands = generate::random::<i16, _>((40, 300), 1).mapv(f64::from);
        let options = DwtOptions::default().levels(1);
        let inverse = |on: &Device| on.idwt(&bands, &Wavelet::CDF97, &options)?.to_vec();
        assert_eq!(inverse(&device)?, inverse(&cpu)?);
        let decoded = device.decode_byte_offset::<i64, _>(&[1, 1, 1], 3)?;
        assert_eq!(decoded.to_vec()?, [1, 2, 3]);
        Ok(())
    });
}

#[test]
fn a_program_is_built_once_for_each_element_type() {
    with_driver(|| {
        let device = isokern::open("opencl")?;
        for len in [1, 100] {
            assert_eq!(device.sum(&vec![1u8; len])?, len as u64);
            assert_eq!(device.sum(&vec![-1i8; len])?, -(len as i64));
            assert_eq!(state().builds, 2);
        }
        Ok(())
    });
}

#[test]
fn a_staged_transfer_may_be_larger_than_its_staging() {
    with_driver(|| {
        driver::pose_as_gpu();
        let sent: Vec<u32> = (0..9_000_001).collect();
        assert!(isokern::open("opencl")?.upload(&sent)?.to_vec()? == sent);
        Ok(())
    });
}

#[test]
fn pinned_memory_is_uploaded_in_one_transfer() {
    with_driver(|| {
        driver::pose_as_gpu();
        let device = isokern::open("opencl")?;
        let pinned = device.pinned(8 << 20)?;
        state().calls = 0;
        let _resident = device.upload(&pinned[5..])?;
        assert_eq!(state().calls, 2, "one allocation and one write");
        Ok(())
    });
}

#[test]
fn a_frames_mask_crosses_the_bus_once_and_is_never_expanded() {
    with_driver(|| {
        let (cpu, device) = (isokern::cpu(), isokern::open("opencl")?);
        let series = generate::random::<i32, _>((20, 30, 40), 1);
        let mask = generate::mask((30, 40), 0.5, 2);
        let answers = |on: &Device, series: AnySource<'_>, mask: AnySource<'_>| {
            let mut options = StatsOptions::default();
            options.include = Some(mask);
            let sums =
                on.statistic_axes_any(Statistic::Sum, series.clone(), &0.into(), &options, None)?;
            Ok::<_, isokern::Error>((on.stats_any(series, &options)?, sums.unwrap()))
        };
        let (stats, sums) = answers(&cpu, series.source().into(), mask.source().into())?;
        let sums = sums.into_array()?;
        let (series, floats) = (
            device.upload(&series)?,
            device.upload(&mask.mapv(f32::from))?,
        );
        for (mask, sent) in [
            (mask.source().into(), 2 * mask.len()),
            (floats.source().into(), 0),
        ] {
            let mut before = state();
            (before.uploaded, before.downloaded) = (0, 0);
            drop(before);
            let found = answers(&device, series.source().into(), mask)?;
            assert_eq!(state().uploaded, sent);
            assert!(state().downloaded < 200);
            assert_eq!((&found.0, &found.1.into_array()?), (&stats, &sums));
        }
        Ok(())
    });
}

#[test]
fn zeros_are_made_on_the_device_also_in_used_memory() {
    with_driver(|| {
        let device = isokern::open("opencl")?;
        for len in [3, 100_000, 100_001] {
            drop(device.upload(&vec![7u8; len])?);
            state().uploaded = 0;
            assert!(device.zeros::<u8, _>(len)?.to_vec()? == vec![0; len]);
            assert!(state().uploaded < 4);
        }
        Ok(())
    });
}

#[test]
fn ten_thousand_calls_leave_memory_flat() {
    with_driver(|| assert_memory_stays_flat(&isokern::open("opencl")?, || state().objects));
}

#[test]
fn later_frames_allocate_nothing_that_grows_with_the_image() {
    with_driver(|| assert_later_frames_reuse_memory(&isokern::open("opencl")?));
}

#[test]
fn threads_and_rayon_tasks_share_an_opencl_device() {
    with_driver(|| {
        driver::pose_as_gpu();
        assert_shareable(&isokern::open("opencl")?, (300, 301))
    });
}

#[test]
fn a_chain_sends_only_the_stream_and_fetches_only_small_results() {
    with_driver(|| {
        let (cpu, shape) = (isokern::cpu(), (500, 600));
        let spots = generate::mask(shape, 0.0002, 1).mapv(|spot| i32::from(spot != 0) * 5000);
        let frame = spots + generate::random::<u8, _>(shape, 2).mapv(|noise| i32::from(noise % 8));
        let stream = cpu.encode_byte_offset(&frame)?.to_vec()?;

        let found = example::analyse(&isokern::open("opencl")?, &stream, shape)?;
        let (uploaded, downloaded) = {
            let state = state();
            (state.uploaded, state.downloaded)
        };
        let (frame_bytes, small) = (4 * frame.len(), 4 * frame.len() / 50);
        assert!(
            (stream.len()..stream.len() + 1000).contains(&uploaded),
            "{uploaded} bytes went up"
        );
        assert!(
            downloaded < small,
            "{downloaded} bytes came down for a frame of {frame_bytes}"
        );

        let expected = example::analyse(&cpu, &stream, shape)?;
        assert!(!expected.peaks.is_empty());
        assert_eq!((found.stats, found.peaks), (expected.stats, expected.peaks));
        assert_eq!(
            found.coefficients.to_vec()?,
            expected.coefficients.to_vec()?
        );
        Ok(())
    });
}

#[test]
#[cfg(feature = "cbf")]
fn a_stack_downloads_no_frame_and_gives_the_cpus_projections() {
    use std::ops::ControlFlow;

    use isokern::cbf::{self, Stack};

    with_driver(|| {
        driver::pose_as_gpu();
        let (cpu, device) = (isokern::cpu(), isokern::open("opencl")?);
        let folder = tempfile::tempdir().unwrap();
        let mut calls = Vec::new();
        // Downloading the larger frame would take more calls. Its stream is still too short to be staged.
        for shape in [(5, 7), (450, 500)] {
            let paths = [1, 2, 3].map(|seed| {
                let path = folder.path().join(format!("{seed}.cbf"));
                let frame = generate::ties::<i64, _>(shape, seed);
                cbf::write(&cpu, &path, &frame, &Default::default()).unwrap();
                path
            });
            let stack_on = |device| {
                let mut stack = Stack::new(device, &Default::default())?;
                let mut frames = Vec::new();
                for path in &paths {
                    state().calls = 0;
                    frames.push(
                        stack
                            .add_files(&[path], |_, _| ControlFlow::Continue(()))
                            .remove(0)?,
                    );
                }
                let calls = state().calls;
                Ok::<_, isokern::Error>((
                    (frames, stack.sum()?.clone(), stack.max()?.clone()),
                    calls,
                ))
            };
            let (results, for_last_frame) = stack_on(&device)?;
            assert!(stack_on(&cpu)?.0 == results);
            calls.push(for_last_frame);
        }
        assert_eq!(calls[0], calls[1], "driver calls for the last frame");
        Ok(())
    });
}
