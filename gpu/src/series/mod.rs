//! `series` on a GPU.
//!
//! Core decodes and measures each frame with the other operations, so the frames and the totals
//! never leave the device. `accumulate.cl` adds several frames in one pass over the totals.

use isokern_core::reduce::Number;
use isokern_core::series::{AccumulateJob, CopyJob};
use isokern_core::{ElementType, Result};

use crate::{Argument, Defines, Gpu};

const GROUP_SIZE: usize = 256;

/// The frames of one launch, for each of which the kernel has a parameter.
const FRAMES: usize = 8;

pub(crate) fn accumulate(gpu: &Gpu, mut job: AccumulateJob<'_>) -> Result<()> {
    let (frames, layout, limits) = (job.frames(), job.layout(), job.limits());
    let wide = if layout.element.is_float() {
        ElementType::F64
    } else {
        ElementType::U64
    };
    let defines = Defines::new()
        .element("T", layout.element)
        .element("WIDE", wide);
    let program = gpu.program(include_str!("accumulate.cl"), &defines, GROUP_SIZE)?;

    let bits = |number| match number {
        Number::Integer(value) => value as u64,
        float => float.to_f64().to_bits(),
    };
    let [low, high, cap] = [limits.low, limits.high, limits.cap].map(bits);
    let (has_no_data, no_data) = (
        u32::from(limits.no_data.is_some()),
        limits.no_data.map_or(0, bits),
    );
    let (totals, moments) = (job.totals(), u32::from(layout.moments));
    let pixels = totals.shape().1;
    for group in frames.chunks(FRAMES) {
        let (count, group) = (
            group.len() as u32,
            std::array::from_fn::<_, FRAMES, _>(|index| group.get(index)),
        );
        let mut arguments: Vec<&dyn Argument> = vec![
            &totals,
            &pixels,
            &moments,
            &low,
            &high,
            &cap,
            &has_no_data,
            &no_data,
            &count,
        ];
        arguments.extend(group.iter().map(|frame| frame as &dyn Argument));
        program.launch(
            "accumulate",
            pixels.div_ceil(program.group_size()),
            &arguments,
        )?;
    }
    Ok(())
}

pub(crate) fn copy_frame(gpu: &Gpu, mut job: CopyJob<'_>) -> Result<()> {
    let ((from, range), (to, start)) = (job.from(), job.to());
    gpu.copy(from.element(), (&from, range), (&to, start))
}
