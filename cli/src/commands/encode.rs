//! `isokern encode`

use std::path::PathBuf;

use anyhow::Result;
use isokern::byte_offset::Dialect;
use isokern::cbf::{self, Cbf, WriteOptions};

use crate::Context;
use crate::files::{self, Loaded, Output, Written};

#[derive(clap::Args)]
pub struct Args {
    /// Integer pixels: .npy, CBF, PNG, TIFF or JPEG. A detector's header is kept
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The CBF file; .cbf.gz and .cbf.bz2 are packed
    #[arg(short, long, value_name = "OUT.cbf", value_parser = Output::parser(&["cbf", "gz", "bz2"]))]
    output: Output,
    /// Take the header from this CBF file
    #[arg(long, value_name = "FILE.cbf")]
    header: Option<PathBuf>,
    /// How to spell a difference of -2147483648 between neighbouring 32-bit pixels: specification
    /// (15 bytes), or cbflib (7 bytes, as CBFlib and dxtbx write it)
    #[arg(long, value_name = "NAME")]
    dialect: Option<Dialect>,
}

pub fn run(args: Args, context: &Context) -> Result<()> {
    let device = context.device()?;
    let Loaded {
        array: pixels,
        mut header,
        ..
    } = files::read_whole(&device, &args.input)?;
    if let Some(path) = &args.header {
        let file = Cbf::open(path).map_err(|error| files::in_file(path, error))?;
        header = file.header().clone();
    }
    let options = WriteOptions::default().header(header).dialect(args.dialect);
    let contents = cbf::to_bytes_any(&device, pixels.source(), &options)
        .map_err(|error| files::in_file(&args.input, error))?;
    args.output.create()?.finish_with(&contents)?;
    context.print(&Written::new(
        &args.output,
        pixels.shape(),
        pixels.element(),
    ))
}
