//! The backend that defines the right answer.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use isokern_core::bitshuffle::BitshuffleJob;
use isokern_core::byte_offset::{DecodeJob, Decoded, EncodeJob};
use isokern_core::corners::{CornersJob, PeaksJob, ResponseJob};
use isokern_core::csr::{DensifyJob, SparsifyJob};
use isokern_core::dwt::DwtJob;
use isokern_core::reduce::ReduceJob;
use isokern_core::series::AccumulateJob;
use isokern_core::{Backend, DeviceKind, Feature, Info, Result};

/// Every operation in plain scalar code, on one thread and in host memory.
///
/// It follows the operations' module docs and shares no arithmetic with the fast backends. Its own
/// tests pin it to NumPy, SciPy, fabio, OpenCV, OpenJPEG and PyWavelets.
///
/// ```
/// let device = isokern_core::Device::new(isokern_conformance::Reference::new());
/// assert_eq!(device.info().name, "reference");
/// ```
#[derive(Clone, Debug)]
pub struct Reference {
    info: Info,
    reached: Arc<AtomicBool>,
}

impl Reference {
    /// Makes the backend.
    pub fn new() -> Self {
        let mut info = Info::new("reference", DeviceKind::Cpu);
        info.driver = concat!("isokern-conformance ", env!("CARGO_PKG_VERSION")).into();
        Self {
            info,
            reached: Arc::default(),
        }
    }

    /// Whether this backend or a clone has been given a job. Core answers some calls by itself.
    pub(crate) fn was_reached(&self) -> bool {
        self.reached.load(Ordering::Relaxed)
    }
}

impl Default for Reference {
    fn default() -> Self {
        Self::new()
    }
}

macro_rules! forward {
    ($($operation:ident::$method:ident($job:ident) -> $result:ty;)*) => {$(
        fn $method(&self, job: $job<'_>) -> Result<$result> {
            self.reached.store(true, Ordering::Relaxed);
            crate::$operation::reference::$method(job)
        }
    )*};
}

impl Backend for Reference {
    fn info(&self) -> &Info {
        &self.info
    }

    fn supports(&self, feature: Feature) -> bool {
        feature != Feature::FusedPadding
    }

    forward! {
        reduce::reduce(ReduceJob) -> ();
        byte_offset::decode_byte_offset(DecodeJob) -> Decoded;
        byte_offset::encode_byte_offset(EncodeJob) -> ();
        bitshuffle::decode_bitshuffle(BitshuffleJob) -> ();
        series::accumulate(AccumulateJob) -> ();
        csr::densify(DensifyJob) -> ();
        csr::sparsify(SparsifyJob) -> ();
        corners::corner_response(ResponseJob) -> ();
        corners::find_peaks(PeaksJob) -> ();
        corners::corners(CornersJob) -> ();
        dwt::dwt(DwtJob) -> ();
    }
}
