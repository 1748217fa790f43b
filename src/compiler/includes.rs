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

/// The text of a unit and of its own headers, to be edited.
#[derive(Clone)]
pub(super) struct EditedFiles {
    unit: Unit,
    include_dirs: Vec<PathBuf>,
    own: String,
    headers: BTreeMap<PathBuf, String>,
    has_edited_header: bool,
}

impl EditedFiles {
    pub fn read(unit: &Unit, include_dirs: &[PathBuf]) -> EditedFiles {
        let includes = |text: &str, folder: Option<&Path>| -> Vec<PathBuf> {
            let tokens = lex(text, 1);
            logical_lines(&tokens).filter_map(|line| included(line, folder, include_dirs)).collect()
        };
        let mut headers = BTreeMap::new();
        let mut unread = includes(unit.text(), unit.folder());
        while let Some(path) = unread.pop().filter(|_| headers.len() < MAX_HEADERS) {
            if !headers.contains_key(&path)
                && let Ok(text) = read_text(&path, MAX_SOURCE_BYTES)
            {
                unread.extend(includes(&text, path.parent()));
                headers.insert(path, text);
            }
        }
        EditedFiles {
            unit: unit.clone(),
            include_dirs: include_dirs.to_vec(),
            own: unit.text().to_string(),
            headers,
            has_edited_header: false,
        }
    }

    pub fn texts(&self) -> impl Iterator<Item = &String> {
        self.headers.values().chain([&self.own])
    }

    /// Edits the file that a compiler's error calls `name`, and says whether that changed it.
    pub fn edit(&mut self, name: &str, edit: impl FnOnce(&str) -> String) -> bool {
        let is_own = name == self.unit.name();
        let text = match is_own {
            true => Some(&mut self.own),
            false => {
                Path::new(name).canonicalize().ok().and_then(|path| self.headers.get_mut(&path))
            }
        };
        let Some(text) = text else { return false };
        let edited = edit(text);
        let has_changed = edited != *text;
        *text = edited;
        self.has_edited_header |= has_changed && !is_own;
        has_changed
    }

    /// The unit as edited. A compiler would read headers from disk, so once one is edited they are
    /// written into the unit.
    pub fn unit(&self) -> Unit {
        if !self.has_edited_header {
            return self.unit.with_text(&self.own);
        }
        let (name, folder) = (self.unit.alias(), self.unit.folder());
        self.unit.with_text(&self.expand(&self.own, &name, folder, &mut BTreeSet::new()))
    }

    fn expand(
        &self,
        text: &str,
        name: &str,
        folder: Option<&Path>,
        expanded: &mut BTreeSet<PathBuf>,
    ) -> String {
        let mut whole = format!("#line 1 \"{name}\"\n");
        let mut copied = 0;
        for line in logical_lines(&lex(text, 1)).filter(|line| line[0] == "#") {
            let last = &line[line.len() - 1];
            whole += &text[copied..line[0].bytes.start];
            whole += &match included(line, folder, &self.include_dirs) {
                Some(path) => self.header(&path, expanded),
                None => text[line[0].bytes.start..last.bytes.end].to_owned(),
            };
            // After every directive, since one in a branch that is not taken has no effect.
            whole += &format!("\n#line {} \"{name}\"\n", last.line);
            copied = last.bytes.end;
        }
        whole + &text[copied..]
    }

    /// What stands for the line that includes `path`.
    fn header(&self, path: &Path, expanded: &mut BTreeSet<PathBuf>) -> String {
        let name = path.to_string_lossy().trim_start_matches(r"\\?\").replace('\\', "/");
        match self.headers.get(path) {
            Some(text) if expanded.insert(path.to_owned()) => {
                self.expand(text, &name, path.parent(), expanded)
            }
            Some(text) if text.contains("pragma once") => String::new(),
            _ => format!("#include \"{name}\""),
        }
    }
}
