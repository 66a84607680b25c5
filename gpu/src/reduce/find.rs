//! Launches `find`.

use isokern_core::Result;
use isokern_core::reduce::FindJob;

use super::{GROUP_SIZE, Teams, WINDOW, bits_of};
use crate::Gpu;

const SOURCE: &str = concat!(
    include_str!("element.cl"),
    include_str!("block.cl"),
    include_str!("find.cl")
);

/// What a group reads: enough to hide its look at the result so far.
const GROUP_BYTES: usize = 64 << 10;

pub(super) fn find(gpu: &Gpu, job: FindJob<'_>) -> Result<()> {
    let (input, element) = (job.input(), job.input().element());
    // Equal values have equal bits, but for the sign of a float zero. So a program serves a width.
    let wanted = bits_of(job.value(), element);
    let ignored = if job.value().to_f64() == 0.0 {
        bits_of((-0.0).into(), element)
    } else {
        0
    };
    let teams = Teams::of(element.unsigned());
    let program = gpu.program(SOURCE, &teams.defines(), GROUP_SIZE)?;
    let turn_len = teams.turn_len(&program);
    let turns = GROUP_BYTES
        .div_ceil(turn_len * element.size())
        .min(input.len().div_ceil(turn_len));

    let found = gpu.zeroed::<u32>(1)?;
    for start in (0..input.len()).step_by(WINDOW) {
        let len = WINDOW.min(input.len() - start);
        program.launch(
            "find",
            len.div_ceil(turns * turn_len),
            &[
                &input,
                &start,
                &(len as u32),
                &(turns as u32),
                &wanted,
                &ignored,
                &found,
            ],
        )?;
        let [inverted] = gpu.read_array::<u32, 1>(&found, 0)?;
        if inverted != 0 {
            return job.finish(Some(start + !inverted as usize));
        }
    }
    job.finish(None)
}
