//! Gives the shared library the name by which programs look for it.

use std::env;

fn main() {
    // Before 1.0, each minor version may change the binary interface.
    let version = concat!(
        env!("CARGO_PKG_VERSION_MAJOR"),
        ".",
        env!("CARGO_PKG_VERSION_MINOR")
    );
    match env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("macos") => println!(
            "cargo::rustc-cdylib-link-arg=-Wl,-install_name,@rpath/libisokern.{version}.dylib"
        ),
        Ok("linux" | "freebsd") => {
            println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libisokern.so.{version}")
        }
        _ => {}
    }
    println!("cargo::rerun-if-changed=build.rs");
}
