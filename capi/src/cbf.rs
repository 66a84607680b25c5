//! CBF files.

use std::collections::HashMap;
use std::ffi::{CString, c_char};
use std::sync::{Mutex, PoisonError};

use isokern::cbf::{self, Header, WriteOptions};

use crate::argument::{Growable, List, Options, Out, Text, required};
use crate::device::{Device, free, on};
use crate::number::Number;
use crate::status::{Status, c_string, call, ensure};
use crate::tensor::{Buffer, Dtype, ISOKERN_MAX_NDIM, Tensor, input, produce};

/// A CBF file in memory, with its arrays located but not decoded.
pub struct Cbf {
    file: cbf::Cbf<'static>,
    text: CString,
    /// The values that were asked for, by tag, which must last as long as the file.
    values: Mutex<HashMap<String, Option<CString>>>,
}

impl Cbf {
    fn new(file: cbf::Cbf<'static>, check_md5: bool) -> Self {
        Self {
            text: c_string(&file.header().text()),
            file: file.check_md5(check_md5),
            values: Mutex::default(),
        }
    }
}

/// What one array of a CBF file is.
#[repr(C)]
pub struct CbfArray {
    pub dtype: Dtype,
    pub ndim: i32,
    pub shape: [i64; ISOKERN_MAX_NDIM],
    /// The least value that is a measurement, if the header gives one.
    pub min_valid: Number,
    /// Likewise the greatest.
    pub max_valid: Number,
    /// A value inside that range that is declared to be no measurement.
    pub no_data: Number,
}

/// The Pilatus keys of a header, in metres, seconds, angstroms, pixels and degrees, or else NaN.
#[repr(C)]
pub struct Pilatus {
    pub pixel_size: [f64; 2],
    pub exposure_time: f64,
    pub exposure_period: f64,
    pub count_cutoff: f64,
    pub wavelength: f64,
    pub detector_distance: f64,
    pub beam_xy: [f64; 2],
    pub flux: f64,
    pub start_angle: f64,
    pub angle_increment: f64,
    pub detector_2theta: f64,
    pub alpha: f64,
    pub kappa: f64,
    pub phi: f64,
    pub chi: f64,
    pub omega: f64,
}

/// The options of `isokern_cbf_write`.
#[repr(C)]
pub struct CbfWriteOptions {
    pub size: usize,
    /// The CIF text to keep, such as `isokern_cbf_header` gives.
    pub header: Text,
    /// In place of `header`, a detector's free text, such as "# Detector: PILATUS 6M".
    pub contents: Text,
    /// "specification" or "cbflib". Without one, 32-bit neighbours that differ by 2^31 are an error.
    pub dialect: Text,
}

// SAFETY: the fields are numbers and pointers.
unsafe impl Growable for CbfWriteOptions {}

/// Reads a file, which may be packed with gzip or bzip2. On Windows, `path` is UTF-8.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_cbf_open(path: Text, check_md5: bool, cbf: Out<*mut Cbf>) -> Status {
    call(|| {
        cbf.give("cbf", || {
            Ok(Cbf::new(cbf::Cbf::open(path.path()?)?, check_md5))
        })
    })
}

/// Like `isokern_cbf_open`, with a copy of a file that is in memory.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_cbf_from_bytes(
    bytes: List<u8>,
    size: usize,
    check_md5: bool,
    cbf: Out<*mut Cbf>,
) -> Status {
    let parse = || cbf::Cbf::from_bytes(bytes.get(size, "bytes")?)?.into_owned();
    call(|| cbf.give("cbf", || Ok(Cbf::new(parse()?, check_md5))))
}

/// The number of arrays, which may be 0.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_cbf_array_count(cbf: Option<&Cbf>) -> usize {
    cbf.map_or(0, |cbf| cbf.file.array_count())
}

