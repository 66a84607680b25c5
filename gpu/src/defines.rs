//! The macros that specialise a kernel's source.

use std::fmt::{Display, Write};

use isokern_core::ElementType;

/// The text that specialises a source file. It comes after the prelude and before the file.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Defines {
    pub(crate) text: String,
    pub(crate) needs_f64: bool,
}

impl Defines {
    pub(crate) fn new() -> Self {
        Self::default()
    }

    /// Defines the macro `name`.
    pub(crate) fn set(mut self, name: impl Display, value: impl Display) -> Self {
        writeln!(self.text, "#define {name} {value}").expect("a string accepts any text");
        self
    }

    /// Defines `name` as an element type, with `name_BYTES`, `name_IS_FLOAT` and `name_IS_SIGNED`.
    pub(crate) fn element(mut self, name: &str, element: ElementType) -> Self {
        self.needs_f64 |= element == ElementType::F64;
        self.set(name, element)
            .set(format_args!("{name}_BYTES"), element.size())
            .set(
                format_args!("{name}_IS_FLOAT"),
                u8::from(element.is_float()),
            )
            .set(
                format_args!("{name}_IS_SIGNED"),
                u8::from(element.is_signed()),
            )
    }

    /// Says that the program computes in `f64`, whatever its elements.
    pub(crate) fn with_f64(mut self) -> Self {
        self.needs_f64 = true;
        self
    }

    /// Adds source that is known only at run time.
    pub(crate) fn text(mut self, source: &str) -> Self {
        self.text.extend([source, "\n"]);
        self
    }
}
