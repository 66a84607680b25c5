//! Files as they vary, and files that are damaged.

use std::io::Write;

use base64::{Engine, engine::general_purpose::STANDARD};
use flate2::{Compression, write::GzEncoder};
use isokern_cbf::{self as cbf, Cbf, MAX_DECOMPRESSED_BYTES};
use isokern_core::Error;
use ndarray::{Array2, array};

use crate::{
    MARKER, assert_error, cpu, data_range, decode, edited, frame, pilatus_file, plain_file,
};

const BYTE_OFFSET_I32: &str = "Content-Type: application/octet-stream; conversions=x-CBF_BYTE_OFFSET\n\
    X-Binary-Element-Type: signed 32-bit integer";

fn pixels() -> Array2<i32> {
    frame((6, 7), 0)
}

fn file() -> Vec<u8> {
    pilatus_file(&pixels())
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// The file with its data in base64, and where the last digit of that ends.
fn base64_file() -> (Vec<u8>, usize) {
    let file = edited(&file(), |text| {
        text.replace("Encoding: BINARY", "Encoding: BASE64")
    });
    let data = data_range(&file);
    let digits = STANDARD.encode(&file[data.clone()]);
    let lines: Vec<_> = digits.as_bytes().chunks(30).collect();
    let start = [&file[..data.start - MARKER.len()], &lines.join(&b'\n')].concat();
    let end = start.iter().rposition(u8::is_ascii_alphanumeric).unwrap() + 1;
    ([&start, &file[data.end..]].concat(), end)
}

#[test]
fn the_spelling_of_a_header_never_blocks_the_pixels() {
    let long = "# a comment\r\n".repeat(6000) + "data_";
    let replacements = [
        ("\r\n", "\n"),
        ("\r\n", "\r"),
        ("\r\n", " \r\n"),
        ("\"", ""),
        ("\"", "'"),
        (": ", ":"),
        (": ", ":   \t"),
        ("Size: ", "Size:\r\n "),
        ("Size: ", "Size: 000"),
        (";\r\n     conv", "; conv"),
        (";\r\n     conv", ";\r\nconv"),
        ("Padding: 4095\r\n\r\n", "Padding: 4095\r\n"),
        ("###CBF", "\u{ef}\u{bb}\u{bf}###CBF"),
        ("###CBF: VERSION 1.5, isokern\r\n", ""),
        ("Content-MD5", "X-Other"),
        ("data_image", &long),
        ("0.25 s", "0.25 s\r\n# Image_path: /disk/a'b\r\nc/_d/ \"e"),
        ("0.25 s", "0.25 s\r\n;"),
        ("0.25 s\r\n;", "0.25 s"),
        ("0.25 s", "0.25 s\r\n# 172 \u{b5}m, 0.98 \u{c5}"),
        ("0.25 s", "0.25 s\r\n# --CIF-BINARY-FORMAT-SECTION--"),
    ];
    for (old, new) in replacements {
        let file = edited(&file(), |text| text.replace(old, new));
        let case = format!("{old:?} as {new:.40?}");
        assert_eq!(decode(&file).expect(&case), pixels().into(), "{case}");
        let header = Cbf::from_bytes(&file).unwrap().header().clone();
        assert_eq!(
            (header.pilatus().exposure_time, header.min_valid()),
            (Some(0.25), Some(0)),
            "{case}"
        );
    }
}

#[test]
fn letter_case_matters_only_in_the_digest() {
    for recase in [str::to_ascii_lowercase, str::to_ascii_uppercase] {
        let recase_line = |line: &str| match line.split_once("MD5") {
            Some((_, digest)) => recase("Content-MD5") + digest,
            None => recase(line),
        };
        let mut file = edited(&file(), |text| {
            text.split_inclusive('\n').map(recase_line).collect()
        });
        assert_eq!(decode(&file).unwrap(), pixels().into());
        let data = memchr::memmem::find(&file, MARKER).unwrap() + MARKER.len();
        file[data] ^= 1;
        assert_error!(decode(&file), Corrupt, "MD5");
    }
}

#[test]
fn a_file_cut_before_its_last_data_byte_says_so_and_one_cut_later_reads() {
    for (file, data_end) in [(file(), data_range(&file()).end), base64_file()] {
        for len in 0..=file.len() {
            match decode(&file[..len]) {
                Ok(read) => assert!(len >= data_end && read == pixels().into(), "{len} bytes"),
                Err(error @ (Error::Truncated(_) | Error::NoImage)) if len < data_end => {
                    assert!(
                        error.to_string().contains("cut short"),
                        "{len} bytes: {error}"
                    );
                }
                Err(error) => panic!("{len} bytes, with data up to {data_end}: {error:?}"),
            }
        }
    }
}

#[test]
fn a_cut_in_a_later_array_is_an_error_too() {
    let both = [file(), file()].concat();
    assert_eq!(Cbf::from_bytes(&both).unwrap().array_count(), 2);
    let boundary = memchr::memmem::find(&file(), b"--CIF").unwrap();
    for len in boundary + 1..data_range(&file()).end {
        assert_error!(
            Cbf::from_bytes(&both[..file().len() + len]),
            Truncated,
            "cut short"
        );
    }
}

#[test]
fn data_that_spells_a_boundary_is_data() {
    let data = b"\n--CIF-BINARY-FORMAT-SECTION----\n;\n;\n--CIF-BINARY-FORMAT-SECTION--\n";
    let fields = format!(
        "X-Binary-Element-Type: unsigned 8-bit integer\nX-Binary-Number-of-Elements: {}",
        data.len()
    );
    let file = plain_file("_array_data.data", &fields, data);
    assert_eq!(decode(&file).unwrap(), ndarray::arr1(data).into());
}

#[test]
fn a_wrong_md5_is_an_error_unless_the_check_is_off() {
    // The larger file is hashed on another thread.
    for shape in [(6, 7), (600, 700)] {
        let mut file = pilatus_file(&frame(shape, 0));
        let first = data_range(&file).start;
        file[first] += 1;
        assert_error!(decode(&file), Corrupt, "MD5");
        let unchecked = Cbf::from_bytes(&file).unwrap().check_md5(false);
        let read = unchecked.array(0).unwrap().read(&cpu()).unwrap();
        assert_eq!(read, (frame(shape, 0) + 1).into());
    }
}

/// Threads share such a file, and hash its start before its end has been read.
#[test]
fn a_large_file_on_disk_reads_whole_or_gives_its_error() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("large.cbf");
    let read = |bytes: &[u8]| {
        std::fs::write(&path, bytes).unwrap();
        cbf::read(&cpu(), &path).map(|image| image.data)
    };
    let large = frame((1700, 1900), 0);
    let bytes = pilatus_file(&large);
    assert!(read(&bytes).unwrap() == large.into());
    assert!(
        Cbf::open(&path)
            .unwrap()
            .array(0)
            .unwrap()
            .read(&cpu())
            .unwrap()
            == decode(&bytes).unwrap()
    );
    assert_error!(read(&bytes[..3 << 20]), Truncated, "cut short");
    for at in [data_range(&bytes).start, 3 << 20] {
        let mut damaged = bytes.clone();
        damaged[at] ^= 1;
        assert_error!(read(&damaged), Corrupt, "MD5");
    }

    // The first array may end within that start, begin after it, or be text.
    let comments = "# a comment\r\n".repeat(200_000).into_bytes();
    for parts in [
        [&file(), &bytes],
        [&comments, &file()],
        [&base64_file().0, &bytes],
    ] {
        assert_eq!(
            read(&parts.map(Vec::as_slice).concat()).unwrap(),
            pixels().into()
        );
    }
}

