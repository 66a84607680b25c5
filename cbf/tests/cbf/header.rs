//! The text of a file, and its values.

use std::fs;

use isokern_cbf::{self as cbf, Cbf, Header};

use crate::{CONTENTS, data_range, edited, frame, pilatus_file};

fn parse(text: &str) -> Header {
    Cbf::from_bytes(text.as_bytes()).unwrap().header().clone()
}

#[test]
fn items_come_from_tags_and_loops_without_their_quotes() {
    let header = parse(
        "data_x # _not.this 1\n_A.b 'it's # here'\nloop_ _c.d _c.e\n1 \"2 3\"\n4\n;five\n_six\n;\n_f.g a#b\n",
    );
    let items: Vec<_> = header
        .items()
        .map(|(tag, value)| format!("{tag}={value}"))
        .collect();
    assert_eq!(
        items,
        [
            "_A.b=it's # here",
            "_c.d=1",
            "_c.e=2 3",
            "_c.d=4",
            "_c.e=five\n_six",
            "_f.g=a#b"
        ]
    );
    assert_eq!(header.get("_a.B").unwrap(), "it's # here");
    assert!(header.values("_c.d").eq(["1", "4"]));
}

#[test]
fn pilatus_values_are_numbers_in_fixed_units_or_absent() {
    let text = "# Wavelength = 1.5 A\n#detector_distance: 250 mm\n# Beam_xy (1.5,2) pixels\n# Phi (nil)\n# Chi 1,5 deg.";
    let pilatus = Header::from_contents(text).unwrap().pilatus();
    assert_eq!(
        (pilatus.wavelength, pilatus.detector_distance),
        (Some(1.5), Some(0.25))
    );
    assert_eq!(pilatus.beam_xy, Some([1.5, 2.0]));
    assert_eq!(
        (pilatus.phi, pilatus.chi, pilatus.omega),
        (None, None, None)
    );
}

#[test]
fn the_named_detector_decides_whether_negative_pixels_are_gaps() {
    for (text, min_valid) in [
        ("# Detector: Dectris Eiger2 XE 9M\n", Some(0)),
        ("_diffrn_detector.type 'Pilatus3 6M'\n", Some(0)),
        ("###CBF: VERSION 1.5 - PILATUS detectors\n", Some(0)),
        (
            "###CBF: VERSION 1.5 - PILATUS detectors\n# Detector: ADSC Q315\n",
            None,
        ),
        (
            "data_x\n_array_data.header_convention PILATUS_1.2\n# Image_path: /eiger/\n",
            None,
        ),
    ] {
        assert_eq!(parse(text).min_valid(), min_valid, "{text}");
    }
}

#[test]
fn the_header_alone_is_read_at_any_length_without_the_data() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("frame.cbf");
    for comments in [1, 6000] {
        let file = pilatus_file(&frame((6, 7), 0));
        let file = edited(&file, |text| "# a comment\r\n".repeat(comments) + text);
        fs::write(&path, &file[..data_range(&file).start]).unwrap();
        assert_eq!(
            cbf::read_header(&path).unwrap().contents().unwrap(),
            CONTENTS
        );
    }
}
