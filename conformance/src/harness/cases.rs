//! The list of cases.

use std::sync::Arc;

use isokern_core::{Device, ElementType, Result};

use super::trial::catch_panic;
use super::{Case, Layout, Shape, Stop, Trial, Verdict};
use crate::{Mismatch, Reference, Scale};

/// The cases of one operation, as it registers them.
pub(crate) struct Cases {
    operation: &'static str,
    entries: Vec<Entry>,
}

/// A named case.
pub(crate) struct Entry {
    pub name: String,
    pub operation: &'static str,
    pub element: ElementType,
    body: Box<dyn Fn(&Case) -> Verdict>,
}

/// A call on inputs that it makes from a shape and a seed.
type ShapedCall = dyn Fn(&Trial, Shape, u64) -> Result<()> + Sync + Send;

impl Cases {
    pub(crate) fn of(operation: &'static str, register: fn(&mut Self)) -> Vec<Entry> {
        let mut cases = Self {
            operation,
            entries: Vec::new(),
        };
        register(&mut cases);
        cases.entries
    }

    /// Adds the case `operation/function/element/behaviour`.
    pub(crate) fn add(
        &mut self,
        function: &str,
        element: ElementType,
        behaviour: &str,
        body: impl Fn(&Case) -> Verdict + 'static,
    ) {
        self.push(function, element, behaviour, Box::new(body));
    }

    /// Adds the cases that every function gets, given a call that takes any shape, also an empty
    /// one: `edge_sizes`, `large`, `layouts`, `small_after_large`, `concurrent_callers`,
    /// `float_modes` and `random_shapes`.
    pub(crate) fn add_standard(
        &mut self,
        function: &str,
        element: ElementType,
        call: impl Fn(&Trial, Shape, u64) -> Result<()> + Send + Sync + 'static,
    ) {
        self.push_standard(function, element, Arc::new(call));
    }

    fn push(
        &mut self,
        function: &str,
        element: ElementType,
        behaviour: &str,
        body: Box<dyn Fn(&Case) -> Verdict>,
    ) {
        let name = format!("{}/{function}/{element}/{behaviour}", self.operation);
        self.entries.push(Entry {
            name,
            operation: self.operation,
            element,
            body,
        });
    }

    fn push_standard(&mut self, function: &str, element: ElementType, call: Arc<ShapedCall>) {
        let mut add = |behaviour, body: fn(&Case, &ShapedCall) -> Verdict| {
            let call = Arc::clone(&call);
            self.add(function, element, behaviour, move |case| body(case, &*call));
        };
        add("edge_sizes", edge_sizes);
        add("large", large);
        add("layouts", layouts);
        add("small_after_large", small_after_large);
        add("concurrent_callers", concurrent_callers);
        add("float_modes", float_modes);
        add("random_shapes", random_shapes);
    }
}

impl Entry {
    pub(crate) fn run(&self, device: &Device, scale: Scale, seed: u64) -> Verdict {
        let reference = Reference::new();
        let case = Case::new(device, reference.clone(), scale, self.own_seed(seed));
        catch_panic("case", || (self.body)(&case)).map_err(Stop::Failed)??;
        // Any backend would pass a case in which core answered every call.
        if !reference.was_reached() {
            return Err(Stop::Failed(Mismatch::new("case", "a job", "no job")));
        }
        Ok(())
    }

    /// FNV-1a of the name, started from the run's seed. The standard library's hash may change.
    fn own_seed(&self, seed: u64) -> u64 {
        let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        self.name.bytes().fold(seed, mix)
    }
}

/// Each shape gets its own seed, so that options drawn from the seed vary too.
fn agree_at(case: &Case, call: &ShapedCall, shapes: &[Shape]) -> Verdict {
    shapes.iter().zip(0..).try_for_each(|(&shape, turn)| {
        let label = format!("shape {shape:?}");
        case.agree(&label, &|on| call(on, shape, case.seed ^ turn))
    })
}

fn edge_sizes(case: &Case, call: &ShapedCall) -> Verdict {
    agree_at(case, call, &case.scale.edge_shapes())
}

fn large(case: &Case, call: &ShapedCall) -> Verdict {
    agree_at(case, call, &[case.scale.large_shape()])
}

fn layouts(case: &Case, call: &ShapedCall) -> Verdict {
    let medium = case.scale.medium_shape();
    let shapes = case.scale.pick(
        vec![(5, 9)],
        vec![(1, 37), (19, 1), (37, 67)],
        vec![(1, 37), (19, 1), (37, 67), medium],
    );
    shapes.into_iter().try_for_each(|shape| {
        case.agree_in_every_layout(&format!("shape {shape:?}"), &|on| {
            call(on, shape, case.seed)
        })
    })
}

/// Scratch that one call leaves behind must not reach the next, whether it is smaller or the same.
fn small_after_large(case: &Case, call: &ShapedCall) -> Verdict {
    let (rows, columns) = case.scale.medium_shape();
    let shapes = [(rows, columns), (rows - 2, columns - 3), (5, 7), (5, 7)];
    agree_at(case, call, &shapes)
}

fn concurrent_callers(case: &Case, call: &ShapedCall) -> Verdict {
    let (rows, columns) = case.scale.medium_shape();
    case.agree_concurrently(&|on, caller| {
        call(
            on,
            (rows / (caller + 1), columns),
            case.seed ^ caller as u64,
        )
    })
}

fn float_modes(case: &Case, call: &ShapedCall) -> Verdict {
    let shape = case.scale.pick((5, 9), (37, 67), case.scale.medium_shape());
    case.agree_in_every_float_mode(&format!("shape {shape:?}"), &|on| {
        call(on, shape, case.seed)
    })
}

fn random_shapes(case: &Case, call: &ShapedCall) -> Verdict {
    let sides = 1..case.scale.pick(20_usize, 100, 400);
    let inputs = (sides.clone(), sides, 0..Layout::ALL.len(), 0..u64::MAX);
    case.property(inputs, &|(rows, columns, layout, seed)| {
        let label = format!("shape {:?}", (rows, columns));
        case.agree_in(Layout::ALL[layout], &label, &|on| {
            call(on, (rows, columns), seed)
        })
    })
}
