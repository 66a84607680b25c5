//! `isokern devices`, and what every command does with `--device` and its output.

use crate::{Folder, device_names};

#[test]
fn the_cpu_comes_first_and_a_missing_gpu_is_explained() {
    let folder = Folder::new();
    let listing = folder.json(&["devices"]);
    let devices = listing["devices"].as_array().unwrap();
    assert_eq!(devices[0]["device"], "cpu");
    assert_eq!(devices.len() > 1, device_names().contains(&"opencl"));
    let has_gpu = devices.iter().any(|device| device["kind"] == "gpu");
    assert!(has_gpu || listing["problems"][0].is_string());
    assert!(folder.ok(&["devices"]).starts_with("cpu: "));
}

#[test]
fn an_unknown_device_is_refused_with_the_names_that_exist() {
    Folder::new().fails(
        &["check", "--device", "gpu"],
        "cpu, cuda, cuda:N, opencl, opencl:N and auto",
    );
}

#[test]
fn a_closed_pipe_is_not_an_error() {
    for arguments in [&["devices"][..], &["devices", "--json"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = Folder::new()
            .command(arguments)
            .stdout(writer)
            .output()
            .unwrap();
        assert!(output.status.success());
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    }
}
