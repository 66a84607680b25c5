//! The cases of `bitshuffle`.

use isokern_core::{Element, ElementType, Result, with_element};
use proptest::collection::vec;

use super::inputs::{self, random_block, sequence};
use crate::generate::{self, rng};
use crate::harness::{Case, Cases, Shape, Trial, Verdict};

const USUAL_BLOCK: usize = 8192;

pub(crate) fn register(cases: &mut Cases) {
    // Only an element's size matters.
    for element in ElementType::ALL {
        with_element!(element, T in [U8, U16, U32, U64] => {
            cases.add_standard("decode", element, decode::<T>);
            cases.add("decode", element, "repeated_planes", repeated_planes::<T>);
        }, else ());
        cases.add("decode", element, "batch", move |case| batch(case, element));
    }
    let mut add = |behaviour, body: fn(&Case) -> Verdict| {
        cases.add("decode", ElementType::U16, behaviour, body);
    };
    add("block_sizes", block_sizes);
    add("corrupt_blocks", corrupt_blocks);
    add("first_corrupt_block", first_corrupt_block);
    add("changed_bytes", changed_bytes);
}

fn decode_as<T: Element>(on: &Trial, chunk: &[u8], shape: Shape) -> Result<()> {
    (on.device).decode_bitshuffle_into(&[on.input(chunk)?], &mut on.output::<T, _>(shape)?)
}

fn decode<T: Element>(on: &Trial, shape: Shape, seed: u64) -> Result<()> {
    let chunk = inputs::chunk(shape.0 * shape.1, size_of::<T>(), USUAL_BLOCK, seed);
    decode_as::<T>(on, &chunk, shape)
}

/// Numbers of every width, signed and not, as counts and gaps are. One pixel may spoil a shortcut.
fn repeated_planes<T: Element>(case: &Case) -> Verdict {
    let len = case.scale.pick(72, 5000, 50_000);
    let noise = generate::random::<i64, _>(len, case.seed);
    for bits in [1, 7, 8, 9, 15, 16, 17, 31, 32, 33] {
        let signed = noise.mapv(|value| value >> (64 - bits));
        let unsigned = noise.mapv(|value| value & ((1 << bits) - 1));
        let mut spoilt = signed.clone();
        spoilt[len - 1] ^= 1 << (8 * size_of::<T>() - 1);
        for (kind, values) in [
            ("signed", signed),
            ("unsigned", unsigned),
            ("spoilt", spoilt),
        ] {
            let frame = values.mapv(|value| {
                bytemuck::pod_read_unaligned::<T>(&value.to_le_bytes()[..size_of::<T>()])
            });
            case.agree(&format!("{bits} bits, {kind}"), &|on| {
                decode_as::<T>(
                    on,
                    &on.device.encode_bitshuffle(&on.input(&frame)?)?,
                    (1, len),
                )
            })?;
        }
    }
    Ok(())
}

/// Frames of an odd size, so that each has a tail and starts unaligned, with unlike blocks.
fn batch(case: &Case, element: ElementType) -> Verdict {
    let (rows, columns) = case.scale.medium_shape();
    let size = element.size();
    let chunks = [USUAL_BLOCK, 64 * size, 4096]
        .map(|block| inputs::chunk(rows * columns, size, block, case.seed));
    case.agree("three chunks", &|on| {
        let chunks = chunks
            .each_ref()
            .map(|chunk| ndarray::aview1(chunk).into())
            .map(isokern_core::AnySource::Host);
        let frames =
            (on.device).decode_bitshuffle_any(&chunks, element, &[3, rows, columns], None)?;
        let frames = frames.expect("the call has no output").into_host()?;
        on.array(
            "frames",
            frames
                .view()
                .and_then(|view| view.as_bytes())
                .expect("it is packed"),
        )
    })
}

/// From eight elements to more than any local memory holds, and than an offset can reach.
fn block_sizes(case: &Case) -> Verdict {
    let len = case.scale.pick(4301, 150_001, 3_000_001);
    [16, 48, 1040, USUAL_BLOCK + 16, 1 << 17, 1 << 30]
        .into_iter()
        .try_for_each(|block| {
            let len = len.min(usize::saturating_mul(20, block));
            let chunk = inputs::chunk(len, 2, block, case.seed);
            case.agree(&format!("blocks of {block} bytes"), &|on| {
                decode_as::<u16>(on, &chunk, (1, len))
            })
        })
}

/// A chunk of `count` blocks of 64 bytes, of which those that `is_bad` names are `bad`.
fn with_bad_blocks(count: usize, bad: &[u8], is_bad: &dyn Fn(usize) -> bool, seed: u64) -> Vec<u8> {
    let mut rng = rng(seed);
    inputs::framed(count * 64, 2, 64, &mut |index, bytes| match is_bad(index) {
        true => bad.to_vec(),
        false => random_block(bytes, &mut rng),
    })
}

fn corrupt_blocks(case: &Case) -> Verdict {
    let closed = |offset, length| {
        [
            sequence(&[1; 8], Some((offset, length))),
            sequence(&[2; 8], None),
        ]
        .concat()
    };
    let blocks = [
        ("an offset of 0", closed(0, 48)),
        ("a match from the block before", closed(9, 48)),
        ("a byte too few", closed(8, 47)),
        ("a byte too many", closed(8, 49)),
        ("a match far past the end", closed(1, 70_000)),
        ("literals past the end", sequence(&[1; 65], None)),
        (
            "literals that are not there",
            sequence(&[1; 64], None)[..60].to_vec(),
        ),
        ("no last literals", sequence(&[1; 8], Some((8, 56)))),
        ("a cut offset", [sequence(&[1; 64], None), vec![1]].concat()),
        ("a length with no end", vec![255; 300]),
    ];
    for (label, block) in &blocks {
        for place in [1, 2] {
            let chunk = with_bad_blocks(3, block, &|index| index == place, case.seed);
            case.refuse(&format!("{label} in block {place}"), &|on| {
                decode_as::<u16>(on, &chunk, (3, 32))
            })?;
        }
    }
    let chunk = with_bad_blocks(3, &closed(8, 48), &|_| true, case.seed);
    case.agree("the same block with no fault", &|on| {
        decode_as::<u16>(on, &chunk, (3, 32))
    })
}

fn first_corrupt_block(case: &Case) -> Verdict {
    let count = case.scale.pick(12, 9000, 90_000);
    let good = with_bad_blocks(count, &[], &|_| false, case.seed);
    [0, count / 3, count - 1].into_iter().try_for_each(|first| {
        let bad = with_bad_blocks(
            count,
            &[0],
            &|index| index >= first && (index - first) % 5 == 0,
            case.seed,
        );
        case.refuse(&format!("from block {first} of the second chunk"), &|on| {
            let mut frames = on.output::<u16, _>((3, count * 32))?;
            (on.device).decode_bitshuffle_into(&[&good, &bad, &bad], &mut frames)
        })
    })
}

fn changed_bytes(case: &Case) -> Verdict {
    let good = inputs::chunk(1003, 2, 512, case.seed);
    case.agree("no change", &|on| decode_as::<u16>(on, &good, (1, 1003)))?;
    case.property(vec((0..good.len(), 0..=u8::MAX), 1..12), &|changes| {
        changes.into_iter().try_for_each(|(at, byte)| {
            let mut chunk = good.clone();
            chunk[at] = byte;
            case.agree_or_refuse("a changed byte", &|on| {
                decode_as::<u16>(on, &chunk, (1, 1003))
            })
        })
    })
}
