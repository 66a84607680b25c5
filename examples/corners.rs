//! Tops up a tracker's points on each frame of a video, away from those that it still follows.
//!
//! Run it with `cargo run --release --example corners [DEVICE]`.

use isokern::corners::{Corner, CornerOptions, RefineOptions};
use isokern::ndarray::s;
use isokern_conformance::corners::inputs::scene;

const HEIGHT: usize = 480;
const WIDTH: usize = 640;
const FRAMES: usize = 5;
/// The pixels by which the camera pans between frames.
const PAN: usize = 60;
const POINTS: usize = 200;

fn main() -> isokern::Result<()> {
    let device = isokern::open(std::env::args().nth(1).as_deref().unwrap_or("auto"))?;
    println!("on {}", device.info().name);

    let panorama = scene((HEIGHT, WIDTH + FRAMES * PAN), 1);
    let (mut tracked, mut corners) = (Vec::<[f32; 2]>::new(), Vec::new());
    for number in 0..FRAMES {
        let frame = panorama.slice(s![.., number * PAN..number * PAN + WIDTH]);

        // A real tracker would follow each point by optical flow.
        tracked.retain_mut(|[x, _]| {
            *x -= PAN as f32;
            *x >= 0.0
        });
        let kept = tracked.len();
        if kept < POINTS {
            let options = CornerOptions::default()
                .max_corners(POINTS - kept)
                .existing(&tracked);
            device.corners_into(&frame, &options, &mut corners)?;
            tracked.extend(corners.iter().map(Corner::point));
            device.refine_corners(&frame, &RefineOptions::default(), &mut tracked[kept..])?;
        }
        println!(
            "frame {number}: kept {kept} points and added {}",
            tracked.len() - kept
        );
    }
    Ok(())
}
