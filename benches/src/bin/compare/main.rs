//! Compares isokern with its peers and with the memory floor, on the same inputs in one run.

mod crates;
mod floor;
mod openjph;
mod python;
mod race;
mod report;

use std::collections::BTreeMap;
use std::fs;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use isokern::{AnyArray, Device};
use isokern_benches::{Bound, Mode, Problem, Settings, Workload, expected, first_call, workloads};
use rayon::prelude::*;

use python::Python;
use race::{Contender, race};
use report::{Report, Row};

/// The scalar reference takes longer than the timing, so this many workloads are prepared side by side.
/// The largest takes about a gibibyte.
const MOST_PREPARED: usize = 6;

/// Compares isokern with its peers and with the memory floor, and prints a Markdown table.
#[derive(Parser)]
struct Arguments {
    /// Keep the workloads whose operation or name contains one of these, such as `dwt` or `sum f32`
    filters: Vec<String>,
    /// The device to time: on `cpu` beside the CPU peers, on `auto` beside the devices that it
    /// chooses from, otherwise beside the GPU peers
    #[arg(long, default_value = "cpu")]
    device: String,
    /// The seed of the inputs
    #[arg(long, default_value_t = Settings::default().seed)]
    seed: u64,
    /// Multiplies the length of each long axis
    #[arg(long, default_value_t = Settings::default().scale)]
    scale: f64,
    /// How many threads isokern and every peer may use [default: one for each core]
    #[arg(long)]
    threads: Option<NonZeroUsize>,
    /// Also find the sizes from which the device beats the CPU backend, transfers included
    #[arg(long)]
    break_even: bool,
    /// Use this interpreter and the peers that it has, instead of installing them
    #[arg(long)]
    python: Option<PathBuf>,
    /// Where to install the Python peers
    #[arg(long, default_value = "target/peers", conflicts_with = "python")]
    environment: PathBuf,
    /// Write the results to this path with the extensions .md and .json
    #[arg(long, short, default_value = "target/comparison")]
    output: PathBuf,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    ensure!(
        arguments.scale > 0.0,
        "the scale must be positive, not {}",
        arguments.scale
    );
    if let Some(threads) = arguments.threads {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads.get())
            .build_global()?;
    }
    let settings = Settings {
        seed: arguments.seed,
        scale: arguments.scale,
        ..Settings::default()
    };
    let chosen = |name: &str| {
        arguments.filters.is_empty() || arguments.filters.iter().any(|filter| name.contains(filter))
    };
    let mut all = workloads(&settings);
    all.retain(|workload| chosen(&format!("{} {}", workload.operation, workload.name)));
    if let Some(folder) = arguments.output.parent() {
        fs::create_dir_all(folder)?;
    }

    let mut run = Run::new(&arguments)?;
    let mut jobs = run.python.jobs()?;
    jobs.retain(|name| chosen(name));
    ensure!(
        all.len() + jobs.len() > 0,
        "no workload matches {:?}",
        arguments.filters
    );
    let mut rows = Vec::new();
    for group in all.chunks(rayon::current_num_threads().min(MOST_PREPARED)) {
        let prepared: Vec<_> = group.par_iter().map(prepare).collect();
        for (workload, prepared) in group.iter().zip(prepared) {
            let row = prepared
                .and_then(|(problem, expected)| run.compare(workload, &problem, &expected))
                .with_context(|| workload.name.clone())?;
            eprintln!("{row}");
            rows.push(row);
        }
    }
    for name in &jobs {
        rows.extend(
            run.compare_job(name, &settings)?
                .inspect(|row| eprintln!("{row}")),
        );
    }
    let headlines = all
        .iter()
        .filter(|workload| workload.headline && arguments.break_even);
    let break_even = headlines
        .map(|workload| break_even(&run.device, workload))
        .collect::<Result<_>>()?;

    let mut versions = run.python.versions()?;
    versions.extend(
        crates::VERSIONS
            .iter()
            .filter(|_| run.opencl.is_none())
            .map(|&(name, version)| (name.into(), version.into())),
    );
    let report = Report {
        device: run.device.info().name.clone(),
        driver: run.device.info().driver.clone(),
        processor: processor(),
        cores: rayon::current_num_threads(),
        seed: settings.seed,
        scale: settings.scale,
        versions,
        rows,
        break_even,
        not_run: run.not_run,
    };
    fs::write(
        arguments.output.with_added_extension("json"),
        serde_json::to_string(&report)?,
    )?;
    fs::write(
        arguments.output.with_added_extension("md"),
        report.to_string(),
    )?;
    print!("{report}");
    Ok(())
}

/// A workload's inputs, and the reference's answer.
fn prepare(workload: &Workload) -> Result<(Problem, AnyArray)> {
    let problem = workload.problem()?;
    let expected = expected(&problem)?;
    Ok((problem, expected))
}

struct Run<'a> {
    device_name: &'a str,
    device: Device,
    /// What `auto` chooses from, each opened by name.
    alternatives: Vec<(String, Device)>,
    /// The same GPU through OpenCL, if the device is CUDA's.
    twin: Option<Device>,
    opencl: Option<floor::OpenCl>,
    python: Python,
    not_run: BTreeMap<String, String>,
}

