//! Hostile files, pipes, signals and a system that refuses things.

use std::fs::{self, File};
use std::io::Write;

use zip::{ZipWriter, write::SimpleFileOptions};

use crate::Folder;

/// A `.npy` file of version 1 with no data.
fn npy(dtype: &str, shape: &str) -> Vec<u8> {
    let text = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': {shape}}}\n");
    let len = (text.len() as u16).to_le_bytes();
    [b"\x93NUMPY\x01\0", &len[..], text.as_bytes()].concat()
}

#[test]
fn a_header_that_is_nested_or_huge_is_refused_at_once() {
    let folder = Folder::new();
    let nested = "(".repeat(40) + &")".repeat(40);
    fs::write(folder.path("nested.npy"), npy("<u2", &nested)).unwrap();
    folder.cannot_read("nested.npy", "nested shapes are not supported");
    fs::write(folder.path("huge.npy"), b"\x93NUMPY\x02\0\xff\xff\xff\xff").unwrap();
    folder.cannot_read("huge.npy", "the header has 4294967295 bytes");

    let mut archive = ZipWriter::new(File::create(folder.path("a.npz")).unwrap());
    (archive.start_file("format.npy", SimpleFileOptions::default())).unwrap();
    archive.write_all(&npy("|S99999999999", "()")).unwrap();
    archive.finish().unwrap();
    folder.fails(&["densify", "a.npz", "-o", "a.npy"], "|S99999999999");
}

#[test]
fn a_system_that_refuses_threads_gets_the_same_answer() {
    let folder = Folder::new();
    folder.save(
        "in.npy",
        &isokern::ndarray::Array2::from_elem((2048, 2048), 3u8),
    );
    for arguments in [
        &["encode", "in.npy", "-o", "a.cbf"][..],
        &["stats", "a.cbf"],
    ] {
        let mut command = folder.command(arguments);
        // No system gives a thread so large a stack.
        let output = command
            .env("RUST_MIN_STACK", (1u64 << 60).to_string())
            .output();
        assert_eq!(
            String::from_utf8(output.unwrap().stdout).unwrap(),
            folder.ok(arguments)
        );
    }
}

#[cfg(target_os = "linux")]
mod unix {
    use std::os::unix::fs::symlink;
    use std::os::unix::process::ExitStatusExt;
    use std::process::Command;
    use std::thread;

    use isokern::ndarray::{Array2, array};

    use super::*;

    #[test]
    fn every_input_may_be_a_pipe() {
        let folder = Folder::new();
        folder.cbf("a.cbf", &array![[1, 2], [3, 4]], "");
        for name in ["a.cbf", "a.npy", "a.png", "a.tif"] {
            if name != "a.cbf" {
                folder.ok(&["decode", "a.cbf", "-o", name]);
            }
            let (pipe, bytes) = (format!("pipe.{name}"), fs::read(folder.path(name)).unwrap());
            let path = folder.path(&pipe);
            assert!(
                Command::new("mkfifo")
                    .arg(&path)
                    .status()
                    .unwrap()
                    .success()
            );
            let writer = thread::spawn(|| fs::write(path, bytes));
            folder.ok(&["encode", &pipe, "-o", "out.cbf"]);
            writer.join().unwrap().unwrap();
            assert_eq!(folder.json(&["stats", "out.cbf"])["sum"], 10);
        }
    }

    /// The limit on a file's size sends its signal in the middle of the write, every time.
    #[test]
    fn a_signal_leaves_no_partial_file() {
        let folder = Folder::new();
        folder.cbf("in.cbf", &Array2::zeros((512, 512)), "");
        for [command, output] in [["decode", "out.npy"], ["encode", "out.cbf"]] {
            let mut shell = Command::new("sh");
            shell.args(["-c", "ulimit -c 0; ulimit -f 8; exec \"$@\"", "sh"]);
            shell.args([
                env!("CARGO_BIN_EXE_isokern"),
                command,
                "in.cbf",
                "-o",
                output,
            ]);
            let status = shell.current_dir(folder.path("")).status().unwrap();
            assert_eq!(status.signal(), Some(libc::SIGXFSZ));
            assert_eq!(folder.names(), ["in.cbf"]);
        }
    }

    #[test]
    fn an_output_that_cannot_be_written_is_found_before_the_input_is_read() {
        // Not even root can make a file there.
        Folder::new().fails(
            &["decode", "missing.cbf", "-o", "/proc/out.npy"],
            "/proc/out.npy: ",
        );
    }

    #[test]
    fn a_link_to_a_new_file_is_followed() {
        let folder = Folder::new();
        folder.cbf("in.cbf", &array![[7]], "");
        symlink("new.npy", folder.path("link.npy")).unwrap();
        folder.ok(&["decode", "in.cbf", "-o", "link.npy"]);
        assert!(folder.path("link.npy").is_symlink());
        assert_eq!(folder.load::<i32>("new.npy"), array![[7]].into_dyn());
    }
}
