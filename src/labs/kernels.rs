//! The files under `kernels/`, and the PTX made from them.
//!
//! A *unit* is one compilation, named as its PTX is under `kernels/ptx/`:
//!
//! - `buggy/dot`, `fixed/dot` and `tuned/dot` are files;
//! - `defects/dot/uninit-cache` is the fixed file with that patch;
//! - `defects/variance/from-tail-read` has that patch and those of the lab's later defects.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, LazyLock, OnceLock};
use std::{fs, io};

use anyhow::Context;
use include_dir::{Dir, include_dir};
use sha2::{Digest, Sha256};

use super::{Defect, LABS, Lab};
use crate::device::{self, Error};
use crate::ptx::{self, Module};
use crate::source::Sources;

const VARIANTS: [&str; 3] = ["buggy", "fixed", "tuned"];

static FOLDER: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/kernels");

static EMBEDDED: LazyLock<Tree> = LazyLock::new(|| {
    let mut files = BTreeMap::new();
    let mut folders = vec![&FOLDER];
    while let Some(folder) = folders.pop() {
        folders.extend(folder.dirs());
        files.extend(folder.files().filter_map(|file| {
            Some((file.path().to_str()?.to_owned(), file.contents_utf8()?.into()))
        }));
    }
    Tree { files }
});

/// An embedded file, by its path under `kernels/`.
pub fn text(path: &str) -> Option<&'static str> {
    EMBEDDED.text(path)
}

/// A unit's CUDA text.
pub fn source(unit: &str) -> Option<String> {
    EMBEDDED.source(unit).ok()
}

/// A unit's CUDA text and headers, under the names that its PTX uses.
pub fn sources(unit: &str) -> Sources {
    let mut sources = Sources::default();
    if let Some(text) = source(unit) {
        sources.insert(display_path(unit), text);
    }
    for (path, text) in EMBEDDED.headers(unit) {
        sources.insert(format!("kernels/{path}"), text);
    }
    sources
}

/// A unit's PTX, parsed on first use.
pub fn module(unit: &str) -> device::Result<Arc<Module>> {
    type Parsed = OnceLock<Result<Arc<Module>, ptx::Error>>;
    static MODULES: LazyLock<BTreeMap<&str, Parsed>> = LazyLock::new(|| {
        EMBEDDED.files.keys().map(|path| (path.as_str(), OnceLock::new())).collect()
    });

    let path = ptx_path(unit);
    let (Some(text), Some(slot)) = (text(&path), MODULES.get(path.as_str())) else {
        return Err(Error::Unavailable(format!("this build has no kernels/{path}")));
    };
    Ok(slot.get_or_init(|| Module::parse(text).map(Arc::new)).clone()?)
}

/// What findings call a unit's text.
pub fn display_path(unit: &str) -> String {
    format!("kernels/{unit}.cu")
}

/// Where a unit's PTX lies under `kernels/`.
pub fn ptx_path(unit: &str) -> String {
    format!("ptx/{unit}.ptx")
}

/// The fixed kernel with `defects` put back: one of the lab's, or all from one onwards.
pub(super) fn unit_with<'a>(lab: &Lab, defects: impl IntoIterator<Item = &'a Defect>) -> String {
    let mut patches = defects.into_iter().filter(|d| d.kernel && lab.defects.contains(d));
    match (patches.next(), patches.next()) {
        (None, _) => format!("fixed/{}", lab.name),
        (Some(only), None) => format!("defects/{}/{}", lab.name, only.name),
        (Some(first), Some(_)) => format!("defects/{}/from-{}", lab.name, first.name),
    }
}

/// Every patched unit, with its lab and the defects that it puts back.
fn patched_units() -> impl Iterator<Item = (String, &'static Lab, &'static [Defect])> {
    LABS.iter().flat_map(|&lab| {
        let alone = lab.defects.chunks(1);
        let remaining = (1..lab.defects.len()).map(|fixed| &lab.defects[fixed..]);
        let patched = alone.chain(remaining).filter(|defects| defects[0].kernel);
        patched.map(move |defects| (unit_with(lab, defects), lab, defects))
    })
}

