//! TIFF, of any element type. Several pages are a 3-D array.

mod page;
mod read;
mod write;

pub use read::read;
pub use write::write;

type Decoder = tiff::decoder::Decoder<std::io::BufReader<std::fs::File>>;
