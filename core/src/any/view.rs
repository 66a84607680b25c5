//! Borrowed host arrays of any element type and any strides.
#![allow(unsafe_code)]

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use isokern_host::strided::{view_at, view_at_mut};
use ndarray::{
    ArrayBase, ArrayView, ArrayViewD, ArrayViewMut, ArrayViewMutD, Axis, Dimension, IxDyn, RawData,
};

use crate::element::{check_type, size_in_bytes};
use crate::error::ensure;
use crate::{ElementType, Input, Item, Output, Result};

/// A view of host memory whose element type is known only at run time.
///
/// ```
/// use isokern_core::{AnyView, ElementType, ndarray::array};
///
/// let image = array![[1u16, 2], [3, 4]];
/// let view = AnyView::from(image.t());
/// assert_eq!((view.element(), view.shape()), (ElementType::U16, &[2, 2][..]));
/// assert_eq!(view.typed::<u16>()?[[0, 1]], 3);
/// # Ok::<(), isokern_core::Error>(())
/// ```
pub type AnyView<'a> = HostView<&'a [u8]>;

/// A mutable [`AnyView`].
pub type AnyViewMut<'a> = HostView<&'a mut [u8]>;

/// What [`AnyView`] and [`AnyViewMut`] share. `B` is the kind of borrow.
#[derive(Clone)]
pub struct HostView<B> {
    element: ElementType,
    item_size: usize,
    /// The item at index zero, aligned for the element type.
    first: *mut u8,
    shape: IxDyn,
    /// In items. They are `isize`s, which `IxDyn` holds without allocating.
    strides: IxDyn,
    borrow: PhantomData<B>,
}

// SAFETY: the pointer stands for the borrow `B`, of plain numbers.
unsafe impl<B: Send> Send for HostView<B> {}
// SAFETY: as above.
unsafe impl<B: Sync> Sync for HostView<B> {}

impl<B> HostView<B> {
    /// Views the memory of another library. `strides` count elements, and `None` is row-major.
    ///
    /// A pointer that is null or not aligned is an error, unless the array is empty.
    ///
    /// # Safety
    ///
    /// For as long as the view lives, every element must be initialised, lie in one allocation, and
    /// be written by nobody else. A mutable view's elements must also be writable, be read by nobody
    /// else, and each have only one index.
    pub unsafe fn from_raw_parts(
        element: ElementType,
        first: *mut u8,
        shape: &[usize],
        strides: Option<&[isize]>,
    ) -> Result<Self> {
        let size = element.size();
        if size_in_bytes(shape, size)? == 0 {
            let aligned = std::ptr::dangling_mut::<u64>().cast();
            return Ok(Self::packed(element, size, aligned, shape));
        }
        ensure!(
            !first.is_null() && first.addr().is_multiple_of(size),
            "an array of {element} cannot start at the address {first:?}"
        );
        let mut view = Self::packed(element, size, first, shape);
        if let Some(strides) = strides {
            ensure!(
                strides.len() == shape.len(),
                "an array of shape {shape:?} cannot have the strides {strides:?}"
            );
            view.strides = IxDyn(bytemuck::cast_slice(strides));
        }
        Ok(view)
    }

    pub(super) fn packed(
        element: ElementType,
        item_size: usize,
        first: *mut u8,
        shape: &[usize],
    ) -> Self {
        let shape = IxDyn(shape);
        Self {
            element,
            item_size,
            first,
            strides: shape.default_strides(),
            shape,
            borrow: PhantomData,
        }
    }

    fn of<T: Item>(first: *mut T, shape: &[usize], strides: &[isize]) -> Self {
        Self {
            element: T::TYPE,
            item_size: size_of::<T>(),
            first: first.cast(),
            shape: IxDyn(shape),
            strides: IxDyn(bytemuck::cast_slice(strides)),
            borrow: PhantomData,
        }
    }

    fn borrowed_as<C>(&self) -> HostView<C> {
        HostView {
            element: self.element,
            item_size: self.item_size,
            first: self.first,
            shape: self.shape.clone(),
            strides: self.strides.clone(),
            borrow: PhantomData,
        }
    }

    /// The type of the numbers.
    pub fn element(&self) -> ElementType {
        self.element
    }

