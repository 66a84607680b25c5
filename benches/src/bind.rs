//! Runs a [`Problem`] through isokern.

use std::fmt::{self, Display};
use std::hint::black_box;
use std::ops::ControlFlow;

use isokern::byte_offset::DecodeOptions;
use isokern::cbf::{self, Cbf, Stack, StackOptions};
use isokern::corners::{CornerOptions, ResponseOptions};
use isokern::csr::{Csr, DensifyOptions, Keep};
use isokern::dwt::{DwtOptions, Wavelet};
use isokern::ndarray::{Array1, ArrayD, ArrayViewD, Dimension, Ix2, IxDyn, arr1};
use isokern::reduce::{Number, Numeric, StatsOptions};
use isokern::{
    AnyArray, AsInput, AsOutput, Buffer, Device, Element, Error, Result, with_array, zeroed,
};
use isokern_conformance::Reference;
use isokern_conformance::reduce::reductions::XorSum;

use crate::{Call, Problem, bytes};

/// Where a call's arrays are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// Inputs and outputs are on the device.
    Resident,
    /// Inputs are in ordinary host memory, and outputs stay on the device.
    Upload,
    /// As `Upload`, from pinned memory.
    Pinned,
    /// Inputs and outputs are in ordinary host memory.
    HostToHost,
    /// As `HostToHost`, for an allocating call whose caller keeps the result, so that the device
    /// cannot reuse its memory.
    Kept,
}

impl Mode {
    /// The modes that differ for a call on a device, the usual one first.
    pub fn all(device: &Device, call: Call) -> &'static [Self] {
        let on_host = device.is_host();
        match call {
            Call::Decode { .. } if on_host => &[Self::HostToHost, Self::Kept],
            // The peers' matrices are checked before they are timed, as a resident one is.
            Call::Densify {
                allocating: true, ..
            } if on_host => &[Self::Resident, Self::HostToHost, Self::Kept],
            Call::Densify { .. } => &[Self::Resident, Self::HostToHost],
            _ if on_host => &[Self::HostToHost],
            Call::ReadCbf { .. } | Call::Series => &[Self::HostToHost],
            Call::Decode { .. } => &[Self::Upload, Self::Pinned, Self::Resident, Self::HostToHost],
            _ => &[Self::Resident, Self::HostToHost],
        }
    }
}

impl Display for Mode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Resident => "resident",
            Self::Upload => "host to resident",
            Self::Pinned => "pinned to resident",
            Self::HostToHost => "host to host",
            Self::Kept => "result kept",
        })
    }
}

/// The reference backend's answer to a problem.
pub fn expected(problem: &Problem) -> Result<AnyArray> {
    Bound::new(&Device::new(Reference::new()), problem, Mode::HostToHost)?.answer()
}

/// A problem with its arrays in place on a device. The flag asks the call for its answer.
pub struct Bound<'a>(Box<dyn FnMut(bool) -> Result<Option<AnyArray>> + 'a>);

impl<'a> Bound<'a> {
    /// Binds a problem, and checks that the device gives the `expected` bits.
    pub fn checked(
        device: &'a Device,
        problem: &'a Problem,
        mode: Mode,
        expected: &AnyArray,
    ) -> Result<Self> {
        let mut bound = Self::new(device, problem, mode)?;
        if bytes(&bound.answer()?) != bytes(expected) {
            let (name, call) = (&device.info().name, problem.call);
            return Err(Error::Driver(format!(
                "{name} gives a wrong answer to {call:?}, {mode}"
            )));
        }
        Ok(bound)
    }

    /// Makes the call once.
    pub fn run(&mut self) -> Result<()> {
        (self.0)(false).map(drop)
    }

