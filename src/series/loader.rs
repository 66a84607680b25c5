//! Moves a series' frames through the stages, a batch at a time, in bounded memory.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Mutex;
use std::time::Duration;

use isokern_core::series::{Cancel, Collector, Frame};
use isokern_core::{AnyBuffer, Device, Error, Result};
use isokern_host::lock;

use super::check::{GROUP, check_files, is_packed_file, unpack_file};
use super::queue::Queue;
use super::source::{FrameSource, Loaded};

/// The bytes of one batch for each thread, and in all. One MD5 takes as long as a GPU needs to add
/// 64 Pilatus 6M frames, and 16 cores 48, so a faster device needs more files in hand to keep busy.
const BATCH_BYTES_PER_THREAD: usize = 26 << 20;
const BATCH_BYTES: std::ops::RangeInclusive<usize> = 128 << 20..=416 << 20;

/// The most gzip or bzip2 files that each thread unpacks in one batch.
const PACKED_PER_THREAD: usize = 2;

/// Reads and checks the frames of a series ahead of whatever takes them.
///
/// [`Stack`](super::Stack) and [`read_frames`] use one. Use it yourself to do something else with
/// the frames, or to regain control while a live source has nothing.
pub struct Loader {
    device: Device,
    queue: Queue,
    check_md5: bool,
    batch_bytes: usize,
    /// The frames to hand over next.
    checked: Vec<Result<Loaded>>,
    /// Those after them that have left the queue: a packed file that was too large for its batch,
    /// and the rest of that batch.
    postponed: VecDeque<Result<Loaded>>,
    /// The bytes that a packed file may unpack to, judging by the ones before it.
    packed_share: usize,
    cancel: Cancel,
}

impl Loader {
    /// Starts taking `sources`, on other threads. `device` gives the threads that compute.
    pub fn new(
        device: &Device,
        sources: impl Iterator<Item = FrameSource> + Send + 'static,
        check_md5: bool,
    ) -> Self {
        let batch_bytes = BATCH_BYTES_PER_THREAD.saturating_mul(device.threads().count());
        let batch_bytes = batch_bytes.clamp(*BATCH_BYTES.start(), *BATCH_BYTES.end());
        Self {
            device: device.clone(),
            queue: Queue::start(Box::new(sources), device, batch_bytes),
            check_md5,
            batch_bytes,
            checked: Vec::new(),
            postponed: VecDeque::new(),
            packed_share: batch_bytes,
            cancel: Cancel::default(),
        }
    }

    /// Ends the frames once `cancel` is set. Pass the flag of whatever consumes them.
    #[must_use]
    pub fn until(self, cancel: Cancel) -> Self {
        Self { cancel, ..self }
    }

