//! One pass over memory, with every special case worked out, as a fast backend runs it.
//!
//! A [`Sweep`] lifts along at most two axes of a box of samples, and sends each of the four bands to
//! its own box. An image takes one for each level. Everything else is made of the same sweeps:
//!
//! - A volume takes one along z, and then one along y and x for each half of its planes.
//! - A line of one sample is not lifted but only [`Line::Scaled`]. So is the last sample of a
//!   periodic line of odd length, which gets a sweep of its own.
//! - A copy lifts along neither axis.
//!
//! The five axes of a [`Group`](super::Group) are put in the order that suits a kernel:
//! `[batch, batch, y, x, channels]`. A signal that is given as a column thus becomes a row.

use std::array::from_fn;
use std::ops::Range;

use super::layout::{Extent, Parity};
use super::lifting::Direction;
use super::plan::Place;

/// So many samples side by side fill vectors by themselves. Fewer are treated as channels.
const WIDE: usize = 16;

/// One pass over memory.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sweep {
    /// Which of the group's axes are its `[batch, batch, y, x, channels]`.
    pub axes: [usize; 5],
    /// What it does along y, which a forward sweep does first.
    pub y: Line,
    /// What it does along x.
    pub x: Line,
    /// The samples: what a forward sweep reads, and an inverse one writes.
    pub image: Region,
    /// Where the image starts in the lines along y and x, which are longer than it only with
    /// [`FusedPadding`](crate::Feature::FusedPadding). A forward sweep mirrors the image into the rest of
    /// such a line, and an inverse one drops the rest.
    pub corner: [usize; 2],
    /// The bands, indexed by the half of y and then of x. A [`Line::Scaled`] has an empty second half.
    /// The last three lie in one array.
    pub bands: [[Region; 2]; 2],
    /// How far apart the [thresholds](Region::threshold) lie along each of its axes.
    pub threshold_strides: [usize; 5],
}

/// What a sweep does along one axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Line {
    /// It runs the steps and the gains. There are two or more samples, and an even number if the
    /// wavelet is periodic.
    Lifted(Extent),
    /// It multiplies every sample by a factor. For integers that is 1, 2 (`x << 1`) or 0.5 (`x >> 1`).
    Scaled(f64),
}

/// A box of samples in one of a job's arrays.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Region {
    /// The array: the group's part of the input or of the output, or a row-major one in the scratch.
    pub place: Place,
    /// The shape of that array, along the group's axes.
    pub within: [usize; 5],
    /// The box's indices in that array, along the group's axes.
    pub ranges: [Range<usize>; 5],
    /// Along which of the group's axes the box is read backwards.
    pub is_reversed: [bool; 5],
    /// The box's shape, along the sweep's axes. If the second batch axis runs on into x with no gap,
    /// it may have been joined to x, and have length 1 here.
    pub shape: [usize; 5],
    /// The number of its first sample in the whole of the input, the output or the scratch.
    pub start: usize,
    /// How far apart the numbers of its samples are, along the sweep's axes.
    pub strides: [isize; 5],
    /// For a band that is shrunk, which of the job's thresholds its first sample has.
    pub threshold: Option<usize>,
}

/// A group's part of an array.
#[derive(Clone, Copy)]
pub(super) struct Array {
    pub(super) place: Place,
    pub(super) shape: [usize; 5],
    pub(super) start: usize,
    pub(super) strides: [usize; 5],
}

impl Array {
    /// A box of it, for a sweep of some `axes`.
    fn region(self, ranges: [Range<usize>; 5], is_reversed: [bool; 5], axes: [usize; 5]) -> Region {
        let first = |axis: usize| {
            if is_reversed[axis] {
                ranges[axis].end.saturating_sub(1)
            } else {
                ranges[axis].start
            }
        };
        let sign = |axis: usize| if is_reversed[axis] { -1 } else { 1 };
        Region {
            place: self.place,
            within: self.shape,
            shape: axes.map(|axis| ranges[axis].len()),
            start: self.start
                + (0..5)
                    .map(|axis| first(axis) * self.strides[axis])
                    .sum::<usize>(),
            strides: axes.map(|axis| sign(axis) * self.strides[axis] as isize),
            ranges,
            is_reversed,
            threshold: None,
        }
    }
}

/// A run of samples along one axis that a sweep treats alike.
#[derive(Clone)]
pub(super) struct Span {
    line: Line,
    /// Where they are in the image.
    samples: Range<usize>,
    /// How many samples of padding come before them.
    corner: usize,
    /// Where the sweep's two halves of them are among the coefficients.
    halves: [Range<usize>; 2],
    /// The band that the first half belongs to.
    first: Parity,
    /// Whether the samples are taken from the last.
    is_reversed: bool,
}

impl Span {
    /// Samples that stay as they are, and belong to the low band.
    pub(super) fn kept(samples: Range<usize>) -> Self {
        Self::scaled(1.0, samples.clone(), samples, Parity::Even)
    }

    /// Samples that are multiplied by a factor, and lie at `to` in a band.
    pub(super) fn scaled(
        factor: f64,
        samples: Range<usize>,
        to: Range<usize>,
        band: Parity,
    ) -> Self {
        Self {
            line: Line::Scaled(factor),
            samples,
            corner: 0,
            halves: [to, 0..0],
            first: band,
            is_reversed: false,
        }
    }

