//! Corners and wavelets.

use std::path::Path;

use isokern::ndarray::{Array2, Array3};
use isokern::{Error, Result};
use isokern_conformance::corners::inputs::{chessboard, noise, scene};
use isokern_conformance::dwt::inputs::image;
use isokern_conformance::generate::mask;

use super::{FULL_HD, LARGE, List, MEDIUM, SMALL, UHD, frames};
use crate::{Call, Problem};

fn on_photo(call: Call, path: &Path) -> Result<Problem> {
    let photo = image::open(path)
        .map_err(|error| Error::Invalid(format!("{}: {error}", path.display())))?;
    let photo = photo.into_luma8();
    let shape = (photo.height() as usize, photo.width() as usize);
    let photo = Array2::from_shape_vec(shape, photo.into_raw()).expect("a pixel each");
    Ok(Problem::new(call, photo))
}

pub(super) fn corners(list: &mut List<'_>) {
    const fn call(limit: usize, block: usize, harris: bool) -> Call {
        Call::Corners {
            limit,
            distance: 10.0,
            block,
            harris,
            color: false,
            cells: 0,
        }
    }
    const USUAL: Call = call(1000, 3, false);
    fn spread(color: bool, cells: usize) -> Call {
        Call::Corners {
            limit: 1000,
            distance: 10.0,
            block: 3,
            harris: false,
            color,
            cells,
        }
    }
    list.sample("corners u8, eagle.png", "images/eagle.png", |path| {
        on_photo(USUAL, path)
    });
    list.sample(
        "corners u8, 5×5 cells, eagle.png",
        "images/eagle.png",
        |path| on_photo(spread(false, 5), path),
    );
    list.on("corners u8", (480, 640), USUAL, scene);
    list.on("corners u8", UHD, USUAL, scene).headline = true;
    list.on("corners u8, noise", FULL_HD, USUAL, noise);
    list.on(
        "corners u8, chessboard, no limit",
        FULL_HD,
        call(0, 3, false),
        |shape, _| chessboard(shape, 4),
    );
    list.add("corners u8, mask", FULL_HD, |shape, seed| {
        Ok(Problem::new(USUAL, scene(shape, seed)).and(mask(shape, 0.5, seed)))
    });
    list.on("corners u8, block 7", FULL_HD, call(1000, 7, false), scene);
    list.on("corners u8, Harris", FULL_HD, call(1000, 3, true), scene);
    list.on("corners u16", FULL_HD, USUAL, |shape, seed| {
        scene(shape, seed).mapv(|grey| u16::from(grey) * 257)
    });
    list.on("corners f32", FULL_HD, USUAL, |shape, seed| {
        scene(shape, seed).mapv(f32::from)
    });
    list.on("corners u8", FULL_HD, USUAL, scene);
    list.on("corners u8, 5×5 cells", FULL_HD, spread(false, 5), scene);
    list.add("corners u8, colour", FULL_HD, move |shape, seed| {
        let grey = scene(shape, seed);
        let colour = Array3::from_shape_fn((shape.0, shape.1, 3), |(y, x, channel)| {
            grey[[y, x]].saturating_add(9 * channel as u8)
        });
        Ok(Problem::new(spread(true, 0), colour))
    });
    list.add("corners u8, 64 frames", (480, 640), |shape, seed| {
        Ok(Problem::new(USUAL, frames(64, shape, seed, scene)))
    });
    list.on(
        "corner_response u8, block 63",
        FULL_HD,
        Call::CornerResponse { block: 63 },
        scene,
    );
}

pub(super) fn dwt(list: &mut List<'_>) {
    for (name, inverse) in [("dwt", false), ("idwt", true)] {
        let call = move |wavelet, levels, axes| Call::Dwt {
            wavelet,
            levels,
            axes,
            inverse,
        };
        for shape in [MEDIUM, (512, 512)] {
            list.on(
                &format!("{name} 9/7 f32"),
                shape,
                call("cdf97", 5, 2),
                image::<f32>,
            )
            .headline = shape == MEDIUM && !inverse;
            list.on(
                &format!("{name} 5/3 i32"),
                shape,
                call("cdf53", 5, 2),
                image::<i32>,
            );
        }
        for shape in [LARGE, (4093, 4099), (1, 1 << 24), (1 << 24, 1)] {
            list.on(
                &format!("{name} 9/7 f32"),
                shape,
                call("cdf97", 5, 2),
                image::<f32>,
            );
        }
        list.on(
            &format!("{name} db4 f32"),
            MEDIUM,
            call("db4", 5, 2),
            image::<f32>,
        );
        list.add(
            &format!("{name} db4 f32, a cube of side"),
            SMALL,
            move |shape, seed| {
                Ok(Problem::new(
                    call("db4", 3, 3),
                    frames(shape.0, shape, seed, image::<f32>),
                ))
            },
        );
        list.add(
            &format!("{name} 9/7 f32, 256 frames"),
            SMALL,
            move |shape, seed| {
                Ok(Problem::new(
                    call("cdf97", 3, 2),
                    frames(256, shape, seed, image::<f32>),
                ))
            },
        );
    }
    let denoise = Call::Denoise {
        wavelet: "db2",
        levels: 4,
    };
    list.on("denoise db2 f32", (512, 512), denoise, |shape, seed| {
        (scene(shape, seed).mapv(f32::from) + noise(shape, seed).mapv(f32::from) / 8.0) / 288.0
    });
}
