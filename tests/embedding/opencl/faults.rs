//! Whichever call into the driver fails, the caller gets an error and nothing is left behind.

use isokern::{Error, Result};

use super::driver::{self, state, with_driver};
use crate::calls::{CALLS, Inputs, answers};

/// Out of resources, out of device memory, and a status that no standard names.
const FAILURES: [i32; 3] = [-5, -4, -9999];

/// Runs `work` with its first driver call failing, then its second, and so on to its last. If
/// `lost`, every later call fails too. `work` must release whatever it creates.
fn sweep(name: &str, expected: u64, lost: bool, work: impl Fn() -> Result<u64>) {
    let objects = state().objects;
    for nth in 0.. {
        {
            let mut state = state();
            (state.calls, state.work_failed, state.busy) = (0, false, false);
            state.failing = nth..if lost { usize::MAX } else { nth + 1 };
            state.failure = FAILURES[nth % FAILURES.len()];
        }
        let result = work();
        let mut state = state();
        let context = format!("{name} with call {nth} failing gave {result:?}");
        state.failing = 0..0;
        match result {
            // A release that fails spoils nothing.
            Ok(answer) => assert!(
                answer == expected && (lost || !state.work_failed),
                "{context}"
            ),
            Err(Error::Driver(_) | Error::OutOfMemory(_) | Error::NoDevice(_)) => {
                assert!(state.work_failed, "{context}")
            }
            Err(_) => panic!("{context}"),
        }
        assert!(lost || !state.busy, "{context} with commands still running");
        assert_eq!(state.objects, objects, "{context} and leaked");
        if state.calls <= nth {
            return assert!(nth > 0, "{name} never called the driver");
        }
    }
}

#[test]
fn any_failure_in_any_operation_is_survived() {
    with_driver(|| {
        let (device, inputs) = (isokern::open("opencl")?, Inputs::new((40, 70))?);
        let expected = answers(&isokern::cpu(), &inputs)?;
        assert_eq!(answers(&device, &inputs)?, expected);
        device.release_scratch();
        for ((_, call), &(name, expected)) in CALLS.iter().zip(&expected) {
            for lost in [false, true] {
                sweep(name, expected, lost, || {
                    let answer = call(&device, &inputs);
                    device.release_scratch();
                    answer
                });
            }
        }
        assert_eq!(answers(&device, &inputs)?, expected);
        assert_eq!(answers(&isokern::cpu(), &inputs)?, expected);
        drop(device);
        assert_eq!(state().objects, 0);
        Ok(())
    });
}

#[test]
fn an_aborted_kernel_is_an_error_although_the_wait_succeeds() {
    with_driver(|| {
        // No events are read on NVIDIA's driver.
        driver::disguise(driver::VENDOR_ID, 0);
        let (device, inputs) = (isokern::open("opencl")?, Inputs::new((40, 70))?);
        let expected = answers(&device, &inputs)?;
        for ((_, call), &(name, expected)) in CALLS.iter().zip(&expected) {
            for nth in 1.. {
                (state().launches, state().aborted_launch) = (0, Some(nth));
                let result = call(&device, &inputs);
                if state().launches < nth {
                    assert!(result? == expected && nth > 1, "{name}");
                    break;
                }
                assert!(
                    matches!(&result, Err(Error::Driver(why)) if why.contains("run a kernel")),
                    "{name} with launch {nth} aborted gave {result:?}"
                );
            }
        }
        Ok(())
    });
}

#[test]
fn any_failure_from_opening_to_closing_is_survived() {
    with_driver(|| {
        // Keeps the real driver from starting afresh for each attempt.
        let _open = isokern::open("opencl:0")?;
        sweep("a device's life", 6, false, || {
            isokern::open("opencl:0")?.sum(&[1u8, 2, 3])
        });
        Ok(())
    });
}

#[test]
fn any_failure_in_a_staged_or_pinned_transfer_is_survived() {
    with_driver(|| {
        driver::pose_as_gpu();
        let device = isokern::open("opencl")?;
        let sent: Vec<u8> = (0..3_000_000u32).map(|index| (index % 251) as u8).collect();
        let round_trips = || {
            let received = device.upload(&sent)?.to_vec()?;
            let mut pinned = device.pinned(sent.len())?;
            pinned.copy_from_slice(&received);
            Ok(u64::from(device.upload(&pinned[..])?.to_vec()? == sent))
        };
        for lost in [false, true] {
            sweep("a round trip", 1, lost, || {
                let intact = round_trips();
                device.release_scratch();
                intact
            });
        }
        Ok(())
    });
}

#[test]
fn auto_passes_over_a_gpu_that_is_lost_while_it_is_checked() {
    with_driver(|| {
        driver::pose_as_gpu();
        drop(isokern::auto());
        let calls = std::mem::take(&mut state().calls);
        for first in (0..calls / 2).step_by(calls / 16) {
            *state() = driver::State {
                failing: first..usize::MAX,
                failure: FAILURES[0],
                ..Default::default()
            };
            driver::pose_as_gpu();
            let choice = isokern::auto();
            assert_eq!((choice.device, state().objects), (isokern::cpu(), 0));
            assert!(
                choice.reasons.concat().contains("CL_OUT_OF_RESOURCES"),
                "{:?}",
                choice.reasons
            );
        }
        Ok(())
    });
}