    /// Copies a line of `len` samples into one of `padded` samples from `start` on, and mirrors it
    /// into the rest.
    pub(super) fn padding(len: usize, start: usize, padded: usize) -> Vec<Self> {
        let end = start + len;
        let copy = |samples, to, is_reversed| Self {
            is_reversed,
            ..Self::scaled(1.0, samples, to, Parity::Even)
        };
        vec![
            copy(0..start, 0..start, true),
            copy(0..len, start..end, false),
            copy(len - (padded - end)..len, end..padded, true),
        ]
    }

    /// The first `len` samples of a line, which are lifted.
    fn lifted(extent: Extent, len: usize) -> Self {
        let lifted = Extent { len, ..extent };
        Self {
            line: Line::Lifted(lifted),
            samples: 0..len,
            corner: 0,
            halves: [lifted.band(Parity::Even), extent.band(Parity::Odd)],
            first: Parity::Even,
            is_reversed: false,
        }
    }

    /// A lifted line of even length, of which the image has `len` samples from `corner` on.
    pub(super) fn padded(extent: Extent, corner: usize, len: usize) -> Self {
        Self {
            samples: 0..len,
            corner,
            ..Self::lifted(extent, extent.len)
        }
    }

    /// The one or two spans of a line that is transformed.
    pub(super) fn of_line(extent: Extent, periodic: bool, direction: Direction) -> Vec<Self> {
        use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

        let (doubling, last_gain) = match direction {
            Direction::Forward => (2.0, SQRT_2),
            Direction::Inverse => (0.5, FRAC_1_SQRT_2),
        };
        match extent.len {
            1 if extent.parity(0) == Parity::Even => vec![Self::kept(0..1)],
            1 => vec![Self::scaled(doubling, 0..1, 0..1, Parity::Odd)],
            len if periodic && len % 2 == 1 => {
                let last =
                    Self::scaled(last_gain, len - 1..len, len / 2..len / 2 + 1, Parity::Even);
                vec![Self::lifted(extent, len - 1), last]
            }
            len => vec![Self::lifted(extent, len)],
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.samples.is_empty()
    }

    fn is_kept(&self) -> bool {
        self.line == Line::Scaled(1.0)
    }
}

impl Sweep {
    /// The sweep of one span along each of a group's axes, of which at most two are not kept.
    ///
    /// `band` gives the array that holds the band of some parities along `[z, y, x]`, and the number
    /// of its first threshold.
    pub(super) fn new(
        spans: [Span; 5],
        image: Array,
        band: impl Fn([Parity; 3]) -> (Array, Option<usize>),
        threshold_strides: [usize; 5],
    ) -> Self {
        let axes = kernel_order(&spans);
        let [_, _, y, x, _] = axes;
        let band = |half_of_y: usize, half_of_x: usize| {
            let mut halves = [0; 5];
            (halves[y], halves[x]) = (half_of_y, half_of_x);
            let parity = |axis: usize| [spans[axis].first, Parity::Odd][halves[axis]];
            let (array, threshold) = band([1, 2, 3].map(parity));
            let ranges = from_fn(|axis| spans[axis].halves[halves[axis]].clone());
            Region {
                threshold,
                ..array.region(ranges, [false; 5], axes)
            }
        };
        let mut sweep = Self {
            axes,
            y: spans[y].line,
            x: spans[x].line,
            image: image.region(
                from_fn(|axis| spans[axis].samples.clone()),
                from_fn(|axis| spans[axis].is_reversed),
                axes,
            ),
            corner: [spans[y].corner, spans[x].corner],
            bands: [0, 1].map(|half_of_y| [0, 1].map(|half_of_x| band(half_of_y, half_of_x))),
            threshold_strides: axes.map(|axis| threshold_strides[axis]),
        };
        sweep.join_rows();
        sweep
    }

    /// Makes the rows of a plane one long row, in a sweep along z of planes that have no gaps.
    fn join_rows(&mut self) {
        let [_, rows, _, columns, _] = self.axes;
        let lifts_only_y = matches!((self.y, self.x), (Line::Lifted(_), Line::Scaled(1.0)));
        let mut regions: Vec<_> = self
            .bands
            .as_flattened_mut()
            .iter_mut()
            .chain([&mut self.image])
            .collect();
        let has_no_gaps = |region: &&mut Region| {
            let (width, strides) = (region.shape[3], region.strides);
            width == 0
                || (width == region.within[columns]
                    && strides[1] == width as isize * strides[3]
                    && region.threshold.is_none())
        };
        if lifts_only_y && rows + 1 == columns && regions.iter().all(has_no_gaps) {
            for Region { shape, .. } in &mut regions {
                (shape[1], shape[3]) = (1, shape[1] * shape[3]);
            }
        }
    }
}

/// Orders a group's axes so that a kernel's rows are as long as they can be.
fn kernel_order(spans: &[Span; 5]) -> [usize; 5] {
    let mut axes = [0, 1, 2, 3, 4];
    let changes = |axis: usize| !spans[axis].is_kept();
    let matters = |axis: usize| changes(axis) || spans[axis].samples.len() > 1;
    if changes(2) && changes(3) {
        return axes;
    }
    axes.sort_by_key(|&axis| matters(axis));
    // The innermost axis becomes x if it can, and an axis of length 1 stands for the channels.
    if !matters(axes[0]) && (changes(axes[4]) || spans[axes[4]].samples.len() >= WIDE) {
        axes.rotate_left(1);
    }
    if let Some(outer) = axes[..2].iter().position(|&axis| changes(axis)) {
        axes.swap(outer, 2);
    }
    axes
}
