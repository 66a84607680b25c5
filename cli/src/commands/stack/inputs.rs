//! The frames that `stack` is given: by name, by folder or in a list.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};

use anyhow::{Context, Result, anyhow, ensure};
use isokern::cbf::{self, Header};
use isokern::series::FrameSource;
use isokern::{Device, Error};

use crate::files::{self, Output};

/// The extensions of the frames in a folder that are not CBF.
const PICTURES: [&str; 7] = ["npy", "tif", "tiff", "mccd", "png", "jpg", "jpeg"];

/// No path is longer, so a longer line means that the file is no list.
const LONGEST_LINE: u64 = 1 << 16;

pub struct Inputs {
    named: Vec<PathBuf>,
    /// Read as the frames are needed, since it may be written during a collection.
    list: Option<Box<dyn BufRead + Send>>,
    /// The outputs that exist already, which must not be frames too.
    outputs: Vec<PathBuf>,
}

impl Inputs {
    pub fn new(
        arguments: &[PathBuf],
        mut list: Option<&Path>,
        outputs: &[&Output],
    ) -> Result<Self> {
        let outputs: Vec<_> = outputs
            .iter()
            .filter_map(|output| output.canonicalize().ok())
            .collect();
        let mut named = Vec::new();
        for argument in arguments {
            if argument == "-" {
                ensure!(
                    list.replace(Path::new("-")).is_none(),
                    "there can be only one list"
                );
            } else if argument.is_dir() {
                named.extend(frames_in(argument, &outputs).with_context(|| files::name(argument))?);
            } else {
                named.push(argument.clone());
            }
        }
        let open = |path: &Path| -> Result<Box<dyn BufRead + Send>> {
            if path == "-" {
                return Ok(Box::new(BufReader::new(io::stdin())));
            }
            Ok(Box::new(BufReader::new(
                File::open(path).with_context(|| files::name(path))?,
            )))
        };
        let list = list.map(open).transpose()?;
        Ok(Self {
            named,
            list,
            outputs,
        })
    }

    /// How many frames there are, if that is known.
    pub fn count(&self) -> Option<usize> {
        self.list.is_none().then_some(self.named.len())
    }

    /// The sources, and a channel that gets the path of each, or the error that ends the list.
    pub fn into_sources(
        self,
        device: &Device,
    ) -> (
        impl Iterator<Item = FrameSource> + Send + use<>,
        Receiver<Result<PathBuf>>,
    ) {
        let (
            Self {
                named,
                mut list,
                outputs,
            },
            device,
        ) = (self, device.clone());
        let listed = std::iter::from_fn(move || {
            let path = next_path(list.as_mut()?, &outputs).transpose();
            list.take_if(|_| !matches!(path, Some(Ok(_))));
            path
        });
        let (sender, paths) = mpsc::channel();
        let sources = named.into_iter().map(Ok).chain(listed).map(move |path| {
            let source = match &path {
                Ok(path) => source(path.clone(), device.clone()),
                Err(_) => {
                    FrameSource::later(|| Err(Error::Invalid("the list has an error".into())))
                }
            };
            sender.send(path).ok();
            source
        });
        (sources, paths)
    }
}

/// A folder's frames in the order of their names, in which a run of digits counts as its number.
fn frames_in(folder: &Path, outputs: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let is_frame = |path: &PathBuf| {
        let is_hidden = path
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let is_known =
            files::is_cbf(path) || PICTURES.contains(&files::inner_extension(path).as_str());
        is_known && !is_hidden && !is_output(path, outputs)
    };
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
    paths.retain(is_frame);
    // Masks, previews and earlier results often lie beside a detector's files.
    if paths.iter().any(|path| files::is_cbf(path)) {
        paths.retain(|path| files::is_cbf(path));
    }
    ensure!(
        !paths.is_empty(),
        "the folder has no CBF, .npy, TIFF, PNG or JPEG file"
    );
    paths.sort_by_cached_key(|path| {
        let runs = path
            .as_os_str()
            .as_encoded_bytes()
            .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        let key = |run: &[u8]| {
            (
                str::from_utf8(run)
                    .ok()
                    .and_then(|run| run.parse::<u128>().ok()),
                run.to_vec(),
            )
        };
        runs.map(key).collect::<Vec<_>>()
    });
    Ok(paths)
}

fn is_output(path: &Path, outputs: &[PathBuf]) -> bool {
    !outputs.is_empty()
        && path
            .canonicalize()
            .is_ok_and(|path| outputs.contains(&path))
}

/// The next line of a list that is not empty.
fn next_path(list: &mut dyn BufRead, outputs: &[PathBuf]) -> Result<Option<PathBuf>> {
    let mut line = Vec::new();
    while line.is_empty() {
        let len = list
            .take(LONGEST_LINE)
            .read_until(b'\n', &mut line)
            .context("cannot read the list")?;
        if len == 0 {
            return Ok(None);
        }
        ensure!(
            (len as u64) < LONGEST_LINE && !line.contains(&0),
            "the list is not text with one path on each line"
        );
        while line.pop_if(|end| b"\r\n".contains(end)).is_some() {}
    }
    #[cfg(unix)]
    let path =
        PathBuf::from(<std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(line));
    #[cfg(not(unix))]
    let path = PathBuf::from(String::from_utf8(line).context("the list is not UTF-8")?);
    ensure!(
        !is_output(&path, outputs),
        "{} is both an input and an output; give the output another name",
        files::name(&path)
    );
    Ok(Some(path))
}

fn source(path: PathBuf, device: Device) -> FrameSource {
    if files::is_cbf(&path) {
        return FrameSource::file(path);
    }
    let read = move || {
        let file = files::read(&device, &path)?;
        Ok(FrameSource::array(
            file.array.into_owned()?,
            file.header.valid(),
        ))
    };
    FrameSource::later(move || {
        read().map_err(|error: anyhow::Error| Error::Invalid(format!("{error:#}")))
    })
}

/// A frame's error with its file's name, once.
pub fn named(path: &Path, error: Error) -> anyhow::Error {
    match error {
        Error::Invalid(why) if why.starts_with(&format!("{}: ", files::name(path))) => anyhow!(why),
        _ => files::in_file(path, error),
    }
}

/// A frame's header, if it can be read again.
pub fn header(device: &Device, path: &Path) -> Header {
    let header = match files::is_cbf(path) {
        _ if !path.is_file() => None,
        true => cbf::read_header(path).ok(),
        false => files::read(device, path).ok().map(|file| file.header),
    };
    header.unwrap_or_default()
}
