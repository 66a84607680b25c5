//! The conformance suite and a CBF file in memory, as a WebAssembly module for `check-wasm`.

use isokern::cbf::{self, Cbf};
use isokern::ndarray::array;
use isokern_conformance::{Options, Scale, run};

#[link(wasm_import_module = "host")]
unsafe extern "C" {
    safe fn write(text: *const u8, len: usize);
}

fn print(text: impl ToString) {
    let text = text.to_string();
    write(text.as_ptr(), text.len());
}

fn passes() -> isokern::Result<bool> {
    let (device, pixels) = (isokern::open("auto")?, array![[3, -1], [70_000, 2]]);
    let file = cbf::to_bytes(&device, &pixels, &Default::default())?;
    assert_eq!(Cbf::from_bytes(&file)?.array(0)?.read(&device)?, pixels.into());

    let report = run(&device, &Options::default().scale(Scale::Small))?;
    print(&report);
    Ok(report.passed)
}

#[unsafe(no_mangle)]
extern "C" fn check() -> bool {
    std::panic::set_hook(Box::new(|panic| print(panic)));
    passes().map_err(print).unwrap_or(false)
}
