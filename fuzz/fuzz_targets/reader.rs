//! Any bytes give arrays or an error, and an array that is written again reads the same.
#![no_main]

use std::sync::LazyLock;

use isokern_cbf::{Cbf, WriteOptions, to_bytes};
use isokern_core::byte_offset::Dialect;
use isokern_core::{Device, Result, with_array};
use isokern_cpu::Cpu;

static CPU: LazyLock<Device> = LazyLock::new(|| Device::new(Cpu::with_threads(1).unwrap()));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(file) = Cbf::from_bytes(bytes) else {
        return;
    };
    // Hardly any mutation would get past the checksum.
    let file = file.check_md5(bytes.len().is_multiple_of(8));
    let _ = file.header().valid();
    for index in 0..file.array_count().min(4) {
        copy(&file, index).ok();
    }
});

fn copy(file: &Cbf<'_>, index: usize) -> Result<()> {
    let pixels = file.array(index)?.read(&CPU)?;
    let options = WriteOptions::default()
        .header(file.header().clone())
        .dialect(Dialect::Cbflib);
    with_array!(pixels, pixels => {
        let written = to_bytes(&CPU, &pixels, &options)?;
        let written = Cbf::from_bytes(&written).unwrap();
        assert_eq!(written.array_count(), 1);
        let again = written.array(0).unwrap().decode(&CPU).unwrap();
        assert_eq!(pixels.into_raw_vec_and_offset().0, again.to_vec().unwrap());
    });
    Ok(())
}