#[test]
fn a_shape_that_the_bytes_cannot_fill_is_corrupt() {
    let read = |fields: &str, rows: u64, data: &[u8]| {
        let shape = format!(
            "X-Binary-Size-Fastest-Dimension: {rows}\nX-Binary-Size-Second-Dimension: {rows}"
        );
        decode(&plain_file(
            "_array_data.data",
            &format!("{fields}\n{shape}"),
            data,
        ))
    };
    assert_error!(
        read(BYTE_OFFSET_I32, 1 << 20, &[1; 4]),
        Corrupt,
        "1099511627776 pixels, but 4"
    );
    assert_error!(
        read(BYTE_OFFSET_I32, 1 << 40, &[1; 4]),
        Corrupt,
        "cannot hold"
    );
    assert_error!(read(BYTE_OFFSET_I32, 0, &[]), Corrupt, "0 pixels");
    assert_error!(read(BYTE_OFFSET_I32, 2, &[1; 5]), Corrupt, "5");
    assert_error!(
        read(BYTE_OFFSET_I32, 2, &[1, 1, 1, 0x80]),
        Corrupt,
        "4 pixels"
    );
    assert_error!(read("X-Binary-ID: 1", 2, &[1; 15]), Corrupt, "15 bytes");
    assert_error!(
        read("X-Binary-Number-of-Elements: 5", 2, &[1; 16]),
        Corrupt,
        "Elements is 5"
    );
    assert_error!(
        read("X-Binary-Number-of-Elements: -4", 2, &[1; 16]),
        Corrupt,
        "\"-4\""
    );
}

