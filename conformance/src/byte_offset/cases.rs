//! The cases of `byte_offset`.

use isokern_core::byte_offset::{DecodeOptions, Dialect, EncodeOptions, LONGEST_TOKEN};
use isokern_core::{Element, ElementType, Result, with_element};
use proptest::collection::vec;
use proptest::sample::select;

use super::inputs;
use super::reference::{lowest, write_token};
use crate::harness::{Case, Cases, Shape, Trial, Verdict};

const SPECIFICATION: Dialect = Dialect::Specification;
const DIALECTS: [Dialect; 2] = [SPECIFICATION, Dialect::Cbflib];

pub(crate) fn register(cases: &mut Cases) {
    for element in ElementType::ALL {
        with_element!(element, T in integers => {
            cases.add("decode", element, "dialects", decode_dialects::<T>);
            cases.add("decode", element, "to_f32", move |case| to_f32(case, element));
            cases.add("encode", element, "mixed_deltas", mixed_deltas::<T>);
            cases.add("encode", element, "token_limits", token_limits::<T>);
        }, else ());
        // Shapes and layouts depend on an element's size, not on its sign.
        with_element!(element, T in [U8, I16, I32, U64] => {
            cases.add_standard("decode", element, decode::<T>);
            cases.add_standard("encode", element, encode::<T>);
        }, else ());
    }
    cases.add_standard("decode", ElementType::F32, decode::<f32>);

    let mut add = |function, behaviour, body: fn(&Case) -> Verdict| {
        cases.add(function, ElementType::I32, behaviour, body);
    };
    add("decode", "escapes_across_edges", escapes_across_edges);
    add("decode", "all_escapes", all_escapes);
    add("decode", "every_truncation", every_truncation);
    add("decode", "bytes_left_over", bytes_left_over);
    add("decode", "good_after_error", good_after_error);
    add("decode", "arbitrary_bytes", arbitrary_bytes);
    add("encode", "detector_frames", detector_frames);
    add("encode", "first_ambiguous_pixel", first_ambiguous_pixel);
}

/// Enough pixels for a backend to share them out.
fn many(case: &Case) -> usize {
    case.scale.pick(600, 200_000, 3_000_000)
}

fn decode_as<T: Element>(
    on: &Trial,
    bytes: &[u8],
    shape: Shape,
    options: DecodeOptions,
) -> Result<()> {
    (on.device).decode_byte_offset_into(&on.input(bytes)?, &options, &mut on.output::<T, _>(shape)?)
}

fn decode_i32(on: &Trial, bytes: &[u8], pixels: usize) -> Result<()> {
    decode_as::<i32>(on, bytes, (1, pixels), DecodeOptions::default())
}

fn decode<T: Element>(on: &Trial, shape: Shape, seed: u64) -> Result<()> {
    let bytes = inputs::stream(shape.0 * shape.1, SPECIFICATION, seed);
    decode_as::<T>(on, &bytes, shape, DecodeOptions::default())
}

/// A bare −2³¹ is a whole token in one dialect, and the start of a longer one in the other.
fn decode_dialects<T: Element>(case: &Case) -> Verdict {
    let count = many(case);
    let mut bytes = Vec::new();
    for part in 0..100 {
        bytes.extend(inputs::stream(
            count / 100 - 1,
            Dialect::Cbflib,
            case.seed ^ part,
        ));
        write_token(lowest(4), 4, &mut bytes);
    }
    DIALECTS.into_iter().try_for_each(|dialect| {
        let options = DecodeOptions::default().dialect(dialect);
        case.agree_or_refuse(&format!("{dialect:?}"), &|on| {
            decode_as::<T>(on, &bytes, (1, count), options)
        })
    })
}

