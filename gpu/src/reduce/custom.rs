//! Builds and launches a user's reduction.

use bytemuck::cast_slice;
use isokern_core::reduce::{CustomJob, OpenClForm, Sequence};
use isokern_core::{ElementType, Error, Result};

use super::GROUP_SIZE;
use crate::{Defines, Gpu};

/// The strictest alignment of any OpenCL C type.
const ALIGNMENT: usize = 128;

/// The local memory in which a group combines its accumulators: half of what every device has.
const EXCHANGE_BYTES: usize = 16 << 10;

/// A work-item takes at least this many items, where there are enough, to pay for its `combine`.
const ITEMS_EACH: usize = 32;

/// Enough groups to fill a compute unit.
const GROUPS_PER_UNIT: usize = 8;

/// The groups' accumulators come back to the host, whose `combine` merges them.
pub(super) fn custom(gpu: &Gpu, job: CustomJob<'_>) -> Result<()> {
    let form = job
        .opencl()
        .ok_or_else(|| Error::unsupported(gpu.info(), "a reduction that has no OpenCL C form"))?;
    let (inputs, mut total) = (job.inputs(), job.init());
    let (len, size) = (inputs[0].len(), total.as_bytes().len());
    let wanted_group_size = GROUP_SIZE.min(EXCHANGE_BYTES / size);
    let program = gpu.program(
        include_str!("custom.cl"),
        &defines(inputs, &form, size),
        wanted_group_size,
    )?;
    let groups = len
        .div_ceil(ITEMS_EACH * program.group_size())
        .min(GROUPS_PER_UNIT * gpu.compute_units());

    // One upload costs less than three.
    let shape: Vec<u64> = job.shape().iter().map(|&len| len as u64).collect();
    let mut setup = Vec::new();
    let [_, parameters_at, shape_at] = [total.as_bytes(), form.parameters(), cast_slice(&shape)]
        .map(|part| {
            let start = setup.len().next_multiple_of(ALIGNMENT);
            setup.resize(start, 0);
            setup.extend(part);
            start
        });
    let setup = gpu.upload::<u8>(&setup)?;
    let mut bytes = vec![0u8; ALIGNMENT + groups * size];
    let results = gpu.scratch::<u8>(bytes.len())?;
    let [first, second, third] = [0, 1, 2].map(|index| inputs.get(index));
    program.launch(
        "run_reduction",
        groups,
        &[
            &first,
            &second,
            &third,
            &job.start(),
            &len,
            &setup,
            &parameters_at,
            &shape_at,
            &(shape.len() as u32),
            &results,
        ],
    )?;
    gpu.read(&results, 0, &mut bytes)?;

    let (header, accumulators) = bytes.split_at(ALIGNMENT);
    let sizes = header
        .as_chunks()
        .0
        .iter()
        .map(|&word| u64::from_le_bytes(word));
    for ((name, host), device) in [
        ("Accumulator", size),
        ("Parameters", form.parameters().len()),
    ]
    .into_iter()
    .zip(sizes)
    {
        if host as u64 != device {
            return Err(Error::Invalid(format!(
                "the reduction's {name} has {host} bytes in Rust, but {device} in OpenCL C"
            )));
        }
    }
    accumulators
        .chunks(size)
        .for_each(|other| total.combine(other));
    job.finish(total)
}

fn defines(inputs: &[Sequence<'_>], form: &OpenClForm<'_>, accumulator_bytes: usize) -> Defines {
    let items: Vec<String> = inputs
        .iter()
        .enumerate()
        .map(|(index, input)| item(index, input))
        .collect();
    let mut defines = Defines::new()
        .text(include_str!("position.cl"))
        .text("#line 1")
        .text(form.source())
        // Ends the source even if its last character is a backslash.
        .text("")
        .set("ITEMS(i)", items.join(", "))
        .set("ACCUMULATOR_BYTES", accumulator_bytes)
        .set("PARAMETER_BYTES", form.parameters().len())
        .set("ALIGNMENT", ALIGNMENT);
    for index in 0..3 {
        let element = inputs.get(index).map_or(ElementType::U8, Sequence::element);
        defines = defines.element(&format!("INPUT_{index}"), element);
    }
    defines
}

/// The expression for item `i` of an input.
fn item(index: usize, input: &Sequence<'_>) -> String {
    match (input.element(), input.item_size() / input.element().size()) {
        (ElementType::F16, 1) => format!("vload_half(i, input_{index})"),
        (_, 1) => format!("input_{index}[i]"),
        (_, len) => format!("input_{index} + {len} * i"),
    }
}
