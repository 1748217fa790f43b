//! Everything that a folder or a zip holds, with the zips inside it opened. Nothing is written.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{BufReader, Cursor, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use anyhow::{Context, bail, ensure};
use zip::ZipArchive;

use crate::base::files::{TextError, decode_text, read_bounded, read_text};
use crate::base::words::plain;
use crate::compiler::MAX_SOURCE_BYTES;
use crate::compiler::sealed::OwnFiles;
use crate::tools::exercise::progress::BACKUPS;

const MAX_DEPTH: usize = 10;
/// A class's zip, a student's inside it, and one inside that.
const MAX_NESTING: usize = 3;
const MAX_ZIP_ENTRIES: usize = 200_000;
const CLASS_BYTES: u64 = 2 << 30;
const STUDENT_BYTES: u64 = 64 << 20;

/// Only these are taken out of a zip.
const TEXT: [&str; 13] =
    ["cu", "cuh", "h", "hh", "hpp", "inc", "inl", "c", "cc", "cpp", "txt", "json", "toml"];
const OTHER_ARCHIVES: [&str; 7] = ["7z", "rar", "tar", "gz", "tgz", "bz2", "xz"];

/// By their paths from one root, with `/` between the parts. A zip is one of the parts.
#[derive(Clone, Default)]
pub struct Delivery(pub BTreeMap<String, Delivered>);

#[derive(Clone)]
pub struct Delivered {
    /// Where a teacher would look for it.
    pub place: PathBuf,
    pub stored: Stored,
}

#[derive(Clone)]
pub enum Stored {
    OnDisk,
    Link,
    /// From a zip: its text, or why it has none.
    Unpacked(Result<Arc<str>, String>),
    /// An archive or a link to a folder, which may hold work, and why it was not opened.
    Unopened(String),
    /// Kept so that a student who handed in nothing has a row.
    EmptyFolder,
    /// A hidden file or folder, which is not read. It may be all that somebody handed in.
    Hidden,
}

/// How many more bytes may be taken out of a zip.
struct ZipQuota {
    bytes: u64,
    /// Each zip in a class's has a quota of its own. Those in a student's share one.
    is_class: bool,
}

impl ZipQuota {
    fn for_class() -> ZipQuota {
        ZipQuota { bytes: CLASS_BYTES, is_class: true }
    }

    fn for_student() -> ZipQuota {
        ZipQuota { bytes: STUDENT_BYTES, is_class: false }
    }
}

pub fn extension(path: &str) -> String {
    Path::new(path).extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Also what `reset` has set aside, and `..`, so that no entry of a zip can pose as another's.
fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || name == BACKUPS
}

/// What systems and tools leave in any folder.
fn is_litter(name: &str) -> bool {
    let names = ["__MACOSX", ".DS_Store", ".git", ".gitignore", ".vscode", ".lab-lock"];
    name.starts_with("._") || names.contains(&name)
}

