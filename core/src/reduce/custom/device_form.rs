//! A custom reduction's source for a GPU.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use bytemuck::NoUninit;

/// The [`Reduction`](super::Reduction) `R` as source for a GPU, in the dialect of C that the
/// `isokern-gpu` crate describes and compiles. A backend gets it with `R` erased.
///
/// The source defines two types and two functions:
///
/// ```c
/// typedef u64 Accumulator;                        // laid out as the Rust accumulator is
/// typedef struct { f32 tolerance; } Parameters;   // only if there are parameters
///
/// void accumulate(Accumulator *count, f32 a, f32 b, Position position,
///                 __global const Parameters *parameters) {
///     *count += fabs(a - b) > parameters->tolerance;
/// }
///
/// void combine(Accumulator *count, const Accumulator *other,
///              __global const Parameters *parameters) {
///     *count += *other;
/// }
/// ```
///
/// - `accumulate` has an argument for each input. The types `u8` to `i64`, `f32` and `f64` have
///   their Rust names. An `f16` arrives as an `f32`, and a vector item such as `[i32; 3]` as a
///   `__global const i32 *`. A vector of one element arrives as that element.
/// - `position.index` and `coordinate(position, axis)` are those of [`Position`](super::Position).
/// - Without [`with_parameters`](Self::with_parameters), leave out `Parameters` and those arguments.
/// - Multiplies and adds are never fused.
///
/// A source that does not compile gives an error with the build log. One whose types differ in size
/// from the Rust ones is refused.
#[derive(Debug)]
pub struct DeviceForm<'a, R: ?Sized = ()> {
    source: &'a str,
    parameters: &'a [u8],
    /// The promise holds for one reduction's items, so safe code must not lend it to another.
    reduction: PhantomData<fn(&R)>,
}

/// Another name for [`DeviceForm`].
pub type OpenClForm<'a, R = ()> = DeviceForm<'a, R>;

impl<'a, R: ?Sized> DeviceForm<'a, R> {
    /// Wraps a source.
    ///
    /// # Safety
    ///
    /// The source may run in this process with no protection. For any items of `R`, it must touch only the
    /// memory that its arguments point to, and have no other undefined behaviour.
    pub unsafe fn new(source: &'a str) -> Self {
        Self::of(source, &[])
    }

    /// Like [`new`](Self::new), with a value that both functions get as `Parameters`. Changing it
    /// does not compile the source again.
    ///
    /// # Safety
    ///
    /// As for [`new`](Self::new), with these parameters.
    pub unsafe fn with_parameters(source: &'a str, parameters: &'a impl NoUninit) -> Self {
        Self::of(source, bytemuck::bytes_of(parameters))
    }

    fn of(source: &'a str, parameters: &'a [u8]) -> Self {
        Self {
            source,
            parameters,
            reduction: PhantomData,
        }
    }

    pub(super) fn erased(self) -> DeviceForm<'a> {
        DeviceForm::of(self.source, self.parameters)
    }

    /// The source.
    pub fn source(&self) -> &'a str {
        self.source
    }

    /// The bytes of the parameters, which are empty if there are none.
    pub fn parameters(&self) -> &'a [u8] {
        self.parameters
    }
}
