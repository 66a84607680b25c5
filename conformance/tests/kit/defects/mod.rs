//! Proof that the suite can fail: backends with one defect each, and the case that catches it.

mod bitshuffle;
mod byte_offset;
mod corners;
mod csr;
mod dwt;
mod general;
mod reduce;
mod resident;
mod series;

use isokern_conformance::{Mismatch, Options, Reference, run};
use isokern_core::bitshuffle::BitshuffleJob;
use isokern_core::byte_offset::{DecodeJob, Decoded, EncodeJob};
use isokern_core::corners::{CornersJob, PeaksJob, ResponseJob};
use isokern_core::csr::{DensifyJob, SparsifyJob};
use isokern_core::dwt::DwtJob;
use isokern_core::reduce::ReduceJob;
use isokern_core::series::{AccumulateJob, FusedJob};
use isokern_core::{Backend, Device, Feature, Info, Result};

macro_rules! defect {
    ($($method:ident($job:ident) -> $result:ty;)*) => {
        /// The reference with one method replaced. The replacement may call the real one.
        pub struct Defect {
            pub info: Info,
            reference: Reference,
            $($method: Option<Box<dyn Fn(&Reference, $job<'_>) -> Result<$result> + Send + Sync>>,)*
        }

        /// Nothing replaced yet.
        impl Default for Defect {
            fn default() -> Self {
                let reference = Reference::new();
                Self { info: reference.info().clone(), reference, $($method: None,)* }
            }
        }

        impl Defect {$(
            pub fn $method(
                body: impl Fn(&Reference, $job<'_>) -> Result<$result> + Send + Sync + 'static,
            ) -> Self {
                Self { $method: Some(Box::new(body)), ..Self::default() }
            }
        )*}

        impl Backend for Defect {
            fn info(&self) -> &Info {
                &self.info
            }

            fn supports(&self, feature: Feature) -> bool {
                self.reference.supports(feature)
            }

            $(fn $method(&self, job: $job<'_>) -> Result<$result> {
                match &self.$method {
                    Some(body) => body(&self.reference, job),
                    None => self.reference.$method(job),
                }
            })*
        }
    };
}

defect! {
    reduce(ReduceJob) -> ();
    decode_byte_offset(DecodeJob) -> Decoded;
    encode_byte_offset(EncodeJob) -> ();
    decode_bitshuffle(BitshuffleJob) -> ();
    accumulate(AccumulateJob) -> ();
    accumulate_fused(FusedJob) -> ();
    densify(DensifyJob) -> ();
    sparsify(SparsifyJob) -> ();
    corner_response(ResponseJob) -> ();
    find_peaks(PeaksJob) -> ();
    corners(CornersJob) -> ();
    dwt(DwtJob) -> ();
}

impl Defect {
    /// See [`caught_by`].
    #[track_caller]
    pub fn caught_by(self, case: &str) -> Mismatch {
        caught_by(self, case)
    }
}

/// Asserts that a case fails on a wrong answer, rather than because the defect's own code broke.
#[track_caller]
fn caught_by(backend: impl Backend, case: &str) -> Mismatch {
    let options = Options::default().filter(case);
    let report = run(&Device::new(backend), &options).unwrap();
    let failure = (report.failures.into_iter()).find(|failure| failure.case == case);
    let mismatch = failure
        .unwrap_or_else(|| panic!("{case} missed the defect"))
        .mismatch;
    let broke = ["call", "case", "support"].contains(&mismatch.subject.as_str())
        || mismatch.subject.ends_with("reference")
        || mismatch.actual.contains("the backend ");
    assert!(!broke, "{case} failed for another reason: {mismatch:#?}");
    mismatch
}
