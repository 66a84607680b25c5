//! `isokern corners`

use std::fmt::{self, Display};
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use isokern::corners::{CornerOptions, Gradient, RefineOptions, ResponseOptions};
use isokern::ndarray::{ArrayD, ArrayRefD, CowArray, IxDyn};
use isokern::{Device, Element, ElementType, with_element};
use serde::Serialize;

use crate::files::{self, Array, Output};
use crate::{Context, convert};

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
    let mask = files::read_mask(&device, args.mask.as_deref())?;
    let found = match image.element() {
        ElementType::U8 => find(&device, &image.view::<u8>(), mask, &args),
        ElementType::U16 => find(&device, &image.view::<u16>(), mask, &args),
        _ => find(&device, &to_f32(&image)?, mask, &args),
    };
    let found = found.with_context(|| files::name(&args.image))?;
    if let Some(output) = &args.draw {
        let points = found.0.iter().map(|corner| [corner.x, corner.y]);
        draw::write(output, &to_f32(&image)?, points)?;
    }
    context.print(&found)
}

fn find<T: Element>(
    device: &Device,
    image: &ArrayRefD<T>,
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
fn to_f32(image: &Array) -> Result<CowArray<'_, f32, IxDyn>> {
    Ok(match image.element() {
        ElementType::F32 => image.view().into(),
        other => with_element!(other, T => convert::rounded(&image.view::<T>())?.into()),
    })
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
