//! Exact quantiles, by one of four methods.
//!
//! | Lanes | Method |
//! | --- | --- |
//! | Short, and many | A sorting [network], with a lane of the array in each lane of a vector. Small integers go through it as [bytes] |
//! | Of middling length, or short and few | A copy of the lane, partitioned at each rank |
//! | Long, for a few quantiles, with the array and its mask packed. Not channels of 8 or 16 bits | One pass that keeps only what lies in a [bracket] around each |
//! | Long | Core's selection by [counting], which keeps no element |
//!
//! [`sorter`] has the first two. The first three work on ordinals. An element that does not count
//! becomes the greatest ordinal, which sorts it behind those that do.

mod bracket;
mod bytes;
mod counting;
mod network;
mod sorter;

use bytemuck::cast_slice_mut;
use isokern_core::Result;
use isokern_core::reduce::{AxisQuantileJob, Counted, Groups, Lanes, QuantileJob};

use super::output_bytes;
use super::strips::Strips;
use crate::Cpu;

/// A longer lane is counted, whose tables then cost less than partitioning does.
const LONGEST_COPY: usize = 1 << 15;

pub(super) fn quantiles(cpu: &Cpu, job: QuantileJob<'_>) -> Result<()> {
    let mut values = vec![0.0; job.fractions().len()];
    let lanes = Lanes::whole(job.counted().input.len());
    fill(cpu, job.counted(), lanes, job.fractions(), &mut values)?;
    job.finish(values)
}

pub(super) fn axis_quantiles(cpu: &Cpu, mut job: AxisQuantileJob<'_>) -> Result<()> {
    let (counted, lanes, fractions) = (job.counted(), job.lanes(), job.fractions());
    fill(
        cpu,
        counted,
        lanes,
        fractions,
        cast_slice_mut(output_bytes(job.output())?),
    )
}

/// Fills a row of `values` for each fraction.
fn fill(
    cpu: &Cpu,
    counted: Counted<'_>,
    lanes: Lanes<'_>,
    fractions: &[f64],
    values: &mut [f64],
) -> Result<()> {
    let [outer, len, inner] = lanes.shape;
    let rows = values.chunks_mut(outer * inner);
    let outputs = rows
        .map(|row| (cast_slice_mut(row), size_of::<f64>()))
        .collect();
    // Each lane of a wide matrix would be counted by itself, from a few bytes of each cache line.
    if len > LONGEST_COPY * inner.min(4) {
        let strips = Strips::new(counted, Groups::Lanes(lanes), 1)?;
        return strips.for_each::<()>(cpu, outputs, &|(), threads, strip, outputs| {
            // Counting settles 16 bits in one pass too, and is the faster where a lane must be copied.
            let found = (inner == 1 || counted.input.item_size() > 2)
                .then(|| bracket::quantiles(threads, &strips, strip, fractions));
            let values = match found.flatten() {
                Some(values) => values,
                None => counting::quantiles(cpu, threads, &strips, strip, fractions)?,
            };
            for ((output, _), value) in outputs.iter_mut().zip(values) {
                output.copy_from_slice(&value.to_ne_bytes());
            }
            Ok(())
        });
    }
    sorter::quantiles(cpu, counted, lanes, fractions, outputs)
}
