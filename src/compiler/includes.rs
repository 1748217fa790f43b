//! The user's own headers: where they are, and how to compile other text in their place.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::lexer::{CppToken, directive, lex, logical_lines};
use super::{MAX_SOURCE_BYTES, Unit};
use crate::base::files::read_text;

/// The most headers that are read for one file.
pub const MAX_HEADERS: usize = 64;

/// The file that a line includes, if it lies in the includer's `folder` or in `include_dirs`.
pub fn included(
    line: &[CppToken],
    folder: Option<&Path>,
    include_dirs: &[PathBuf],
) -> Option<PathBuf> {
    let ("include", quoted) = directive(line)? else { return None };
    let quoted: String = quoted.iter().map(|token| token.text.as_str()).collect();
    let name = quoted.trim_matches(['"', '<', '>']);
    let beside = folder.filter(|_| quoted.starts_with('"'));
    let mut folders = beside.into_iter().chain(include_dirs.iter().map(PathBuf::as_path));
    folders.find_map(|folder| folder.join(name).canonicalize().ok())
}
