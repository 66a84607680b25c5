//! What comes between and after the passes: each group's centre, and its statistics.

use bytemuck::{cast_slice_mut, pod_read_unaligned};
use isokern_core::reduce::{Number, OVERFLOW_SCALE, Statistic, deviation_scale};
use isokern_host::multiversioned;

use super::passes::{Summand, TotalsPass};
use super::table::{Table, column, column_mut};
use crate::reduce::ordinal::Ordered;

/// Integers below this are exact in `f64`.
const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// Adding this and taking it away again rounds a small number to an integer, on any processor.
const ROUNDER: f64 = 0.75 * EXACT;

pub(super) trait Finish: Sync {
    /// Fills `centres` from `totals`. Returns whether `deviations` follow from those too.
    fn centre(
        &self,
        totals: &Table,
        centres: &mut Table,
        deviations: &mut Table,
        width: usize,
    ) -> bool;

    /// Fills an output from the totals, centres and deviations. Returns whether every result fits.
    fn write(&self, statistic: Statistic, tables: [&Table; 3], output: &mut [u8]) -> bool;
}

impl<T: Summand> Finish for TotalsPass<T> {
    fn centre(
        &self,
        totals: &Table,
        centres: &mut Table,
        deviations: &mut Table,
        width: usize,
    ) -> bool {
        centre::<T>(totals, centres, deviations, width)
    }

    fn write(&self, statistic: Statistic, tables: [&Table; 3], output: &mut [u8]) -> bool {
        let [totals, centres, deviations] = tables;
        match statistic {
            Statistic::Count => {
                let output: &mut [u64] = cast_slice_mut(output);
                let counts = column::<u32>(&totals[0], output.len());
                (output.iter_mut().zip(counts)).for_each(|(to, &count)| *to = count.into());
            }
            Statistic::Sum => return write_sums::<T>(totals, cast_slice_mut(output)),
            Statistic::Mean => output.copy_from_slice(column(&centres[0], output.len())),
            Statistic::Min => write_extrema::<T>(totals, true, cast_slice_mut(output)),
            Statistic::Max => write_extrema::<T>(totals, false, cast_slice_mut(output)),
            _ => {
                let is_std = statistic == Statistic::Std;
                write_spread(
                    is_std,
                    [totals, centres, deviations],
                    cast_slice_mut(output),
                );
            }
        }
        true
    }
}

/// The exact sum of 64-bit integers, from the sums of their halves.
#[inline(always)]
fn wide_sum(low: u64, high: u64) -> i128 {
    (i128::from(high as i64) << 32) + i128::from(low)
}

#[multiversioned]
fn centre<T: Summand>(
    totals: &Table,
    centres: &mut Table,
    deviations: &mut Table,
    width: usize,
) -> bool {
    let counts = column::<u32>(&totals[0], width);
    let (sums, extras) = (&totals[1][..width], &totals[2][..width]);
    let least = column::<T::Ordinal>(&totals[3], width);
    let greatest = column::<T::Ordinal>(&totals[4], width);
    let [means, centres, scales, unscales, _] =
        centres.each_mut().map(|to| column_mut::<f64>(to, width));
    let [shifts, squares, ..] = deviations.each_mut().map(|to| column_mut::<f64>(to, width));
    let (is_float, is_wide) = const { (T::TYPE.is_float(), size_of::<T>() == 8) };
    let mut is_settled = !is_float && !is_wide;
    for lane in 0..width {
        let (count, extra) = (f64::from(counts[lane]), f64::from_bits(extras[lane]));
        let (min, max) = (
            T::from_ordinal(!least[lane]),
            T::from_ordinal(greatest[lane]),
        );
        let (low, high) = (Ordered::to_f64(min), Ordered::to_f64(max));
        let sum = match (is_float, is_wide) {
            (true, _) => f64::from_bits(sums[lane]),
            (false, false) => sums[lane] as i64 as f64,
            (false, true) => {
                let sum = wide_sum(sums[lane], extras[lane]);
                (sum >> 32) as i64 as f64 * (1u64 << 32) as f64 + f64::from(sum as u32)
            }
        };
        let mut mean = sum / count;
        if is_float && is_wide && !sum.is_finite() {
            mean = extra / count / OVERFLOW_SCALE;
        }
        mean = if mean < low { low } else { mean };
        mean = if mean > high { high } else { mean };
        let scale = if is_float && is_wide {
            deviation_scale(low, high)
        } else {
            1.0
        };
        (means[lane], scales[lane], unscales[lane]) = (mean, scale, 1.0 / scale);
        if is_float {
            centres[lane] = mean * scale;
        } else if is_wide {
            let nearest = T::from_number(Number::F64(mean.round_ties_even()));
            let centre = if mean >= high {
                max
            } else if mean <= low {
                min
            } else {
                nearest
            };
            centres[lane] = pod_read_unaligned(bytemuck::bytes_of(&centre));
        } else {
            // While the squares add up exactly, so would the deviations, which then need no pass.
            let centre = (mean + ROUNDER) - ROUNDER;
            let shift = sum - count * centre;
            (centres[lane], shifts[lane]) = (centre, shift);
            squares[lane] = extra - centre * (sum + shift);
            is_settled &= extra < EXACT;
        }
    }
    is_settled
}

fn write_sums<T: Summand>(totals: &Table, output: &mut [u64]) -> bool {
    let mut all_fit = true;
    for ((to, &sum), &extra) in output.iter_mut().zip(&totals[1]).zip(&totals[2]) {
        *to = sum;
        if size_of::<T>() < 8 {
            continue;
        }
        if !T::TYPE.is_float() {
            let sum = wide_sum(sum, extra);
            *to = sum as u64;
            all_fit &= Number::Integer(sum) == T::from_number(sum.into()).into();
        } else if !f64::from_bits(sum).is_finite() {
            *to = (f64::from_bits(extra) / OVERFLOW_SCALE).to_bits();
        }
    }
    all_fit
}

fn write_extrema<T: Summand>(totals: &Table, is_min: bool, output: &mut [T]) {
    let counts = column::<u32>(&totals[0], output.len());
    let ordinals = column::<T::Ordinal>(&totals[if is_min { 3 } else { 4 }], output.len());
    let none = T::from_number(f64::NAN.into());
    for ((to, &ordinal), &count) in output.iter_mut().zip(ordinals).zip(counts) {
        let found = T::from_ordinal(if is_min { !ordinal } else { ordinal });
        *to = if count == 0 { none } else { found };
    }
}

#[multiversioned]
fn write_spread(is_std: bool, tables: [&Table; 3], output: &mut [f64]) {
    let ([totals, centres, deviations], width) = (tables, output.len());
    let (counts, unscales) = (
        column::<u32>(&totals[0], width),
        column::<f64>(&centres[3], width),
    );
    let (shifts, squares) = (
        column::<f64>(&deviations[0], width),
        column::<f64>(&deviations[1], width),
    );
    for lane in 0..width {
        let (count, unscale) = (f64::from(counts[lane]), unscales[lane]);
        let spread = count * squares[lane] - shifts[lane] * shifts[lane];
        let spread = if spread < 0.0 { 0.0 } else { spread };
        output[lane] = if is_std {
            spread.sqrt() / count * unscale
        } else {
            spread / (count * count) * unscale * unscale
        };
    }
}
