//! Borrows the arrays that a pass of the plan reads and writes.

use std::mem::replace;

use isokern_core::dwt::{Level, Parity, Pass, Place};
use isokern_core::{Input, Result};
use ndarray::{ArrayBase, ArrayView2, ArrayViewMut2, Axis, Ix2, RawData, aview_mut2, s};

use super::image::Image;
use super::sample::Sample;

/// `[[LL, HL], [LH, HH]]`: indexed by the parity of the row, then of the column.
pub(super) type Bands<V> = [[V; 2]; 2];

/// All the memory of a job.
pub(super) struct Places<'a, T> {
    pub(super) input: Input<'a>,
    pub(super) output: ArrayViewMut2<'a, T>,
    pub(super) scratch: &'a mut [T],
}

impl<'a, T: Sample> Places<'a, T> {
    pub(super) fn of_split(
        mut self,
        Pass {
            level, from, to, ..
        }: Pass,
    ) -> Result<(Image<'a, T>, Bands<ArrayViewMut2<'a, T>>)> {
        let mut bands = Parity::BOTH.map(|y| {
            let mut rows = split_off(&mut self.output, Axis(0), level.y.band(y).len());
            Parity::BOTH.map(|x| split_off(&mut rows, Axis(1), level.x.band(x).len()))
        });
        let (read, written): (&[T], &mut [T]) = match (from, to) {
            (Place::Scratch(from), Place::Scratch(to)) if from < to => {
                let (front, back) = self.scratch.split_at_mut(to);
                (&front[from..], back)
            }
            (Place::Scratch(from), Place::Scratch(to)) => {
                let (front, back) = self.scratch.split_at_mut(from);
                (back, &mut front[to..])
            }
            (Place::Scratch(from), _) => (&self.scratch[from..], &mut []),
            (_, Place::Scratch(to)) => (&[], &mut self.scratch[to..]),
            _ => (&[], &mut []),
        };
        if to != Place::Output {
            bands[0][0] = packed_mut(written, level.next());
        }
        match from {
            Place::Input => Ok((Image::new(self.input)?, bands)),
            _ => Ok((Image::Same(packed(read, level)), bands)),
        }
    }

    pub(super) fn of_merge(
        &mut self,
        Pass {
            level, from, to, ..
        }: Pass,
    ) -> Result<(Bands<ArrayView2<'_, T>>, ArrayViewMut2<'_, T>)> {
        let input = self.input.host()?;
        let mut bands = Parity::BOTH
            .map(|y| Parity::BOTH.map(|x| input.slice_move(s![level.y.band(y), level.x.band(x)])));
        let image = match to {
            Place::Scratch(to) => {
                if from == Place::Output {
                    bands[0][0] = corner(self.output.view(), level.next());
                }
                packed_mut(&mut self.scratch[to..], level)
            }
            _ => {
                if let Place::Scratch(from) = from {
                    bands[0][0] = packed(&self.scratch[from..], level.next());
                }
                corner(self.output.view_mut(), level)
            }
        };
        Ok((bands, image))
    }

    pub(super) fn of_copy(&mut self, pass: Pass) -> Result<(Image<'_, T>, ArrayViewMut2<'_, T>)> {
        Ok(match pass.to {
            Place::Scratch(to) => (
                Image::Same(self.output.view()),
                packed_mut(&mut self.scratch[to..], pass.level),
            ),
            _ => (Image::new(self.input)?, self.output.view_mut()),
        })
    }
}

const PLANNED: &str = "the plan leaves room for every level";

fn packed<T>(scratch: &[T], level: Level) -> ArrayView2<'_, T> {
    ArrayView2::from_shape(level.shape(), scratch).expect(PLANNED)
}

fn packed_mut<T>(scratch: &mut [T], level: Level) -> ArrayViewMut2<'_, T> {
    ArrayViewMut2::from_shape(level.shape(), scratch).expect(PLANNED)
}

fn corner<S: RawData>(array: ArrayBase<S, Ix2>, level: Level) -> ArrayBase<S, Ix2> {
    array.slice_move(s![..level.y.len, ..level.x.len])
}

/// Removes the first `len` rows or columns from a view.
pub(super) fn split_off<'a, T>(
    view: &mut ArrayViewMut2<'a, T>,
    axis: Axis,
    len: usize,
) -> ArrayViewMut2<'a, T> {
    let (first, rest) = replace(view, aview_mut2::<T, 0>(&mut [])).split_at(axis, len);
    *view = rest;
    first
}
