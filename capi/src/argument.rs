//! The pointers that C passes, as types that are safe to use.
//!
//! Each is a bare pointer in the header, whose contract is that it is null or points to what its
//! type says for the length of the call. Rust code cannot make one, so the calls need no `unsafe`.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::path::Path;
use std::str::FromStr;

use isokern::{Error, Result};

use crate::status::ensure;

/// An argument that must not be null.
pub fn required<T>(argument: Option<T>, name: &str) -> Result<T> {
    argument.ok_or_else(|| Error::Invalid(format!("`{name}` is a null pointer")))
}

/// Where a call leaves a result.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// Stores the result of `make`, which does not run if the pointer is null.
    pub fn set(self, name: &str, make: impl FnOnce() -> Result<T>) -> Result<()> {
        required((!self.is_null()).then_some(()), name)?;
        let value = make()?;
        // SAFETY: the pointer is not null, so it is to a place for a `T`.
        unsafe { self.0.write(value) };
        Ok(())
    }

    /// Stores a result that the caller need not want.
    pub fn offer(self, value: T) {
        let _ = self.set("", || Ok(value));
    }
}

impl<T: Default> Out<T> {
    /// Stores null pointers, so that the caller may free them even if the call fails.
    pub fn clear(&self) {
        Self(self.0).offer(T::default());
    }

    /// Like [`set`](Self::set) for a result that owns objects, which are null if `make` fails.
    pub fn replace(self, name: &str, make: impl FnOnce() -> Result<T>) -> Result<()> {
        self.clear();
        self.set(name, make)
    }
}

impl<T> Out<*mut T> {
    /// Hands an object to the caller, or leaves null if `make` fails.
    pub fn give(self, name: &str, make: impl FnOnce() -> Result<T>) -> Result<()> {
        self.replace(name, || Ok(Box::into_raw(Box::new(make()?))))
    }
}

/// A C string.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Text(*const c_char);

impl Text {
    fn bytes(&self) -> Option<&[u8]> {
        // SAFETY: the pointer is not null, so it is to a C string.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    pub fn get(&self) -> Result<Option<&str>> {
        let text = self.bytes().map(str::from_utf8).transpose();
        text.map_err(|cause| Error::Invalid(format!("a string is not UTF-8: {cause}")))
    }

    /// The value that the text names.
    pub fn parse<T: FromStr<Err = Error>>(&self) -> Result<Option<T>> {
        self.get()?.map(str::parse).transpose()
    }

    /// The choice that the text names. `argument` is the text's own name.
    pub fn one_of<T: Copy>(&self, argument: &str, choices: &[(&str, T)]) -> Result<T> {
        let given = required(self.get()?, argument)?;
        let found = choices.iter().find(|(name, _)| *name == given);
        found.map(|&(_, choice)| choice).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
            Error::Invalid(format!("{given:?} is not one of {}", names.join(", ")))
        })
    }

    /// Any bytes on Unix, and UTF-8 elsewhere.
    pub fn path(&self) -> Result<&Path> {
        #[cfg(unix)]
        let name = self
            .bytes()
            .map(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes);
        #[cfg(not(unix))]
        let name = self.get()?;
        required(name, "path").map(Path::new)
    }
}

/// The first of some items, whose number is another argument.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct List<T>(*const T);

impl<T> List<T> {
    /// The items. `len` must be the argument that counts them.
    pub fn get(&self, len: usize, name: &str) -> Result<&[T]> {
        if len == 0 {
            return Ok(&[]);
        }
        required((!self.0.is_null()).then_some(()), name)?;
        ensure!(
            len <= isize::MAX as usize / size_of::<T>(),
            "`{name}` cannot have {len} items"
        );
        // SAFETY: the caller said that there are `len` of them.
        Ok(unsafe { std::slice::from_raw_parts(self.0, len) })
    }
}

impl List<Text> {
    pub fn paths(&self, len: usize) -> Result<Vec<&Path>> {
        self.get(len, "paths")?.iter().map(Text::path).collect()
    }
}

impl List<i32> {
    /// The numbers of some axes, unless the pointer is null.
    pub fn axes(&self, len: usize) -> Result<Option<Vec<isize>>> {
        let axes = self.get(len, "axes")?.iter().map(|&axis| axis as isize);
        Ok((!self.0.is_null()).then(|| axes.collect()))
    }
}

/// Like [`List`], for items that a call writes.
#[repr(transparent)]
pub struct ListMut<T>(*mut T);

impl<T: Copy> ListMut<T> {
    pub fn read(&self) -> List<T> {
        List(self.0)
    }

    /// Stores the items, which must be as many as the argument that counts them says.
    pub fn fill(self, items: &[T], name: &str) -> Result<()> {
        if !items.is_empty() {
            required((!self.0.is_null()).then_some(()), name)?;
            // SAFETY: the caller said that there is room for them.
            unsafe { self.0.copy_from_nonoverlapping(items.as_ptr(), items.len()) };
        }
        Ok(())
    }
}

/// A struct of options, as long as its first field says.
#[repr(transparent)]
pub struct Options<T>(*const T);

/// A struct whose first field is its size, and whose defaults are zeros.
///
/// # Safety
///
/// Any bytes that C can store in the struct, and all zeros, must be valid values of it.
/// `KNOWN_BYTES` is at most its size.
pub unsafe trait Growable: Sized {
    /// How many bytes hold options. A struct never ends in padding, where a later option would meet an
    /// older caller's junk: it ends in a `reserved` field instead, which starts here.
    const KNOWN_BYTES: usize = size_of::<Self>();
}

impl<T: Growable> Options<T> {
    /// The options. Those that an older caller lacks are defaults, and a newer caller may not set
    /// any that this library lacks.
    pub fn get(&self) -> Result<T> {
        /// More than any version will have, so that a size that was never set is caught.
        const MOST_BYTES: usize = 4096;

        let mut options = MaybeUninit::<T>::zeroed();
        if !self.0.is_null() {
            // SAFETY: the struct starts with its size.
            let size = unsafe { self.0.cast::<usize>().read() };
            ensure!(
                (size_of::<usize>()..=MOST_BYTES).contains(&size) && size % size_of::<usize>() == 0,
                "the options' `size` is {size}: set it to their `sizeof`"
            );
            let known = size.min(T::KNOWN_BYTES);
            // SAFETY: the caller's struct has `size` bytes, and `options` has room for `known`.
            let unknown = unsafe {
                let bytes = self.0.cast::<u8>();
                bytes.copy_to_nonoverlapping(options.as_mut_ptr().cast(), known);
                std::slice::from_raw_parts(bytes.add(known), size - known)
            };
            ensure!(
                unknown.iter().all(|&byte| byte == 0),
                "an option is set that isokern {} does not have",
                env!("CARGO_PKG_VERSION")
            );
        }
        // SAFETY: every field is the caller's or zeros.
        Ok(unsafe { options.assume_init() })
    }
}
