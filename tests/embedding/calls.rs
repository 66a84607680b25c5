//! One call of every kind, from host inputs to a digest of the answer.

use std::fmt::Debug;
use std::hash::{DefaultHasher, Hash, Hasher};

use bytemuck::{Pod, cast_slice};
use isokern::corners::{CornerOptions, PeakOptions, ResponseOptions};
use isokern::csr::{Csr, DensifyOptions, Keep};
use isokern::dwt::{DwtOptions, Wavelet};
use isokern::ndarray::{Array2, Dimension};
use isokern::reduce::StatsOptions;
use isokern::{Buffer, Device, Item, Result};
use isokern_conformance::generate;

/// The operands of every call, of one shape.
pub struct Inputs {
    pub image: Array2<u8>,
    pub floats: Array2<f32>,
    counts: Array2<i32>,
    stream: Vec<u8>,
    matrix: Csr<'static, i32, i32>,
}

impl Inputs {
    pub fn new(shape: (usize, usize)) -> Result<Self> {
        let cpu = isokern::cpu();
        let image = generate::random::<u8, _>(shape, 1);
        let counts = image.mapv(i32::from);
        let (row_pointers, columns, values) = cpu
            .sparsify::<i32, _>(&counts, Keep::Above(200))?
            .into_vecs()?;
        Ok(Self {
            floats: image.mapv(|pixel| f32::from(pixel) / 7.0),
            stream: cpu.encode_byte_offset(&counts)?.to_vec()?,
            matrix: Csr::new(shape, row_pointers, columns, values)?,
            image,
            counts,
        })
    }
}

pub type Call = fn(&Device, &Inputs) -> Result<u64>;

pub const CALLS: [(&str, Call); 15] = [
    ("sum", |device, inputs| {
        device.sum(&inputs.floats).map(value)
    }),
    ("min_max", |device, inputs| {
        device.min_max(&inputs.counts).map(value)
    }),
    ("stats", |device, inputs| {
        let options = StatsOptions::default().include(&inputs.image);
        device.stats(&inputs.floats, &options).map(value)
    }),
    ("histogram", |device, inputs| {
        device.histogram(&inputs.image).map(value)
    }),
    ("find", |device, inputs| {
        device.find(&inputs.counts, 7).map(value)
    }),
    ("sum_axis", |device, inputs| {
        array(device.sum_axis(&inputs.floats, 0)?)
    }),
    ("decode_byte_offset", |device, inputs| {
        array(device.decode_byte_offset::<i32, _>(&inputs.stream, inputs.image.dim())?)
    }),
    ("encode_byte_offset", |device, inputs| {
        array(device.encode_byte_offset(&inputs.counts)?)
    }),
    ("densify", |device, inputs| {
        array(device.densify(&inputs.matrix, &DensifyOptions::default())?)
    }),
    ("sparsify", |device, inputs| {
        let matrix = device.sparsify::<i32, _>(&inputs.counts, Keep::Above(100))?;
        let (row_pointers, columns, values) = matrix.into_vecs()?;
        Ok(value(
            [row_pointers, columns, values].map(|part| digest(&part)),
        ))
    }),
    ("corner_response", |device, inputs| {
        array(device.corner_response(&inputs.image, &ResponseOptions::default())?)
    }),
    ("find_peaks", |device, inputs| {
        let peaks = device.find_peaks(&inputs.counts, 100, &PeakOptions::default())?;
        Ok(list(peaks.iter().map(|peak| (peak.x, peak.y, peak.score))))
    }),
    ("corners", |device, inputs| {
        let corners = device.corners(&inputs.image, &CornerOptions::default())?;
        Ok(list(corners.iter().map(|corner| {
            (corner.x, corner.y, corner.score.to_bits())
        })))
    }),
    ("dwt", |device, inputs| {
        let options = DwtOptions::default().levels(3);
        array(device.dwt::<f32, _>(&inputs.floats, &Wavelet::CDF97, &options)?)
    }),
    ("idwt", |device, inputs| {
        let options = DwtOptions::default().levels(3);
        array(device.idwt(&inputs.counts, &Wavelet::CDF53, &options)?)
    }),
];

/// The digest of each call's answer.
pub fn answers(device: &Device, inputs: &Inputs) -> Result<Vec<(&'static str, u64)>> {
    CALLS
        .iter()
        .map(|&(name, call)| Ok((name, call(device, inputs)?)))
        .collect()
}

fn list(items: impl IntoIterator<Item: Hash>) -> u64 {
    let mut hasher = DefaultHasher::new();
    items.into_iter().for_each(|item| item.hash(&mut hasher));
    hasher.finish()
}

/// `Debug` prints floats with every digit that tells them apart.
fn value(value: impl Debug) -> u64 {
    list([format!("{value:?}")])
}

fn digest<T: Pod>(items: &[T]) -> u64 {
    list([cast_slice::<T, u8>(items)])
}

fn array<T: Item, D: Dimension>(buffer: Buffer<T, D>) -> Result<u64> {
    Ok(digest(&buffer.to_vec()?))
}