/// The files of a `kernels/` folder, by their paths within it.
pub struct Tree {
    files: BTreeMap<String, Cow<'static, str>>,
}

impl Tree {
    pub fn read(root: &Path) -> io::Result<Tree> {
        let mut files = BTreeMap::new();
        let mut folders: Vec<_> =
            VARIANTS.into_iter().chain(["defects", "ptx"]).map(str::to_owned).collect();
        folders.retain(|folder| root.join(folder).is_dir());
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(root.join(&folder))? {
                let entry = entry?;
                let path = format!("{folder}/{}", entry.file_name().to_string_lossy());
                if entry.file_type()?.is_dir() {
                    folders.push(path);
                } else if [".cu", ".cuh", ".h", ".patch", ".ptx"].iter().any(|e| path.ends_with(e))
                {
                    files.insert(path, fs::read_to_string(entry.path())?.into());
                }
            }
        }
        Ok(Tree { files })
    }

    fn text(&self, path: &str) -> Option<&str> {
        self.files.get(path).map(AsRef::as_ref)
    }

    pub fn units(&self) -> Vec<String> {
        let plain = self.files.keys().filter_map(|path| path.strip_suffix(".cu"));
        let plain = plain.filter(|unit| VARIANTS.iter().any(|variant| unit.starts_with(variant)));
        let patched = patched_units().map(|(unit, ..)| unit);
        let mut units: Vec<_> = plain.map(str::to_owned).chain(patched).collect();
        units.sort();
        units.dedup();
        units
    }

    pub fn source(&self, unit: &str) -> anyhow::Result<String> {
        let file = |path: &str| self.text(path).with_context(|| format!("no kernels/{path}"));
        let Some((_, lab, defects)) = patched_units().find(|(name, ..)| name == unit) else {
            return Ok(file(&format!("{unit}.cu"))?.to_owned());
        };
        let fixed = file(&format!("fixed/{}.cu", lab.name))?.to_owned();
        defects.iter().filter(|defect| defect.kernel).try_fold(fixed, |text, defect| {
            let path = format!("defects/{}/{}.patch", lab.name, defect.name);
            diffy::apply(&text, &diffy::Patch::from_str(file(&path)?)?)
                .with_context(|| format!("kernels/{path} no longer applies, for {unit}"))
        })
    }

    /// The folder under `kernels/` whose headers a unit may include.
    pub fn header_folder(unit: &str) -> &'static str {
        VARIANTS.into_iter().find(|variant| unit.starts_with(variant)).unwrap_or("fixed")
    }

    fn headers(&self, unit: &str) -> impl Iterator<Item = (&str, &str)> {
        let folder = Tree::header_folder(unit);
        let is_header = move |path: &str| path.starts_with(folder) && !path.ends_with(".cu");
        let files = self.files.iter().map(|(path, text)| (path.as_str(), text.as_ref()));
        files.filter(move |(path, _)| is_header(path))
    }

    /// The first line of a unit's PTX, which ties it to the text that it was made from.
    pub fn stamp(&self, unit: &str) -> anyhow::Result<String> {
        let mut hash = Sha256::new_with_prefix(self.source(unit)?);
        for (path, text) in self.headers(unit) {
            hash.update(format!("\0{path}\0{text}"));
        }
        let hex: String = hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(format!("// Made by `lab ptx` from sources with SHA-256 {hex}\n"))
    }

    /// The units whose PTX is missing, or was made from other text.
    pub fn stale(&self) -> anyhow::Result<Vec<String>> {
        let mut stale = Vec::new();
        for unit in self.units() {
            let ptx = self.text(&ptx_path(&unit)).unwrap_or_default();
            if !ptx.starts_with(&self.stamp(&unit)?) {
                stale.push(unit);
            }
        }
        Ok(stale)
    }

    /// The PTX files that belong to no unit.
    pub fn orphans(&self) -> Vec<&str> {
        let wanted: Vec<_> = self.units().iter().map(|unit| ptx_path(unit)).collect();
        let is_orphan = |path: &&String| path.ends_with(".ptx") && !wanted.contains(path);
        self.files.keys().filter(is_orphan).map(String::as_str).collect()
    }
}
