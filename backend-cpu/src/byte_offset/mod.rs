//! `byte_offset` on the CPU.

use isokern_core::byte_offset::*;
use isokern_core::{Error, Result};

use crate::Cpu;

pub(crate) fn decode_byte_offset(cpu: &Cpu, _job: DecodeJob<'_>) -> Result<Decoded> {
    Err(Error::unsupported(&cpu.info, "decode_byte_offset"))
}

pub(crate) fn encode_byte_offset(cpu: &Cpu, _job: EncodeJob<'_>) -> Result<()> {
    Err(Error::unsupported(&cpu.info, "encode_byte_offset"))
}
