//! `reduce` at sizes that the conformance suite does not reach, and custom reductions that go wrong.
#![allow(unsafe_code)]

use isokern::ndarray::{Array2, array};
use isokern::reduce::{OpenClForm, Position, Reduction};
use isokern::{Cpu, Device, Error, Result};
use isokern_conformance::generate;

/// An OpenCL device. Without one, says that its part of the test was skipped.
fn opencl() -> Option<Device> {
    let required = std::env::var("ISOKERN_REQUIRE_OPENCL").is_ok_and(|value| value == "1");
    isokern::open("opencl")
        .inspect_err(|why| {
            assert!(!required, "ISOKERN_REQUIRE_OPENCL is set, but {why}");
            // The test harness would hide `eprintln!`.
            std::io::Write::write_fmt(
                &mut std::io::stderr(),
                format_args!("skipped OpenCL: {why}\n"),
            )
            .ok();
        })
        .ok()
}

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

/// A sum of floats with any OpenCL C form.
struct Total(Option<&'static str>);

impl Reduction for Total {
    type Item = f32;
    type Accumulator = f32;
    type Output = f32;

    fn init(&self) -> f32 {
        0.0
    }

    fn accumulate(&self, total: &mut f32, item: f32, _: Position<'_>) {
        *total += item;
    }

    fn combine(&self, total: &mut f32, other: &f32) {
        *total += other;
    }

    fn finish(&self, total: f32) -> f32 {
        total
    }

    fn opencl(&self) -> Option<OpenClForm<'_, Self>> {
        // SAFETY: the sources in this file touch only their accumulators.
        self.0.map(|source| unsafe { OpenClForm::new(source) })
    }
}

#[test]
fn a_custom_result_does_not_depend_on_the_number_of_threads() -> Result<()> {
    let items = generate::random::<f32, _>(1_000_003, 1);
    let total = |threads| Device::new(Cpu::with_threads(threads)?).reduce(&Total(None), &items);
    assert_eq!([total(2)?, total(7)?], [total(1)?; 2]);
    Ok(())
}

#[test]
fn a_faulty_opencl_form_is_an_error_that_names_the_fault() -> Result<()> {
    macro_rules! form {
        ($type:literal, $step:literal) => {
            Total(Some(concat!(
                "typedef ",
                $type,
                " Accumulator;",
                "void accumulate(Accumulator *total, f32 item, Position position) { ",
                $step,
                "; }",
                "void combine(Accumulator *total, const Accumulator *other) { *total += *other; }"
            )))
        };
    }
    let Some(device) = opencl() else {
        return Ok(());
    };
    let check = |form| isokern_conformance::reduce::check_forms(&device, &form, &[1.0, 2.0]);
    let message = |form| check(form).unwrap_err().to_string();

    assert!(matches!(check(Total(None)), Err(Error::Unsupported(_))));
    assert!(message(form!("f32", "*total += misspelt")).contains("misspelt"));
    assert!(message(form!("u64", "*total += item")).contains("4 bytes in Rust, but 8 in OpenCL C"));
    assert!(
        message(form!("f32", "*total -= item"))
            .contains("gives 3.0, but the OpenCL C form gives -3.0")
    );
    check(form!("f32", "*total += item"))
}
