//! Defects that any operation can have, and the standard case that catches each.
//!
//! Most of these backends compute the right `densify` of `f32`, and go wrong in storing it.
#![allow(unsafe_code)]

use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use isokern_core::csr::DensifyJob;
use isokern_core::{Backend, Result, Rows};
use isokern_host::FloatMode;
use ndarray::{Array2, ArrayViewMut2, Axis, s};

use super::Defect;

impl Defect {
    /// A backend that gives `store` the right answer and the output.
    pub fn storing(
        store: impl Fn(Array2<f32>, ArrayViewMut2<'_, f32>) + Send + Sync + 'static,
    ) -> Self {
        Self::densify(move |_, mut job| {
            store(answer(&mut job)?, job.output().host()?);
            Ok(())
        })
    }
}

fn answer(job: &mut DensifyJob<'_>) -> Result<Array2<f32>> {
    let [row_pointers, columns] = [job.row_pointers(), job.columns()].map(|indices| {
        let words = indices
            .host::<u32>()
            .map(|view| view.mapv(|index| index as usize));
        words.or_else(|_| {
            indices
                .host::<u64>()
                .map(|view| view.mapv(|index| index as usize))
        })
    });
    let (row_pointers, columns) = (row_pointers?, columns?);
    let values = job.values().host::<f32>()?.row_slice(0);
    let mut sums = Array2::from_elem(job.output().shape(), None);
    for (y, row) in job.rows().enumerate() {
        for entry in row_pointers[[0, row]]..row_pointers[[0, row + 1]] {
            *sums[[y, columns[[0, entry]]]].get_or_insert(0.0) += values[entry];
        }
    }
    Ok(sums.mapv(|sum| sum.unwrap_or(job.fill())))
}

#[test]
fn an_unwritten_last_element_shows_the_poison() {
    let mismatch = Defect::storing(|answer, mut output| {
        let cells = output.iter_mut().zip(&answer).take(answer.len() - 1);
        cells.for_each(|(cell, &value)| *cell = value);
    })
    .caught_by("csr/densify/f32/edge_sizes");
    assert!(mismatch.actual.ends_with("(0xa5a5a5a5)"), "{mismatch:?}");
}

#[test]
fn a_full_last_chunk_taken_for_an_empty_one() {
    Defect::storing(|answer, mut output| {
        let width = answer.ncols();
        let done = (width - 1) / 4096 * 4096 + width % 4096;
        output
            .slice_mut(s![.., ..done])
            .assign(&answer.slice(s![.., ..done]));
    })
    .caught_by("csr/densify/f32/edge_sizes");
}

#[test]
fn an_offset_that_wraps_at_sixteen_bits() {
    Defect::storing(|answer, mut output| {
        for (offset, &value) in answer.iter().enumerate() {
            let offset = usize::from(offset as u16);
            output[[offset / answer.ncols(), offset % answer.ncols()]] = value;
        }
    })
    .caught_by("csr/densify/f32/large");
}

#[test]
fn an_output_assumed_to_be_aligned() {
    Defect::storing(|answer, mut output| {
        let head = output.as_ptr().align_offset(16).min(answer.ncols());
        output
            .slice_mut(s![.., head..])
            .assign(&answer.slice(s![.., head..]));
    })
    .caught_by("csr/densify/f32/edge_sizes");
}

#[test]
fn an_ignored_stride() {
    let mismatch = Defect::storing(|answer, mut output| {
        if output.stride_of(Axis(0)) < 0 {
            return output.assign(&answer);
        }
        // SAFETY: packed rows end no later than rows with gaps, which the suite owns too.
        unsafe { output.as_mut_ptr().copy_from(answer.as_ptr(), answer.len()) };
    })
    .caught_by("csr/densify/f32/layouts");
    assert!(mismatch.input.contains("Padded"), "{mismatch:?}");
}

#[test]
fn a_stride_that_loses_its_sign() {
    let mismatch = Defect::storing(|answer, mut output| {
        if output.stride_of(Axis(0)) < 0 {
            output.invert_axis(Axis(0));
        }
        output.assign(&answer);
    })
    .caught_by("csr/densify/f32/layouts");
    assert!(mismatch.input.contains("Flipped"), "{mismatch:?}");
}

#[test]
fn a_write_just_outside_the_view() {
    for past_the_end in [true, false] {
        let mismatch = Defect::storing(move |answer, mut output| {
            output.assign(&answer);
            let offset = if past_the_end {
                answer.len() as isize
            } else {
                -1
            };
            // SAFETY: this case gives the backend contiguous outputs with a guard band each side.
            unsafe { output.as_mut_ptr().offset(offset).write(0.0) };
        })
        .caught_by("csr/densify/f32/edge_sizes");
        assert_eq!(mismatch.subject, "memory around the output");
    }
}

#[test]
fn an_input_used_as_scratch() {
    let mismatch = Defect::sparsify(|reference, job| {
        let first = job.input().host::<u32>()?.as_ptr().cast_mut();
        reference.sparsify(job)?;
        // SAFETY: the input is the suite's own writable copy, and nothing reads it meanwhile.
        unsafe { first.write_volatile(!first.read()) };
        Ok(())
    })
    .caught_by("csr/sparsify/f32/edge_sizes");
    assert_eq!(mismatch.subject, "input after the call");
}

#[test]
fn scratch_that_is_cleared_only_when_it_grows() {
    let scratch = Mutex::new(Vec::new());
    Defect::storing(move |answer, mut output| {
        let mut scratch = scratch.lock().unwrap();
        if scratch.len() < answer.len() {
            *scratch = vec![0.0; answer.len()];
        }
        for ((cell, kept), &value) in output.iter_mut().zip(&mut *scratch).zip(&answer) {
            if value.to_bits() != 0 {
                *kept = value;
            }
            *cell = *kept;
        }
    })
    .caught_by("csr/densify/f32/small_after_large");
}

#[test]
fn scratch_that_callers_share() {
    let scratch = Mutex::new(Array2::default((0, 0)));
    Defect::storing(move |answer, mut output| {
        *scratch.lock().unwrap() = answer;
        thread::sleep(Duration::from_millis(100));
        let scratch = scratch.lock().unwrap();
        output
            .iter_mut()
            .zip(&*scratch)
            .for_each(|(cell, &value)| *cell = value);
    })
    .caught_by("csr/densify/f32/concurrent_callers");
}

#[test]
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
fn a_float_mode_that_is_left_changed() {
    let mismatch = Defect::storing(|answer, mut output| {
        output.assign(&answer);
        let (_, flushing) = FloatMode::others().next().unwrap();
        // SAFETY: nothing but the test's verdict depends on a float.
        std::mem::forget(unsafe { flushing.enter() });
    })
    .caught_by("csr/densify/f32/edge_sizes");
    assert_eq!(mismatch.subject, "float mode after the call");
}

#[test]
fn a_wrong_sign_is_shrunk_to_the_smallest_shape() {
    let mismatch = Defect::storing(|answer, mut output| {
        output.assign(&answer);
        if let Some(cell) = output.get_mut([2, 9]) {
            *cell = -*cell;
        }
    })
    .caught_by("csr/densify/f32/random_shapes");
    assert!(mismatch.input.starts_with("shape (3, 10),"), "{mismatch:?}");
    assert_eq!(mismatch.coordinate, [2, 9]);
}

#[test]
fn an_error_flag_that_is_never_cleared() {
    let failed = Mutex::new(None);
    Defect::decode_byte_offset(move |reference, mut job| {
        let pixels = job.output().len();
        let decoded = reference.decode_byte_offset(job)?;
        let mut failed = failed.lock().unwrap();
        *failed = failed.or((decoded.pixels < pixels).then_some(decoded));
        Ok(failed.unwrap_or(decoded))
    })
    .caught_by("byte_offset/decode/i32/good_after_error");
}
