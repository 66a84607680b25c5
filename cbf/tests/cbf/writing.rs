//! Files that are written, and read back.

use std::fs;

use isokern_cbf::{self as cbf, Cbf, Header, WriteOptions, to_bytes};
use isokern_core::byte_offset::Dialect;
use isokern_core::{ElementType, with_element};
use ndarray::{ArrayD, array};

use crate::{CONTENTS, assert_error, cpu, decode, edited, frame, pilatus_file, plain_file};

fn keeping(file: &[u8]) -> WriteOptions {
    WriteOptions::default().header(Cbf::from_bytes(file).unwrap().header().clone())
}

#[test]
fn every_integer_type_comes_back_in_either_dialect() {
    for dialect in [Dialect::Specification, Dialect::Cbflib] {
        let options = WriteOptions::default().dialect(dialect);
        for element in ElementType::ALL {
            with_element!(element, T in integers => {
                let pixels = array![[[0, T::MIN, T::MAX], [1, 0, T::MAX / 2 + 1]], [[9, 9, 9], [0, 1, 2]]];
                let file = to_bytes(&cpu(), &pixels.t(), &options).unwrap();
                assert_eq!(decode(&file).unwrap(), pixels.reversed_axes().into());
            }, else ());
        }
    }
}

#[test]
fn what_a_file_cannot_hold_is_refused() {
    let options = WriteOptions::default();
    assert_error!(
        to_bytes(&cpu(), &array![[1, 2], [0, i32::MIN]], &options),
        Invalid,
        "pixel [1, 1]"
    );
    assert_error!(to_bytes(&cpu(), &[0.5f32], &options), Invalid, "not f32");
    for shape in [&[][..], &[0, 3], &[2, 2, 2, 2]] {
        assert_error!(
            to_bytes(&cpu(), &ArrayD::<u8>::zeros(shape), &options),
            Invalid,
            "not shape"
        );
    }
}

#[test]
fn header_text_cannot_leave_its_block() {
    for line in [
        "; the end",
        "--CIF-BINARY-FORMAT-SECTION--",
        "# --cif-binary-format-section--",
        "a\r;",
        "\x0c\x1a\x04",
    ] {
        assert_error!(
            Header::from_contents(&format!("# first\n{line}")),
            Invalid,
            "line 2"
        );
    }
    let text = "loop_ 'a\r\n ; _array_data.data\r\nX-Binary-Size: 1\r\ndata_\u{c5}";
    let options = WriteOptions::default().header(Header::from_contents(text).unwrap());
    let file = to_bytes(&cpu(), &array![[1, 2]], &options).unwrap();
    assert_eq!(
        Cbf::from_bytes(&file).unwrap().header().contents().unwrap(),
        text
    );
    assert_eq!(decode(&file).unwrap(), array![[1, 2]].into());

    let forged = edited(&pilatus_file(&array![[1]]), |text| {
        text.replace("S/N", "--CIF-BINARY-FORMAT-SECTION--")
    });
    assert_error!(
        to_bytes(&cpu(), &[1], &keeping(&forged)),
        Invalid,
        "take for a section"
    );
}

#[test]
fn writing_a_file_again_changes_no_byte_of_its_header() {
    let pixels = frame((6, 7), 0);
    let file = edited(&pilatus_file(&pixels), |text| {
        text.replace("S/N", "\u{b5}\u{c5}")
    });
    assert_eq!(to_bytes(&cpu(), &pixels, &keeping(&file)).unwrap(), file);
}

#[test]
fn the_header_is_made_to_agree_with_the_new_data() {
    let text = "_array_structure.compression_type none _array_structure.encoding_type 'unsigned 8-bit integer'
        loop_ _array_structure_list.dimension 2 1
        loop_ _array_data.binary_id _array_data.data 7";
    let options = keeping(
        &[
            plain_file(text, "X-Binary-ID: 7", &[1, 2]),
            b"8 ?\n_after.data kept\n".into(),
        ]
        .concat(),
    );
    let written = keeping(&to_bytes(&cpu(), &[1i16, 2], &options).unwrap()).header;
    assert_eq!(
        written.get("_array_structure.compression_type").unwrap(),
        "byte_offset"
    );
    assert_eq!(
        written.get("_array_structure.encoding_type").unwrap(),
        "signed 16-bit integer"
    );
    assert!(written.values("_array_data.binary_id").eq(["7"]));
    assert_eq!(written.get("_after.data").unwrap(), "kept");
    assert_error!(
        to_bytes(&cpu(), &[1, 2, 3], &options),
        Invalid,
        "shape [1, 2], but the pixels have shape [3]"
    );
}