fn within(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

impl Delivery {
    /// `root` is a folder or a zip.
    pub fn read(root: &Path) -> anyhow::Result<Delivery> {
        let shown = plain(&root.to_string_lossy());
        let mut files = Delivery::default();
        if root.is_file() {
            let zip = BufReader::new(File::open(root)?);
            (files.add_zip("", root, zip, 1, &mut ZipQuota::for_class()))
                .with_context(|| format!("{shown} is neither a folder nor a zip that opens"))?;
        } else {
            (files.add_folder("", root.strip_prefix(".").unwrap_or(root), 0))
                .with_context(|| format!("cannot read the folder {shown}"))?;
        }
        Ok(files)
    }

    fn add(&mut self, path: &str, place: &Path, stored: Stored) {
        self.0.insert(path.to_owned(), Delivered { place: place.to_owned(), stored });
    }

    fn add_unopened(&mut self, path: &str, place: &Path, why: impl std::fmt::Display) {
        self.add(path, place, Stored::Unopened(format!("{} {why}", place.display())));
    }

    fn add_folder(&mut self, folder: &str, place: &Path, depth: usize) -> io::Result<()> {
        let before = self.0.len();
        for entry in fs::read_dir(place.join("."))? {
            let entry = entry?;
            // Replacing the bytes that are no text could give two students one name.
            let escaped = |name: OsString| name.as_encoded_bytes().escape_ascii().to_string();
            let name = entry.file_name().into_string().unwrap_or_else(escaped);
            let (path, inner) = (within(folder, &name), place.join(entry.file_name()));
            if is_litter(&name) {
                continue;
            } else if is_hidden(&name) {
                self.add(&path, &inner, Stored::Hidden);
            } else {
                self.add_entry(&path, &inner, entry.file_type()?, depth);
            }
        }
        if self.0.len() == before && depth > 0 {
            self.add(folder, place, Stored::EmptyFolder);
        }
        Ok(())
    }

    fn add_entry(&mut self, path: &str, place: &Path, kind: fs::FileType, depth: usize) {
        let extension = extension(path);
        if kind.is_symlink() && (place.is_dir() || extension == "zip") {
            self.add_unopened(path, place, "is a link, which is not followed");
        } else if kind.is_symlink() {
            self.add(path, place, Stored::Link);
        } else if kind.is_dir() && depth == MAX_DEPTH {
            self.add_unopened(path, place, "is too many folders down");
        } else if kind.is_dir() {
            if let Err(error) = self.add_folder(path, place, depth + 1) {
                self.add_unopened(path, place, format_args!("cannot be read: {error}"));
            }
        } else if kind.is_file() && extension == "zip" {
            self.add_inner_zip(path, place, |files| {
                let zip = BufReader::new(File::open(place)?);
                files.add_zip(path, place, zip, 1, &mut ZipQuota::for_student())
            });
        } else {
            self.add_file(path, place, Stored::OnDisk);
        }
    }

    fn add_file(&mut self, path: &str, place: &Path, stored: Stored) {
        if OTHER_ARCHIVES.contains(&extension(path).as_str()) {
            self.add_unopened(path, place, "is an archive but not a zip: unpack it");
        } else {
            self.add(path, place, stored);
        }
    }

    /// A zip that fails part of the way counts as unopened, and costs nobody else anything.
    fn add_inner_zip(
        &mut self,
        path: &str,
        place: &Path,
        open: impl FnOnce(&mut Delivery) -> anyhow::Result<()>,
    ) {
        let mut inner = Delivery::default();
        match open(&mut inner) {
            Ok(()) if inner.0.is_empty() => self.add(path, place, Stored::EmptyFolder),
            Ok(()) => self.0.extend(inner.0),
            Err(error) => self.add_unopened(path, place, format_args!("does not open: {error}")),
        }
    }

    fn add_zip(
        &mut self,
        folder: &str,
        place: &Path,
        reader: impl Read + Seek,
        nesting: usize,
        quota: &mut ZipQuota,
    ) -> anyhow::Result<()> {
        let mut zip = ZipArchive::new(reader)?;
        ensure!(nesting <= MAX_NESTING, "it is inside too many other zips");
        ensure!(zip.len() <= MAX_ZIP_ENTRIES, "it has more than {MAX_ZIP_ENTRIES} entries");
        let mut folders = Vec::new();
        for index in 0..zip.len() {
            let entry = zip.by_index_data(index)?;
            let (is_folder, is_link) = (entry.is_dir(), entry.is_symlink());
            let name = entry.name()?.replace('\\', "/");
            let parts: Vec<_> = name.split('/').filter(|part| !["", "."].contains(part)).collect();
            if parts.is_empty() || parts.iter().any(|part| is_litter(part)) {
                continue;
            }
            let hidden = parts.iter().position(|part| is_hidden(part));
            let seen = parts[..hidden.map_or(parts.len(), |at| at + 1)].join("/");
            let (path, place) = (within(folder, &seen), place.join(seen));
            let extension = extension(&path);
            let mut take = |limit| -> anyhow::Result<Option<Vec<u8>>> {
                let bytes = read_bounded(zip.by_index(index)?, limit)?;
                let taken = bytes.as_ref().map_or(limit, |bytes| bytes.len() as u64);
                quota.bytes = quota.bytes.saturating_sub(taken);
                Ok(bytes)
            };
            if hidden.is_some() {
                self.add(&path, &place, Stored::Hidden);
            } else if is_folder {
                folders.push((path, place));
            } else if is_link {
                self.add(&path, &place, Stored::Unpacked(Err(leads_out(&place))));
            } else if extension == "zip" {
                let bytes = take(STUDENT_BYTES);
                let mut own = ZipQuota::for_student();
                let inner = if quota.is_class { &mut own } else { &mut *quota };
                self.add_inner_zip(&path, &place, |files| {
                    let bytes = bytes?.context("it is too large")?;
                    files.add_zip(&path, &place, Cursor::new(bytes), nesting + 1, inner)
                });
            } else if TEXT.contains(&extension.as_str()) {
                let text = match take(MAX_SOURCE_BYTES)? {
                    Some(bytes) => decode_text(&place, &bytes),
                    None => Err(TextError::TooLarge(place.clone(), MAX_SOURCE_BYTES >> 20)),
                };
                let text = text.map(Arc::from).map_err(|error| error.to_string());
                self.add(&path, &place, Stored::Unpacked(text));
            } else {
                let why = format!("{} is not named as source code is", place.display());
                self.add_file(&path, &place, Stored::Unpacked(Err(why)));
            }
            if quota.bytes == 0 {
                bail!("it unpacks to more than the limit");
            }
        }
        for (path, place) in folders {
            let start = format!("{path}/");
            let next = self.0.range(start.clone()..).next();
            if !next.is_some_and(|(next, _)| next.starts_with(&start)) {
                self.add(&path, &place, Stored::EmptyFolder);
            }
        }
        Ok(())
    }

    fn holds_target_of(&self, link: &Path) -> bool {
        let on_disk = self.0.values().filter(|file| matches!(file.stored, Stored::OnDisk));
        let mut real = on_disk.filter_map(|file| file.place.canonicalize().ok());
        link.canonicalize().is_ok_and(|target| real.any(|own| own == target))
    }
}

fn leads_out(link: &Path) -> String {
    format!("{} is a link, and not to a file of the same submission", link.display())
}

impl OwnFiles for Delivery {
    fn text(&self, path: &str) -> Option<Result<Arc<str>, String>> {
        let Delivered { place, stored } = self.0.get(path)?;
        Some(match stored {
            Stored::Link if !self.holds_target_of(place) => Err(leads_out(place)),
            Stored::OnDisk | Stored::Link | Stored::EmptyFolder => {
                read_text(place, MAX_SOURCE_BYTES).map(Arc::from).map_err(|why| why.to_string())
            }
            Stored::Unpacked(text) => text.clone(),
            Stored::Unopened(why) => Err(why.clone()),
            Stored::Hidden => return None,
        })
    }

    fn name(&self, path: &str) -> String {
        self.0.get(path).map_or_else(|| path.to_owned(), |file| file.place.display().to_string())
    }
}
