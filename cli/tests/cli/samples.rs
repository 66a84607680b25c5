//! Sample files with known answers: forms that users have, and what the first release wrote.

use std::fs;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::{Folder, sample, sample_json};

/// The files of a folder of samples, each with what is expected of it.
fn listed(folder: &str) -> Vec<(String, Value)> {
    let Some(Value::Object(files)) = sample_json(&format!("{folder}/expected.json")) else {
        return Vec::new();
    };
    let with_path = |(name, entry)| (sample(&format!("{folder}/{name}")).unwrap(), entry);
    files.into_iter().map(with_path).collect()
}

#[track_caller]
fn assert_stats(folder: &Folder, path: &str, entry: &Value) {
    let report = folder.json(&["stats", path]);
    for (key, value) in entry["stats"].as_object().unwrap() {
        assert_eq!(&report[key], value, "{key} of {path}: {}", entry["trouble"]);
    }
}

#[test]
fn every_form_of_file_gives_its_statistics() {
    for (path, entry) in listed("files") {
        assert_stats(&Folder::new(), &path, &entry);
    }
}

#[test]
fn converting_between_cbf_and_tiff_keeps_the_statistics() {
    let folder = Folder::new();
    for (path, entry) in listed("files") {
        if folder.json(&["stats", &path])["dtype"] != "f32" {
            folder.ok(&["encode", &path, "-o", "a.cbf"]);
            folder.ok(&["decode", "a.cbf", "-o", "b.tif"]);
            folder.ok(&["encode", "b.tif", "-o", "c.cbf"]);
            for copy in ["a.cbf", "b.tif", "c.cbf"] {
                assert_stats(&folder, copy, &entry);
            }
        }
    }
}

#[test]
fn what_the_first_release_stored_opens_whole() {
    let folder = Folder::new();
    for (path, entry) in listed("stored-0.1") {
        let command = entry["command"].as_array().unwrap().iter();
        let mut arguments: Vec<_> = command.map(|word| word.as_str().unwrap()).collect();
        arguments.extend([&path, "-o", "out.npy"]);
        folder.ok(&arguments);
        let file = fs::read(folder.path("out.npy")).unwrap();
        let mut data = &file[..];
        let dtype = npyz::NpyHeader::from_reader(&mut data).unwrap().dtype();
        let expected = match entry["dtype"].as_str().unwrap() {
            "int16" => "'<i2'",
            "int32" => "'<i4'",
            "float32" => "'<f4'",
            other => panic!("no sample is known to be {other}"),
        };
        assert_eq!(dtype.descr(), expected, "{path}");
        let digest: String = (Sha256::digest(data).iter())
            .map(|byte| format!("{byte:02x}"))
            .collect();
        assert_eq!(entry["sha256"], digest, "{path}");
    }
}

#[test]
fn hdf5_is_refused_with_a_way_to_read_it() {
    let Some(file) = sample("eiger/eiger2_u16.h5") else {
        return;
    };
    let folder = Folder::new();
    folder.fails(&["stats", &file], "does not parse HDF5");
    folder.fails(&["decode", &file, "-o", "out.npy"], "h5py");
}
