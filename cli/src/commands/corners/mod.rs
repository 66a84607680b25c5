//! `isokern corners`

use std::fmt::{self, Display};
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use isokern::corners::{CornerOptions, Gradient, RefineOptions, ResponseOptions};
use isokern::ndarray::ArrayD;
use isokern::reduce::Number;
use isokern::{AnyArray, Device, Element, with_array};
use serde::Serialize;

use crate::Context;
use crate::files::{self, Output};

mod draw;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Args {
    /// An image: PNG, TIFF, JPEG, .npy or CBF
    #[arg(value_name = "IMAGE")]
    image: PathBuf,
    /// Keep the strongest N; 0 keeps all
    #[arg(long, value_name = "N", default_value_t = CornerOptions::default().max_corners)]
    max: usize,
    /// The fraction of the strongest response that a corner must exceed
    #[arg(long, value_name = "Q", default_value_t = CornerOptions::default().quality)]
    quality: f64,
    /// The least distance between corners, in pixels
    #[arg(long, value_name = "D", default_value_t = CornerOptions::default().min_distance)]
    min_distance: f64,
    /// The side of the window that gradients are summed over
    #[arg(long, value_name = "B", default_value_t = ResponseOptions::default().block)]
    block: usize,
    /// The gradient filter: Sobel's of size 1, 3, 5 or 7, or scharr
    #[arg(long, value_name = "G", default_value = "3")]
    gradient: Gradient,
    /// Score by Harris's measure, with k = 0.04, rather than by the minimum eigenvalue
    #[arg(long)]
    harris: bool,
    /// Look only where this array is not zero
    #[arg(long, value_name = "FILE")]
    mask: Option<PathBuf>,
    /// Refine the positions to a fraction of a pixel
    #[arg(long)]
    subpixel: bool,
    /// Write the image with the corners marked
    #[arg(long, value_name = "OUT.png", value_parser = Output::parser(&["png"]))]
    draw: Option<Output>,
}

pub fn run(args: Args, context: &Context) -> Result<()> {
    let device = context.device()?;
    let image = files::read(&device, &args.image)?.array;
    let mask = (args
        .mask
        .as_ref()
        .map(|path| files::read_mask(&device, path)))
    .transpose()?;
    let found = match &image {
        AnyArray::U8(image) => find(&device, image, mask, &args),
        AnyArray::U16(image) => find(&device, image, mask, &args),
        other => find(
            &device,
            &with_array!(other, other => to_f32(other)),
            mask,
            &args,
        ),
    };
    let found = found.with_context(|| files::name(&args.image))?;
    if let Some(output) = &args.draw {
        let image = with_array!(&image, image => to_f32(image));
        let points = found.0.iter().map(|corner| [corner.x, corner.y]);
        draw::write(output, &image.into_dimensionality()?, points)?;
    }
    context.print(&found)
}

fn find<T: Element>(
    device: &Device,
    image: &ArrayD<T>,
    mask: Option<ArrayD<u8>>,
    args: &Args,
) -> Result<Found> {
    let response = ResponseOptions::default()
        .block(args.block)
        .gradient(args.gradient)
        .harris(args.harris.then_some(ResponseOptions::HARRIS_K));
    let mut options = CornerOptions::default()
        .max_corners(args.max)
        .quality(args.quality)
        .min_distance(args.min_distance)
        .response(response);
    if let Some(mask) = &mask {
        options = options.mask(mask);
    }
    let corners = device.corners(image, &options)?;
    let mut points: Vec<_> = corners.iter().map(|corner| corner.point()).collect();
    if args.subpixel {
        device.refine_corners(image, &RefineOptions::default(), &mut points)?;
    }
    let rows = points.iter().zip(corners);
    Ok(Found(
        rows.map(|(&[x, y], corner)| Row {
            x,
            y,
            score: corner.score,
        })
        .collect(),
    ))
}

/// Rounds each pixel to the nearest `f32`.
fn to_f32<T: Element + Into<Number>>(image: &ArrayD<T>) -> ArrayD<f32> {
    image.mapv(|pixel| pixel.into().to_f64() as f32)
}

/// Prints as CSV.
#[derive(Serialize)]
struct Found(Vec<Row>);

#[derive(Serialize)]
struct Row {
    #[serde(serialize_with = "coordinate")]
    x: f32,
    #[serde(serialize_with = "coordinate")]
    y: f32,
    score: f32,
}

/// A whole coordinate stays an integer in JSON, so that it can index an array.
fn coordinate<S: serde::Serializer>(&at: &f32, serializer: S) -> Result<S::Ok, S::Error> {
    if at.fract() == 0.0 {
        serializer.serialize_u32(at as u32)
    } else {
        serializer.serialize_f32(at)
    }
}

impl Display for Found {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "x,y,score")?;
        (self.0.iter()).try_for_each(|Row { x, y, score }| write!(out, "\n{x},{y},{score:?}"))
    }
}
