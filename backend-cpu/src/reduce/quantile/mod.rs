//! Exact quantiles, by one of three methods that the length of the lanes chooses.
//!
//! | Lanes | Method |
//! | --- | --- |
//! | Short | A sorting [network], with a lane of the array in each lane of a vector |
//! | Of middling length | A copy of the lane, partitioned at each rank |
//! | Long | Core's selection by [counting], which copies nothing |
//!
//! The first two work on ordinals. An element that does not count becomes the greatest ordinal,
//! which sorts it behind those that do.

mod counting;
mod network;

use bytemuck::cast_slice_mut;
use isokern_core::reduce::{AxisQuantileJob, Counted, Groups, Lanes, QuantileJob, Rank};
use isokern_core::{Result, with_element};
use isokern_host::multiversioned;

use super::ordinal::{Ordered, Word};
use super::output_bytes;
use super::strips::{Copies, MAX_WIDTH, NARROW, Results, Rows, Strip, Strips};
use crate::Cpu;
use network::{LANES, Network};

/// A network's work for each element grows with the length, and passes partitioning's here.
const LONGEST_NETWORK: usize = 1024;

/// A longer lane is counted, whose tables then cost less than partitioning does.
const LONGEST_COPY: usize = 1 << 15;

/// The elements of a strip, which stay in L2 as ordinals.
const STRIP_LEN: usize = 1 << 16;

/// With more quantiles than this, a copy is sorted.
const FEW_QUANTILES: usize = 16;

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
            let values = counting::quantiles(cpu, threads, &strips, strip, fractions)?;
            for ((output, _), value) in outputs.iter_mut().zip(values) {
                output.copy_from_slice(&value.to_ne_bytes());
            }
            Ok(())
        });
    }
    let narrowest = if len <= LONGEST_NETWORK {
        4 * LANES
    } else {
        NARROW
    };
    let width = (STRIP_LEN / len)
        .next_power_of_two()
        .clamp(narrowest, MAX_WIDTH);
    let sorter = Sorter {
        strips: Strips::new(counted, Groups::Lanes(lanes), width)?,
        fractions,
        network: (len <= LONGEST_NETWORK && outer * inner >= LANES).then(|| Network::new(len)),
    };
    with_element!(counted.input.element(), T => {
        sorter.run(cpu, outputs, to_ordinals::<T>, to_values::<T>)
    })
}

/// Writes the ordinals of some rows one after another, and counts in each column those that count.
type ToOrdinals<O> = fn(Rows<'_>, [u64; 2], &mut [O], &mut [u32]);

type ToValues<O> = fn(&[O], &mut [f64]);

struct Sorter<'a> {
    strips: Strips<'a>,
    fractions: &'a [f64],
    network: Option<Network>,
}

/// One thread's scratch.
#[derive(Default)]
struct Worker<O> {
    copies: Copies,
    strip: Vec<O>,
    /// The lane, or the vectors of lanes, being sorted.
    sorted: Vec<O>,
}

