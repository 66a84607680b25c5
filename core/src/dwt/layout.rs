//! The geometry of a level and of its four bands.

use std::ops::{Not, Range};

/// One of a level's four bands, named by its filter along rows and then along columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Band {
    /// The image at half the resolution, top left.
    LL,
    /// Vertical edges, top right.
    HL,
    /// Horizontal edges, bottom left.
    LH,
    /// Diagonal detail, bottom right.
    HH,
}

impl Band {
    /// The bands that every level leaves behind.
    pub const DETAILS: [Self; 3] = [Self::HL, Self::LH, Self::HH];

    /// The parity of the rows and of the columns that the band comes from.
    pub(super) fn parities(self) -> [Parity; 2] {
        use Parity::{Even, Odd};
        match self {
            Self::LL => [Even, Even],
            Self::HL => [Even, Odd],
            Self::LH => [Odd, Even],
            Self::HH => [Odd, Odd],
        }
    }
}

/// The parity of a coordinate. As a number it indexes a `[low, high]` pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parity {
    /// These samples become the low band.
    Even = 0,
    /// These samples become the high band.
    Odd = 1,
}

impl Parity {
    /// Low, then high.
    pub const BOTH: [Self; 2] = [Self::Even, Self::Odd];
}

impl Not for Parity {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        match self {
            Self::Even => Self::Odd,
            Self::Odd => Self::Even,
        }
    }
}

/// The image that one level splits into four bands, for backends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level {
    /// Its columns.
    pub x: Extent,
    /// Its rows.
    pub y: Extent,
}

impl Level {
    /// The number of rows and of columns.
    pub fn shape(self) -> (usize, usize) {
        (self.y.len, self.x.len)
    }

    /// The number of samples.
    pub fn area(self) -> usize {
        self.y.len * self.x.len
    }

    /// The LL band, which the next level splits.
    #[must_use]
    pub fn next(self) -> Self {
        let [x, y] = [self.x, self.y].map(Extent::next);
        Self { x, y }
    }
}

/// The samples of a [`Level`] along one axis. Sample `i` is sample `i / 2` of its band.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// The coordinate of the first.
    pub origin: u64,
    /// How many there are.
    pub len: usize,
}

impl Extent {
    /// An axis that an array lacks. Its one sample is left alone at every level.
    pub(super) const NONE: Self = Self { origin: 0, len: 1 };

    /// The low band, which the next level splits.
    #[must_use]
    pub fn next(self) -> Self {
        Self {
            origin: self.origin.div_ceil(2),
            len: self.band(Parity::Even).len(),
        }
    }

    /// The parity of sample `index`.
    #[inline]
    pub fn parity(self, index: usize) -> Parity {
        match (self.origin ^ index as u64) & 1 {
            0 => Parity::Even,
            _ => Parity::Odd,
        }
    }

    /// How many samples of a parity come before sample `index`.
    #[inline]
    pub fn count(self, parity: Parity, index: usize) -> usize {
        (index + usize::from(self.parity(0) == parity)) / 2
    }

    /// Which samples of the band of a parity come from the samples in `range`.
    #[inline]
    pub fn in_band(self, parity: Parity, range: Range<usize>) -> Range<usize> {
        self.count(parity, range.start)..self.count(parity, range.end)
    }

    /// Where the samples of a parity lie once they are split.
    #[inline]
    pub fn band(self, parity: Parity) -> Range<usize> {
        let low = self.count(Parity::Even, self.len);
        match parity {
            Parity::Even => 0..low,
            Parity::Odd => low..self.len,
        }
    }
}
