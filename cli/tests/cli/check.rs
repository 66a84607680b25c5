//! `isokern check`

use crate::{Folder, device_names};

#[test]
fn the_report_covers_the_chosen_cases_on_each_device() {
    for device in device_names() {
        let report = Folder::new().json(&[
            "check",
            "--device",
            device,
            "--op",
            "csr",
            "--case",
            "f32/layouts",
            "--seed",
            "5",
            "--small",
        ]);
        assert_eq!(report["passed"], true);
        assert_eq!(
            (&report["seed"], &report["scale"]),
            (&5.into(), &"small".into())
        );
        let [tally] = &report["tallies"].as_array().unwrap()[..] else {
            panic!("more than one operation and type ran: {report}");
        };
        assert_eq!(
            (&tally["operation"], &tally["element"]),
            (&"csr".into(), &"f32".into())
        );
    }
}

#[test]
fn the_table_ends_with_the_verdict() {
    let table = Folder::new().ok(&["check", "--case", "densify/u8/fill"]);
    assert!(table.ends_with("ok: 1 passed\n"), "{table}");
}

#[test]
fn a_choice_of_no_cases_is_not_a_pass() {
    let folder = Folder::new();
    folder.fails(&["check", "--case", "nothing_like_it"], "nothing_like_it");
    folder.fails(
        &["check", "--op", "fft"],
        "reduce, byte_offset, csr, corners, dwt",
    );
}
