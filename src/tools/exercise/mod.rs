//! Exercises: code to write or mend, graded by the checkers.
//!
//! A manifest describes an [`ExerciseSet`]: the built-in one, or a teacher's assignment. Each
//! exercise has a harness, which launches the learner's code as the task states, and trials, which
//! say on what. Loading a set from text and judging a kernel need no files.

#[cfg(feature = "cli")]
pub mod assignment;
mod budget;
#[cfg(feature = "cli")]
pub mod class;
#[cfg(feature = "cli")]
pub mod examiner;
#[cfg(feature = "cli")]
pub mod grade;
mod harness;
#[cfg(all(feature = "cli", target_os = "linux"))]
pub mod host_code;
mod judge;
mod manifest;
mod marking;
pub mod page;
pub mod progress;
#[cfg(feature = "cli")]
pub mod proof;
pub mod replay;
#[cfg(feature = "cli")]
pub mod reports;
#[cfg(feature = "cli")]
pub mod saves;
mod sheet;
mod trial;
mod verdict;
#[cfg(feature = "cli")]
pub mod workspace;

use std::path::Path;
use std::sync::{Arc, LazyLock, OnceLock};

use anyhow::{Context, bail};
use budget::{Expense, SolutionCounts, Spending};
use harness::Harness;
use include_dir::{Dir, include_dir};
use itertools::Itertools;
#[cfg(feature = "cli")]
pub use judge::stopwatch;
pub use judge::{Runner, TIME_LIMIT, with_kernel};
pub use manifest::{ReadFile, handout};
use marking::Scheme;
pub use sheet::{Grade, Sheet};
use trial::{Trial, TrialGroup};
pub use verdict::{FailedTrial, MainOutput, TrialRun, Verdict};

use crate::base::digest::sha256_hex;
use crate::base::finding::Kind;
use crate::base::words::{choices, is_near, listed, plain};
use crate::compiler::lexer::lex;
use crate::view::style::wrapped_to;

const HEADING_WIDTH: usize = 77;

static FOLDER: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/exercises");

static BUILT_IN: LazyLock<Arc<ExerciseSet>> = LazyLock::new(|| {
    let read = |path: &str| embedded(path).map(str::to_owned).context("it is not embedded");
    let text = embedded("manifest.toml").expect("the manifest is embedded");
    let mut set = ExerciseSet::parse(text, &read).expect("the manifest is valid");
    set.parts.iter_mut().flat_map(|part| &mut part.exercises).for_each(|it| it.is_built_in = true);
    Arc::new(set)
});

pub struct ExerciseSet {
    pub title: String,
    pub parts: Vec<Part>,
}

pub struct Part {
    pub title: String,
    pub exercises: Vec<Exercise>,
}

pub struct Exercise {
    pub name: String,
    pub title: String,
    pub task: String,
    pub hints: Vec<String>,
    pub points: f64,
    /// Its place in its set, from 1, and the size of that set.
    number: usize,
    out_of: usize,
    /// What was wrong and what to take from it, for after a pass. Either may be empty.
    cause: String,
    lesson: String,
    kinds: Vec<Kind>,
    starter: String,
    /// A handout has none.
    solution: Option<String>,
    /// The teacher's own, by name.
    pub headers: Vec<(String, Arc<str>)>,
    forbidden_headers: Vec<String>,
    harness: Harness,
    scheme: Scheme,
    /// Set from the start, unless a budget goes by a solution that has yet to be run.
    solution_counts: OnceLock<SolutionCounts>,
    is_built_in: bool,
    groups: Vec<TrialGroup>,
    trials: Vec<Trial>,
}

pub fn built_in() -> &'static Arc<ExerciseSet> {
    &BUILT_IN
}

pub fn parts() -> &'static [Part] {
    &BUILT_IN.parts
}

/// Every built-in exercise, in teaching order.
pub fn all() -> impl Iterator<Item = &'static Exercise> + Clone {
    BUILT_IN.all()
}

/// A built-in exercise, as [`ExerciseSet::find`] finds it.
pub fn find(typed: &str) -> anyhow::Result<&'static Exercise> {
    BUILT_IN.find(typed)
}

/// What a workspace's `README.md` says.
pub fn readme() -> &'static str {
    embedded("workspace-readme.md").expect("the README is embedded")
}

fn embedded(path: &str) -> Option<&'static str> {
    FOLDER.get_file(path)?.contents_utf8()
}

/// Names that differ only in case, or in `_` for `-`, are one name.
fn normal_name(name: &str) -> String {
    name.to_lowercase().replace('_', "-")
}

/// A digest of the code in a file. A teacher's starter carries its own, and is known by that after a
/// correction.
fn starter_number(text: &str) -> String {
    sha256_hex(lex(text, 1).iter().map(|token| &token.text).join(" "))[..12].to_owned()
}

impl ExerciseSet {
    /// `read` gives the files that the manifest names and does not hold.
    pub fn parse(manifest: &str, read: ReadFile) -> anyhow::Result<ExerciseSet> {
        manifest::load(manifest, read)
    }

