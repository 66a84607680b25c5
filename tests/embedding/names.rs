//! Devices are opened by the names under which they are listed.

use isokern::{Error, devices, open};

#[test]
fn every_listed_device_opens_under_its_name() {
    let listed = devices().available;
    assert_eq!(listed[0].0, "cpu");
    for (name, info) in &listed {
        assert_eq!(open(name).unwrap().info(), info);
    }
    for driver in ["opencl", "cuda"] {
        let count = listed
            .iter()
            .filter(|(name, _)| name.starts_with(driver))
            .count();
        let next = format!("{driver}:{count}");
        assert!(matches!(open(&next), Err(Error::NoDevice(why)) if why.contains(&next)));
    }
}

#[test]
fn without_a_cuda_device_the_listing_and_the_error_say_why() {
    crate::process::alone(&[], || {
        let why = open("cuda").unwrap_err().to_string();
        assert!(why.to_lowercase().contains("cuda"), "{why}");
        assert!(devices().problems.contains(&why));
        Ok(())
    });
}

#[test]
fn a_mistyped_instruction_set_is_refused() {
    crate::process::alone(&[("ISOKERN_SIMD", "avx3".as_ref())], || {
        assert!(matches!(open("cpu"), Err(Error::Invalid(why)) if why.contains("avx3")));
        Ok(())
    });
}

#[test]
fn an_unknown_name_is_refused_with_the_known_ones() {
    for name in [
        "",
        "gpu",
        "CPU",
        "opencl:",
        "opencl:-1",
        "opencl:0x",
        "cpu:0",
        "cuda:",
        "auto:0",
    ] {
        let error = open(name).unwrap_err();
        assert!(
            matches!(&error, Error::Invalid(message) if message.contains("opencl:N")),
            "{error}"
        );
    }
}

#[test]
#[cfg(not(any(feature = "opencl", feature = "cuda")))]
fn a_build_without_opencl_says_so() {
    let choice = isokern::auto();
    assert_eq!(choice.device, isokern::cpu());
    assert!(choice.reasons.concat().contains("`opencl` feature"));
    assert!(
        open("opencl")
            .unwrap_err()
            .to_string()
            .contains("`opencl` feature")
    );
}
