//! `byte_offset` on OpenCL.

use isokern_core::byte_offset::*;
use isokern_core::{Backend, Error, Result};

use crate::OpenCl;

pub(crate) fn decode_byte_offset(cl: &OpenCl, _job: DecodeJob<'_>) -> Result<Decoded> {
    Err(Error::unsupported(cl.info(), "decode_byte_offset"))
}

pub(crate) fn encode_byte_offset(cl: &OpenCl, _job: EncodeJob<'_>) -> Result<()> {
    Err(Error::unsupported(cl.info(), "encode_byte_offset"))
}
