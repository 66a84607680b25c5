//! Reductions on a GPU.
//!
//! A pass over a whole sequence takes it in windows, within which positions and counts fit 32 bits.
//! Each window costs one small read-back, and core's tree merges the windows.

mod axis;
mod custom;
mod find;
mod groups;
mod histogram;
mod members;
mod quantile;
mod summary;
mod tally;

use isokern_core::reduce::{BLOCK, Number, Numeric, ReduceJob};
use isokern_core::{ElementType, Error, Result, with_element};

use crate::{Defines, Gpu, Program};

/// The most work-items that a group is asked to have.
const GROUP_SIZE: usize = 256;

/// The width in which a block is read. Each work-item then has up to 32 loads in flight.
const ROW: usize = 32;

/// Neighbouring work-items should read this many neighbouring elements.
const COALESCED: usize = 32;

/// The work-items that keep a compute unit busy.
const ITEMS_PER_UNIT: usize = 1024;

/// The longest window: 32-bit positions have room for a grid that overshoots it.
const WINDOW: usize = 1 << 30;

pub(crate) fn reduce(gpu: &Gpu, job: ReduceJob<'_>) -> Result<()> {
    match job {
        ReduceJob::Sum(job) => summary::sum(gpu, job),
        ReduceJob::MinMax(job) => summary::min_max(gpu, job),
        ReduceJob::Stats(job) => summary::stats(gpu, job),
        ReduceJob::Find(job) => find::find(gpu, job),
        ReduceJob::Histogram(job) => histogram::histogram(gpu, job),
        ReduceJob::Axis(job) => axis::reduce_axis(gpu, job),
        ReduceJob::Bins(job) => tally::histogram(gpu, job),
        ReduceJob::Quantile(job) => quantile::quantiles(gpu, job),
        ReduceJob::AxisQuantile(job) => quantile::axis_quantiles(gpu, job),
        ReduceJob::GroupStats(job) => groups::group_stats(gpu, job),
        ReduceJob::Custom(job) => custom::custom(gpu, job),
        _ => Err(Error::unsupported(gpu.info(), "this reduction")),
    }
}

/// How work-items share a block: see `block.cl`.
#[derive(Clone, Copy)]
struct Teams {
    element: ElementType,
    widest: usize,
    run: usize,
}

impl Teams {
    /// For work in any order, which takes the widest loads.
    fn of(element: ElementType) -> Self {
        Self {
            element,
            widest: ROW,
            run: 16 / element.size(),
        }
    }

    /// For the tree, whose first steps leave one row of sums for a team to finish.
    fn in_tree_order(element: ElementType, run: usize) -> Self {
        Self {
            element,
            widest: ROW / run,
            run,
        }
    }

    /// What `element.cl` and `block.cl` need.
    fn defines(self) -> Defines {
        Defines::new()
            .element("T", self.element)
            .set("BLOCK", BLOCK)
            .set("WIDEST_TEAM", self.widest)
            .set("RUN", self.run)
    }

    /// How many elements a group reads when each of its teams takes one block.
    fn turn_len(self, program: &Program) -> usize {
        program.group_size().div_ceil(self.widest) * BLOCK
    }
}

/// How many `u32` counters a group keeps in local memory, of which the driver may need some itself.
fn local_counters(gpu: &Gpu, most: usize) -> usize {
    most.min((gpu.local_memory() / size_of::<u32>()).next_power_of_two() / 2)
}

/// The bits of an element, as kernels take it.
fn bits_of(value: Number, element: ElementType) -> u64 {
    let mut bytes = [0; 8];
    with_element!(element, T => {
        bytes[..size_of::<T>()].copy_from_slice(&T::from_number(value).to_le_bytes());
    });
    u64::from_le_bytes(bytes)
}

/// The element that has some bits.
fn number_of(bits: u64, element: ElementType) -> Number {
    with_element!(element, T => {
        T::from_le_bytes(std::array::from_fn(|index| bits.to_le_bytes()[index])).into()
    })
}