    /// Passes the next good frames to `work`, which returns an answer for each. Meanwhile other
    /// threads check the files after them.
    ///
    /// Returns the answers in order, with the errors of the sources that gave no frame in their
    /// places. There may be none, as when nothing came within `patience`. `None` is the end.
    pub fn step<R: Send>(
        &mut self,
        patience: Duration,
        work: impl FnOnce(&[Frame<'_>]) -> Vec<Result<R>> + Send,
    ) -> Option<Vec<Result<R>>> {
        self.cancel.check().ok()?;
        if self.checked.is_empty() && self.postponed.is_empty() && !self.queue.wait(patience) {
            return None;
        }
        let (ready, mut fresh) = (std::mem::take(&mut self.checked), self.next_batch());
        let frames: Vec<_> = ready.iter().flatten().filter_map(Loaded::frame).collect();
        let had_packed = fresh.iter().any(is_packed_file);
        let answers = self.check_beside(&mut fresh, || work(&frames));
        drop(frames);

        if had_packed && let Some(largest) = fresh.iter().flatten().map(Loaded::size).max() {
            self.packed_share = (largest + largest / 2).min(self.batch_bytes);
        }
        let too_large = fresh.iter().position(is_packed_file).unwrap_or(fresh.len());
        (fresh.drain(too_large..).rev()).for_each(|frame| self.postponed.push_front(frame));
        self.checked = fresh;

        let mut answers = answers.into_iter();
        let answer = |frame: Result<Loaded>| {
            frame.and_then(|_| answers.next().expect("`work` answers for each frame"))
        };
        Some(ready.into_iter().map(answer).collect())
    }

    /// Takes as many of the frames that have been read as fit a batch, and at least one.
    fn next_batch(&mut self) -> Vec<Result<Loaded>> {
        // A batch must also end soon, or a cancellation would wait. Decoding takes about as long for
        // a pixel as for a byte of a CBF file, and unpacking a file takes many times as long.
        let packed = self.batch_bytes / (PACKED_PER_THREAD * self.device.threads().count());
        let cost = |frame: &Result<Loaded>| match frame {
            Ok(Loaded::File { is_large: true, .. }) => self.batch_bytes,
            Ok(loaded) if is_packed_file(frame) => self.packed_share.max(loaded.size()).max(packed),
            Ok(loaded @ Loaded::Compressed(data)) => {
                let pixels = data
                    .shape
                    .iter()
                    .fold(1, |pixels, &len| len.saturating_mul(pixels));
                loaded.size().max(pixels.min(self.batch_bytes))
            }
            Ok(loaded) => loaded.size(),
            Err(_) => 0,
        };
        let fitting = |frames: &mut dyn Iterator<Item = &Result<Loaded>>, are_last: bool| {
            let mut bytes = 0;
            let fits = frames.enumerate().take_while(|(index, frame)| {
                bytes += cost(frame);
                *index == 0 || bytes <= self.batch_bytes
            });
            match fits.count() {
                count if count < GROUP || (are_last && bytes <= self.batch_bytes) => count,
                many => many / GROUP * GROUP,
            }
        };
        if self.postponed.is_empty() {
            return self.queue.take(fitting);
        }
        let count = fitting(&mut self.postponed.iter(), false);
        self.postponed.drain(..count).collect()
    }

    /// Checks the files among `frames` while `work` runs, all on the device's threads.
    fn check_beside<R: Send + Default>(
        &self,
        frames: &mut [Result<Loaded>],
        work: impl FnOnce() -> R + Send,
    ) -> R {
        let (device, check_md5, threads) = (&self.device, self.check_md5, self.device.threads());
        let limit = if frames.len() == 1 {
            usize::MAX
        } else {
            self.packed_share
        };
        let cancel = &self.cancel;
        let (work, answer) = (Mutex::new(Some(work)), Mutex::default());
        // This thread runs `work`, the first task. Each other thread checks a group of files, and
        // then helps with `work`.
        let groups = frames.chunks_mut(GROUP).map(Some);
        let tasks: Vec<_> = [None].into_iter().chain(groups).collect();
        threads.install(|| {
            threads.for_each(tasks.into_iter(), |task| match task {
                Some(group) => {
                    let packed: Vec<_> = group
                        .iter_mut()
                        .filter(|frame| is_packed_file(frame))
                        .collect();
                    threads.for_each(packed.into_iter(), |frame| {
                        if cancel.check().is_ok() {
                            unpack_file(frame, limit);
                        }
                    });
                    if cancel.check().is_ok() {
                        check_files(device, group, check_md5);
                    }
                }
                None => *lock(&answer) = lock(&work).take().map(|work| work()).unwrap_or_default(),
            });
        });
        std::mem::take(&mut *lock(&answer))
    }
}

impl fmt::Debug for Loader {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (formatter.debug_struct("Loader"))
            .field("device", &self.device)
            .finish_non_exhaustive()
    }
}

/// Loads frames of one shape and type into one buffer, along its first axis, in parallel.
///
/// MD5s are checked. The first bad frame is an error that names its file or its index.
///
/// ```no_run
/// let paths = (100..200).map(|number| format!("scan_{number:04}.cbf"));
/// let frames = isokern::series::read_frames(&isokern::cpu(), paths)?;
/// assert_eq!(frames.shape(), [100, 2527, 2463]);
/// # Ok::<(), isokern::Error>(())
/// ```
pub fn read_frames(
    device: &Device,
    sources: impl IntoIterator<Item: Into<FrameSource>>,
) -> Result<AnyBuffer> {
    collect(device, sources.into_iter().map(Into::into).collect())
}

fn collect(device: &Device, sources: Vec<FrameSource>) -> Result<AnyBuffer> {
    let name = |(index, source): (usize, &FrameSource)| {
        source
            .path()
            .map_or(format!("frame {index}"), |path| path.display().to_string())
    };
    let mut names = sources
        .iter()
        .enumerate()
        .map(name)
        .collect::<Vec<_>>()
        .into_iter();
    let mut collector = Collector::new(device, sources.len(), None);
    let mut loader = Loader::new(collector.device(), sources.into_iter(), true);
    while let Some(verdicts) = loader.step(Duration::MAX, |frames| collector.add(frames)) {
        for (verdict, name) in verdicts.into_iter().zip(&mut names) {
            verdict.map_err(|error| match error {
                Error::Truncated(why) => Error::Truncated(format!("{name}: {why}")),
                Error::Corrupt(why) => Error::Corrupt(format!("{name}: {why}")),
                Error::Invalid(_) | Error::NoImage | Error::UnsupportedCompression(_) => {
                    Error::Invalid(format!("{name}: {error}"))
                }
                _ => error,
            })?;
        }
    }
    Ok(collector.finish()?.expect("there is no output"))
}
