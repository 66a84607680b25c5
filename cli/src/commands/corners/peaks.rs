//! `isokern peaks`

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use isokern::corners::{Found, Peak, PeakOptions};
use isokern::reduce::Number;

use super::table::Table;
use crate::commands::arguments::NumberOrFile;
use crate::{Context, files};

#[derive(clap::Args)]
pub struct Args {
    /// Frames, or stacks of them: .npy, CBF, PNG, TIFF or JPEG
    #[arg(value_name = "IN", required = true)]
    inputs: Vec<PathBuf>,
    /// What a peak must exceed: a number, or an array of a frame's shape
    #[arg(long, value_name = "V|FILE", allow_hyphen_values = true)]
    above: NumberOrFile,
    /// Keep the strongest N of each frame; 0 keeps all
    #[arg(long, value_name = "N", default_value_t = 0)]
    max: usize,
    /// Look only where this array is not zero
    #[arg(long, value_name = "FILE")]
    mask: Option<PathBuf>,
    /// Ignore the pixels below this [default: what the file says]
    #[arg(long, value_name = "V", allow_hyphen_values = true)]
    min_valid: Option<Number>,
    /// Ignore the pixels above this [default: what the file says]
    #[arg(long, value_name = "V", allow_hyphen_values = true)]
    max_valid: Option<Number>,
}

pub fn run(args: Args, context: &Context) -> Result<()> {
    let device = context.device()?;
    let (above, mask) = (
        args.above.read(&device)?,
        files::read_mask(&device, args.mask.as_deref())?,
    );
    let table = Table::of(context, &args.inputs, &|path| {
        let files::Loaded { array, header, .. } = files::read(&device, path)?;
        let options = PeakOptions::default().max_peaks(args.max);
        let mut options = mask.iter().fold(options, PeakOptions::mask);
        options.valid = header.valid().with_range(args.min_valid, args.max_valid);
        let found = device.find_peaks_any(array.source(), &above.any(), &options);
        let found = found.with_context(|| files::name(path))?;
        let points = |peaks: Vec<Peak<_>>| {
            peaks
                .iter()
                .map(|peak| (peak.point(), peak.score))
                .collect()
        };
        Ok((
            matches!(found, Found::Batch(_)),
            found.into_frames().into_iter().map(points).collect(),
        ))
    })?;
    context.print(&table)
}