    pub(crate) fn new(device: &'a Device, problem: &'a Problem, mode: Mode) -> Result<Self> {
        let on = Placement { device, mode };
        match (problem.call, &problem.inputs[..]) {
            (Call::XorSum, [AnyArray::I32(a), AnyArray::I32(b)]) => {
                let (a, b) = (on.input(a.view())?, on.input(b.view())?);
                Ok(Self::of(
                    move || device.reduce(&XorSum, (&*a, &*b)),
                    |sum| Ok(arr1(&[sum])),
                ))
            }
            (Call::Decode { shape }, [AnyArray::U8(stream)]) => on.decode(stream, shape),
            (Call::ReadCbf { md5: true }, _) => Ok(Self::of(
                || cbf::read(device, &problem.files[0]),
                |image| Ok(image.data),
            )),
            (Call::ReadCbf { md5: false }, _) => Ok(Self::of(
                || {
                    Cbf::open(&problem.files[0])?
                        .check_md5(false)
                        .array(0)?
                        .read(device)
                },
                Ok,
            )),
            (Call::Series, _) => Ok(Self::of(
                || {
                    let mut stack = Stack::new(device, &StackOptions::default().min_valid(0))?;
                    let frames = stack.add_files(&problem.files, |_, _| ControlFlow::Continue(()));
                    frames.into_iter().try_for_each(|frame| frame.map(drop))?;
                    Ok(stack)
                },
                |stack| stack.sum().cloned(),
            )),
            (
                Call::Densify { shape, allocating },
                [AnyArray::I32(pointers), AnyArray::I32(columns), values],
            ) => {
                with_array!(values, values => on.densify(shape, [pointers, columns], values, allocating))
            }
            // Only the types that workloads use, since each compiles every call.
            (call, [AnyArray::U8(first), rest @ ..]) => {
                on.dense(call, problem.layout.of(first), rest)
            }
            (call, [AnyArray::U16(first), rest @ ..]) => {
                on.dense(call, problem.layout.of(first), rest)
            }
            (call, [AnyArray::I32(first), rest @ ..]) => {
                on.dense(call, problem.layout.of(first), rest)
            }
            (call, [AnyArray::F16(first), rest @ ..]) => {
                on.dense(call, problem.layout.of(first), rest)
            }
            (call, [AnyArray::F32(first), rest @ ..]) => {
                on.dense(call, problem.layout.of(first), rest)
            }
            (call, _) => unreachable!("{call:?} was given the wrong inputs"),
        }
    }

    pub(crate) fn answer(&mut self) -> Result<AnyArray> {
        Ok((self.0)(true)?.expect("the answer was asked for"))
    }

    /// A call that returns its result, which `answer` turns into an array.
    fn of<R, A: Into<AnyArray>>(
        mut call: impl FnMut() -> Result<R> + 'a,
        answer: impl Fn(R) -> Result<A> + 'a,
    ) -> Self {
        Self(Box::new(move |wanted| {
            let result = black_box(call()?);
            wanted.then(|| answer(result).map(A::into)).transpose()
        }))
    }
}

type Input<'a, T> = Box<dyn AsInput<Item = T, Dim = IxDyn> + 'a>;
type Output<T> = dyn AsOutput<Item = T, Dim = IxDyn>;

#[derive(Clone, Copy)]
struct Placement<'a> {
    device: &'a Device,
    mode: Mode,
}

impl<'a> Placement<'a> {
    fn input<T: Element>(self, view: ArrayViewD<'a, T>) -> Result<Input<'a, T>> {
        Ok(match self.mode {
            Mode::Resident => Box::new(self.device.upload(&view)?),
            _ => Box::new(view),
        })
    }

    /// A call that fills an output of `shape`.
    fn filling<T: Element>(
        self,
        shape: &[usize],
        call: impl Fn(&mut Output<T>) -> Result<()> + 'a,
    ) -> Result<Bound<'a>> {
        let mut output: Box<Output<T>> = match self.mode {
            Mode::HostToHost => {
                let zeros = zeroed(shape.iter().product())?;
                Box::new(ArrayD::from_shape_vec(shape, zeros).expect("the length fits"))
            }
            _ => Box::new(self.device.zeros(shape)?),
        };
        Ok(Bound(Box::new(move |wanted| {
            call(&mut *output)?;
            wanted
                .then(|| Ok(self.device.upload(&*output)?.into_array()?.into()))
                .transpose()
        })))
    }

