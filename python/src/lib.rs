//! The Python binding. It converts arguments and results, and leaves all else to `isokern`.
//!
//! Each operation's module adds its methods to [`Device`]. The package's functions are those
//! methods, bound to the device that follows its arguments.

mod array;
mod buffer;
mod cbf;
mod check;
mod codecs;
mod convert;
mod corners;
mod csr;
mod device;
mod dlpack;
mod drivers;
mod dtype;
mod dwt;
mod fork;
mod output;
mod reduce;
mod result;
mod series;

use pyo3::prelude::*;

use device::Device;

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        Device, buffer::Buffer, cbf::Header, convert::TruncatedError, device::devices,
        series::Feeder, series::Projections,
    };

    #[pymodule_export]
    use super::{dwt::Wavelet, dwt::bands, reduce::Labels};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(_module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        isokern_host::simd::InstructionSet::cap().map_err(super::convert::exception)?;
        super::fork::watch()
    }
}
