//! fabio and CBFlib read what is written here. `ISOKERN_PYTHON` names a Python that has them.

use std::fs;
use std::path::Path;
use std::process::Command;

use isokern_cbf::{self as cbf, Header, WriteOptions};
use isokern_core::{AnyArray, ElementType, with_array, with_element};

use crate::{CONTENTS, configured, cpu, frame, samples};

/// Writes a file, and beside it the pixels that it should give.
fn write(path: &Path, pixels: &AnyArray, header: Header) {
    with_array!(pixels, pixels => {
        cbf::write(&cpu(), path, pixels, &WriteOptions::default().header(header)).unwrap();
        let bytes: &[u8] = bytemuck::cast_slice(pixels.as_slice().unwrap());
        fs::write(path.with_extension("raw"), bytes).unwrap();
    });
}

#[test]
fn fabio_and_cbflib_read_written_files() {
    let Some(python) = configured("ISOKERN_PYTHON") else {
        return;
    };
    let folder = tempfile::tempdir().unwrap();
    let counts = frame((40, 50), 0).mapv(i64::from);
    for element in ElementType::ALL {
        let pixels = with_element!(element, T in integers => counts.mapv(|count| count as T).into(), else continue);
        let header = Header::from_contents(CONTENTS).unwrap();
        write(
            &folder.path().join(format!("{element}.cbf")),
            &pixels,
            header,
        );
    }
    write(
        &folder.path().join("bare.cbf"),
        &frame((40, 50), 0).into(),
        Header::default(),
    );
    let odd = [
        &b"_array_data.header_contents\n;\n# Tau = 1\n;\n# Flux 2\n;\n_a.b 'open\n_c.d 1 2\n"[..],
        b"_array_data.header_contents\n;\n# never closed\n",
    ];
    for (index, text) in odd.into_iter().enumerate() {
        write(
            &folder.path().join(format!("odd{index}.cbf")),
            &frame((40, 50), 0).into(),
            Header::from_bytes(text),
        );
    }
    for (path, entry) in samples::listed() {
        // fabio reads two dimensions only, and the peers disagree on the delta of -2^31.
        let name = entry["file"].as_str().unwrap();
        if entry["error"].is_null()
            && !["3d", "delta_min", "16m"]
                .iter()
                .any(|part| name.contains(part))
        {
            let image = cbf::read(&cpu(), &path).unwrap();
            write(
                &folder.path().join(format!("{name}.cbf")),
                &image.data,
                image.header,
            );
        }
    }
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/peers.py");
    assert!(
        Command::new(python)
            .arg(script)
            .arg(folder.path())
            .status()
            .unwrap()
            .success()
    );
}