    /// The size of an item in bytes: the element's size, unless items are vectors.
    pub fn item_size(&self) -> usize {
        self.item_size
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.shape.slice()
    }

    /// The distance between neighbours along each axis, in items.
    pub fn strides(&self) -> &[isize] {
        bytemuck::cast_slice(self.strides.slice())
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.shape.size()
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the items follow each other in row-major order.
    pub fn is_packed(&self) -> bool {
        let mut axes = self.shape().iter().zip(self.strides()).rev();
        let span = axes.try_fold(1, |span, (&len, &stride)| {
            (len == 1 || stride == span as isize).then_some(span * len)
        });
        span.is_some() || self.is_empty()
    }

    /// Lends the view for reading.
    pub fn view(&self) -> AnyView<'_> {
        self.borrowed_as()
    }

    /// Keeps `range` of one axis. Panics if there is no such axis or range.
    #[must_use]
    pub fn slice_axis(mut self, axis: usize, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.shape[axis]);
        self.shape[axis] = range.len();
        if !self.is_empty() && range.start > 0 {
            let items = self.strides()[axis] * range.start as isize;
            self.first = self.first.wrapping_offset(items * self.item_size as isize);
        }
        self
    }

    /// Keeps one index of an axis, and drops the axis. Panics if there is no such axis or index.
    #[must_use]
    pub fn index_axis(self, axis: usize, index: usize) -> Self {
        let mut view = self.slice_axis(axis, index..index + 1);
        view.shape = view.shape.try_remove_axis(Axis(axis));
        view.strides = view.strides.try_remove_axis(Axis(axis));
        view
    }

    /// Adds an axis of length 1 before `axis`. Panics if that is past the end.
    #[must_use]
    pub fn insert_axis(mut self, axis: usize) -> Self {
        self.shape = self.shape.insert_axis(Axis(axis));
        self.strides = self.strides.insert_axis(Axis(axis));
        self
    }

    /// Puts the axes in another order, as NumPy's `transpose`. Panics unless each is named once.
    #[must_use]
    pub fn permuted_axes(self, axes: &[usize]) -> Self {
        let ndim = self.shape.ndim();
        assert!(axes.len() == ndim && (0..ndim).all(|axis| axes.contains(&axis)));
        let mut view = self.borrowed_as::<B>();
        for (to, &from) in axes.iter().enumerate() {
            (view.shape[to], view.strides[to]) = (self.shape[from], self.strides[from]);
        }
        view
    }

    /// Joins an axis and the next into one, or gives the view back if that would take a copy.
    /// Panics if there are no such axes.
    pub fn merge_axes(mut self, axis: usize) -> Result<Self, Self> {
        let [outer, inner] = [axis, axis + 1].map(|axis| self.shape[axis]);
        if inner == 1 {
            return Ok(self.index_axis(axis + 1, 0));
        }
        let span = self.strides()[axis + 1].wrapping_mul(inner as isize);
        if outer > 1 && !self.is_empty() && self.strides()[axis] != span {
            return Err(self);
        }
        (self.shape[axis], self.shape[axis + 1]) = (1, outer * inner);
        Ok(self.index_axis(axis, 0))
    }

    /// One frame of a batch: the last `ndim` axes, at the row-major position `index` of the others.
    /// Panics if there is no such frame.
    #[must_use]
    pub fn frame(mut self, ndim: usize, mut index: usize) -> Self {
        for axis in (0..self.shape.ndim() - ndim).rev() {
            let len = self.shape[axis];
            (self, index) = (self.index_axis(axis, index % len), index / len);
        }
        assert_eq!(index, 0, "the batch has no such frame");
        self
    }
}

impl<'a> AnyView<'a> {
    /// Views row-major elements, which must be aligned and as many as the shape needs.
    pub fn from_bytes(element: ElementType, shape: &[usize], bytes: &'a [u8]) -> Result<Self> {
        let needed = size_in_bytes(shape, element.size())?;
        ensure!(
            bytes.len() == needed,
            "an array of {element} with shape {shape:?} has {needed} bytes, not {}",
            bytes.len()
        );
        // SAFETY: the elements are exactly `bytes`, which are borrowed for 'a.
        unsafe { Self::from_raw_parts(element, bytes.as_ptr().cast_mut(), shape, None) }
    }

