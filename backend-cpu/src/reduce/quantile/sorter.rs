//! The quantiles of lanes that are short enough to copy, and then to sort or partition.

use std::ops::Range;

use bytemuck::{Zeroable, cast_slice_mut};
use isokern_core::reduce::{Counted, Groups, Lanes, Rank};
use isokern_core::{Result, Threads, with_element};
use isokern_host::{multiversioned, zeroed};

use super::bytes::{BYTE_LANES, ByteRow, Bytes};
use super::network::{self, LANES, Network, Row};
use crate::Cpu;
use crate::reduce::ordinal::{Ordered, Word};
use crate::reduce::strips::{MAX_WIDTH, Results, RowBuffers, Rows, Strip, Strips};

/// A network's work for each element grows with the length, and passes partitioning's here.
const LONGEST_NETWORK: usize = 1024;

/// Fewer lanes would leave most of a network's vectors empty.
const FEWEST_IN_NETWORK: usize = LANES / 4;

/// The elements of a strip, which stay in L2 if they must be copied.
const STRIP_LEN: usize = 1 << 16;

/// Where bytes have settled no lane, the next lanes are likely as bright. Bytes are then skipped this
/// many times.
const PAUSE: usize = 16;

/// With more quantiles than this, a copy is sorted.
const FEW_QUANTILES: usize = 16;

/// Fills an output for each fraction.
pub(super) fn quantiles(
    cpu: &Cpu,
    counted: Counted<'_>,
    lanes: Lanes<'_>,
    fractions: &[f64],
    outputs: Vec<Results<'_>>,
) -> Result<()> {
    let len = lanes.shape[1];
    let width = match len {
        ..=LONGEST_NETWORK => (STRIP_LEN / len)
            .next_power_of_two()
            .clamp(BYTE_LANES, MAX_WIDTH),
        _ => LANES,
    };
    let strips = Strips::new(counted, Groups::Lanes(lanes), width)?.unshared();
    let has_network = len <= LONGEST_NETWORK && strips.strip_at(0).width >= FEWEST_IN_NETWORK;
    let (network, bytes) = (has_network.then(|| Network::new(len)), Bytes::of(counted));
    with_element!(counted.input.element(), T => {
        let (load, to_values) = (network::load::<T>, to_values::<T>);
        Sorter { strips, fractions, network, bytes, load, to_values }.run(cpu, outputs)
    })
}

/// A job, for elements whose ordinals are `O`.
struct Sorter<'a, O> {
    strips: Strips<'a>,
    fractions: &'a [f64],
    network: Option<Network>,
    bytes: Option<Bytes>,
    load: Load<O>,
    to_values: fn(&[O], &mut [f64]),
}

