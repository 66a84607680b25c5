//! Backends with one defect in `series`, and the case that catches each.

use isokern_core::Backend;
use isokern_core::reduce::{ExactMoments, Moments, Summary};
use isokern_core::series::{FusedFrame, Layout};

use super::Defect;

#[test]
fn totals_taken_for_an_ordinary_output() {
    Defect::accumulate(|reference, mut job| {
        job.totals().host::<u64>()?.fill(0);
        reference.accumulate(job)
    })
    .caught_by("series/accumulate/u16/edge_sizes");
}

#[test]
fn a_sum_kept_in_32_bits() {
    Defect::accumulate(|reference, mut job| {
        let row = job.layout().sums().start;
        let mut totals = job.totals().host::<u64>()?;
        totals.row_mut(row).mapv_inplace(|sum| sum as i32 as u64);
        reference.accumulate(job)
    })
    .caught_by("series/accumulate/i32/magnitudes");
}

#[test]
fn a_maximum_that_ignores_the_valid_range() {
    Defect::accumulate(|reference, mut job| {
        let frame = job.frames()[0].host::<u8>()?;
        for (max, &pixel) in job
            .totals()
            .host::<u64>()?
            .row_mut(Layout::MAX)
            .iter_mut()
            .zip(frame)
        {
            *max = u64::from(pixel).max(*max);
        }
        reference.accumulate(job)
    })
    .caught_by("series/accumulate/u8/valid_values");
}

#[test]
fn a_scale_that_is_forgotten_between_jobs() {
    Defect::accumulate(|reference, mut job| {
        let falls = job.layout().spread().end - 1;
        job.totals().host::<u64>()?.row_mut(falls).fill(0);
        reference.accumulate(job)
    })
    .caught_by("series/accumulate/f64/scales");
}

#[test]
fn a_cut_stream_taken_for_a_frame() {
    Defect::accumulate_fused(|_, mut job| {
        for (index, frame) in job.frames().iter().enumerate() {
            if let FusedFrame::ByteOffset([.., 0x80, 0]) = frame {
                let moments = Moments::Integer(ExactMoments::default());
                job.report(
                    index,
                    Summary {
                        moments,
                        extrema: None,
                    },
                );
            }
        }
        Ok(())
    })
    .caught_by("series/accumulate/i32/bad_frames");
}
