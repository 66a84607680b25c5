//! Borrows the regions that a sweep reads and writes, as views of `[batch, batch, y, x, channels]`.

use std::mem::{replace, take};
use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use isokern_core::dwt::{FRAME_AXES, Group, Place, Region, Shape, Sweep};
use isokern_core::{Result, Threads};
use isokern_host::strided;
use ndarray::{
    ArrayBase, ArrayRef, ArrayView5, ArrayViewMut2, ArrayViewMut5, Axis, Ix2, Ix3, Ix5, IxDyn,
    RawData, s,
};

use super::rows::packed;
use super::sample::{Sample, Widen};

pub(super) type View<'a, T> = ArrayView5<'a, T>;
pub(super) type ViewMut<'a, T> = ArrayViewMut5<'a, T>;

/// Indexed by the half of y and then of x.
pub(super) type Bands<V> = [[V; 2]; 2];

/// Cuts a job's output into its groups.
pub(super) fn cut<'a, T>(
    output: ArrayViewMut2<'a, T>,
    shape: Shape,
    groups: &[Group],
) -> Vec<ViewMut<'a, T>> {
    let mut views = vec![unfold(output, shape)];
    for (axis, size) in groups[0].ranges.iter().map(Range::len).enumerate() {
        if size == shape[axis] {
            continue;
        }
        for mut view in take(&mut views) {
            while view.len_of(Axis(axis)) > size {
                let first;
                (first, view) = view.split_at(Axis(axis), size);
                views.push(first);
            }
            views.push(view);
        }
    }
    views
        .into_iter()
        .map(|view| five_axes(view, &groups[0]))
        .collect()
}

/// Gives an operand the seven axes of its job.
fn unfold<S: RawData>(operand: ArrayBase<S, Ix2>, shape: Shape) -> ArrayBase<S, IxDyn> {
    if operand.is_standard_layout() {
        return operand
            .into_shape_with_order(&shape[..])
            .expect("the shape is the operand's");
    }
    // Its rows have gaps, so they and the columns are the only axes that may be longer than 1.
    let mut view = operand.into_dyn();
    for (axis, len) in shape.into_iter().enumerate() {
        if view.shape().get(axis) != Some(&len) {
            view.insert_axis_inplace(Axis(axis));
        }
    }
    view
}

/// Drops the two axes along which a group has length 1.
fn five_axes<S: RawData>(mut view: ArrayBase<S, IxDyn>, group: &Group) -> ArrayBase<S, Ix5> {
    let unit = (0..view.ndim()).filter(|axis| !group.axes.contains(axis));
    let order: Vec<_> = group.axes.into_iter().chain(unit).collect();
    view = view.permuted_axes(order);
    while view.ndim() > group.axes.len() {
        view.index_axis_inplace(Axis(group.axes.len()), 0);
    }
    view.into_dimensionality().expect("five axes are left")
}

/// What a forward sweep reads.
#[derive(Clone, Copy)]
pub(super) enum Input<'a, T> {
    Coefficients(View<'a, T>),
    Pixels(Pixels<'a>, Widen<T>),
}

/// Pixels of another type than the coefficients, by their size.
#[derive(Clone, Copy)]
pub(super) enum Pixels<'a> {
    One(View<'a, u8>),
    Two(View<'a, u16>),
    Four(View<'a, u32>),
    Eight(View<'a, u64>),
}

macro_rules! with_view {
    ($pixels:expr, $view:ident, $variant:pat => $body:expr) => {
        with_view!(@each $pixels, $view, $variant, $body, One Two Four Eight)
    };
    (@each $pixels:expr, $view:ident, $variant:pat, $body:expr, $($size:ident)*) => {
        match $pixels {
            $(Pixels::$size($view) => {
                let $variant = Pixels::$size;
                $body
            })*
        }
    };
}

/// The `[y, x, channels]` at some indices along the batch axes.
#[inline(always)]
pub(super) fn frame_of<S: RawData>(
    view: ArrayBase<S, Ix5>,
    [a, b]: [usize; 2],
) -> ArrayBase<S, Ix3> {
    view.index_axis_move(Axis(0), a).index_axis_move(Axis(0), b)
}

/// The memory of some pixels of a row, or none if they have gaps.
#[inline(always)]
pub(super) fn row_bytes<'a, S: Pod>(
    view: View<'a, S>,
    frame: [usize; 2],
    y: usize,
    pixels: &Range<usize>,
) -> &'a [u8] {
    let row = frame_of(view, frame).index_axis_move(Axis(0), y);
    let part = pixels.start * row.ncols()..pixels.end * row.ncols();
    row.to_slice().map_or(&[], |row| cast_slice(&row[part]))
}

impl Pixels<'_> {
    /// The bytes of some pixels of a row, which are packed into `buffer` if they have gaps.
    pub(super) fn packed<'b>(
        &'b self,
        frame: [usize; 2],
        y: usize,
        pixels: Range<usize>,
        buffer: &'b mut [u64],
    ) -> &'b [u8] {
        with_view!(self, view, _ => {
            let row = frame_of(view.view(), frame).index_axis_move(Axis(0), y);
            cast_slice(packed(row, pixels, cast_slice_mut(buffer)))
        })
    }
}

