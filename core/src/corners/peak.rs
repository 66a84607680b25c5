//! A peak as callers get it, and as backends report it.

use bytemuck::{Pod, Zeroable};

use crate::Element;

/// A local maximum of a map.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Peak<T> {
    /// The column.
    pub x: u32,
    /// The row.
    pub y: u32,
    /// The map's value there.
    pub score: T,
}

/// A corner: a peak of an image's response.
pub type Corner = Peak<f32>;

impl<T> Peak<T> {
    /// The position as `[x, y]`, which is how existing points and points to refine are given.
    pub fn point(&self) -> [f32; 2] {
        [self.x as f32, self.y as f32]
    }
}

/// A type of map in which peaks can be found: `f32` or `i32`.
pub trait Score: Element + sealed::Ranked {}

impl Score for f32 {}
impl Score for i32 {}

const SIGN: u32 = 1 << 31;

mod sealed {
    /// A number that maps to a `u32` of the same order.
    pub trait Ranked {
        fn rank(self) -> u32;
        fn from_rank(rank: u32) -> Self;
    }
}

impl sealed::Ranked for i32 {
    #[inline(always)]
    fn rank(self) -> u32 {
        self.cast_unsigned() ^ SIGN
    }

    #[inline(always)]
    fn from_rank(rank: u32) -> Self {
        (rank ^ SIGN).cast_signed()
    }
}

impl sealed::Ranked for f32 {
    #[inline(always)]
    fn rank(self) -> u32 {
        let bits = (self + 0.0).to_bits();
        if bits & SIGN == 0 { bits ^ SIGN } else { !bits }
    }

    #[inline(always)]
    fn from_rank(rank: u32) -> Self {
        Self::from_bits(if rank & SIGN == 0 { !rank } else { rank ^ SIGN })
    }
}

/// A peak packed into a `u64`, so that the greater of two is the one that comes first.
///
/// A kernel can build one. The low half is the pixel's index, `y × width + x`. The high half is the
/// score's bits with the sign bit flipped, or for a negative `f32` with every bit flipped, after −0
/// has been replaced by +0.
///
/// ```
/// use isokern_core::corners::Candidate;
///
/// assert!(Candidate::new(-1.5f32, 90) < Candidate::new(0.25f32, 7));
/// assert!(Candidate::new(0.25f32, 7) < Candidate::new(0.25f32, 8));
/// assert_eq!(Candidate::new(5, 9), Candidate(0x8000_0005_0000_0009));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
pub struct Candidate(pub u64);

impl Candidate {
    /// The most pixels that an index can tell apart. Larger maps are refused.
    pub(super) const MAX_PIXELS: u64 = u32::MAX as u64;

    /// Packs a score, which is not NaN, and its pixel's index.
    #[inline(always)]
    pub fn new<T: Score>(score: T, index: usize) -> Self {
        Self::from_rank(score.rank(), index)
    }

    #[inline(always)]
    pub(super) fn from_rank(rank: u32, index: usize) -> Self {
        Self(u64::from(rank) << 32 | u64::from(index as u32))
    }

    #[inline(always)]
    pub(super) fn rank(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline(always)]
    pub(super) fn index(self) -> usize {
        self.0 as u32 as usize
    }

    #[inline(always)]
    pub(super) fn to_peak<T: Score>(self, width: usize) -> Peak<T> {
        let (index, width) = (self.0 as u32, width as u32);
        Peak {
            x: index % width,
            y: index / width,
            score: T::from_rank(self.rank()),
        }
    }
}
