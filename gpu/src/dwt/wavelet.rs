//! Writes a wavelet into a program's source, where the compiler unrolls its steps.

use isokern_core::ElementType;
use isokern_core::dwt::{FloatUpdate, IntegerUpdate, Lifting, Stencil};

use crate::Defines;

/// The macros that `lifting.cl` needs.
pub(super) fn define(lifting: &Lifting, stencil: &Stencil, element: ElementType) -> Defines {
    let updates: Vec<_> = match lifting {
        Lifting::Integer { steps } => steps.iter().map(|step| integer(step.update)).collect(),
        Lifting::Float { steps, .. } => steps
            .iter()
            .map(|step| float(step.update, element))
            .collect(),
    };
    let steps = stencil.steps.iter().zip(updates).map(|(reads, update)| {
        let target = reads.target as isize;
        let [l, r] = reads.offsets.map(|pairs| 2 * (pairs - target) + 1);
        format!("{{{target}, {l}, {r}, {update}}}")
    });
    // C has no empty arrays.
    let steps: Vec<_> = steps.chain(["{0}".into()]).collect();
    Defines::new()
        .element("T", element)
        .set("PERIODIC", u8::from(stencil.periodic))
        .set("STEP_COUNT", stencil.steps.len())
        .set("STEPS", steps.join(", "))
}

fn integer(update: IntegerUpdate) -> String {
    let IntegerUpdate {
        sign,
        left,
        right,
        offset,
        shift,
    } = update;
    format!("{sign}, {left}, {right}, {offset}, {shift}")
}

fn float(update: FloatUpdate, element: ElementType) -> String {
    // The shortest decimal that reads back as the same float.
    let [left, right] = update.weights().map(|weight| match element {
        ElementType::F32 => format!("{:e}f", weight as f32),
        _ => format!("{weight:e}"),
    });
    let is_symmetric = u8::from(matches!(update, FloatUpdate::Symmetric(_)));
    format!("{is_symmetric}, {left}, {right}")
}
