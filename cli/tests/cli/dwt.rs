//! `isokern dwt` and `isokern denoise`

use isokern::ndarray::{Array2, Array3, array};

use crate::{Folder, device_names, sample, sample_json, sha256};

/// The arguments of `isokern dwt`, from words that have no spaces.
fn dwt(words: &str) -> Vec<&str> {
    ["dwt"].into_iter().chain(words.split(' ')).collect()
}

fn pixels(folder: &Folder, name: &str) -> Vec<u16> {
    image::open(folder.path(name))
        .unwrap()
        .into_luma16()
        .into_raw()
}

#[test]
fn the_sample_images_give_openjpegs_hashes_on_each_device() {
    let Some(answers) = sample_json("dwt/openjpeg_images.json") else {
        return;
    };
    let folder = Folder::new();
    for device in device_names() {
        for answer in answers.as_array().unwrap() {
            let image = sample(&format!("images/{}", answer["image"].as_str().unwrap())).unwrap();
            let levels = &answer["levels"];
            let options = format!("-o c.npy --wavelet cdf53 --levels {levels} --device {device}");
            folder.ok(&[dwt(&options), vec![&image]].concat());
            let hash = sha256(&folder.load::<i32>("c.npy"));
            assert_eq!(hash, answer["cdf53_i32_sha256"], "{image} on {device}");
        }
    }
}

#[test]
fn an_overflow_is_an_error_unless_it_may_wrap() {
    let (folder, row) = (Folder::new(), array![[i32::MIN, i32::MAX]]);
    folder.save("row.npy", &row);
    folder.fails(
        &dwt("row.npy -o c.npy --wavelet haar --levels 1"),
        "overflows i32",
    );
    folder.ok(&dwt("row.npy -o c.npy --wavelet haar --levels 1 --wrap"));
    folder.ok(&dwt(
        "c.npy -o back.npy --wavelet haar --levels 1 --inverse",
    ));
    assert_eq!(folder.load::<i32>("back.npy"), row.into_dyn());
}

#[test]
fn a_round_trip_through_files_returns_the_image() {
    let folder = Folder::new();
    let grey = |x: u32, y: u32| image::Luma([(x * x * 7 + y * 31) as u8]);
    image::GrayImage::from_fn(37, 22, grey)
        .save(folder.path("in.png"))
        .unwrap();
    for (wavelet, format) in [("cdf53", "npy"), ("haar", "tif"), ("cdf97", "npy")] {
        let options = format!("--wavelet {wavelet} --levels 3 --origin 117,2");
        folder.ok(&dwt(&format!("in.png -o c.{format} {options}")));
        folder.ok(&dwt(&format!(
            "c.{format} -o out.png {options} --inverse --round"
        )));
        assert_eq!(
            pixels(&folder, "out.png"),
            pixels(&folder, "in.png"),
            "{wavelet}"
        );
    }
}

#[test]
fn a_colour_picture_keeps_its_colour() {
    let folder = Folder::new();
    let colour = |x: u32, y: u32| image::Rgb([x * 7, y * 11, x * y].map(|value| value as u8));
    let picture = image::RgbImage::from_fn(37, 22, colour);
    picture.save(folder.path("in.png")).unwrap();
    for (wavelet, format) in [("cdf53", "npy"), ("sym4", "tif")] {
        let options = format!("--wavelet {wavelet} --levels 2");
        folder.ok(&dwt(&format!(
            "in.png -o c.{format} {options} --preview p.png"
        )));
        folder.ok(&dwt(&format!(
            "c.{format} -o out.png {options} --inverse --round"
        )));
        assert_eq!(
            image::open(folder.path("out.png")).unwrap().into_rgb8(),
            picture
        );
    }
    folder.ok(&dwt("in.png -o c.npy --wavelet haar --levels 1 --grey"));
    assert_eq!(folder.load::<i32>("c.npy").shape(), [22, 37]);
}

