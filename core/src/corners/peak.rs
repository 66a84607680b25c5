//! A peak as callers get it, and as backends report it.

use bytemuck::{Pod, Zeroable};
use half::f16;

use crate::reduce::Numeric;
use crate::{Error, Result};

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

    #[inline(always)]
    pub(super) fn at(index: usize, width: usize, score: T) -> Self {
        let (index, width) = (index as u32, width as u32);
        let (x, y) = (index % width, index / width);
        Self { x, y, score }
    }
}

/// What a run-time typed call found, in an array that was one frame or a batch.
#[derive(Clone, Debug, PartialEq)]
pub enum Found<T> {
    /// The peaks of the one frame.
    Frame(Vec<Peak<T>>),
    /// Those of each frame, in the row-major order of the leading axes.
    Batch(Vec<Vec<Peak<T>>>),
}

impl<T> Found<T> {
    /// A list for each frame.
    pub fn into_frames(self) -> Vec<Vec<Peak<T>>> {
        match self {
            Self::Frame(peaks) => vec![peaks],
            Self::Batch(frames) => frames,
        }
    }
}

/// Appends to a list, or fails where `extend` would abort.
pub(super) fn try_extend<T>(
    list: &mut Vec<T>,
    items: impl ExactSizeIterator<Item = T>,
) -> Result<()> {
    list.try_reserve(items.len()).map_err(|_| {
        let bytes = (list.len() as u128 + items.len() as u128) * size_of::<T>() as u128;
        Error::OutOfMemory(format!("cannot allocate {bytes} bytes of host memory"))
    })?;
    list.extend(items);
    Ok(())
}

/// A type of map in which peaks can be found. Every element type is one.
pub trait Score: Numeric + sealed::Ranked {
    /// How a backend reports a peak: as a [`Candidate`], or for 64-bit types a [`WideCandidate`].
    type Candidate: Pod + Send + Sync;

    /// Packs this score, which is not NaN, with its pixel's index.
    fn candidate(self, index: usize) -> Self::Candidate;
}

pub(super) mod sealed {
    /// A number that maps to an unsigned one of the same order, of 32 bits unless it has 64.
    pub trait Ranked {
        fn rank(self) -> u64;
        fn from_rank(rank: u64) -> Self;
    }
}

macro_rules! scores {
    ($($candidate:ident: $($type:ident)+ => |$score:ident| $to:expr, |$rank:ident| $from:expr;)*) => {$($(
        impl sealed::Ranked for $type {
            #[inline(always)]
            fn rank(self) -> u64 {
                let $score = self;
                $to
            }

            #[inline(always)]
            fn from_rank($rank: u64) -> Self {
                $from
            }
        }

        impl Score for $type {
            type Candidate = $candidate;

            #[inline(always)]
            fn candidate(self, index: usize) -> $candidate {
                $candidate::new(self, index)
            }
        }
    )+)*};
}

const SIGN_32: u64 = 1 << 31;
const SIGN_64: u64 = 1 << 63;

scores! {
    Candidate: u8 u16 u32 => |score| score.into(), |rank| rank as Self;
    Candidate: i8 i16 i32 => |score| u64::from(score as u32) ^ SIGN_32, |rank| (rank ^ SIGN_32) as Self;
    Candidate: f16 => |score| score.to_f32().rank(), |rank| Self::from_f32(f32::from_rank(rank));
    Candidate: f32 => |score| float_rank((score + 0.0).to_bits().into(), SIGN_32),
        |rank| Self::from_bits(float_bits(rank, SIGN_32) as u32);
    WideCandidate: u64 => |score| score, |rank| rank;
    WideCandidate: i64 => |score| score as u64 ^ SIGN_64, |rank| (rank ^ SIGN_64) as Self;
    WideCandidate: f64 => |score| float_rank((score + 0.0).to_bits(), SIGN_64),
        |rank| Self::from_bits(float_bits(rank, SIGN_64));
}

#[inline(always)]
fn float_rank(bits: u64, sign: u64) -> u64 {
    bits ^ if bits & sign == 0 {
        sign
    } else {
        sign | (sign - 1)
    }
}

#[inline(always)]
fn float_bits(rank: u64, sign: u64) -> u64 {
    if rank & sign == 0 { !rank } else { rank ^ sign }
}

/// A peak packed into a `u64`, so that the greater of two is the one that comes first.
///
/// A kernel can build one. The low half is the pixel's index in its frame, `y × width + x`. The high
/// half is the rank of the score, once that is widened to 32 bits: an unsigned one as it is, and
/// another with its sign bit flipped, or for a negative float with every bit flipped, after −0 has
/// been replaced by +0.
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
    /// Packs a score, which is not NaN, and its pixel's index. Panics if the score has 64 bits.
    #[inline(always)]
    pub fn new<T: Score>(score: T, index: usize) -> Self {
        assert!(size_of::<T>() <= 4, "a 64-bit score needs a WideCandidate");
        Self::from_rank(score.rank() as u32, index)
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
}

/// A [`Candidate`] whose score has 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub struct WideCandidate {
    /// The score's rank, made in the same way.
    pub rank: u64,
    /// The pixel's index.
    pub index: u64,
}

impl WideCandidate {
    #[inline(always)]
    fn new<T: Score>(score: T, index: usize) -> Self {
        let (rank, index) = (score.rank(), index as u64);
        Self { rank, index }
    }
}

/// Moves the candidates to `keep` to the front, in order and without a branch to mispredict.
pub(super) fn retain(
    candidates: &mut [Candidate],
    mut keep: impl FnMut(Candidate) -> bool,
) -> &mut [Candidate] {
    let mut kept = 0;
    for index in 0..candidates.len() {
        let candidate = candidates[index];
        candidates[kept] = candidate;
        kept += usize::from(keep(candidate));
    }
    &mut candidates[..kept]
}
