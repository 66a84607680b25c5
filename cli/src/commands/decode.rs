//! `isokern decode`

use std::path::PathBuf;

use anyhow::Result;
use isokern::cbf::{self, Cbf, Header};
use isokern::{AnyArray, Device};

use crate::Context;
use crate::files::{self, Output};

#[derive(clap::Args)]
pub struct Args {
    /// A CBF file, which may be packed with gzip or bzip2
    #[arg(value_name = "IN.cbf")]
    input: PathBuf,
    /// The pixels: .npy, .tif or .png
    #[arg(short, long, value_name = "OUT", value_parser = Output::parser(files::ARRAY))]
    output: Output,
    /// Which of the file's arrays, counted from 0
    #[arg(long, value_name = "N", default_value_t = 0)]
    array: usize,
    /// Do not check the MD5
    #[arg(long)]
    no_md5: bool,
}

pub fn run(args: Args, context: &Context) -> Result<()> {
    let (pixels, header) =
        decode(&context.device()?, &args).map_err(|error| files::in_file(&args.input, error))?;
    context.print(&args.output.write_frame(&pixels, &header)?)
}

fn decode(device: &Device, args: &Args) -> isokern::Result<(AnyArray, Header)> {
    if args.array == 0 && !args.no_md5 {
        // This call hashes the file while it reads it.
        return cbf::read(device, &args.input).map(|image| (image.data, image.header));
    }
    let file = Cbf::open(&args.input)?.check_md5(!args.no_md5);
    Ok((file.array(args.array)?.read(device)?, file.header().clone()))
}
