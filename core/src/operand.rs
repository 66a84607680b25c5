//! Arrays as a backend sees them: rows of items whose type is a run-time tag.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use bytemuck::Pod;
use ndarray::{ArrayView2, ArrayViewMut2, Axis, Ix2, ShapeBuilder, StrideShape};

use crate::shape::rows_and_columns;
use crate::{Allocation, ElementType, Error, Result};

/// An array that a job reads.
///
/// It always has two dimensions: a 1-D array is one row, and the leading axes of a larger one are
/// merged. In host memory, each row is a slice and rows lie any distance apart. In a device's
/// [`Memory`](crate::Memory), the rows follow each other from the start of an [`Allocation`].
#[derive(Clone, Copy, Debug)]
pub struct Input<'a> {
    layout: Layout,
    place: Location<&'a Allocation>,
    borrow: PhantomData<&'a [u8]>,
}

/// An array that a job fills, laid out like an [`Input`]. It starts with arbitrary values.
#[derive(Debug)]
pub struct Output<'a> {
    layout: Layout,
    place: Location<&'a mut Allocation>,
    borrow: PhantomData<&'a mut [u8]>,
}

#[derive(Clone, Copy, Debug)]
struct Layout {
    element: ElementType,
    item_size: usize,
    rows: usize,
    columns: usize,
}

#[derive(Clone, Copy, Debug)]
enum Location<A> {
    Host(HostRows),
    Device(A),
}

/// Where the rows of an array that the operand borrows are.
#[derive(Clone, Copy, Debug)]
struct HostRows {
    first: *mut u8,
    /// In items; negative for a flipped view and zero for a broadcast one.
    stride: isize,
}

// SAFETY: the pointer stands for the borrow that its operand's lifetime names, of items that are
// `Send + Sync`.
unsafe impl Send for HostRows {}
// SAFETY: as above; a shared `Output` gives no access to its memory.
unsafe impl Sync for HostRows {}

impl Layout {
    fn of((element, item_size): (ElementType, usize), shape: &[usize]) -> Self {
        let (rows, columns) = rows_and_columns(shape);
        Self {
            element,
            item_size,
            rows,
            columns,
        }
    }
}

impl HostRows {
    /// Describes an array whose rows are slices an equal distance apart.
    fn of_view(first: *mut u8, shape: &[usize], strides: &[isize]) -> Option<Self> {
        let (rows, columns) = rows_and_columns(shape);
        let packed = Self {
            first,
            stride: columns as isize,
        };
        if rows == 0 || columns == 0 {
            return Some(packed);
        }
        let mut axes = shape.iter().zip(strides).rev();
        if axes
            .next()
            .is_some_and(|(&len, &stride)| len > 1 && stride != 1)
        {
            return None;
        }
        let mut axes = axes.filter(|(len, _)| **len > 1);
        let Some((&len, &stride)) = axes.next() else {
            return Some(packed);
        };
        axes.try_fold(len, |merged, (&len, &outer)| {
            (stride.checked_mul(merged as isize) == Some(outer)).then_some(merged * len)
        })?;
        Some(Self { stride, ..packed })
    }

    /// The lowest row and the non-negative strides from which ndarray builds a view.
    fn raw_parts<T>(self, layout: Layout) -> Result<(StrideShape<Ix2>, *mut T)> {
        let Layout {
            element,
            item_size,
            rows,
            columns,
        } = layout;
        let first = self.first.cast::<T>();
        if size_of::<T>() != item_size || !first.is_aligned() {
            let asked = std::any::type_name::<T>();
            return Err(Error::Invalid(format!(
                "the backend took an array of {element} for {asked}"
            )));
        }
        if rows == 0 || columns == 0 {
            return Ok(((rows, columns).into(), first));
        }
        let lowest = first.wrapping_offset(self.stride.min(0) * (rows as isize - 1));
        Ok((
            (rows, columns).strides((self.stride.unsigned_abs(), 1)),
            lowest,
        ))
    }
}

pub(crate) fn misplaced(place: &str) -> Error {
    Error::Invalid(format!(
        "the backend looked for an array in {place} memory, but it is not there"
    ))
}

macro_rules! layout_accessors {
    ($($operand:ident)*) => {$(
        impl $operand<'_> {
            /// The type of the numbers.
            pub fn element(&self) -> ElementType {
                self.layout.element
            }

            /// The size of an item in bytes: the element's size, unless items are vectors.
            pub fn item_size(&self) -> usize {
                self.layout.item_size
            }

            /// The numbers of rows and of columns.
            pub fn shape(&self) -> (usize, usize) {
                (self.layout.rows, self.layout.columns)
            }

            /// The number of items.
            pub fn len(&self) -> usize {
                self.layout.rows * self.layout.columns
            }

            /// Whether there are no items. An empty operand has no allocation.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }
        }
    )*};
}

layout_accessors!(Input Output);

impl<'a> Input<'a> {
    /// Describes items on the host, or gives `None` if their rows are not slices an equal distance
    /// apart. An item is an element type and a size in bytes, and the strides count items.
    ///
    /// # Safety
    ///
    /// The items must be borrowed for `'a`.
    pub(crate) unsafe fn on_host(
        item: (ElementType, usize),
        first: *mut u8,
        shape: &[usize],
        strides: &[isize],
    ) -> Option<Self> {
        Some(Self {
            layout: Layout::of(item, shape),
            place: Location::Host(HostRows::of_view(first, shape, strides)?),
            borrow: PhantomData,
        })
    }

