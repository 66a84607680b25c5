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

#[test]
fn values_are_converted_from_the_units_of_the_file() {
    let pilatus = |text| Header::from_contents(text).unwrap().pilatus();
    for (text, seconds) in [
        ("# Exposure_time 100 ms", Some(0.1)),
        ("# Exposure_time 250us", Some(0.00025)),
        ("# Exposure_time 2 s (nominal)", Some(2.0)),
        ("# Exposure_time 2", Some(2.0)),
        ("# Exposure_time 2 frames", None),
    ] {
        assert_eq!(pilatus(text).exposure_time, seconds, "{text}");
    }
    for text in ["# Pixel_size 75 um x 0.075 mm", "# Pixel_size 75 x 75 µm"] {
        assert_eq!(pilatus(text).pixel_size, Some([75e-6; 2]), "{text}");
    }
    assert_eq!(pilatus("# Wavelength 0.125 nm").wavelength, Some(1.25));
    assert_eq!(pilatus("# Wavelength 12.4 keV").wavelength, None);
    assert_eq!(pilatus("# Phi 3.141592653589793 rad").phi, Some(180.0));
    let beam = pilatus("# Pixel_size 0.5 m x 0.25 m\n# Beam_xy (1000, 1000) mm").beam_xy;
    assert_eq!(beam, Some([2.0, 4.0]));
}

#[test]
fn the_valid_range_follows_the_type_of_the_array() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("frame.cbf");
    let eiger = Header::from_contents("# Detector: Dectris EIGER2 Si 1M").unwrap();
    let options = cbf::WriteOptions::default().header(eiger.with_undefined_value(7.into()));
    let valid = |header: Header| (header.min_valid(), header.max_valid(), header.no_data());
    cbf::write(&crate::cpu(), &path, &[3u16, 65535], &options).unwrap();
    let unsigned = (Some(0), Some(65534), Some(7.into()));
    assert_eq!(valid(cbf::read_header(&path).unwrap()), unsigned);
    assert_eq!(
        valid(cbf::read(&crate::cpu(), &path).unwrap().header),
        unsigned
    );
    cbf::write(&crate::cpu(), &path, &[3i16, -1], &options).unwrap();
    let signed = (Some(0), None, Some(7.into()));
    assert_eq!(valid(cbf::read_header(&path).unwrap()), signed);
}
