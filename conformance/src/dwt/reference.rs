//! `dwt` in plain scalar code: one line at a time, in place.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};
use std::ops::{Add, Mul};

use isokern_core::dwt::{
    Direction, DwtJob, FRAME_AXES, FloatSteps, FloatUpdate, IntegerUpdate, Parity, Rule, Step,
    Thresholds, Wavelet,
};
use isokern_core::reduce::{Number, Numeric};
use isokern_core::{ElementType, Result, with_element};
use ndarray::{ArrayD, ArrayViewMutD, Axis};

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

/// The origin and the length of a level along `[z, y, x]`.
type Extents = [(u64, usize); 3];

fn low_band(level: Extents) -> Extents {
    level.map(|(origin, len)| (origin.div_ceil(2), (len + 1 - origin as usize % 2) / 2))
}

/// The part of every frame that starts at `corner` and has the lengths of `level`.
fn part<T>(
    mut all: ArrayViewMutD<'_, T>,
    corner: [usize; 3],
    level: Extents,
) -> ArrayViewMutD<'_, T> {
    for (role, axis) in FRAME_AXES.into_iter().enumerate() {
        all.slice_axis_inplace(
            Axis(axis),
            (corner[role]..corner[role] + level[role].1).into(),
        );
    }
    all
}

fn transform<T: Numeric>(mut job: DwtJob<'_>, lift: &Lift<'_, T>) -> Result<()> {
    let (input, direction, image) = (job.input(), job.direction(), job.image());
    let numbers: Vec<Number> = with_element!(input.element(), S => {
        input.host::<S>()?.iter().map(|&pixel| pixel.into()).collect()
    });
    let samples = numbers.into_iter().map(T::from_number).collect();
    let mut samples =
        ArrayD::from_shape_vec(&job.shapes()[0][..], samples).expect("it is the input's");
    let first = [job.depth(), image.y, image.x].map(|extent| (extent.origin, extent.len));
    let mut corner = job.corner();
    if direction == Direction::Forward {
        for (role, axis) in FRAME_AXES.into_iter().enumerate() {
            let (len, start) = (
                samples.len_of(Axis(axis)),
                std::mem::take(&mut corner[role]),
            );
            let mirrored = |index: usize| match index.checked_sub(start) {
                None => start - 1 - index,
                Some(index) => index.min(2 * len - 1 - index),
            };
            if first[role].1 > len {
                samples = samples.select(
                    Axis(axis),
                    &Vec::from_iter((0..first[role].1).map(mirrored)),
                );
            }
        }
    }
    let mut samples = part(samples.view_mut(), corner, first);

    let levels = std::iter::successors(Some(first), |&level| Some(low_band(level)));
    let mut levels: Vec<_> = levels.take(job.levels()).collect();
    if let Some(thresholds) = job.thresholds() {
        shrink_bands(samples.view_mut(), &levels, thresholds);
    }
    let mut order = [0, 1, 2];
    if direction == Direction::Inverse {
        levels.reverse();
        order.reverse();
    }
    for level in levels {
        for role in order {
            let (axis, first) = (Axis(FRAME_AXES[role]), level[role].0 as usize % 2);
            transform_lines(
                part(samples.view_mut(), [0; 3], level),
                axis,
                first,
                direction,
                lift,
            );
        }
    }
    // As a slice: the compiler hoists a test of unset bytes out of ndarray's iterator, which is
    // harmless, but valgrind reports it.
    let samples = samples.as_standard_layout();
    let samples = samples.as_slice().expect("they are packed");
    for (to, from) in job.output().host::<T>()?.iter_mut().zip(samples) {
        *to = *from;
    }
    Ok(())
}

fn shrink_bands<T: Numeric>(
    mut all: ArrayViewMutD<'_, T>,
    levels: &[Extents],
    thresholds: &Thresholds,
) {
    let shape = all.shape().to_vec();
    for (index, sample) in all.indexed_iter_mut() {
        let batch_axes = (0..shape.len()).filter(|axis| !FRAME_AXES.contains(axis));
        let frame = batch_axes.fold(0, |frame, axis| frame * shape[axis] + index[axis]);
        // A sample belongs to the first level whose low band it lies outside.
        let band = (1..).zip(levels).find_map(|(number, &level)| {
            let is_high = [0, 1, 2].map(|role| index[FRAME_AXES[role]] >= low_band(level)[role].1);
            let parities = is_high.map(|is_high| Parity::BOTH[usize::from(is_high)]);
            is_high
                .contains(&true)
                .then(|| thresholds.start(number, parities))
        });
        if let Some(start) = band.or(levels.is_empty().then_some(0)) {
            let t = thresholds.values[start + frame % thresholds.frames];
            // In f64, the difference of two f32 rounds to what it is in f32.
            let x = (*sample).into().to_f64();
            *sample = T::from_number(Number::F64(match thresholds.rule {
                Rule::Soft => x - x.clamp(-t, t),
                Rule::Hard if x.abs() < t => 0.0,
                Rule::Magnitude if x < 0.0 => -x,
                _ => x,
            }));
        }
    }
}

fn transform_lines<T: Numeric>(
    mut level: ArrayViewMutD<'_, T>,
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

/// Runs the steps, backwards for the inverse. Those of a periodic line have `distances`.
///
/// `update` takes a sample, the two that the step reads, and whether it has only one tap.
fn run_steps<T: Copy, U: Copy>(
    line: &mut [T],
    first: usize,
    steps: &[Step<U>],
    distances: Option<&[[isize; 2]]>,
    forward: bool,
    update: impl Fn(U, T, T, T, bool) -> T,
) {
    let len = line.len();
    for turn in 0..steps.len() {
        let number = if forward {
            turn
        } else {
            steps.len() - 1 - turn
        };
        let (step, distances) = (steps[number], distances.map(|all| all[number]));
        for i in ((first + step.target as usize) % 2..len).step_by(2) {
            let [l, r] = match distances {
                Some(both) => {
                    both.map(|distance| (i as isize + distance).rem_euclid(len as isize) as usize)
                }
                None => [i.abs_diff(1), if i + 1 == len { i - 1 } else { i + 1 }],
            };
            let has_one_tap = distances.is_some_and(|[l, r]| l == r);
            line[i] = update(step.update, line[i], line[l], line[r], has_one_tap);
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
        _ => run_steps(line, first, steps, None, forward, |update, x, l, r, _| {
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
    mut line: &mut [T],
    first: usize,
    steps: &FloatSteps,
    gains: [f64; 2],
    forward: bool,
    round: impl Fn(f64) -> T,
) {
    if steps.distances().is_some() && line.len() > 1 && line.len() % 2 == 1 {
        let last;
        (last, line) = line.split_last_mut().expect("the line is not empty");
        *last = *last * round(if forward { SQRT_2 } else { FRAC_1_SQRT_2 });
    }
    let weight = |weight: f64| round(if forward { weight } else { -weight });
    let update = |update: FloatUpdate, x, l, r, has_one_tap| match update {
        _ if has_one_tap => x + weight(update.weights()[0]) * l,
        FloatUpdate::Symmetric(c) => x + weight(c) * (l + r),
        FloatUpdate::Asymmetric { left, right } => x + (weight(left) * l + weight(right) * r),
    };
    let lift = |line: &mut [T]| run_steps(line, first, steps, steps.distances(), forward, update);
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
