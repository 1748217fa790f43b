//! A CUDA file, read and ready to compile.

use std::fmt::Write;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};

use super::Options;

/// The largest source file or header that is read.
pub const MAX_SOURCE_BYTES: u64 = 4 << 20;

/// What diagnostics call [`Options::defines`] and [`Options::appendix`].
pub(super) const ADDED: &str = "<command line>";

#[derive(Clone, Debug)]
pub struct Unit {
    name: String,
    text: Arc<str>,
    folder: Option<PathBuf>,
}

impl Unit {
    /// Diagnostics name the file as `path` does, and its headers are looked for beside it.
    pub fn read(path: &Path) -> anyhow::Result<Unit> {
        let text = read_text(path, MAX_SOURCE_BYTES)?;
        Unit::from_text(path.display().to_string(), text).beside(path)
    }

    /// Text with no home: its own headers come from [`Options::include_dirs`] alone.
    pub fn from_text(name: impl Into<String>, text: impl Into<Arc<str>>) -> Unit {
        Unit { name: name.into(), text: text.into(), folder: None }
    }

    /// Looks for headers in the folder that holds `path`.
    pub fn beside(self, path: &Path) -> anyhow::Result<Unit> {
        let folder = std::path::absolute(path)?.parent().map(Path::to_owned);
        Ok(Unit { folder, ..self })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &Arc<str> {
        &self.text
    }

    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// The name under which the compiler knows the file, and which `__FILE__` gives.
    pub(super) fn alias(&self) -> String {
        let base = Path::new(&self.name).file_name().unwrap_or("kernel.cu".as_ref());
        base.to_string_lossy().replace(|c: char| c.is_control() || "\"\\".contains(c), "_")
    }

    pub(super) fn translation_unit(&self, options: &Options) -> anyhow::Result<String> {
        let mut whole = format!("#line 1 \"{ADDED}\"\n");
        for define in &options.defines {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            ensure!(
                name.starts_with(|c: char| c.is_alphabetic() || c == '_') && !define.contains('\n'),
                "-D takes NAME or NAME=VALUE, not `{define}`"
            );
            writeln!(whole, "#define {name} {value}")?;
        }
        writeln!(whole, "#line 1 \"{}\"\n{}\n", self.alias(), self.text)?;
        if !options.appendix.is_empty() {
            writeln!(whole, "#line 1 \"{ADDED}\"\n{}", options.appendix)?;
        }
        Ok(whole)
    }
}

/// Reads a text file of at most `limit` bytes, in UTF-8 or as its byte-order mark says.
pub fn read_text(path: &Path, limit: u64) -> anyhow::Result<String> {
    let name = path.display();
    let failure = || format!("cannot read {name}");
    // Opening a named pipe would wait for a writer.
    ensure!(path.metadata().with_context(failure)?.is_file(), "{name} is not a regular file");
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .with_context(failure)?;
    ensure!(
        bytes.len() as u64 <= limit,
        "{name} is larger than the limit of {} MiB: put the kernel in a file of its own",
        limit >> 20
    );
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    ensure!(!text.contains('\0'), "{name} is not a text file: give the source, not the program");
    Ok(text.into_owned())
}
