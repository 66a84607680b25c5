//! Sizes that the conformance suite does not reach.

use isokern::ndarray::{Array2, ArrayD, Axis, IxDyn, array};
use isokern::reduce::{Number, Numeric, StatsOptions};
use isokern::{Cpu, Device, Error, Result};
use isokern_conformance::generate;

use crate::opencl;

#[test]
fn sums_and_counts_go_on_past_2_to_the_24() -> Result<()> {
    let (ones, zeros) = (
        Array2::<f32>::ones(((1 << 24) + 1000, 2)),
        vec![0u8; 16_785_409],
    );
    for device in [isokern::cpu()].into_iter().chain(opencl()) {
        assert_eq!(
            device.sum_axis(&ones, 0)?.into_array()?,
            array![16_778_216.0, 16_778_216.0]
        );
        assert_eq!(device.mode(&zeros)?, Some((0, 16_785_409)));
    }
    Ok(())
}

/// Needs little memory, since pages of zeros do not exist until they are written.
#[test]
#[cfg(target_pointer_width = "64")]
fn positions_and_counts_go_on_past_2_to_the_32() -> Result<()> {
    let (device, last) = (isokern::cpu(), (1 << 32) + 5);
    let mut bytes = isokern::zeroed::<u8>(last + 1)?;
    bytes[last] = 9;
    assert_eq!(device.find(&bytes, 9)?, Some(last));
    assert_eq!(
        device.min_max(&bytes)?.map(|extrema| extrema.argmax),
        Some(last)
    );
    assert_eq!(device.mode(&bytes)?, Some((0, last as u64)));
    Ok(())
}

/// The CPU backend reads an input of this size with several threads, and in another way.
#[test]
fn large_inputs_give_the_references_bits_on_any_threads() -> Result<()> {
    let array = generate::random::<f32, _>((3001, 701), 1);
    let answers = |device: Device| {
        let along = [
            device.sum_axis(&array, 0)?.to_vec()?,
            device.sum_axis(&array, 1)?.to_vec()?,
        ];
        let pairs = array
            .slice(isokern::ndarray::s![1.., ..])
            .into_shape_with_order((1500 * 701, 2))
            .unwrap();
        Ok::<_, Error>((
            device.sum(&array)?,
            device.sum(&array.t())?,
            along,
            device.sum_axis(&pairs, 0)?.to_vec()?,
        ))
    };
    let expected = answers(Device::new(isokern_conformance::Reference::new()))?;
    for threads in [1, 3] {
        assert_eq!(answers(Device::new(Cpu::with_threads(threads)?))?, expected);
    }
    Ok(())
}

/// The CPU backend adds short lanes of small integers in 32 bits.
#[test]
fn sums_along_an_axis_go_on_past_2_to_the_31() -> Result<()> {
    fn check<T: Numeric + Into<i128>>(value: T, lens: [usize; 2]) -> Result<()> {
        for len in lens {
            let sums = isokern::cpu().sum_axis(&Array2::from_elem((len, 2), value), 0)?;
            let expected = Number::Integer(Into::<i128>::into(value) * len as i128);
            assert_eq!(expected, sums.to_vec()?[1].into());
        }
        Ok(())
    }
    check(u8::MAX, [1 << 23, (1 << 23) + (1 << 16)])?;
    check(u16::MAX, [1 << 15, (1 << 15) + 1])?;
    check(i16::MIN, [1 << 15, (1 << 16) + 1])
}

/// A device with few compute units then gives each task several blocks.
#[test]
fn long_axes_keep_the_tree_on_opencl() -> Result<()> {
    let Some(device) = opencl() else {
        return Ok(());
    };
    let array = generate::random::<f32, _>((4501, 4099), 2);
    let resident = device.upload(&array)?;
    for axis in [0, 1] {
        let expected = isokern::cpu().sum_axis(&array, axis)?.to_vec()?;
        assert_eq!(device.sum_axis(&resident, axis)?.to_vec()?, expected);
    }
    Ok(())
}

/// Integers by label are added in one pass while their squares are exact, and otherwise in two.
#[test]
fn labelled_integers_give_the_references_bits_in_one_pass_or_two() -> Result<()> {
    let (cpu, reference) = (
        Device::new(Cpu::with_threads(3)?),
        Device::new(isokern_conformance::Reference::new()),
    );
    let labels =
        cpu.labels(&generate::random::<u8, _>(300_000, 1).mapv(|bits| i16::from(bits % 9) - 1))?;
    let include = generate::mask(300_000, 0.8, 3);
    for shift in [20, 8, 0] {
        let frames = generate::random::<i32, _>((2, 300_000), 2).mapv(|bits| bits >> shift);
        let answer = |device: &Device| {
            let options = isokern::reduce::StatsOptions::default()
                .include(&include)
                .min_valid(-99);
            let stats = device.stats_by_label(&frames, &labels, &options)?;
            Ok::<_, Error>((
                stats.sum.to_vec()?,
                stats.std.to_vec()?,
                stats.min.to_vec()?,
            ))
        };
        assert_eq!(answer(&cpu)?, answer(&reference)?);
    }
    Ok(())
}

/// A device gets these frames in several uploads, and each fills its own part of the results.
#[test]
fn a_long_series_gives_the_cpus_bits_on_opencl() -> Result<()> {
    let Some(device) = opencl().filter(|device| device.info().supports_f64) else {
        return Ok(());
    };
    let frames = generate::random::<f32, _>((5, 1_700_000), 4);
    let labels = device.labels(&generate::ties::<u8, _>(1_700_000, 5))?;
    let answers = |device: &Device| {
        let all = Default::default();
        Ok::<_, Error>([
            device
                .quantiles_axes(&frames, &[0.1, 0.5], 0, &all)?
                .to_vec()?,
            device.stats_axes(&frames, 1, &all)?.std.to_vec()?,
            device
                .stats_by_label(&frames, &labels, &all)?
                .std
                .to_vec()?,
        ])
    };
    assert!(answers(&device)? == answers(&isokern::cpu())?);
    Ok(())
}

/// Each channel is copied out of the others, by a loop that depends on how many there are.
#[test]
fn each_channel_of_a_large_image_has_the_median_of_its_included_pixels() -> Result<()> {
    fn check<T: Numeric + Into<f64>>(images: ArrayD<T>, mask: &ArrayD<u8>) -> Result<()> {
        let options = StatsOptions::default().include(mask);
        let medians = isokern::cpu().median_axes(&images, 1, &options)?;
        let mask = mask.broadcast(images.raw_dim()).unwrap();
        let lanes = (images.lanes(Axis(1)).into_iter()).zip(mask.lanes(Axis(1)));
        let expected = lanes.map(|(lane, mask)| {
            let included = lane.iter().zip(mask).filter(|(_, flag)| **flag != 0);
            let mut sorted: Vec<f64> = included.map(|(&pixel, _)| pixel.into()).collect();
            sorted.sort_unstable_by(f64::total_cmp);
            (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
        });
        assert_eq!(medians.to_vec()?, expected.collect::<Vec<_>>());
        Ok(())
    }
    for channels in 2..=5 {
        let shape = [2, 133_001, channels];
        let pixels = generate::random::<u16, _>(IxDyn(&shape), 1);
        let [of_all, of_one] = [0, 1].map(|axis| generate::mask(IxDyn(&shape[axis..]), 0.7, 2));
        check(pixels.mapv(f32::from), &of_all)?;
        check(pixels.mapv(f64::from), &of_one)?;
        check(pixels, &of_all)?;
    }
    Ok(())
}
