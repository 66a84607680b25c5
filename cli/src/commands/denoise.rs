//! `isokern denoise`

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use isokern::dwt::{DenoiseOptions, Wavelet};
use isokern::ndarray::{ArrayD, Axis, Zip};
use isokern::reduce::Numeric;
use isokern::valid::Valid;
use isokern::{AnyArray, AnyView, Element, with_array};

use super::arguments::COLOUR_AXES;
use super::gaps::{Gaps, ValidValues};
use crate::Context;
use crate::files::{self, Loaded, Output};

#[derive(clap::Args)]
pub struct Args {
    /// The noisy picture or array: PNG, TIFF, JPEG, .npy or CBF
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The result, in the input's type and colour: .png, .tif or .npy
    #[arg(short, long, value_name = "OUT", value_parser = Output::parser(files::ARRAY))]
    output: Output,
    /// db1 to db8, sym4 to sym8, coif1, coif2, bior2.2, bior4.4 or cdf97 [default: sym4]
    #[arg(long, value_name = "NAME")]
    wavelet: Option<Wavelet>,
    /// How many levels to shrink [default: by the image's size]
    #[arg(long, value_name = "N")]
    levels: Option<usize>,
    /// The noise's standard deviation, in the pixels' units [default: estimated]
    #[arg(long, value_name = "S", allow_negative_numbers = true)]
    sigma: Option<f64>,
    /// The one to three axes to transform, such as 0,1,2 for a volume [default: rows and columns]
    #[arg(
        long,
        value_name = "A,B",
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    axes: Option<Vec<isize>>,
}

/// Where RGBA has its opacity.
const ALPHA: usize = 3;

pub fn run(args: Args, context: &Context) -> Result<()> {
    let device = context.device()?;
    let Loaded {
        array,
        header,
        colour,
    } = files::read_colour(&device, &args.input)?;
    let mut options = DenoiseOptions::default();
    (options.levels, options.sigma) = (args.levels, args.sigma);
    if let Some(axes) = args.axes.or(colour.then(|| COLOUR_AXES.into())) {
        options = options.axes(axes);
    }
    let wavelet = args.wavelet.unwrap_or_else(DenoiseOptions::usual_wavelet);
    let valid = header.valid_for(array.element());
    let gaps = Gaps::of(&device, &array, &valid, colour)?;
    let made = device.denoise_any(
        gaps.as_ref().map_or(&array, |gaps| &gaps.filled).source(),
        &wavelet,
        &options,
        Some(array.element()),
        None,
    );
    let made = made.with_context(|| files::name(&args.input))?;
    let mut clean: AnyArray = made.expect("no output was given").into_array()?;
    if gaps.is_some() || valid != Valid::default() {
        with_array!(&mut clean, clean => restore_gaps(clean, &array.any(), &valid, gaps.as_ref())?);
    }
    if colour && array.shape().last() == Some(&(ALPHA + 1)) {
        with_array!(&mut clean, clean => restore_alpha(clean, &array.any())?);
    }
    let written = match colour {
        true => args.output.write_colour(&clean)?,
        false => args.output.write_frame(&clean, &header)?,
    };
    context.print(&written)
}

/// Puts the markers of gaps back, and keeps every other pixel from becoming one.
fn restore_gaps<T: Numeric + PartialOrd>(
    clean: &mut ArrayD<T>,
    noisy: &AnyView<'_>,
    valid: &Valid,
    gaps: Option<&Gaps>,
) -> Result<()> {
    let (limits, noisy) = (ValidValues::<T>::of(valid)?, noisy.typed::<T>()?);
    clean.zip_mut_with(&noisy, |clean, &noisy| {
        if *clean < limits.low {
            *clean = limits.low;
        } else if *clean > limits.high {
            *clean = limits.high;
        } else if !limits.contains(*clean) {
            *clean = noisy;
        }
    });
    if let Some(gaps) = gaps {
        Zip::from(clean)
            .and(&noisy)
            .and(&gaps.measured)
            .for_each(|clean, &noisy, &flag| {
                if flag == 0 {
                    *clean = noisy;
                }
            });
    }
    Ok(())
}

fn restore_alpha<T: Element>(clean: &mut ArrayD<T>, noisy: &AnyView<'_>) -> Result<()> {
    let channels = Axis(clean.ndim() - 1);
    let alpha = noisy.typed::<T>()?.index_axis_move(channels, ALPHA);
    clean.index_axis_mut(channels, ALPHA).assign(&alpha);
    Ok(())
}
