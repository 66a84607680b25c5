//! Two reductions of your own, each written in Rust and in OpenCL C, on every device.
//!
//! Run it with `cargo run --release --example reduce_custom`.
#![allow(unsafe_code)]

use isokern::ndarray::Array2;
use isokern::reduce::{OpenClForm, Position, Reduction};
use isokern_conformance::reduce::check_forms;

/// A checksum of how two frames differ: the wrapping sum of `a ^ b`.
struct XorSum;

impl Reduction for XorSum {
    type Item = (i32, i32);
    type Accumulator = i32;
    type Output = i32;

    fn init(&self) -> i32 {
        0
    }

    fn accumulate(&self, sum: &mut i32, (a, b): (i32, i32), _: Position<'_>) {
        *sum = sum.wrapping_add(a ^ b);
    }

    fn combine(&self, sum: &mut i32, other: &i32) {
        *sum = sum.wrapping_add(*other);
    }

    fn finish(&self, sum: i32) -> i32 {
        sum
    }

    fn opencl(&self) -> Option<OpenClForm<'_, Self>> {
        // In C, only unsigned arithmetic wraps.
        let source = "
            typedef u32 Accumulator;
            void accumulate(Accumulator *sum, i32 a, i32 b, Position position) { *sum += a ^ b; }
            void combine(Accumulator *sum, const Accumulator *other) { *sum += *other; }";
        // SAFETY: the source touches only its accumulators.
        Some(unsafe { OpenClForm::new(source) })
    }
}

/// The row-major position of the first pixel that has a value, which is a run-time parameter.
struct FirstOf(i32);

impl Reduction for FirstOf {
    type Item = i32;
    type Accumulator = u64;
    type Output = Option<u64>;

    fn init(&self) -> u64 {
        u64::MAX
    }

    fn accumulate(&self, first: &mut u64, pixel: i32, position: Position<'_>) {
        if pixel == self.0 {
            self.combine(first, &(position.index() as u64));
        }
    }

    fn combine(&self, first: &mut u64, other: &u64) {
        *first = *other.min(first);
    }

    fn finish(&self, first: u64) -> Option<u64> {
        (first != u64::MAX).then_some(first)
    }

    fn opencl(&self) -> Option<OpenClForm<'_, Self>> {
        let source = "
            typedef u64 Accumulator;
            typedef i32 Parameters;
            void accumulate(u64 *first, i32 pixel, Position position, __global const i32 *value) {
                if (pixel == *value) *first = min(*first, position.index);
            }
            void combine(u64 *first, const u64 *other, __global const i32 *value) {
                *first = min(*first, *other);
            }";
        // SAFETY: the source touches only its accumulators and its parameter.
        Some(unsafe { OpenClForm::with_parameters(source, &self.0) })
    }
}

fn main() -> isokern::Result<()> {
    let before = Array2::from_shape_fn((480, 640), |(y, x)| (1 + (x * y) % 1000) as i32);
    let mut after = before.clone();
    after[[123, 456]] = 0;

    let mut devices = vec![isokern::cpu()];
    match isokern::open("opencl") {
        Ok(device) => {
            // In a project of your own, these two lines belong in a test.
            check_forms(&device, &XorSum, (&before, &after))?;
            check_forms(&device, &FirstOf(0), &after)?;
            devices.push(device);
        }
        Err(why) => println!("skipped OpenCL: {why}"),
    }
    for device in devices {
        let checksum = device.reduce(&XorSum, (&before, &after))?;
        let first = device.reduce(&FirstOf(0), &after)?;
        println!(
            "{}: checksum {checksum}, first zero at {first:?}",
            device.info().name
        );
    }
    Ok(())
}
