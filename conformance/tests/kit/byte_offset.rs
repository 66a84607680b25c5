//! Pins the reference of `byte_offset` to known answers, and core to clear errors.

use std::fs;

use isokern_core::byte_offset::{DecodeOptions, Dialect, EncodeOptions};
use isokern_core::ndarray::array;
use isokern_core::{Element, ElementType, Error, Result, with_element};
use serde_json::from_value;

use crate::known::{element, hex, json, reference, samples, sha256, vectors};

fn decode<T: Element>(bytes: &[u8], pixels: usize) -> Result<Vec<T>> {
    reference().decode_byte_offset(bytes, pixels)?.to_vec()
}

#[test]
fn worked_streams_give_their_pixels() -> Result<()> {
    assert_eq!(decode::<i32>(&[1, 1, 1, 1], 4)?, [1, 2, 3, 4]);
    assert_eq!(
        decode::<i32>(&[0x80, 0x80, 0, 0x80, 0x80, 0xff], 2)?,
        [128, 0]
    );
    assert_eq!(decode::<u16>(&[0, 0xff], 2)?, [0, 65535]);
    assert_eq!(decode::<u8>(&[], 0)?, [0; 0]);
    Ok(())
}

#[test]
fn the_value_is_cut_before_it_becomes_a_float() -> Result<()> {
    let options = DecodeOptions::default().element(ElementType::U16);
    let pixels = reference().decode_byte_offset_with::<f32, _>(&[0, 0xff], 2, &options)?;
    assert_eq!(pixels.to_vec()?, [0.0, 65535.0]);
    assert_eq!(decode::<f32>(&[0, 0xff], 2)?, [0.0, -1.0]);
    Ok(())
}

#[test]
fn streams_are_those_of_fabio_and_cbflib() -> Result<()> {
    let device = reference();
    for vector in vectors("byte_offset").as_array().unwrap() {
        let dialect: Dialect = vector["dialect"].as_str().unwrap().parse()?;
        with_element!(element(&vector["element"]), T in integers => {
            let pixels: Vec<T> = from_value(vector["pixels"].clone()).unwrap();
            let bytes = device.encode_byte_offset_with(&pixels, &EncodeOptions::default().dialect(dialect))?.to_vec()?;
            assert_eq!(hex(&bytes), vector["stream"], "{vector}");

            let options = DecodeOptions::default().dialect(dialect);
            let decoded = device.decode_byte_offset_with::<T, _>(&bytes, pixels.len(), &options)?;
            assert_eq!(decoded.to_vec()?, pixels, "{vector}");
        }, else panic!("{vector}"));
    }
    Ok(())
}

/// The bytes of a plain CBF file's first binary section.
fn section(file: &[u8]) -> &[u8] {
    let marker = file
        .windows(4)
        .position(|bytes| bytes == [0x0c, 0x1a, 0x04, 0xd5]);
    let (header, data) = file.split_at(marker.unwrap() + 4);
    let header = String::from_utf8_lossy(header);
    let size = header
        .lines()
        .find_map(|line| line.strip_prefix("X-Binary-Size:"));
    &data[..size.unwrap().trim().parse().unwrap()]
}

#[test]
fn samples_give_their_hashes() -> Result<()> {
    let Some(folder) = samples().map(|samples| samples.join("cbf")) else {
        return Ok(());
    };
    let expected = json(&folder.join("expected.json"));
    let detectors = ["bruker_photon_2022_omega", "dls_i19_lcyst_0001"];
    let types = [
        "cbflib_u8",
        "cbflib_i16",
        "cbflib_u32_gap",
        "cbflib_i64",
        "fabio_u16",
    ];
    for name in detectors
        .iter()
        .chain(&types)
        .map(|stem| format!("{stem}.cbf"))
    {
        let mut entries = expected.as_array().unwrap().iter();
        let entry = entries.find(|entry| entry["file"] == name).unwrap();
        let shape: Vec<usize> = from_value(entry["shapes"][0].clone()).unwrap();
        let file = fs::read(folder.join(&name)).unwrap();
        let hash = with_element!(element(&entry["dtype"]), T => {
            sha256(&decode::<T>(section(&file), shape.iter().product())?)
        });
        assert_eq!(hash, entry["sha256"], "{name}");
    }
    Ok(())
}

#[test]
fn wrong_counts_are_told_apart_and_give_their_numbers() {
    let truncated = |bytes: &[u8], pixels| match decode::<i32>(bytes, pixels) {
        Err(Error::Truncated(message)) => message,
        other => panic!("{other:?}"),
    };
    assert!(
        truncated(&[5, 0x80, 0], 2)
            .ends_with("3 bytes holds 1 of 2 pixels and is cut inside a token")
    );
    assert!(truncated(&[5, 0x80, 0, 1], 3).ends_with("4 bytes holds 2 of 3 pixels"));
    assert!(
        truncated(&[5], usize::MAX).contains(&format!("cannot hold the {} pixels", usize::MAX))
    );

    for (pixels, ending) in [
        (2, "its 2 pixels end after 4"),
        (0, "its 0 pixels end after 0"),
    ] {
        let error = decode::<i32>(&[5, 0x80, 0, 1, 7], pixels).unwrap_err();
        assert!(matches!(error, Error::Corrupt(_)));
        assert!(
            error
                .to_string()
                .ends_with(&format!("has 5 bytes, but {ending}"))
        );
    }
}

#[test]
fn types_that_a_stream_cannot_hold_are_named() {
    let device = reference();
    let options = DecodeOptions::default().element(ElementType::U16);
    let errors = [
        (decode::<f64>(&[1], 1).err(), "integers, not f64"),
        (
            device.encode_byte_offset(&[1.0_f32]).err(),
            "integers, not f32",
        ),
        (
            device
                .decode_byte_offset_with::<i32, _>(&[1], 1, &options)
                .err(),
            "u16 or f32, not to i32",
        ),
    ];
    for (error, ending) in errors {
        assert!(matches!(error, Some(Error::Invalid(message)) if message.ends_with(ending)));
    }
}

#[test]
fn only_a_32_bit_delta_needs_a_dialect() -> Result<()> {
    let device = reference();
    let error = device.encode_byte_offset_with(
        &array![[1, 2, 3], [0, 1_u32 << 31, 0]],
        &EncodeOptions::default().portable(true),
    );
    assert!(
        error
            .unwrap_err()
            .to_string()
            .starts_with("pixel [1, 1] has the delta -2147483648")
    );
    let usual = EncodeOptions::default();
    for options in [usual.portable(true), usual.dialect(Dialect::Cbflib)] {
        assert_eq!(
            device
                .encode_byte_offset_with(&[-1_i64 << 31], &options)?
                .len(),
            15
        );
    }
    Ok(())
}