    /// A call that returns a new array.
    fn allocating<T: Element>(self, call: impl Fn() -> Result<Buffer<T, Ix2>> + 'a) -> Bound<'a> {
        match self.mode {
            Mode::Kept => Bound::of(move || call()?.into_array(), Ok),
            _ => Bound::of(call, Buffer::into_array),
        }
    }

    /// Whether a result must still cross to the host.
    fn downloads(self) -> bool {
        self.mode == Mode::HostToHost && !self.device.is_host()
    }

    fn decode(self, stream: &'a ArrayD<u8>, shape: (usize, usize)) -> Result<Bound<'a>> {
        let (device, options) = (self.device, DecodeOptions::default());
        if device.is_host() {
            // The peers on the CPU have only an allocating call.
            let call = move || device.decode_byte_offset::<i32, _>(stream, shape);
            return Ok(self.allocating(call));
        }
        if self.mode == Mode::Pinned {
            let mut pinned = device.pinned(stream.len())?;
            pinned.copy_from_slice(slice(stream));
            return self.filling::<i32>(&[shape.0, shape.1], move |out| {
                device.decode_byte_offset_into(&pinned, &options, out)
            });
        }
        let stream = self.input(stream.view())?;
        self.filling::<i32>(&[shape.0, shape.1], move |out| {
            device.decode_byte_offset_into(&*stream, &options, out)
        })
    }

    fn densify<T: Element>(
        self,
        shape: (usize, usize),
        indices: [&'a ArrayD<i32>; 2],
        values: &'a ArrayD<T>,
        allocating: bool,
    ) -> Result<Bound<'a>> {
        let (device, options) = (self.device, DensifyOptions::default());
        // From the host, the matrix's check counts in the time.
        let matrix = move || Csr::new(shape, slice(indices[0]), slice(indices[1]), slice(values));
        let resident = (self.mode == Mode::Resident)
            .then(|| device.upload_csr(&matrix()?))
            .transpose()?;
        if allocating && !self.downloads() {
            let call = move || match &resident {
                Some(resident) => device.densify(resident, &options),
                None => device.densify(&matrix()?, &options),
            };
            return Ok(self.allocating(call));
        }
        self.filling(&[shape.0, shape.1], move |out| match &resident {
            Some(resident) => device.densify_into(resident, &options, out),
            None => device.densify_into(&matrix()?, &options, out),
        })
    }

    /// The calls whose first input is a dense array of any type.
    fn dense<T: Numeric>(
        self,
        call: Call,
        view: ArrayViewD<'a, T>,
        rest: &'a [AnyArray],
    ) -> Result<Bound<'a>> {
        let (device, shape, last) = (
            self.device,
            view.shape().to_vec(),
            view.last().copied().unwrap_or_default(),
        );
        let (input, columns) = (self.input(view)?, shape[1]);
        let flat = move |index: IxDyn| (index.slice()[0] * columns + index.slice()[1]) as f64;
        Ok(match call {
            Call::Sum => Bound::of(move || device.sum(&*input), |sum| Ok(arr1(&[float(sum)]))),
            Call::SumAxis { axis } => self.filling(&[shape[1 - axis]], move |out| {
                device.sum_axis_into(&*input, axis, out)
            })?,
            Call::MinMax => Bound::of(
                move || device.min_max(&*input),
                move |found| {
                    let values = found.map(|at| {
                        [
                            float(at.min),
                            float(at.max),
                            flat(at.argmin),
                            flat(at.argmax),
                        ]
                    });
                    Ok(Array1::from_iter(values.into_iter().flatten()))
                },
            ),
            Call::Find => Bound::of(
                move || device.find(&*input, last),
                move |at| Ok(Array1::from_iter(at.map(flat))),
            ),
            Call::Stats => Bound::of(
                move || device.stats(&*input, &StatsOptions::default().min_valid(0)),
                |stats| {
                    let extrema = stats
                        .extrema
                        .into_iter()
                        .flat_map(|at| [float(at.min), float(at.max)]);
                    let moments = [float(stats.count), float(stats.sum), stats.mean, stats.std];
                    Ok(Array1::from_iter(moments.into_iter().chain(extrema)))
                },
            ),
            Call::Histogram => Bound::of(
                move || device.histogram(&*input),
                |counts| Ok(Array1::from(counts)),
            ),
            Call::Encode => Bound::of(
                move || {
                    let stream = device.encode_byte_offset(&*input)?;
                    self.downloads().then(|| stream.to_vec()).transpose()?;
                    Ok(stream)
                },
                |stream| stream.into_array(),
            ),
            Call::Sparsify => Bound::of(
                move || {
                    let matrix: Csr<T> = device.sparsify(&*input, Keep::NonZero)?;
                    if self.downloads() {
                        black_box((matrix.row_pointers()?, matrix.columns()?, matrix.values()?));
                    }
                    Ok(matrix)
                },
                |matrix| Ok(arr1(&matrix.values()?)),
            ),
            Call::Corners {
                limit,
                distance,
                block,
                harris,
            } => {
                let mask = match rest {
                    [AnyArray::U8(mask)] => Some(self.input(mask.view())?),
                    _ => None,
                };
                let response = ResponseOptions::default()
                    .block(block)
                    .harris(harris.then_some(ResponseOptions::HARRIS_K));
                let call = move || {
                    let options = CornerOptions::default()
                        .max_corners(limit)
                        .min_distance(distance)
                        .response(response);
                    match &mask {
                        Some(mask) => device.corners(&*input, &options.mask(&**mask)),
                        None => device.corners(&*input, &options),
                    }
                };
                Bound::of(call, |corners| {
                    Ok(Array1::from_iter(
                        corners.iter().flat_map(|at| [at.x, at.y]),
                    ))
                })
            }
            Call::Dwt { levels, inverse } => {
                let wavelet = if T::TYPE.is_float() {
                    Wavelet::CDF97
                } else {
                    Wavelet::CDF53
                };
                let options = DwtOptions::default().levels(levels);
                self.filling::<T>(&shape, move |out| match inverse {
                    false => device.dwt_into(&*input, &wavelet, &options, out),
                    true => device.idwt_into(&*input, &wavelet, &options, out),
                })?
            }
            _ => unreachable!("{call:?} was given the wrong inputs"),
        })
    }
}

fn float(number: impl Into<Number>) -> f64 {
    number.into().to_f64()
}

fn slice<T>(array: &ArrayD<T>) -> &[T] {
    array.as_slice().expect("arrays are made row-major")
}