impl<'a, T: Sample> Input<'a, T> {
    /// As [`row_bytes`].
    #[inline(always)]
    pub(super) fn bytes(&self, frame: [usize; 2], y: usize, pixels: &Range<usize>) -> &'a [u8] {
        match *self {
            Self::Coefficients(view) => row_bytes(view, frame, y, pixels),
            Self::Pixels(all, _) => with_view!(all, view, _ => row_bytes(view, frame, y, pixels)),
        }
    }

    /// A copy in `memory`, which has 8 bytes for each element, with the frames and the channels swapped.
    pub(super) fn transposed(self, memory: &'a mut [u64]) -> Self {
        fn transposed<'a, S: Pod>(mut view: View<'_, S>, memory: &'a mut [u64]) -> View<'a, S> {
            view.swap_axes(0, 4);
            let memory = cast_slice_mut(memory);
            let copy = ViewMut::from_shape(view.dim(), &mut *memory).expect(PLANNED);
            strided::copy(Threads::CALLER, copy.into_dyn(), view.into_dyn());
            View::from_shape(view.dim(), memory).expect(PLANNED)
        }
        match self {
            Self::Coefficients(view) => Self::Coefficients(transposed(view, memory)),
            Self::Pixels(all, widen) => Self::Pixels(
                with_view!(all, view, size => size(transposed(view, memory))),
                widen,
            ),
        }
    }

    /// A group's part of a job's input.
    pub(super) fn new(input: isokern_core::Input<'a>, shape: Shape, group: &Group) -> Result<Self> {
        fn part<'a, S: Pod>(
            input: isokern_core::Input<'a>,
            shape: Shape,
            group: &Group,
        ) -> Result<View<'a, S>> {
            let mut view = unfold(input.host()?, shape);
            for axis in (0..shape.len()).filter(|axis| !FRAME_AXES.contains(axis)) {
                view.slice_axis_inplace(Axis(axis), group.ranges[axis].clone().into());
            }
            Ok(five_axes(view, group))
        }
        let pixels = match input.element().size() {
            _ if input.element() == T::TYPE => {
                return part(input, shape, group).map(Self::Coefficients);
            }
            1 => Pixels::One(part(input, shape, group)?),
            2 => Pixels::Two(part(input, shape, group)?),
            4 => Pixels::Four(part(input, shape, group)?),
            _ => Pixels::Eight(part(input, shape, group)?),
        };
        Ok(Self::Pixels(pixels, T::widen_from(input.element())))
    }
}

const PLANNED: &str = "a sweep's arrays are apart, and fit their places";