/// Describes the array at `index`, counted from 0.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_cbf_describe(
    cbf: Option<&Cbf>,
    index: usize,
    array: Out<CbfArray>,
) -> Status {
    call(|| {
        array.set("array", || {
            let file = &required(cbf, "cbf")?.file;
            let array = file.array(index)?;
            let (ndim, valid) = (
                array.shape().len(),
                file.header().valid_for(array.element()),
            );
            ensure!(ndim <= ISOKERN_MAX_NDIM, "the array has {ndim} axes");
            Ok(CbfArray {
                dtype: Dtype::of(array.element()),
                ndim: ndim as i32,
                shape: std::array::from_fn(|axis| {
                    array.shape().get(axis).map_or(0, |&len| len as i64)
                }),
                min_valid: Number::of(valid.min),
                max_valid: Number::of(valid.max),
                no_data: Number::of(valid.no_data),
            })
        })
    })
}

/// Decodes the array at `index`, in its own type.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_cbf_read(
    device: Option<&Device>,
    cbf: Option<&Cbf>,
    index: usize,
    out: Option<&Tensor>,
    result: Out<*mut Buffer>,
) -> Status {
    call(|| {
        produce(out, result, &[], |out| {
            (required(cbf, "cbf")?.file.array(index)?).decode_any(on(device)?, out)
        })
    })
}

/// All the CIF text, which lasts as long as the file.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_cbf_header(cbf: Option<&Cbf>) -> *const c_char {
    cbf.map_or(c"".as_ptr(), |cbf| cbf.text.as_ptr())
}

/// The first value of a tag such as "_axis.id", which lasts as long as the file, or else null.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_cbf_value(
    cbf: Option<&Cbf>,
    tag: Text,
    value: Out<*const c_char>,
) -> Status {
    call(|| {
        value.set("value", || {
            let (cbf, tag) = (required(cbf, "cbf")?, required(tag.get()?, "tag")?);
            let mut values = cbf.values.lock().unwrap_or_else(PoisonError::into_inner);
            let find = || cbf.file.header().get(tag).map(|value| c_string(&value));
            let value = values.entry(tag.to_owned()).or_insert_with(find);
            Ok(value
                .as_ref()
                .map_or(std::ptr::null(), |value| value.as_ptr()))
        })
    })
}

/// The values of the header's Pilatus keys.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_cbf_pilatus(cbf: Option<&Cbf>, pilatus: Out<Pilatus>) -> Status {
    call(|| {
        pilatus.set("pilatus", || {
            let keys = required(cbf, "cbf")?.file.header().pilatus();
            macro_rules! copy {
                ($($key:ident)*) => {
                    Pilatus {
                        pixel_size: keys.pixel_size.unwrap_or([f64::NAN; 2]),
                        beam_xy: keys.beam_xy.unwrap_or([f64::NAN; 2]),
                        $($key: keys.$key.unwrap_or(f64::NAN)),*
                    }
                };
            }
            Ok(
                copy!(exposure_time exposure_period count_cutoff wavelength detector_distance flux
                start_angle angle_increment detector_2theta alpha kappa phi chi omega),
            )
        })
    })
}

/// Frees a file.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_cbf_free(cbf: Option<Box<Cbf>>) {
    free(cbf);
}

/// Writes integers of 1 to 3 dimensions. The file appears whole or not at all, and is packed if its
/// name ends in .gz or .bz2.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_cbf_write(
    device: Option<&Device>,
    path: Text,
    pixels: Option<&Tensor>,
    options: Options<CbfWriteOptions>,
) -> Status {
    call(|| {
        let given = options.get()?;
        let (text, contents) = (given.header.get()?, given.contents.get()?);
        ensure!(
            text.and(contents).is_none(),
            "give `header` or `contents`, not both"
        );
        let header = match contents {
            Some(contents) => Header::from_contents(contents)?,
            None => Header::from_bytes(text.unwrap_or_default()),
        };
        let options = WriteOptions::default()
            .header(header)
            .dialect(given.dialect.parse()?);
        cbf::write_any(
            on(device)?,
            path.path()?,
            input(pixels, "pixels")?,
            &options,
        )
    })
}