impl<'a> Run<'a> {
    fn new(arguments: &'a Arguments) -> Result<Self> {
        let device = isokern::open(&arguments.device)?;
        eprintln!("timing {}", device.info().name);
        let interpreter = match &arguments.python {
            Some(path) => path.clone(),
            None => python::environment(&arguments.environment)?,
        };
        let (mut alternatives, mut twin) = (Vec::new(), None);
        if arguments.device != "cpu" {
            for (name, info) in isokern::devices().available {
                if arguments.device == "auto" {
                    if name == "cpu" || info == *device.info() {
                        alternatives.push((name.clone(), isokern::open(&name)?));
                    }
                } else if arguments.device.starts_with("cuda")
                    && name.starts_with("opencl")
                    && info.name == device.info().name
                {
                    twin = Some(isokern::open(&name)?);
                }
            }
        }
        Ok(Self {
            device_name: &arguments.device,
            alternatives,
            twin,
            opencl: device
                .info()
                .memory
                .map(|_| floor::OpenCl::open(device.info()))
                .transpose()?,
            device,
            python: Python::start(&interpreter)?,
            not_run: BTreeMap::new(),
        })
    }

    fn compare(
        &mut self,
        workload: &Workload,
        problem: &Problem,
        expected: &AnyArray,
    ) -> Result<Row> {
        if !self.alternatives.is_empty() {
            return self.compare_auto(workload, problem, expected);
        }
        let modes = Mode::all(&self.device, problem.call).iter();
        let mut contenders = modes
            .map(|&mode| ours(&self.device, problem, mode, expected))
            .collect::<Result<Vec<_>>>()?;
        if let Some(twin) = &self.twin {
            let usual = ours(twin, problem, Mode::all(twin, problem.call)[0], expected)?;
            contenders.push(Contender {
                name: "on OpenCL".into(),
                ..usual
            });
        }
        let mode_count = contenders.len();

        let (peers, mut failed) = self
            .python
            .peers(problem, expected, self.opencl.is_some())?;
        contenders.extend(peers);
        if let Some(opencl) = &self.opencl {
            contenders.extend(opencl.floors(problem.traffic())?);
        } else {
            contenders.extend(floor::host(problem.traffic())?);
            for (name, peer) in crates::peers(problem, expected) {
                match peer {
                    Ok(peer) => contenders.push(peer),
                    Err(error) => drop(failed.insert(name.into(), error.to_string())),
                }
            }
        }
        for (peer, reason) in failed {
            let missing = reason.starts_with("ModuleNotFoundError");
            self.not_run.insert(
                if missing {
                    peer
                } else {
                    format!("{peer} on {}", workload.name)
                },
                reason,
            );
        }

        let mut ours = race(contenders)?;
        let mut peers = ours.split_off(mode_count);
        peers.sort_by(|a, b| a.1.total_cmp(&b.1));
        ours.extend(peers.extract_if(.., |(name, _)| name.starts_with("Python") || name == "CLI"));
        let floors = peers.extract_if(.., |(name, _)| name == floor::NAME);
        let floor = floors
            .map(|(_, seconds)| seconds)
            .fold(f64::INFINITY, f64::min);
        if self.opencl.is_some() && workload.headline {
            let first = first_call(&isokern::open(self.device_name)?, problem)?;
            ours.push(("first call".into(), first.as_secs_f64()));
        }
        Ok(Row {
            workload: workload.name.clone(),
            headline: workload.headline,
            ours,
            peers,
            floor: Some(floor),
        })
    }

    /// Times `auto` on host arrays, with the devices that it chooses from as its peers.
    fn compare_auto(
        &self,
        workload: &Workload,
        problem: &Problem,
        expected: &AnyArray,
    ) -> Result<Row> {
        let mut contenders = vec![ours(&self.device, problem, Mode::HostToHost, expected)?];
        for (name, device) in &self.alternatives {
            let peer = ours(device, problem, Mode::HostToHost, expected)?;
            contenders.push(Contender {
                name: name.clone(),
                ..peer
            });
        }
        let mut ours = race(contenders)?;
        let mut peers = ours.split_off(1);
        peers.sort_by(|a, b| a.1.total_cmp(&b.1));
        Ok(Row {
            workload: workload.name.clone(),
            headline: workload.headline,
            ours,
            peers,
            floor: None,
        })
    }

    /// Times one of the Python package's examples, if the interpreter has that package.
    fn compare_job(&mut self, name: &str, settings: &Settings) -> Result<Option<Row>> {
        let folder = tempfile::tempdir()?;
        let (contenders, failed) =
            (self.python).job(name, self.device_name, settings, folder.path())?;
        if let Some(reason) = failed.into_values().next() {
            self.not_run.insert(name.into(), reason);
            return Ok(None);
        }
        let mut ours = race(contenders)?;
        Ok(Some(Row {
            workload: name.into(),
            headline: true,
            peers: ours.split_off(1),
            ours,
            floor: None,
        }))
    }
}

fn ours<'a>(
    device: &'a Device,
    problem: &'a Problem,
    mode: Mode,
    expected: &AnyArray,
) -> Result<Contender<'a>> {
    let mut bound = Bound::checked(device, problem, mode, expected)?;
    Ok(Contender::new(&mode.to_string(), move || Ok(bound.run()?)))
}

/// Shrinks a workload by quarters for as long as the device beats the CPU backend, host to host.
fn break_even(device: &Device, workload: &Workload) -> Result<(String, Option<usize>)> {
    let mut fewest = None;
    for halvings in 0..6 {
        let mut smaller = workload.clone();
        smaller.shape = (workload.shape.0 >> halvings, workload.shape.1 >> halvings);
        let (problem, cpu) = (smaller.problem()?, isokern::cpu());
        let expected = expected(&problem)?;
        let both = [device, &cpu].map(|device| ours(device, &problem, Mode::HostToHost, &expected));
        let times = race(both.into_iter().collect::<Result<_>>()?)?;
        if times[0].1 >= times[1].1 {
            break;
        }
        fewest = Some(smaller.shape.0 * smaller.shape.1);
    }
    Ok((workload.name.clone(), fewest))
}

fn processor() -> String {
    let listing = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = listing
        .lines()
        .find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    model
        .map_or(std::env::consts::ARCH, |(_, name)| name.trim())
        .into()
}
