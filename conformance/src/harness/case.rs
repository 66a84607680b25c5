//! Runs a call on the reference and on the device, and compares the two.

use std::cell::Cell;
use std::panic::resume_unwind;
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use isokern_core::{Device, Error, Result};
use isokern_host::FloatMode;
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};

use super::record::Record;
use super::{Layout, Trial};
use crate::{Mismatch, Reference, Scale};

/// Threads that call at once: more than a small machine has cores, so that calls also interleave.
const CALLERS: usize = 4;

/// Bounds the time that shrinking a failure takes, since each step runs the call twice.
const SHRINK_STEPS: u32 = 256;

/// How a case ended.
pub(crate) type Verdict = Result<(), Stop>;

/// Why a case did not pass.
pub(crate) enum Stop {
    Failed(Box<Mismatch>),
    /// The device answered `Unsupported`, which fails only where support was declared.
    Declined(Box<Mismatch>),
    Excused,
}

/// A call to compare. It takes its operands from the trial and leaves its results there.
type Call<'a> = dyn Fn(&Trial) -> Result<()> + 'a;

/// What a call recorded, or the error that it returned.
type Outcome = Result<Vec<Record>>;

/// A running case. Each comparison takes a label, which tells a reader what its input was.
pub(crate) struct Case {
    pub scale: Scale,
    /// The case's own seed, the same throughout it.
    pub seed: u64,
    device: Device,
    reference: Device,
    /// Whether each comparison is repeated from a thread that flushes subnormals.
    has_subnormals: AtomicBool,
}

impl Case {
    pub(super) fn new(device: &Device, reference: Reference, scale: Scale, seed: u64) -> Self {
        Self {
            scale,
            seed,
            device: device.clone(),
            reference: Device::new(reference),
            has_subnormals: AtomicBool::new(false),
        }
    }

    /// Ends the case, as excused, on a device that flushes subnormals. On any other, the case's
    /// later calls must also keep them when the calling thread flushes them.
    pub(crate) fn needs_subnormals(&self) -> Verdict {
        if self.device.info().flushes_subnormals {
            return Err(Stop::Excused);
        }
        self.has_subnormals.store(true, Relaxed);
        Ok(())
    }

    /// Ends the case, as excused, on a device without `f64`: for a call that computes in it whatever
    /// its element type.
    pub(crate) fn needs_f64(&self) -> Verdict {
        if !self.device.info().supports_f64 {
            return Err(Stop::Excused);
        }
        Ok(())
    }

    /// The call succeeds, and gives the same bits on both sides.
    pub(crate) fn agree(&self, label: &str, call: &Call<'_>) -> Verdict {
        self.agree_in(self.native_layout(), label, call)
    }

    /// Like [`agree`](Self::agree), with the device's operands in one layout.
    pub(crate) fn agree_in(&self, layout: Layout, label: &str, call: &Call<'_>) -> Verdict {
        self.compare(&self.answer(label, call)?, &[layout], label, call)
    }

    /// Like [`agree`](Self::agree), in each layout, and then with each operand in a different one.
    pub(crate) fn agree_in_every_layout(&self, label: &str, call: &Call<'_>) -> Verdict {
        let expected = self.answer(label, call)?;
        for layout in Layout::ALL {
            self.compare(&expected, &[layout], label, call)?;
        }
        let mut mixed = Layout::ALL;
        for _ in 0..self.scale.pick(1, mixed.len(), mixed.len()) {
            mixed.rotate_right(1);
            self.compare(&expected, &mixed, label, call)?;
        }
        Ok(())
    }

    /// Like [`agree`](Self::agree), from a thread in each float mode but the standard one.
    pub(crate) fn agree_in_every_float_mode(&self, label: &str, call: &Call<'_>) -> Verdict {
        let (expected, layouts) = (self.answer(label, call)?, [self.native_layout()]);
        FloatMode::others().try_for_each(|(name, mode)| {
            self.compare_in(mode, &expected, &layouts, &format!("{label}, {name}"), call)
        })
    }

