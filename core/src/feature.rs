//! What a job may carry only if its backend says so.

/// Something that a job can ask for beyond the basic contract. See
/// [`Backend::supports`](crate::Backend::supports).
///
/// A backend that does not know of a feature would ignore it and return a wrong value, so none
/// arrives unasked. Match the ones that you implement, and answer `false` for the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Feature {
    /// Several frames in one job, each below the one before. Without it `Device` loops over them.
    Batches,
    /// Sums and extrema along axes that are not neighbours, in the device's own memory.
    ScatteredAxes,
    /// A reduction's mask that is shorter than its input, in the device's own memory. The element
    /// at position `p` has the flag at `p` modulo the mask's length.
    RepeatedMask,
    /// Corners of a colour image.
    Color,
    /// Corners of a float image that is first scaled by a power of two.
    ScaledImages,
    /// Corners with a quota for each cell of a grid.
    Cells,
    /// Peaks of a batch of maps, or of other types than `i32` and `f32`.
    PeakTypes,
    /// A threshold for each pixel, or a valid range, in `find_peaks` and `sparsify`.
    Thresholds,
    /// An array as the fill of `densify`.
    FillArray,
    /// Accumulating frames.
    Accumulate,
    /// Wavelets whose steps reach further than a neighbour, or whose edges are periodic.
    WaveletFamilies,
    /// Wavelet transforms of batches and volumes, along any axes, and of any pixels but `f16`.
    WaveletAxes,
    /// An inverse wavelet transform that shrinks each band as it reads it, or a band's magnitudes.
    Shrinking,
    /// A wavelet transform that pads its input as it reads it, and an inverse that writes only the part
    /// inside the padding. Without it `Device` pads and crops in jobs of their own.
    FusedPadding,
}