    /// From the text that [`handout`] makes, which needs no other file.
    pub fn from_handout(text: &str) -> anyhow::Result<ExerciseSet> {
        ExerciseSet::parse(text, &|_| bail!("the handout does not hold it"))
    }

    pub fn all(&self) -> impl Iterator<Item = &Exercise> + Clone {
        self.parts.iter().flat_map(|part| &part.exercises)
    }

    /// An exercise by its name, its number or the path of its file.
    pub fn find(&self, typed: &str) -> anyhow::Result<&Exercise> {
        let stem = Path::new(typed.trim()).file_stem().unwrap_or_default().to_string_lossy();
        let name = normal_name(&stem);
        let is_meant =
            |one: &&Exercise| normal_name(&one.name) == name || name.parse() == Ok(one.number);
        if let Some(found) = self.all().find(is_meant) {
            return Ok(found);
        }
        let near = listed(self.all().map(|one| &one.name).filter(|other| is_near(other, &name)));
        let advice = if near.is_empty() { near } else { format!("; nearest: {near}") };
        let typed = plain(typed);
        bail!("there is no exercise `{typed}`{advice}. `lab exercise list` shows them all")
    }
}

impl Exercise {
    /// Its place in the order, from 1.
    pub fn number(&self) -> usize {
        self.number
    }

    pub fn file_name(&self) -> String {
        format!("{}.cu", self.name)
    }

    /// How the code is called: what a solution may rely on, and what it must cope with.
    pub fn host(&self) -> String {
        let budgets = self.groups.iter().filter_map(TrialGroup::describe_budget);
        let forbidden = choices(self.forbidden_headers.iter().map(|name| format!("`{name}`")));
        let forbidden = (!forbidden.is_empty()).then(|| format!("Do not include {forbidden}."));
        let has_budget = self.groups.iter().any(|group| !group.budget.is_empty());
        let repeats = (has_budget && self.needs_nvcc())
            .then(|| "Every launch counts, so leave out warm-ups and timing loops.".to_owned());
        let launch = [self.harness.describe(&self.trials)].into_iter();
        launch
            .chain(budgets)
            .chain(repeats)
            .chain(forbidden)
            .chain(self.scheme.describe())
            .join(" ")
    }

    /// Trials are numbered from 1.
    fn trial(&self, number: usize) -> &Trial {
        &self.trials[number - 1]
    }

    /// The most that a right answer may spend in a trial. Only a profiled one has a budget.
    fn limits(&self, number: usize) -> Vec<(Expense, u64)> {
        let Trial { group, instrument: Some(_), .. } = *self.trial(number) else {
            return Vec::new();
        };
        let counts = self.solution_counts.get().expect("the solution is run before any other file");
        self.groups[group].budget.limits(counts.get(&number).unwrap_or(&Spending::default()))
    }

    #[cfg(feature = "cli")]
    fn goes_by_solution(&self, number: usize) -> bool {
        let trial = self.trial(number);
        trial.instrument.is_some() && self.groups[trial.group].budget.is_relative()
    }

    /// Whether there is anything to compare a result with. A handout may have nothing.
    fn has_answers(&self) -> bool {
        !matches!(&self.harness, Harness::Program(it) if it.task.op.is_none() && it.model().is_none())
    }

    /// Whether that is so of the students' copy too.
    pub fn hands_out_answers(&self) -> bool {
        !matches!(&self.harness, Harness::Program(it) if it.task.op.is_none() && it.reference.is_none())
    }

    /// Whether its host code runs, which takes nvcc and Linux. [`with_kernel`] cannot run it.
    pub fn needs_nvcc(&self) -> bool {
        matches!(self.harness, Harness::Program(_))
    }

    /// The file that the learner is given.
    pub fn starter(&self) -> String {
        self.with_heading(&self.starter)
    }

    pub fn solution(&self) -> Option<String> {
        self.solution.as_deref().map(|code| self.with_heading(code))
    }

    /// Whether `text` is the starter still, whatever its line ends and however its release
    /// worded the heading.
    pub fn is_untouched(&self, text: &str) -> bool {
        fn code(text: &str) -> impl Iterator<Item = &str> {
            text.lines().skip_while(|line| line.starts_with("//") || line.trim().is_empty())
        }
        code(text).eq(code(&self.starter))
    }

    /// Whether `text` has no work in it: but for comments and spacing, it is the starter, or one
    /// that has since been corrected.
    pub fn holds_no_work(&self, text: &str) -> bool {
        let own = starter_number(text);
        own == starter_number(&self.starter) || text.contains(&own)
    }

    /// The kinds of finding that its starter is meant to draw. A teacher need not say.
    pub fn kinds(&self) -> &[Kind] {
        &self.kinds
    }

    /// The heading has no number in it, so that a new exercise changes no other's file.
    fn with_heading(&self, code: &str) -> String {
        let task = self.task.trim();
        let mut prose = format!("{}\n\n{task}\n\n{}", self.title.to_uppercase(), self.host());
        if !self.is_built_in {
            prose += &format!("\n\nStarter {}", starter_number(&self.starter));
        }
        let comment = textwrap::indent(&wrapped_to(HEADING_WIDTH, &prose, "", ""), "// ");
        format!("{comment}\n{code}")
    }
}
