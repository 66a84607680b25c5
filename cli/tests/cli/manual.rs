//! The commands of the manual, as a shell runs them.
#![cfg(unix)]

use std::fs;
use std::path::Path;
use std::process::Command;

use image::{GrayImage, Luma, Rgb, RgbImage};
use isokern::ndarray::{Array2, Array3};

use crate::Folder;

const SIDE: usize = 64;

/// A folder with every file that the commands read.
fn inputs() -> Folder {
    let folder = Folder::new();
    for name in ["frames", "run", "scan"] {
        fs::create_dir(folder.path(name)).unwrap();
    }
    let series = Array3::from_shape_fn((10, SIDE, SIDE), |(z, y, x)| ((z + y * x) % 97) as i32);
    for (index, frame) in series.outer_iter().enumerate() {
        for name in [
            "frame".into(),
            format!("run/{index}"),
            format!("scan/{index}"),
        ] {
            folder.cbf(
                &format!("{name}.cbf"),
                &frame.to_owned(),
                "# Detector: PILATUS 6M",
            );
        }
    }
    folder.save("series.npy", &series);
    let rings = Array2::from_shape_fn((SIDE, SIDE), |(y, x)| (y * y + x * x).isqrt() as i32);
    for name in ["background.npy", "corrected.npy", "limit.npy", "rings.npy"] {
        folder.save(name, &rings);
    }
    folder.ok(&["sparsify", "rings.npy", "-o", "matrix.npz"]);

    let (side, square) = (SIDE as u32, |x: u32, y: u32| {
        (x / 8 + y / 8) as u8 % 2 * 200
    });
    let photo = RgbImage::from_fn(side, side, |x, y| Rgb([square(x, y), x as u8, y as u8]));
    for name in ["photo.jpg", "photo.png", "frames/0.png", "frames/1.png"] {
        photo.save(folder.path(name)).unwrap();
    }
    let grey = GrayImage::from_fn(side, side, |x, y| Luma([square(x, y)]));
    for name in ["image.png", "mask.png"] {
        grey.save(folder.path(name)).unwrap();
    }
    folder
}

#[test]
fn the_commands_of_each_page_succeed_in_their_order() {
    let mut pages = 0;
    for page in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs")).unwrap() {
        let page = page.unwrap().path();
        if page.extension().is_none_or(|extension| extension != "md") {
            continue;
        }
        let text = fs::read_to_string(&page).unwrap();
        let blocks = text.split("```").filter(|block| block.starts_with("sh\n"));
        let commands: Vec<_> = (blocks.flat_map(str::lines))
            .filter(|line| line.starts_with("isokern "))
            .collect();
        if commands.is_empty() {
            continue;
        }
        let folder = inputs();
        let start = "isokern() { \"$0\" \"$@\"; }; gzip <frame.cbf >frame.cbf.gz; set -x";
        let script = format!("{start}\n{}", commands.join("\n"));
        let output = Command::new("sh")
            .args(["-ec", &script, env!("CARGO_BIN_EXE_isokern")])
            .current_dir(folder.path(""))
            .output()
            .unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{}:\n{errors}", page.display());
        pages += 1;
    }
    assert!(pages > 0);
}
