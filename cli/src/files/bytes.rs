//! The contents of an input file.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Read};
use std::ops::Deref;

use memmap2::Mmap;

pub enum Bytes {
    /// Still in the file. Copying them into new memory would take longer than most operations do.
    Mapped(Mmap),
    Read(Vec<u8>),
}

impl Bytes {
    /// Maps a file, or reads on after its `start` if it is a pipe or the like.
    pub fn of(mut file: File, mut start: Vec<u8>) -> io::Result<Self> {
        if file.metadata()?.is_file()
            // SAFETY: this program never writes to an input, and the manual asks the same of others.
            && let Ok(map) = unsafe { Mmap::map(&file) }
        {
            return Ok(Self::Mapped(map));
        }
        file.read_to_end(&mut start)?;
        Ok(Self::Read(start))
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(map) => map,
            Self::Read(bytes) => bytes,
        }
    }
}
