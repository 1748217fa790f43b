//! Exercises: kernels to mend, graded by the checkers.
//!
//! `exercises/manifest.toml` lists them. Their starters and solutions are made from `kernels/`.

mod case;
pub mod grade;
mod judge;
pub mod junit;
mod lab_host;
pub mod progress;
pub mod saves;
pub mod text;
mod trial;
pub mod workspace;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::bail;
use include_dir::{Dir, include_dir};
use serde::Deserialize;
use similar::TextDiff;

pub use judge::{Evidence, TIME_LIMIT, Verdict, judge};

use crate::finding::Kind;
use crate::labs::{self, Defect, Lab, Program, Variant};
use crate::report::style::{plain, wrapped_to};
use crate::report::words::listed;
use case::Case;
use trial::{Grid, Trial};

const HEADING_WIDTH: usize = 77;

static FOLDER: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/exercises");

static MANIFEST: LazyLock<Manifest> = LazyLock::new(|| {
    let text = embedded("manifest.toml").expect("the manifest is embedded");
    toml::from_str(text).expect("the manifest is valid")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    labs: BTreeMap<String, Contract>,
    parts: Vec<Part>,
}

/// What a lab's host promises, and so what all of that lab's exercises are held to.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Contract {
    host: String,
    trials: Vec<Grid>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Part {
    pub title: String,
    pub exercises: Vec<Exercise>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exercise {
    pub name: String,
    pub title: String,
    pub task: String,
    pub hints: Vec<String>,
    #[serde(rename = "from")]
    origin: Origin,
    /// What to take from a case. A lab's defects have explanations of their own.
    #[serde(default)]
    lesson: String,
    /// A case's trials. A lab's are in its contract.
    #[serde(default)]
    trials: Vec<Grid>,
}

#[derive(Deserialize)]
#[serde(try_from = "Reference")]
enum Origin {
    /// [`Variant::Only`] or [`Variant::Buggy`].
    Lab(&'static Lab, Variant),
    Case(Case),
}

/// An [`Origin`] as the manifest writes it.
#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
enum Reference {
    Lab { lab: String, defect: Option<String> },
    Case { case: String, strides: Option<bool>, launches: Option<u32> },
}

impl TryFrom<Reference> for Origin {
    type Error = anyhow::Error;

    fn try_from(reference: Reference) -> anyhow::Result<Origin> {
        Ok(match reference {
            Reference::Lab { lab, defect } => {
                let lab = labs::find(&lab)?;
                let defect = defect.map(|name| lab.defect(&name)).transpose()?;
                Origin::Lab(lab, defect.map_or(Variant::Buggy, Variant::Only))
            }
            Reference::Case { case, strides, launches } => {
                Origin::Case(Case::load(case, strides.unwrap_or(false), launches.unwrap_or(1))?)
            }
        })
    }
}

pub fn parts() -> &'static [Part] {
    &MANIFEST.parts
}

/// Every exercise, in teaching order.
pub fn all() -> impl Iterator<Item = &'static Exercise> + Clone {
    parts().iter().flat_map(|part| &part.exercises)
}

/// An exercise by its name, its number or the path of its file.
pub fn find(typed: &str) -> anyhow::Result<&'static Exercise> {
    let stem = Path::new(typed.trim()).file_stem().unwrap_or_default().to_string_lossy();
    let name = stem.to_lowercase().replace('_', "-");
    if let Some(found) = all().find(|one| one.name == name || name.parse() == Ok(one.number())) {
        return Ok(found);
    }
    let is_near = |other: &&String| {
        (name.len() > 2 && other.contains(&name))
            || TextDiff::from_chars(other.as_str(), name.as_str()).ratio() > 0.75
    };
    let near = listed(all().map(|one| &one.name).filter(is_near));
    let advice = if near.is_empty() { near } else { format!("; nearest: {near}") };
    bail!("there is no exercise `{}`{advice}. `lab exercise list` shows them all", plain(typed))
}

fn embedded(path: &str) -> Option<&'static str> {
    FOLDER.get_file(path)?.contents_utf8()
}

impl Exercise {
    /// Its place in the order, from 1.
    pub fn number(&self) -> usize {
        all().take_while(|other| other.name != self.name).count() + 1
    }

    pub fn file_name(&self) -> String {
        format!("{}.cu", self.name)
    }

    /// How the kernel is launched: what a solution may rely on, and what it must cope with.
    pub fn host(&self) -> String {
        match &self.origin {
            Origin::Lab(lab, _) => MANIFEST.labs[lab.name].host.clone(),
            Origin::Case(case) => case.host(&self.trials()),
        }
    }

    /// The file that the learner is given.
    pub fn starter(&self) -> String {
        self.with_heading(&match &self.origin {
            Origin::Lab(lab, variant) => lab_text(lab, *variant),
            Origin::Case(case) => case.text("buggy.cu").to_owned(),
        })
    }

    pub fn solution(&self) -> String {
        let patch = embedded(&format!("solutions/{}.patch", self.name));
        self.with_heading(&match (&self.origin, patch) {
            (Origin::Lab(lab, _), _) => lab_text(lab, Variant::Fixed),
            (Origin::Case(case), None) => case.text("fixed.cu").to_owned(),
            (Origin::Case(case), Some(patch)) => diffy::Patch::from_str(patch)
                .ok()
                .and_then(|patch| diffy::apply(case.text("buggy.cu"), &patch).ok())
                .expect("a solution's patch applies to its case"),
        })
    }

    /// Whether `text` is the starter still, whatever its line ends and however its release
    /// worded the heading.
    pub fn is_untouched(&self, text: &str) -> bool {
        let is_heading = |line: &&str| line.starts_with("//");
        text.lines().skip_while(is_heading).eq(self.starter().lines().skip_while(is_heading))
    }

    /// The kinds of finding that its defects draw.
    pub fn kinds(&self) -> Vec<Kind> {
        match &self.origin {
            Origin::Lab(..) => self.defects().iter().flat_map(|d| d.kinds).copied().collect(),
            Origin::Case(case) => case.kinds(),
        }
    }

    /// The lab's defects that the starter has; none for a case.
    fn defects(&self) -> Vec<&'static Defect> {
        let Origin::Lab(lab, variant) = self.origin else { return Vec::new() };
        Program::new(lab, variant).defects().into_iter().filter(|defect| defect.kernel).collect()
    }

    fn trials(&self) -> Vec<Trial> {
        match &self.origin {
            Origin::Lab(lab, _) => trial::expand(&MANIFEST.labs[lab.name].trials, 0, None),
            Origin::Case(case) => trial::expand(&self.trials, case.block(), case.fixed_grid()),
        }
    }

    /// The heading has no number in it, so that a new exercise changes no other's file.
    fn with_heading(&self, code: &str) -> String {
        let prose = format!("{}\n\n{}\n\n{}", self.title.to_uppercase(), self.task, self.host());
        let comment = textwrap::indent(&wrapped_to(HEADING_WIDTH, &prose, "", ""), "// ");
        format!("{comment}\n{code}")
    }
}

fn lab_text(lab: &'static Lab, variant: Variant) -> String {
    Program::new(lab, variant).kernel_text().expect("every variant of a lab has its text")
}