    /// Like [`agree`](Self::agree), while several threads call. The call gets its thread's number.
    pub(crate) fn agree_concurrently(
        &self,
        call: &(dyn Fn(&Trial, usize) -> Result<()> + Sync),
    ) -> Verdict {
        // WebAssembly, for one, has no threads.
        if thread::Builder::new().spawn(|| ()).is_err() {
            return Err(Stop::Excused);
        }
        let start = Barrier::new(CALLERS);
        let caller = |number| {
            let label = format!("caller {number} of {CALLERS}");
            let call = |on: &Trial| call(on, number);
            let expected = self.answer(&label, &call);
            start.wait();
            let expected = expected?;
            (0..self.scale.pick(1, 3, 8))
                .try_for_each(|_| self.compare(&expected, &[self.native_layout()], &label, &call))
        };
        thread::scope(|scope| {
            let threads: [_; CALLERS] =
                std::array::from_fn(|number| scope.spawn(move || caller(number)));
            (threads.into_iter())
                .try_for_each(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
        })
    }

    /// The call fails, with the same error on both sides.
    pub(crate) fn refuse(&self, label: &str, call: &Call<'_>) -> Verdict {
        let expected = self.expect(label, call)?;
        if expected.is_ok() {
            return Err(failed(
                label,
                Mismatch::new("reference", "an error", "success"),
            ));
        }
        self.compare(&expected, &[self.native_layout()], label, call)
    }

    /// Both sides give the same bits or the same error, for an input that may or may not be valid.
    pub(crate) fn agree_or_refuse(&self, label: &str, call: &Call<'_>) -> Verdict {
        self.compare(
            &self.expect(label, call)?,
            &[self.native_layout()],
            label,
            call,
        )
    }

    /// Runs `test` on seeded random values, and shrinks the first one that fails.
    pub(crate) fn property<S: Strategy>(
        &self,
        values: S,
        test: &dyn Fn(S::Value) -> Verdict,
    ) -> Verdict {
        // Shrinking ends on the simplest failure, so the last stop is the one to report.
        let last_stop = Cell::new(None);
        let result = self.property_runner().run(&values, |value| {
            test(value).map_err(|stop| {
                last_stop.set(Some(stop));
                TestCaseError::fail("the case stopped")
            })
        });
        match (result, last_stop.take()) {
            (Ok(()), _) => Ok(()),
            (Err(TestError::Fail(_, value)), Some(Stop::Failed(mut mismatch))) => {
                mismatch.input += &format!(", shrunk to {value:?}");
                Err(Stop::Failed(mismatch))
            }
            (Err(_), Some(stop)) => Err(stop),
            (Err(error), None) => Err(Stop::Failed(Mismatch::new("case", "a verdict", error))),
        }
    }

    fn property_runner(&self) -> TestRunner {
        TestRunner::new(Config {
            cases: self.scale.pick(2, 16, 256),
            max_shrink_iters: SHRINK_STEPS,
            rng_seed: RngSeed::Fixed(self.seed),
            failure_persistence: None,
            ..Config::default()
        })
    }

    /// The layout in which operands, and so their poison, reach the backend without a copy.
    fn native_layout(&self) -> Layout {
        if self.device.is_host() {
            Layout::Contiguous
        } else {
            Layout::Resident
        }
    }

    /// The reference's outcome.
    fn expect(&self, label: &str, call: &Call<'_>) -> Result<Outcome, Stop> {
        Trial::run(
            &self.reference,
            &[Layout::Contiguous],
            FloatMode::STANDARD,
            call,
        )
        .map_err(|mut mismatch| {
            mismatch.subject += " in the reference";
            failed(label, mismatch)
        })
    }

    /// The reference's outcome, which must hold something to compare.
    fn answer(&self, label: &str, call: &Call<'_>) -> Result<Outcome, Stop> {
        let instead = match self.expect(label, call)? {
            Ok(records) if !records.is_empty() => return Ok(Ok(records)),
            Ok(_) => "nothing".into(),
            Err(error) => error.to_string(),
        };
        Err(failed(
            label,
            Mismatch::new("reference", "a result", instead),
        ))
    }

    /// Runs the call on the device, whose operands take the layouts in turn.
    fn compare(
        &self,
        expected: &Outcome,
        layouts: &[Layout],
        label: &str,
        call: &Call<'_>,
    ) -> Verdict {
        self.compare_in(FloatMode::STANDARD, expected, layouts, label, call)?;
        match FloatMode::others().find(|&(name, _)| name == "flush_to_zero") {
            Some((name, mode)) if self.has_subnormals.load(Relaxed) => {
                self.compare_in(mode, expected, layouts, &format!("{label}, {name}"), call)
            }
            _ => Ok(()),
        }
    }

    fn compare_in(
        &self,
        mode: FloatMode,
        expected: &Outcome,
        layouts: &[Layout],
        label: &str,
        call: &Call<'_>,
    ) -> Verdict {
        let label = match layouts {
            [layout] => format!("{label}, {layout:?} operands"),
            _ => format!("{label}, operands in turn {layouts:?}"),
        };
        let actual =
            Trial::run(&self.device, layouts, mode, call).map_err(|fault| failed(&label, fault))?;
        let mismatch = match (expected, &actual) {
            (Ok(expected), Ok(actual)) => Record::first_difference(expected, actual),
            (_, Err(Error::Unsupported(reason))) => {
                let mut mismatch = Mismatch::new("support", "as declared", reason);
                mismatch.input = label;
                return Err(Stop::Declined(mismatch));
            }
            _ => {
                let (expected, actual) = (describe(expected), describe(&actual));
                (expected != actual).then(|| Mismatch::new("result", expected, actual))
            }
        };
        mismatch.map_or(Ok(()), |mismatch| Err(failed(&label, mismatch)))
    }
}

fn describe(outcome: &Outcome) -> String {
    match outcome {
        Ok(_) => "success".into(),
        Err(error) => format!("{error:?}"),
    }
}

fn failed(label: &str, mut mismatch: Box<Mismatch>) -> Stop {
    mismatch.input = label.into();
    Stop::Failed(mismatch)
}