#[test]
fn each_kind_of_unreadable_file_has_its_own_error() {
    let with = |old, new| decode(&edited(&file(), |text| text.replace(old, new)));
    assert_error!(
        with("BYTE_OFFSET", "PACKED_V2"),
        UnsupportedCompression,
        "x-CBF_PACKED_V2"
    );
    assert_error!(
        with(": BINARY", ": X-BASE16"),
        UnsupportedCompression,
        "X-BASE16"
    );
    assert_error!(
        with("32-bit integer", "32-bit complex IEEE"),
        Invalid,
        "complex"
    );
    assert_error!(
        with("X-Binary-Size:", "X-Other:"),
        Corrupt,
        "no X-Binary-Size"
    );
    assert_error!(
        decode(String::from_utf8_lossy(&file()).as_bytes()),
        Corrupt,
        "saved as text"
    );
    assert_error!(decode(b"\x89PNG\r\n"), Corrupt, "not a CBF file");
    assert_error!(
        Cbf::from_bytes(&file()).unwrap().array(1),
        Invalid,
        "no array 1"
    );
    assert!(matches!(
        decode(b"data_a\n_diffrn.id 1\n"),
        Err(Error::NoImage)
    ));
    assert!(matches!(
        cbf::read(&cpu(), "missing.cbf"),
        Err(Error::Io { .. })
    ));
}

#[test]
fn uncompressed_arrays_take_their_shapes_from_the_loop_and_may_be_big_endian() {
    let text = "loop_ _array_structure_list.array_id _array_structure_list.precedence _array_structure_list.dimension
        a 2 1   a 1 2   b 1 1   b 2 2
        loop_ _array_data.array_id _array_data.data b";
    let big =
        "X-Binary-Element-Type: signed 16-bit integer\nX-Binary-Element-Byte-Order: BIG_ENDIAN";
    let real = "X-Binary-Element-Type: \"signed 32-bit real IEEE\"";
    let floats = [0.5f32.to_le_bytes(), 2f32.to_le_bytes()].concat();
    let both = [
        plain_file(text, big, &[1, 0, 0xff, 0xfe]),
        plain_file("a", real, &floats),
    ]
    .concat();
    let file = Cbf::from_bytes(&both).unwrap();
    let read = |index| file.array(index).unwrap().read(&cpu()).unwrap();
    assert_eq!(read(0), array![[256i16], [-2]].into());
    assert_eq!(read(1), array![[0.5f32, 2.0]].into());

    let mut output = Array2::<f32>::zeros((1, 2));
    file.array(1)
        .unwrap()
        .decode_into(&cpu(), &mut output)
        .unwrap();
    assert_eq!(output, array![[0.5, 2.0]]);
}

#[test]
fn decoding_into_an_array_needs_its_type_and_shape() {
    let bytes = file();
    let file = Cbf::from_bytes(&bytes).unwrap();
    let array = file.array(0).unwrap();
    let mut output = Array2::<i32>::zeros((7, 6));
    assert_error!(
        array.decode_into(&cpu(), &mut output),
        Invalid,
        "shape [7, 6]"
    );
    assert_error!(array.decode::<u32>(&cpu()), Invalid, "holds i32, not u32");
    array
        .decode_into(&cpu(), &mut output.view_mut().reversed_axes())
        .unwrap();
    assert_eq!(output.t(), pixels());
}

#[test]
fn damaged_gzip_is_cut_or_corrupt() {
    let mut packed = gzip(&file());
    assert_eq!(decode(&packed).unwrap(), pixels().into());
    for len in 2..packed.len() {
        assert_error!(decode(&packed[..len]), Truncated, "cut short");
    }
    *packed.last_mut().unwrap() ^= 1;
    assert_error!(decode(&packed), Corrupt, "does not decompress");
}

#[test]
fn decompression_stops_at_its_limit() {
    let bomb = gzip(&vec![0; 1 << 20]).repeat((MAX_DECOMPRESSED_BYTES >> 20) + 1);
    assert_error!(decode(&bomb), Invalid, "limit of 536870912 bytes");
}

/// The streams are those that CBFlib 0.9.6 writes for these values.
#[test]
fn floats_are_compressed_as_their_bits() {
    let read = |bits: u32, data: &[u8]| {
        let fields = format!(
            "conversions=x-CBF_BYTE_OFFSET\nX-Binary-Element-Type: signed {bits}-bit real IEEE\n\
             X-Binary-Number-of-Elements: 3"
        );
        decode(&plain_file("", &fields, data)).unwrap()
    };
    let narrow = b"\0\x80\0\x80\0\0\xc0\x3f\x80\0\x80\0\0\x50\x80";
    assert_eq!(read(32, narrow), ndarray::array![0f32, 1.5, -2.25].into());
    let wide =
        b"\0\x80\0\x80\0\0\0\x80\0\0\0\0\0\0\xf8\x3f\x80\0\x80\0\0\0\x80\0\0\0\0\0\0\x0a\x80";
    assert_eq!(read(64, wide), ndarray::array![0f64, 1.5, -2.25].into());
}
