//! Joins the totals of two series.

use bytemuck::{cast_slice, cast_slice_mut};
use isokern_host::{in_standard_float_mode, zeroed};

use super::layout::{rescale, scale};
use super::{Layout, Limits, Projections};
use crate::Result;
use crate::error::ensure;
use crate::reduce::Number;
use crate::valid::Valid;

impl Projections {
    /// Adds the frames of a `later` series, which must be of the same type, shape and options.
    pub fn merge(&mut self, later: &Self) -> Result<()> {
        in_standard_float_mode(|| {
            let (layout, pixels) = (self.layout, self.pixels());
            let limits = |series: &Self| Limits::new(&series.valid, series.layout.element);
            ensure!(
                (layout, &self.shape, limits(self)?)
                    == (later.layout, &later.shape, limits(later)?),
                "cannot merge a series of {} with one of {}",
                self.describe(),
                later.describe()
            );
            ensure!(
                self.include == later.include,
                "cannot merge series that have different masks"
            );
            self.check_room(later.frames)?;

            let mut merged = zeroed(self.totals.len())?;
            self.totals.read_bytes(0, cast_slice_mut(&mut merged))?;
            let others = later.rows(0..layout.rows())?;
            let merge_pixel = match layout.element.is_float() {
                true => merge_floats,
                false => merge_integers,
            };
            for pixel in 0..pixels {
                merge_pixel(&mut merged[pixel..], &others[pixel..], pixels, layout);
            }
            self.totals.write_bytes(0, cast_slice(&merged))?;
            self.frames += later.frames;
            Ok(())
        })
    }

    fn describe(&self) -> String {
        let (Layout { element, moments }, Valid { min, max, no_data }) = (self.layout, self.valid);
        let text = |end: Option<Number>| end.map_or("none".into(), |end| end.to_string());
        let (shape, [min, max, no_data]) = (&self.shape, [min, max, no_data].map(text));
        format!(
            "{element} of shape {shape:?} (moments {moments}, min_valid {min}, max_valid {max}, no_data {no_data})"
        )
    }
}

/// Merges one pixel's totals, whose rows are `step` apart.
fn merge_integers(totals: &mut [u64], others: &[u64], step: usize, layout: Layout) {
    for row in 0..layout.rows() {
        let (total, other) = (&mut totals[row * step], others[row * step]);
        *total = match row == Layout::MAX || row == layout.min() {
            true => other.max(*total),
            false => other.wrapping_add(*total),
        };
    }
}

/// Like [`merge_integers`]. The later deviations move to the earlier series' first value.
#[expect(
    clippy::neg_cmp_op_on_partial_ord,
    reason = "any number replaces a NaN"
)]
fn merge_floats(totals: &mut [u64], others: &[u64], step: usize, layout: Layout) {
    let float = f64::from_bits;
    let mut merge_extremum = |row: usize, sign: f64| {
        let [own, other] = [totals[row * step], others[row * step]].map(|key| sign * float(!key));
        if !other.is_nan() && !(other <= own) {
            totals[row * step] = others[row * step];
        }
    };
    merge_extremum(Layout::MAX, 1.0);
    if layout.moments {
        merge_extremum(layout.min(), -1.0);
    }
    let sum = layout.sums().start * step;
    totals[sum] = (float(totals[sum]) + float(others[sum])).to_bits();
    let count = layout.count() * step;
    if !layout.moments || others[count] == 0 {
        return;
    }

    let places = [0, 1, 2, 3].map(|row| (layout.spread().start + row) * step);
    let (own, other) = (places.map(|at| totals[at]), places.map(|at| others[at]));
    let (first, falls) = (
        if totals[count] == 0 { other[0] } else { own[0] },
        own[3].max(other[3]),
    );
    let [own_sums, other_sums] = [own, other].map(|[_, deviations, squares, from]| {
        rescale(float(deviations), float(squares), from, falls)
    });
    let shift = float(other[0]) * scale(falls) - float(first) * scale(falls);
    let moved = other_sums.0 + others[count] as f64 * shift;
    let squares = own_sums.1 + (other_sums.1 + shift * (other_sums.0 + moved));
    for (at, total) in places.into_iter().zip([
        first,
        (own_sums.0 + moved).to_bits(),
        squares.to_bits(),
        falls,
    ]) {
        totals[at] = total;
    }
    totals[count] = totals[count].wrapping_add(others[count]);
}
