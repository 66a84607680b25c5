//! What a run counts as a pass, and what its report says.

use std::collections::HashSet;

use isokern_conformance::{Options, Report, Scale, Support, run, run_with_progress};
use isokern_core::{Backend, Device, DeviceKind, Error, Info};
use serde_json::json;

use crate::defects::Defect;
use crate::known::reference;

const CASE: &str = "csr/densify/f32/large";

fn options(pattern: &str) -> Options {
    Options::default().scale(Scale::Small).filter(pattern)
}

fn report(backend: impl Backend, options: &Options) -> Report {
    run(&Device::new(backend), options).unwrap()
}

/// Implements nothing.
struct Idle(Info);

impl Backend for Idle {
    fn info(&self) -> &Info {
        &self.0
    }
}

fn idle() -> Idle {
    Idle(Info::new("idle", DeviceKind::Cpu))
}

fn without_sparsify() -> Defect {
    Defect::sparsify(|reference, _| Err(Error::unsupported(reference.info(), "sparsify")))
}

/// Wrong in the one cell at row 2 and column 5, in a way that shows what the input held there.
fn one_wrong_cell() -> Defect {
    Defect::storing(|answer, mut output| {
        output.assign(&answer);
        if let Some(cell) = output.get_mut([2, 5]) {
            *cell = 1000.0 + answer.sum();
        }
    })
}

#[test]
fn the_reference_passes_every_case_and_no_two_share_a_name() {
    let options = Options::default().scale(Scale::Small);
    let (mut names, mut total) = (HashSet::new(), 0);
    let report = run_with_progress(&reference(), &options, &mut |progress| {
        assert_eq!(progress.done, names.len());
        assert!(names.insert(progress.case.to_owned()), "{progress:?}");
        total = progress.total;
    });
    let report = report.unwrap();
    assert!(report.passed, "{report}");
    assert_eq!(
        report
            .tallies
            .iter()
            .map(|tally| tally.passed)
            .sum::<usize>(),
        total
    );
}

#[test]
fn cases_side_by_side_give_the_same_report() {
    let [in_order, side_by_side] =
        [1, 5].map(|jobs| report(one_wrong_cell(), &options("csr/f32").jobs(jobs)));
    assert!(in_order.failures.len() > 1, "{in_order}");
    assert_eq!(in_order.to_string(), side_by_side.to_string());
}

#[test]
fn a_backend_that_implements_nothing_passes_no_case() {
    let options = Options::default()
        .scale(Scale::Small)
        .support(Support::Only(Vec::new()));
    let report = report(idle(), &options);
    assert!(!report.passed);
    assert!(
        report
            .to_string()
            .ends_with("FAILED: the device ran no case"),
        "{report}"
    );
}

#[test]
fn declining_fails_only_where_support_was_declared() {
    let options = options("csr/f32/large");
    let failures = report(without_sparsify(), &options).failures;
    assert_eq!(
        failures[0].mismatch.actual,
        "reference does not support sparsify"
    );

    let options = options.support(Support::Only(vec!["densify".into()]));
    let report = report(without_sparsify(), &options);
    assert!(report.passed, "{report}");
    assert_eq!(report.tallies[0].unsupported, 1);
}

#[test]
fn a_wrong_answer_fails_even_where_no_support_was_declared() {
    let options = options(CASE).support(Support::Only(vec!["dwt".into()]));
    assert_eq!(report(one_wrong_cell(), &options).failures.len(), 1);
}

#[test]
fn a_device_without_f64_may_decline_that_type_alone() {
    let mut backend = without_sparsify();
    backend.info.supports_f64 = false;
    for tally in report(backend, &options("sparsify/large")).tallies {
        let expected = if tally.element == "f64" {
            (0, 1)
        } else {
            (1, 0)
        };
        assert_eq!((tally.failed, tally.unsupported), expected, "{tally:?}");
    }
}

#[test]
fn flushing_subnormals_fails_unless_it_is_declared() {
    let flushing = || {
        Defect::storing(|answer, mut output| {
            output.assign(&answer.mapv(|value| if value.is_subnormal() { 0.0 } else { value }));
        })
    };
    flushing().caught_by("csr/densify/f32/subnormals");

    let mut backend = flushing();
    backend.info.flushes_subnormals = true;
    let report = report(backend, &options("densify/f32"));
    assert!(report.passed, "{report}");
    assert_eq!(report.tallies[0].excused, 1);
}

