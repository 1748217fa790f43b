//! Reads users' files up to a limit, and writes them whole or not at all.
//!
//! A browser has no files but those that its page provides.

use std::borrow::Cow;
use std::cell::RefCell;
use std::fs::File;
use std::io;
use std::io::Read;
use std::path::{Path, PathBuf};

/// Gives a file's text by its path.
pub type ProvidedFiles = Box<dyn Fn(&Path) -> Option<String>>;

thread_local! {
    static PROVIDED: RefCell<Option<ProvidedFiles>> = const { RefCell::new(None) };
}

/// From now on, this thread reads `files` and not the disk.
pub fn provide(files: ProvidedFiles) {
    PROVIDED.set(Some(files));
}

/// `None` if files come from the disk.
pub fn read_provided(path: &Path) -> Option<io::Result<String>> {
    let absent = || io::Error::new(io::ErrorKind::NotFound, "this page has no such file");
    PROVIDED.with_borrow(|files| Some(files.as_ref()?(path).ok_or_else(absent)))
}

/// All that `reader` holds, or `None` if that is more than `limit` bytes.
pub fn read_bounded(reader: impl Read, limit: u64) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    reader.take(limit + 1).read_to_end(&mut bytes)?;
    Ok((bytes.len() as u64 <= limit).then_some(bytes))
}

#[derive(Debug, thiserror::Error)]
pub enum TextError {
    #[error("cannot read {0}: {1}")]
    Unreadable(PathBuf, io::Error),
    #[error("{0} is not a regular file")]
    Irregular(PathBuf),
    #[error("{0} is larger than the limit of {1} MiB: put the kernel in a file of its own")]
    TooLarge(PathBuf, u64),
    #[error("{0} is not a text file: give the source, not the program")]
    Binary(PathBuf),
}

/// Reads a text file of at most `limit` bytes, in UTF-8 or as its byte-order mark says.
pub fn read_text(path: &Path, limit: u64) -> Result<String, TextError> {
    let unreadable = |error| TextError::Unreadable(path.into(), error);
    let bytes = match read_provided(path) {
        Some(text) => text.and_then(|text| read_bounded(text.as_bytes(), limit)),
        // Opening a named pipe would wait for a writer.
        None if !path.metadata().map_err(unreadable)?.is_file() => {
            return Err(TextError::Irregular(path.into()));
        }
        None => File::open(path).and_then(|file| read_bounded(file, limit)),
    };
    let bytes = bytes.map_err(unreadable)?;
    let bytes = bytes.ok_or_else(|| TextError::TooLarge(path.into(), limit >> 20))?;
    decode_text(path, &bytes)
}

/// Text in UTF-8, or as its byte-order mark says.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if cfg!(target_family = "wasm") {
        // A page provides only UTF-8, and the decoder would bring every encoding's tables.
        return String::from_utf8_lossy(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes));
    }
    encoding_rs::UTF_8.decode(bytes).0
}

/// The text of the file at `path`, from its bytes.
pub fn decode_text(path: &Path, bytes: &[u8]) -> Result<String, TextError> {
    let text = decode(bytes);
    if text.contains('\0') {
        return Err(TextError::Binary(path.into()));
    }
    Ok(text.into_owned())
}

/// A whole file under a temporary name in `folder`, with the permissions of any new file.
#[cfg(feature = "cli")]
pub fn stage(folder: &Path, bytes: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    let create = |path: &Path| File::create_new(path);
    let mut file = tempfile::Builder::new().prefix(".lab-").make_in(folder, create)?;
    io::Write::write_all(file.as_file_mut(), bytes)?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// Writes a file. If that fails, as on a full disk, what was there stays.
#[cfg(feature = "cli")]
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let existing = path.metadata().ok();
    let target = match &existing {
        // A pipe or a device is written to, not replaced.
        Some(file) if !file.is_file() => return std::fs::write(path, bytes),
        Some(file) if file.permissions().readonly() => {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        Some(_) => path.canonicalize()?,
        None => std::path::absolute(path)?,
    };
    let staged = stage(target.parent().unwrap_or(&target), bytes)?;
    if let Some(file) = existing {
        staged.as_file().set_permissions(file.permissions())?;
    }
    staged.persist(target)?;
    Ok(())
}