/// The running value is cut to the element type first, and rounded once.
fn to_f32(case: &Case, element: ElementType) -> Verdict {
    let (rows, columns) = case.scale.medium_shape();
    let mut bytes = Vec::new();
    // Ties, and values just past a tie that rounding to f64 first would turn into one.
    let awkward = [
        0,
        (1 << 24) + 1,
        (1 << 24) + 3,
        (1 << 60) + (1 << 36) + 1,
        -1,
    ];
    for pair in awkward.windows(2) {
        write_token(pair[1] - pair[0], 8, &mut bytes);
    }
    let count = rows * columns - (awkward.len() - 1);
    bytes.extend(inputs::stream(count, SPECIFICATION, case.seed));
    let options = DecodeOptions::default().element(element);
    case.agree("mixed tokens", &|on| {
        decode_as::<f32>(on, &bytes, (rows, columns), options)
    })
}

/// Each kind of token, cut at each of its bytes by every multiple of 256.
fn escapes_across_edges(case: &Case) -> Verdict {
    const PERIOD: usize = 256;

    let periods = many(case).div_ceil(PERIOD);
    for (width, delta) in [(2, 0x0180), (4, 0x0180_0080), (8, 0x0180_0000_0080_0080)] {
        let mut period = Vec::new();
        write_token(delta, width, &mut period);
        let len = period.len();
        period.resize(PERIOD, 1);
        for before in (1..=len).step_by(case.scale.pick(4, 1, 1)) {
            let bytes = [vec![0xff; PERIOD - before], period.repeat(periods)].concat();
            let pixels = bytes.len() - periods * (len - 1);
            let label = format!("{len}-byte tokens that start {before} before each edge");
            case.agree(&label, &|on| decode_i32(on, &bytes, pixels))?;
        }
    }
    Ok(())
}

/// Streams that read as tokens from several starts, so that only the first byte tells which is right.
fn all_escapes(case: &Case) -> Verdict {
    let tokens: [&[u8]; 4] = [
        &[0x80; 3],
        &[0x80, 0x80, 0],
        &[0x80, 0, 0x80, 0x80, 0, 0x80, 0x80],
        &[
            0x80, 0, 0x80, 0, 0, 0, 0x80, 0x80, 0, 0x80, 0, 0, 0, 0x80, 0x80,
        ],
    ];
    for token in tokens {
        for plain in 0..case.scale.pick(1, 2, LONGEST_TOKEN) {
            let bytes = [vec![1; plain], token.repeat(many(case))].concat();
            let label = format!("{plain} plain bytes, then {token:02x?} repeated");
            case.agree(&label, &|on| decode_i32(on, &bytes, plain + many(case)))?;
        }
    }
    Ok(())
}

/// A stream that ends with a token of each kind, and its number of pixels.
fn ending_in_every_token(lead: usize, seed: u64) -> (Vec<u8>, usize) {
    let mut bytes = inputs::stream(lead, SPECIFICATION, seed);
    for width in [1, 2, 4, 8] {
        write_token(1, width, &mut bytes);
    }
    (bytes, lead + 4)
}

fn every_truncation(case: &Case) -> Verdict {
    let (short, pixels) = ending_in_every_token(0, case.seed);
    for len in (0..short.len()).step_by(case.scale.pick(5, 1, 1)) {
        case.refuse(&format!("{len} bytes"), &|on| {
            decode_i32(on, &short[..len], pixels)
        })?;
    }
    let (long, pixels) = ending_in_every_token(many(case), case.seed);
    let near_the_end = (long.len() - short.len()..long.len()).step_by(case.scale.pick(13, 2, 1));
    let at_edges = (case.scale.pick(9, 6, 6)..=long.len().ilog2())
        .flat_map(|power| [1 << power, (1 << power) + 1]);
    (near_the_end.chain(at_edges.filter(|&len| len < long.len()))).try_for_each(|len| {
        let label = format!("{len} of {} bytes", long.len());
        case.refuse(&label, &|on| decode_i32(on, &long[..len], pixels))
    })
}

