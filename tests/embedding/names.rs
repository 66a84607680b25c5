//! Devices are opened by the names under which they are listed.

use isokern::{Error, devices, open};

#[test]
fn every_listed_device_opens_under_its_name() {
    let listed = devices().available;
    assert_eq!(listed[0].0, "cpu");
    for (name, info) in &listed {
        assert_eq!(open(name).unwrap().info(), info);
    }
    let next = format!("opencl:{}", listed.len() - 1);
    assert!(matches!(open(&next), Err(Error::NoDevice(_))));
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
    ] {
        let error = open(name).unwrap_err();
        assert!(
            matches!(&error, Error::Invalid(message) if message.contains("opencl:N")),
            "{error}"
        );
    }
}

#[test]
#[cfg(not(feature = "opencl"))]
fn a_build_without_opencl_says_so() {
    let choice = isokern::auto();
    assert_eq!(choice.device, isokern::cpu());
    assert!(choice.reasons[0].contains("`opencl` feature"));
    assert!(
        open("opencl")
            .unwrap_err()
            .to_string()
            .contains("`opencl` feature")
    );
}
