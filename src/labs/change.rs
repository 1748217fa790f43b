//! Fixes as diffs of the real kernels and drivers.

use diffy::{DiffOptions, PatchFormatter};

use super::lab::HostText;
use super::{Defect, Lab, kernels};

/// One file before and after a fix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub before_path: String,
    pub after_path: String,
    pub before: String,
    pub after: String,
}

impl Change {
    /// A host's change comes first as CUDA: the `// CUDA:` comments among the lines of its diff.
    pub fn unified(&self) -> String {
        let patch = DiffOptions::new()
            .set_original_filename(self.before_path.clone())
            .set_modified_filename(self.after_path.clone())
            .create_patch(&self.before, &self.after);
        let diff = PatchFormatter::new().suppress_blank_empty(false).fmt_patch(&patch).to_string();
        if !self.after_path.ends_with(".rs") {
            return diff;
        }
        let cuda = diff.lines().filter_map(|line| line.split_once("// CUDA: "));
        let cuda: String = cuda.map(|(sign, code)| format!("{sign:.1}    {code}\n")).collect();
        format!("The host, in CUDA:\n{cuda}\nThe same in Rust, as the lab runs it:\n{diff}")
    }
}

impl Lab {
    /// From buggy to fixed: the kernel, then the host's steps.
    pub fn diff(&self) -> Vec<Change> {
        let kernel = self.kernel_change(&format!("buggy/{}", self.name));
        let host =
            self.host_text.as_ref().map(|text| self.host_change(text, text.buggy.to_owned()));
        kernel.into_iter().chain(host).filter(|change| change.before != change.after).collect()
    }

    /// From the program with only `defect` to the fixed one.
    pub fn fix(&self, defect: &Defect) -> Vec<Change> {
        let lab = self.owner(defect);
        let kernel = defect.kernel.then(|| lab.kernel_change(&kernels::unit_with(lab, [defect])));
        let host = if defect.host.is_empty() { None } else { lab.host_text.as_ref() };
        let host = host.map(|text| {
            let before = defect.host.iter().fold(text.fixed.to_owned(), |before, name| {
                before.replace(function(text.fixed, name), function(text.buggy, name))
            });
            lab.host_change(text, before)
        });
        kernel.flatten().into_iter().chain(host).collect()
    }

    fn kernel_change(&self, unit: &str) -> Option<Change> {
        let fixed = kernels::unit_with(self, []);
        Some(Change {
            before_path: kernels::display_path(unit),
            after_path: kernels::display_path(&fixed),
            before: kernels::source(unit)?,
            after: kernels::source(&fixed)?,
        })
    }

    fn host_change(&self, text: &HostText, before: String) -> Change {
        let path = |file| format!("src/labs/{}/{file}.rs", self.name.replace('-', "_"));
        Change {
            before_path: path("buggy"),
            after_path: path("fixed"),
            before,
            after: text.fixed.to_owned(),
        }
    }
}

/// A top-level function of formatted Rust, from its doc comment to its closing brace.
fn function<'a>(file: &'a str, name: &str) -> &'a str {
    let at = file.find(&format!("pub fn {name}(")).expect("a defect names real functions");
    let start = file[..at].rfind("\n\n").map_or(0, |blank| blank + 2);
    let end = file[at..].find("\n}\n").map_or(file.len(), |brace| at + brace + 3);
    &file[start..end]
}
