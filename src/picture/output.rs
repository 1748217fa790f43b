//! Saving a picture without losing a file.
//!
//! A saved picture ends with a checksum of itself. A file that still matches its checksum can be
//! drawn again at any time, so it is the only kind that is replaced unasked.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use sha2::{Digest, Sha256};

/// No picture is this large, so a larger file need not be read.
const LARGEST_PICTURE: u64 = 64 << 20;

/// `picture` as it is saved.
pub fn sealed(picture: &str) -> String {
    let checksum = crate::value::bits_of(&Sha256::digest(picture)[..8]);
    format!("{picture}<!-- drawn by lab, checksum {checksum:016x} -->\n")
}

/// Fails if writing `path` would destroy anything but an untouched picture.
pub fn ensure_replaceable(path: &Path) -> Result<()> {
    let Ok(file) = fs::metadata(path) else { return Ok(()) };
    if !file.is_file() || file.len() == 0 {
        return Ok(());
    }
    if file.len() <= LARGEST_PICTURE {
        let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        if str::from_utf8(&bytes).is_ok_and(is_sealed) {
            return Ok(());
        }
    }
    bail!(
        "{} exists and is not a picture as lab drew it; choose another name, or add --force to replace it",
        path.display()
    )
}

fn is_sealed(text: &str) -> bool {
    text.rfind("<!--").is_some_and(|seal| sealed(&text[..seal]) == text)
}
