//! Launches `convert.cl`, which changes the type of a resident array.

use isokern_core::{Conversion, ConvertJob, ElementType, Error, Result};

use crate::{Defines, Gpu};

const GROUP_SIZE: usize = 256;

/// The rules, in the order of their numbers in the kernel.
const RULES: [Conversion; 4] = {
    use Conversion::*;
    [Exact, Nearest, NonZero, Rounded]
};

pub(crate) fn convert(gpu: &Gpu, mut job: ConvertJob<'_>) -> Result<bool> {
    let rule = RULES.iter().position(|&rule| rule == job.conversion());
    let Some(rule) = rule.filter(|_| !gpu.info().flushes_subnormals) else {
        return Err(Error::unsupported(gpu.info(), "this conversion"));
    };
    let defines = Defines::new().with_f64();
    let program = gpu.program(include_str!("convert.cl"), &defines, GROUP_SIZE)?;
    let (input, output, misfit) = (job.input(), job.output(), gpu.zeroed::<u32>(1)?);
    let [from, to] = [input.element(), output.element()].map(tag);
    program.launch(
        "convert_elements",
        input.len().div_ceil(program.group_size()),
        &[
            &input,
            &from,
            &output,
            &to,
            &input.len(),
            &(rule as u32),
            &misfit,
        ],
    )?;
    Ok(gpu.read_array::<u32, 1>(&misfit, 0)? == [0])
}

/// A type as the kernel takes it.
fn tag(element: ElementType) -> u32 {
    element.size() as u32 | u32::from(element.is_signed()) << 8 | u32::from(element.is_float()) << 9
}
