//! The sizes at which kernels go wrong.
//!
//! Lanes, chunks and work-groups are nearly always a power of two wide, so the edges are each
//! power of two and its two neighbours. The other sizes are prime, and so a multiple of no width.

use crate::Scale;

/// Rows and columns.
pub(crate) type Shape = (usize, usize);

impl Scale {
    /// Lengths from 0 that lie on and either side of each lane, chunk and work-group width.
    pub(crate) fn edge_lengths(self) -> Vec<usize> {
        match self {
            Self::Small => vec![0, 1, 2, 15, 33, 64, 257],
            Self::Quick => edges(1 << 14),
            Self::Full => edges(1 << 20),
        }
    }

    /// One row of each edge length, then wide, tall and nearly square shapes with edge sides.
    pub(crate) fn edge_shapes(self) -> Vec<Shape> {
        let mut shapes: Vec<Shape> = self.edge_lengths().iter().map(|&len| (1, len)).collect();
        shapes.extend([(0, 7), (2, 2), (9, 1), (3, 65), (33, 3), (16, 17)]);
        if self != Self::Small {
            let (long, square) = if self == Self::Full {
                (8192, 512)
            } else {
                (512, 64)
            };
            shapes.extend(edges(long).iter().flat_map(|&side| [(5, side), (side, 3)]));
            shapes.extend(edges(square).iter().map(|&side| (side, side + 1)));
        }
        shapes
    }

    /// Enough for several work-groups, and quick enough to repeat.
    pub(crate) fn medium_shape(self) -> Shape {
        self.pick((11, 19), (101, 263), (769, 1031))
    }

    /// Enough for several threads and scan levels.
    pub(crate) fn large_shape(self) -> Shape {
        self.pick((37, 131), (769, 1031), (4099, 4111))
    }
}

/// From 0 to 9, then the powers of two up to `limit` and their neighbours.
fn edges(limit: usize) -> Vec<usize> {
    let powers = (4..=limit.ilog2()).map(|exponent| 1 << exponent);
    (0..=9)
        .chain(powers.flat_map(|power| power - 1..=power + 1))
        .collect()
}
