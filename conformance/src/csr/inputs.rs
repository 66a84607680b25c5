//! Seeded inputs for `csr`. Their values are [`generate::random`] ones.
//!
//! ```
//! use isokern_conformance::csr::inputs;
//!
//! let matrix = inputs::random_matrix::<f32>((1000, 1000), 0.01, 7);
//! assert!((9_500..10_500).contains(&matrix.entry_count()));
//! ```

use isokern_core::Element;
use isokern_core::csr::{Csr, Index};
use isokern_core::reduce::Numeric;
use ndarray::{Array1, Array2};
use rand::RngExt;
use rand_distr::{Distribution, Geometric};

use crate::generate;

/// A sorted matrix in which each cell has an entry with the given probability.
///
/// # Panics
///
/// If the density is not between 0 and 1, or the matrix is too large for `i32` indices.
pub fn random_matrix<T: Element>(
    shape: (usize, usize),
    density: f64,
    seed: u64,
) -> Csr<'static, T> {
    Pattern::sorted(shape, density, seed).with_random_values(seed)
}

/// The dense array of [`random_matrix`].
pub fn random_dense<T: Element>(shape: (usize, usize), density: f64, seed: u64) -> Array2<T> {
    let cells = Pattern::sorted(shape, density, seed).cells;
    let mut dense = Array2::default(shape);
    for (&(row, column), value) in cells.iter().zip(generate::random(cells.len(), seed)) {
        dense[[row, column]] = value;
    }
    dense
}

/// A matrix with `density` entries a cell on average, each in a random cell. Its rows are unsorted,
/// and a high density gives many duplicates.
pub fn unsorted_matrix<T: Element>(
    shape: (usize, usize),
    density: f64,
    seed: u64,
) -> Csr<'static, T> {
    Pattern::unsorted(shape, density, seed).with_random_values(seed)
}

/// A matrix whose middle row is full, and whose other rows are empty.
pub fn one_dense_row<T: Element>(shape: (usize, usize), seed: u64) -> Csr<'static, T> {
    let columns = if shape.0 == 0 { 0 } else { shape.1 };
    let cells = (0..columns).map(|column| (shape.0 / 2, column)).collect();
    Pattern { shape, cells }.with_random_values(seed)
}

/// Where a matrix has entries.
pub(super) struct Pattern {
    pub shape: (usize, usize),
    /// Each entry's row and column, in storage order.
    pub cells: Vec<(usize, usize)>,
}

impl Pattern {
    pub(super) fn sorted(shape @ (height, width): (usize, usize), density: f64, seed: u64) -> Self {
        let gaps = Geometric::new(density).expect("the density is between 0 and 1");
        let mut next = 0u64;
        let cells = gaps.sample_iter(generate::rng(seed)).map_while(|gap| {
            next = next.saturating_add(gap).saturating_add(1);
            let cell = usize::try_from(next - 1)
                .ok()
                .filter(|&cell| cell < height * width)?;
            Some((cell / width, cell % width))
        });
        Self {
            shape,
            cells: cells.collect(),
        }
    }

    pub(super) fn unsorted(
        shape @ (height, width): (usize, usize),
        density: f64,
        seed: u64,
    ) -> Self {
        let mut rng = generate::rng(seed);
        let count = ((height * width) as f64 * density).ceil() as usize;
        let mut cells: Vec<_> = (0..count)
            .map(|_| (rng.random_range(0..height), rng.random_range(0..width)))
            .collect();
        cells.sort_by_key(|&(row, _)| row);
        Self { shape, cells }
    }

    pub(super) fn with_random_values<T: Element, I: Index>(&self, seed: u64) -> Csr<'static, T, I> {
        self.with_values(generate::random(self.cells.len(), seed))
    }

    pub(super) fn with_values<T: Element, I: Index>(
        &self,
        values: Array1<T>,
    ) -> Csr<'static, T, I> {
        let (row_pointers, columns) = self.indices();
        Csr::new(self.shape, row_pointers, columns, values.to_vec()).expect("the indices fit")
    }

    fn indices<I: Index>(&self) -> (Vec<I>, Vec<I>) {
        let mut counts = vec![0; self.shape.0 + 1];
        for &(row, _) in &self.cells {
            counts[row + 1] += 1;
        }
        let row_pointers = counts.into_iter().scan(0, |total, count| {
            *total += count;
            Some(I::from_usize(*total))
        });
        let columns = self.cells.iter().map(|&(_, column)| I::from_usize(column));
        (row_pointers.collect(), columns.collect())
    }
}

/// Thresholds for some pixels: each is its pixel, a little less or more, or now and then special.
pub(crate) fn thresholds_near<T: Numeric, U: Numeric>(pixels: &Array2<T>, seed: u64) -> Array2<U> {
    let (mut rng, specials) = (generate::rng(seed), generate::special_values::<U>());
    pixels.map(|&pixel| match rng.random_range(0..8) {
        0 => specials[rng.random_range(0..specials.len())],
        1 | 2 => U::from_number(pixel.into()),
        turn => generate::cast(pixel.into().to_f64() + [-40.0, -1.0, -0.5, -0.25, 0.5][turn - 3]),
    })
}
