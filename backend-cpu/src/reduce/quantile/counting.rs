//! The passes of core's selection: counts a long lane's elements in the bins of some windows.

use isokern_core::reduce::{Window, select_quantiles};
use isokern_core::{Result, Threads, with_element};
use isokern_host::multiversioned;

use crate::Cpu;
use crate::reduce::ordinal::{Ordered, Word};
use crate::reduce::strips::{MAX_WIDTH, RowBuffers, Rows, Strip, Strips};
use crate::reduce::tally::{Tally, tally};
use crate::reduce::tiles::{Effort, Tiling};

/// The most counters of a pass. Two such passes settle 32 bits, and the counters stay in L2.
const MOST_COUNTERS: usize = 1 << 16;

/// A counter costs about as much to clear, merge and scan as this many elements do to count.
const ELEMENTS_PER_COUNTER: usize = 16;

/// With more windows, each element looks its own up instead of being tried in all.
const FEW_WINDOWS: usize = 8;

pub(super) fn quantiles(
    cpu: &Cpu,
    threads: &Threads,
    strips: &Strips<'_>,
    lane: Strip,
    fractions: &[f64],
) -> Result<Vec<f64>> {
    let input = strips.counted.input;
    let tiling = Tiling::new(lane.len, input.item_size(), Effort::Heavy);
    let counters = (lane.len / ELEMENTS_PER_COUNTER).min(MOST_COUNTERS);
    let count_row: CountRow = with_element!(input.element(), T => count_row::<T>);
    select_quantiles(strips.counted, fractions, counters, &mut |windows, bins| {
        let lookup = (windows.len() > FEW_WINDOWS).then(|| Lookup::new(windows, counters));
        tally::<RowBuffers>(
            cpu,
            threads,
            tiling,
            windows.len() * bins,
            &|copies, range, tally| {
                let rows = strips.read(lane, range, true, copies);
                let rows = rows.joined(MAX_WIDTH).expect("the lane is dense");
                count_row(rows, windows, lookup.as_ref(), bins as u32, tally);
                Ok(())
            },
        )
    })
}

/// For each of some equal cells of ordinals, the first window that does not end before it.
struct Lookup {
    low: u64,
    shift: u32,
    cells: Vec<u32>,
}

impl Lookup {
    fn new(windows: &[Window], cells: usize) -> Self {
        let (low, span) = (
            windows[0].low,
            windows[windows.len() - 1].high - windows[0].low,
        );
        let shift = (span.ilog2() + 1).saturating_sub(cells.ilog2());
        let mut index = 0;
        let cells = (0..=span >> shift).map(|cell| {
            index += windows[index..]
                .iter()
                .take_while(|window| window.high < low + (cell << shift))
                .count();
            index as u32
        });
        Self {
            low,
            shift,
            cells: cells.collect(),
        }
    }

    /// The window that holds an ordinal, or any if none does.
    #[inline(always)]
    fn find(&self, windows: &[Window], ordinal: u64) -> usize {
        let cell = (ordinal.saturating_sub(self.low) >> self.shift).min(self.cells.len() as u64 - 1)
            as usize;
        let first = self.cells[cell] as usize;
        if windows[first].high >= ordinal {
            return first;
        }
        let last = self
            .cells
            .get(cell + 1)
            .map_or(windows.len() - 1, |&next| next as usize);
        first + windows[first..last].partition_point(|window| window.high < ordinal)
    }
}

type CountRow = fn(Rows<'_>, &[Window], Option<&Lookup>, u32, &mut Tally<'_>);

fn count_row<T: Ordered>(
    rows: Rows<'_>,
    windows: &[Window],
    lookup: Option<&Lookup>,
    bins: u32,
    tally: &mut Tally<'_>,
) {
    let (outside, mut found) = (windows.len() as u32 * bins, [0; MAX_WIDTH]);
    for (items, flags) in rows.iter::<T>() {
        let found = &mut found[..items.len()];
        if let Some(lookup) = lookup {
            for ((bin, item), &flag) in found.iter_mut().zip(items).zip(flags) {
                let ordinal = item.ordinal();
                let index = lookup.find(windows, ordinal.into());
                *bin = bin_of(
                    ordinal,
                    flag,
                    &windows[index],
                    index as u32 * bins,
                    bins,
                    outside,
                );
            }
            tally.add(found);
            continue;
        }
        for (index, window) in (0..).zip(windows) {
            if find_bins(items, flags, *window, index * bins, bins, outside, found) {
                tally.add(found);
            }
        }
    }
}

/// The counter of an element, given that of the window's `first` bin.
#[inline(always)]
fn bin_of<O: Word>(
    ordinal: O,
    flag: u8,
    window: &Window,
    first: u32,
    bins: u32,
    outside: u32,
) -> u32 {
    let origin = O::of(window.origin);
    let bin = ordinal
        .max(origin)
        .wrapping_sub(origin)
        .shifted_down(window.shift as u32);
    let bin: u64 = bin.min(O::of(u64::from(bins) - 1)).into();
    let is_inside = ordinal.is_within([O::of(window.low), O::of(window.high)]) & (flag != 0);
    std::hint::select_unpredictable(is_inside, first.wrapping_add(bin as u32), outside)
}

/// Returns `false`, and writes nothing, if no element is in the window.
#[multiversioned]
fn find_bins<T: Ordered>(
    items: &[T],
    flags: &[u8],
    window: Window,
    first: u32,
    bins: u32,
    outside: u32,
    found: &mut [u32],
) -> bool {
    // After the first pass few elements are in a window, and testing costs less than finding bins.
    let (ends, mut is_hit) = ([window.low, window.high].map(Word::of), false);
    for run in items.chunks(MAX_WIDTH / 4) {
        for item in run {
            is_hit |= item.ordinal().is_within(ends);
        }
        if is_hit {
            break;
        }
    }
    if !is_hit {
        return false;
    }
    for ((bin, item), &flag) in found.iter_mut().zip(items).zip(flags) {
        *bin = bin_of(item.ordinal(), flag, &window, first, bins, outside);
    }
    true
}