#[test]
fn denoising_keeps_a_pictures_type_colour_and_alpha() {
    let folder = Folder::new();
    let truth = |x: u32, y: u32| [x * 500, y * 500, 65535];
    let noise =
        |seed: u32| ((seed.wrapping_mul(2654435761) >> 8).wrapping_pow(2) >> 20) as i32 - 2048;
    let noisy = image::ImageBuffer::from_fn(120, 90, |x, y| {
        let [r, g, b] =
            [0, 1, 2].map(|c| truth(x, y)[c] as i32 + noise((y * 120 + x) * 3 + c as u32));
        image::Rgba([r, g, b, noise(x) + 9000].map(|value| value.clamp(0, 65535) as u16))
    });
    noisy.save(folder.path("in.png")).unwrap();
    folder.ok(&["denoise", "in.png", "-o", "out.png", "--levels", "3"]);
    let image::DynamicImage::ImageRgba16(clean) = image::open(folder.path("out.png")).unwrap()
    else {
        panic!("the type changed");
    };
    let error = |picture: &image::ImageBuffer<image::Rgba<u16>, Vec<u16>>| -> u32 {
        let of_pixel = |(x, y, pixel): (u32, u32, &image::Rgba<u16>)| {
            (0..3)
                .map(|c| truth(x, y)[c].abs_diff(pixel[c].into()))
                .sum::<u32>()
        };
        picture.enumerate_pixels().map(of_pixel).sum()
    };
    assert!(
        error(&clean) < error(&noisy) * 4 / 5,
        "{} of {}",
        error(&clean),
        error(&noisy)
    );
    assert!(
        clean
            .pixels()
            .zip(noisy.pixels())
            .all(|(a, b)| a[3] == b[3])
    );
    folder.fails(
        &["denoise", "in.png", "-o", "out.png", "--wavelet", "haar"],
        "db1",
    );
}

#[test]
fn an_array_of_three_dimensions_names_its_axes() {
    let folder = Folder::new();
    folder.save(
        "in.npy",
        &Array3::from_shape_fn((2, 1, 2), |(z, _, x)| (z * 10 + x) as u8),
    );
    let words = "in.npy -o c.npy --wavelet haar --levels 1";
    folder.fails(&dwt(words), "name the 1 to 3 axes");
    folder.ok(&dwt(&format!("{words} --axes -3")));
    assert_eq!(
        folder.load::<i32>("c.npy"),
        array![[[5, 6]], [[10, 10]]].into_dyn()
    );
    folder.ok(&dwt(
        "c.npy -o out.npy --wavelet haar --levels 1 --axes 0 --inverse --soft 8",
    ));
    assert_eq!(
        folder.load::<i32>("out.npy"),
        array![[[4, 5]], [[6, 7]]].into_dyn()
    );
}

#[test]
fn i16_widens_unless_it_is_asked_for() {
    let folder = Folder::new();
    folder.save("in.npy", &array![-20000i16, 20000]);
    folder.ok(&dwt("in.npy -o c.npy --wavelet haar --levels 1"));
    assert_eq!(folder.load::<i32>("c.npy"), array![0, 40000].into_dyn());
    folder.ok(&dwt(
        "in.npy -o c.npy --wavelet haar --levels 0 --dtype i16",
    ));
    assert_eq!(
        folder.load::<i16>("c.npy"),
        array![-20000, 20000].into_dyn()
    );
}

#[test]
fn the_inverse_can_stop_at_a_reduced_resolution() {
    let folder = Folder::new();
    folder.save("in.npy", &array![2i16, 4, 10, 20]);
    folder.ok(&dwt("in.npy -o c.npy --wavelet haar --levels 2"));
    folder.ok(&dwt(
        "c.npy -o out.npy --wavelet haar --levels 2 --inverse --reduce 1",
    ));
    assert_eq!(folder.load::<i32>("out.npy"), array![3, 15].into_dyn());
}

