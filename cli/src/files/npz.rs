//! The CSR files of `scipy.sparse.save_npz`: a zip archive of `.npy` files.

use std::io::{self, Cursor, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use isokern::ndarray::Array1;
use isokern::{AnyArray, Conversion, ElementType};
use npyz::{DType, TypeChar};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::array::converted;
use super::{Output, load, name, npy};

/// Deflate's fastest level that still builds its own codes, which sparse data needs.
const COMPRESSION_LEVEL: i64 = 2;

/// A matrix as the file has it, unchecked.
pub struct Matrix {
    pub shape: (usize, usize),
    pub row_pointers: AnyArray,
    pub columns: AnyArray,
    pub values: AnyArray,
    /// Whether the values, which are then `u8`, stand for booleans.
    pub boolean: bool,
}

type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

pub fn read(path: &Path) -> Result<Matrix> {
    load(path)
        .and_then(|(_, file)| read_archive(&file))
        .with_context(|| name(path))
}

fn read_archive(file: &[u8]) -> Result<Matrix> {
    let archive = &mut ZipArchive::new(Cursor::new(file)).context("not a complete .npz file")?;
    let format = member(archive, "format", read_text)?;
    ensure!(
        format == "csr",
        "the matrix is in {} format, and only CSR is read: save `matrix.tocsr()`",
        format.to_uppercase()
    );
    let shape = member(archive, "shape", read_indices)?;
    let shape = converted(shape.view(), ElementType::I64, Conversion::Exact)?;
    let shape: Vec<i64> = shape.view().typed()?.iter().copied().collect();
    let shape = match shape[..] {
        [rows, columns] if rows >= 0 && columns >= 0 => (rows.try_into()?, columns.try_into()?),
        ref other => bail!("{other:?} is not the shape of a 2-D matrix"),
    };
    Ok(Matrix {
        shape,
        row_pointers: member(archive, "indptr", read_indices)?,
        columns: member(archive, "indices", read_indices)?,
        values: member(archive, "data", read_vector)?,
        boolean: is_boolean(archive)?,
    })
}

fn is_boolean(archive: &mut Archive) -> Result<bool> {
    let dtype = npy::read_header(&mut archive.by_name("data.npy")?)?.dtype();
    Ok(matches!(dtype, DType::Plain(plain) if plain.type_char() == TypeChar::Bool))
}

fn member<T>(archive: &mut Archive, key: &str, read: fn(&mut dyn Read) -> Result<T>) -> Result<T> {
    let index = archive
        .index_for_name(&format!("{key}.npy"))
        .with_context(|| {
            format!("not a matrix from scipy.sparse.save_npz: it has no `{key}` array")
        })?;
    let mut read_all = || -> Result<T> {
        let mut file = archive.by_index(index)?;
        let content = read(&mut file)?;
        // The checksum is compared only at the end of a member.
        io::copy(&mut file, &mut io::sink())?;
        Ok(content)
    };
    read_all().with_context(|| format!("in `{key}`"))
}

/// Reads a string of bytes, as SciPy writes it, or of characters, as `numpy.savez` does.
fn read_text(file: &mut dyn Read) -> Result<String> {
    /// Enough for a name of four bytes a character.
    const MOST_BYTES: usize = 64;

    let dtype = npy::read_header(file)?.dtype();
    let is_text = matches!(&dtype, DType::Plain(plain) if matches!(plain.type_char(), TypeChar::ByteStr | TypeChar::UnicodeStr));
    let Some(len) = dtype
        .num_bytes()
        .filter(|&len| is_text && len <= MOST_BYTES)
    else {
        bail!("the dtype {} is not that of a short name", dtype.descr());
    };
    let mut bytes = vec![0; len];
    file.read_exact(&mut bytes)?;
    bytes.retain(|&byte| byte != 0);
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn read_vector(file: &mut dyn Read) -> Result<AnyArray> {
    let array = npy::read(file)?;
    ensure!(
        array.shape().len() == 1,
        "the shape {:?} is not 1-D",
        array.shape()
    );
    Ok(array)
}

fn read_indices(file: &mut dyn Read) -> Result<AnyArray> {
    let indices = read_vector(file)?;
    let element = indices.element();
    ensure!(
        !element.is_float() && element.size() >= 4,
        "indices must be 32- or 64-bit integers, not {element}"
    );
    Ok(indices)
}

/// Writes a `csr_array`, and returns the type of its values: SciPy has no `f16`, so that widens.
pub fn write(output: &Output, matrix: Matrix, compressed: bool) -> Result<ElementType> {
    let values = match matrix.values {
        AnyArray::F16(values) => values.mapv(f32::from).into(),
        values => values,
    };
    let shape = Array1::from(vec![matrix.shape.0 as i64, matrix.shape.1 as i64]).into();
    let options = if compressed {
        SimpleFileOptions::default().compression_level(Some(COMPRESSION_LEVEL))
    } else {
        SimpleFileOptions::default().compression_method(CompressionMethod::Stored)
    };
    let options = options.large_file(true);
    let arrays = [
        ("indices", &matrix.columns),
        ("indptr", &matrix.row_pointers),
        ("shape", &shape),
        ("data", &values),
    ];
    // In memory, since the writer prints a complaint of its own if its file fails.
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (key, array) in arrays {
        archive.start_file(format!("{key}.npy"), options)?;
        npy::write(&mut archive, array)?;
    }
    for (key, dtype, bytes) in [("format", "|S3", &b"csr"[..]), ("_is_array", "|b1", &[1])] {
        archive.start_file(format!("{key}.npy"), options)?;
        npy::write_raw(&mut archive, dtype, &[], bytes)?;
    }
    let bytes = archive.finish()?.into_inner();
    output.write_with(&mut |file| Ok(file.write_all(&bytes)?))?;
    Ok(values.element())
}
