//! Cases of frames that are mostly small counts, which invite narrow arithmetic.

use isokern_core::byte_offset::Dialect;
use isokern_core::reduce::Number;
use isokern_core::series::{AccumulatorOptions, Frame};
use isokern_core::{AnyArray, Device, ElementType, with_array, with_element};
use ndarray::Array2;

use super::calls::{encode, record};
use crate::harness::{Case, Verdict};
use crate::{Reference, bitshuffle, byte_offset, generate};

/// Values that are just too large for a narrow sum, or whose low bits look like a small count.
const OUTLIERS: [i32; 9] = [511, 512, -511, -512, 255, -2, 32_767, 65_539, -65_530];

/// Pixels, streams and chunks of counts with gaps and a few outliers, under each kind of range.
pub(super) fn small_counts(case: &Case, element: ElementType) -> Verdict {
    let (rows, columns) = case.scale.pick((1, 2101), (9, 2101), (101, 2101));
    let shape = [rows, columns];
    let counts = |index: usize| {
        let mut frame =
            byte_offset::inputs::poisson((rows, columns), 5.0, case.seed ^ index as u64);
        frame.column_mut(700).fill(-1);
        frame
            .column_mut(701)
            .fill(if element.size() > 1 { 511 } else { 127 });
        frame[(index % rows, index * 401 % columns)] = OUTLIERS[index % OUTLIERS.len()];
        frame
    };
    let counts: Vec<_> = (0..case.scale.pick(2, 9, 9)).map(counts).collect();
    let pixels: Vec<AnyArray> = with_element!(element, T in integers => {
        let cut = |frame: &Array2<i32>| frame.mapv(|count| count as T).into();
        counts.iter().map(cut).collect()
    }, else unreachable!("counts are integers"));
    let streams: Vec<_> = (counts
        .iter()
        .map(|frame| encode(frame, Dialect::Specification)))
    .collect();
    let reference = Device::new(Reference::new());
    let chunk = |frame: &AnyArray| with_array!(frame, frame => reference.encode_bitshuffle(frame));
    let chunks: Vec<_> = pixels.iter().flat_map(chunk).collect();

    let frames =
        (pixels.iter().zip(&streams).zip(&chunks)).flat_map(|((pixels, stream), chunk)| {
            [
                Frame::byte_offset(stream, element, &shape),
                Frame::pixels(pixels),
                Frame::bitshuffle(chunk, element, &shape),
            ]
        });
    let frames: Vec<_> = frames.cycle().take(case.scale.pick(5, 70, 140)).collect();
    let mask = generate::mask((rows, columns), 0.5, case.seed);
    let below_highest = (1 << (8 * element.size() - usize::from(element.is_signed()))) - 2;
    let ranges = [
        (Some(0), Some(below_highest), None),
        (None, None, None),
        (Some(6), None, Some(&mask)),
        (Some(-1), Some(300), None),
        (Some(600), None, None),
    ];
    (ranges.into_iter().take(case.scale.pick(1, 5, 5))).try_for_each(|(min, max, include)| {
        let mut options = AccumulatorOptions::default();
        [options.min_valid, options.max_valid] = [min, max].map(|end| end.map(Number::Integer));
        case.agree(&format!("from {min:?} to {max:?}"), &|on| {
            record(on, &frames, options, include)
        })
    })
}

/// Chunks whose blocks are smaller and larger than any piece that a backend may take at a time.
pub(super) fn chunks(case: &Case, element: ElementType) -> Verdict {
    let (len, size) = (case.scale.pick(291, 50_021, 300_007), element.size());
    let chunk = |block: usize| bitshuffle::inputs::chunk(len, size, block * size, case.seed);
    let chunks = [8, 1000, 2048, 4096, 6008, 40_000].map(chunk);
    let frames = (chunks.each_ref()).map(|chunk| Frame::bitshuffle(chunk, element, &[len]));
    case.agree("six sizes of block", &|on| {
        record(on, &frames, AccumulatorOptions::default(), None)
    })
}
