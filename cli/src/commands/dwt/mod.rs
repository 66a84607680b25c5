//! `isokern dwt`

mod preview;

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use isokern::dwt::{DwtOptions, Wavelet};
use isokern::ndarray::ArrayD;
use isokern::{AnyArray, Device, Element, ElementType, with_array};

use crate::Context;
use crate::files::{self, Output};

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
    let input = files::read(&device, &args.input)?.array;
    let mut result = with_array!(&input, input => transform(&device, input, &options, &args))
        .with_context(|| files::name(&args.input))?;
    match &mut result {
        AnyArray::F32(array) if args.round => array.mapv_inplace(f32::round),
        AnyArray::F64(array) if args.round => array.mapv_inplace(f64::round),
        _ => {}
    }
    let written = args.output.write_array(&result)?;
    if let Some(output) = &args.preview {
        let coefficients = if args.inverse { &input } else { &result };
        output.write_array(&preview::draw(coefficients, &options)?.into())?;
    }
    context.print(&written)
}

fn transform<T: Element>(
    device: &Device,
    input: &ArrayD<T>,
    options: &DwtOptions,
    args: &Args,
) -> Result<AnyArray> {
    let wavelet = &args.wavelet;
    if args.inverse {
        let image = device.idwt_reduced(input, wavelet, options, args.reduce)?;
        return Ok(image.into_array()?.into());
    }
    Ok(match wavelet.coefficient_type(T::TYPE)? {
        ElementType::I32 => device
            .dwt::<i32, _>(input, wavelet, options)?
            .into_array()?
            .into(),
        ElementType::F32 => device
            .dwt::<f32, _>(input, wavelet, options)?
            .into_array()?
            .into(),
        _ => device
            .dwt::<T, _>(input, wavelet, options)?
            .into_array()?
            .into(),
    })
}

fn parse_origin(text: &str) -> Result<(u64, u64)> {
    let parse = |(x, y): (&str, &str)| Some((x.trim().parse().ok()?, y.trim().parse().ok()?));
    (text.split_once(',').and_then(parse)).context("expected X,Y, each 0 or more, such as 117,0")
}