    /// The view as ndarray's, or an error if it does not hold `T`.
    pub fn typed<T: Item>(&self) -> Result<ArrayViewD<'a, T>> {
        check_type::<T>(self.element, self.item_size)?;
        // SAFETY: these are the items that were borrowed for 'a, and they are `T`s.
        let view = unsafe { view_at(self.first.cast::<T>(), self.shape(), self.strides(), 1) };
        Ok(without_item_axis(view))
    }

    /// The bytes, with one more axis that runs through each item, as `isokern_host::strided` takes
    /// them. Only a broadcast view can be too large for that.
    pub fn bytes(&self) -> Result<ArrayViewD<'a, u8>> {
        let (len, size) = (self.len(), self.item_size);
        ensure!(
            len <= isize::MAX as usize / size,
            "a view of {len} items of {size} bytes overflows the address space"
        );
        // SAFETY: these are the bytes of the items that were borrowed for 'a.
        Ok(unsafe { view_at(self.first, self.shape(), self.strides(), size) })
    }

    /// The bytes in row-major order, if the view [`is_packed`](Self::is_packed).
    pub fn as_bytes(&self) -> Option<&'a [u8]> {
        // SAFETY: a packed view's items are these bytes, which were borrowed for 'a.
        let bytes =
            || unsafe { std::slice::from_raw_parts(self.first, self.len() * self.item_size) };
        self.is_packed().then(bytes)
    }

    /// The view as a job's input, or `None` if it must be packed first.
    pub(crate) fn input(&self) -> Option<Input<'a>> {
        let item = (self.element, self.item_size);
        // SAFETY: these are the items that were borrowed for 'a.
        unsafe { Input::on_host(item, self.first, self.shape(), self.strides()) }
    }
}

impl<'a> AnyViewMut<'a> {
    /// Lends the view for a shorter time, as `&mut *` does for a reference.
    pub fn reborrow(&mut self) -> AnyViewMut<'_> {
        self.borrowed_as()
    }

    /// The view as ndarray's, or an error if it does not hold `T`.
    pub fn into_typed<T: Item>(self) -> Result<ArrayViewMutD<'a, T>> {
        check_type::<T>(self.element, self.item_size)?;
        // SAFETY: `self` gives up its exclusive borrow of these items, which are `T`s.
        let view = unsafe { view_at_mut(self.first.cast::<T>(), self.shape(), self.strides(), 1) };
        Ok(without_item_axis(view))
    }

    /// The bytes, with one more axis that runs through each item.
    pub fn into_bytes(self) -> ArrayViewMutD<'a, u8> {
        // SAFETY: `self` gives up its exclusive borrow of these items, and any bits are valid.
        unsafe { view_at_mut(self.first, self.shape(), self.strides(), self.item_size) }
    }

    /// The view as a job's output, or `None` if the result must be scattered to it afterwards.
    pub(crate) fn output(&mut self) -> Option<Output<'_>> {
        self.reborrow().into_output()
    }

    pub(super) fn into_output(self) -> Option<Output<'a>> {
        let item = (self.element, self.item_size);
        // SAFETY: `self` gives up its exclusive borrow of these items.
        unsafe { Output::on_host(item, self.first, self.shape(), self.strides()) }
    }
}

/// Drops the last axis, whose length is 1.
fn without_item_axis<S: RawData>(view: ArrayBase<S, IxDyn>) -> ArrayBase<S, IxDyn> {
    let last = Axis(view.ndim() - 1);
    view.index_axis_move(last, 0)
}

impl<'a, T: Item, D: Dimension> From<ArrayView<'a, T, D>> for AnyView<'a> {
    fn from(view: ArrayView<'a, T, D>) -> Self {
        Self::of(view.as_ptr().cast_mut(), view.shape(), view.strides())
    }
}

impl<'a, T: Item, D: Dimension> From<ArrayViewMut<'a, T, D>> for AnyViewMut<'a> {
    fn from(mut view: ArrayViewMut<'a, T, D>) -> Self {
        Self::of(view.as_mut_ptr(), view.shape(), view.strides())
    }
}

impl<B> fmt::Debug for HostView<B> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "View<{}>{:?}", self.element, self.shape())
    }
}
