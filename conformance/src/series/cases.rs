//! The cases of `series`.

use isokern_core::byte_offset::Dialect;
use isokern_core::reduce::Number;
use isokern_core::series::{AccumulatorOptions, Collector, Frame};
use isokern_core::valid::Valid;
use isokern_core::{
    AnyArray, AsInput, AsOutput, Device, Element, ElementType, Result, with_element,
};
use ndarray::{Array2, Array3};

use super::calls::{encode, record};
use super::counts;
use crate::harness::{Case, Cases, Shape, Trial, Verdict};
use crate::{Reference, byte_offset, generate};

pub(crate) fn register(cases: &mut Cases) {
    for element in ElementType::ALL {
        cases.add("accumulate", element, "valid_values", move |case| {
            valid_values(case, element)
        });
        with_element!(element, T in [U16, I32, F32] => cases.add_standard("accumulate", element, accumulate::<T>), else ());
        if matches!(
            element,
            ElementType::I16 | ElementType::U32 | ElementType::I32
        ) {
            cases.add("accumulate", element, "streams", move |case| {
                streams(case, element)
            });
            cases.add("accumulate", element, "chunks", move |case| {
                counts::chunks(case, element)
            });
        }
        if !element.is_float() && element.size() <= 4 {
            cases.add("accumulate", element, "small_counts", move |case| {
                counts::small_counts(case, element)
            });
        }
    }
    cases.add("accumulate", ElementType::F64, "scales", scales);
    let mut add = |function, behaviour, body: fn(&Case) -> Verdict| {
        cases.add(function, ElementType::I32, behaviour, body);
    };
    add("accumulate", "magnitudes", magnitudes);
    add("accumulate", "bad_frames", bad_frames);
    add("accumulate", "frames_of_a_batch", frames_of_a_batch);
    add("collect", "every_kind", collect);
}

fn with_moments(min_valid: Option<Number>, max_valid: Option<Number>) -> AccumulatorOptions {
    let mut options = AccumulatorOptions::default();
    (options.min_valid, options.max_valid, options.moments) = (min_valid, max_valid, true);
    options
}

fn pixels(frames: &[AnyArray]) -> Vec<Frame<'_>> {
    frames.iter().map(Frame::pixels).collect()
}

fn accumulate<T: Element>(on: &Trial, shape: Shape, seed: u64) -> Result<()> {
    let frames = [
        generate::ties::<T, _>(shape, seed),
        generate::random(shape, seed),
        generate::ties(shape, !seed),
    ];
    let frames = frames
        .iter()
        .map(|frame| on.input(frame))
        .collect::<Result<Vec<_>>>()?;
    let frames: Vec<_> = frames
        .iter()
        .map(|frame| Frame::pixels(frame.source()))
        .collect();
    let mut options = with_moments(Some(1.into()), None);
    options.moments = seed.is_multiple_of(2);
    let include = (seed.is_multiple_of(3)).then(|| generate::mask(shape, 0.7, seed));
    record(on, &frames, options, include.as_ref())
}

/// More frames than one launch takes, with the ends of the type, under each kind of range.
fn valid_values(case: &Case, element: ElementType) -> Verdict {
    let shape = case.scale.pick((3, 23), (47, 101), (311, 509));
    let frame = |index: u64| -> AnyArray {
        with_element!(element, T => match index % 3 {
            0 => generate::special::<T, _>(shape, 0.1, case.seed ^ index).into(),
            _ => generate::ties::<T, _>(shape, case.seed ^ index).into(),
        })
    };
    let (frames, mask): (Vec<_>, _) = (
        (0..11).map(frame).collect(),
        generate::mask(shape, 0.5, case.seed),
    );
    let ranges = [
        (None, None, None, None),
        (Some(1.0), Some(2.0), None, Some(&mask)),
        (Some(0.0), Some(100.0), Some(2), Some(&mask)),
        (Some(1.25), Some(1.5), None, None),
    ];
    ranges
        .into_iter()
        .try_for_each(|(min, max, no_data, include)| {
            let valid = Valid::of(None, no_data.map(Number::Integer), element);
            let frames: Vec<_> = pixels(&frames)
                .into_iter()
                .map(|frame| frame.valid(valid))
                .collect();
            case.agree(
                &format!("from {min:?} to {max:?} but for {no_data:?}"),
                &|on| {
                    record(
                        on,
                        &frames,
                        with_moments(min.map(Number::F64), max.map(Number::F64)),
                        include,
                    )
                },
            )
        })
}

/// Streams of every kind of token, with tasks and runs that end anywhere among them.
fn streams(case: &Case, element: ElementType) -> Verdict {
    let shape = case.scale.pick((7, 41), (211, 523), (1031, 1531));
    let stream = |index| {
        byte_offset::inputs::stream(shape.0 * shape.1, Dialect::Specification, case.seed ^ index)
    };
    let mut streams: Vec<_> = (0..3).map(stream).collect();
    streams.push(encode(
        &byte_offset::inputs::pilatus(shape, case.seed),
        Dialect::Specification,
    ));
    let frames: Vec<_> = (streams.iter().cycle().take(6))
        .map(|stream| Frame::byte_offset(stream, element, &[shape.0, shape.1]))
        .collect();
    [true, false].into_iter().try_for_each(|projections| {
        let mut options = with_moments(Some(0.into()), None);
        options.projections = projections;
        case.agree(&format!("projections {projections}"), &|on| {
            record(on, &frames, options, None)
        })
    })
}