#[test]
fn any_nan_equals_any_other_but_the_zeros_differ() {
    let negating = |class: fn(f32) -> bool| {
        Defect::storing(move |answer, mut output| {
            output.assign(&answer.mapv(|value| if class(value) { -value } else { value }));
        })
    };
    let case = "csr/densify/f32/special_values";
    assert!(report(negating(f32::is_nan), &options(case)).passed);
    let mismatch = negating(|value| value == 0.0).caught_by(case);
    assert_eq!(mismatch.expected.trim_start_matches('-')[..4], *"0.0 ");
}

#[test]
fn a_panic_or_an_error_fails_its_case_and_the_run_goes_on() {
    let panicking = Defect::densify(|_, _| panic!("out of cheese"));
    let failing = Defect::densify(|_, _| Err(Error::Driver("out of cheese".into())));
    for backend in [panicking, failing] {
        let report = report(backend, &options("csr/f32/concurrent_callers"));
        assert_eq!(report.tallies[0].passed, 1, "sparsify comes last");
        assert!(report.failures[0].mismatch.actual.contains("out of cheese"));
    }
}

#[test]
fn a_pattern_that_matches_nothing_is_an_error() {
    let declared = options("csr").support(Support::Only(vec!["densfy".into()]));
    for options in [options("densfy"), declared] {
        let error = run(&reference(), &options).unwrap_err().to_string();
        assert!(error.starts_with("no case matches `densfy`"), "{error}");
    }
}

#[test]
fn a_negated_pattern_leaves_its_cases_out() {
    let options = options("csr/f32/large").filter("!sparsify");
    assert!(report(without_sparsify(), &options).passed);
}

#[test]
fn a_case_fails_alike_when_replayed_alone_and_differently_with_another_seed() {
    let failure = |pattern, seed| {
        let options = options(pattern).seed(seed);
        let failures = report(one_wrong_cell(), &options).failures;
        failures
            .into_iter()
            .find(|failure| failure.case == CASE)
            .unwrap()
    };
    assert_eq!(failure("densify/f32", 7), failure(CASE, 7));
    assert_ne!(failure(CASE, 7).mismatch, failure(CASE, 8).mismatch);
    assert_eq!(
        failure(CASE, 7).replay,
        format!("ISOKERN_CASE={CASE} ISOKERN_SEED=7 ISOKERN_SCALE=small cargo test csr")
    );
}

#[test]
fn the_table_and_the_json_tell_the_same_failure() {
    let options = options(CASE).seed(7).command("isokern check");
    let report = report(one_wrong_cell(), &options);
    let (version, mismatch) = (env!("CARGO_PKG_VERSION"), &report.failures[0].mismatch);
    let (expected, actual) = (&mismatch.expected, &mismatch.actual);
    let replay = format!("isokern check --case {CASE} --seed 7 --small");

    let table = format!(
        "\
device  reference
driver  isokern-conformance {version}
suite   {version}, small run, seed 7

operation    type  passed  failed  unsupported  excused
csr          f32        0       1            0        0

{CASE} failed with seed 7
  input     shape (37, 131), Contiguous operands
  wrong     output at [2, 5]
  expected  {expected}
  actual    {actual}
  replay    {replay}

FAILED: 1 failed, 0 passed"
    );
    assert_eq!(report.to_string(), table);

    let json = json!({
        "passed": false,
        "device": "reference",
        "driver": format!("isokern-conformance {version}"),
        "suite_version": version,
        "seed": 7,
        "scale": "small",
        "tallies": [{
            "operation": "csr", "element": "f32",
            "passed": 0, "failed": 1, "unsupported": 0, "excused": 0,
        }],
        "failures": [{
            "case": CASE, "seed": 7, "input": "shape (37, 131), Contiguous operands",
            "subject": "output", "coordinate": [2, 5],
            "expected": expected, "actual": actual, "replay": replay,
        }],
    });
    assert_eq!(serde_json::to_value(&report).unwrap(), json);
}
