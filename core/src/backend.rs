//! The trait that a backend implements, and how it describes its device.

use std::any::Any;
use std::fmt;

use crate::bitshuffle::BitshuffleJob;
use crate::byte_offset::{DecodeJob, Decoded, EncodeJob};
use crate::corners::{CornersJob, PeaksJob, ResponseJob};
use crate::csr::{DensifyJob, SparsifyJob};
use crate::dwt::DwtJob;
use crate::reduce::ReduceJob;
use crate::series::{AccumulateJob, CopyJob, FusedJob};
use crate::{ConvertJob, Error, Feature, Memory, Result, Threads};

/// The kernels of one device.
///
/// Only [`info`](Self::info) is required. Every operation defaults to [`Error::Unsupported`], so a
/// backend may start with one. [`Device::new`](crate::Device::new) then gives it the whole typed
/// API, the conformance suite and the benchmarks.
///
/// # What a backend may assume
///
/// - Only [`Device`](crate::Device) builds jobs, and it has checked their shapes and options.
/// - Calls with nothing to compute never arrive.
/// - Operands are in the backend's own kind of memory: see [`memory`](Self::memory).
/// - An output overlaps no input.
///
/// # What a backend must do
///
/// - Return exactly the bits that the operation's module specifies.
/// - Write every element of an output, which starts with arbitrary values, and nothing else.
/// - Finish before returning, also with an error.
/// - Decline a type or an option with [`Error::unsupported`], rather than approximate it.
/// - Accept calls from several threads at once, and stay usable after an error.
///
/// ```
/// use isokern_core::{Backend, Device, DeviceKind, Info};
///
/// struct Toy(Info);
///
/// impl Backend for Toy {
///     fn info(&self) -> &Info {
///         &self.0
///     }
/// }
///
/// let device = Device::new(Toy(Info::new("toy", DeviceKind::Cpu)));
/// assert_eq!(device.info().name, "toy");
/// ```
pub trait Backend: Any + Send + Sync {
    /// The device's name, limits and float guarantees.
    fn info(&self) -> &Info;

    /// The device's own memory, or `None` if it computes on host memory.
    ///
    /// With `None`, read operands with [`Input::host`](crate::Input::host). Otherwise `Device`
    /// copies them to and from this memory, and kernels find them with
    /// [`Input::allocation`](crate::Input::allocation). The answer must not change between calls.
    fn memory(&self) -> Option<&dyn Memory> {
        None
    }

    /// The host threads that `Device` may use for its own steps, such as packing a strided array.
    fn threads(&self) -> &Threads {
        Threads::CALLER
    }

    /// Whether jobs may carry `feature`. If not, `Device` builds the call from jobs without it
    /// where it can, and otherwise returns [`Error::Unsupported`].
    fn supports(&self, _feature: Feature) -> bool {
        false
    }

    /// Frees whatever memory the backend keeps for later calls.
    fn release_scratch(&self) {}

    /// Changes the type of an array in the device's own memory, and tells whether every element
    /// fits. This is only for speed: core takes the array through the host for a backend that declines.
    fn convert(&self, _job: ConvertJob<'_>) -> Result<bool> {
        Err(Error::unsupported(self.info(), "convert"))
    }

    /// Runs one of the reductions of [`reduce`](crate::reduce).
    fn reduce(&self, _job: ReduceJob<'_>) -> Result<()> {
        Err(Error::unsupported(self.info(), "reduce"))
    }

    /// Decodes a [`byte_offset`](crate::byte_offset) stream, and reports how far it got.
    fn decode_byte_offset(&self, _job: DecodeJob<'_>) -> Result<Decoded> {
        Err(Error::unsupported(self.info(), "decode_byte_offset"))
    }

    /// Encodes pixels as a [`byte_offset`](crate::byte_offset) stream.
    fn encode_byte_offset(&self, _job: EncodeJob<'_>) -> Result<()> {
        Err(Error::unsupported(self.info(), "encode_byte_offset"))
    }

