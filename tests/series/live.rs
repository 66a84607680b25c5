//! Sources that are slow, endless or blocked.

use std::ops::ControlFlow::{Break, Continue};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use isokern::ndarray::array;
use isokern::series::{Frame, FrameSource, Loader, Stack, StackOptions};
use isokern::{AnyArray, Cpu, Device, cpu};

use crate::{assert_error, frame, new_stack, pilatus_file, saved};

#[test]
fn a_frame_is_reported_before_the_next_exists() {
    let (_folder, paths) = saved((0..5).map(|seed| pilatus_file(&frame((6, 7), seed))));
    let (sender, receiver) = mpsc::channel();
    let mut unsent = paths.into_iter();
    sender.send(unsent.next().unwrap()).unwrap();
    let mut reported = 0;
    // The source is still blocked when the call ends.
    new_stack(StackOptions::default()).add_sources(receiver, |_, stats| {
        reported += usize::from(stats.is_ok());
        unsent.next().map_or(Break(()), |path| {
            sender.send(path).unwrap();
            Continue(())
        })
    });
    assert_eq!(reported, 5);
}

#[test]
fn an_endless_source_is_taken_only_a_little_ahead() {
    let taken = Arc::new(AtomicUsize::new(0));
    let counter = taken.clone();
    let endless = std::iter::repeat_with(move || {
        counter.fetch_add(1, Relaxed);
        AnyArray::from(array![1_u8])
    });
    let (mut stack, mut reported) = (new_stack(StackOptions::default()), 0_u64);
    stack.add_sources(endless, |index, _| {
        reported += 1;
        if index < 3 { Continue(()) } else { Break(()) }
    });
    assert!(taken.load(Relaxed) < 100, "{taken:?}");
    assert_eq!(stack.sum().unwrap(), &array![reported].into());
}

#[test]
fn blocked_sources_hold_up_neither_the_caller_nor_the_device() {
    let device = Device::new(Cpu::with_threads(2).unwrap());
    let (releases, blocked): (Vec<_>, Vec<_>) = (0..4).map(|_| mpsc::channel::<()>()).unzip();
    let sources = blocked.into_iter().map(|release| {
        FrameSource::later(move || {
            release.recv().ok();
            Ok(AnyArray::from(array![1_u8]).into())
        })
    });
    let mut stack = Stack::new(&device, &StackOptions::default()).unwrap();
    let mut loader = Loader::new(&device, sources, true);
    let mut step = |patience| loader.step(patience, |frames| stack.add_frames(frames));
    assert!(step(Duration::from_millis(20)).unwrap().is_empty());
    assert_eq!(device.sum(&vec![1_u8; 4 << 20]).unwrap(), 4 << 20);
    drop(releases);
    assert_eq!(
        std::iter::from_fn(|| step(Duration::MAX))
            .flatten()
            .flatten()
            .count(),
        4
    );
}

#[test]
fn a_panic_in_a_source_reaches_the_caller() {
    let sources = [FrameSource::later(|| panic!("the source broke"))];
    let mut stack = Stack::new(&cpu(), &StackOptions::default()).unwrap();
    let panic = catch_unwind(AssertUnwindSafe(|| {
        stack.add_sources(sources, |_, _| Continue(()))
    }));
    assert_eq!(panic.unwrap_err().downcast_ref(), Some(&"the source broke"));
}

#[test]
fn a_cancelled_series_ends_though_its_source_is_blocked() {
    let (sender, receiver) = mpsc::channel();
    sender.send(AnyArray::from(array![1_u8])).unwrap();
    let mut stack = new_stack(StackOptions::default());
    let cancel = stack.cancel_flag();
    stack.add_sources(receiver, |_, _| {
        cancel.set();
        Continue(())
    });
    assert_error!(stack.add_array(&array![2_u8].into()), Invalid, "cancelled");
    assert_eq!(stack.sum().unwrap(), &array![1_u64].into());
}

#[test]
fn a_batch_that_is_cancelled_has_all_its_good_frames_or_no_projections() {
    let pixels = AnyArray::from(frame((500, 500), 0).mapv(|_| 1));
    let frames = vec![Frame::pixels(&pixels); 5000];
    let mut stack = new_stack(StackOptions::default());
    stack.add_array(&pixels).unwrap();
    let cancel = stack.cancel_flag();
    let results = std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(Duration::from_millis(5));
            cancel.set();
        });
        stack.add_frames(&frames)
    });
    let good = 1 + results.iter().flatten().count() as i64;
    match stack.sum() {
        Ok(sum) => assert_eq!(sum, &frame((500, 500), 0).mapv(|_| good).into()),
        error => assert_error!(error, Invalid, "cancelled"),
    }
}
