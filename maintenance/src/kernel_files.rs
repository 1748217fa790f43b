//! The `kernels/` folder on disk, and whether what is generated in it is fresh.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use anyhow::Context;
use reduction_lab::base::digest::sha256_hex;
use reduction_lab::labs::kernels::{VARIANTS, header_folder, patched_units, ptx_path};

/// The first line of PTX that was made from `source`.
fn stamp_of(source: &str) -> String {
    format!(
        "// Made by `cargo run --example ptx` from sources with SHA-256 {}\n",
        sha256_hex(source)
    )
}

/// The files of a `kernels/` folder, by their paths within it.
pub struct KernelFiles {
    files: BTreeMap<String, String>,
}

impl KernelFiles {
    pub fn read(root: &Path) -> io::Result<KernelFiles> {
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
                    files.insert(path, fs::read_to_string(entry.path())?);
                }
            }
        }
        Ok(KernelFiles { files })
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

    fn headers(&self, unit: &str) -> impl Iterator<Item = (&str, &str)> {
        let folder = header_folder(unit);
        let is_header = move |path: &str| path.starts_with(folder) && !path.ends_with(".cu");
        let files = self.files.iter().map(|(path, text)| (path.as_str(), text.as_ref()));
        files.filter(move |(path, _)| is_header(path))
    }

    /// The first line of a unit's PTX, which ties it to the text that it was made from.
    pub fn stamp(&self, unit: &str) -> anyhow::Result<String> {
        let mut text = self.source(unit)?;
        text.extend(self.headers(unit).map(|(path, header)| format!("\0{path}\0{header}")));
        Ok(stamp_of(&text))
    }

    /// The units whose PTX or patched text is missing, or was made from other text.
    pub fn stale(&self) -> anyhow::Result<Vec<String>> {
        let mut stale = Vec::new();
        for unit in self.units() {
            let ptx = self.text(&ptx_path(&unit)).unwrap_or_default();
            let is_written = self.text(&format!("{unit}.cu")) == Some(&self.source(&unit)?);
            if !is_written || !ptx.starts_with(&self.stamp(&unit)?) {
                stale.push(unit);
            }
        }
        Ok(stale)
    }

    /// The generated files that belong to no unit.
    pub fn orphans(&self) -> Vec<&str> {
        let wanted: Vec<_> =
            self.units().iter().flat_map(|unit| [ptx_path(unit), format!("{unit}.cu")]).collect();
        let is_orphan = |path: &&String| {
            (path.ends_with(".ptx") || path.ends_with(".cu")) && !wanted.contains(path)
        };
        self.files.keys().filter(is_orphan).map(String::as_str).collect()
    }
}
