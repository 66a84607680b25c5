//! The `isokern` program: the library's operations on files.

mod commands;
mod context;
mod files;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser};
use rayon::ThreadPoolBuilder;

use commands::Command;
use context::Context;

/// Reductions, CBF files, sparse matrices, corners and wavelets, on the CPU or on a GPU.
#[derive(Parser)]
#[command(name = "isokern", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    context: Context,
}

fn main() -> ExitCode {
    let Err(error) = run() else {
        return ExitCode::SUCCESS;
    };
    // If standard error is closed too, the status is all that is left to give.
    let _ = writeln!(io::stderr(), "error: {error:#}");
    ExitCode::FAILURE
}

fn run() -> Result<()> {
    let matches = Cli::command().get_matches();
    if let Some((_, arguments)) = matches.subcommand() {
        files::check_outputs(arguments)?;
    }
    let Cli { command, context } = Cli::from_arg_matches(&matches)?;
    start_threads()?;
    command.run(&context)
}

/// Starts rayon's pool, which would panic later if the system refused it. This thread then does all
/// the work.
fn start_threads() -> Result<()> {
    if ThreadPoolBuilder::new().build_global().is_err() {
        let alone = ThreadPoolBuilder::new().num_threads(1).use_current_thread();
        std::mem::forget(alone.build()?);
    }
    Ok(())
}
