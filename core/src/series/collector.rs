//! Decodes frames into one array.

use isokern_host::strided::copy_bytes;

use super::{Cancel, Frame};
use crate::any::check_output;
use crate::error::ensure;
use crate::{AnyBuffer, AnyTarget, AnyViewMut, Device, Error, Feature, Result, with_element};

/// Fills one array with a known number of frames, along its first axis.
///
/// ```
/// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
/// use isokern_core::series::{Collector, Frame};
/// use isokern_core::{ElementType, ndarray::array};
///
/// let mut collector = Collector::new(&device, 2, None);
/// let frame = Frame::byte_offset(&[1, 1], ElementType::U8, &[2]);
/// collector.add(&[frame.clone(), frame]).into_iter().collect::<Result<(), _>>()?;
/// assert_eq!(collector.finish()?.unwrap().into_array()?, array![[1u8, 2], [1, 2]].into());
/// # Ok::<(), isokern_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Collector<'a> {
    device: Device,
    count: usize,
    /// How many frames have been given, and whether all were good.
    given: usize,
    all_good: bool,
    out: Option<AnyTarget<'a>>,
    made: Option<AnyBuffer>,
    cancel: Cancel,
}

impl<'a> Collector<'a> {
    /// Expects `count` frames. They fill `out`, or else a new buffer that the first one shapes.
    pub fn new(device: &Device, count: usize, out: Option<AnyTarget<'a>>) -> Self {
        Self {
            device: device.call(&[&out]).run(Device::clone),
            count,
            given: 0,
            all_good: true,
            out,
            made: None,
            cancel: Cancel::default(),
        }
    }

    /// The device that decodes: of a paired one, the side that was chosen.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The flag with which another thread can end the series.
    pub fn cancel_flag(&self) -> Cancel {
        self.cancel.clone()
    }

    /// Decodes the next frames in parallel, and tells for each whether it was good.
    pub fn add(&mut self, frames: &[Frame<'_>]) -> Vec<Result<()>> {
        let verdicts = self.try_add(frames).unwrap_or_else(|error| {
            let unread = || Err(Error::Invalid("an earlier frame failed".into()));
            [Err(error)]
                .into_iter()
                .chain(frames.iter().skip(1).map(|_| unread()))
                .collect()
        });
        self.given += frames.len();
        self.all_good &= verdicts.iter().all(Result::is_ok);
        verdicts
    }

    /// The new buffer, unless there is an `out`. It is an error if a frame is missing or was bad.
    pub fn finish(self) -> Result<Option<AnyBuffer>> {
        let (given, count) = (self.given, self.count);
        ensure!(given == count, "there are {given} frames, not {count}");
        ensure!(count > 0, "there is no frame to read");
        ensure!(self.all_good, "a frame was bad");
        Ok(self.made)
    }

    fn try_add(&mut self, frames: &[Frame<'_>]) -> Result<Vec<Result<()>>> {
        let (device, first, count) = (&self.device, self.given, self.count);
        let Some(frame) = frames.first() else {
            return Ok(Vec::new());
        };
        ensure!(
            first + frames.len() <= count,
            "there are more than {count} frames"
        );
        let shape = [&[count], &frame.shape[..]].concat();
        let target = match (&mut self.out, &mut self.made) {
            (Some(out), _) if first == 0 || out.shape().first() != Some(&count) => {
                check_output(out, frame.element, &shape)?;
                out.reborrow()
            }
            (Some(out), _) => out.reborrow(),
            (None, Some(made)) => made.into(),
            (None, none) => {
                frame.check_size()?;
                none.insert(device.allocate(frame.element, &shape)?).into()
            }
        };
        let (element, shape) = (target.element(), target.shape()[1..].to_vec());
        let cancel = &self.cancel;
        let check = |frame: &Frame<'_>| {
            cancel
                .check()
                .and_then(|()| frame.check_like(element, &shape))
        };
        Ok(match device.locate_target(target)? {
            AnyTarget::Resident(buffer) => (frames.iter().zip(first..))
                .map(|(frame, index)| {
                    check(frame).and_then(|()| to_device(device, frame, buffer, index))
                })
                .collect(),
            AnyTarget::Host(view) => {
                let places: Vec<AnyViewMut<'_>> = with_element!(element, T => {
                    let view = view.slice_axis(0, first..first + frames.len()).into_typed::<T>()?;
                    view.into_outer_iter_mut().map(Into::into).collect()
                });
                let threads = device.threads();
                threads.install(|| {
                    threads.map(frames.iter().zip(places), |(frame, place)| {
                        check(frame).and_then(|()| to_host(device, frame, place))
                    })
                })
            }
        })
    }
}

fn to_host(device: &Device, frame: &Frame<'_>, place: AnyViewMut<'_>) -> Result<()> {
    match frame.plain(device)? {
        Some(pixels) => device.read_on_host(pixels.source(), |pixels| {
            copy_bytes(device.threads(), place.into_bytes(), pixels.bytes()?);
            Ok(())
        }),
        None => device.fill_packed(place.into(), |output| {
            frame.expand(device, output, 0..frame.len()?)
        }),
    }
}

fn to_device(
    device: &Device,
    frame: &Frame<'_>,
    buffer: &mut AnyBuffer,
    index: usize,
) -> Result<()> {
    let len = frame.len()?;
    if frame.copy_on_device(device, buffer.output(), index * len)? {
        return Ok(());
    }
    let pixels = match frame.plain(device)? {
        Some(pixels) => pixels,
        None if device.backend().supports(Feature::Batches) => {
            return frame.expand(device, buffer.output(), index * len..(index + 1) * len);
        }
        None => frame.decode(device)?,
    };
    buffer.write_bytes(
        index * len * frame.element.size(),
        &device.packed_on_host(pixels.source())?,
    )
}
