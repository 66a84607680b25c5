//! Pins the reference of `bitshuffle` to known answers, and core to clear errors.

use std::fs;

use isokern_core::{Error, Result, with_element};
use serde_json::from_value;

use crate::known::{assert_invalid, element, json, reference, samples, sha256, vectors};

#[test]
fn chunks_of_the_hdf5_filter_give_their_frames() -> Result<()> {
    for vector in vectors("bitshuffle").as_array().unwrap() {
        let digits = vector["chunk"].as_str().unwrap();
        let byte = |at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap();
        let chunk: Vec<_> = (0..digits.len()).step_by(2).map(byte).collect();
        with_element!(element(&vector["element"]), T in integers => {
            let pixels: Vec<T> = from_value(vector["pixels"].clone()).unwrap();
            for chunk in [chunk, reference().encode_bitshuffle(&pixels)?] {
                assert_eq!(reference().decode_bitshuffle::<T, _>(&chunk, pixels.len())?.to_vec()?, pixels);
            }
        }, else panic!("{vector}"));
    }
    Ok(())
}

#[test]
fn real_chunks_give_the_frames_that_h5py_reads() -> Result<()> {
    let Some(folder) = samples().map(|samples| samples.join("eiger")) else {
        return Ok(());
    };
    let expected = json(&folder.join("expected.json"));
    let files = expected.as_object().unwrap().iter();
    for (name, file) in files.filter(|(name, _)| name.ends_with(".bslz4")) {
        let chunk = fs::read(folder.join(name)).unwrap();
        let shape: (usize, usize) = from_value(file["shape"].clone()).unwrap();
        let element = element(&file["dtype"].as_str().unwrap().replace("int", "").into());
        with_element!(element, T in [U8, U16, U32] => {
            let frame = reference().decode_bitshuffle::<T, _>(&chunk, shape)?;
            assert_eq!(sha256(&frame.to_vec()?), file["sha256"], "{name}");
        }, else panic!("{name}"));
    }
    Ok(())
}

fn fault(chunk: &[u8], len: usize) -> Error {
    reference()
        .decode_bitshuffle::<u16, _>(chunk, len)
        .unwrap_err()
}

#[test]
fn a_chunk_that_is_cut_anywhere_is_truncated() -> Result<()> {
    let chunk = reference().encode_bitshuffle(&[300_u16; 4203])?;
    for len in 0..chunk.len() {
        assert!(
            matches!(fault(&chunk[..len], 4203), Error::Truncated(_)),
            "{len}"
        );
    }
    assert_eq!(
        fault(&chunk[..20], 4203).to_string(),
        "the bitshuffle chunk of 20 bytes is cut inside block 0 of 2"
    );
    Ok(())
}

#[test]
fn a_header_or_a_length_that_does_not_fit_is_corrupt() -> Result<()> {
    let chunk = reference().encode_bitshuffle(&[1_u16, 2, 3])?;
    let mut odd_blocks = chunk.clone();
    odd_blocks[11] = 8;
    for (chunk, len, why) in [
        (&chunk, 4, "holds 6 bytes, but 4 elements of 2 bytes are 8"),
        (
            &[&chunk[..], &[0]].concat(),
            3,
            "has 19 bytes, but its 3 elements end after 18",
        ),
        (&odd_blocks, 3, "blocks of 8200 bytes"),
    ] {
        let error = fault(chunk, len);
        assert!(
            matches!(&error, Error::Corrupt(message) if message.contains(why)),
            "{error:?}"
        );
    }
    assert_invalid(
        reference().decode_bitshuffle_batch::<u16, _>(&[&chunk, &chunk], (3, 2)),
        "2 chunks do not fill the leading axes of shape [3, 2]",
    );
    Ok(())
}

#[test]
fn a_huge_claim_is_refused_before_its_frame_is_allocated() {
    let len = isize::MAX as usize / 4;
    let mut chunk = (2 * len as u64).to_be_bytes().to_vec();
    chunk.extend([0xff, 0xff, 0xff, 0, 0, 0, 0, 1, 0]);
    assert!(matches!(fault(&chunk, len), Error::Corrupt(_)));
}
