//! The driver, and the functions that every program has, on a real device.
#![allow(unsafe_code)]

use bytemuck::{Pod, bytes_of, cast_slice, cast_slice_mut};
use isokern_core::{Error, Result};
use isokern_gpu::{Driver, Kernels, Open, Value};

mod device;

fn open() -> Option<Box<dyn Driver>> {
    device::adapter().map(|adapter| adapter.open().unwrap())
}

fn compile(driver: &dyn Driver, source: &str, group_size: usize) -> Result<Box<dyn Kernels>> {
    let source = [include_str!("../../gpu/src/common.cl"), source].concat();
    Ok(driver.compile(&source, group_size)?.expect("it fits"))
}

/// Runs the kernel `test(values, factor)`, which keeps to `values`.
fn run<T: Pod>(
    driver: &dyn Driver,
    kernels: &dyn Kernels,
    groups: usize,
    values: &mut [T],
    factor: f32,
) -> Result<()> {
    let block = driver.allocate(size_of_val(values))?;
    let arguments = [
        Value::Buffer(block.handle()),
        Value::Bytes(bytes_of(&factor)),
    ];
    // SAFETY: the block has the size of `values`, and both transfers wait.
    unsafe {
        driver.write(block.handle(), 0, cast_slice(values), true)?;
        kernels.launch("test", groups, &arguments)?;
        driver.read(block.handle(), 0, cast_slice_mut(values), true)
    }
}

#[test]
fn the_corrected_sqrt_is_exact_from_a_wrong_estimate() -> Result<()> {
    const SOURCE: &str = "KERNEL void test(__global f32 *values, f32 error) {
        const f32 x = values[get_global_id(0)];
        values[get_global_id(0)] = corrected_sqrt(x, sqrt(x) * error);
    }";
    let Some(driver) = open() else { return Ok(()) };
    let least = match driver.info().flushes_subnormals {
        true => f32::MIN_POSITIVE,
        false => 0.0,
    };
    let mut inputs = vec![0.0, -0.0, 1.0, 4.0, f32::MAX, f32::INFINITY];
    let spread = (least.to_bits()..).step_by(32_633).map(f32::from_bits);
    inputs.extend(spread.take((1 << 16) - 6));
    let kernels = compile(&*driver, SOURCE, 16)?;
    for error in [1.0 - 3.0 * f32::EPSILON, 1.0, 1.0 + 3.0 * f32::EPSILON] {
        let mut roots = inputs.clone();
        run(&*driver, &*kernels, inputs.len() / 16, &mut roots, error)?;
        for (x, root) in inputs.iter().zip(roots) {
            assert_eq!(root.to_bits(), x.sqrt().to_bits(), "sqrt({x:e})");
        }
    }
    Ok(())
}

#[test]
fn a_group_scan_is_exclusive_at_every_group_size() -> Result<()> {
    const SOURCE: &str = "KERNEL void test(__global u64 *sums, f32 unused) {
        SHARED u64 scratch[GROUP_SIZE];
        const u32 item = get_local_id(0);
        u64 total;
        sums[item] = group_scan_u64((u64)(item + 1) << 32, scratch, &total);
        if (item == 0) sums[GROUP_SIZE] = total;
    }";
    let Some(driver) = open() else { return Ok(()) };
    for size in [1, 2, driver.limits().group_size.min(256)] {
        let mut sums = vec![0u64; size + 1];
        run(
            &*driver,
            &*compile(&*driver, SOURCE, size)?,
            1,
            &mut sums,
            0.0,
        )?;
        let triangular: Vec<_> = (0..=size as u64).map(|n| (n * (n + 1) / 2) << 32).collect();
        assert_eq!(sums, triangular);
    }
    Ok(())
}

#[test]
fn a_failed_build_gives_the_log() {
    let Some(driver) = open() else { return };
    let built = compile(&*driver, "KERNEL void broken() { no_such_name = 1; }", 1);
    assert!(matches!(built, Err(Error::Driver(log)) if log.contains("no_such_name")));
}
