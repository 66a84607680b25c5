//! Compiled programs on disk, shared between processes.
//!
//! A file is named by the hash of its key, and starts with the hash of its key and its program. It
//! appears whole, by a rename, so no process needs a lock, and a damaged one is only a miss.

use std::io::{self, Write};
use std::path::PathBuf;
use std::{env, fs};

use sha2::{Digest, Sha256};

/// Names the folder. If it is empty, nothing is cached.
const OVERRIDE: &str = "ISOKERN_CACHE_DIR";

/// Users' wavelets and reductions can make any number of programs. The oldest go.
const MOST_FILES: usize = 2048;

const EXTENSION: &str = "program";

#[derive(Clone, Debug)]
pub(crate) struct Cache {
    folder: PathBuf,
    most_files: usize,
}

impl Cache {
    /// The cache in the user's own folder, if there is one.
    pub(crate) fn of_user() -> Option<Self> {
        let folder = |name| {
            env::var_os(name)
                .map(PathBuf::from)
                .filter(|path| path.is_absolute())
        };
        let folder = match env::var_os(OVERRIDE) {
            Some(chosen) if chosen.is_empty() => return None,
            Some(chosen) => PathBuf::from(chosen),
            None => (folder("XDG_CACHE_HOME").or_else(|| folder("LOCALAPPDATA")))
                .or_else(|| Some(folder("HOME")?.join(".cache")))?
                .join("isokern"),
        };
        Some(Self {
            folder: folder.join("cuda"),
            most_files: MOST_FILES,
        })
    }

    pub(crate) fn load(&self, key: &str) -> Option<Vec<u8>> {
        let file = fs::read(self.path(key)).ok()?;
        let (stored, program) = file.split_first_chunk()?;
        (*stored == checksum(key, program)).then(|| program.to_vec())
    }

    pub(crate) fn store(&self, key: &str, program: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&[&checksum(key, program), program].concat())?;
        file.persist(self.path(key))?;
        self.prune()
    }

    fn prune(&self) -> io::Result<()> {
        let paths = self.folder.read_dir()?.flatten().map(|entry| entry.path());
        let is_ours = |path: &PathBuf| path.extension().is_some_and(|end| end == EXTENSION);
        let mut paths: Vec<_> = paths.filter(is_ours).collect();
        if paths.len() <= self.most_files {
            return Ok(());
        }
        paths.sort_by_cached_key(|path| path.metadata().and_then(|file| file.modified()).ok());
        let surplus = &paths[..paths.len() - self.most_files];
        surplus.iter().try_for_each(fs::remove_file)
    }

    fn path(&self, key: &str) -> PathBuf {
        let name = checksum(key, &[])
            .map(|byte| format!("{byte:02x}"))
            .concat();
        self.folder.join(name).with_extension(EXTENSION)
    }
}

fn checksum(key: &str, program: &[u8]) -> [u8; 32] {
    Sha256::new()
        .chain_update(key)
        .chain_update(program)
        .finalize()
        .into()
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    fn cache(parent: &tempfile::TempDir) -> Cache {
        Cache {
            folder: parent.path().join("new"),
            most_files: 2,
        }
    }

    #[test]
    fn a_damaged_or_misplaced_file_is_a_miss_and_is_replaced() -> io::Result<()> {
        let parent = tempfile::tempdir()?;
        let cache = cache(&parent);
        assert_eq!(cache.load("key"), None);
        cache.store("key", b"program")?;
        cache.store("other", b"program")?;
        let whole = fs::read(cache.path("key"))?;
        let (mut flipped, other) = (whole.clone(), fs::read(cache.path("other"))?);
        flipped[35] ^= 1;
        for damaged in [&[][..], &whole[..20], &whole[..38], &flipped, &other] {
            fs::write(cache.path("key"), damaged)?;
            assert_eq!(cache.load("key"), None);
            cache.store("key", b"program")?;
            assert_eq!(cache.load("key").unwrap(), b"program");
        }
        Ok(())
    }

    #[test]
    fn readers_see_a_whole_program_while_others_write() -> io::Result<()> {
        let parent = tempfile::tempdir()?;
        let (cache, program) = (cache(&parent), vec![7; 50_000]);
        cache.store("key", &program)?;
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    for _ in 0..20 {
                        _ = cache.store("key", &program);
                        assert!(cache.load("key").as_ref() == Some(&program));
                    }
                });
            }
        });
        Ok(())
    }

    #[test]
    fn a_full_cache_loses_its_oldest_program_and_no_other_file() -> io::Result<()> {
        let parent = tempfile::tempdir()?;
        let cache = cache(&parent);
        cache.store("first", b"1")?;
        cache.store("second", b"2")?;
        fs::write(cache.folder.join("notes"), "")?;
        let second = fs::File::options().write(true).open(cache.path("second"))?;
        second.set_modified(SystemTime::UNIX_EPOCH)?;
        cache.store("third", b"3")?;
        let kept = ["first", "second", "third"].map(|key| cache.load(key).is_some());
        assert_eq!(kept, [true, false, true]);
        assert!(cache.folder.join("notes").exists());
        Ok(())
    }
}
