//! The CPU backend decodes any stream, and encodes the result, as the reference backend does.
#![no_main]

use std::sync::LazyLock;

use isokern_conformance::Reference;
use isokern_core::byte_offset::{DecodeOptions, Dialect, EncodeOptions};
use isokern_core::{Device, Element, ElementType, with_element};
use isokern_cpu::Cpu;
use libfuzzer_sys::arbitrary::{self, Arbitrary};

static CPU: LazyLock<Device> = LazyLock::new(|| Device::new(Cpu::with_threads(3).unwrap()));
static REFERENCE: LazyLock<Device> = LazyLock::new(|| Device::new(Reference::new()));

/// Enough for the CPU backend to split a stream between its threads.
const LONG_BYTES: usize = 300 << 10;

#[derive(Arbitrary, Debug)]
struct Case<'a> {
    element: u8,
    cbflib: bool,
    /// At 0, 1 and 2, the shape has one pixel too few, one too many or half of them.
    misfit: u8,
    stream: &'a [u8],
}

libfuzzer_sys::fuzz_target!(|case: Case<'_>| {
    let element = ElementType::ALL[usize::from(case.element) % ElementType::ALL.len()];
    let dialect = if case.cbflib {
        Dialect::Cbflib
    } else {
        Dialect::Specification
    };
    // Long streams are slow. A checksum picks them, so that their mutants are short again.
    let checksum: usize = case.stream.iter().copied().map(usize::from).sum();
    let repeats = if checksum % 4096 == 2048 {
        LONG_BYTES / case.stream.len().max(1)
    } else {
        1
    };
    let stream = case.stream.repeat(repeats);
    let tokens = count_tokens(&stream, case.cbflib && element.size() < 8);
    let pixels = match case.misfit {
        0 => tokens.saturating_sub(1),
        1 => tokens + 1,
        2 => tokens / 2,
        _ => tokens,
    };
    with_element!(element, T => assert_eq!(
        round_trip::<T>(&CPU, &stream, pixels, dialect),
        round_trip::<T>(&REFERENCE, &stream, pixels, dialect),
    ));
});

/// The decoded pixels and, for integers, their own stream; or else the error.
fn round_trip<T: Element>(
    device: &Device,
    stream: &[u8],
    pixels: usize,
    dialect: Dialect,
) -> Result<(Vec<T>, Option<Vec<u8>>), String> {
    let options = DecodeOptions::default().dialect(dialect);
    let decoded = (device.decode_byte_offset_with(stream, pixels, &options))
        .map_err(|error| format!("{error:?}"))?;
    let encoded = device
        .encode_byte_offset_with(&decoded, &EncodeOptions::default().dialect(dialect))
        .ok();
    Ok((
        decoded.to_vec().unwrap(),
        encoded.map(|bytes| bytes.to_vec().unwrap()),
    ))
}

/// A shape that fits, which the fuzzer would seldom guess.
fn count_tokens(mut stream: &[u8], without_64_bits: bool) -> usize {
    let mut tokens = 0;
    while !stream.is_empty() {
        let len = match stream {
            [0x80, 0, 0x80, 0, 0, 0, 0x80, ..] if !without_64_bits => 15,
            [0x80, 0, 0x80, ..] => 7,
            [0x80, ..] => 3,
            _ => 1,
        };
        stream = stream.get(len..).unwrap_or_default();
        tokens += 1;
    }
    tokens
}
