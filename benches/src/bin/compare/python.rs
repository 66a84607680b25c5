//! The Python process that runs the peers in `benches/peers`.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use isokern::AnyArray;
use isokern_benches::{Problem, Settings, bytes, dtype};
use isokern_host::simd::InstructionSet;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::race::Contender;

macro_rules! embedded {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../../peers/", $name)))),*] };
}

/// The program carries its scripts, so that it runs without the repository.
const SCRIPTS: [(&str, &str); 11] = embedded!(
    "binding.py",
    "cpu.py",
    "cpu_reduce.py",
    "denoise.py",
    "gpu.py",
    "hit_finding.py",
    "jobs.py",
    "program.py",
    "registry.py",
    "serve.py",
    "tracking.py"
);
const REQUIREMENTS: &str = include_str!("../../../peers/requirements.txt");

/// Installs the CPU peers in a virtual environment, unless it has them, and returns its Python.
pub fn environment(folder: &Path) -> Result<PathBuf> {
    let python = folder.join(if cfg!(windows) {
        "Scripts/python"
    } else {
        "bin/python"
    });
    let installed = folder.join("requirements.txt");
    if fs::read_to_string(&installed).ok().as_deref() != Some(REQUIREMENTS) {
        eprintln!("installing the peers in {}", folder.display());
        run(Command::new("python3").args(["-m", "venv"]).arg(folder))?;
        run(Command::new(&python)
            .args(["-m", "pip", "install", "--quiet"])
            .args(REQUIREMENTS.lines()))?;
        fs::write(installed, REQUIREMENTS)?;
    }
    Ok(python)
}

fn run(command: &mut Command) -> Result<()> {
    let status = command
        .status()
        .with_context(|| format!("cannot run {command:?}"))?;
    ensure!(status.success(), "{command:?} failed");
    Ok(())
}

/// Holds the peers to isokern's threads, and to AVX2 if `ISOKERN_SIMD` caps isokern.
fn peer_limits() -> Vec<(&'static str, String)> {
    let threads = [
        "RAYON_NUM_THREADS",
        "OMP_NUM_THREADS",
        "OPENCV_FOR_THREADS_NUM",
    ];
    let mut limits =
        Vec::from(threads.map(|name| (name, rayon::current_num_threads().to_string())));
    if InstructionSet::cap().is_ok_and(|cap| cap < InstructionSet::Avx512) {
        limits.extend([
            (
                "NPY_DISABLE_CPU_FEATURES",
                "X86_V4 AVX512_ICL AVX512_SPR".into(),
            ),
            ("OPENCV_CPU_DISABLE", "AVX512-SKX".into()),
            ("OPENCV_IPP", "avx2".into()),
            ("ATEN_CPU_CAPABILITY", "avx2".into()),
        ]);
    }
    limits
}

fn serve(interpreter: &Path, scripts: &Path) -> Result<(Child, BufReader<ChildStdout>)> {
    let mut child = Command::new(interpreter)
        .arg(scripts.join("serve.py"))
        .envs(peer_limits())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .with_context(|| format!("cannot run {}", interpreter.display()))?;
    let replies = BufReader::new(child.stdout.take().context("Python has no output")?);
    Ok((child, replies))
}

/// The contenders that are ready, and why the others are not.
type Loaded<'a> = (Vec<Contender<'a>>, BTreeMap<String, String>);

pub struct Python {
    process: RefCell<(Child, BufReader<ChildStdout>)>,
    interpreter: PathBuf,
    folder: TempDir,
}

impl Python {
    pub fn start(interpreter: &Path) -> Result<Self> {
        let folder = TempDir::new()?;
        for (name, text) in SCRIPTS {
            fs::write(folder.path().join(name), text)?;
        }
        let process = RefCell::new(serve(interpreter, folder.path())?);
        Ok(Self {
            process,
            interpreter: interpreter.into(),
            folder,
        })
    }

    pub fn versions(&self) -> Result<BTreeMap<String, String>> {
        self.ask(json!({ "do": "versions" }))
    }

    /// The peers that got `expected` for the problem, and why the others did not.
    pub fn peers(&self, problem: &Problem, expected: &AnyArray, gpu: bool) -> Result<Loaded<'_>> {
        let inputs = problem
            .inputs
            .iter()
            .enumerate()
            .map(|(i, array)| self.save(&i.to_string(), array));
        self.load(json!({
            "do": "load",
            "call": problem.call,
            "inputs": inputs.collect::<Result<Vec<_>>>()?,
            "layout": problem.layout,
            "files": problem.files,
            "expected": self.save("expected", expected)?,
            "gpu": gpu,
        }))
    }

    /// The names of the whole jobs.
    pub fn jobs(&self) -> Result<Vec<String>> {
        self.ask(json!({ "do": "jobs" }))
    }

    /// A job's contenders, isokern's first. They keep their files in `folder`.
    pub fn job(
        &self,
        name: &str,
        device: &str,
        settings: &Settings,
        folder: &Path,
    ) -> Result<Loaded<'_>> {
        let Settings { scale, seed, .. } = settings;
        self.load(json!({
            "do": "load_job",
            "name": name,
            "device": device,
            "scale": scale,
            "seed": seed,
            "folder": folder,
        }))
    }

    fn load(&self, request: Value) -> Result<Loaded<'_>> {
        // A peer that crashes its process costs this workload's Python peers, not the run.
        let (ready, failed): (Vec<String>, _) = self.ask(request).or_else(|error| {
            self.process
                .replace(serve(&self.interpreter, self.folder.path())?)
                .0
                .wait()?;
            anyhow::Ok((
                Vec::new(),
                [("Python peers".into(), error.to_string())].into(),
            ))
        })?;
        let contender = |name: String| Contender {
            name: name.clone(),
            time: Box::new(move |calls| {
                self.ask(json!({ "do": "time", "peer": name, "calls": calls }))
                    .map(Duration::from_secs_f64)
            }),
        };
        Ok((ready.into_iter().map(contender).collect(), failed))
    }

    fn save(&self, name: &str, array: &AnyArray) -> Result<Value> {
        let path = self.folder.path().join(name);
        fs::write(&path, bytes(array))?;
        Ok(json!({ "path": path, "dtype": dtype(array.element()), "shape": array.shape() }))
    }

    fn ask<T: DeserializeOwned>(&self, request: Value) -> Result<T> {
        let (child, replies) = &mut *self.process.borrow_mut();
        let mut reply = String::new();
        writeln!(
            child.stdin.as_ref().context("Python has no input")?,
            "{request}"
        )
        .and_then(|()| replies.read_line(&mut reply))
        .and_then(|_| Ok(serde_json::from_str(&reply)?))
        .context("the Python process of the peers stopped")
    }
}

impl Drop for Python {
    fn drop(&mut self) {
        // Waiting closes the process's input, at whose end it stops.
        let _ = self.process.get_mut().0.wait();
    }
}
