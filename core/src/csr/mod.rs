//! Compressed sparse row matrices, to and from dense arrays.
//!
//! A [`Csr`] is a shape and three arrays. The entries of row `r` are numbers `row_pointers[r]` up
//! to `row_pointers[r + 1]`, and entry `e` puts `values[e]` in column `columns[e]`. A row may be
//! empty, may list its columns in any order, and may list one several times.
//!
//! # Densify
//!
//! [`Device::densify`](crate::Device::densify) writes every cell of the chosen rows:
//!
//! - A cell with no entry gets the bits of the fill value, or of its own in an array of them.
//! - Any other cell starts at +0, whatever the fill value, and its entries are added one at a time
//!   in storage order. So a lone −0 gives +0. Integers wrap, and floats round to their own type
//!   after each addition, `f16` too.
//!
//! # Sparsify
//!
//! [`Device::sparsify`](crate::Device::sparsify) makes an entry, with unchanged bits, of each cell
//! that is valid and passes the [threshold](crate::threshold), in row-major order. With none, a cell
//! passes if it is not zero, so NaN does.
//!
//! # Batches
//!
//! An array of more than two dimensions is a batch of frames, its last two axes. Its matrix has one
//! row for each frame, with the frame's pixels in row-major order. `densify` gives frames back if
//! its fill, or its output, has their shape.
//!
//! # Fills
//!
//! A fill is rounded to the nearest value of a float type. For an integer type, a single value must be
//! exact. An array's values are rounded half to even and must then fit, and its NaNs become 0.
//!
//! # Example
//!
//! ```
//! # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
//! use isokern_core::csr::{Csr, DensifyOptions, Keep};
//! use isokern_core::ndarray::array;
//!
//! let matrix = Csr::new((2, 3), &[0, 3, 3], &[2, 0, 2], &[1.0, 5.0, 2.0])?;
//! let dense = device.densify(&matrix, &DensifyOptions::default())?;
//! assert_eq!(dense.to_array()?, array![[5.0, 0.0, 3.0], [0.0, 0.0, 0.0]]);
//!
//! let tidy: Csr<f64> = device.sparsify(&dense, Keep::NonZero)?;
//! assert_eq!(tidy.into_vecs()?, (vec![0, 2, 2], vec![0, 2], vec![5.0, 3.0]));
//! # Ok::<(), isokern_core::Error>(())
//! ```

mod any;
mod calls;
mod check;
mod device;
mod index;
mod job;
mod matrix;

mod options;
#[cfg(feature = "sprs")]
mod sprs;

pub use any::{AnyCsr, CsrBuffers};
pub use index::Index;
pub use job::{DensifyJob, Entries, FillArray, SparsifyJob};
pub use matrix::Csr;
pub use options::{DensifyOptions, Keep, SparsifyOptions};

pub use crate::threshold::ScalarOrArray;
