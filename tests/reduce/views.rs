//! Transposed views, which are read in other orders, give the answers of their copies.

use isokern::ndarray::{ArrayD, ArrayViewD, Axis, IxDyn, ShapeBuilder};
use isokern::reduce::{Numeric, StatsOptions};
use isokern::{Cpu, Device, Result, f16};
use isokern_conformance::generate::{self, cast};

use crate::opencl;

/// The shape in memory, the order of its axes in the view, and those that the view reverses.
type Form = (&'static [usize], &'static [usize], &'static [usize]);

/// Few and many rows, short and long, that start on a block's edge and off it.
const FORMS: [Form; 15] = [
    (&[90, 70], &[1, 0], &[]),
    (&[90, 70], &[1, 0], &[0, 1]),
    (&[3, 5000], &[1, 0], &[1]),
    (&[1281, 2], &[1, 0], &[]),
    (&[150_001, 3], &[1, 0], &[]),
    (&[100_001, 3], &[1, 0], &[0]),
    (&[9001, 150], &[1, 0], &[]),
    (&[2048, 70], &[1, 0], &[]),
    (&[1536, 70], &[1, 0], &[]),
    (&[1300, 4200], &[1, 0], &[]),
    (&[3, 1500, 5], &[0, 2, 1], &[]),
    (&[90, 80, 130], &[2, 1, 0], &[]),
    (&[2, 41, 37, 33], &[0, 3, 2, 1], &[2]),
    (&[3, 1025, 40], &[0, 2, 1], &[0]),
    (&[7, 30, 4, 9], &[2, 0, 3, 1], &[1, 2]),
];

fn view<T>(array: &ArrayD<T>, (_, axes, reversed): Form) -> ArrayViewD<'_, T> {
    let mut view = array.view().permuted_axes(axes);
    reversed
        .iter()
        .for_each(|&axis| view.invert_axis(Axis(axis)));
    view
}

fn check<T: Numeric>(device: &Device, array: &ArrayD<T>, form: Form) -> Result<()> {
    let mask = generate::mask(IxDyn(form.0), 0.5, 7);
    check_views(device, view(array, form), view(&mask, form))
}

fn check_views<T: Numeric>(
    device: &Device,
    array: ArrayViewD<'_, T>,
    mask: ArrayViewD<'_, u8>,
) -> Result<()> {
    let form = (array.shape(), array.strides());
    let (copy, packed_mask) = (array.as_standard_layout(), mask.as_standard_layout());
    let answers = |array: ArrayViewD<'_, T>, mask: ArrayViewD<'_, u8>| -> Result<String> {
        let masked = StatsOptions::default().include(&mask).max_valid(50);
        let stats =
            [&StatsOptions::default(), &masked].map(|options| device.stats(&array, options));
        let (sum, extrema) = (device.sum(&array)?, device.min_max(&array)?);
        Ok(format!(
            "{:?}",
            (sum, extrema, stats, device.find(&array, cast(0.0))?)
        ))
    };
    let expected = answers(copy.view(), packed_mask.view())?;
    assert_eq!(answers(array.view(), mask.view())?, expected, "{form:?}");
    assert_eq!(
        answers(array.view(), packed_mask.view())?,
        expected,
        "{form:?}"
    );
    Ok(())
}

/// Ones, with about `count` each of 0, −0 and 2.
fn needles<T: Numeric>(shape: &[usize], count: usize, seed: u64) -> ArrayD<T> {
    let odds = (shape.iter().product::<usize>() / count) as u32;
    let values = [0.0, -0.0, 2.0, 1.0].map(cast);
    generate::random::<u32, _>(IxDyn(shape), seed)
        .mapv(|bits| values[(bits % odds).min(3) as usize])
}

#[test]
fn floats_add_in_logical_order() -> Result<()> {
    let device = Device::new(Cpu::with_threads(3)?);
    for form in FORMS {
        let array =
            generate::random::<u16, _>(IxDyn(form.0), 1).mapv(|bits| f32::from(bits) / 777.0);
        check(&device, &array, form)?;
        if array.len() < 500_000 {
            check(&device, &array.mapv(f16::from_f32), form)?;
            check(&device, &array.mapv(|value| f64::from(value) / 3.0), form)?;
        }
    }
    Ok(())
}

#[test]
fn many_threads_share_the_uneven_parts_of_long_columns() -> Result<()> {
    let (device, form): (_, Form) = (
        Device::new(Cpu::with_threads(32)?),
        (&[1030, 1025], &[1, 0], &[]),
    );
    let array = generate::random::<f64, _>(IxDyn(form.0), 1);
    check(&device, &array, form)
}

#[test]
fn the_logical_first_wins_a_tie() -> Result<()> {
    let small = FORMS
        .into_iter()
        .filter(|form| form.0.iter().product::<usize>() < 25_000);
    for (seed, form) in (0..).zip(small) {
        for device in [isokern::cpu()]
            .into_iter()
            .chain(opencl().filter(|_| seed == 1))
        {
            for count in [1, 3, 40, 600] {
                check(&device, &needles::<i16>(form.0, count, seed), form)?;
                check(&device, &needles::<f32>(form.0, count, seed), form)?;
            }
        }
    }
    Ok(())
}

/// An array of this size is searched in slabs.
#[test]
fn the_logical_first_wins_between_slabs() -> Result<()> {
    let form: Form = (&[1600, 2000], &[1, 0], &[1]);
    check(&isokern::cpu(), &needles::<i64>(form.0, 6, 1), form)
}

/// Sliding windows and broadcasts, in which two axes have one stride or an axis has none.
#[test]
fn views_may_overlap_themselves() -> Result<()> {
    fn check_windows<T: Numeric>(items: &ArrayD<T>) -> Result<()> {
        let layouts: [(&[usize], &[usize]); 6] = [
            (&[4998, 3], &[1, 1]),
            (&[3, 4998], &[1, 1]),
            (&[48, 98, 3, 3], &[100, 1, 100, 1]),
            (&[5000, 3], &[1, 0]),
            (&[50, 2, 100], &[1, 0, 50]),
            (&[2, 3, 1600], &[0, 1, 3]),
        ];
        for (shape, strides) in layouts {
            let layout = IxDyn(shape).strides(IxDyn(strides));
            let view = ArrayViewD::from_shape(layout, items.as_slice().unwrap()).unwrap();
            check_views(
                &isokern::cpu(),
                view,
                generate::mask(IxDyn(shape), 0.5, 7).view(),
            )?;
        }
        Ok(())
    }
    check_windows(&needles::<u8>(&[5000], 3, 1))?;
    check_windows(&needles::<f32>(&[5000], 3, 2))
}
