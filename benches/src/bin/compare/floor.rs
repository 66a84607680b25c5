//! The time that a device needs only to move a problem's bytes, measured without isokern.

use std::hint::black_box;

use anyhow::{Context, Result};
use isokern::{Info, zeroed};
use isokern_benches::Traffic;
use isokern_host::multiversioned;
use rayon::prelude::*;

use crate::race::Contender;

/// The name of every contender made here. The fastest of them is the floor.
pub const NAME: &str = "floor";

/// Moves words to the first slice from the second.
type Kernel = fn(&mut [u64], &[u64]);

/// Words that a thread takes at once.
const PIECE: usize = 1 << 16;

/// Ways to move the bytes on the host: with every core, and with one, which suits small arrays.
pub fn host(traffic: Traffic) -> Result<Vec<Contender<'static>>> {
    let words = traffic.bytes().div_ceil(size_of::<u64>());
    let array = |len| -> Result<Vec<u64>> {
        let mut array = zeroed(len)?;
        array.fill(1);
        Ok(array)
    };
    let kernels: &[Kernel] = match traffic {
        Traffic::Read(_) => &[read],
        Traffic::Fill(_) => &[|to, _| bytemuck::fill_zeroes(to), |to, _| stream::fill(to)],
        Traffic::Copy(_) => &[<[u64]>::copy_from_slice, stream::copy],
    };
    let mut contenders = Vec::new();
    for &kernel in kernels {
        for threaded in [true, false]
            .into_iter()
            .filter(|&threaded| threaded || words < 16 * PIECE)
        {
            // A series' traffic is gigabytes, so only an array that is used gets them. Each task
            // still takes a piece of both.
            let few = words.div_ceil(PIECE);
            let (written, read) = match traffic {
                Traffic::Read(_) => (few, words),
                Traffic::Fill(_) => (words, few),
                Traffic::Copy(_) => (words, words),
            };
            let (mut to, from) = (array(written)?, array(read)?);
            let piece = move |len| if len == words { PIECE } else { 1 };
            contenders.push(Contender::new(NAME, move || {
                if threaded {
                    let pieces = to
                        .par_chunks_mut(piece(written))
                        .zip(from.par_chunks(piece(read)));
                    pieces.for_each(|(to, from)| kernel(to, from));
                } else {
                    kernel(black_box(&mut to), black_box(&from));
                }
                Ok(())
            }));
        }
    }
    Ok(contenders)
}

#[multiversioned]
fn read(to: &mut [u64], from: &[u64]) {
    to[0] = from.iter().fold(0, |seen, word| seen | word);
}

/// Stores that bypass the cache, where the processor has them.
mod stream {
    #![allow(unsafe_code)]

    pub fn fill(to: &mut [u64]) {
        store(to, std::iter::repeat(&[0; 2]));
    }

    pub fn copy(to: &mut [u64], from: &[u64]) {
        store(to, from.as_chunks().0.iter());
    }

    #[cfg(target_arch = "x86_64")]
    fn store<'a>(to: &mut [u64], pairs: impl Iterator<Item = &'a [u64; 2]>) {
        use std::arch::x86_64::{__m128i, _mm_sfence, _mm_stream_si128};

        for (to, &pair) in bytemuck::pod_align_to_mut::<_, __m128i>(to)
            .1
            .iter_mut()
            .zip(pairs)
        {
            // SAFETY: `to` is valid and aligned, and is not touched again before the fence.
            unsafe { _mm_stream_si128(to, bytemuck::cast(pair)) };
        }
        // SAFETY: every x86-64 processor has SSE.
        unsafe { _mm_sfence() };
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn store<'a>(to: &mut [u64], pairs: impl Iterator<Item = &'a [u64; 2]>) {
        to.as_chunks_mut()
            .0
            .iter_mut()
            .zip(pairs)
            .for_each(|(to, pair)| *to = *pair);
    }
}

/// A context of its own on an OpenCL device.
pub struct OpenCl(ocl::ProQue);

impl OpenCl {
    /// Opens the first device of this name.
    pub fn open(info: &Info) -> Result<Self> {
        let (platform, device) = ocl::Platform::list()
            .into_iter()
            .flat_map(|platform| {
                let devices = ocl::Device::list_all(platform).unwrap_or_default();
                devices.into_iter().map(move |device| (platform, device))
            })
            .find(|(_, device)| device.name().is_ok_and(|name| name.trim() == info.name))
            .with_context(|| format!("OpenCL lists no device named {}", info.name))?;
        let mut queue = ocl::ProQue::builder();
        Ok(Self(
            queue
                .platform(platform)
                .device(device)
                .dims(1)
                .src(include_str!("floor.cl"))
                .build()?,
        ))
    }

    /// Ways to move the bytes on the device: launches of a few widths.
    pub fn floors(&self, traffic: Traffic) -> Result<Vec<Contender<'_>>> {
        let name = match traffic {
            Traffic::Read(_) => "read_all",
            Traffic::Fill(_) => "fill_all",
            Traffic::Copy(_) => "copy_all",
        };
        let count = traffic.bytes().div_ceil(16);
        let buffer = || {
            self.0
                .buffer_builder::<u32>()
                .len(4 * count)
                .fill_val(1)
                .build()
        };
        let (from, to) = (buffer()?, buffer()?);
        let contender = |each: usize| {
            let mut kernel = self.0.kernel_builder(name);
            kernel.arg(&from).arg(&to).arg(count as u64);
            let kernel = kernel
                .global_work_size(count.div_ceil(each).next_multiple_of(256))
                .build()?;
            Ok(Contender::new(NAME, move || {
                #[allow(unsafe_code)]
                // SAFETY: the kernels stay inside the buffers, which the kernel object keeps alive.
                unsafe { kernel.enq() }?;
                Ok(self.0.finish()?)
            }))
        };
        [1, 4, 32].into_iter().map(contender).collect()
    }
}
