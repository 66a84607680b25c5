//! `quantile` and `median`, of a whole array and along axes.

use ndarray::IxDyn;

use super::groups::{Along, Axes, AxisQuantileJob, fill_with};
use super::job::ask;
use super::{Numeric, ReduceJob, StatsOptions};
use crate::error::ensure;
use crate::{AnyBuffer, AnySource, AnyTarget, AsInput, Buffer, Device, ElementType, Result};

impl Device {
    /// The exact median of the elements that count, or NaN if none does.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_core::reduce::StatsOptions;
    ///
    /// assert_eq!(device.median(&[-1, -1, 5], &StatsOptions::default().min_valid(0))?, 5.0);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn median(
        &self,
        input: &(impl AsInput<Item: Numeric> + ?Sized),
        options: &StatsOptions<'_>,
    ) -> Result<f64> {
        Ok(self.quantiles(input, &[0.5], options)?[0])
    }

    /// The exact [quantile](super#quantiles) at each fraction from 0 to 1. All share their passes
    /// over the array.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// let quantiles = device.quantiles(&[1, 2, 3, 10], &[0.0, 0.5, 0.75], &Default::default())?;
    /// assert_eq!(quantiles, [1.0, 2.5, 4.75]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn quantiles(
        &self,
        input: &(impl AsInput<Item: Numeric> + ?Sized),
        fractions: &[f64],
        options: &StatsOptions<'_>,
    ) -> Result<Vec<f64>> {
        self.quantiles_any(input.source().into(), fractions, options)
    }

    /// [`quantiles`](Self::quantiles), for a type that is known only at run time.
    pub fn quantiles_any(
        &self,
        input: AnySource<'_>,
        fractions: &[f64],
        options: &StatsOptions<'_>,
    ) -> Result<Vec<f64>> {
        check_fractions(fractions)?;
        self.call(&[&input, &options.include]).run(|device| {
            device.with_filter(&input, options, |operands| {
                if input.is_empty() || fractions.is_empty() {
                    return Ok(vec![f64::NAN; fractions.len()]);
                }
                let counted = operands.counted(device)?;
                device.all_in_any_order(&counted.sequences(), |sequences| {
                    device.with_tiles(sequences, 0..input.len(), |whole| {
                        ask!(
                            device,
                            Quantile(QuantileJob {
                                counted: counted.over(whole),
                                fractions
                            })
                        )
                    })
                })
            })
        })
    }

    /// The median of each lane along some axes.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_core::ndarray::array;
    ///
    /// let frames = array![[1, 7], [900, 5], [2, 6]];
    /// assert_eq!(device.median_axes(&frames, 0, &Default::default())?.to_vec()?, [2.0, 6.0]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn median_axes(
        &self,
        input: &(impl AsInput<Item: Numeric> + ?Sized),
        axes: impl Into<Axes>,
        options: &StatsOptions<'_>,
    ) -> Result<Buffer<f64, IxDyn>> {
        Buffer::made(self.quantiles_axes_any(
            input.source().into(),
            &[0.5],
            &[],
            &axes.into(),
            options,
            None,
        )?)
    }

    /// Quantiles of each lane along some axes. The result has a first axis for the fractions.
    pub fn quantiles_axes(
        &self,
        input: &(impl AsInput<Item: Numeric> + ?Sized),
        fractions: &[f64],
        axes: impl Into<Axes>,
        options: &StatsOptions<'_>,
    ) -> Result<Buffer<f64, IxDyn>> {
        let (input, leading) = (input.source().into(), [fractions.len()]);
        Buffer::made(self.quantiles_axes_any(
            input,
            fractions,
            &leading,
            &axes.into(),
            options,
            None,
        )?)
    }

    /// [`quantiles_axes`](Self::quantiles_axes), for a type that is known only at run time. The
    /// fractions are an array of shape `leading`, whose axes the result starts with: none for a
    /// single number.
    pub fn quantiles_axes_any(
        &self,
        input: AnySource<'_>,
        fractions: &[f64],
        leading: &[usize],
        axes: &Axes,
        options: &StatsOptions<'_>,
        out: Option<AnyTarget<'_>>,
    ) -> Result<Option<AnyBuffer>> {
        check_fractions(fractions)?;
        ensure!(
            leading
                .iter()
                .try_fold(1, |len: usize, &axis| len.checked_mul(axis))
                == Some(fractions.len()),
            "{} quantiles cannot have the shape {leading:?}",
            fractions.len()
        );
        let along = Along::new(axes, input.shape())?;
        let shape = [leading, &along.output_shape()].concat();
        self.call(&[&input, &options.include, &out]).run(|device| {
            device.with_filter(&input, options, |operands| {
                device.produce(out, ElementType::F64, &shape, |target| {
                    if input.is_empty() || fractions.is_empty() {
                        return fill_with(device, target, f64::NAN.into());
                    }
                    along.run(
                        device,
                        operands,
                        true,
                        vec![target],
                        &|counted, lanes, mut outputs| {
                            let job = AxisQuantileJob {
                                counted,
                                lanes,
                                fractions,
                                output: outputs.remove(0),
                            };
                            device.backend().reduce(ReduceJob::AxisQuantile(job))
                        },
                    )
                })
            })
        })
    }
}

fn check_fractions(fractions: &[f64]) -> Result<()> {
    for fraction in fractions {
        ensure!(
            (0.0..=1.0).contains(fraction),
            "a quantile is from 0 to 1, not {fraction:?}"
        );
    }
    Ok(())
}
