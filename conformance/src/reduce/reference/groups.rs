//! Bins, quantiles and the statistics of groups, in plain scalar code.

use isokern_core::reduce::{
    AxisQuantileJob, BinsJob, GroupStatsJob, Groups, Number, Numeric, Statistic,
};
use isokern_core::{ElementType, Output, Result, with_element};

use super::{BLOCK, counted, in_pairs, integer, order};

const CHAINS: usize = 32;

/// Its members in order, with `None` for each that does not count.
type Group = Vec<Option<Number>>;

pub(super) fn histogram(job: BinsJob<'_>) -> Result<()> {
    let ([low, high], bins) = (job.bins().range(), job.bins().count());
    let lower_edges: Vec<_> = (0..bins)
        .map(|bin| bin as f64 * ((high - low) / bins as f64) + low)
        .collect();
    let mut counts = vec![0; bins];
    for x in counted(job.counted())?
        .into_iter()
        .flatten()
        .map(Number::to_f64)
    {
        if low <= x && x <= high {
            counts[lower_edges.partition_point(|&edge| edge <= x) - 1] += 1;
        }
    }
    job.finish(counts)
}

pub(super) fn quantiles(group: &[Option<Number>], fractions: &[f64]) -> Vec<f64> {
    let mut sorted: Vec<_> = group.iter().flatten().copied().collect();
    sorted.sort_by(order);
    let quantile = |&fraction: &f64| {
        if sorted.is_empty() {
            return f64::NAN;
        }
        let h = (sorted.len() - 1) as f64 * fraction;
        let ([a, b], t) = (
            [h.floor(), h.ceil()].map(|rank| sorted[rank as usize].to_f64()),
            h - h.floor(),
        );
        match t {
            0.0 => a,
            _ if !(b - a).is_finite() => a * (1.0 - t) + b * t,
            ..0.5 => a + (b - a) * t,
            _ => b - (b - a) * (1.0 - t),
        }
    };
    fractions.iter().map(quantile).collect()
}

pub(super) fn axis_quantiles(mut job: AxisQuantileJob<'_>) -> Result<()> {
    let lanes = split(&counted(job.counted())?, Groups::Lanes(job.lanes()));
    let found: Vec<_> = lanes
        .iter()
        .map(|lane| quantiles(lane, job.fractions()))
        .collect();
    let by_fraction = (0..job.fractions().len())
        .flat_map(|index| found.iter().map(move |lane| lane[index].into()));
    write(job.output(), &by_fraction.collect::<Vec<_>>()).map(drop)
}

fn split(elements: &[Option<Number>], groups: Groups<'_>) -> Vec<Group> {
    match groups {
        Groups::Lanes(lanes) => {
            let [outer, len, inner] = lanes.shape;
            let lane = |lane| {
                (0..len)
                    .map(|k| elements[(lane / inner * len + k) * inner + lane % inner])
                    .collect()
            };
            (0..outer * inner).map(lane).collect()
        }
        Groups::Labels(labels) => {
            let mut groups = Vec::new();
            for frame in elements.chunks(labels.ids().len()) {
                let mut of_frame = vec![Vec::new(); labels.groups() + 1];
                (frame.iter().zip(labels.ids()))
                    .for_each(|(&x, &id)| of_frame[id as usize].push(x));
                groups.extend(of_frame.into_iter().take(labels.groups()));
            }
            groups
        }
    }
}

/// Returns whether every integer fits.
fn write(output: Output<'_>, results: &[Number]) -> Result<bool> {
    let mut all_fit = true;
    with_element!(output.element(), T => {
        for (to, &exact) in output.host::<T>()?.iter_mut().zip(results) {
            *to = T::from_number(exact);
            all_fit &= !matches!(exact, Number::Integer(_)) || Number::from(*to) == exact;
        }
    });
    Ok(all_fit)
}

