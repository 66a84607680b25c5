//! The calls that the cases of `series` share.

use isokern_core::byte_offset::{Dialect, EncodeOptions};
use isokern_core::series::{Accumulator, AccumulatorOptions, Frame, Projection};
use isokern_core::{AsInput, Device, Error, Result, with_array};
use ndarray::Array2;

use crate::Reference;
use crate::harness::Trial;

/// Adds the frames in two calls, and records their results and every projection.
pub(super) fn record(
    on: &Trial,
    frames: &[Frame<'_>],
    options: AccumulatorOptions,
    include: Option<&Array2<u8>>,
) -> Result<()> {
    let mut series = Accumulator::new(&on.device, options)?;
    if let Some(mask) = include {
        series.include(on.input(mask)?.source().into())?;
    }
    for frames in frames.chunks(frames.len().max(2) - 1) {
        let results = series.add(frames);
        for result in &results {
            if let Err(Error::Unsupported(why)) = result {
                return Err(Error::Unsupported(why.clone()));
            }
        }
        on.list("frames", &results)?;
    }
    let all = [
        ("sum", Projection::Sum),
        ("max", Projection::Max),
        ("count", Projection::Count),
        ("min", Projection::Min),
        ("mean", Projection::Mean),
        ("std", Projection::Std),
    ];
    all.into_iter()
        .try_for_each(|(name, which)| match series.read(which) {
            Ok(projection) => with_array!(&projection, projection => on.array(name, projection)),
            Err(error) => on.value(name, &error),
        })
}

pub(super) fn encode(frame: &Array2<i32>, dialect: Dialect) -> Vec<u8> {
    let stream = Device::new(Reference::new())
        .encode_byte_offset_with(frame, &EncodeOptions::default().dialect(dialect));
    stream
        .and_then(|stream| stream.to_vec())
        .expect("the reference encodes any integers")
}
