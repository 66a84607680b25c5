//! `series` in plain scalar code. It fuses nothing, so core composes it with the other references.

use isokern_core::reduce::Number;
use isokern_core::series::{AccumulateJob, Layout, Limits};
use isokern_core::{Result, with_element};
use ndarray::ArrayViewMut1;

pub(crate) fn accumulate(mut job: AccumulateJob<'_>) -> Result<()> {
    let (frames, layout, limits) = (job.frames(), job.layout(), job.limits());
    let mut totals = job.totals().host::<u64>()?;
    for frame in frames {
        let values: Vec<Number> = with_element!(layout.element, T => frame.host::<T>()?.iter().map(|&value| value.into()).collect());
        for (value, mut totals) in values.into_iter().zip(totals.columns_mut()) {
            match value {
                _ if Some(value) == limits.no_data => {}
                Number::Integer(value) => add_integer(&mut totals, value, layout, limits),
                float => add_float(&mut totals, float.to_f64(), layout, limits),
            }
        }
    }
    Ok(())
}

fn add_integer(totals: &mut ArrayViewMut1<'_, u64>, value: i128, layout: Layout, limits: Limits) {
    let [low, high, cap] = [limits.low, limits.high, limits.cap].map(|end| match end {
        Number::Integer(end) => end,
        _ => unreachable!("the limits have the frames' type"),
    });
    let span = 1_i128 << (8 * layout.element.size());
    let lowest = if layout.element.is_signed() {
        -span / 2
    } else {
        0
    };
    if value <= cap {
        let key = value - lowest + i128::from(limits.max_offset);
        totals[Layout::MAX] = totals[Layout::MAX].max(key as u64);
    }
    if value < low || high < value {
        return;
    }
    let parts = match layout.sums().len() {
        1 => vec![value],
        _ => vec![value.rem_euclid(1 << 32), value.div_euclid(1 << 32)],
    };
    for (row, part) in layout.sums().zip(parts) {
        totals[row] = totals[row].wrapping_add(part as u64);
    }
    if layout.moments {
        totals[layout.count()] += 1;
        totals[layout.min()] = totals[layout.min()].max((lowest + span - 1 - value) as u64);
        let mut square = value.unsigned_abs().pow(2);
        for row in layout.spread() {
            totals[row] += (square % (1 << 32)) as u64;
            square /= 1 << 32;
        }
    }
}

fn add_float(totals: &mut ArrayViewMut1<'_, u64>, value: f64, layout: Layout, limits: Limits) {
    let float = f64::from_bits;
    let two_to = |exponent: i64| float(((1023 + exponent) as u64) << 52);
    let max = float(!totals[Layout::MAX]);
    if value <= limits.cap.to_f64() && (max.is_nan() || value > max) {
        totals[Layout::MAX] = !value.to_bits();
    }
    if !(limits.low.to_f64()..=limits.high.to_f64()).contains(&value) {
        return;
    }
    let sum = layout.sums().start;
    totals[sum] = (float(totals[sum]) + value).to_bits();
    if !layout.moments {
        return;
    }
    let min = float(!totals[layout.min()]);
    if min.is_nan() || value < min {
        totals[layout.min()] = !value.to_bits();
    }
    let [first, deviations, squares, falls] = [0, 1, 2, 3].map(|row| layout.spread().start + row);
    if totals[layout.count()] == 0 {
        totals[first] = value.to_bits();
    }
    totals[layout.count()] += 1;

    let [tiny, huge, step, start] = [-300, 300, -600, 600].map(two_to);
    let (mut d, mut q) = (float(totals[deviations]), float(totals[squares]));
    for (fall, from) in [(0, tiny), (1, huge)] {
        if totals[falls] == fall && value.abs() >= from {
            (d, q) = (d * step, q * step * step);
            totals[falls] += 1;
        }
    }
    let scale = [start, 1.0, step][totals[falls] as usize];
    let deviation = scale * value - scale * float(totals[first]);
    totals[deviations] = (d + deviation).to_bits();
    totals[squares] = (q + deviation * deviation).to_bits();
}