    pub(crate) fn on_device(
        item: (ElementType, usize),
        allocation: &'a Allocation,
        shape: &[usize],
    ) -> Self {
        Self {
            layout: Layout::of(item, shape),
            place: Location::Device(allocation),
            borrow: PhantomData,
        }
    }

    /// The rows, for a backend that computes on host memory. [`Rows`] gives each as a slice.
    ///
    /// `T` may be any type of the item's size, so that one kernel can serve `i32`, `u32` and `f32`.
    pub fn host<T: Pod>(&self) -> Result<ArrayView2<'a, T>> {
        let Location::Host(rows) = self.place else {
            return Err(misplaced("host"));
        };
        let (shape, lowest) = rows.raw_parts::<T>(self.layout)?;
        // SAFETY: these are the items that were borrowed for 'a. `T` has their size, is aligned,
        // and is valid for any bits.
        let mut view = unsafe { ArrayView2::from_shape_ptr(shape, lowest) };
        if rows.stride < 0 {
            view.invert_axis(Axis(0));
        }
        Ok(view)
    }

    /// The handle that the backend's [`Memory`](crate::Memory) put in the allocation.
    pub fn allocation<H: 'static>(&self) -> Result<&'a H> {
        match self.place {
            Location::Device(allocation) => allocation.get(),
            Location::Host(_) => Err(misplaced("device")),
        }
    }
}

impl<'a> Output<'a> {
    /// Describes items on the host, or gives `None` if their rows are not slices an equal distance
    /// apart. An item is an element type and a size in bytes, and the strides count items.
    ///
    /// # Safety
    ///
    /// The items must be borrowed exclusively for `'a`.
    pub(crate) unsafe fn on_host(
        item: (ElementType, usize),
        first: *mut u8,
        shape: &[usize],
        strides: &[isize],
    ) -> Option<Self> {
        Some(Self {
            layout: Layout::of(item, shape),
            place: Location::Host(HostRows::of_view(first, shape, strides)?),
            borrow: PhantomData,
        })
    }

    pub(crate) fn on_device(
        item: (ElementType, usize),
        allocation: &'a mut Allocation,
        shape: &[usize],
    ) -> Self {
        Self {
            layout: Layout::of(item, shape),
            place: Location::Device(allocation),
            borrow: PhantomData,
        }
    }

    /// Lends the output for a shorter time, as `&mut *` does for a reference.
    pub fn reborrow(&mut self) -> Output<'_> {
        let place = match &mut self.place {
            Location::Host(rows) => Location::Host(*rows),
            Location::Device(allocation) => Location::Device(&mut **allocation),
        };
        Output {
            layout: self.layout,
            place,
            borrow: PhantomData,
        }
    }

    /// The rows, for a backend that computes on host memory. [`RowsMut`] gives each as a slice.
    ///
    /// `T` may be any type of the item's size, as for [`Input::host`].
    pub fn host<T: Pod>(self) -> Result<ArrayViewMut2<'a, T>> {
        let Location::Host(rows) = self.place else {
            return Err(misplaced("host"));
        };
        let (shape, lowest) = rows.raw_parts::<T>(self.layout)?;
        // SAFETY: these are the items that were borrowed exclusively for 'a, and `self` gives that
        // borrow up. `T` has their size, is aligned, and both types are valid for any bits.
        let mut view = unsafe { ArrayViewMut2::from_shape_ptr(shape, lowest) };
        if rows.stride < 0 {
            view.invert_axis(Axis(0));
        }
        Ok(view)
    }

    /// The handle that the backend's [`Memory`](crate::Memory) put in the allocation.
    pub fn allocation<H: 'static>(self) -> Result<&'a mut H> {
        match self.place {
            Location::Device(allocation) => allocation.get_mut(),
            Location::Host(_) => Err(misplaced("device")),
        }
    }

    /// The same handle, for a backend whose kernels write through a shared one.
    pub fn shared_allocation<H: 'static>(&self) -> Result<&H> {
        match &self.place {
            Location::Device(allocation) => allocation.get(),
            Location::Host(_) => Err(misplaced("device")),
        }
    }
}

const UNIT_STRIDE: &str = "the rows of an operand have unit stride";

/// The rows of a view from [`Input::host`], as slices.
pub trait Rows<'a, T> {
    /// Row `y`. Panics if there is none, or if the view's rows are not slices.
    fn row_slice(&self, y: usize) -> &'a [T];
}

impl<'a, T> Rows<'a, T> for ArrayView2<'a, T> {
    #[inline(always)]
    fn row_slice(&self, y: usize) -> &'a [T] {
        self.index_axis_move(Axis(0), y)
            .to_slice()
            .expect(UNIT_STRIDE)
    }
}

/// The rows of a view from [`Output::host`], as slices. Both methods panic if the view's rows are
/// not slices.
pub trait RowsMut<'a, T: 'a> {
    /// Row `y`. Panics if there is none.
    fn row_slice_mut(&mut self, y: usize) -> &mut [T];

    /// Every row, from the first.
    fn into_row_slices(self) -> impl ExactSizeIterator<Item = &'a mut [T]> + DoubleEndedIterator;
}

impl<'a, T> RowsMut<'a, T> for ArrayViewMut2<'a, T> {
    #[inline(always)]
    fn row_slice_mut(&mut self, y: usize) -> &mut [T] {
        self.row_mut(y).into_slice().expect(UNIT_STRIDE)
    }

    #[inline(always)]
    fn into_row_slices(self) -> impl ExactSizeIterator<Item = &'a mut [T]> + DoubleEndedIterator {
        self.into_outer_iter_mut()
            .map(|row| row.into_slice().expect(UNIT_STRIDE))
    }
}
