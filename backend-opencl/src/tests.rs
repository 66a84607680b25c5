//! The prelude, the program cache and staged transfers, on a real device.

use super::*;
use crate::driver::Pinned;

#[path = "../tests/device/mod.rs"]
mod device;

#[test]
fn the_corrected_sqrt_is_exact_from_a_wrong_estimate() -> Result<()> {
    const SOURCE: &str = "KERNEL void roots(__global f32 *values, f32 error) {
        const f32 x = values[get_global_id(0)];
        values[get_global_id(0)] = corrected_sqrt(x, sqrt(x) * error);
    }";
    let Some(cl) = device::open() else {
        return Ok(());
    };
    let least = if cl.info().flushes_subnormals {
        f32::MIN_POSITIVE
    } else {
        0.0
    };
    let mut inputs = vec![0.0, -0.0, 1.0, 4.0, f32::MAX, f32::INFINITY];
    inputs.extend(
        (least.to_bits()..)
            .step_by(32_633)
            .map(f32::from_bits)
            .take((1 << 16) - 6),
    );
    let program = cl.program(SOURCE, &Defines::new(), 64)?;
    for error in [1.0 - 3.0 * f32::EPSILON, 1.0, 1.0 + 3.0 * f32::EPSILON] {
        let resident = cl.upload(&inputs)?;
        program.launch(
            "roots",
            [inputs.len() / program.group_size()],
            &[&resident, &error],
        )?;
        let mut roots = vec![0f32; inputs.len()];
        cl.read(&resident, 0, &mut roots)?;
        for (x, root) in inputs.iter().zip(roots) {
            assert_eq!(root.to_bits(), x.sqrt().to_bits(), "sqrt({x:e})");
        }
    }
    Ok(())
}

#[test]
fn a_group_scan_is_exclusive_at_every_group_size() -> Result<()> {
    const SOURCE: &str = "KERNEL void scan(__global u64 *sums) {
        __local u64 scratch[GROUP_SIZE];
        const u32 item = get_local_id(0);
        u64 total;
        sums[item] = group_scan_u64((u64)(item + 1) << 32, scratch, &total);
        if (item == 0) sums[GROUP_SIZE] = total;
    }";
    let Some(cl) = device::open() else {
        return Ok(());
    };
    for wanted in [1, 3, 256] {
        let program = cl.program(SOURCE, &Defines::new(), wanted)?;
        let size = program.group_size();
        assert!(size.is_power_of_two() && size <= wanted);
        let (resident, mut sums) = (cl.zeroed::<u64>(size + 1)?, vec![0u64; size + 1]);
        program.launch("scan", [1], &[&resident])?;
        cl.read(&resident, 0, &mut sums)?;
        let triangular: Vec<_> = (0..=size as u64).map(|n| (n * (n + 1) / 2) << 32).collect();
        assert_eq!(sums, triangular);
    }
    Ok(())
}

#[test]
fn a_program_is_built_once_for_its_defines() -> Result<()> {
    const SOURCE: &str = "KERNEL void put(__global u32 *to) { *to = VALUE; }";
    let Some(cl) = device::open() else {
        return Ok(());
    };
    let build = |value| cl.program(SOURCE, &Defines::new().set("VALUE", value), 1);
    let (one, two) = (build(1)?, build(2)?);
    assert!(Arc::ptr_eq(&one, &build(1)?));
    let result = cl.scratch::<u32>(1)?;
    two.launch("put", [1], &[&result])?;
    assert_eq!(cl.read_array::<u32, 1>(&result, 0)?, [2]);
    Ok(())
}

#[test]
fn a_failed_build_gives_the_log() {
    let Some(cl) = device::open() else { return };
    let built = cl.program(
        "KERNEL void broken() { no_such_name = 1; }",
        &Defines::new(),
        1,
    );
    assert!(matches!(built, Err(Error::Driver(log)) if log.contains("no_such_name")));
}

#[test]
fn a_staged_transfer_may_be_larger_than_its_staging() -> Result<()> {
    let Some(cl) = device::open() else {
        return Ok(());
    };
    let sent: Vec<u8> = (0..5_000_003u32).map(|index| (index % 251) as u8).collect();
    let (buffer, mut received) = (cl.scratch::<u8>(sent.len() + 7)?, vec![0; sent.len()]);
    let mut staging = Pinned::new(&cl.queue, 2 << 20)?;
    assert!(cl.queue.is_pinned(&staging[9..]) && !cl.queue.is_pinned(&sent));

    staging.relay_write(&buffer, 7, &sent)?;
    cl.queue.read(&buffer, 7, &mut received)?;
    assert!(received == sent);
    received.fill(0);
    staging.relay_read(&buffer, 7, &mut received)?;
    assert!(received == sent);
    Ok(())
}