/// Decoding stops at the output's end, wherever in the stream that is.
fn bytes_left_over(case: &Case) -> Verdict {
    let (bytes, count) = ending_in_every_token(many(case), case.seed);
    let lengths = [
        1,
        64,
        65,
        count / 2,
        count - 100,
        count - 3,
        count - 2,
        count - 1,
    ];
    lengths.into_iter().try_for_each(|pixels| {
        case.refuse(&format!("{pixels} of {count} pixels"), &|on| {
            decode_i32(on, &bytes, pixels)
        })
    })
}

/// A stream with no whole token must not report the counts of the call before.
fn good_after_error(case: &Case) -> Verdict {
    (0..2).try_for_each(|_| {
        case.refuse("a lone escape", &|on| decode_i32(on, &[0x80], 1))?;
        case.agree("one pixel", &|on| decode_i32(on, &[5], 1))
    })
}

fn arbitrary_bytes(case: &Case) -> Verdict {
    let bytes = vec(select(&[0x80, 0x80, 0x00, 0x00, 0x01, 0xff]), 1..600);
    case.property((bytes, 1..400_usize), &|(bytes, pixels)| {
        case.agree_or_refuse("arbitrary bytes", &|on| decode_i32(on, &bytes, pixels))
    })
}

fn encode<T: Element>(on: &Trial, shape: Shape, seed: u64) -> Result<()> {
    let pixels = on.input(&inputs::pixels::<T>(shape, seed))?;
    on.array("bytes", &on.device.encode_byte_offset(&pixels)?)
}

fn mixed_deltas<T: Element>(case: &Case) -> Verdict {
    case.agree("one row", &|on| encode::<T>(on, (1, many(case)), case.seed))
}

/// The deltas on either side of each token's range, each alone among small ones.
fn token_limits<T: Element>(case: &Case) -> Verdict {
    let limits = [1, 2, 4, 8]
        .map(lowest)
        .into_iter()
        .flat_map(|limit| limit - 1..=limit + 1);
    let deltas = limits.flat_map(|delta| [delta, -delta]);
    let gap = case.scale.pick(3, 300, 300);
    let pixels =
        inputs::integrate::<T>(deltas.flat_map(|delta| [vec![delta], vec![0; gap]].concat()));
    DIALECTS.into_iter().try_for_each(|dialect| {
        case.agree(&format!("{dialect:?}"), &|on| {
            let bytes = (on.device).encode_byte_offset_with(
                &on.input(&pixels)?,
                &EncodeOptions::default().dialect(dialect),
            )?;
            on.array("bytes", &bytes)
        })
    })
}

/// Realistic frames, there and back without leaving the device.
fn detector_frames(case: &Case) -> Verdict {
    let shape = case.scale.large_shape();
    let frames = [
        ("Pilatus", inputs::pilatus(shape, case.seed)),
        ("Poisson", inputs::poisson(shape, 30_000.0, case.seed)),
    ];
    frames.iter().try_for_each(|(label, frame)| {
        case.agree(label, &|on| {
            let bytes = on.device.encode_byte_offset_with(
                &on.input(frame)?,
                &EncodeOptions::default().portable(true),
            )?;
            on.array("bytes", &bytes)?;
            on.array(
                "pixels",
                &on.device.decode_byte_offset::<i32, _>(&bytes, shape)?,
            )
        })
    })
}

fn first_ambiguous_pixel(case: &Case) -> Verdict {
    let count = many(case);
    [0, 1, 300, count / 2, count - 1]
        .into_iter()
        .try_for_each(|first| {
            let ambiguous = |index| index >= first && (index - first) % 97 == 0;
            let deltas = (0..count).map(|index| if ambiguous(index) { lowest(4) } else { 1 });
            let pixels = inputs::integrate::<i32>(deltas);
            case.refuse(&format!("from pixel {first}"), &|on| {
                on.array(
                    "bytes",
                    &on.device.encode_byte_offset_with(
                        &on.input(&pixels)?,
                        &EncodeOptions::default().portable(true),
                    )?,
                )
            })
        })
}
