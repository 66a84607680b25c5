//! Custom reductions that round, and ones that go wrong.
#![allow(unsafe_code)]

use isokern::ndarray::s;
use isokern::reduce::{OpenClForm, Position, Reduction};
use isokern::{Cpu, Device, Error, Result};
use isokern_conformance::generate;

use crate::opencl;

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
fn a_custom_result_does_not_depend_on_the_layout() -> Result<()> {
    let array = generate::random::<u16, _>((701, 903), 1).mapv(|bits| f32::from(bits) / 7.0);
    for view in [array.t(), array.slice(s![..;-1, 1..])] {
        let expected = isokern::cpu().reduce(&Total(None), &view.as_standard_layout())?;
        assert_eq!(isokern::cpu().reduce(&Total(None), &view)?, expected);
    }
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
