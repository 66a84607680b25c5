//! Defects that only a backend with its own memory can have: in `convert`, and with a mask that repeats.
#![allow(unsafe_code)]

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use isokern_conformance::{Options, Reference, run};
use isokern_core::reduce::{
    ExactMoments, Extrema, Moments, ReduceJob, Sequence, StatsJob, Summary,
};
use isokern_core::{
    Allocation, AnySource, AnyView, Backend, Conversion, ConvertJob, Converted, Device, DeviceKind,
    ElementType, Error, Feature, Info, Memory, Result,
};

use super::caught_by;

/// A backend with memory of its own, and just the kernels that these cases need.
struct Resident {
    info: Info,
    convert: for<'a> fn(AnySource<'a>, ElementType, Conversion) -> Result<Converted<'a>>,
    /// Which of a mask's `len` flags belongs to the element at a position.
    flag: fn(position: usize, len: usize) -> usize,
}

impl Default for Resident {
    fn default() -> Self {
        Self {
            info: Info::new("resident", DeviceKind::Other),
            convert,
            flag: |position, len| position % len,
        }
    }
}

fn convert(input: AnySource<'_>, to: ElementType, rule: Conversion) -> Result<Converted<'_>> {
    Device::new(Reference::new()).convert(input, to, rule)
}

/// Words, so that any element type is aligned.
type Words = Vec<u64>;

fn items<T: Pod>(input: Sequence<'_>) -> Result<&[T]> {
    Ok(&cast_slice(input.allocation::<Words>()?)[..input.len()])
}

// SAFETY: each allocation is a vector of its own with enough words, and slices check each range.
unsafe impl Memory for Resident {
    fn allocate(&self, bytes: usize) -> Result<Allocation> {
        Ok(Allocation::new(vec![0u64; bytes.div_ceil(8)]))
    }

    fn write(&self, to: &mut Allocation, offset: usize, from: &[u8]) -> Result<()> {
        cast_slice_mut(to.get_mut::<Words>()?)[offset..][..from.len()].copy_from_slice(from);
        Ok(())
    }

    fn read(&self, from: &Allocation, offset: usize, to: &mut [u8]) -> Result<()> {
        to.copy_from_slice(&cast_slice(from.get::<Words>()?)[offset..][..to.len()]);
        Ok(())
    }
}

impl Backend for Resident {
    fn info(&self) -> &Info {
        &self.info
    }

    fn memory(&self) -> Option<&dyn Memory> {
        Some(self)
    }

    fn supports(&self, feature: Feature) -> bool {
        feature == Feature::RepeatedMask
    }

    fn convert(&self, mut job: ConvertJob<'_>) -> Result<bool> {
        let (input, to) = (job.input(), job.output().element());
        let bytes = &cast_slice(input.allocation::<Words>()?)[..input.len() * input.item_size()];
        let view = AnyView::from_bytes(input.element(), &[input.len()], bytes)?;
        let Ok(converted) = (self.convert)(view.into(), to, job.conversion()) else {
            return Ok(false);
        };
        let bytes = converted.view().and_then(|view| view.as_bytes()).unwrap();
        cast_slice_mut(job.output().allocation::<Words>()?)[..bytes.len()].copy_from_slice(bytes);
        Ok(true)
    }

    fn reduce(&self, job: ReduceJob<'_>) -> Result<()> {
        match job {
            ReduceJob::Sum(job) if job.input().element() == ElementType::U8 => {
                let sum: u64 = items::<u8>(job.input())?
                    .iter()
                    .copied()
                    .map(u64::from)
                    .sum();
                job.finish(sum.into())
            }
            ReduceJob::Stats(job) if job.input().element() == ElementType::I32 => self.stats(job),
            _ => Err(Error::unsupported(&self.info, "this reduction")),
        }
    }
}

impl Resident {
    fn stats(&self, job: StatsJob<'_>) -> Result<()> {
        let flags = job.include().map_or(Ok(&[1u8][..]), items)?;
        let counted = (items::<i32>(job.input())?.iter().copied().zip(0..))
            .filter(|&(_, position)| flags[(self.flag)(position, flags.len())] != 0);
        let mut moments = ExactMoments::default();
        for (value, _) in counted.clone() {
            moments.count += 1;
            moments.sum += i128::from(value);
            moments.squares[0] += u128::from(value.unsigned_abs()).pow(2);
        }
        let greatest = counted.clone().min_by_key(|&(value, _)| !value);
        let extrema = (counted.min().zip(greatest)).map(|((min, argmin), (max, argmax))| Extrema {
            min: min.into(),
            max: max.into(),
            argmin,
            argmax,
        });
        let moments = Moments::Integer(moments);
        job.finish(Summary { moments, extrema })
    }

    /// Asserts that a case fails on this backend, and passes on the one without its defect.
    #[track_caller]
    fn caught_by(self, case: &str) {
        let options = Options::default().filter(case);
        let report = run(&Device::new(Self::default()), &options).unwrap();
        assert!(report.passed, "{report}");
        caught_by(self, case);
    }
}

#[test]
fn a_conversion_that_misses_what_does_not_fit() {
    Resident {
        convert: |input, to, rule| match rule {
            Conversion::Exact => convert(input, to, Conversion::Nearest),
            _ => convert(input, to, rule),
        },
        ..Resident::default()
    }
    .caught_by("reduce/convert/i32/random");
}

#[test]
fn a_conversion_that_rounds_twice_on_the_way_to_f16() {
    Resident {
        convert: |input, to, rule| {
            if to != ElementType::F16 {
                return convert(input, to, rule);
            }
            let single = convert(input, ElementType::F32, rule)?;
            match convert(single.view().unwrap().into(), to, rule)? {
                Converted::Owned(half) => Ok(Converted::Owned(half)),
                Converted::Borrowed(_) => unreachable!("the type changes"),
            }
        },
        ..Resident::default()
    }
    .caught_by("reduce/convert/f64/limits");
}

#[test]
fn a_mask_of_one_frame_that_does_not_repeat() {
    Resident {
        flag: |position, len| position.min(len - 1),
        ..Resident::default()
    }
    .caught_by("reduce/stats/i32/mask_of_a_frame");
}