impl Sorter<'_> {
    fn run<O: Word>(
        &self,
        cpu: &Cpu,
        outputs: Vec<Results<'_>>,
        to_ordinals: ToOrdinals<O>,
        to_values: ToValues<O>,
    ) -> Result<()> {
        let valid = self.strips.counted.ordinals();
        self.strips
            .for_each::<Worker<O>>(cpu, outputs, &|worker, _, strip, outputs| {
                let Strip { width, len, .. } = strip;
                let rows = self.strips.read(strip, 0..len, false, &mut worker.copies);
                let rows = rows.joined((MAX_WIDTH / 4 / width).max(1)).unwrap_or(rows);
                let mut counts = [0; MAX_WIDTH];
                worker.strip.resize(len * width, O::MAX);
                to_ordinals(rows, valid, &mut worker.strip, &mut counts);
                (width..rows.width).for_each(|column| counts[column % width] += counts[column]);

                let network = self.network.as_ref().filter(|_| width >= LANES / 4);
                let step = network.map_or(1, |_| LANES);
                worker.sorted.resize(len * step, O::MAX);
                for first in (0..width).step_by(step) {
                    let counts = &counts[first..width.min(first + step)];
                    let (from, sorted) = (&worker.strip[first..], &mut worker.sorted[..]);
                    match network {
                        Some(network) => network.sort(from, width, counts.len(), sorted),
                        None => self.partition(from, width, counts[0], sorted),
                    }
                    for (&fraction, (output, _)) in self.fractions.iter().zip(&mut *outputs) {
                        let values = &mut cast_slice_mut(output)[first..];
                        interpolate(sorted, step, counts, fraction, to_values, values);
                    }
                }
                Ok(())
            })
    }

    /// Copies a column, and puts the elements that the quantiles need where sorting would.
    fn partition<O: Word>(&self, strip: &[O], width: usize, count: u32, lane: &mut [O]) {
        if width == 1 {
            lane.copy_from_slice(strip);
        } else {
            (lane.iter_mut().zip(strip.iter().step_by(width))).for_each(|(to, from)| *to = *from);
        }
        if self.fractions.len() > FEW_QUANTILES {
            return lane.sort_unstable();
        }
        let mut ranks = [0; 2 * FEW_QUANTILES];
        for (pair, &fraction) in ranks.as_chunks_mut().0.iter_mut().zip(self.fractions) {
            *pair = Rank::of(fraction, count.into()).neighbours;
        }
        let ranks = &mut ranks[..2 * self.fractions.len()];
        ranks.sort_unstable();
        let mut placed = 0;
        for rank in ranks.iter().map(|&rank| rank as usize) {
            if let Some(offset) = rank.checked_sub(placed) {
                lane[placed..].select_nth_unstable(offset);
                placed = rank + 1;
            }
        }
    }
}

/// Finds one quantile of each column of `sorted`, whose rows are `pitch` apart.
fn interpolate<O: Word>(
    sorted: &[O],
    pitch: usize,
    counts: &[u32],
    fraction: f64,
    to_values: ToValues<O>,
    values: &mut [f64],
) {
    let width = counts.len();
    let [mut lower, mut upper] = [[0.0; LANES]; 2];
    if counts
        .iter()
        .fold(true, |alike, &count| alike & (count == counts[0]))
    {
        let rank = Rank::of(fraction, counts[0].into());
        let [below, above] = rank
            .neighbours
            .map(|row| &sorted[row as usize * pitch..][..width]);
        to_values(below, &mut lower);
        to_values(above, &mut upper);
        for ((value, lower), upper) in values[..width].iter_mut().zip(lower).zip(upper) {
            *value = rank.between(lower, upper);
        }
        return;
    }
    for (column, (value, &count)) in values.iter_mut().zip(counts).enumerate() {
        let rank = Rank::of(fraction, count.into());
        to_values(
            &rank
                .neighbours
                .map(|row| sorted[row as usize * pitch + column]),
            &mut lower,
        );
        *value = rank.between(lower[0], lower[1]);
    }
}

#[multiversioned]
fn to_ordinals<T: Ordered>(
    rows: Rows<'_>,
    valid: [u64; 2],
    ordinals: &mut [T::Ordinal],
    counts: &mut [u32],
) {
    let valid = valid.map(Word::of);
    for ((items, flags), ordinals) in rows.iter::<T>().zip(ordinals.chunks_mut(rows.width)) {
        let width = items.len();
        let (ordinals, counts) = (&mut ordinals[..width], &mut counts[..width]);
        for lane in 0..width {
            let ordinal = items[lane].ordinal();
            let counted = ordinal.is_within(valid) & (flags[lane] != 0);
            ordinals[lane] = if counted { ordinal } else { Word::MAX };
            counts[lane] = counts[lane].wrapping_add(counted.into());
        }
    }
}

fn to_values<T: Ordered>(ordinals: &[T::Ordinal], values: &mut [f64]) {
    for (value, &ordinal) in values.iter_mut().zip(ordinals) {
        *value = Ordered::to_f64(T::from_ordinal(ordinal));
    }
}
