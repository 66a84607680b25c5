//! The CPU backend decodes any chunk as the reference backend does, and again what it encodes.
#![no_main]

use std::sync::LazyLock;

use isokern_conformance::Reference;
use isokern_core::{Device, Element, ElementType, with_element};
use isokern_cpu::Cpu;
use libfuzzer_sys::arbitrary::{self, Arbitrary};

static CPU: LazyLock<Device> = LazyLock::new(|| Device::new(Cpu::new()));
static REFERENCE: LazyLock<Device> = LazyLock::new(|| Device::new(Reference::new()));

#[derive(Arbitrary, Debug)]
struct Case<'a> {
    element: u8,
    len: u16,
    /// Where to change one byte, and to what.
    change: Option<(u16, u8)>,
    form: Form<'a>,
}

/// The fuzzer would seldom guess a right header, and never a right size for every block.
#[derive(Arbitrary, Debug)]
enum Form<'a> {
    Whole(&'a [u8]),
    Blocks {
        eights: u8,
        blocks: Vec<&'a [u8]>,
    },
    /// The encoding of these bytes, repeated to fill the frame.
    Encoded(&'a [u8]),
}

libfuzzer_sys::fuzz_target!(|case: Case<'_>| {
    let element = ElementType::ALL[usize::from(case.element) % ElementType::ALL.len()];
    with_element!(element.unsigned(), T in [U8, U16, U32, U64] => check::<T>(&case), else ());
});

fn check<T: Element>(case: &Case<'_>) {
    let (len, size) = (usize::from(case.len % 5000), size_of::<T>());
    let mut chunk = match &case.form {
        Form::Whole(bytes) => bytes.to_vec(),
        Form::Blocks { eights, blocks } => {
            let mut chunk = ((len * size) as u64).to_be_bytes().to_vec();
            chunk.extend((u32::from(*eights) * 8 * size as u32).to_be_bytes());
            for block in blocks {
                chunk.extend((block.len() as u32).to_be_bytes());
                chunk.extend(*block);
            }
            chunk.resize(chunk.len() + len % 8 * size, 1);
            chunk
        }
        Form::Encoded(bytes) => {
            let mut frame = vec![T::default(); len];
            let places = bytemuck::cast_slice_mut::<T, u8>(&mut frame).iter_mut();
            places
                .zip(bytes.iter().cycle())
                .for_each(|(place, byte)| *place = *byte);
            let chunk = CPU.encode_bitshuffle(&frame).unwrap();
            assert_eq!(decode(&CPU, &chunk, len), Ok(frame));
            chunk
        }
    };
    if let Some((at, byte)) = case.change
        && let Some(place) = chunk.get_mut(usize::from(at))
    {
        *place = byte;
    }
    assert_eq!(
        decode::<T>(&CPU, &chunk, len),
        decode(&REFERENCE, &chunk, len)
    );
}

fn decode<T: Element>(device: &Device, chunk: &[u8], len: usize) -> Result<Vec<T>, String> {
    (device
        .decode_bitshuffle(chunk, len)
        .and_then(|frame| frame.to_vec()))
    .map_err(|error| format!("{error:?}"))
}
