//! Writes a wavelet into a program's source, where the compiler unrolls its steps.

use isokern_core::ElementType;
use isokern_core::dwt::{Direction, FloatUpdate, IntegerUpdate, Lifting, Step};

use crate::Defines;

/// The macros that `lifting.cl` needs.
pub(super) fn define(lifting: &Lifting, direction: Direction, element: ElementType) -> Defines {
    // The shortest decimal that reads back as the same float.
    let literal = |number: f64| match element {
        ElementType::F32 => format!("{:e}f", number as f32),
        _ => format!("{number:e}"),
    };
    let mut defines = Defines::new()
        .element("T", element)
        .set("FORWARD", u8::from(direction == Direction::Forward));
    let mut initialisers: Vec<_> = match lifting {
        Lifting::Integer { steps } => steps.iter().map(integer_step).collect(),
        Lifting::Float { steps, gains } => {
            let [low, high] = gains.map(literal);
            defines = defines.set("GAINS", format_args!("{{{low}, {high}}}"));
            let float_step = |&Step { target, update }: &Step<FloatUpdate>| {
                let is_symmetric = u8::from(matches!(update, FloatUpdate::Symmetric(_)));
                let [left, right] = update.weights().map(literal);
                format!("{{{}, {is_symmetric}, {left}, {right}}}", target as u8)
            };
            steps.iter().map(float_step).collect()
        }
    };
    let count = initialisers.len();
    // C has no empty arrays.
    initialisers.push("{0}".into());
    defines
        .set("STEP_COUNT", count)
        .set("STEPS", initialisers.join(", "))
}

fn integer_step(step: &Step<IntegerUpdate>) -> String {
    let IntegerUpdate {
        sign,
        left,
        right,
        offset,
        shift,
    } = step.update;
    format!(
        "{{{}, {sign}, {left}, {right}, {offset}, {shift}}}",
        step.target as u8
    )
}
