//! Corners and peaks.

use isokern::corners::{self, Found, ResponseOptions};
use isokern::{Error, Result, reduce};

use crate::argument::{Growable, List, ListMut, Options, Out, Text};
use crate::csr::number_or_array;
use crate::device::{Device, free, on};
use crate::number::{Number, valid};
use crate::status::{Status, call};
use crate::tensor::{Buffer, Tensor, input, optional, produce};

/// The options of `isokern_corners`. `isokern_corner_response` takes the first three.
#[repr(C)]
pub struct CornerOptions<'a> {
    pub size: usize,
    /// The side of the box over which gradients are summed. The default is 3.
    pub block: usize,
    /// The derivative filter: "1", "3" (the default), "5", "7" or "scharr".
    pub gradient: Text,
    /// Harris's k. By default the response is the minimum eigenvalue.
    pub harris: Number,
    /// The most corners of a frame. By default there is no limit.
    pub max_corners: usize,
    /// The fraction of the largest response that a corner must exceed. The default is 0.01.
    pub quality: f64,
    /// The least distance in pixels between two corners. The default is 10.
    pub min_distance: Number,
    /// Corners lie where this array is not zero.
    pub mask: Option<&'a Tensor>,
    /// The x and y of `existing_count` points, from which corners keep that distance too.
    pub existing: List<f32>,
    pub existing_count: usize,
    /// "rgb" or "bgr", if the last axis is 3 or 4 channels of colour.
    pub color: Text,
    /// The rows and the columns of cells, each with its own threshold. The default is one cell.
    pub cells: [usize; 2],
    /// The most points in a cell. By default there is no limit.
    pub per_cell: usize,
}

// SAFETY: the fields are numbers and pointers.
unsafe impl Growable for CornerOptions<'_> {}

impl CornerOptions<'_> {
    fn response(&self) -> Result<ResponseOptions> {
        let mut options = ResponseOptions::default();
        options.block = or_default(self.block, options.block);
        options.gradient = self.gradient.parse()?.unwrap_or_default();
        options.harris = self.harris.to_f64()?;
        Ok(options)
    }
}

/// The options of `isokern_find_peaks`.
#[repr(C)]
pub struct PeakOptions<'a> {
    pub size: usize,
    /// The most peaks of a frame. By default there is no limit.
    pub max_peaks: usize,
    /// Peaks lie where this array is not zero.
    pub mask: Option<&'a Tensor>,
    /// A pixel below this is no peak, and hides none.
    pub min_valid: Number,
    /// Likewise above this.
    pub max_valid: Number,
    /// Likewise equal to this.
    pub no_data: Number,
}

// SAFETY: the fields are numbers and pointers.
unsafe impl Growable for PeakOptions<'_> {}

/// The options of `isokern_refine_corners`.
#[repr(C)]
pub struct RefineOptions {
    pub size: usize,
    /// How far the window extends from its centre along x and y. The default is 5.
    pub half_window: [usize; 2],
    /// Likewise for a part in its middle to leave out. By default there is none.
    pub zero_zone: [Number; 2],
    /// The most steps for one point. The default is 40.
    pub max_iterations: usize,
    /// A step no longer than this many pixels is the last. The default is 0.001.
    pub epsilon: Number,
    /// "rgb" or "bgr", if the last axis is 3 or 4 channels of colour.
    pub color: Text,
}

// SAFETY: the fields are numbers and pointers.
unsafe impl Growable for RefineOptions {}

fn or_default<T: Default + PartialEq>(given: T, default: T) -> T {
    if given == T::default() {
        default
    } else {
        given
    }
}

/// A corner, or a local maximum of a map.
#[repr(C)]
pub struct Peak {
    /// The row-major position of its frame in the batch, or 0.
    pub frame: usize,
    pub x: u32,
    pub y: u32,
    pub score: f64,
}

/// Peaks in the order of their frames, each frame's from the strongest.
pub struct Peaks {
    items: Vec<Peak>,
}

impl Peaks {
    fn of<T: Into<reduce::Number>>(found: Found<T>) -> Result<Self> {
        let (frames, mut items) = (found.into_frames(), Vec::new());
        let count = frames.iter().map(Vec::len).sum();
        (items.try_reserve_exact(count))
            .map_err(|_| Error::OutOfMemory(format!("cannot allocate {count} peaks")))?;
        for (frame, peaks) in frames.into_iter().enumerate() {
            items.extend(peaks.into_iter().map(|peak| Peak {
                frame,
                x: peak.x,
                y: peak.y,
                score: peak.score.into().to_f64(),
            }));
        }
        Ok(Self { items })
    }
}

