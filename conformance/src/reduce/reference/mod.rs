//! `reduce` in plain scalar code.

use std::ops::{Add, Mul, Sub};

use isokern_core::reduce::{
    AxisJob, AxisOp, Counted, ExactMoments, Extrema, FloatMoments, Moments, Number, Numeric,
    ReduceJob, Sequence, StatsJob, Summary,
};
use isokern_core::{ElementType, Error, Result, with_element};

mod groups;

/// As the module doc gives it, so that a change to core's constant is noticed.
const BLOCK: usize = 1024;

pub(crate) fn reduce(job: ReduceJob<'_>) -> Result<()> {
    match job {
        ReduceJob::Sum(job) => {
            let sum = sum(&numbers(job.input())?);
            job.finish(sum)
        }
        ReduceJob::MinMax(job) => {
            let numbers = numbers(job.input())?.into_iter();
            let counted: Vec<_> = numbers.map(|x| (!is_nan(x)).then_some(x)).collect();
            job.finish(extrema(&counted))
        }
        ReduceJob::Stats(job) => stats(job),
        ReduceJob::Find(job) => {
            let position = numbers(job.input())?.iter().position(|&x| x == job.value());
            job.finish(position)
        }
        ReduceJob::Histogram(job) => {
            let mut counts = vec![0; 256usize.pow(job.input().item_size() as u32)];
            for x in numbers(job.input())? {
                counts[integer(x) as usize] += 1;
            }
            job.finish(counts)
        }
        ReduceJob::Axis(job) => axis(job),
        ReduceJob::Bins(job) => groups::histogram(job),
        ReduceJob::Quantile(job) => {
            let quantiles = groups::quantiles(&counted(job.counted())?, job.fractions());
            job.finish(quantiles)
        }
        ReduceJob::AxisQuantile(job) => groups::axis_quantiles(job),
        ReduceJob::GroupStats(job) => groups::stats(job),
        ReduceJob::Custom(job) => {
            let total = job.accumulate(0..job.inputs()[0].len())?;
            job.finish(total)
        }
        _ => Err(Error::Unsupported(
            "the reference lacks this reduction".into(),
        )),
    }
}

fn numbers(input: Sequence<'_>) -> Result<Vec<Number>> {
    with_element!(input.element(), T => {
        Ok(input.read::<T>(0..input.len())?.iter().map(|&x| x.into()).collect())
    })
}

fn integer(x: Number) -> i128 {
    match x {
        Number::Integer(x) => x,
        _ => unreachable!("a sequence has one type"),
    }
}

fn is_nan(x: Number) -> bool {
    matches!(x, Number::F32(x) if x.is_nan()) || matches!(x, Number::F64(x) if x.is_nan())
}

fn less(a: Number, b: Number) -> bool {
    match (a, b) {
        (Number::Integer(a), Number::Integer(b)) => a < b,
        _ => a.to_f64() < b.to_f64(),
    }
}

/// `f32` or `f64`.
trait Real: Numeric + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> {
    fn of(number: impl Into<Number>) -> Self;
}

macro_rules! reals {
    ($($type:ty)*) => {$(
        impl Real for $type {
            fn of(number: impl Into<Number>) -> Self {
                match number.into() {
                    Number::Integer(x) => x as Self,
                    float => float.to_f64() as Self,
                }
            }
        }
    )*};
}

reals!(f32 f64);

/// Folds a block in halves. An element that is missing or does not count is −0.
fn fold<F: Real>(terms: impl Iterator<Item = Option<F>>) -> F {
    let mut x: Vec<F> = terms.map(|term| term.unwrap_or(F::of(-0.0))).collect();
    // Filling up further would only add −0 to each term.
    x.resize(x.len().next_power_of_two(), F::of(-0.0));
    while x.len() > 1 {
        let (first, second) = x.split_at(x.len() / 2);
        x = first.iter().zip(second).map(|(&a, &b)| a + b).collect();
    }
    x[0]
}

/// Merges neighbours, a level at a time.
fn in_pairs<N: Copy>(nodes: impl Iterator<Item = N>, merge: impl Fn(N, N) -> N) -> N {
    let mut level: Vec<N> = nodes.collect();
    while level.len() > 1 {
        let pairs = level.chunks(2);
        level = pairs
            .filter_map(|pair| pair.iter().copied().reduce(&merge))
            .collect();
    }
    level[0]
}

fn sum(numbers: &[Number]) -> Number {
    fn tree<F: Real>(numbers: &[Number]) -> Number {
        let block_sum = |block: &[Number]| fold(block.iter().map(|&x| Some(F::of(x))));
        in_pairs(numbers.chunks(BLOCK).map(block_sum), F::add).into()
    }
    match numbers[0] {
        Number::Integer(_) => Number::Integer(numbers.iter().map(|&x| integer(x)).sum()),
        Number::F32(_) => tree::<f32>(numbers),
        Number::F64(_) => tree::<f64>(numbers),
    }
}

