//! Launches `sum`, `min_max` and `stats`, which are three builds of one program.

use std::ops::{Range, RangeInclusive};

use bytemuck::{Pod, Zeroable};
use isokern_core::reduce::{
    BLOCK, ExactMoments, Extrema, Float, FloatMoments, Merge, MinMaxJob, Moments, Number, Sequence,
    StatsJob, SumJob, Summary, pairwise,
};
use isokern_core::{ElementType, Result};

use super::{GROUP_SIZE, Teams, WINDOW, bits_of, number_of};
use crate::{Argument, Gpu, Scratch};

const SOURCE: &str = concat!(
    include_str!("element.cl"),
    include_str!("block.cl"),
    include_str!("sums.cl"),
    include_str!("summary.cl"),
);

/// How many partial results each work-item of `finish` takes.
const FAN: usize = 4;

/// Room for the largest `Partial` of the kernels.
type Partial = [u64; 16];

pub(super) fn sum(gpu: &Gpu, job: SumJob<'_>) -> Result<()> {
    let input = job.input();
    let sum = run(gpu, input, Wanted::Sum, |answer, _| {
        answer.moments(input.element()).sum()
    })?;
    job.finish(sum)
}

pub(super) fn min_max(gpu: &Gpu, job: MinMaxJob<'_>) -> Result<()> {
    let input = job.input();
    let extrema = run(gpu, input, Wanted::Extrema, |answer, start| {
        answer.extrema(input.element(), start)
    })?;
    job.finish(extrema)
}

pub(super) fn stats(gpu: &Gpu, job: StatsJob<'_>) -> Result<()> {
    let input = job.input();
    let wanted = Wanted::Stats(job.include(), job.valid());
    let summary = run(gpu, input, wanted, |answer, start| Summary {
        moments: answer.moments(input.element()),
        extrema: answer.extrema(input.element(), start),
    })?;
    job.finish(summary)
}

enum Wanted<'a> {
    Sum,
    Extrema,
    /// With the mask and the valid range.
    Stats(Option<Sequence<'a>>, RangeInclusive<Number>),
}

/// Runs the two kernels on each window, and merges what `interpret` makes of an answer and its start.
fn run<M: Merge>(
    gpu: &Gpu,
    input: Sequence<'_>,
    wanted: Wanted<'_>,
    interpret: impl Fn(&Answer, usize) -> M,
) -> Result<M> {
    let element = input.element();
    let wants_sum = !matches!(wanted, Wanted::Extrema);
    let only_a_float_sum = matches!(wanted, Wanted::Sum) && element.is_float();
    // The tree adds neighbours last, so each one that a member loads is one more sum to exchange.
    let teams = match wanted {
        Wanted::Sum if element.is_float() => Teams::in_tree_order(element, 2),
        Wanted::Stats(..) if element.is_float() => Teams::in_tree_order(element, 1),
        _ => Teams::of(element),
    };
    let (include, [low, high]) = match &wanted {
        Wanted::Stats(include, valid) => (
            *include,
            [valid.start(), valid.end()].map(|&end| bits_of(end, element)),
        ),
        _ => (None, [0, 0]),
    };
    let period = include.unwrap_or(input).len();
    let defines = teams
        .defines()
        .set("REPEATED", u8::from(period < input.len()))
        .set("WANTS_SUM", u8::from(wants_sum))
        .set("WANTS_EXTREMA", u8::from(!matches!(wanted, Wanted::Sum)))
        .set(
            "WANTS_SPREAD",
            u8::from(matches!(wanted, Wanted::Stats(..))),
        );
    let program = gpu.program(SOURCE, &defines, GROUP_SIZE)?;

    let most_groups = FAN * program.group_size();
    let partials = if only_a_float_sum {
        gpu.reply::<f64>(most_groups)?
    } else {
        gpu.scratch::<Partial>(most_groups)?
    };
    let mut window = |range: Range<usize>| {
        let turns = range
            .len()
            .div_ceil(most_groups * teams.turn_len(&program))
            .next_power_of_two();
        let groups = range.len().div_ceil(turns * teams.turn_len(&program));
        let (len, turns, count) = (range.len() as u32, turns as u32, groups as u32);
        let window: [&dyn Argument; _] =
            [&input, &include, &period, &range.start, &len, &low, &high];
        program.launch(
            "summarise",
            groups,
            &[&window[..], &[&turns, &partials]].concat(),
        )?;
        if only_a_float_sum {
            let mut answer = Answer::zeroed();
            answer.sum[0] = match element {
                ElementType::F64 => add_on_host::<f64>(gpu, &partials, groups)?.to_bits(),
                _ => add_on_host::<f32>(gpu, &partials, groups)?.to_bits().into(),
            };
            return Ok(interpret(&answer, range.start));
        }
        let answer = gpu.reply::<Answer>(1)?;
        program.launch(
            "finish",
            1,
            &[&window[..], &[&count, &partials, &answer]].concat(),
        )?;
        let [answer] = gpu.read_array(&answer, 0)?;
        Ok(interpret(&answer, range.start))
    };
    // A work-item keeps the float sums of one block at most.
    let longest = if wants_sum && element.is_float() {
        most_groups * program.group_size() * BLOCK
    } else {
        WINDOW
    };
    pairwise(0..input.len(), longest, &mut window)
}

/// Adds the groups' sums in neighbouring pairs.
fn add_on_host<F: Float>(gpu: &Gpu, partials: &Scratch, mut count: usize) -> Result<F> {
    let mut sums = vec![F::from(-0.0); count.next_power_of_two()];
    gpu.read(partials, 0, &mut sums[..count])?;
    while count > 1 {
        count = count.next_power_of_two() / 2;
        for index in 0..count {
            sums[index] = sums[2 * index] + sums[2 * index + 1];
        }
    }
    Ok(sums[0])
}

/// What `finish` writes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Answer {
    count: u64,
    sum: [u64; 2],
    squares: [u64; 4],
    positions: [u64; 2],
    bits: [u64; 2],
}

impl Answer {
    fn moments(&self, element: ElementType) -> Moments {
        let Self {
            count,
            sum,
            squares,
            ..
        } = *self;
        let floats = [sum[0], squares[0], squares[1]];
        match element {
            ElementType::F16 | ElementType::F32 => {
                let [sum, deviations, squares] = floats.map(|bits| f32::from_bits(bits as u32));
                Moments::F32(FloatMoments {
                    count,
                    sum,
                    deviations,
                    squares,
                })
            }
            ElementType::F64 => {
                let [sum, deviations, squares] = floats.map(f64::from_bits);
                Moments::F64(FloatMoments {
                    count,
                    sum,
                    deviations,
                    squares,
                })
            }
            _ => {
                let (sum, limbs) = (
                    sum.map(|limb| i128::from(limb as i64)),
                    squares.map(u128::from),
                );
                Moments::Integer(ExactMoments {
                    count,
                    sum: sum[0] + (sum[1] << 32),
                    squares: [limbs[0] + (limbs[1] << 32), limbs[2] + (limbs[3] << 32)],
                })
            }
        }
    }

    fn extrema(&self, element: ElementType, start: usize) -> Option<Extrema> {
        let [min, max] = self.bits.map(|bits| number_of(bits, element));
        let [argmin, argmax] = self.positions.map(|position| position as usize);
        (argmin != u32::MAX as usize).then(|| {
            Extrema {
                min,
                max,
                argmin,
                argmax,
            }
            .offset(start)
        })
    }
}
