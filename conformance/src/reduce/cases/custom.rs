//! Reductions that users define.

use std::array::from_fn;

use isokern_core::{ElementType, Item, Result};
use ndarray::{Array2, IxDyn, Zip};

use crate::generate;
use crate::harness::{Case, Cases, Layout, Shape, Trial, Verdict};
use crate::reduce::inputs;
use crate::reduce::reductions::{Echo, FirstZero, MixedSum, Mode, XorSum};

pub(super) fn register(cases: &mut Cases) {
    cases.add_standard("custom_xor_sum", ElementType::I32, xor_sum);
    cases.add_standard("custom_mixed_sum", ElementType::I8, mixed_sum);
    cases.add_standard("custom_mode", ElementType::U8, mode);
    cases.add(
        "custom_first_zero",
        ElementType::I32,
        "positions",
        first_zeros,
    );
    cases.add("custom_echo", ElementType::U8, "parameters", echoes);
}

fn xor_sum(on: &Trial, shape: Shape, seed: u64) -> Result<()> {
    let [a, b] = [seed, !seed].map(|seed| on.input(&generate::random(shape, seed)));
    on.value("sum", &on.device.reduce(&XorSum, (&a?, &b?))?)
}

fn mixed_sum(on: &Trial, shape: Shape, seed: u64) -> Result<()> {
    let [x, y, z]: [Array2<i32>; 3] = [1, 2, 3].map(|turn| generate::random(shape, seed ^ turn));
    let vectors = on.input(
        &Zip::from(&x)
            .and(&y)
            .and(&z)
            .map_collect(|&x, &y, &z| [x, y, z]),
    )?;
    let bytes = on.input(&generate::random(shape, seed))?;
    let floats = on.input(&inputs::safe_logarithms(shape, !seed))?;
    on.value(
        "sum",
        &on.device.reduce(&MixedSum, (&bytes, &floats, &vectors))?,
    )
}

fn mode(on: &Trial, shape: Shape, seed: u64) -> Result<()> {
    let array = on.input(&generate::random(shape, seed))?;
    on.value("mode", &on.device.reduce(&Mode, &array)?)
}

fn first_zeros(case: &Case) -> Verdict {
    let (rows, columns) = case.scale.pick((5, 9), (37, 67), (137, 167));
    case.agree_in_every_layout("1, 2 and 3 dimensions", &|on| {
        first_zero(on, [rows * columns])?;
        first_zero(on, [rows, columns])?;
        first_zero(on, [3, rows, columns])
    })?;
    // A device gets this as more than one job.
    let rows = case.scale.pick(2, 10_000, 20_000);
    case.agree_in(Layout::Contiguous, &format!("{rows} rows"), &|on| {
        first_zero(on, [rows, 1001])
    })
}

fn first_zero<const N: usize>(on: &Trial, shape: [usize; N]) -> Result<()> {
    let len: usize = shape.iter().product();
    let array = on.input(&inputs::needles::<i32, _>(
        IxDyn(&shape),
        &[len * 9 / 10, len - 1],
    ))?;
    on.value("index", &on.device.reduce(&FirstZero::<N>, &array)?)
}

/// Values above `i64::MAX` come back unchanged, and follow a change of parameters.
fn echoes(case: &Case) -> Verdict {
    [case.seed, !case.seed].into_iter().try_for_each(|seed| {
        let word = |index: usize| seed.rotate_left(index as u32) | 1 << 63;
        case.agree(&format!("words from {seed}"), &|on| {
            echo(on, word(0))?;
            echo::<[u64; 4]>(on, from_fn(word))?;
            echo::<[u64; 9]>(on, from_fn(word))?;
            echo::<[[u64; 4]; 9]>(on, from_fn(|row| from_fn(|column| word(4 * row + column))))
        })
    })
}

fn echo<A: Item>(on: &Trial, value: A) -> Result<()> {
    on.value(
        "echo",
        &on.device
            .reduce(&Echo::new(value), &on.input(&[0u8; 300])?)?,
    )
}