    /// Decodes [`bitshuffle`](crate::bitshuffle) chunks.
    fn decode_bitshuffle(&self, _job: BitshuffleJob<'_>) -> Result<()> {
        Err(Error::unsupported(self.info(), "decode_bitshuffle"))
    }

    /// Adds frames to the totals of a [`series`](crate::series). It is called only on a backend
    /// that supports [`Feature::Accumulate`].
    fn accumulate(&self, _job: AccumulateJob<'_>) -> Result<()> {
        Err(Error::unsupported(self.info(), "accumulate"))
    }

    /// Decodes, measures and adds frames of a [`series`](crate::series) in one pass. This is only
    /// for speed: core composes it for a backend that declines.
    fn accumulate_fused(&self, _job: FusedJob<'_>) -> Result<()> {
        Err(Error::unsupported(self.info(), "accumulate_fused"))
    }

    /// Copies a frame of a [`series`](crate::series) within the device's own memory. This too is
    /// only for speed: core takes it through the host for a backend that declines.
    fn copy_frame(&self, _job: CopyJob<'_>) -> Result<()> {
        Err(Error::unsupported(self.info(), "copy_frame"))
    }

    /// Expands a [`csr`](crate::csr) matrix to a dense array.
    fn densify(&self, _job: DensifyJob<'_>) -> Result<()> {
        Err(Error::unsupported(self.info(), "densify"))
    }

    /// Collects a dense array's entries as a [`csr`](crate::csr) matrix.
    fn sparsify(&self, _job: SparsifyJob<'_>) -> Result<()> {
        Err(Error::unsupported(self.info(), "sparsify"))
    }

    /// Computes the response map of [`corners`](crate::corners).
    fn corner_response(&self, _job: ResponseJob<'_>) -> Result<()> {
        Err(Error::unsupported(self.info(), "corner_response"))
    }

    /// Finds the local maxima of a map, as [`corners`](crate::corners) defines them.
    fn find_peaks(&self, _job: PeaksJob<'_>) -> Result<()> {
        Err(Error::unsupported(self.info(), "find_peaks"))
    }

    /// Finds an image's [`corners`](crate::corners), strongest first.
    fn corners(&self, _job: CornersJob<'_>) -> Result<()> {
        Err(Error::unsupported(self.info(), "corners"))
    }

    /// Runs the forward or the inverse [`dwt`](crate::dwt).
    fn dwt(&self, _job: DwtJob<'_>) -> Result<()> {
        Err(Error::unsupported(self.info(), "dwt"))
    }
}

/// The kind of processor behind a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceKind {
    /// The host's processor, natively or through a driver.
    Cpu,
    /// A graphics processor.
    Gpu,
    /// Anything else.
    Other,
}

/// A device's name, limits and float guarantees. Start from [`Info::new`] and set what differs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Info {
    /// The device's name, for people.
    pub name: String,
    /// The software that drives it, with its version.
    pub driver: String,
    /// The kind of processor.
    pub kind: DeviceKind,
    /// How many threads or compute units work on a call.
    pub compute_units: usize,
    /// The size in bytes of the device's own memory, if it has any.
    pub memory: Option<u64>,
    /// The size in bytes of the largest array in that memory. `Device` refuses larger ones.
    pub max_allocation: Option<u64>,
    /// Whether the device computes with `f64`.
    pub supports_f64: bool,
    /// Whether it rounds subnormal floats to zero. Such a device is excused the conformance cases
    /// that contain them.
    pub flushes_subnormals: bool,
}

/// The device's name.
impl fmt::Display for Info {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.name)
    }
}

impl Info {
    /// Describes a device with one compute unit, no limits and full IEEE 754 arithmetic.
    pub fn new(name: impl Into<String>, kind: DeviceKind) -> Self {
        Self {
            name: name.into(),
            driver: String::new(),
            kind,
            compute_units: 1,
            memory: None,
            max_allocation: None,
            supports_f64: true,
            flushes_subnormals: false,
        }
    }
}