#[test]
fn malformed_text_is_mended_and_keeps_its_items() {
    let header = Header::from_bytes("data_a _b.c 1 stray _d.e 'open\n;\n_f.g\n;never closed");
    let written = keeping(
        &to_bytes(
            &cpu(),
            &[1],
            &WriteOptions::default().header(header.clone()),
        )
        .unwrap(),
    )
    .header;
    let mended = "data_a _b.c 1 # stray\r\n _d.e 'open'\n# ;\r\n\n_f.g\n;never closed\r\n;";
    assert!(written.text().contains(mended), "{written:?}");
    assert!(written.items().take(3).eq(header.items()));
}

#[test]
fn the_extension_chooses_the_packing() {
    let folder = tempfile::tempdir().unwrap();
    let pixels = frame((6, 7), 0);
    for (name, start) in [
        ("a b.cbf", &b"###CBF"[..]),
        ("a.cbf.GZ", b"\x1f\x8b"),
        ("a.cbf.bz2", b"BZh"),
    ] {
        let path = folder.path().join(name);
        cbf::write(&cpu(), &path, &pixels, &keeping(&pilatus_file(&pixels))).unwrap();
        let file = fs::read(&path).unwrap();
        assert!(file.starts_with(start), "{name}");
        assert_eq!(
            cbf::read(&cpu(), &path).unwrap().data,
            pixels.clone().into()
        );
        assert_eq!(
            cbf::read_header(&path).unwrap().contents().unwrap(),
            CONTENTS
        );
        assert_error!(
            decode(&file[..file.len().min(1200) / 2]),
            Truncated,
            "cut short"
        );
    }
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("frame.cbf");
    fs::write(&path, "old").unwrap();
    let mut unfinished = cbf::disk::NewFile::create(&path).unwrap();
    std::io::Write::write_all(unfinished.file(), b"half").unwrap();
    drop(unfinished);
    assert_eq!(fs::read(&path).unwrap(), b"old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn replacing_follows_a_link_and_keeps_the_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let [target, link] = ["target.cbf", "link.cbf"].map(|name| folder.path().join(name));
    fs::write(&target, "old").unwrap();
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&target, &link).unwrap();
    cbf::write(&cpu(), &link, &[1, 2], &WriteOptions::default()).unwrap();
    assert_eq!(
        cbf::read(&cpu(), &target).unwrap().data,
        array![[1, 2]].into()
    );
    assert_eq!(
        fs::metadata(&target).unwrap().permissions().mode() & 0o777,
        0o640
    );
}

#[test]
fn a_file_has_the_third_dimension_and_the_padding_that_dxtbx_and_xds_expect() {
    let file = crate::pilatus_file(&frame((6, 7), 0));
    let data = crate::data_range(&file);
    let fields = String::from_utf8_lossy(&file[..data.start]);
    assert!(fields.contains("X-Binary-Size-Third-Dimension: 1\r\nX-Binary-Size-Padding: 4095\r\n"));
    assert_eq!(file[data.end..][..4096], [&[0; 4095][..], b"\r"].concat());
}

#[test]
#[cfg(unix)]
fn a_link_to_a_new_file_is_followed() {
    let folder = tempfile::tempdir().unwrap();
    let [link, circle] = ["link.cbf", "circle.cbf"].map(|name| folder.path().join(name));
    std::os::unix::fs::symlink("new.cbf", &link).unwrap();
    cbf::write(&cpu(), &link, &[1], &WriteOptions::default()).unwrap();
    assert!(link.is_symlink() && folder.path().join("new.cbf").is_file());
    std::os::unix::fs::symlink("circle.cbf", &circle).unwrap();
    assert!(cbf::write(&cpu(), &circle, &[1], &WriteOptions::default()).is_err());
}
