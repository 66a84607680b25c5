//! Reads a batch of files, and checks their MD5s in one pass.

use std::path::Path;

use isokern_core::{Error, Result};
use rayon::prelude::*;

use crate::{Cbf, md5};

/// Reads up to [`md5::LANES`] files into the `memory` of earlier ones, which is already mapped.
/// Decoding them will not check an MD5 again.
pub(super) fn batch(
    paths: &[&Path],
    mut memory: Vec<Vec<u8>>,
    check_md5: bool,
) -> Vec<Result<Cbf<'static>>> {
    memory.resize(paths.len(), Vec::new());
    let files: Vec<_> = (paths.par_iter().zip(memory))
        .map(|(path, memory)| Ok(frame(path, memory)?.check_md5(check_md5)))
        .collect();
    let verdicts = check_digests(&files);
    (files.into_iter().zip(verdicts))
        .map(|(file, verdict)| verdict.and(file).map(|file| file.check_md5(false)))
        .collect()
}

fn frame(path: &Path, memory: Vec<u8>) -> Result<Cbf<'static>> {
    let file = Cbf::open_reusing(path, memory)?;
    match file.array_count() {
        0 | 1 => Ok(file),
        count => Err(Error::Invalid(format!(
            "the file has {count} arrays, but a frame is one"
        ))),
    }
}

/// An error for each file whose MD5 is wrong. Other faults are left for decoding to report.
fn check_digests(files: &[Result<Cbf<'_>>]) -> Vec<Result<()>> {
    let with_md5: Vec<_> = (files.iter().enumerate())
        .filter_map(|(index, file)| Some((index, file.as_ref().ok()?.array(0).ok()?)))
        .filter(|(_, array)| array.md5.is_some())
        .collect();
    let messages: Vec<_> = with_md5.iter().map(|(_, array)| &*array.data).collect();
    let mut verdicts: Vec<_> = files.iter().map(|_| Ok(())).collect();
    for ((index, array), digest) in with_md5.iter().zip(md5::digests(&messages)) {
        verdicts[*index] = array.check_digest(digest);
    }
    verdicts
}