fn extrema(counted: &[Option<Number>]) -> Option<Extrema> {
    let candidates = || {
        counted
            .iter()
            .enumerate()
            .filter_map(|(index, &x)| Some((index, x?)))
    };
    let (argmin, min) = candidates().reduce(|best, x| if less(x.1, best.1) { x } else { best })?;
    let (argmax, max) = candidates().reduce(|best, x| if less(best.1, x.1) { x } else { best })?;
    Some(Extrema {
        min,
        max,
        argmin,
        argmax,
    })
}

/// The elements, with `None` for each that does not count.
fn counted(operands: Counted<'_>) -> Result<Vec<Option<Number>>> {
    let [low, high] = operands.valid;
    let valid = |x| !is_nan(x) && !less(x, low) && !less(high, x);
    let numbers = numbers(operands.input)?.into_iter();
    let mut counted: Vec<_> = numbers.map(|x| valid(x).then_some(x)).collect();
    if let Some(include) = operands.include {
        for (x, &flag) in counted
            .iter_mut()
            .zip(&*include.read::<u8>(0..include.len())?)
        {
            *x = x.filter(|_| flag != 0);
        }
    }
    Ok(counted)
}

fn stats(job: StatsJob<'_>) -> Result<()> {
    let counted = counted(job.counted())?;
    let moments = match job.input().element() {
        ElementType::F16 | ElementType::F32 => Moments::F32(float_moments(&counted)),
        ElementType::F64 => Moments::F64(float_moments(&counted)),
        _ => Moments::Integer(exact_moments(&counted)),
    };
    job.finish(Summary {
        moments,
        extrema: extrema(&counted),
    })
}

fn exact_moments(counted: &[Option<Number>]) -> ExactMoments {
    let mut moments = ExactMoments::default();
    for x in counted.iter().flatten().map(|&x| integer(x)) {
        let square = x.unsigned_abs().pow(2);
        moments.count += 1;
        moments.sum += x;
        moments.squares[0] += square % (1 << 64);
        moments.squares[1] += square / (1 << 64);
    }
    moments
}

fn float_moments<F: Real>(counted: &[Option<Number>]) -> FloatMoments<F> {
    let centre = |n: u64, sum: F| {
        let whole = 2u64.pow(63).checked_div(n).unwrap_or(0);
        sum * (F::of(whole) * F::of(1.0 / 2u64.pow(63) as f64))
    };
    let leaf = |block: &[Option<Number>]| {
        let fold = |term: &dyn Fn(F) -> F| fold(block.iter().map(|x| x.map(F::of).map(term)));
        let (count, sum) = (block.iter().flatten().count() as u64, fold(&|x| x));
        let c = centre(count, sum);
        FloatMoments {
            count,
            sum,
            deviations: fold(&|x| x - c),
            squares: fold(&|x| (x - c) * (x - c)),
        }
    };
    in_pairs(counted.chunks(BLOCK).map(leaf), |a, b| {
        if a.count == 0 || b.count == 0 {
            return if a.count == 0 { b } else { a };
        }
        let (count, sum) = (a.count + b.count, a.sum + b.sum);
        let [(d_a, q_a), (d_b, q_b)] = [a, b].map(|node| {
            let s = centre(node.count, node.sum) - centre(count, sum);
            let d = node.deviations + F::of(node.count) * s;
            (d, node.squares + s * (node.deviations + d))
        });
        FloatMoments {
            count,
            sum,
            deviations: d_a + d_b,
            squares: q_a + q_b,
        }
    })
}

fn axis(mut job: AxisJob<'_>) -> Result<()> {
    let (numbers, [_, len, inner]) = (numbers(job.input())?, job.shape());
    let (op, overflow) = (job.op(), job.overflow());
    let output = job.output();
    with_element!(output.element(), T => {
        for (index, result) in output.host::<T>()?.iter_mut().enumerate() {
            let first = index / inner * len * inner + index % inner;
            let lane: Vec<_> = (0..len).map(|k| numbers[first + k * inner]).collect();
            let exact = reduce_lane(op, &lane);
            *result = T::from_number(exact);
            if matches!(exact, Number::Integer(_)) && Number::from(*result) != exact {
                return Err(overflow);
            }
        }
    });
    Ok(())
}

/// The order of numbers, with −0 below +0.
fn order(a: &Number, b: &Number) -> std::cmp::Ordering {
    match (a, b) {
        (Number::Integer(a), Number::Integer(b)) => a.cmp(b),
        _ => a.to_f64().total_cmp(&b.to_f64()),
    }
}

fn reduce_lane(op: AxisOp, lane: &[Number]) -> Number {
    let numbers = lane.iter().copied().filter(|&x| !is_nan(x));
    match op {
        AxisOp::Min => numbers.min_by(order).unwrap_or(lane[0]),
        AxisOp::Max => numbers.max_by(order).unwrap_or(lane[0]),
        _ => sum(lane),
    }
}
