//! `isokern encode`

use std::fs;

use isokern::cbf::{self, Header, WriteOptions};
use isokern::ndarray::{Array2, array};

use crate::{Folder, device_names};

impl Folder {
    /// Writes a CBF file with some header text, and returns its bytes.
    pub fn cbf(&self, name: &str, pixels: &Array2<i32>, contents: &str) -> Vec<u8> {
        let options = WriteOptions::default().header(Header::from_contents(contents).unwrap());
        cbf::write(&isokern::cpu(), self.path(name), pixels, &options).unwrap();
        fs::read(self.path(name)).unwrap()
    }
}

#[test]
fn a_file_comes_back_with_its_header_on_each_device() {
    let folder = Folder::new();
    let file = folder.cbf(
        "in.cbf",
        &array![[0, -1, 70_000], [200, 3, 3]],
        "# Wavelength 1.0 A",
    );
    folder.ok(&["decode", "in.cbf", "-o", "pixels.npy"]);
    for device in device_names() {
        for input in [&["in.cbf"][..], &["pixels.npy", "--header", "in.cbf"]] {
            folder.ok(&[&["encode", "-o", "out.cbf", "--device", device], input].concat());
            assert_eq!(fs::read(folder.path("out.cbf")).unwrap(), file);
        }
    }
}

#[test]
fn the_ambiguous_delta_needs_a_dialect() {
    let folder = Folder::new();
    let pixels = array![[0, i32::MIN]];
    folder.save("in.npy", &pixels);
    folder.fails(&["encode", "in.npy", "-o", "out.cbf"], "pixel [0, 1]");
    for dialect in ["specification", "cbflib"] {
        folder.ok(&["encode", "in.npy", "-o", "out.cbf.gz", "--dialect", dialect]);
        folder.ok(&["decode", "out.cbf.gz", "-o", "out.npy"]);
        assert_eq!(folder.load::<i32>("out.npy"), pixels.view().into_dyn());
    }
}

#[test]
fn floats_are_refused() {
    let folder = Folder::new();
    folder.save("in.npy", &array![[0.5]]);
    folder.fails(&["encode", "in.npy", "-o", "out.cbf"], "integers, not f64");
}
