//! Every workload, declared once.

mod images;
mod reduce;
mod storage;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use isokern::ndarray::{Array2, Array3, Axis};
use isokern::{Device, Element, Result};

use crate::{Bound, Call, Mode, Problem};

type Shape = (usize, usize);
type Make = dyn Fn(Shape, u64) -> Result<Problem> + Send + Sync;

/// What varies between runs of the same workloads.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The seed of the generated inputs.
    pub seed: u64,
    /// Multiplies the length of each long axis.
    pub scale: f64,
    /// A folder with `cbf/pilatus6m_run2.cbf.gz` and `images/eagle.png`, which adds workloads on
    /// those real files. The default is the variable `ISOKERN_SAMPLES`.
    pub samples: Option<PathBuf>,
}

impl Settings {
    /// A scale at which every workload takes moments.
    pub const SMOKE_SCALE: f64 = 1.0 / 32.0;
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            seed: 1,
            scale: 1.0,
            samples: std::env::var_os("ISOKERN_SAMPLES").map(PathBuf::from),
        }
    }
}

/// A named way to make a [`Problem`].
#[derive(Clone)]
pub struct Workload {
    /// The operation, such as `decode`.
    pub operation: &'static str,
    /// The call, the input and its shape.
    pub name: String,
    /// The rows and columns of its dense array.
    pub shape: Shape,
    /// Whether this is the workload that stands for its call.
    pub headline: bool,
    seed: u64,
    make: Arc<Make>,
}

impl Workload {
    /// Generates the inputs.
    pub fn problem(&self) -> Result<Problem> {
        (self.make)(self.shape, self.seed)
    }

    /// Runs a tiny instance, to learn whether a device supports the workload.
    pub fn try_on(&self, device: &Device) -> Result<()> {
        let problem = (self.make)(scaled(self.shape, Settings::SMOKE_SCALE), self.seed)?;
        Bound::new(device, &problem, Mode::HostToHost)?.run()
    }
}

/// Short axes keep their length, which is the point of their workloads.
fn scaled((rows, columns): Shape, scale: f64) -> Shape {
    const SHORT: usize = 32;
    let axis = |len: usize| ((len as f64 * scale) as usize).max(len.min(SHORT));
    match (rows <= SHORT, columns <= SHORT) {
        (true, false) => (rows, axis(axis(columns))),
        (false, true) => (axis(axis(rows)), columns),
        _ => (axis(rows), axis(columns)),
    }
}

const LARGE: Shape = (8192, 8192);
const MEDIUM: Shape = (4096, 4096);
const SMALL: Shape = (256, 256);
const PILATUS_6M: Shape = (2527, 2463);
const UHD: Shape = (2160, 3840);
const FULL_HD: Shape = (1080, 1920);

/// Lists the workloads. No input is generated until it is asked for.
pub fn workloads(settings: &Settings) -> Vec<Workload> {
    let mut list = List {
        settings,
        operation: "",
        all: Vec::new(),
    };
    let operations: [(_, fn(&mut List<'_>)); 5] = [
        ("reduce", reduce::reduce),
        ("decode", storage::decode),
        ("csr", storage::csr),
        ("corners", images::corners),
        ("dwt", images::dwt),
    ];
    for (operation, declare) in operations {
        list.operation = operation;
        declare(&mut list);
    }
    list.all
}

/// A batch of frames, of which a few are distinct.
fn frames<T: Element>(
    count: usize,
    shape: Shape,
    seed: u64,
    make: fn(Shape, u64) -> Array2<T>,
) -> Array3<T> {
    let distinct: Vec<_> = (0..count.min(7) as u64)
        .map(|index| make(shape, seed + index))
        .collect();
    let views: Vec<_> = distinct
        .iter()
        .map(|frame| frame.view())
        .cycle()
        .take(count)
        .collect();
    isokern::ndarray::stack(Axis(0), &views).expect("the frames have one shape")
}

struct List<'a> {
    settings: &'a Settings,
    operation: &'static str,
    all: Vec<Workload>,
}

impl List<'_> {
    fn add(
        &mut self,
        name: &str,
        shape: Shape,
        make: impl Fn(Shape, u64) -> Result<Problem> + Send + Sync + 'static,
    ) -> &mut Workload {
        let shape = scaled(shape, self.settings.scale);
        self.all.push_mut(Workload {
            operation: self.operation,
            name: format!("{name}, {}×{}", shape.0, shape.1),
            shape,
            headline: false,
            seed: self.settings.seed,
            make: Arc::new(make),
        })
    }

    /// Adds a call on one generated array.
    fn on<T: Element>(
        &mut self,
        name: &str,
        shape: Shape,
        call: Call,
        input: fn(Shape, u64) -> Array2<T>,
    ) -> &mut Workload {
        self.add(name, shape, move |shape, seed| {
            Ok(Problem::new(call, input(shape, seed)))
        })
    }

    /// Adds a workload on a real file, which has one size only.
    fn sample(&mut self, name: &str, file: &str, make: fn(&Path) -> Result<Problem>) {
        if let Some(path) = self
            .settings
            .samples
            .as_ref()
            .map(|folder| folder.join(file))
            && self.settings.scale == 1.0
        {
            self.add(name, (0, 0), move |_, _| make(&path)).name = name.into();
        }
    }
}
