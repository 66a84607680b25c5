//! `isokern corners`

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use isokern::corners::{Color, CornerOptions, Found, Gradient, RefineOptions, ResponseOptions};
use isokern::ndarray::ArrayD;
use isokern::{Conversion, Device, ElementType};

use super::arguments::parse_shape;
use super::gaps::Gaps;
use crate::Context;
use crate::files::{self, Output};
use table::{Point, Table};

mod draw;

pub mod peaks;
mod table;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Args {
    /// Images, or stacks of them: PNG, TIFF, JPEG, .npy or CBF
    #[arg(value_name = "IMAGE", required = true)]
    images: Vec<PathBuf>,
    /// Keep the strongest N; 0 keeps all
    #[arg(long, value_name = "N", default_value_t = CornerOptions::default().max_corners)]
    max: usize,
    /// The fraction of the strongest response that a corner must exceed
    #[arg(long, value_name = "Q", default_value_t = CornerOptions::default().quality)]
    quality: f64,
    /// The least distance between corners, in pixels
    #[arg(long, value_name = "D", default_value_t = CornerOptions::default().min_distance)]
    min_distance: f64,
    /// Cut the image into cells, each with its own threshold
    #[arg(long, value_name = "ROWSxCOLUMNS", default_value = "1x1", value_parser = parse_shape)]
    cells: (usize, usize),
    /// Fill each cell up to N points, existing ones included; 0 is no limit
    #[arg(long, value_name = "N", default_value_t = 0)]
    per_cell: usize,
    /// Keep away from these points: this command's CSV, or an array with rows of x and y
    #[arg(long, value_name = "FILE")]
    existing: Option<PathBuf>,
    /// Take an array's last axis for channels in this order: rgb or bgr. Pictures say so themselves
    #[arg(long, value_name = "ORDER")]
    color: Option<Color>,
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
    ensure!(
        args.draw.is_none() || args.images.len() == 1,
        "--draw takes one image, not {}",
        args.images.len()
    );
    let device = context.device()?;
    let mask = files::read_mask(&device, args.mask.as_deref())?;
    let existing = args
        .existing
        .as_deref()
        .map(|path| read_points(&device, path));
    let existing = existing.transpose()?.unwrap_or_default();
    let response = ResponseOptions::default()
        .block(args.block)
        .gradient(args.gradient)
        .harris(args.harris.then_some(ResponseOptions::HARRIS_K));
    let options = CornerOptions::default()
        .max_corners(args.max)
        .quality(args.quality)
        .min_distance(args.min_distance)
        .cells(args.cells.0, args.cells.1)
        .per_cell(args.per_cell)
        .existing(&existing)
        .response(response);
    let options = mask.iter().fold(options, CornerOptions::mask);
    let table = Table::of(context, &args.images, &|path| {
        let picture = files::read_colour(&device, path)?;
        let color = if picture.colour {
            Some(Color::Rgb)
        } else {
            args.color
        };
        let valid = picture.header.valid_for(picture.array.element());
        let (mut image, mut clear) = (picture.array, None);
        if let Some(gaps) = Gaps::of(&device, &image, &valid, color.is_some())? {
            let far = gaps.out_of_reach(&response, color.is_some());
            (image, clear) = (gaps.filled, within(far, mask.as_ref()));
        }
        let options = clear
            .iter()
            .fold(options.clone().color(color), CornerOptions::mask);
        find(&device, &image, &options, &args).with_context(|| files::name(path))
    })?;
    context.print(&table)
}

/// Narrows `clear` to the user's mask. `None` if that has a wrong shape, which the call then names.
fn within(mut clear: ArrayD<u8>, mask: Option<&ArrayD<u8>>) -> Option<ArrayD<u8>> {
    if let Some(mask) = mask {
        let frame = &clear.shape()[clear.ndim().saturating_sub(2)..];
        if mask.shape() != frame && mask.shape() != clear.shape() {
            return None;
        }
        clear.zip_mut_with(mask, |clear, &flag| *clear &= u8::from(flag != 0));
    }
    Some(clear)
}

/// Whether the array is a batch, and the points of each frame.
fn find(
    device: &Device,
    image: &files::Array,
    options: &CornerOptions<'_>,
    args: &Args,
) -> Result<(bool, Vec<Vec<Point>>)> {
    let found = device.corners_any(image.source(), options)?;
    let (is_batch, mut frames) = (matches!(found, Found::Batch(_)), Vec::new());
    for (index, corners) in found.into_frames().into_iter().enumerate() {
        let frame = image
            .any()
            .frame(2 + usize::from(options.color.is_some()), index);
        let mut points: Vec<_> = corners.iter().map(|corner| corner.point()).collect();
        if args.subpixel {
            let options = RefineOptions::default().color(options.color);
            device.refine_corners_any(frame.clone().into(), &options, &mut points)?;
        }
        if let Some(output) = &args.draw {
            ensure!(
                !is_batch,
                "--draw takes one image, not a stack of shape {:?}",
                image.shape()
            );
            draw::write(output, frame, points.iter().copied())?;
        }
        let points = points.into_iter().zip(corners);
        frames.push(
            points
                .map(|(at, corner)| (at, corner.score.into()))
                .collect(),
        );
    }
    Ok((is_batch, frames))
}

/// Reads `[x, y]` points from the first two columns of a CSV file or of an array.
fn read_points(device: &Device, path: &Path) -> Result<Vec<[f32; 2]>> {
    if path
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("csv"))
    {
        let text = std::fs::read_to_string(path).with_context(|| files::name(path))?;
        let point = |line: &str| {
            let mut numbers = line.split(',').map(|number| number.trim().parse().ok());
            let point = numbers.next().flatten().zip(numbers.next().flatten());
            point
                .map(Into::into)
                .with_context(|| format!("{}: {line:?} does not start with x,y", files::name(path)))
        };
        let lines = text
            .lines()
            .filter(|line| !(line.is_empty() || line.starts_with("x,y")));
        return lines.map(point).collect();
    }
    let array = files::read(device, path)?.array;
    let ([_, 2 | 3] | [_, 1, 2]) = array.shape() else {
        let (name, shape) = (files::name(path), array.shape());
        bail!("{name}: points are rows of x and y, not an array of shape {shape:?}");
    };
    let floats = device.convert(array.source(), ElementType::F32, Conversion::Nearest)?;
    let floats = floats.view().expect("it is on the host").typed::<f32>()?;
    Ok(floats
        .rows()
        .into_iter()
        .map(|row| [row[0], row[1]])
        .collect())
}
