//! `ocl` tells the linker to find a library named `OpenCL`. This offers it an empty one, so that
//! nothing need be installed: `src/loader.rs` defines the symbols.

use std::path::Path;
use std::{env, fs};

const EMPTY_ARCHIVE: &str = "!<arch>\n";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(has_jumps)");
    // The processors for which the loader can write its symbols in assembly.
    if ["x86_64", "aarch64"].contains(&&*env::var("CARGO_CFG_TARGET_ARCH")?) {
        println!("cargo::rustc-cfg=has_jumps");
    }
    if env::var("CARGO_CFG_TARGET_OS")? != "macos" {
        let folder = env::var("OUT_DIR")?;
        for name in ["libOpenCL.a", "OpenCL.lib"] {
            fs::write(Path::new(&folder).join(name), EMPTY_ARCHIVE)?;
        }
        println!("cargo::rustc-link-search=native={folder}");
    }
    Ok(())
}