/// The strongest corners of an image or of a batch, as OpenCV's goodFeaturesToTrack finds them.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_corners(
    device: Option<&Device>,
    image: Option<&Tensor>,
    options: Options<CornerOptions<'_>>,
    corners: Out<*mut Peaks>,
) -> Status {
    call(|| {
        corners.give("corners", || {
            let (given, mut options) = (options.get()?, corners::CornerOptions::default());
            options.response = given.response()?;
            options.max_corners = given.max_corners;
            options.quality = or_default(given.quality, options.quality);
            options.min_distance = given.min_distance.to_f64()?.unwrap_or(options.min_distance);
            options.mask = optional(given.mask)?;
            let coordinates = given.existing_count.saturating_mul(2);
            options.existing = given.existing.get(coordinates, "existing")?.as_chunks().0;
            options.color = given.color.parse()?;
            options.cells = given.cells.map(|count| count.max(1)).into();
            options.per_cell = given.per_cell;
            Peaks::of(on(device)?.corners_any(input(image, "image")?, &options)?)
        })
    })
}

/// Each pixel's corner response, as floats.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_corner_response(
    device: Option<&Device>,
    image: Option<&Tensor>,
    options: Options<CornerOptions<'_>>,
    out: Option<&Tensor>,
    result: Out<*mut Buffer>,
) -> Status {
    call(|| {
        produce(out, result, &[image], |out| {
            on(device)?.corner_response_any(
                input(image, "image")?,
                &options.get()?.response()?,
                out,
            )
        })
    })
}

/// The local maxima of a map or of a batch that are above one `threshold`, or else above their own
/// in the array `thresholds`.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_find_peaks(
    device: Option<&Device>,
    map: Option<&Tensor>,
    threshold: Number,
    thresholds: Option<&Tensor>,
    options: Options<PeakOptions<'_>>,
    peaks: Out<*mut Peaks>,
) -> Status {
    call(|| {
        peaks.give("peaks", || {
            let (given, mut options) = (options.get()?, corners::PeakOptions::default());
            options.max_peaks = given.max_peaks;
            options.mask = optional(given.mask)?;
            options.valid = valid(given.min_valid, given.max_valid, given.no_data)?;
            let threshold = number_or_array(threshold, thresholds)?
                .ok_or_else(|| Error::Invalid("give `threshold` or `thresholds`".into()))?;
            Peaks::of(on(device)?.find_peaks_any(input(map, "map")?, &threshold, &options)?)
        })
    })
}

/// The number of peaks.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_peaks_count(peaks: Option<&Peaks>) -> usize {
    peaks.map_or(0, |peaks| peaks.items.len())
}

/// The first peak, which the others follow, or null if there are none.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_peaks_data(peaks: Option<&Peaks>) -> *const Peak {
    let peaks = peaks.filter(|peaks| !peaks.items.is_empty());
    peaks.map_or(std::ptr::null(), |peaks| peaks.items.as_ptr())
}

/// Frees peaks.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_peaks_free(peaks: Option<Box<Peaks>>) {
    free(peaks);
}

/// Moves the x and y of `count` points to sub-pixel corners, as OpenCV's cornerSubPix does.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_refine_corners(
    device: Option<&Device>,
    image: Option<&Tensor>,
    options: Options<RefineOptions>,
    points: ListMut<f32>,
    count: usize,
) -> Status {
    call(|| {
        let (given, mut options) = (options.get()?, corners::RefineOptions::default());
        options.half_window =
            [0, 1].map(|axis| or_default(given.half_window[axis], options.half_window[axis]));
        let [x, y] = given.zero_zone.map(Number::to_count);
        options.zero_zone = x?.zip(y?).map(Into::into);
        options.max_iterations = or_default(given.max_iterations, options.max_iterations);
        options.epsilon = given.epsilon.to_f64()?.unwrap_or(options.epsilon);
        options.color = given.color.parse()?;
        let mut moved = points
            .read()
            .get(count.saturating_mul(2), "points")?
            .to_vec();
        on(device)?.refine_corners_any(
            input(image, "image")?,
            &options,
            moved.as_chunks_mut().0,
        )?;
        points.fill(&moved, "points")
    })
}
