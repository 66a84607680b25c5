//! `isokern check`

use std::num::NonZeroUsize;

use anyhow::{Result, ensure};
use isokern_conformance::{OPERATIONS, Options, Scale, run_with_progress};

use crate::Context;

#[derive(clap::Args)]
pub struct Args {
    /// Check only this operation
    #[arg(long, value_parser = OPERATIONS)]
    op: Option<String>,
    /// Check only the cases whose name has these parts, such as f32 or densify/layouts
    #[arg(long, value_name = "PATTERN")]
    case: Option<String>,
    /// The seed of the random inputs
    #[arg(long, value_name = "N", default_value_t = Options::default().seed)]
    seed: u64,
    /// Use more and larger inputs, which takes minutes
    #[arg(long)]
    full: bool,
    /// Use tiny inputs, for simulators and memory checkers
    #[arg(long, conflicts_with = "full")]
    small: bool,
    /// How many cases run side by side [default: one for each core, as far as memory allows]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

pub fn run(args: Args, context: &Context) -> Result<()> {
    let device = context.device()?;
    let command = format!("isokern check --device {}", context.device_name);
    let mut options = Options::default().seed(args.seed).command(command);
    options.filters = args.op.into_iter().chain(args.case).collect();
    if args.full {
        options.scale = Scale::Full;
    } else if args.small {
        options.scale = Scale::Small;
    }

    let options = match args.jobs {
        Some(jobs) => options.jobs(jobs.get()),
        None => options.jobs_for(&device),
    };

    let bar = context.progress(0);
    let report = run_with_progress(&device, &options, &mut |progress| {
        bar.set_length(progress.total as u64);
        bar.set_position(progress.done as u64);
        bar.set_message(progress.case.to_owned());
    })?;
    drop(bar);

    context.print(&report)?;
    ensure!(report.passed, "{} failed the check", report.device);
    Ok(())
}
