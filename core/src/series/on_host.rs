//! Adds frames of any type to totals in host memory.
//!
//! The totals are larger than a frame, and are both read and written. So each short run of them
//! stays in L1 while every frame is added to it. A frame's run is first widened to 64 bits, which
//! leaves one kernel for all integers and one for all floats.

use bytemuck::cast_slice;
use isokern_host::{Threads, multiversioned};
use ndarray::Axis;

use super::layout::{falls_for, rescale, scale};
use super::{AccumulateJob, Layout, Limits};
use crate::reduce::{Number, Numeric};
use crate::{Result, RowsMut, with_element};

/// The pixels of one task.
const TASK: usize = 32 << 10;

/// The pixels taken from one frame before the next: few, so that all are read as steady streams.
const RUN: usize = 256;

impl AccumulateJob<'_> {
    /// Does the job, whose operands must be in host memory. Core uses this for a backend that does
    /// not accumulate, and a backend on the host may use it too.
    pub fn run_on_host(mut self, threads: &Threads) -> Result<()> {
        let (layout, limits, cancel) = (self.layout, self.limits, self.cancel);
        let frames = self.frames.iter().map(|frame| {
            with_element!(layout.element, T => {
                Ok(cast_slice(frame.host::<T>()?.to_slice().expect("a frame is contiguous")))
            })
        });
        let frames = frames.collect::<Result<Vec<&[u8]>>>()?;
        let widen = with_element!(layout.element, T => widen::<T> as fn(&[u8], &mut [u64]));
        let add = if layout.element.is_float() {
            add_floats
        } else {
            add_integers
        };
        let size = layout.element.size();

        let mut totals = self.totals().host::<u64>()?;
        threads.try_for_each(
            totals.axis_chunks_iter_mut(Axis(1), TASK).enumerate(),
            |(task, totals)| {
                cancel.check()?;
                let mut rows: Vec<_> = totals
                    .into_row_slices()
                    .map(|row| row.chunks_mut(RUN))
                    .collect();
                let (mut run, mut values) = (Vec::new(), [0; RUN]);
                for start in (task * TASK..).step_by(RUN).take(rows[0].len()) {
                    run.clear();
                    run.extend(rows.iter_mut().filter_map(Iterator::next));
                    let values = &mut values[..run[0].len()];
                    for frame in &frames {
                        widen(&frame[start * size..][..values.len() * size], values);
                        add(values, &mut run, layout, &limits);
                    }
                }
                Ok(())
            },
        )
    }
}

/// An integer in two's complement, or the bits of an `f64`.
#[inline(always)]
fn wide(number: Number) -> u64 {
    match number {
        Number::Integer(value) => value as u64,
        float => float.to_f64().to_bits(),
    }
}

#[multiversioned]
fn widen<T: Numeric>(bytes: &[u8], values: &mut [u64]) {
    for (value, &element) in values.iter_mut().zip(cast_slice::<u8, T>(bytes)) {
        *value = wide(element.into());
    }
}

/// Changes each total of a row by its pixel's value.
#[inline(always)]
fn update(row: &mut [u64], values: &[u64], change: impl Fn(u64, u64) -> u64) {
    for (total, &value) in row.iter_mut().zip(values) {
        *total = change(*total, value);
    }
}

#[multiversioned]
fn add_integers(values: &[u64], rows: &mut [&mut [u64]], layout: Layout, limits: &Limits) {
    // A value's distance from its type's lowest orders signed and unsigned types alike.
    let [lowest, highest] = layout.ends().map(|end| end as u64);
    let key = |value: u64| value.wrapping_sub(lowest);
    let [low, high, cap] = [limits.low, limits.high, limits.cap].map(|end| key(wide(end)));
    let (has_no_data, no_data) = (limits.no_data.is_some(), limits.no_data.map_or(0, wide));
    let is_data = |value| !(has_no_data & (value == no_data));
    let counts = |value| (low <= key(value)) & (key(value) <= high) & is_data(value);
    let counted = |value| if counts(value) { value } else { 0 };
    let is_signed = layout.element.is_signed();

    update(rows[Layout::MAX], values, |max, value| {
        max.max(if (key(value) <= cap) & is_data(value) {
            key(value) + u64::from(limits.max_offset)
        } else {
            0
        })
    });
    match &mut rows[layout.sums()] {
        [lower, upper] => {
            let top = |value: u64| {
                if is_signed {
                    (value as i64 >> 32) as u64
                } else {
                    value >> 32
                }
            };
            update(lower, values, |sum, value| {
                sum.wrapping_add(counted(value) & 0xffff_ffff)
            });
            update(upper, values, |sum, value| {
                sum.wrapping_add(top(counted(value)))
            });
        }
        whole => update(whole[0], values, |sum, value| {
            sum.wrapping_add(counted(value))
        }),
    }
    if !layout.moments {
        return;
    }
    update(rows[layout.count()], values, |count, value| {
        count.wrapping_add(counts(value).into())
    });
    update(rows[layout.min()], values, |min, value| {
        min.max(if counts(value) {
            highest.wrapping_sub(value)
        } else {
            0
        })
    });
    let magnitude = |value: u64| {
        if is_signed {
            (value as i64).unsigned_abs()
        } else {
            value
        }
    };
    for (digit, row) in rows[layout.spread()].iter_mut().enumerate() {
        update(row, values, |squares, value| {
            let square = u128::from(magnitude(counted(value))).pow(2);
            squares.wrapping_add(u64::from((square >> (32 * digit)) as u32))
        });
    }
}

#[multiversioned]
#[expect(
    clippy::neg_cmp_op_on_partial_ord,
    reason = "any number replaces a NaN"
)]
fn add_floats(values: &[u64], rows: &mut [&mut [u64]], layout: Layout, limits: &Limits) {
    let float = f64::from_bits;
    let [low, high, cap] = [limits.low, limits.high, limits.cap].map(Number::to_f64);
    let no_data = limits.no_data.map_or(f64::NAN, Number::to_f64);
    let counts = |value| (low <= float(value)) & (float(value) <= high) & (float(value) != no_data);

    update(rows[Layout::MAX], values, |max, bits| {
        let value = float(bits);
        if (value <= cap) & (value != no_data) & !(value <= float(!max)) {
            !bits
        } else {
            max
        }
    });
    update(rows[layout.sums().start], values, |sum, value| {
        (float(sum) + if counts(value) { float(value) } else { 0.0 }).to_bits()
    });
    let [counted, min, first, deviations, squares, falls] = &mut rows[layout.count()..] else {
        return;
    };
    update(min, values, |min, value| {
        if counts(value) & !(float(value) >= float(!min)) {
            !value
        } else {
            min
        }
    });
    for (index, &bits) in values.iter().enumerate().filter(|(_, bits)| counts(**bits)) {
        if counted[index] == 0 {
            first[index] = bits;
        }
        let (before, after) = (falls[index], falls[index].max(falls_for(float(bits))));
        let sums = rescale(
            float(deviations[index]),
            float(squares[index]),
            before,
            after,
        );
        let deviation = float(bits) * scale(after) - float(first[index]) * scale(after);
        deviations[index] = (sums.0 + deviation).to_bits();
        squares[index] = (sums.1 + deviation * deviation).to_bits();
        (falls[index], counted[index]) = (after, counted[index].wrapping_add(1));
    }
}
