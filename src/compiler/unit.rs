//! A CUDA file, read and ready to compile.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::ensure;

use super::CompileOptions;
use crate::base::files::read_text;

/// The largest source file or header that is read.
pub const MAX_SOURCE_BYTES: u64 = 4 << 20;

/// What diagnostics call [`CompileOptions::defines`] and [`CompileOptions::appendix`].
pub const ADDED: &str = "<command line>";

#[derive(Clone, Debug)]
pub struct Unit {
    name: String,
    text: Arc<str>,
    folder: Option<PathBuf>,
    seal: Option<PathBuf>,
    prelude: &'static str,
}

impl Unit {
    /// Diagnostics name the file as `path` does, and its headers are looked for beside it.
    pub fn read(path: &Path) -> anyhow::Result<Unit> {
        let text = read_text(path, MAX_SOURCE_BYTES)?;
        Unit::from_text(path.display().to_string(), text).beside(path)
    }

    /// Text with no home: its own headers come from [`CompileOptions::include_dirs`] alone.
    pub fn from_text(name: impl Into<String>, text: impl Into<Arc<str>>) -> Unit {
        Unit { name: name.into(), text: text.into(), folder: None, seal: None, prelude: "" }
    }

    /// Looks for headers in the folder that holds `path`.
    pub fn beside(self, path: &Path) -> anyhow::Result<Unit> {
        if cfg!(target_family = "wasm") {
            // A browser has no folders.
            return Ok(self);
        }
        let folder = std::path::absolute(path)?.parent().map(Path::to_owned);
        Ok(Unit { folder, ..self })
    }

    /// Marks it as a stranger's: no report may quote a file outside `root`.
    pub fn sealed_in(self, root: &Path) -> anyhow::Result<Unit> {
        Ok(Unit { seal: Some(root.canonicalize()?), ..self })
    }

    pub fn is_sealed(&self) -> bool {
        self.seal.is_some()
    }

    pub fn may_quote(&self, file: &Path) -> bool {
        let is_within = |root| file.canonicalize().is_ok_and(|file| file.starts_with(root));
        self.seal.as_ref().is_none_or(is_within)
    }

    /// The same file, as if it held other text.
    pub fn with_text(&self, text: &str) -> Unit {
        Unit { text: text.into(), ..self.clone() }
    }

    /// The same file, with code before it that the other files of its program do not get.
    pub fn with_prelude(&self, prelude: &'static str) -> Unit {
        Unit { prelude, ..self.clone() }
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
    pub fn alias(&self) -> String {
        let base = Path::new(&self.name).file_name().unwrap_or("kernel.cu".as_ref());
        base.to_string_lossy().replace(|c: char| c.is_control() || "\"\\".contains(c), "_")
    }

    /// The text to compile: the macros, the file and the appendix, each under its own name.
    pub fn translation_unit(&self, options: &CompileOptions) -> anyhow::Result<String> {
        let mut whole = format!("#line 1 \"{ADDED}\"\n");
        for define in &options.defines {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            ensure!(
                name.starts_with(|c: char| c.is_alphabetic() || c == '_') && !define.contains('\n'),
                "-D takes NAME or NAME=VALUE, not `{define}`"
            );
            writeln!(whole, "#define {name} {value}")?;
        }
        whole.extend([&options.prelude, self.prelude]);
        writeln!(whole, "#line 1 \"{}\"\n{}\n", self.alias(), self.text)?;
        if !options.appendix.is_empty() {
            writeln!(whole, "#line 1 \"{ADDED}\"\n{}", options.appendix)?;
        }
        Ok(whole)
    }
}