#[test]
fn other_pixel_types_are_converted_without_loss() {
    let folder = Folder::new();
    let copy = |wavelet: &str| format!("in.npy -o c.npy --levels 0 --wavelet {wavelet}");
    folder.save("in.npy", &array![[-1i16, i16::MAX]]);
    folder.ok(&dwt(&copy("cdf97")));
    assert_eq!(
        folder.load::<f32>("c.npy"),
        array![[-1.0, 32767.0]].into_dyn()
    );

    folder.save("in.npy", &array![[-1i64, i32::MAX.into()]]);
    folder.ok(&dwt(&copy("cdf97")));
    assert_eq!(
        folder.load::<f64>("c.npy"),
        array![[-1.0, 2147483647.0]].into_dyn()
    );
    folder.ok(&dwt(&copy("cdf53")));
    assert_eq!(
        folder.load::<i32>("c.npy"),
        array![[-1, i32::MAX]].into_dyn()
    );

    // Enough pixels for several tasks, of which the first that fails is named.
    let too_large = |(y, x)| u32::from(y >= 300 && x >= 7) << 31;
    folder.save("in.npy", &Array2::from_shape_fn((600, 256), too_large));
    folder.fails(&dwt(&copy("cdf53")), "[300, 7] is 2147483648");
}

#[test]
fn the_preview_stretches_each_band_by_itself() {
    let folder = Folder::new();
    folder.save("c.npy", &array![[1000, 3000, -2, 1], [0, 0, 500, -250]]);
    folder.ok(&dwt(
        "c.npy -o out.npy --wavelet cdf53 --levels 1 --inverse --preview p.png",
    ));
    let greys = image::open(folder.path("p.png")).unwrap().into_luma8();
    assert_eq!(greys.into_raw(), [0, 255, 0, 192, 128, 128, 255, 64]);
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let folder = Folder::new();
    folder.save("f.npy", &Array2::from_elem((4, 4), 0.5f32));
    folder.save("u.npy", &Array2::<u8>::ones((4, 4)));
    for (words, cause) in [
        ("f.npy --wavelet cdf53 --levels 1", "pixels, not f32"),
        (
            "u.npy --wavelet cdf53 --levels 1 --inverse",
            "coefficients, not u8",
        ),
        (
            "u.npy --wavelet db44 --levels 1",
            "choose one of cdf53, cdf97, haar, db1",
        ),
        ("u.npy --wavelet haar --levels 33", "the limit is 32"),
        ("u.npy --wavelet haar --levels 1 --origin 3", "expected X,Y"),
        ("u.npy --wavelet haar --levels 1 --reduce 1", "--inverse"),
        (
            "f.npy --wavelet cdf97 --levels 1 --inverse --reduce 2",
            "no level 2",
        ),
        (
            "f.npy --wavelet cdf97 --levels 1",
            "PNG holds whole numbers",
        ),
    ] {
        folder.fails(&dwt(&format!("{words} -o out.png")), cause);
    }
}

#[test]
fn denoising_leaves_gaps_where_they_are_and_out_of_their_neighbours() {
    let folder = Folder::new();
    let noisy = Array2::from_shape_fn((64, 64), |(y, x)| match (y, x) {
        (30..34, _) => -1,
        (9, 9) => -2,
        _ => 990 + (((y * 64 + x) as u32).wrapping_mul(2654435761) >> 16) as i32 % 21,
    });
    folder.cbf("in.cbf", &noisy, "# Detector: PILATUS 6M");
    folder.ok(&[
        "denoise",
        "in.cbf",
        "-o",
        "out.npy",
        "--sigma=20",
        "--levels=3",
    ]);
    for (&clean, &noisy) in folder.load::<i32>("out.npy").iter().zip(&noisy) {
        match noisy {
            ..0 => assert_eq!(clean, noisy),
            _ => assert!((clean - 1000).abs() <= 5, "{noisy} became {clean}"),
        }
    }
}
