//! Bounds the mean square of a band in host memory, in one pass and with no copy.
//!
//! Denoising defines a threshold by a band's statistics, which take a copy and two passes in a fixed
//! order. But a threshold for `f32` has only 24 bits. If both bounds round to the same one, the
//! statistics would give it too.

use std::ops::Range;

use isokern_host::{Cache, Threads, multiversioned};

use super::frames::{Frames, strides};

/// The most samples of a row that are added at a time. Their sums stay in L1.
const PIECE: usize = 1024;

/// The samples of one task: enough to outweigh handing it to a thread.
const TASK: usize = 64 << 10;

/// How many samples early a piece is prefetched, since the processor does not see the next row coming.
const AHEAD: usize = 2048;

/// With more frames, the bounds of one or another would too often give two thresholds.
const MOST_FRAMES: usize = 64;

/// Listing shorter rows would take more memory than copying them.
const SHORTEST_ROW: usize = 4;

/// More roundings than lie between any sample and the threshold that the statistics give. Those
/// of groups are in `f64`.
const ROUNDINGS_OF_STATISTICS: usize = 1024;

/// For each frame, two numbers that enclose the mean square of a band, as its statistics give it.
/// `None` if there are many frames or the rows are very short, or if a sample is not finite.
pub(super) fn mean_squares(
    threads: &Threads,
    coefficients: &[f32],
    frames: &Frames,
    band: &[Range<usize>],
) -> Option<Vec<[f64; 2]>> {
    if frames.count() > MOST_FRAMES {
        return None;
    }
    let (shape, mut ranges) = (frames.merged(&frames.shape), [0..1, 0..1, 0..1]);
    for &axis in &frames.axes {
        ranges[frames.role(axis)] = band[axis].clone();
    }
    let ([_, _, b, _, c, _, channels], steps) = (shape, strides(shape));
    let [planes, rows, columns] = ranges;
    let (row_len, count) = (
        columns.len() * channels,
        planes.len() * rows.len() * columns.len(),
    );
    if row_len < SHORTEST_ROW {
        return None;
    }
    let width = row_len.min(PIECE / channels * channels);

    let mut bounds = Vec::new();
    for frame in 0..frames.count() / channels {
        let first = frame / (b * c) * steps[0] + frame / c % b * steps[2] + frame % c * steps[4];
        let mut pieces = Vec::new();
        for z in planes.clone() {
            for y in rows.clone() {
                let start = first + z * steps[1] + y * steps[3] + columns.start * channels;
                pieces.extend(coefficients[start..][..row_len].chunks(width));
            }
        }
        let parts = threads.map(pieces.chunks(TASK / width), |pieces| {
            let mut sums = vec![0.0; width];
            add_squares(pieces, &mut sums);
            let of_channel = |channel| sums.iter().skip(channel).step_by(channels).sum();
            (0..channels).map(of_channel).collect::<Vec<f64>>()
        });
        let roundings = pieces.len().min(TASK / width) + width + parts.len();
        let error = (roundings + ROUNDINGS_OF_STATISTICS) as f64 * f64::EPSILON;
        bounds.extend((0..channels).map(|channel| {
            let mean = parts.iter().map(|sums| sums[channel]).sum::<f64>() / count as f64;
            [mean * (1.0 - error), mean * (1.0 + error)]
        }));
    }
    let is_finite = bounds.iter().flatten().all(|bound| bound.is_finite());
    is_finite.then_some(bounds)
}

/// Adds the square of each sample of each piece to the sum of its position.
#[multiversioned]
fn add_squares(pieces: &[&[f32]], sums: &mut [f64]) {
    let ahead = AHEAD / sums.len();
    for (index, piece) in pieces.iter().enumerate() {
        if let Some(coming) = pieces.get(index + ahead) {
            Cache::L1.prefetch(coming, 0);
        }
        for (sum, &sample) in sums.iter_mut().zip(*piece) {
            *sum += f64::from(sample) * f64::from(sample);
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array4, s};

    use super::*;

    #[test]
    fn the_bounds_closely_enclose_each_channel_of_each_frame_unless_one_has_a_nan() {
        let shape = [2, 150, 400, 3];
        let mut all = Array4::from_shape_fn(shape, |(frame, y, x, channel)| {
            ((y * x % 13) as f32 - 6.0) * (1 + 3 * frame + channel) as f32
        });
        let frames = Frames::new(&shape, vec![1, 2], [0; 2]);
        let band = [0..2, 5..140, 7..390, 0..3];
        let bounds = |all: &Array4<f32>| {
            mean_squares(Threads::CURRENT, all.as_slice().unwrap(), &frames, &band)
        };
        all[[1, 4, 7, 2]] = f32::NAN;
        let found = bounds(&all).unwrap();
        assert_eq!(found.len(), 6);
        for (index, [low, high]) in found.into_iter().enumerate() {
            let samples = all.slice(s![index / 3, 5..140, 7..390, index % 3]);
            let exact = samples.mapv(|x| f64::from(x * x)).mean().unwrap();
            assert!(low < exact && exact < high && high - low < 1e-11 * exact);
        }
        all[[1, 5, 7, 2]] = f32::NAN;
        assert_eq!(bounds(&all), None);
    }
}
