//! The passes of core's selection: counts a long lane's elements in the bins of some windows.

use isokern_core::reduce::{Window, select_quantiles};
use isokern_core::{Result, Threads, with_element};
use isokern_host::multiversioned;
use isokern_host::stream::prefetch_after;

use crate::Cpu;
use crate::reduce::ordinal::{Ordered, Word};
use crate::reduce::strips::{Copies, MAX_WIDTH, Rows, Strip, Strips};
use crate::reduce::tally::{Tally, tally};
use crate::reduce::tiles::{Effort, Tiling};

/// The most counters of a pass. Two such passes settle 32 bits, and the counters stay in L2.
const MOST_COUNTERS: usize = 1 << 16;

/// A counter costs about as much to clear, merge and scan as this many elements do to count.
const ELEMENTS_PER_COUNTER: usize = 16;

/// With more windows, each element looks its own up instead of being tried in all.
const FEW_WINDOWS: usize = 12;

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
        tally::<Copies>(
            cpu,
            threads,
            tiling,
            windows.len() * bins,
            &|copies, range, tally| {
                let rows = strips.read(lane, range, true, copies);
                let rows = rows.joined(MAX_WIDTH).expect("the lane is dense");
                count_row(rows, windows, bins as u32, tally);
                Ok(())
            },
        )
    })
}

type CountRow = fn(Rows<'_>, &[Window], u32, &mut Tally<'_>);

fn count_row<T: Ordered>(rows: Rows<'_>, windows: &[Window], bins: u32, tally: &mut Tally<'_>) {
    let (outside, mut found) = (windows.len() as u32 * bins, [0; MAX_WIDTH]);
    for (items, flags) in rows.iter::<T>() {
        prefetch_after(bytemuck::cast_slice(items));
        let found = &mut found[..items.len()];
        if windows.len() > FEW_WINDOWS {
            for ((bin, item), &flag) in found.iter_mut().zip(items).zip(flags) {
                let ordinal = item.ordinal();
                let later = windows.partition_point(|window| window.high < ordinal.into());
                let index = later.min(windows.len() - 1);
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

/// Returns whether any element is in the window.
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
    let mut least = outside;
    for ((bin, item), &flag) in found.iter_mut().zip(items).zip(flags) {
        *bin = bin_of(item.ordinal(), flag, &window, first, bins, outside);
        least = least.min(*bin);
    }
    least < outside
}
