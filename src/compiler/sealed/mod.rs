//! Compiles a stranger's file so that it sees its own folder and the toolkit, and nothing else.
//!
//! On every system, the compiler gets a copy of the file and of the headers that it names, once
//! `directives` has disarmed whatever reaches further. On Linux the kernel enforces the same,
//! which also covers what no reading of C++ can: the assembler's `.incbin`, and the linker.

pub mod access;
mod directives;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, thread};

use access::FileAccess;
use anyhow::anyhow;
use directives::Directive;
pub(super) use directives::refuse_generated;
use rayon::ThreadPoolBuilder;

use super::process::Scratch;
use super::{Compiler, Error, Rejected, Unit};

/// The most headers of its own that one file may use.
const MAX_HEADERS: usize = 256;

/// A submission's files, by their paths within it, with `/` between the parts.
pub trait OwnFiles {
    /// `None` if there is no such file, and an error if there is one that may not be used.
    fn text(&self, path: &str) -> Option<Result<Arc<str>, String>>;

    /// What reports call it.
    fn name(&self, path: &str) -> String;

    /// Whether its files may not include the header that they ask for by this name.
    fn forbids(&self, _header: &str) -> bool {
        false
    }
}

/// A private copy of one file and its headers.
pub struct Sealed {
    scratch: Scratch,
    unit: Unit,
}

impl Sealed {
    /// Copies `text`, which is the file at `path`, and the headers that it includes.
    pub fn new(path: &str, text: Arc<str>, files: &dyn OwnFiles) -> Result<Sealed, Error> {
        let scratch = Scratch::new()?;
        let unit = copy(&scratch.path().join("own"), path, text, files)?;
        Ok(Sealed { scratch, unit })
    }

    /// Copies a second file, to be built with the first. Neither sees the other's headers.
    pub fn add(&self, path: &str, text: Arc<str>, files: &dyn OwnFiles) -> Result<Unit, Error> {
        copy(&self.scratch.path().join("given"), path, text, files)
    }

    /// Does `work` on one new thread. With a `toolkit`, that and any process that it starts
    /// can open only that and the copy. A panic in `work` becomes an error.
    pub fn enter<T: Send>(
        &self,
        toolkit: Option<&Path>,
        work: impl FnOnce(&Unit) -> T + Send,
    ) -> anyhow::Result<T> {
        let folder = self.scratch.path();
        let access = toolkit.map(|toolkit| FileAccess::for_compiler(toolkit, folder));
        let inside = || -> anyhow::Result<T> {
            access.as_ref().map(FileAccess::restrict_thread).transpose()?;
            let parent: PathBuf = folder.into();
            let pool = ThreadPoolBuilder::new().num_threads(1);
            let pool = pool.start_handler(move |_| Scratch::keep_within(&parent)).build()?;
            Ok(pool.install(|| work(&self.unit)))
        };
        thread::scope(|scope| scope.spawn(inside).join())
            .map_err(|_| anyhow!("the lab itself failed on this file: please report it"))?
    }
}

/// The compiler's toolkit, if it has been seen to work with nothing else. One that is reached
/// through a wrapper script, or is spread over unusual folders, does not.
pub fn sufficient_toolkit(compiler: &dyn Compiler) -> Option<PathBuf> {
    let toolkit = compiler.toolkit()?;
    let sealed = Sealed::new("probe.cu", "".into(), &toolkit.as_path()).ok()?;
    sealed.enter(Some(&toolkit), |_| compiler.prove()).ok()?.ok()?;
    Some(toolkit)
}

fn copy(root: &Path, entry: &str, text: Arc<str>, files: &dyn OwnFiles) -> Result<Unit, Error> {
    // A colon would name a drive on Windows, and split a search path elsewhere.
    let place = |path: &str| root.join(path.replace(':', "_"));
    let mut headers = Headers { entry, files, seen: BTreeSet::new(), unread: Vec::new() };
    let text = headers.disarmed(entry, &text)?;
    fs::create_dir_all(place(entry).parent().unwrap_or(root))?;
    while let Some((path, text)) = headers.unread.pop() {
        fs::create_dir_all(place(&path).parent().unwrap_or(root))?;
        fs::write(place(&path), headers.disarmed(&path, &text)?)?;
    }
    Ok(Unit::from_text(files.name(entry), text).beside(&place(entry))?.sealed_in(root)?)
}

/// The submission's own files that the one at `entry` includes, directly or not.
struct Headers<'a> {
    entry: &'a str,
    files: &'a dyn OwnFiles,
    seen: BTreeSet<String>,
    unread: Vec<(String, Arc<str>)>,
}

impl Headers<'_> {
    /// `text` is that of the file at `path`.
    fn disarmed(&mut self, path: &str, text: &str) -> Result<String, Rejected> {
        let found = directives::find(text).ok_or_else(|| {
            Rejected::whole(format!("{} has too many directives", self.files.name(path)))
        })?;
        let refusal = |directive| self.admit(path, &directive).err().map(|why| (directive, why));
        Ok(directives::disarm(text, found.into_iter().filter_map(refusal).collect()))
    }

    fn admit(&mut self, from: &str, directive: &Directive) -> Result<(), String> {
        let header = directive.header.as_deref().map_err(|&why| why)?;
        // The compiler looks beside the file that includes, and then beside the first file.
        let mut places = [from, self.entry].into_iter().filter_map(|from| beside(from, header));
        match places.find_map(|place| Some((self.files.text(&place)?, place))) {
            Some((_, place)) if self.seen.contains(&place) => Ok(()),
            Some(_) if self.seen.len() == MAX_HEADERS => {
                Err(format!("it uses more than {MAX_HEADERS} headers"))
            }
            Some((text, place)) => {
                self.unread.push((place.clone(), text?));
                self.seen.insert(place);
                Ok(())
            }
            None if directives::climb(header) > 0 => Err(directives::OUTSIDE.to_owned()),
            None if directive.has_hash && self.files.forbids(header) => {
                Err("the exercise forbids this header".to_owned())
            }
            None => Ok(()),
        }
    }
}

/// Where `relative` leads from the file at `from`. `None` if that is out of the submission.
fn beside(from: &str, relative: &str) -> Option<String> {
    let mut parts: Vec<&str> = from.split('/').collect();
    parts.pop();
    for part in relative.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}

/// The files in a folder, less any that a link brings in from outside it.
impl OwnFiles for &Path {
    fn text(&self, path: &str) -> Option<Result<Arc<str>, String>> {
        let file = self.join(path);
        let real = file.canonicalize().ok()?;
        if !real.starts_with(self.join(".").canonicalize().ok()?) {
            return Some(Err(format!("{} is a link that leads out of the folder", file.display())));
        }
        Some(Unit::read(&file).map(|unit| unit.text().clone()).map_err(|why| why.to_string()))
    }

    fn name(&self, path: &str) -> String {
        self.join(path).display().to_string()
    }
}
