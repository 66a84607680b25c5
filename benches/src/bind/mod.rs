//! Runs a [`Problem`] through isokern.

mod images;
mod reduce;
mod storage;

use std::fmt::{self, Display};
use std::hint::black_box;

use isokern::ndarray::{Array1, ArrayD};
use isokern::reduce::Number;
use isokern::{AnyArray, AnyBuffer, AnyTarget, AnyView, Converted, Device, Error, Result, cpu};
use isokern_conformance::Reference;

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
            Call::Decode { .. } | Call::Bitshuffle { .. } if on_host => {
                &[Self::HostToHost, Self::Kept]
            }
            // The peers' matrices are checked before they are timed, as a resident one is.
            Call::Densify {
                allocating: true, ..
            } if on_host => &[Self::Resident, Self::HostToHost, Self::Kept],
            Call::Densify { .. } => &[Self::Resident, Self::HostToHost],
            _ if on_host => &[Self::HostToHost],
            Call::ReadCbf { .. } | Call::Series => &[Self::HostToHost],
            Call::Decode { .. } => &[Self::Upload, Self::Pinned, Self::Resident, Self::HostToHost],
            Call::Bitshuffle { .. } => &[Self::Upload, Self::HostToHost],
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

/// The reference backend's answer to a problem, or for a series a plain sum of its few frames.
pub fn expected(problem: &Problem) -> Result<AnyArray> {
    if problem.call == Call::Series {
        return storage::series_sum(problem);
    }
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
        match problem.call {
            Call::Decode { .. }
            | Call::Encode
            | Call::Bitshuffle { .. }
            | Call::ReadCbf { .. }
            | Call::Series => on.decode(problem),
            Call::Densify { .. } | Call::Sparsify => on.csr(problem),
            Call::Corners { .. } | Call::CornerResponse { .. } => on.corners(problem),
            Call::Dwt { .. } | Call::Denoise { .. } => on.dwt(problem),
            _ => on.reduce(problem),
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

/// A call in the form of core's run-time typed ones: it fills its output, or makes one.
trait Producer: Fn(Option<AnyTarget<'_>>) -> Result<Option<AnyBuffer>> {}

impl<F: Fn(Option<AnyTarget<'_>>) -> Result<Option<AnyBuffer>>> Producer for F {}

#[derive(Clone, Copy)]
struct Placement<'a> {
    device: &'a Device,
    mode: Mode,
}

impl<'a> Placement<'a> {
    fn input(self, view: AnyView<'a>) -> Result<Converted<'a>> {
        Ok(match self.mode {
            Mode::Resident => Converted::Owned(self.device.upload_any(view.into())?),
            _ => Converted::Borrowed(view.into()),
        })
    }

    /// The problem's first input, in its layout.
    fn first(self, problem: &'a Problem) -> Result<Converted<'a>> {
        self.input(problem.layout.of(&problem.inputs[0]))
    }

    /// A call that fills an output, which it makes beforehand.
    fn filling(self, call: impl Producer + 'a) -> Result<Bound<'a>> {
        let like = call(None)?.expect("a call with no output makes one");
        let (element, shape) = (like.element(), like.shape());
        if self.mode == Mode::HostToHost {
            let mut output = cpu().zeros_any(element, shape)?.into_array()?;
            return Ok(Bound(Box::new(move |wanted| {
                call(Some((&mut output).into()))?;
                Ok(wanted.then(|| output.clone()))
            })));
        }
        let mut output = self.device.zeros_any(element, shape)?;
        Ok(Bound(Box::new(move |wanted| {
            call(Some((&mut output).into()))?;
            wanted.then(|| output.download()?.into_array()).transpose()
        })))
    }

    /// A call that returns a new array.
    fn allocating(self, call: impl Producer + 'a) -> Bound<'a> {
        let call = move || Ok(call(None)?.expect("a call with no output makes one"));
        match self.mode {
            Mode::Kept => Bound::of(move || call()?.into_array(), Ok),
            _ if self.downloads() => Bound::of(move || call()?.into_host(), AnyBuffer::into_array),
            _ => Bound::of(call, AnyBuffer::into_array),
        }
    }

    /// Whether a result must still cross to the host.
    fn downloads(self) -> bool {
        self.mode == Mode::HostToHost && !self.device.is_host()
    }
}

/// An answer that is a list of numbers.
fn floats(numbers: impl IntoIterator<Item: Into<Number>>) -> Result<Array1<f64>> {
    Ok(numbers
        .into_iter()
        .map(|number| number.into().to_f64())
        .collect())
}

fn slice<T>(array: &ArrayD<T>) -> &[T] {
    array.as_slice().expect("arrays are made row-major")
}

fn misfit(problem: &Problem) -> ! {
    unreachable!("{:?} was given the wrong inputs", problem.call)
}
