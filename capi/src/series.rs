//! Series of frames.

use std::ffi::c_void;
use std::ops::ControlFlow;

use isokern::series::{self, Frame, FrameStats};
use isokern::{Error, Result};

use crate::argument::{Growable, List, Options, Out, Text, required};
use crate::device::{Device, free, on};
use crate::number::Number;
use crate::status::{Status, call, ensure, report};
use crate::tensor::{Buffer, Dtype, Tensor, copy, input, on_host, optional, produce, shape_of};

/// Each pixel's totals over the frames added so far. The first good frame sets the shape, the type
/// and the default valid range. One that is bad or differs is left out whole.
pub struct Stack {
    stack: series::Stack,
}

/// The options of `isokern_stack_new`. The last three are flags.
#[repr(C)]
pub struct StackOptions<'a> {
    pub size: usize,
    /// Only the pixels where this array, of a frame's shape, is not zero.
    pub include: Option<&'a Tensor>,
    /// The least value that counts. By default the first frame's file says.
    pub min_valid: Number,
    /// Likewise the greatest.
    pub max_valid: Number,
    /// Keep each pixel's count, minimum, mean and standard deviation too.
    pub moments: usize,
    /// Keep no totals, which makes the frames' statistics faster.
    pub statistics_only: usize,
    /// Do not check the files' MD5s.
    pub skip_md5: usize,
}

// SAFETY: the fields are numbers and pointers.
unsafe impl Growable for StackOptions<'_> {}

/// The statistics of a frame's valid pixels.
#[repr(C)]
pub struct FrameStatistics {
    pub count: u64,
    pub sum: Number,
    pub mean: f64,
    pub std: f64,
    pub min: Number,
    pub max: Number,
}

/// Hears of each frame, in order and on the calling thread. `stats` is null if the frame was left
/// out, and `isokern_last_error` then says why. It must not use the stack or throw. Returning false
/// takes no more files after the batch in hand.
pub type OnFrame = Option<
    extern "C" fn(context: *mut c_void, index: usize, stats: Option<&FrameStatistics>) -> bool,
>;

fn tell(
    on_frame: OnFrame,
    context: *mut c_void,
    index: usize,
    frame: &Result<FrameStats>,
) -> ControlFlow<()> {
    let stats = frame
        .as_ref()
        .map_err(report)
        .ok()
        .map(|stats| FrameStatistics {
            count: stats.count,
            sum: Number::of(stats.sum),
            mean: stats.mean,
            std: stats.std,
            min: Number::of(stats.extrema.as_ref().map(|extrema| extrema.min)),
            max: Number::of(stats.extrema.as_ref().map(|extrema| extrema.max)),
        });
    match on_frame.is_none_or(|on_frame| on_frame(context, index, stats.as_ref())) {
        true => ControlFlow::Continue(()),
        false => ControlFlow::Break(()),
    }
}

fn first_error(frames: Vec<Result<FrameStats>>) -> Result<()> {
    frames.into_iter().try_for_each(|frame| frame.map(drop))
}

fn add(
    stack: Option<&mut Stack>,
    frames: &[Frame<'_>],
    on_frame: OnFrame,
    context: *mut c_void,
) -> Result<()> {
    let added = required(stack, "stack")?.stack.add_frames(frames);
    for (index, frame) in added.iter().enumerate() {
        let _ = tell(on_frame, context, index, frame);
    }
    first_error(added)
}

/// Starts a series with no frames.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_stack_new(
    device: Option<&Device>,
    options: Options<StackOptions<'_>>,
    stack: Out<*mut Stack>,
) -> Status {
    call(|| {
        stack.give("stack", || {
            let (given, mut options) = (options.get()?, series::StackOptions::default());
            options.min_valid = given.min_valid.get()?;
            options.max_valid = given.max_valid.get()?;
            options.moments = given.moments != 0;
            options.projections = given.statistics_only == 0;
            options.check_md5 = given.skip_md5 == 0;
            let mut stack = series::Stack::new(on(device)?, &options)?;
            if let Some(mask) = optional(given.include)? {
                stack.include(mask)?;
            }
            Ok(Stack { stack })
        })
    })
}

