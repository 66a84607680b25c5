//! `isokern dwt`

mod preview;

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use isokern::dwt::{DwtOptions, Wavelet};
use isokern::ndarray::ArrayRefD;
use isokern::{AnyArray, Device, Element, ElementType, with_element};

use crate::files::{self, Array, Output};
use crate::{Context, convert};

#[derive(clap::Args)]
pub struct Args {
    /// The image, or the coefficients: .npy, CBF, PNG, TIFF or JPEG
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The coefficients, or the image: .npy, .tif or .png
    #[arg(short, long, value_name = "OUT", value_parser = Output::parser(files::ARRAY))]
    output: Output,
    /// cdf53 or haar, which are exactly reversible, or cdf97, which works in floats
    #[arg(long, value_name = "NAME")]
    wavelet: Wavelet,
    /// How many times to halve the image, at most 32
    #[arg(long, value_name = "N")]
    levels: usize,
    /// The coordinates of the first pixel
    #[arg(long, value_name = "X,Y", default_value = "0,0", value_parser = parse_origin)]
    origin: (u64, u64),
    /// Rebuild the image from coefficients that were made with the same options
    #[arg(long)]
    inverse: bool,
    /// Stop the inverse at the image halved N times
    #[arg(long, value_name = "N", default_value = "0", requires = "inverse")]
    reduce: usize,
    /// Round a float result to whole numbers, as PNG needs
    #[arg(long)]
    round: bool,
    /// Draw the coefficients, with each band's contrast stretched
    #[arg(long, value_name = "OUT.png", value_parser = Output::parser(&["png"]))]
    preview: Option<Output>,
}

pub fn run(args: Args, context: &Context) -> Result<()> {
    let device = context.device()?;
    let (x, y) = args.origin;
    let options = DwtOptions::default().levels(args.levels).origin(x, y);
    let mut input = files::read(&device, &args.input)?.array;
    let in_input = || files::name(&args.input);
    if !args.inverse {
        input = suited(input, &args.wavelet).with_context(in_input)?;
    }
    let mut result =
        with_element!(input.element(), T => transform(&device, &input.view::<T>(), &options, &args))
            .with_context(in_input)?;
    match &mut result {
        AnyArray::F32(array) if args.round => array.mapv_inplace(f32::round),
        AnyArray::F64(array) if args.round => array.mapv_inplace(f64::round),
        _ => {}
    }
    let written = args.output.write_array(&result)?;
    if let Some(output) = &args.preview {
        let coefficients = if args.inverse {
            input
        } else {
            Array::Owned(result)
        };
        output.write_array(&preview::draw(&coefficients, &options)?.into())?;
    }
    context.print(&written)
}

/// Converts pixels of a type that the wavelet does not take, such as a CBF frame's for CDF 9/7.
fn suited(pixels: Array, wavelet: &Wavelet) -> Result<Array> {
    const RULE: &str = "an integer wavelet works in i32";

    let element = pixels.element();
    let takes = |element| wavelet.coefficient_type(element).is_ok();
    let in_floats = takes(ElementType::F32);
    if takes(element) || (element.is_float() && !in_floats) {
        return Ok(pixels);
    }
    let converted = with_element!(element, T => match (in_floats, &pixels.view::<T>()) {
        (false, pixels) => convert::exactly::<T, i32>(pixels, RULE)?.into(),
        (true, pixels) if size_of::<T>() <= 2 => convert::rounded::<T, f32>(pixels)?.into(),
        (true, pixels) => convert::rounded::<T, f64>(pixels)?.into(),
    });
    Ok(Array::Owned(converted))
}

fn transform<T: Element>(
    device: &Device,
    input: &ArrayRefD<T>,
    options: &DwtOptions,
    args: &Args,
) -> Result<AnyArray> {
    let wavelet = &args.wavelet;
    if args.inverse {
        let image = device.idwt_reduced(input, wavelet, options, args.reduce)?;
        return Ok(image.into_array()?.into());
    }
    with_element!(wavelet.coefficient_type(T::TYPE)?, C in [I32, F32] => {
        Ok(device.dwt::<C, _>(input, wavelet, options)?.into_array()?.into())
    }, else Ok(device.dwt::<T, _>(input, wavelet, options)?.into_array()?.into()))
}

fn parse_origin(text: &str) -> Result<(u64, u64)> {
    let parse = |(x, y): (&str, &str)| Some((x.trim().parse().ok()?, y.trim().parse().ok()?));
    (text.split_once(',').and_then(parse)).context("expected X,Y, each 0 or more, such as 117,0")
}