/// Each pixel's values grow or shrink across both steps of the scale.
fn scales(case: &Case) -> Verdict {
    let noise = generate::random::<f64, _>((5, 5 * 5 * 5), case.seed);
    let frames: Vec<AnyArray> = (0..5)
        .map(|frame| {
            let scale = |pixel: usize| {
                [1e-200, 1e-91, 1.0, 1e90, 1e200][pixel / 5_usize.pow(frame % 3) % 5]
            };
            Array2::from_shape_fn((1, 125), |(_, pixel)| {
                noise[(frame as usize, pixel)] * scale(pixel)
            })
            .into()
        })
        .collect();
    case.agree("five frames", &|on| {
        record(on, &pixels(&frames), with_moments(None, None), None)
    })
}

/// A long series of each magnitude at which a narrow partial sum could overflow.
fn magnitudes(case: &Case) -> Verdict {
    let (count, columns) = case.scale.pick((10, 40), (140, 2100), (300, 9000));
    let powers = (7..=31).step_by(case.scale.pick(12, 1, 1));
    powers.into_iter().try_for_each(|power| {
        let value = ((1_i64 << power) - 1) as i32;
        let frame = Array2::from_shape_fn(
            (1, columns),
            |(_, column)| if column == 3 { -value } else { value },
        )
        .into();
        let frames = vec![Frame::pixels(&frame as &AnyArray); count];
        case.agree(&format!("values of {value}"), &|on| {
            record(on, &frames, with_moments(None, None), None)
        })
    })
}

fn frames_of_a_batch(case: &Case) -> Verdict {
    let batch: Array3<i32> = generate::random((3, 5, 7), case.seed);
    case.agree_in_every_layout("three frames", &|on| {
        let batch = on.input(&batch)?;
        let frames = (0..3).map(|index| Frame::of_batch(batch.source(), index));
        record(
            on,
            &frames.collect::<Result<Vec<_>>>()?,
            with_moments(None, None),
            None,
        )
    })
}

fn chunk(frame: &Array2<i32>) -> Vec<u8> {
    Device::new(Reference::new())
        .encode_bitshuffle(frame)
        .expect("any frame can be encoded")
}

/// Frames that fail at their very end leave no trace, and one in the other dialect is good.
fn bad_frames(case: &Case) -> Verdict {
    let (rows, columns) = case.scale.medium_shape();
    let frame = byte_offset::inputs::poisson((rows, columns), 50.0, case.seed);
    let (bright, shape) = (Array2::from_elem((rows, columns), 10_000), [rows, columns]);
    let mut ambiguous = frame.clone();
    (ambiguous[(1, 1)], ambiguous[(1, 2)]) = (0, i32::MIN);
    let whole = encode(&bright, Dialect::Specification);
    let streams = [
        whole[..whole.len() - 1].to_vec(),
        encode(&frame, Dialect::Specification),
        [&whole[..], &[0]].concat(),
        [&whole[..], &[0x80]].concat(),
        [&whole[..whole.len() - 1], &[0x80, 0]].concat(),
        encode(&ambiguous, Dialect::Cbflib),
    ];
    // This breaks the last match of the last block.
    let mut chunks = [chunk(&bright), chunk(&frame)];
    let end = chunks[0].len() - rows * columns % 8 * 4;
    chunks[0][end - 12..end].fill(0xff);
    let streams = streams
        .iter()
        .map(|stream| Frame::byte_offset(stream, ElementType::I32, &shape));
    let chunks = chunks
        .iter()
        .map(|chunk| Frame::bitshuffle(chunk, ElementType::I32, &shape));
    let frames: Vec<_> = streams.chain(chunks).collect();
    case.agree("good and bad frames", &|on| {
        record(on, &frames, with_moments(None, None), None)
    })
}

/// Frames of an odd size, so that none but the first starts aligned.
fn collect(case: &Case) -> Verdict {
    let (rows, columns) = case.scale.medium_shape();
    let frame = byte_offset::inputs::pilatus((rows, columns), case.seed);
    let batch: Array3<i32> = generate::random((2, rows, columns), case.seed);
    let (stream, chunk, shape) = (
        encode(&frame, Dialect::Specification),
        chunk(&frame),
        [rows, columns],
    );
    case.agree_in_every_layout("pixels, a stream and a chunk", &|on| {
        let (batch, mut output) = (on.input(&batch)?, on.output::<i32, _>((4, rows, columns))?);
        let frames = [
            Frame::of_batch(batch.source(), 1)?,
            Frame::byte_offset(&stream, ElementType::I32, &shape),
            Frame::bitshuffle(&chunk, ElementType::I32, &shape),
            Frame::of_batch(batch.source(), 0)?,
        ];
        let mut collector = Collector::new(&on.device, 4, Some(output.target().into()));
        (frames.chunks(2).flat_map(|frames| collector.add(frames))).collect::<Result<()>>()?;
        collector.finish().map(drop)
    })
}
