//! A whole backend, from public items alone: `densify` in host memory, for three element types.
//!
//! `cargo run --example plain_backend` uses it, and `cargo test --example plain_backend` holds it to
//! the reference.

use isokern_core::csr::{Csr, DensifyJob, DensifyOptions};
use isokern_core::{
    Backend, Device, DeviceKind, Element, ElementType, Error, Info, Input, Result, Rows, RowsMut,
};

struct Plain {
    info: Info,
}

impl Plain {
    fn new() -> Self {
        let mut info = Info::new("plain", DeviceKind::Cpu);
        info.driver = "the worked example".into();
        Self { info }
    }
}

/// The methods that are left out answer `Unsupported`.
impl Backend for Plain {
    fn info(&self) -> &Info {
        &self.info
    }

    /// The element type arrives as a tag. Match it once, and decline what is missing.
    fn densify(&self, job: DensifyJob<'_>) -> Result<()> {
        match job.values().element() {
            ElementType::I32 => densify(job, i32::wrapping_add),
            ElementType::F32 => densify(job, |a: f32, b| a + b),
            ElementType::F64 => densify(job, |a: f64, b| a + b),
            other => Err(Error::unsupported(
                &self.info,
                format!("densify of {other}"),
            )),
        }
    }
}

/// Follows the doc of `isokern_core::csr`. The matrix was checked, so no index is out of range.
fn densify<T: Element>(mut job: DensifyJob<'_>, add: impl Fn(T, T) -> T) -> Result<()> {
    let row_pointers = indices(job.row_pointers())?;
    let columns = indices(job.columns())?;
    let values = job.values().host::<T>()?.row_slice(0);
    let (rows, fill) = (job.rows(), job.fill::<T>());

    // An output's rows may lie any distance apart, and start with arbitrary values.
    for (row, cells) in rows.zip(job.output().host::<T>()?.into_row_slices()) {
        let entries = row_pointers[row]..row_pointers[row + 1];
        cells.fill(fill);
        for &column in &columns[entries.clone()] {
            cells[column] = T::default();
        }
        for entry in entries {
            let cell = &mut cells[columns[entry]];
            *cell = add(*cell, values[entry]);
        }
    }
    Ok(())
}

/// An operand can be read as any type of its size, and no index is negative.
fn indices(operand: Input<'_>) -> Result<Vec<usize>> {
    Ok(match operand.item_size() {
        4 => operand
            .host::<u32>()?
            .iter()
            .map(|&index| index as usize)
            .collect(),
        _ => operand
            .host::<u64>()?
            .iter()
            .map(|&index| index as usize)
            .collect(),
    })
}

fn main() -> Result<()> {
    let device = Device::new(Plain::new());
    let matrix = Csr::new((2, 3), &[0, 1, 3], &[2, 0, 1], &[7, 8, 9])?;
    let dense = device.densify(&matrix, &DensifyOptions::default())?;
    println!("{}", dense.into_array()?);
    Ok(())
}

// The test `csr`. Declining one of these cases fails it, and so does a wrong answer in any case.
isokern_conformance::suite!(
    Device::new(Plain::new()),
    csr["densify/i32", "densify/f32", "densify/f64"]
);
