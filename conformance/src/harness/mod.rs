//! What the cases are written with.
//!
//! A case describes a call as a closure over a [`Trial`]. The harness runs it on the reference and
//! on the device, and compares what the two trials recorded:
//!
//! ```text
//! case.agree("a row of ties", &|on| {
//!     on.value("sum", &on.device.sum(&on.input(&row)?)?)
//! })
//! ```
//!
//! | File | Job |
//! | --- | --- |
//! | `cases` | Names the cases, and adds the standard ones that every function gets |
//! | `case` | Runs a call on both sides: in each layout, from several threads, on shrinking inputs |
//! | `sizes` | The sizes at which kernels go wrong |
//! | `trial` | One run of a call: hands out its operands and collects its results |
//! | `float_mode` | Calls from a thread that rounds or flushes differently |
//! | `layout` | Puts an array in guarded memory, with the strides of some view |
//! | `record` | A result, and the first place where two differ |

mod case;
mod cases;
mod float_mode;
mod layout;
mod record;
mod sizes;
mod trial;

pub(crate) use case::{Case, Stop, Verdict};
pub(crate) use cases::{Cases, Entry};
pub(crate) use layout::Layout;
pub(crate) use sizes::Shape;
pub(crate) use trial::Trial;
