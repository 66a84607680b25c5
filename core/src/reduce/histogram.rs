//! `histogram` and `mode`.

use bytemuck::cast_slice_mut;

use super::filter::{check_numbers, limits};
use super::job::ask;
use super::{Bins, Counted, Number, Numeric, Sequence, StatsOptions};
use crate::error::ensure;
use crate::{AnySource, AsInput, Device, ElementType, Result};

/// Up to this many 16-bit elements are sorted sooner than 65536 counters are cleared and searched.
const FEW_TO_SORT: usize = 4096;

/// The counts of some bins.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Histogram {
    /// How many elements that count each bin holds.
    pub counts: Vec<u64>,
    /// The bins, which give their edges.
    pub bins: Bins,
}

impl Device {
    /// Counts each value of an array of 8- or 16-bit integers, in 256 or 65536 bins from the type's
    /// least value.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// assert_eq!(device.histogram(&[2u8, 0, 2])?[..4], [1, 0, 2, 0]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn histogram(&self, input: &(impl AsInput<Item: Numeric> + ?Sized)) -> Result<Vec<u64>> {
        let options = StatsOptions::default();
        Ok(self
            .histogram_any(input.source().into(), None, None, &options)?
            .counts)
    }

    /// Counts the elements in `bins` equal bins over a range, as `numpy.histogram` does.
    ///
    /// Without a range, the bins span the extrema of what counts: half a unit more on each side if
    /// those are equal, and 0 to 1 if nothing counts.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// let histogram = device.histogram_bins(&[0, 1, 2, 3], 3, None, &Default::default())?;
    /// assert_eq!(histogram.counts, [1, 1, 2]);
    /// assert_eq!(histogram.bins.edges(), [0.0, 1.0, 2.0, 3.0]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn histogram_bins(
        &self,
        input: &(impl AsInput<Item: Numeric> + ?Sized),
        bins: usize,
        range: Option<[f64; 2]>,
        options: &StatsOptions<'_>,
    ) -> Result<Histogram> {
        self.histogram_any(input.source().into(), Some(bins), range, options)
    }

    /// [`histogram_bins`](Self::histogram_bins) or, without `bins`, [`histogram`](Self::histogram),
    /// for a type that is known only at run time.
    pub fn histogram_any(
        &self,
        input: AnySource<'_>,
        bins: Option<usize>,
        range: Option<[f64; 2]>,
        options: &StatsOptions<'_>,
    ) -> Result<Histogram> {
        self.call(&[&input, &options.include]).run(|device| {
            device.with_filter(&input, options, |operands| {
                let counted = operands.counted(device)?;
                let Some(count) = bins else {
                    ensure!(
                        range.is_none(),
                        "a histogram's range needs a number of bins"
                    );
                    return device.count_values(counted);
                };
                Bins::check_count(count)?;
                let range = range.map_or_else(|| device.default_range(counted), Ok)?;
                device.count_in_bins(counted, Bins::new(count, range)?)
            })
        })
    }

    fn default_range(&self, counted: Counted<'_>) -> Result<[f64; 2]> {
        let is_valid =
            |end: Number| !end.is_below(counted.valid[0]) && !counted.valid[1].is_below(end);
        let plain = if counted.include.is_none() {
            self.extrema_of(counted.input)?
        } else {
            None
        };
        let extrema = match plain {
            Some(extrema) if is_valid(extrema.min) && is_valid(extrema.max) => plain,
            _ => self
                .summary_of(counted)?
                .and_then(|summary| summary.extrema),
        };
        Ok(
            match extrema.map(|extrema| [extrema.min, extrema.max].map(Number::to_f64)) {
                None => [0.0, 1.0],
                Some([min, max]) if min == max => [min - 0.5, max + 0.5],
                Some(range) => range,
            },
        )
    }

    fn count_in_bins(&self, counted: Counted<'_>, bins: Bins) -> Result<Histogram> {
        let counts = self.all_in_any_order(&counted.sequences(), |sequences| {
            self.in_tiles(sequences, &mut |_, tiles| {
                ask!(
                    self,
                    Bins(BinsJob {
                        counted: counted.over(tiles),
                        bins
                    })
                )
            })
        })?;
        let counts = counts.map_or_else(|| crate::zeroed(bins.count()), Ok)?;
        Ok(Histogram { counts, bins })
    }

    /// A bin for each value of the type.
    fn count_values(&self, counted: Counted<'_>) -> Result<Histogram> {
        let element = counted.input.element();
        ensure!(
            has_few_values(element),
            "a histogram of {element} needs a number of bins: only 8- and 16-bit integers have one for each value"
        );
        let [least, greatest] = limits(element).map(Number::to_f64);
        let bins = Bins::new(1 << (8 * element.size()), [least, greatest + 1.0])?;
        if counted.include.is_some() {
            return self.count_in_bins(counted, bins);
        }
        let count = |input: Sequence<'_>| {
            self.in_tiles(&[input], &mut |_, tiles| {
                ask!(self, Histogram(HistogramJob { input: tiles[0] }))
            })
        };
        let counts = self.in_any_order(counted.input.as_unsigned(), count)?;
        let mut counts = counts.unwrap_or_else(|| vec![0; bins.count()]);
        // Read as unsigned, the negative values came last.
        counts.rotate_right(-least as usize);
        let [low, high] = counted.ordinals().map(|end| end as usize);
        counts[..low].fill(0);
        counts[high + 1..].fill(0);
        Ok(Histogram { counts, bins })
    }

    /// Finds the commonest value of an array of 8- or 16-bit integers, and its count. The lowest
    /// value wins a tie, and an empty array gives `None`.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// assert_eq!(device.mode(&[9u16, 4, 9, 4, 1])?, Some((4, 2)));
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn mode<T: Numeric>(
        &self,
        input: &(impl AsInput<Item = T> + ?Sized),
    ) -> Result<Option<(T, u64)>> {
        let mode = self.mode_any(input.source().into())?;
        Ok(mode.map(|(value, count)| (T::from_number(value), count)))
    }

    /// [`mode`](Self::mode), for a type that is known only at run time.
    pub fn mode_any(&self, input: AnySource<'_>) -> Result<Option<(Number, u64)>> {
        let element = input.element();
        check_numbers(&input)?;
        ensure!(
            has_few_values(element),
            "a mode needs 8- or 16-bit integers, not {element}"
        );
        let sequence = self.sequence(&input)?;
        let mode = if element.size() == 2 && input.len() <= FEW_TO_SORT && !sequence.is_resident() {
            mode_by_sorting(sequence)
        } else {
            mode_of(
                &self
                    .histogram_any(input.clone(), None, None, &StatsOptions::default())?
                    .counts,
            )
        };
        Ok(mode.map(|(ordinal, count)| (Number::from_ordinal(ordinal as u64, element), count)))
    }
}

fn has_few_values(element: ElementType) -> bool {
    !element.is_float() && element.size() <= 2
}

/// The lowest ordinal among the commonest 16-bit values, and its count.
fn mode_by_sorting(input: Sequence<'_>) -> Option<(usize, u64)> {
    let mut ordinals = vec![0u16; input.len()];
    input.copy_to(0, cast_slice_mut(&mut ordinals));
    let sign = u16::from(input.element().is_signed()) << 15;
    ordinals.iter_mut().for_each(|bits| *bits ^= sign);
    ordinals.sort_unstable();
    let longest = ordinals
        .chunk_by(u16::eq)
        .rev()
        .max_by_key(|run| run.len())?;
    Some((longest[0].into(), longest.len() as u64))
}

/// The lowest of the fullest bins of a histogram, and its count. `None` if every bin is empty.
///
/// ```
/// assert_eq!(isokern_core::reduce::mode_of(&[1, 5, 5]), Some((1, 5)));
/// ```
pub fn mode_of(histogram: &[u64]) -> Option<(usize, u64)> {
    let most = histogram.iter().copied().max().filter(|&most| most > 0)?;
    Some((histogram.iter().position(|&count| count == most)?, most))
}
