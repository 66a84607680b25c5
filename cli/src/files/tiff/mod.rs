//! TIFF, of any element type. Several pages are a 3-D array.

mod header;
mod page;
mod read;
mod write;

pub use read::read;
pub use write::write;