/// Adds CBF files of one array each. `on_frame` is optional. If any is left out, the others are
/// still added, and the status is that of the first.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_stack_add_files(
    stack: Option<&mut Stack>,
    paths: List<Text>,
    count: usize,
    on_frame: OnFrame,
    context: *mut c_void,
) -> Status {
    call(|| {
        let (stack, paths) = (&mut required(stack, "stack")?.stack, paths.paths(count)?);
        first_error(stack.add_files(&paths, |index, frame| tell(on_frame, context, index, frame)))
    })
}

/// Likewise adds the frames along the first axis of an array. They are fastest 16 or more at a time.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_stack_add_frames(
    stack: Option<&mut Stack>,
    frames: Option<&Tensor>,
    on_frame: OnFrame,
    context: *mut c_void,
) -> Status {
    call(|| {
        let batch = input(frames, "frames")?;
        ensure!(
            batch.shape().len() > 1,
            "frames of shape {:?} have no axis to run along",
            batch.shape()
        );
        let mut frames = Vec::new();
        let count = batch.shape()[0];
        (frames.try_reserve_exact(count))
            .map_err(|_| Error::OutOfMemory(format!("cannot list {count} frames")))?;
        for index in 0..count {
            frames.push(Frame::of_batch(batch.clone(), index)?);
        }
        add(stack, &frames, on_frame, context)
    })
}

/// Likewise adds `count` bitshuffle-LZ4 chunks in host memory, each a frame of one type and shape.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_stack_add_bitshuffle(
    stack: Option<&mut Stack>,
    chunks: List<Tensor>,
    count: usize,
    dtype: Dtype,
    ndim: i32,
    shape: List<i64>,
    on_frame: OnFrame,
    context: *mut c_void,
) -> Status {
    call(|| {
        let (element, shape) = (dtype.element()?, shape_of(ndim, shape)?);
        let frames = (chunks.get(count, "chunks")?.iter())
            .map(|chunk| Ok(Frame::bitshuffle(chunk.host_bytes()?, element, &shape)))
            .collect::<Result<Vec<_>>>()?;
        add(stack, &frames, on_frame, context)
    })
}

/// Adds the frames of a `later` stack of the same type, shape and options.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_stack_merge(stack: *mut Stack, later: *const Stack) -> Status {
    call(|| {
        ensure!(
            stack.is_null() || !std::ptr::eq(stack, later),
            "a stack cannot be merged with itself"
        );
        // SAFETY: each is null or a live stack, and they are not the same one.
        let (stack, later) = unsafe { (stack.as_mut(), later.as_ref()) };
        let (stack, later) = (required(stack, "stack")?, required(later, "later")?);
        stack.stack.merge(&later.stack)
    })
}

/// Each pixel's "sum" or "max", or with moments its "count", "min", "mean" or "std". A new buffer
/// is on the host.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_stack_read(
    stack: Option<&Stack>,
    projection: Text,
    out: Option<&Tensor>,
    result: Out<*mut Buffer>,
) -> Status {
    call(|| {
        produce(out, result, &[], |out| {
            let array = (required(stack, "stack")?.stack)
                .read(required(projection.parse()?, "projection")?)?;
            match out {
                Some(out) => copy((&array).into(), out).map(|()| None),
                None => on_host()?.upload_any((&array).into()).map(Some),
            }
        })
    })
}

/// Frees a stack.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_stack_free(stack: Option<Box<Stack>>) {
    free(stack);
}

/// Reads CBF files of one shape and type in parallel, along the first axis of a new buffer.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_read_frames(
    device: Option<&Device>,
    paths: List<Text>,
    count: usize,
    result: Out<*mut Buffer>,
) -> Status {
    call(|| {
        result.give("result", || {
            let files = paths
                .paths(count)?
                .into_iter()
                .map(series::FrameSource::file);
            series::read_frames(on(device)?, files).map(Buffer::new)
        })
    })
}