type Load<O> = fn(Rows<'_>, [u64; 2], &mut [Row<O>]) -> [u32; LANES];

/// One thread's scratch.
#[derive(Default)]
struct Worker<O> {
    rows: Vec<Row<O>>,
    bytes: Vec<ByteRow>,
    /// How many more times to skip bytes.
    pause: usize,
    /// The lane that is partitioned.
    lane: Vec<O>,
}

impl<O: Word> Sorter<'_, O> {
    fn run(&self, cpu: &Cpu, outputs: Vec<Results<'_>>) -> Result<()> {
        let work = |state: &mut (RowBuffers, Worker<O>),
                    _: &Threads,
                    strip: Strip,
                    outputs: &mut [Results<'_>]| {
            let (copies, worker) = state;
            let all = self.strips.read(strip, 0..strip.len, false, copies);
            for first in (0..strip.width).step_by(BYTE_LANES) {
                let end = strip.width.min(first + BYTE_LANES);
                let is_settled = self.try_bytes(worker, all.columns(first..end), outputs, first);
                for (first, is_settled) in (first..end).step_by(LANES).zip(is_settled) {
                    if !is_settled {
                        let lanes = all.columns(first..end.min(first + LANES));
                        self.sort_ordinals(worker, lanes, outputs, first)?;
                    }
                }
            }
            Ok(())
        };
        self.strips.for_each(cpu, outputs, &work)
    }

    /// Sorts the lanes from `first` on as bytes, and says of each [`LANES`] whether that settled them.
    fn try_bytes(
        &self,
        worker: &mut Worker<O>,
        lanes: Rows<'_>,
        outputs: &mut [Results<'_>],
        first: usize,
    ) -> [bool; BYTE_LANES / LANES] {
        let (mut is_settled, sorted) = ([false; _], &mut worker.bytes);
        let (Some(bytes), Some(network), 0) = (self.bytes, &self.network, worker.pause) else {
            worker.pause = worker.pause.saturating_sub(1);
            return is_settled;
        };
        sorted.resize(lanes.len(), Row::zeroed());
        let Some(counts) = bytes.sort(network, lanes, sorted) else {
            return is_settled;
        };
        for (part, counts) in counts[..lanes.width].chunks(LANES).enumerate() {
            let row = |rank: u64| &sorted[rank as usize].0[part * LANES..];
            is_settled[part] = true;
            let to_values =
                |from: &[u8], to: &mut [f64]| is_settled[part] &= bytes.to_values(from, to);
            self.write(row, counts, to_values, outputs, first + part * LANES);
        }
        if !is_settled.contains(&true) {
            worker.pause = PAUSE;
        }
        is_settled
    }

    /// Settles up to [`LANES`] lanes from `first` on, in the network or one by one.
    fn sort_ordinals(
        &self,
        Worker { rows, lane, .. }: &mut Worker<O>,
        lanes: Rows<'_>,
        outputs: &mut [Results<'_>],
        first: usize,
    ) -> Result<()> {
        let (width, len) = (lanes.width, lanes.len());
        let network = self.network.as_ref().filter(|_| width >= FEWEST_IN_NETWORK);
        // A few lanes fill a vector with several of their rows.
        let joined = lanes.joined(LANES / width).filter(|_| network.is_none());
        let loaded = joined.unwrap_or(lanes);
        if rows.capacity() < loaded.len() {
            *rows = zeroed(loaded.len())?;
        }
        rows.resize(loaded.len(), Row::zeroed());
        let counts = (self.load)(loaded, self.strips.counted.ordinals(), rows);
        if let Some(network) = network {
            network.sort(rows);
            let row = |rank: u64| &rows[rank as usize].0[..];
            self.write(row, &counts[..width], self.to_values, outputs, first);
            return Ok(());
        }
        for column in 0..width {
            let count = counts[column..loaded.width].iter().step_by(width).sum();
            copy_lane(rows, column..loaded.width, width, lane);
            self.partition(&mut lane[..len], count);
            let row = |rank: u64| &lane[rank as usize..];
            self.write(row, &[count], self.to_values, outputs, first + column);
        }
        Ok(())
    }

    /// Writes the quantiles of the lanes from `first` on, given their counts and each rank's `row`.
    fn write<'r, K: Copy + 'r>(
        &self,
        row: impl Fn(u64) -> &'r [K],
        counts: &[u32],
        mut to_values: impl FnMut(&[K], &mut [f64]),
        outputs: &mut [Results<'_>],
        first: usize,
    ) {
        let is_alike = (counts.iter()).fold(true, |alike, &count| alike & (count == counts[0]));
        for (&fraction, (output, _)) in self.fractions.iter().zip(outputs) {
            let values: &mut [f64] = &mut cast_slice_mut(output)[first..][..counts.len()];
            if !is_alike {
                for (lane, (value, &count)) in values.iter_mut().zip(counts).enumerate() {
                    let (rank, mut pair) = (Rank::of(fraction, count.into()), [0.0; 2]);
                    to_values(&rank.neighbours.map(|rank| row(rank)[lane]), &mut pair);
                    *value = rank.between(pair[0], pair[1]);
                }
                continue;
            }
            let rank = Rank::of(fraction, counts[0].into());
            let [below, above] = rank.neighbours;
            to_values(row(below), values);
            if below < above || counts[0] == 0 {
                let upper = &mut [0.0; LANES][..counts.len()];
                to_values(row(above), upper);
                for (value, &mut upper) in values.iter_mut().zip(upper) {
                    *value = rank.between(*value, upper);
                }
            }
        }
    }

    /// Puts the elements that the quantiles need where sorting would.
    fn partition(&self, lane: &mut [O], count: u32) {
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

/// Copies every `step`-th of some columns, row by row.
fn copy_lane<O: Word>(rows: &[Row<O>], columns: Range<usize>, step: usize, lane: &mut Vec<O>) {
    lane.clear();
    if columns.len() <= step {
        lane.extend(rows.iter().map(|row| row.0[columns.start]));
    } else if step == 1 {
        rows.iter()
            .for_each(|row| lane.extend_from_slice(&row.0[columns.clone()]));
    } else {
        for row in rows {
            lane.extend(row.0[columns.clone()].iter().step_by(step));
        }
    }
}

#[multiversioned]
fn to_values<T: Ordered>(ordinals: &[T::Ordinal], values: &mut [f64]) {
    for (value, &ordinal) in values.iter_mut().zip(ordinals) {
        *value = Ordered::to_f64(T::from_ordinal(ordinal));
    }
}
