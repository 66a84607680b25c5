//! Finds the peaks of given maps.
//!
//! Frames that share an array of thresholds go through each strip of it together, so that it comes
//! from memory once.

use std::ops::Range;

use isokern_core::corners::{PeaksJob, Score};
use isokern_core::{Result, Rows, with_element};

use super::peaks::{CandidateList, Finder, MarkedRow, ROW_PIXELS, apply_mask, into_spans};
use super::spans::SPAN;
use super::tiles::{OVERLAP, for_each_frame, frame_of, split, strips};
use crate::Cpu;
use crate::threshold::{CACHED_THRESHOLDS, Marker, Real, WORD};

/// The most frames that share one reading of the thresholds. Each needs its own list of candidates.
const SHARING_FRAMES: usize = 10;

pub(crate) fn find_peaks(cpu: &Cpu, job: PeaksJob<'_>) -> Result<()> {
    with_element!(job.map().element(), T => find_peaks_of::<T>(cpu, job))
}

fn find_peaks_of<T: Score + Real>(cpu: &Cpu, mut job: PeaksJob<'_>) -> Result<()> {
    let (maps, masks, frames, test) = (job.map(), job.mask(), job.frames(), job.test());
    let marker = Marker::<T>::new(test, maps.len())?;
    let not_valid = (test.valid().map(|[_, most]| most), test.no_data());
    let search = |frame: usize, rows: Range<usize>, finder: &mut Finder<'_, T>| {
        let map = frame_of::<T>(maps, frames, frame)?;
        let mask = masks
            .map(|masks| frame_of(masks, frames, frame))
            .transpose()?;
        let (mut words, mut marks) = ([0; ROW_PIXELS / WORD], [0; ROW_PIXELS / SPAN]);
        for y in rows.start + 1..rows.end - 1 {
            for columns in split(frames.width, ROW_PIXELS + OVERLAP, OVERLAP) {
                let inner = columns.start + 1..columns.end - 1;
                let words = &mut words[..inner.len().div_ceil(WORD)];
                let pixels = &map.row_slice(y)[inner.clone()];
                if marker.mark(pixels, (frame * frames.height + y, inner.start), words) == 0 {
                    continue;
                }
                mask.inspect(|mask| apply_mask(&mask.row_slice(y)[inner.clone()], words));
                finder.search(&MarkedRow {
                    rows: [y - 1, y, y + 1].map(|y| &map.row_slice(y)[columns.start..]),
                    spans: into_spans(words, &mut marks),
                    marks: &marks,
                    index: y * frames.width + inner.start,
                    not_valid,
                })?;
            }
        }
        Ok(())
    };

    let is_shared = test
        .thresholds()
        .is_some_and(|each| each.len() < maps.len());
    let (group, cached_rows) = match is_shared && frames.pixels() > CACHED_THRESHOLDS {
        true => (SHARING_FRAMES, CACHED_THRESHOLDS.div_ceil(frames.width)),
        false => (1, frames.height),
    };
    let groups = job.selections().chunks_mut(group);
    for_each_frame(
        &cpu.threads,
        frames.pixels(),
        groups,
        |threads, number, selections| {
            let new_list = |_| CandidateList::new(&cpu.pool, frames.pixels());
            let mut lists = selections
                .iter()
                .map(new_list)
                .collect::<Result<Vec<_>>>()?;
            threads.try_for_each_with(
                strips(threads, frames.shape(), 1, OVERLAP),
                || lists.iter().map(Finder::new).collect::<Result<Vec<_>>>(),
                |finders, strip| {
                    for rows in split(strip.len(), cached_rows + OVERLAP, OVERLAP) {
                        let rows = strip.start + rows.start..strip.start + rows.end;
                        for (frame, finder) in (number * group..).zip(&mut *finders) {
                            search(frame, rows.clone(), finder)?;
                        }
                    }
                    finders.iter_mut().try_for_each(Finder::hand_in)
                },
            )?;
            threads.try_for_each(
                selections.iter_mut().zip(&mut lists),
                |(selection, list)| selection.offer_all::<T>(list.as_mut_slice()),
            )
        },
    )
}
