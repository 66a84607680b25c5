//! Wavelets.

use isokern::Result;
use isokern::dwt::{self, Shrink};

use crate::argument::{Growable, List, ListMut, Options, Out, Text, required};
use crate::device::{Device, on};
use crate::number::Number;
use crate::status::{Status, call, ensure};
use crate::tensor::{Buffer, Dtype, Tensor, input, produce, shape_of};

/// The options of the wavelet transform. The inverse needs the `axes` and `origin` of the transform.
#[repr(C)]
pub struct DwtOptions {
    pub size: usize,
    /// One to three axes to transform, which an array of more than two dimensions must name.
    pub axes: List<i32>,
    pub axis_count: usize,
    /// The x and y of the first pixel, as of a JPEG 2000 tile.
    pub origin: [u64; 2],
    /// For `isokern_idwt`: stop at the low band of this level.
    pub reduce: usize,
    /// For `isokern_idwt`: move every detail towards zero by this much.
    pub soft: Number,
    /// For `isokern_idwt`: zero every detail whose magnitude is below this.
    pub hard: Number,
    /// For `isokern_dwt`: the type of the coefficients. By default it is that of `out`, or else
    /// 32-bit integers for an integer wavelet and floats that hold the pixels for the others.
    pub dtype: Dtype,
    /// For `isokern_dwt`: let integers that overflow wrap round, which the inverse undoes exactly.
    /// By default an overflow is an error.
    pub wrap: u32,
}

// SAFETY: the fields are numbers and pointers.
unsafe impl Growable for DwtOptions {}

impl DwtOptions {
    fn layout(&self, levels: usize) -> Result<dwt::DwtOptions> {
        let options = (dwt::DwtOptions::default().levels(levels))
            .origin(self.origin[0], self.origin[1])
            .checked(self.wrap == 0);
        Ok(match self.axes.axes(self.axis_count)? {
            Some(axes) => options.axes(axes),
            None => options,
        })
    }

    fn shrink(&self) -> Result<Option<Shrink>> {
        let (soft, hard) = (self.soft.to_f64()?, self.hard.to_f64()?);
        ensure!(soft.and(hard).is_none(), "give `soft` or `hard`, not both");
        Ok(soft.map(Shrink::soft).or(hard.map(Shrink::hard)))
    }
}

/// The wavelet transform, in Mallat's layout. `wavelet` is "cdf53", "cdf97", "haar", or one of
/// PyWavelets' names, such as "db4".
#[unsafe(no_mangle)]
pub extern "C" fn isokern_dwt(
    device: Option<&Device>,
    array: Option<&Tensor>,
    wavelet: Text,
    levels: usize,
    options: Options<DwtOptions>,
    out: Option<&Tensor>,
    result: Out<*mut Buffer>,
) -> Status {
    call(|| {
        produce(out, result, &[array], |out| {
            let (given, wavelet) = (options.get()?, required(wavelet.parse()?, "wavelet")?);
            let (options, element) = (given.layout(levels)?, given.dtype.optional()?);
            on(device)?.dwt_any(input(array, "array")?, &wavelet, &options, element, out)
        })
    })
}

/// The inverse of `isokern_dwt`.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_idwt(
    device: Option<&Device>,
    coefficients: Option<&Tensor>,
    wavelet: Text,
    levels: usize,
    options: Options<DwtOptions>,
    out: Option<&Tensor>,
    result: Out<*mut Buffer>,
) -> Status {
    call(|| {
        produce(out, result, &[coefficients], |out| {
            let (given, wavelet) = (options.get()?, required(wavelet.parse()?, "wavelet")?);
            let (options, shrink) = (given.layout(levels)?, given.shrink()?);
            let bands = input(coefficients, "coefficients")?;
            on(device)?.idwt_any(
                bands,
                &wavelet,
                &options,
                given.reduce,
                shrink.as_ref(),
                out,
            )
        })
    })
}

/// The options of `isokern_denoise`.
#[repr(C)]
pub struct DenoiseOptions {
    pub size: usize,
    /// A wavelet for floats. The default is "sym4".
    pub wavelet: Text,
    /// How many levels are shrunk. The default is scikit-image's.
    pub levels: Number,
    /// The noise's standard deviation. By default it is estimated.
    pub sigma: Number,
    /// One to three axes to transform, which an array of more than two dimensions must name.
    pub axes: List<i32>,
    pub axis_count: usize,
    /// The type of the result. By default it is that of `out`, or else floats that hold the pixels.
    pub dtype: Dtype,
    /// Must be 0.
    pub reserved: u32,
}

// SAFETY: the fields are numbers and pointers.
unsafe impl Growable for DenoiseOptions {
    const KNOWN_BYTES: usize = std::mem::offset_of!(Self, reserved);
}

/// Removes noise by BayesShrink.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_denoise(
    device: Option<&Device>,
    array: Option<&Tensor>,
    options: Options<DenoiseOptions>,
    out: Option<&Tensor>,
    result: Out<*mut Buffer>,
) -> Status {
    call(|| {
        produce(out, result, &[array], |out| {
            let (given, mut options) = (options.get()?, dwt::DenoiseOptions::default());
            options.levels = given.levels.to_count()?;
            options.sigma = given.sigma.to_f64()?;
            if let Some(axes) = given.axes.axes(given.axis_count)? {
                options = options.axes(axes);
            }
            let wavelet =
                (given.wavelet.parse()?).unwrap_or_else(dwt::DenoiseOptions::usual_wavelet);
            let (array, element) = (input(array, "array")?, given.dtype.optional()?);
            on(device)?.denoise_any(array, &wavelet, &options, element, out)
        })
    })
}

/// Finds a band among coefficients of some shape: its `start` and `length` along each of `ndim`
/// axes. Level 1 is the finest. `key` has a letter for each transformed axis, as in PyWavelets: "a"
/// for low-pass and "d" for high-pass.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_dwt_band(
    ndim: i32,
    shape: List<i64>,
    levels: usize,
    options: Options<DwtOptions>,
    level: usize,
    key: Text,
    start: ListMut<i64>,
    length: ListMut<i64>,
) -> Status {
    call(|| {
        let key = required(key.get()?, "key")?;
        let bands = options
            .get()?
            .layout(levels)?
            .subbands(&shape_of(ndim, shape)?)?;
        let band = bands
            .iter()
            .find(|band| band.level == level && band.key == key);
        let Some(band) = band else {
            return Err(isokern::Error::Invalid(format!(
                "a transform of {levels} levels has no band {key:?} at level {level}"
            )));
        };
        let axes = band
            .ranges
            .iter()
            .map(|range| (range.start as i64, range.len() as i64));
        let (starts, lengths): (Vec<_>, Vec<_>) = axes.unzip();
        start.fill(&starts, "start")?;
        length.fill(&lengths, "length")
    })
}
