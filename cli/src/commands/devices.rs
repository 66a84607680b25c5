//! `isokern devices`

use std::fmt::{self, Display};

use anyhow::Result;
use indicatif::HumanBytes;
use isokern::{DeviceKind, Info};
use serde::Serialize;

use crate::Context;

pub fn run(context: &Context) -> Result<()> {
    let found = isokern::devices();
    context.print(&Listing {
        devices: found.available.into_iter().map(Entry::new).collect(),
        problems: found.problems,
    })
}

#[derive(Serialize)]
struct Listing {
    devices: Vec<Entry>,
    problems: Vec<String>,
}

#[derive(Serialize)]
struct Entry {
    /// What `--device` takes.
    device: String,
    name: String,
    driver: String,
    kind: &'static str,
    compute_units: usize,
    memory: Option<u64>,
    max_allocation: Option<u64>,
    supports_f64: bool,
    flushes_subnormals: bool,
}

impl Entry {
    fn new((device, info): (String, Info)) -> Self {
        Self {
            device,
            name: info.name,
            driver: info.driver,
            kind: match info.kind {
                DeviceKind::Cpu => "cpu",
                DeviceKind::Gpu => "gpu",
                _ => "other",
            },
            compute_units: info.compute_units,
            memory: info.memory,
            max_allocation: info.max_allocation,
            supports_f64: info.supports_f64,
            flushes_subnormals: info.flushes_subnormals,
        }
    }
}

impl Display for Listing {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let devices = self.devices.iter().map(Entry::to_string);
        let problems = self
            .problems
            .iter()
            .map(|problem| format!("note: {problem}"));
        out.write_str(&devices.chain(problems).collect::<Vec<_>>().join("\n\n"))
    }
}

impl Display for Entry {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{}: {}", self.device, self.name)?;
        writeln!(out, "  driver         {}", self.driver)?;
        writeln!(
            out,
            "  processor      {}, {} compute units",
            self.kind, self.compute_units
        )?;
        if let Some(bytes) = self.memory {
            writeln!(out, "  memory         {}", HumanBytes(bytes))?;
        }
        if let Some(bytes) = self.max_allocation {
            writeln!(out, "  largest array  {}", HumanBytes(bytes))?;
        }
        let types = if self.supports_f64 {
            "f16, f32, f64"
        } else {
            "f16, f32"
        };
        let subnormals = if self.flushes_subnormals {
            "flushed"
        } else {
            "kept"
        };
        write!(out, "  floats         {types}; subnormals {subnormals}")
    }
}