/// The memory of one sweep. Each array can be taken once.
pub(super) struct Arrays<'a, T> {
    sweep: &'a Sweep,
    input: Input<'a, T>,
    output: Option<&'a mut ArrayRef<T, Ix5>>,
    /// The scratch before and from the start of the last array in it, and that start.
    scratch: ([&'a mut [T]; 2], usize),
}

impl<'a, T: Sample> Arrays<'a, T> {
    pub(super) fn new(
        sweep: &'a Sweep,
        input: &'a Input<'_, T>,
        output: &'a mut ArrayRef<T, Ix5>,
        scratch: &'a mut [T],
    ) -> Self {
        let starts = [&sweep.image, &sweep.bands[0][0]].map(|region| match region.place {
            Place::Scratch(start) => start,
            _ => 0,
        });
        let last = starts[0].max(starts[1]);
        let input = match input {
            Input::Coefficients(view) => Input::Coefficients(view.view()),
            Input::Pixels(pixels, widen) => {
                Input::Pixels(with_view!(pixels, view, size => size(view.view())), *widen)
            }
        };
        Self {
            sweep,
            input,
            output: Some(output),
            scratch: (scratch.split_at_mut(last).into(), last),
        }
    }

    /// What a forward sweep reads and writes.
    pub(super) fn of_split(mut self) -> (Input<'a, T>, Bands<ViewMut<'a, T>>) {
        let Sweep { image, bands, .. } = self.sweep;
        let input = match self.input {
            Input::Pixels(pixels, widen) if image.place == Place::Input => Input::Pixels(
                with_view!(pixels, view, size => size(self.narrow(view, image))),
                widen,
            ),
            _ => {
                let array = self.read(image);
                Input::Coefficients(self.narrow(array, image))
            }
        };
        let slice = |ranges: &[Range<usize>; 5]| {
            let [a, b, c, d, e] = ranges.clone();
            s![a, b, c, d, e]
        };
        let [[low, hl], [lh, hh]] = bands;
        let low_is_apart = low.place != hh.place;
        let nothing = [0; 5].map(|_| 0..0);
        let low_slice = slice(if low_is_apart { &nothing } else { &low.ranges });
        let slices = (
            low_slice,
            slice(&hl.ranges),
            slice(&lh.ranges),
            slice(&hh.ranges),
        );
        let views = self.write(hh).multi_slice_move(slices);
        let mut views = [
            [(views.0, low), (views.1, hl)],
            [(views.2, lh), (views.3, hh)],
        ]
        .map(|pair| pair.map(|(view, region)| self.arrange(view, region)));
        if low_is_apart {
            let array = self.write(low);
            views[0][0] = self.narrow(array, low);
        }
        (input, views)
    }

    /// What an inverse sweep reads and writes.
    pub(super) fn of_merge(mut self) -> (Bands<View<'a, T>>, ViewMut<'a, T>) {
        let Sweep { image, bands, .. } = self.sweep;
        let [[low, _], [_, hh]] = bands;
        let details = self.read(hh);
        let mut arrays = [[details; 2]; 2];
        if low.place != hh.place {
            arrays[0][0] = self.read(low);
        }
        let views = [0, 1].map(|y| [0, 1].map(|x| self.narrow(arrays[y][x], &bands[y][x])));
        let array = self.write(image);
        (views, self.narrow(array, image))
    }

    fn read(&mut self, region: &Region) -> View<'a, T> {
        match (region.place, self.input) {
            (Place::Input, Input::Coefficients(view)) => view,
            (Place::Scratch(start), _) => {
                View::from_shape(region.within, self.scratch_from(start)).expect(PLANNED)
            }
            _ => self.output.take().expect(PLANNED).view(),
        }
    }

    fn write(&mut self, region: &Region) -> ViewMut<'a, T> {
        match region.place {
            Place::Scratch(start) => {
                ViewMut::from_shape(region.within, self.scratch_from(start)).expect(PLANNED)
            }
            _ => self.output.take().expect(PLANNED).view_mut(),
        }
    }

    fn scratch_from(&mut self, start: usize) -> &'a mut [T] {
        let ([before, last], last_start) = &mut self.scratch;
        if start == *last_start {
            take(last)
        } else {
            &mut take(before)[start..]
        }
    }

    fn narrow<S: RawData>(
        &self,
        mut array: ArrayBase<S, Ix5>,
        region: &Region,
    ) -> ArrayBase<S, Ix5> {
        array.slice_each_axis_inplace(|axis| region.ranges[axis.axis.index()].clone().into());
        for axis in (0..5).filter(|&axis| region.is_reversed[axis]) {
            array.invert_axis(Axis(axis));
        }
        self.arrange(array, region)
    }

    /// Gives a region's box the sweep's axes.
    fn arrange<S: RawData>(&self, view: ArrayBase<S, Ix5>, region: &Region) -> ArrayBase<S, Ix5> {
        let mut view = view.permuted_axes(self.sweep.axes);
        if view.len_of(Axis(1)) > region.shape[1] && !view.is_empty() {
            assert!(
                view.merge_axes(Axis(1), Axis(3)),
                "core joins only rows without gaps"
            );
        }
        view
    }
}

/// Removes the first `len` indices along an axis from a view.
pub(super) fn split_off<'a, T>(
    view: &mut ViewMut<'a, T>,
    axis: usize,
    len: usize,
) -> ViewMut<'a, T> {
    let nothing = ViewMut::from_shape([0; 5], &mut []).expect("it is empty");
    let first;
    (first, *view) = replace(view, nothing).split_at(Axis(axis), len);
    first
}
