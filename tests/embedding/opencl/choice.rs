//! `auto` takes a sound GPU, and otherwise the CPU, silently and with its reasons.

use std::fs;

use isokern::{DeviceKind, Error, Result};

use super::driver::{self, LOADER_VARIABLE, has_opencl, state, with_driver};
use crate::process::{alone, is_child};

fn assert_cpu_is_chosen(reason: &str) -> Result<()> {
    let choice = isokern::auto();
    assert_eq!(choice.device, isokern::cpu());
    assert!(
        choice.reasons.concat().contains(reason),
        "{:?}",
        choice.reasons
    );
    assert_eq!(isokern::open("auto")?.sum(&[1u8, 2, 3])?, 6);
    Ok(())
}

fn assert_no_opencl(reason: &str) -> Result<()> {
    let devices = isokern::devices();
    assert_eq!(devices.available.len(), 1);
    assert!(devices.problems.concat().contains(reason), "{devices:?}");
    for name in ["opencl", "opencl:0"] {
        let error = isokern::open(name).unwrap_err();
        assert!(
            matches!(&error, Error::NoDevice(why) if why.contains(reason)),
            "{error}"
        );
    }
    assert_cpu_is_chosen(reason)
}

#[test]
fn no_driver_is_loaded_until_one_is_asked_for() {
    alone(&[], || {
        assert_eq!(isokern::open("cpu")?.sum(&[1u8, 2, 3])?, 6);
        let maps = fs::read_to_string("/proc/self/maps").unwrap();
        assert!(!maps.contains("libOpenCL") && !maps.contains("libcuda"));
        Ok(())
    });
}

#[test]
fn no_loader_leaves_the_cpu() {
    alone(&[(LOADER_VARIABLE, "libAbsent.so".as_ref())], || {
        assert_no_opencl("cannot open the OpenCL loader libAbsent.so")
    });
}

#[test]
fn a_library_that_is_no_loader_leaves_the_cpu() {
    alone(&[(LOADER_VARIABLE, "libm.so.6".as_ref())], || {
        assert_no_opencl("failed to list the platforms")
    });
}

#[test]
fn a_loader_with_no_platform_leaves_the_cpu() {
    if is_child() || has_opencl() {
        let no_drivers = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let variables = [
            ("OCL_ICD_VENDORS", no_drivers.path().as_os_str()),
            ("OCL_ICD_FILENAMES", "".as_ref()),
        ];
        alone(&variables, || assert_no_opencl("knows no platform"));
    }
}

#[test]
fn a_platform_with_no_device_leaves_the_cpu() {
    with_driver(|| {
        state().hides_devices = true;
        assert_no_opencl("has no device")
    });
}

#[test]
fn a_device_with_no_compiler_leaves_the_cpu() {
    with_driver(|| {
        driver::disguise(driver::COMPILER_AVAILABLE, 0);
        assert_no_opencl("has no compiler")
    });
}

#[test]
fn auto_takes_no_other_kind_of_device_than_a_gpu() {
    with_driver(|| {
        driver::disguise(driver::TYPE, 1 << 1);
        assert_eq!(isokern::open("opencl")?.info().kind, DeviceKind::Cpu);
        assert_cpu_is_chosen("none of the OpenCL devices is a GPU")
    });
}

#[test]
fn auto_takes_a_sound_gpu() {
    with_driver(|| {
        driver::pose_as_gpu();
        let choice = isokern::auto();
        assert_eq!(choice.device.info().kind, DeviceKind::Gpu, "{choice:?}");
        Ok(())
    });
}

#[test]
fn auto_sums_a_host_array_on_the_host_and_a_resident_one_on_the_gpu() {
    with_driver(|| {
        driver::pose_as_gpu();
        let (device, values) = (isokern::auto().device, vec![1u8; 1 << 20]);
        state().calls = 0;
        assert_eq!(device.sum(&values)?, 1 << 20);
        let decoded = device.decode_byte_offset::<i32, _>(&values, values.len())?;
        assert!(decoded.view().is_some());
        assert_eq!(state().calls, 0);

        state().launches = 0;
        assert_eq!(device.sum(&device.upload(&values)?)?, 1 << 20);
        assert!(state().launches > 0);
        Ok(())
    });
}

#[test]
fn auto_passes_over_a_gpu_that_gives_wrong_answers() {
    with_driver(|| {
        driver::pose_as_gpu();
        state().corrupts_downloads = true;
        assert_cpu_is_chosen("wrong answer")?;
        assert_eq!(state().objects, 0);
        Ok(())
    });
}

#[test]
fn auto_passes_over_a_gpu_whose_kernels_do_nothing() {
    with_driver(|| {
        driver::pose_as_gpu();
        state().skips_kernels = true;
        assert_cpu_is_chosen("passed over")
    });
}

#[test]
fn auto_passes_over_a_gpu_that_flushes_subnormals() {
    with_driver(|| {
        driver::pose_as_gpu();
        driver::disguise(driver::SINGLE_FP_CONFIG, 0);
        assert!(isokern::open("opencl")?.info().flushes_subnormals);
        assert_cpu_is_chosen("flushes subnormal")
    });
}
