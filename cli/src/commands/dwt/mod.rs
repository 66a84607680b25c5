//! `isokern dwt`

mod preview;

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use isokern::dwt::{DwtOptions, Shrink, Wavelet};
use isokern::{AnyArray, ElementType};

use super::arguments::COLOUR_AXES;
use crate::Context;
use crate::files::{self, Output, Written};

#[derive(clap::Args)]
pub struct Args {
    /// The image, or the coefficients: .npy, CBF, PNG, TIFF or JPEG
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The coefficients, or the image: .npy, .tif or .png
    #[arg(short, long, value_name = "OUT", value_parser = Output::parser(files::ARRAY))]
    output: Output,
    /// cdf53 or haar, which are exactly reversible; or, in floats, cdf97, db1 to db8, sym4 to sym8,
    /// coif1, coif2, bior2.2 or bior4.4
    #[arg(long, value_name = "NAME")]
    wavelet: Wavelet,
    /// How many times to halve the image, at most 32
    #[arg(long, value_name = "N")]
    levels: usize,
    /// The coordinates of the first pixel
    #[arg(long, value_name = "X,Y", default_value = "0,0", value_parser = parse_origin)]
    origin: (u64, u64),
    /// The one to three axes to transform, such as 1,2 for a stack [default: rows and columns]
    #[arg(
        long,
        value_name = "A,B",
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    axes: Option<Vec<isize>>,
    /// Make a colour picture grey first
    #[arg(long, conflicts_with = "inverse")]
    grey: bool,
    /// The coefficients' type: i16, i32, f32 or f64 [default: one that holds the pixels]
    #[arg(long, value_name = "TYPE", value_parser = parse_dtype, conflicts_with = "inverse")]
    dtype: Option<ElementType>,
    /// Let integer coefficients that overflow wrap round, which the inverse undoes
    #[arg(long, conflicts_with = "inverse")]
    wrap: bool,
    /// Rebuild the image from coefficients that were made with the same options
    #[arg(long)]
    inverse: bool,
    /// Stop the inverse at the image halved N times
    #[arg(long, value_name = "N", default_value = "0", requires = "inverse")]
    reduce: usize,
    /// Have the inverse move every detail towards zero by T
    #[arg(long, value_name = "T", requires = "inverse", conflicts_with = "hard")]
    soft: Option<f64>,
    /// Have the inverse drop every detail below T
    #[arg(long, value_name = "T", requires = "inverse")]
    hard: Option<f64>,
    /// Round a float result to whole numbers, as PNG needs
    #[arg(long)]
    round: bool,
    /// Draw the coefficients, with each band's contrast stretched
    #[arg(long, value_name = "OUT.png", value_parser = Output::parser(&["png"]))]
    preview: Option<Output>,
}

pub fn run(args: Args, context: &Context) -> Result<()> {
    let device = context.device()?;
    let read = if args.grey {
        files::read
    } else {
        files::read_colour
    };
    let file = read(&device, &args.input)?;
    let (input, mut colour) = (file.array, file.colour);
    // A .npy file does not say that its coefficients are a colour picture's.
    colour |= args.inverse && args.axes.is_none() && has_channels(input.shape());
    let (x, y) = args.origin;
    let mut options = DwtOptions::default()
        .levels(args.levels)
        .origin(x, y)
        .checked(!args.wrap);
    if let Some(axes) = args.axes.clone().or(colour.then(|| COLOUR_AXES.into())) {
        options = options.axes(axes);
    }
    let in_input = || files::name(&args.input);
    let (source, wavelet) = (input.source(), &args.wavelet);
    let made = if args.inverse {
        let shrink = args.soft.map(Shrink::soft).or(args.hard.map(Shrink::hard));
        device.idwt_any(
            source,
            wavelet,
            &options,
            args.reduce,
            shrink.as_ref(),
            None,
        )
    } else {
        device.dwt_any(source, wavelet, &options, args.dtype, None)
    };
    let mut result = made
        .with_context(in_input)?
        .expect("no output was given")
        .into_array()?;
    match &mut result {
        AnyArray::F32(array) if args.round => array.mapv_inplace(f32::round),
        AnyArray::F64(array) if args.round => array.mapv_inplace(f64::round),
        _ => {}
    }
    let coefficients = if args.inverse {
        input.any()
    } else {
        result.view()
    };
    let preview = args
        .preview
        .as_ref()
        .map(|_| preview::draw(coefficients, &options, colour));
    let preview = preview.transpose()?;
    let written = write(&args.output, &result, colour)?;
    if let Some((output, picture)) = args.preview.iter().zip(preview).next() {
        write(output, &picture.into(), colour)?;
    }
    context.print(&written)
}

/// Whether an array has the shape of an RGB or RGBA picture.
fn has_channels(shape: &[usize]) -> bool {
    matches!(shape, [_, _, 3 | 4])
}

/// Writes an array, in colour if it came in colour or can only be a colour PNG.
fn write(output: &Output, array: &AnyArray, colour: bool) -> Result<Written> {
    let is_png = output
        .extension()
        .is_some_and(|end| end.eq_ignore_ascii_case("png"));
    if colour || (is_png && has_channels(array.shape())) {
        output.write_colour(array)
    } else {
        output.write_array(array)
    }
}

fn parse_dtype(name: &str) -> Result<ElementType> {
    let types = [
        ElementType::I16,
        ElementType::I32,
        ElementType::F32,
        ElementType::F64,
    ];
    let found = types.into_iter().find(|element| element.name() == name);
    found.context("expected i16, i32, f32 or f64")
}

fn parse_origin(text: &str) -> Result<(u64, u64)> {
    let parse = |(x, y): (&str, &str)| Some((x.trim().parse().ok()?, y.trim().parse().ok()?));
    (text.split_once(',').and_then(parse)).context("expected X,Y, each 0 or more, such as 117,0")
}
