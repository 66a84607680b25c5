//! Files from real detectors and from other libraries, with known answers.

use std::fs;
use std::path::PathBuf;

use isokern_cbf::{self as cbf, Cbf, WriteOptions};
use isokern_core::byte_offset::Dialect;
use isokern_core::{Result, with_array};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{configured, cpu, data_range, decode};

pub fn folder() -> Option<PathBuf> {
    Some(configured("ISOKERN_SAMPLES")?.join("cbf"))
}

/// Each sample's path and its entry in `expected.json`.
pub fn listed() -> Vec<(PathBuf, Value)> {
    let Some(folder) = folder() else {
        return Vec::new();
    };
    let entries: Vec<Value> =
        serde_json::from_slice(&fs::read(folder.join("expected.json")).unwrap()).unwrap();
    assert!(!entries.is_empty());
    (entries.into_iter())
        .map(|entry| (folder.join(entry["file"].as_str().unwrap()), entry))
        .collect()
}

/// The type, the shapes and the hash of all of a file's arrays.
fn summary(file: &Cbf<'_>) -> Result<Value> {
    let element = file.array(0)?.element();
    let (mut shapes, mut hash) = (Vec::new(), Sha256::new());
    for index in 0..file.array_count() {
        let pixels = file.array(index)?.read(&cpu())?;
        with_array!(&pixels, array => hash.update(bytemuck::cast_slice::<_, u8>(array.as_slice().unwrap())));
        shapes.push(pixels.shape().to_vec());
    }
    let hash: String = hash
        .finalize()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    Ok(json!([element.name(), shapes, hash]))
}

#[test]
fn every_sample_gives_its_hash_or_its_error() {
    for (path, entry) in listed() {
        let actual = summary(&Cbf::open(&path).unwrap()).map_err(|error| error.to_string());
        match entry["error"].as_str() {
            Some(error) => assert!(actual.unwrap_err().starts_with(error), "{path:?}"),
            None => assert_eq!(
                actual,
                Ok(json!([entry["dtype"], entry["shapes"], entry["sha256"]])),
                "{path:?}"
            ),
        }
    }
}

#[test]
fn encoding_a_sample_again_reproduces_its_bytes_and_keeps_its_header() {
    let Some(folder) = folder() else { return };
    for name in [
        "pilatus100k_pni.cbf",
        "pilatus1m_saxs_sastool.cbf",
        "pilatus2m_psi.cbf",
        "dls_i19_lcyst_0001.cbf",
        "dxtbx_omega_scan.cbf",
        "bruker_photon_2022_omega.cbf",
        "cbflib_delta_min_7byte.cbf",
    ] {
        let old = fs::read(folder.join(name)).unwrap();
        let header = Cbf::from_bytes(&old).unwrap().header().clone();
        let options = WriteOptions::default()
            .header(header.clone())
            .dialect(Dialect::Cbflib);
        let new =
            with_array!(decode(&old).unwrap(), pixels => cbf::to_bytes(&cpu(), &pixels, &options))
                .unwrap();
        assert!(old[data_range(&old)] == new[data_range(&new)], "{name}");
        assert!(
            Cbf::from_bytes(&new)
                .unwrap()
                .header()
                .items()
                .eq(header.items()),
            "{name}"
        );
    }
}

#[test]
fn only_pilatus_and_eiger_samples_have_gaps() {
    let Some(folder) = folder() else { return };
    for (name, min_valid) in [
        ("dls_i19_lcyst_0001.cbf", Some(0)),
        ("pilatus6m_run2.cbf.gz", Some(0)),
        ("eiger16m_dlsnxs2cbf.cbf.gz", Some(0)),
        ("xia2_fred_header.cbf", Some(0)),
        ("bruker_photon_2022_omega.cbf", None),
        ("xds_Y-CORRECTIONS.cbf", None),
    ] {
        assert_eq!(
            cbf::read_header(folder.join(name)).unwrap().min_valid(),
            min_valid,
            "{name}"
        );
    }
}

#[test]
fn a_real_header_gives_its_pilatus_values() {
    let Some(folder) = folder() else { return };
    let header = cbf::read_header(folder.join("dls_i19_lcyst_0001.cbf")).unwrap();
    let pilatus = header.pilatus();
    assert_eq!(pilatus.exposure_time, Some(0.0964));
    assert_eq!(pilatus.wavelength, Some(0.6889));
    assert_eq!(pilatus.detector_distance, Some(0.16));
    assert_eq!(pilatus.beam_xy, Some([730.0, 865.0]));
    assert_eq!(pilatus.pixel_size, Some([172e-6; 2]));
    assert_eq!(
        (pilatus.start_angle, pilatus.angle_increment),
        (Some(-145.0), Some(0.1))
    );
    assert_eq!(
        (pilatus.detector_2theta, pilatus.chi),
        (Some(30.0), Some(-54.7))
    );
    assert_eq!(header.get("_diffrn_detector.type").unwrap(), "Pilatus2M");
}
