//! Host memory: too little of it is an error, and a device uses no more than it must.

use isokern::corners::CornerOptions;
use isokern::csr::{Csr, DensifyOptions};
use isokern::{Cpu, Device, Error, Result};
use isokern_conformance::corners::inputs::{noise, scene};

use crate::calls::{CALLS, Inputs, answers};
use crate::heap;
use crate::process::alone;

/// What the heap may gain by chance, such as a longer list of idle blocks or of rayon's tasks.
const NOISE_BYTES: usize = 32 << 10;

pub fn assert_out_of_memory<T>(result: Result<T>, numbers: &[&str]) {
    match result {
        Err(Error::OutOfMemory(message)) => {
            assert!(
                numbers.iter().all(|number| message.contains(number)),
                "{message}"
            );
        }
        other => panic!("expected to be out of memory, not {:?}", other.err()),
    }
}

/// Makes 10,000 calls of every kind, and checks that neither the heap nor `also` grows.
pub fn assert_memory_stays_flat(device: &Device, also: impl Fn() -> usize) -> Result<()> {
    let inputs = Inputs::new((24, 40))?;
    let run = |calls| {
        CALLS
            .iter()
            .cycle()
            .take(calls)
            .try_for_each(|(_, call)| call(device, &inputs).map(drop))
    };
    run(300)?;
    let before = (heap::live(), also());
    run(10_000)?;
    let after = (heap::live(), also());
    assert!(
        after.0 <= before.0 + NOISE_BYTES && after.1 <= before.1,
        "{before:?} grew to {after:?}"
    );
    Ok(())
}

/// Finds corners in three frames, and checks that only the first allocates much.
pub fn assert_later_frames_reuse_memory(device: &Device) -> Result<()> {
    let shape = (1080, 1920);
    // The second frame has far more candidates than the first.
    let frames = [scene(shape, 1), noise(shape, 2), scene(shape, 3)];
    let (options, mut corners) = (CornerOptions::default().max_corners(500), Vec::new());
    let bytes = frames.map(|frame| {
        heap::total_of(|| {
            device.corners_into(&frame, &options, &mut corners).unwrap();
            assert_eq!(corners.len(), 500);
        })
    });
    let bitmap = shape.0 * shape.1 / 8;
    assert!(
        bytes[0] >= bitmap && bytes[1] + bytes[2] < bitmap / 2,
        "{bytes:?}"
    );
    Ok(())
}

#[test]
fn a_size_that_overflows_is_an_error_with_the_shape() {
    let (cpu, huge) = (isokern::cpu(), usize::MAX / 3);
    assert_out_of_memory(cpu.zeros::<i32, _>((huge, 5)), &[&huge.to_string(), "5"]);
    let matrix = Csr::<f64, u64>::new((2, huge), vec![0; 3], vec![], vec![]).unwrap();
    assert_out_of_memory(
        cpu.densify(&matrix, &DensifyOptions::default()),
        &[&huge.to_string()],
    );
}

#[test]
fn a_failed_host_allocation_is_an_error_with_its_size() {
    alone(&[], || {
        let (device, inputs) = (
            Device::new(Cpu::with_threads(2)?),
            Inputs::new((2000, 2000))?,
        );
        let expected = answers(&device, &inputs)?;
        for largest in [256 << 10, 2 << 20, 8 << 20] {
            for ((_, call), (name, expected)) in CALLS.iter().zip(&expected) {
                device.release_scratch();
                match heap::refusing_more_than(largest, || call(&device, &inputs)) {
                    Ok(answer) => assert_eq!(answer, *expected, "{name}"),
                    failed => assert_out_of_memory(failed, &[" bytes"]),
                }
            }
        }
        let copy = heap::refusing_more_than(1 << 20, || device.upload(&inputs.floats));
        assert_out_of_memory(copy, &["16000000 bytes"]);
        assert_eq!(answers(&device, &inputs)?, expected);
        Ok(())
    });
}

#[test]
fn scratch_is_capped_and_can_be_released() {
    alone(&[], || {
        let (device, inputs) = (Device::new(Cpu::with_threads(1)?), Inputs::new((700, 900))?);
        let before = heap::live();
        answers(&device, &inputs)?;
        drop([100 << 20; 4].map(|bytes| device.zeros::<u8, _>(bytes).unwrap()));
        let kept = heap::live() - before;
        assert!(
            (100 << 20..400 << 20).contains(&kept),
            "{kept} bytes were kept"
        );
        device.release_scratch();
        assert!(heap::live() <= before + NOISE_BYTES);
        Ok(())
    });
}

#[test]
fn memory_grows_no_faster_than_the_data() {
    alone(&[], || {
        let device = Device::new(Cpu::with_threads(1)?);
        let sizes = [Inputs::new((300, 1000))?, Inputs::new((3000, 1000))?];
        for (name, call) in CALLS {
            let [small, large] = sizes.each_ref().map(|inputs| {
                device.release_scratch();
                heap::peak_of(|| _ = call(&device, inputs).unwrap())
            });
            // A list that doubles as it grows may be half empty.
            assert!(
                large <= 2 * 10 * small + NOISE_BYTES,
                "{name}: {small} bytes, then {large}"
            );
        }
        Ok(())
    });
}

#[test]
fn ten_thousand_calls_leave_memory_flat() {
    alone(&[], || assert_memory_stays_flat(&isokern::cpu(), || 0));
}

#[test]
fn later_frames_allocate_nothing_that_grows_with_the_image() {
    alone(&[], || {
        assert_later_frames_reuse_memory(&Device::new(Cpu::with_threads(1)?))
    });
}
