//! CBF files.

use std::borrow::Cow;
use std::path::PathBuf;

use isokern::ElementType;
use isokern::cbf::{self, Cbf, WriteOptions};
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyType};

use crate::Device;
use crate::array::Array;

use crate::convert::{Count, Scalar, detached, exception, named, plain, record};
use crate::output::Destination;

/// The CIF text of a CBF file. Index it by tag, in any letter case: `header["_axis.id"]`.
#[pyclass(frozen, mapping, module = "isokern")]
pub struct Header(cbf::Header);

#[pymethods]
impl Header {
    #[new]
    #[pyo3(signature = (text, element = None))]
    fn new(text: &[u8], element: Option<&str>) -> Self {
        let is_named = |each: &ElementType| Some(each.name()) == element;
        let element = ElementType::ALL.into_iter().find(is_named);
        Self(cbf::Header::from_bytes(text).with_element(element))
    }

    /// The whole text.
    #[getter]
    fn text(&self) -> Cow<'_, str> {
        self.0.text()
    }

    /// The detector's free text, `_array_data.header_contents`, or `None`.
    #[getter]
    fn contents(&self) -> Option<Cow<'_, str>> {
        self.0.contents()
    }

    /// The Pilatus keys as values, such as `"wavelength"`. One that is absent is `None`.
    #[getter]
    fn pilatus<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        plain(py, &self.0.pilatus())
    }

    /// 0 on a Pilatus or an Eiger, whose negative pixels are gaps, and otherwise `None`.
    #[getter]
    fn min_valid(&self) -> Option<i64> {
        self.0.min_valid()
    }

    /// One less than the type's largest value on an unsigned Eiger, which marks gaps with that.
    #[getter]
    fn max_valid(&self) -> Option<u64> {
        self.0.max_valid()
    }

    /// A value that the file declares as undefined, unless the valid range already leaves it out.
    #[getter]
    fn no_data(&self) -> Option<Scalar> {
        self.0.no_data().map(Scalar)
    }

    /// Every tag and value, in the file's order. A loop repeats its tags for each row.
    fn items(&self) -> Vec<(Cow<'_, str>, Cow<'_, str>)> {
        self.0.items().collect()
    }

    /// The first value of a tag, or `None`.
    fn get(&self, tag: &str) -> Option<Cow<'_, str>> {
        self.0.get(tag)
    }

    fn __getitem__(&self, tag: &str) -> PyResult<Cow<'_, str>> {
        self.get(tag)
            .ok_or_else(|| PyKeyError::new_err(tag.to_owned()))
    }

    fn __contains__(&self, tag: &str) -> bool {
        self.get(tag).is_some()
    }

    fn __str__(&self) -> Cow<'_, str> {
        self.text()
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> (
        Bound<'py, PyType>,
        (Bound<'py, PyBytes>, Option<&'static str>),
    ) {
        let text = PyBytes::new(py, self.0.as_bytes());
        let element = self.0.element().map(ElementType::name);
        (py.get_type::<Self>(), (text, element))
    }
}

#[derive(FromPyObject)]
enum HeaderOrContents {
    #[pyo3(annotation = "Header")]
    Header(Py<Header>),
    #[pyo3(annotation = "str")]
    Contents(String),
}

#[pymethods]
impl Device {
    /// Reads one array of a CBF file, which may be `.gz` or `.bz2`, and its header.
    ///
    /// A file that is cut, corrupt or has no image is a `ValueError`. Pass a `Buffer` as `out` to
    /// keep the pixels on the device.
    #[pyo3(signature = (path, *, array = Count(0), check_md5 = true, out = None), text_signature = "($self, path, *, array=0, check_md5=True, out=None)")]
    fn read_cbf<'py>(
        &self,
        py: Python<'py>,
        path: PathBuf,
        array: Count,
        check_md5: bool,
        out: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let out = Destination::new(py, out, &[])?;
        let device = self.on(py, &[&out])?;
        let file = detached(py, || Cbf::open(path))?.check_md5(check_md5);
        let section = file.array(array.0).map_err(exception)?;
        let data = out.run(|out| section.decode_any(&device, out))?;
        let header = file.header().clone().with_element(section.element());
        record!(py, "Image", (data, Header(header)))
    }

    /// Reads only the header of a CBF file.
    fn read_cbf_header(&self, py: Python<'_>, path: PathBuf) -> PyResult<Header> {
        detached(py, || cbf::read_header(path)).map(Header)
    }

    /// Writes integers as a byte-offset CBF file with its MD5, replacing `path` atomically.
    ///
    /// `header` is a `Header` to keep, or the detector's free text. `dialect` is needed only if
    /// two 32-bit neighbours differ by 2**31, which is a `ValueError` without it.
    #[pyo3(signature = (path, a, header = None, *, dialect = None))]
    fn write_cbf(
        &self,
        py: Python<'_>,
        path: PathBuf,
        a: Array<'_>,
        header: Option<HeaderOrContents>,
        dialect: Option<&str>,
    ) -> PyResult<()> {
        let device = self.on(py, &[&a])?;
        let header = match header {
            Some(HeaderOrContents::Header(header)) => header.get().0.clone(),
            Some(HeaderOrContents::Contents(text)) => {
                cbf::Header::from_contents(&text).map_err(exception)?
            }
            None => cbf::Header::default(),
        };
        let options = WriteOptions::default()
            .header(header)
            .dialect(dialect.map(named).transpose()?);
        let a = a.any()?;
        detached(py, || cbf::write_any(&device, &path, a, &options))
    }
}
