//! `isokern densify`

use std::fs::{self, File};
use std::io::Write;

use isokern::ndarray::{Array1, arr1, array};
use npyz::{AutoSerialize, DType, WriteOptions, WriterBuilder};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::{Folder, device_names, sample, sample_json, sha256};

const DENSIFY: [&str; 4] = ["densify", "in.npz", "-o", "out.npy"];

/// A folder with `in.npz`: an uncompressed matrix whose values are 1, 2, 3 and so on.
fn with_matrix<I: AutoSerialize + Copy>(
    format: &str,
    shape: [i64; 2],
    pointers: &[I],
    columns: &[I],
) -> Folder {
    let values = arr1(&Vec::from_iter(1..=columns.len() as i16));
    with_values(format, shape, [pointers, columns], &values)
}

fn with_values<I: AutoSerialize + Copy, T: AutoSerialize + Copy>(
    format: &str,
    shape: [i64; 2],
    [pointers, columns]: [&[I]; 2],
    values: &Array1<T>,
) -> Folder {
    let parts = Folder::new();
    parts.save("shape.npy", &arr1(&shape));
    parts.save("indptr.npy", &arr1(pointers));
    parts.save("indices.npy", &arr1(columns));
    parts.save("data.npy", values);
    let text = WriteOptions::new_header_only().dtype(DType::Plain("|S3".parse().unwrap()));
    let file = File::create(parts.path("format.npy")).unwrap();
    let mut file = text.shape(&[]).writer(file).write_header_only().unwrap();
    file.write_all(format.as_bytes()).unwrap();

    let folder = Folder::new();
    let mut archive = ZipWriter::new(File::create(folder.path("in.npz")).unwrap());
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for name in parts.names() {
        archive.start_file(&name, stored).unwrap();
        archive
            .write_all(&fs::read(parts.path(&name)).unwrap())
            .unwrap();
    }
    archive.finish().unwrap();
    folder
}

#[test]
fn the_samples_give_scipys_hashes_on_each_device() {
    let Some(expected) = sample_json("sparse/expected.json") else {
        return;
    };
    let folder = Folder::new();
    for device in device_names() {
        for matrix in expected.as_array().unwrap() {
            let file = sample(&format!("sparse/{}", matrix["file"].as_str().unwrap())).unwrap();
            let result = folder.json(&["densify", &file, "-o", "out.npy", "--device", device]);
            assert_eq!(
                (&result["shape"], &result["dtype"]),
                (&matrix["shape"], &matrix["dtype"])
            );
            let hash = match result["dtype"].as_str().unwrap() {
                "f64" => sha256(&folder.load::<f64>("out.npy")),
                "f32" => sha256(&folder.load::<f32>("out.npy")),
                _ => sha256(&folder.load::<i32>("out.npy")),
            };
            assert_eq!(hash, matrix["sha256"], "{file} on {device}");
        }
    }
}

#[test]
fn fill_and_rows_apply_to_a_matrix_with_64_bit_indices() {
    let folder = with_matrix::<i64>("csr", [3, 2], &[0, 1, 3, 3], &[0, 1, 1]);
    folder.ok(&[&DENSIFY[..], &["--fill", "-1", "--rows", "1:3"]].concat());
    assert_eq!(
        folder.load::<i16>("out.npy"),
        array![[-1, 5], [-1, -1]].into_dyn()
    );
}

#[test]
fn options_that_do_not_suit_the_matrix_are_refused() {
    let folder = with_matrix("csr", [1, 2], &[0, 1], &[0]);
    for (option, value, cause) in [
        ("--fill", "0.5", "the fill 0.5 is not a value of type i16"),
        ("--fill", "40000", "the fill 40000 is not a value"),
        (
            "--rows",
            "0:2",
            "cannot take rows 0..2 of a matrix with 1 rows",
        ),
        ("--rows", "1", "expected START:END"),
    ] {
        folder.fails(&[&DENSIFY[..], &[option, value]].concat(), cause);
    }
}

#[test]
fn a_bad_matrix_is_refused_with_its_numbers() {
    for (shape, columns, cause) in [
        (
            [2, 2],
            [0, 2],
            "in.npz: row 1 has column 2, but the matrix has 2 columns",
        ),
        ([2, 2], [-1, 0], "row 0 has column -1"),
        (
            [3, 2],
            [0, 1],
            "3 rows needs 4 row pointers, but there are 3",
        ),
        ([2, -2], [0, 1], "[2, -2] is not the shape"),
        ([2, 1 << 58], [0, 1], "1152921504606846976 bytes"),
        ([2, i64::MAX], [0, 1], "[2, 9223372036854775807]"),
    ] {
        with_matrix("csr", shape, &[0, 1, 2], &columns).fails(&DENSIFY, cause);
    }
}

#[test]
fn other_sparse_formats_are_refused_by_name() {
    for format in ["csc", "coo"] {
        let cause = format!("in {} format", format.to_uppercase());
        with_matrix(format, [2, 2], &[0, 1, 2], &[1, 1]).fails(&DENSIFY, &cause);
    }
}

#[test]
fn a_damaged_archive_is_refused() {
    let folder = with_matrix("csr", [1, 3], &[0, 3], &[0, 1, 2]);
    let mut bytes = fs::read(folder.path("in.npz")).unwrap();
    let values = bytes
        .windows(7)
        .position(|window| window == b"\n\x01\0\x02\0\x03\0")
        .unwrap();
    bytes[values + 1] = 9;
    fs::write(folder.path("in.npz"), &bytes).unwrap();
    folder.fails(&DENSIFY, "checksum");

    fs::write(folder.path("in.npz"), &bytes[..bytes.len() / 2]).unwrap();
    folder.fails(&DENSIFY, "not a complete .npz file");
}

#[test]
fn any_number_of_true_entries_is_true() {
    let folder = with_values("csr", [1, 2], [&[0, 256], &[1; 256]], &arr1(&[true; 256]));
    folder.ok(&DENSIFY);
    assert_eq!(folder.load::<u8>("out.npy"), array![[0, 1]].into_dyn());
}
