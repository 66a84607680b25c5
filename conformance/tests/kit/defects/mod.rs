//! Proof that the suite can fail: backends with one defect each, and the case that catches it.

mod bitshuffle;
mod byte_offset;
mod corners;
mod csr;
mod dwt;
mod general;
mod reduce;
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
    /// Asserts that a case fails on a wrong answer, rather than because the defect's own code broke.
    #[track_caller]
    pub fn caught_by(self, case: &str) -> Mismatch {
        let mismatch = self.fails(case);
        let broke = ["call", "case", "support"].contains(&mismatch.subject.as_str())
            || mismatch.subject.ends_with("reference")
            || mismatch.actual.contains("the backend ");
        assert!(!broke, "{case} failed for another reason: {mismatch:#?}");
        mismatch
    }

    /// Asserts that a case fails, and returns how.
    #[track_caller]
    pub fn fails(self, case: &str) -> Mismatch {
        let options = Options::default().filter(case);
        let report = run(&Device::new(self), &options).unwrap();
        match report
            .failures
            .into_iter()
            .find(|failure| failure.case == case)
        {
            Some(failure) => failure.mismatch,
            None => panic!("{case} missed the defect"),
        }
    }
}
