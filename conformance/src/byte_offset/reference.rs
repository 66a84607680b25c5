//! `byte_offset` in plain scalar code.

use isokern_core::byte_offset::*;
use isokern_core::{Error, Result};

pub(crate) fn decode_byte_offset(_job: DecodeJob<'_>) -> Result<Decoded> {
    Err(Error::Unsupported("decode_byte_offset".into()))
}

pub(crate) fn encode_byte_offset(_job: EncodeJob<'_>) -> Result<()> {
    Err(Error::Unsupported("encode_byte_offset".into()))
}
