//! `dwt` in plain scalar code: one line at a time, in place.

use std::ops::{Add, Mul};

use isokern_core::dwt::{Direction, DwtJob, FloatUpdate, IntegerUpdate, Step, Wavelet};
use isokern_core::{Element, ElementType, Result, with_element};
use ndarray::{Array2, ArrayViewMut2, Axis, s};

use crate::generate::cast;

pub(crate) fn dwt(mut job: DwtJob<'_>) -> Result<()> {
    let forward = job.direction() == Direction::Forward;
    let narrow = matches!(job.output().element(), ElementType::I16 | ElementType::F32);
    match job.wavelet() {
        Wavelet::Integer { steps } if narrow => transform(job, &|line, first| {
            integer_line(line, first, steps, forward, |x| x as i16)
        }),
        Wavelet::Integer { steps } => transform(job, &|line, first| {
            integer_line(line, first, steps, forward, |x| x)
        }),
        Wavelet::Float {
            steps,
            forward: forward_gains,
            inverse: inverse_gains,
        } => {
            let gains = if forward {
                *forward_gains
            } else {
                *inverse_gains
            };
            if narrow {
                transform(job, &|line, first| {
                    float_line(line, first, steps, gains, forward, |x| x as f32)
                })
            } else {
                transform(job, &|line, first| {
                    float_line(line, first, steps, gains, forward, |x| x)
                })
            }
        }
    }
}

/// Lifts a line whose bands are interleaved, given the parity of its first sample.
type Lift<'a, T> = dyn Fn(&mut [T], usize) + 'a;

fn transform<T: Element>(mut job: DwtJob<'_>, lift: &Lift<'_, T>) -> Result<()> {
    let (input, direction, image) = (job.input(), job.direction(), job.image());
    let samples: Array2<T> = with_element!(
        input.element(),
        S in [U8, U16] => input.host::<S>()?.mapv(|pixel| cast(pixel.into())),
        else input.host::<T>()?.to_owned()
    );

    // Each level's origin and length, down the columns and along the rows.
    let mut levels = Vec::new();
    let mut axes = [image.y, image.x].map(|extent| (extent.origin, extent.len));
    for _ in 0..job.levels() {
        levels.push(axes);
        axes = axes.map(|(origin, len)| (origin.div_ceil(2), (len + 1 - origin as usize % 2) / 2));
    }
    let mut order = [0, 1];
    if direction == Direction::Inverse {
        levels.reverse();
        order.reverse();
    }

    let mut output = job.output().host::<T>()?;
    output.assign(&samples.slice(s![..image.y.len, ..image.x.len]));
    for axes in levels {
        for axis in order {
            let level = output.slice_mut(s![..axes[0].1, ..axes[1].1]);
            transform_lines(
                level,
                Axis(axis),
                axes[axis].0 as usize % 2,
                direction,
                lift,
            );
        }
    }
    Ok(())
}

fn transform_lines<T: Element>(
    mut level: ArrayViewMut2<'_, T>,
    axis: Axis,
    first: usize,
    direction: Direction,
    lift: &Lift<'_, T>,
) {
    let len = level.len_of(axis);
    let low_then_high = (first..len).step_by(2).chain((1 - first..len).step_by(2));
    let mut line = vec![T::default(); len];
    for mut lane in level.lanes_mut(axis) {
        for (place, index) in low_then_high.clone().enumerate() {
            line[index] = lane[if direction == Direction::Forward {
                index
            } else {
                place
            }];
        }
        lift(&mut line, first);
        for (place, index) in low_then_high.clone().enumerate() {
            lane[if direction == Direction::Forward {
                place
            } else {
                index
            }] = line[index];
        }
    }
}

/// Runs the steps, backwards for the inverse. `update` takes a sample and its two neighbours.
fn run_steps<T: Copy, U: Copy>(
    line: &mut [T],
    first: usize,
    steps: &[Step<U>],
    forward: bool,
    update: impl Fn(U, T, T, T) -> T,
) {
    for number in 0..steps.len() {
        let step = steps[if forward {
            number
        } else {
            steps.len() - 1 - number
        }];
        for i in ((first + step.target as usize) % 2..line.len()).step_by(2) {
            let l = line[if i == 0 { i + 1 } else { i - 1 }];
            let r = line[if i + 1 == line.len() { i - 1 } else { i + 1 }];
            line[i] = update(step.update, line[i], l, r);
        }
    }
}

fn integer_line<T: Copy + Into<i32>>(
    line: &mut [T],
    first: usize,
    steps: &[Step<IntegerUpdate>],
    forward: bool,
    cut: impl Fn(i32) -> T,
) {
    match line {
        [_] if first == 0 => {}
        [x] if forward => *x = cut((*x).into() << 1),
        [x] => *x = cut((*x).into() >> 1),
        _ => run_steps(line, first, steps, forward, |update, x, l, r| {
            let left = update.left.wrapping_mul(l.into());
            let right = update.right.wrapping_mul(r.into());
            let term = left.wrapping_add(right).wrapping_add(update.offset) >> update.shift;
            if (update.sign == 1) == forward {
                cut(x.into().wrapping_add(term))
            } else {
                cut(x.into().wrapping_sub(term))
            }
        }),
    }
}

fn float_line<T: Copy + Add<Output = T> + Mul<Output = T>>(
    line: &mut [T],
    first: usize,
    steps: &[Step<FloatUpdate>],
    gains: [f64; 2],
    forward: bool,
    round: impl Fn(f64) -> T,
) {
    let weight = |weight: f64| round(if forward { weight } else { -weight });
    let lift = |line: &mut [T]| {
        run_steps(
            line,
            first,
            steps,
            forward,
            |update, x, l, r| match update {
                FloatUpdate::Symmetric(c) => x + weight(c) * (l + r),
                FloatUpdate::Asymmetric { left, right } => {
                    x + (weight(left) * l + weight(right) * r)
                }
            },
        );
    };
    let scale = |line: &mut [T]| {
        for (coordinate, x) in (first..).zip(line) {
            *x = *x * round(gains[coordinate % 2]);
        }
    };
    match line {
        [_] if first == 0 => {}
        [x] => *x = *x * round(if forward { 2.0 } else { 0.5 }),
        _ if forward => {
            lift(line);
            scale(line);
        }
        _ => {
            scale(line);
            lift(line);
        }
    }
}