pub(super) fn stats(mut job: GroupStatsJob<'_>) -> Result<()> {
    let (element, overflow) = (job.counted().input.element(), job.overflow());
    let groups = split(&counted(job.counted())?, job.groups());
    let figures: Vec<_> = groups
        .iter()
        .map(|group| Figures::of(group, element))
        .collect();
    for (statistic, output) in job.outputs() {
        let results: Vec<_> = figures
            .iter()
            .map(|figures| figures.get(statistic))
            .collect();
        if !write(output, &results)? {
            return Err(overflow);
        }
    }
    Ok(())
}

/// Adds a term for each member in chains, blocks and pairs.
fn add(group: &[Option<Number>], term: &dyn Fn(Number) -> f64) -> f64 {
    let block_sum = |block: &[Option<Number>]| {
        let chain = |first| {
            block[first..]
                .iter()
                .step_by(CHAINS)
                .fold(0.0, |sum, x| sum + x.map_or(0.0, term))
        };
        (0..CHAINS.min(block.len()))
            .map(chain)
            .fold(0.0, |sum, chain| sum + chain)
    };
    in_pairs(group.chunks(BLOCK).map(block_sum), |a, b| a + b)
}

fn two_to(exponent: i32) -> f64 {
    (0..exponent.abs()).fold(1.0, |power, _| {
        if exponent > 0 {
            power * 2.0
        } else {
            power / 2.0
        }
    })
}

struct Figures {
    count: u64,
    sum: Number,
    mean: f64,
    var: f64,
    std: f64,
    extrema: [Number; 2],
}

impl Figures {
    fn of(group: &[Option<Number>], element: ElementType) -> Self {
        let members = || group.iter().flatten().copied();
        let (Some(min), Some(max)) = (members().min_by(order), members().max_by(order)) else {
            let (mean, var, std) = (f64::NAN, f64::NAN, f64::NAN);
            return Self {
                count: 0,
                sum: 0.0.into(),
                mean,
                var,
                std,
                extrema: [f64::NAN.into(); 2],
            };
        };
        let (count, low, high) = (members().count() as u64, min.to_f64(), max.to_f64());
        let n = count as f64;
        let (sum, mean) = if element.is_float() {
            let sum = add(group, &Number::to_f64);
            if element == ElementType::F64 && !sum.is_finite() {
                let (down, up) = (two_to(-64), two_to(64));
                let scaled = add(group, &|x| x.to_f64() * down);
                ((scaled * up).into(), scaled / n * up)
            } else {
                (sum.into(), sum / n)
            }
        } else {
            let (sum, word) = (members().map(integer).sum::<i128>(), 1 << 32);
            (
                sum.into(),
                (sum.div_euclid(word) as f64 * word as f64 + sum.rem_euclid(word) as f64) / n,
            )
        };
        let mean = mean.clamp(low, high);

        let scale = match low.abs().max(high.abs()) {
            largest if element == ElementType::F64 && largest > two_to(400) => two_to(-600),
            largest if element == ElementType::F64 && largest < two_to(-400) => two_to(600),
            _ => 1.0,
        };
        let deviation = |x: Number| match x {
            Number::Integer(x) if mean == high => (x - integer(max)) as f64,
            Number::Integer(x) if mean == low => (x - integer(min)) as f64,
            Number::Integer(x) => (x - mean.round_ties_even() as i128) as f64,
            float => float.to_f64() * scale - mean * scale,
        };
        let (d, q) = (
            add(group, &deviation),
            add(group, &|x| deviation(x) * deviation(x)),
        );
        let spread = n * q - d * d;
        let spread = if spread < 0.0 { 0.0 } else { spread };
        let (var, std) = (spread / (n * n) / scale / scale, spread.sqrt() / n / scale);
        Self {
            count,
            sum,
            mean,
            var,
            std,
            extrema: [min, max],
        }
    }

    fn get(&self, statistic: Statistic) -> Number {
        match statistic {
            Statistic::Count => self.count.into(),
            Statistic::Sum => self.sum,
            Statistic::Mean => self.mean.into(),
            Statistic::Var => self.var.into(),
            Statistic::Std => self.std.into(),
            Statistic::Min => self.extrema[0],
            Statistic::Max => self.extrema[1],
        }
    }
}
