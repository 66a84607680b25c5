//! `csr` on the CPU.
//!
//! Both directions number the dense cells in row-major order and share them out by count, not by
//! row, so that tall and wide matrices keep every thread equally busy.
//!
//! - Densify: [`expand`](mod@expand) builds the output a tile at a time, and writes each cell to
//!   memory once.
//! - Sparsify: [`mark`](mod@mark) reads the array once, and gives each cell a bit;
//!   [`gather`](mod@gather) then visits only the marked cells. Both cut it by one [`grid`].

mod expand;
mod gather;
mod grid;
mod mark;

use isokern_core::csr::{DensifyJob, SparsifyJob};
use isokern_core::{ElementType, Result, f16, with_element};

use crate::Cpu;
use expand::expand;
use gather::gather;
use mark::mark;

pub(crate) fn densify(cpu: &Cpu, job: DensifyJob<'_>) -> Result<()> {
    use ElementType::*;
    // Wrapping addition is the same for signed and unsigned integers.
    match job.values().element() {
        U8 | I8 => expand::<u8>(cpu, job),
        U16 | I16 => expand::<u16>(cpu, job),
        U32 | I32 => expand::<u32>(cpu, job),
        U64 | I64 => expand::<u64>(cpu, job),
        F16 => expand::<f16>(cpu, job),
        F32 => expand::<f32>(cpu, job),
        F64 => expand::<f64>(cpu, job),
    }
}

pub(crate) fn sparsify(cpu: &Cpu, mut job: SparsifyJob<'_>) -> Result<()> {
    let dense = job.input();
    let marks = with_element!(dense.element(), T => mark::<T>(cpu, dense.host()?, job.test()))?;
    let Some(entries) = job.reserve(marks.counts.iter().sum())? else {
        return Ok(());
    };
    match dense.item_size() {
        1 => gather::<u8>(cpu, dense.host()?, &marks, entries),
        2 => gather::<u16>(cpu, dense.host()?, &marks, entries),
        4 => gather::<u32>(cpu, dense.host()?, &marks, entries),
        _ => gather::<u64>(cpu, dense.host()?, &marks, entries),
    }
}
