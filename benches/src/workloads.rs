//! Every workload, declared once.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use isokern::cbf::{self, WriteOptions};
use isokern::csr::{Csr, Keep};
use isokern::ndarray::{Array1, Array2};
use isokern::{AnyArray, Device, Element, Error, Result, cpu, f16, with_array};
use isokern_conformance::byte_offset::inputs::{pilatus, poisson};
use isokern_conformance::corners::inputs::{chessboard, noise, scene};
use isokern_conformance::csr::inputs::random_dense;
use isokern_conformance::dwt::inputs::image;
use isokern_conformance::generate::{cast, mask, random};
use tempfile::TempDir;

use crate::{Bound, Call, Layout, Mode, Problem};

type Shape = (usize, usize);
type Make = dyn Fn(Shape, u64) -> Result<Problem>;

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
    /// The operation's module, such as `byte_offset`.
    pub operation: &'static str,
    /// The call, the input and its shape.
    pub name: String,
    /// The rows and columns of its dense array.
    pub shape: Shape,
    /// Whether this is the workload that stands for its call.
    pub headline: bool,
    seed: u64,
    make: Rc<Make>,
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
        ("reduce", reduce),
        ("byte_offset", byte_offset),
        ("csr", csr),
        ("corners", corners),
        ("dwt", dwt),
    ];
    for (operation, declare) in operations {
        list.operation = operation;
        declare(&mut list);
    }
    list.all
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
        make: impl Fn(Shape, u64) -> Result<Problem> + 'static,
    ) -> &mut Workload {
        let shape = scaled(shape, self.settings.scale);
        self.all.push_mut(Workload {
            operation: self.operation,
            name: format!("{name}, {}×{}", shape.0, shape.1),
            shape,
            headline: false,
            seed: self.settings.seed,
            make: Rc::new(make),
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

fn reduce(list: &mut List<'_>) {
    /// Positive and of one magnitude, so that every peer's sum is close and finite.
    fn values<T: Element>(shape: Shape, seed: u64) -> Array2<T> {
        random::<u16, _>(shape, seed).mapv(|bits| cast(f64::from(bits) / 256.0))
    }
    fn needle(shape: Shape, seed: u64) -> Array2<f32> {
        let mut haystack = values(shape, seed);
        haystack[(shape.0 - 1, shape.1 - 1)] = -1.0;
        haystack
    }
    for shape in [LARGE, SMALL] {
        list.on("sum f32", shape, Call::Sum, values::<f32>).headline = shape == LARGE;
        list.on("sum u8", shape, Call::Sum, values::<u8>);
        list.on("min_max f32", shape, Call::MinMax, values::<f32>);
        list.on("min_max i32", shape, Call::MinMax, random::<i32, _>);
        list.on("min_max f16", shape, Call::MinMax, values::<f16>);
        list.on("find f32", shape, Call::Find, needle);
    }
    list.on("sum f32", (4, 4), Call::Sum, values::<f32>);
    list.on("sum f16", LARGE, Call::Sum, values::<f16>);
    list.on("stats i32 ≥ 0", PILATUS_6M, Call::Stats, pilatus);
    list.on(
        "histogram u8, random",
        LARGE,
        Call::Histogram,
        random::<u8, _>,
    );
    list.on(
        "histogram u8, constant",
        LARGE,
        Call::Histogram,
        |shape, _| Array2::from_elem(shape, 7u8),
    );
    list.on(
        "histogram u16, random",
        MEDIUM,
        Call::Histogram,
        random::<u16, _>,
    );
    list.add("user-defined sum of a ^ b, i32", MEDIUM, |shape, seed| {
        Ok(Problem::new(Call::XorSum, random::<i32, _>(shape, seed))
            .and(random::<i32, _>(shape, !seed)))
    });
    list.on(
        "sum f32 along axis 0",
        MEDIUM,
        Call::SumAxis { axis: 0 },
        values::<f32>,
    );
    list.on(
        "sum f32 along axis 1",
        MEDIUM,
        Call::SumAxis { axis: 1 },
        values::<f32>,
    );
    list.on(
        "sum f32 along axis 1",
        (1 << 23, 2),
        Call::SumAxis { axis: 1 },
        values::<f32>,
    );
    list.on(
        "sum u16 along axis 0",
        MEDIUM,
        Call::SumAxis { axis: 0 },
        values::<u16>,
    );
    for (name, call, layout) in [
        ("sum f32, transposed", Call::Sum, Layout::Transposed),
        ("min_max f32, transposed", Call::MinMax, Layout::Transposed),
        (
            "sum f32, every other column",
            Call::Sum,
            Layout::EveryOtherColumn,
        ),
    ] {
        list.add(name, MEDIUM, move |shape, seed| {
            Ok(Problem::new(call, values::<f32>(shape, seed)).viewed(layout))
        });
    }
}

fn byte_offset(list: &mut List<'_>) {
    fn decode(frame: AnyArray) -> Result<Problem> {
        let stream = with_array!(&frame, frame => cpu().encode_byte_offset(frame))?;
        let shape = (frame.shape()[0], frame.shape()[1]);
        Ok(Problem::new(Call::Decode { shape }, stream.into_array()?))
    }
    /// Writes `count` files, which take a few distinct frames in turn.
    fn files(call: Call, count: usize, shape: Shape, seed: u64) -> Result<Problem> {
        let io = |cause| Error::Io {
            path: std::env::temp_dir(),
            cause,
        };
        let frames: Vec<_> = (0..count.min(4) as u64)
            .map(|index| pilatus(shape, seed + index))
            .collect();
        let contents = frames
            .iter()
            .map(|frame| cbf::to_bytes(&cpu(), frame, &WriteOptions::default()));
        let contents = contents.collect::<Result<Vec<_>>>()?;
        let folder = TempDir::new().map_err(io)?;
        let files: Vec<_> = (0..count)
            .map(|index| folder.path().join(format!("{index}.cbf")))
            .collect();
        for (path, bytes) in files.iter().zip(contents.iter().cycle()) {
            std::fs::write(path, bytes).map_err(io)?;
        }
        Ok(Problem {
            files,
            _folder: Some(folder),
            ..Problem::new(call, frames[0].clone())
        })
    }
    const REAL: &str = "cbf/pilatus6m_run2.cbf.gz";
    list.sample("decode Pilatus 6M", REAL, |path| {
        decode(cbf::read(&cpu(), path)?.data)
    });
    list.sample("encode Pilatus 6M", REAL, |path| {
        Ok(Problem::new(Call::Encode, cbf::read(&cpu(), path)?.data))
    });
    for shape in [PILATUS_6M, (195, 487)] {
        list.add("decode", shape, |shape, seed| {
            decode(pilatus(shape, seed).into())
        })
        .headline = shape == PILATUS_6M;
        list.on("encode", shape, Call::Encode, pilatus);
    }
    list.add("decode, 60 % escapes", PILATUS_6M, |shape, seed| {
        decode(poisson(shape, 30000.0, seed).into())
    });
    list.add("read a file, MD5 checked", PILATUS_6M, |shape, seed| {
        files(Call::ReadCbf { md5: true }, 1, shape, seed)
    });
    list.add("read a file, MD5 skipped", PILATUS_6M, |shape, seed| {
        files(Call::ReadCbf { md5: false }, 1, shape, seed)
    });
    list.add("stack 200 files", PILATUS_6M, |shape, seed| {
        files(Call::Series, 200, shape, seed)
    });
}

fn csr(list: &mut List<'_>) {
    fn densify<T: Element>(dense: &Array2<T>, allocating: bool) -> Result<Problem> {
        let matrix: Csr<T> = cpu().sparsify(dense, Keep::NonZero)?;
        let (pointers, columns, values) = matrix.into_vecs()?;
        let call = Call::Densify {
            shape: dense.dim(),
            allocating,
        };
        Ok(Problem::new(call, Array1::from(pointers))
            .and(Array1::from(columns))
            .and(Array1::from(values)))
    }
    let sparse =
        |percent: u8, shape, seed| random_dense::<f32>(shape, f64::from(percent) / 100.0, seed);
    for (shape, percent) in [
        (MEDIUM, 1),
        (MEDIUM, 20),
        (LARGE, 1),
        (SMALL, 1),
        ((1 << 21, 8), 10),
        ((8, 1 << 21), 1),
    ] {
        let make = move |shape, seed| densify(&sparse(percent, shape, seed), false);
        list.add(&format!("densify f32, {percent} %"), shape, make)
            .headline = shape == LARGE;
    }
    list.add(
        "densify f32, 1 %, allocating",
        MEDIUM,
        move |shape, seed| densify(&sparse(1, shape, seed), true),
    );
    list.add("densify f32, one dense row", MEDIUM, |shape, _| {
        densify(
            &Array2::from_shape_fn(shape, |(y, _)| f32::from(y == shape.0 / 2)),
            false,
        )
    });
    list.add(
        "densify i32, a frame's counts",
        (1679, 1475),
        |shape, seed| densify(&poisson(shape, 0.02, seed), false),
    );
    for percent in [1, 20] {
        list.add(
            &format!("sparsify f32, {percent} %"),
            MEDIUM,
            move |shape, seed| Ok(Problem::new(Call::Sparsify, sparse(percent, shape, seed))),
        );
    }
}

fn corners(list: &mut List<'_>) {
    const fn call(limit: usize, block: usize, harris: bool) -> Call {
        Call::Corners {
            limit,
            distance: 10.0,
            block,
            harris,
        }
    }
    const USUAL: Call = call(1000, 3, false);
    list.sample("corners u8, eagle.png", "images/eagle.png", |path| {
        let photo = image::open(path)
            .map_err(|error| Error::Invalid(format!("{}: {error}", path.display())))?;
        let photo = photo.into_luma8();
        let shape = (photo.height() as usize, photo.width() as usize);
        Ok(Problem::new(
            USUAL,
            Array2::from_shape_vec(shape, photo.into_raw()).expect("a pixel each"),
        ))
    });
    list.on("corners u8", (480, 640), USUAL, scene);
    list.on("corners u8", UHD, USUAL, scene).headline = true;
    list.on("corners u8, noise", FULL_HD, USUAL, noise);
    list.on(
        "corners u8, chessboard, no limit",
        FULL_HD,
        call(0, 3, false),
        |shape, _| chessboard(shape, 4),
    );
    list.add("corners u8, mask", FULL_HD, |shape, seed| {
        Ok(Problem::new(USUAL, scene(shape, seed)).and(mask(shape, 0.5, seed)))
    });
    list.on("corners u8, block 7", FULL_HD, call(1000, 7, false), scene);
    list.on("corners u8, Harris", FULL_HD, call(1000, 3, true), scene);
    list.on("corners u16", FULL_HD, USUAL, |shape, seed| {
        scene(shape, seed).mapv(|grey| u16::from(grey) * 257)
    });
    list.on("corners f32", FULL_HD, USUAL, |shape, seed| {
        scene(shape, seed).mapv(f32::from)
    });
}

fn dwt(list: &mut List<'_>) {
    for (name, inverse) in [("dwt", false), ("idwt", true)] {
        let call = Call::Dwt { levels: 5, inverse };
        for shape in [MEDIUM, (512, 512)] {
            list.on(&format!("{name} 9/7 f32"), shape, call, image::<f32>);
            list.on(&format!("{name} 5/3 i32"), shape, call, image::<i32>);
        }
        for shape in [LARGE, (4093, 4099), (1, 1 << 24)] {
            list.on(&format!("{name} 9/7 f32"), shape, call, image::<f32>)
                .headline = shape == LARGE && !inverse;
        }
    }
}
