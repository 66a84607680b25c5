//! An array that came from a file.

use anyhow::{Context, Result};
use bytemuck::cast_slice_mut;
use isokern::cbf::Header;
use isokern::ndarray::{ArrayD, IxDyn, ShapeBuilder};
use isokern::{
    AnyArray, AnySource, AnyView, Conversion, Converted, ElementType, with_array, with_element,
};

use super::bytes::Bytes;

/// What a file holds.
pub struct Loaded {
    /// The first array, in the file's own element type.
    pub array: Array,
    /// What a detector wrote, if anything. It gives the valid pixels.
    pub header: Header,
    /// Whether the last axis is RGB or RGBA.
    pub colour: bool,
}

impl Loaded {
    pub fn grey(array: Array, header: Header) -> Self {
        Self {
            array,
            header,
            colour: false,
        }
    }
}

/// Elements of any type and strides.
pub enum Array {
    Owned(AnyArray),
    /// Still among the bytes of their file, from an offset on.
    InFile(Bytes, usize, Layout),
}

/// How elements lie one after another.
pub struct Layout {
    pub element: ElementType,
    pub shape: Vec<usize>,
    pub column_major: bool,
}

impl Layout {
    pub fn row_major(element: ElementType, shape: &[usize]) -> Self {
        Self {
            element,
            shape: shape.to_vec(),
            column_major: false,
        }
    }

    /// The size of all the elements.
    pub fn bytes(&self) -> Result<usize> {
        (self.shape.iter())
            .try_fold(self.element.size(), |bytes, &len| bytes.checked_mul(len))
            .with_context(|| format!("the shape {:?} overflows the address space", self.shape))
    }

    /// Makes an array, and passes its bytes to `fill`.
    pub fn filled(&self, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<AnyArray> {
        let (len, shape) = (self.bytes()? / self.element.size(), IxDyn(&self.shape));
        let shape = shape.set_f(self.column_major);
        let mut array: AnyArray = with_element!(self.element, T => {
            ArrayD::from_shape_vec(shape, isokern::zeroed::<T>(len)?)?.into()
        });
        fill(with_array!(&mut array, array => {
            cast_slice_mut(array.as_slice_memory_order_mut().unwrap_or_default())
        }))?;
        Ok(array)
    }
}

impl Array {
    /// The array as a call's input.
    pub fn source(&self) -> AnySource<'_> {
        self.any().into()
    }

    pub fn any(&self) -> AnyView<'_> {
        const WHOLE: &str = "the file was checked to be whole and aligned";
        match self {
            Self::Owned(array) => array.view(),
            Self::InFile(bytes, offset, layout) => {
                let bytes = &bytes[*offset..][..layout.bytes().expect(WHOLE)];
                // Column-major is row-major with the axes reversed, and then put back.
                let mut axes: Vec<_> = (0..layout.shape.len()).collect();
                if layout.column_major {
                    axes.reverse();
                }
                let shape: Vec<_> = axes.iter().map(|&axis| layout.shape[axis]).collect();
                let view = AnyView::from_bytes(layout.element, &shape, bytes).expect(WHOLE);
                view.permuted_axes(&axes)
            }
        }
    }

    pub fn element(&self) -> ElementType {
        self.any().element()
    }

    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Owned(array) => array.shape(),
            Self::InFile(.., layout) => &layout.shape,
        }
    }

    pub fn into_owned(self) -> Result<AnyArray> {
        match self {
            Self::Owned(array) => Ok(array),
            _ => copy(self.any()),
        }
    }
}

/// A row-major copy.
pub fn copy(view: AnyView<'_>) -> Result<AnyArray> {
    Ok(isokern::cpu().upload_any(view.into())?.into_array()?)
}

/// A copy with another element type.
pub fn converted(
    view: AnyView<'_>,
    element: ElementType,
    conversion: Conversion,
) -> Result<AnyArray> {
    match isokern::cpu().convert(view.clone().into(), element, conversion)? {
        Converted::Owned(buffer) => Ok(buffer.into_array()?),
        Converted::Borrowed(_) => copy(view),
    }
}

/// Lends the bytes of an array in row-major order, copied only if they are not.
pub fn with_bytes<R>(view: AnyView<'_>, borrow: impl FnOnce(&[u8]) -> Result<R>) -> Result<R> {
    match view.as_bytes() {
        Some(bytes) => borrow(bytes),
        None => borrow(copy(view)?.view().as_bytes().expect("a copy is row-major")),
    }
}
