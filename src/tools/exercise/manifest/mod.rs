//! Reads a manifest: `exercises/manifest.toml`, or a teacher's `assignment.toml`.
//!
//! The book's page on setting homework describes the format. Whatever can be wrong with a manifest
//! short of running its code is found here, so that grading never stops at a teacher's slip.

mod borrowed;
mod spec;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, bail, ensure};
use spec::{ExerciseSpec, Manifest, PartSpec};
use toml::{Table, Value};

use super::budget::SolutionCounts;
use super::harness::{GivenFile, Harness, KernelHarness, ProgramHarness, Task};
use super::marking::{Scheme, total};
use super::trial::{self, TrialGroup};
use super::{Exercise, ExerciseSet, Part, normal_name};
use crate::base::finding::Kind;
use crate::base::value::Type;
use crate::base::words::plain;

/// The text of a file, by its path from the manifest's folder.
pub type ReadFile<'a> = &'a dyn Fn(&str) -> anyhow::Result<String>;

const SOLUTIONS: &str = "solutions";
/// Of a fraction that a program prints: a float's rounding, through some thousands of additions.
const TOLERANCE: f64 = 1e-4;

/// An exercise's code, and how it is run.
struct Material {
    starter: String,
    solution: Option<String>,
    harness: Harness,
    groups: Vec<TrialGroup>,
    kinds: Vec<Kind>,
    cause: String,
}

struct Loader<'a> {
    manifest: &'a Manifest,
    read: ReadFile<'a>,
}

pub fn load(text: &str, read: ReadFile) -> anyhow::Result<ExerciseSet> {
    let manifest: Manifest = toml::from_str(text)?;
    let loader = Loader { manifest: &manifest, read };
    let ungrouped = (&manifest.title, &manifest.exercises);
    let parts = manifest.parts.iter().map(|PartSpec { title, exercises }| (title, exercises));
    let parts: Vec<_> = [ungrouped].into_iter().chain(parts).filter(|p| !p.1.is_empty()).collect();
    let out_of = parts.iter().map(|(_, exercises)| exercises.len()).sum();
    ensure!(out_of > 0, "it has no [[exercises]]");

    let headers = manifest.headers.iter().map(|name| loader.header(name));
    let headers = headers.collect::<anyhow::Result<Vec<_>>>()?;
    let mut names = BTreeSet::new();
    let mut set = ExerciseSet { title: manifest.title.clone(), parts: Vec::new() };
    for (title, specs) in parts {
        let mut exercises = Vec::new();
        for spec in specs {
            let name = plain(&spec.name);
            ensure!(names.insert(normal_name(&name)), "two exercises are named `{name}`");
            let exercise = loader.exercise(spec, names.len(), out_of, &headers);
            exercises.push(exercise.with_context(|| format!("in the exercise `{name}`"))?);
        }
        set.parts.push(Part { title: title.clone(), exercises });
    }
    Ok(set)
}

/// One text with all that a student needs: the manifest without its comments and hidden trials,
/// and the files that it names, but for the solutions.
/// In their place it has the `counts` that its budgets go by.
pub fn handout(
    text: &str,
    read: ReadFile,
    counts: &dyn Fn(&Exercise) -> anyhow::Result<SolutionCounts>,
) -> anyhow::Result<String> {
    let files = RefCell::new(BTreeMap::new());
    let set = load(text, &|path| {
        let text = read(path)?;
        files.borrow_mut().insert(path.to_owned(), text.clone());
        Ok(text)
    })?;
    let mut files = files.into_inner();
    files.extend(toml::from_str::<Manifest>(text)?.files);
    files.retain(|path, _| !is_solution(path));

    let mut manifest: Table = text.parse()?;
    remove_hidden_trials(&mut manifest);
    manifest.insert("handout".into(), true.into());
    manifest.insert("files".into(), files.into());
    let mut solution_counts = BTreeMap::new();
    for exercise in set.all().filter(|exercise| exercise.solution_counts.get().is_none()) {
        let mut own = counts(exercise)?;
        own.retain(|&number, _| !exercise.groups[exercise.trial(number).group].hidden);
        solution_counts.insert(&exercise.name, own);
    }
    if !solution_counts.is_empty() {
        manifest.insert(
            "solution_counts".into(),
            toml::to_string(&solution_counts)?.parse::<Table>()?.into(),
        );
    }
    Ok(toml::to_string_pretty(&manifest)?)
}

/// The starter that a handout holds for an exercise.
#[cfg(feature = "cli")]
pub fn starter_in(handout: &str, exercise: &Exercise) -> Option<String> {
    let handout: Table = handout.parse().ok()?;
    Some(handout.get("files")?.get(starter_path(&exercise.name))?.as_str()?.to_owned())
}

fn starter_path(name: &str) -> String {
    format!("starters/{name}.cu")
}

fn remove_hidden_trials(table: &mut Table) {
    for list in table.iter_mut().filter_map(|(_, value)| value.as_array_mut()) {
        list.retain(|item| item.get("hidden") != Some(&Value::Boolean(true)));
        list.iter_mut().filter_map(Value::as_table_mut).for_each(remove_hidden_trials);
    }
}

fn is_solution(path: &str) -> bool {
    path.to_lowercase().split(['/', '\\']).next() == Some(SOLUTIONS)
}

impl Loader<'_> {
    fn text(&self, path: &str) -> anyhow::Result<String> {
        let is_within = Path::new(path).components().all(|c| matches!(c, Component::Normal(_)));
        ensure!(is_within, "`{}` must be a plain path within the manifest's folder", plain(path));
        match self.manifest.files.get(path) {
            Some(text) => Ok(text.clone()),
            None => (self.read)(path).with_context(|| format!("it needs the file {}", plain(path))),
        }
    }

    /// A file that students get too.
    fn public_text(&self, path: &str) -> anyhow::Result<String> {
        ensure!(!is_solution(path), "{} is handed out, so it may not be a solution", plain(path));
        self.text(path)
    }

    fn header(&self, name: &str) -> anyhow::Result<(String, Arc<str>)> {
        let is_header = [".cuh", ".h", ".hpp"].iter().any(|ending| name.ends_with(ending));
        ensure!(
            is_header && !name.contains(['/', '\\']),
            "`headers` has `{}`, which is not a .cuh, .h or .hpp file beside the manifest",
            plain(name)
        );
        Ok((name.to_owned(), self.public_text(name)?.into()))
    }

    fn exercise(
        &self,
        spec: &ExerciseSpec,
        number: usize,
        out_of: usize,
        headers: &[(String, Arc<str>)],
    ) -> anyhow::Result<Exercise> {
        let is_allowed = |symbol: char| symbol.is_ascii_alphanumeric() || "-_".contains(symbol);
        ensure!(
            spec.name.starts_with(|first: char| first.is_ascii_alphabetic())
                && spec.name.chars().all(is_allowed),
            "its name is also its file's, so it must be a letter and then letters, digits, - or _"
        );
        let Material { starter, solution, harness, mut groups, kinds, cause } = match &spec.from {
            Some(origin) => self.borrowed(spec, origin)?,
            None => self.own(spec)?,
        };
        // A student and the teacher then see the same first failure.
        groups.sort_by_key(|group| group.hidden);
        ensure!(!groups[0].hidden, "all its trials are hidden, so students could check nothing");
        let trials = trial::expand(&groups, &harness)?;
        let is_path = |name: &String| {
            name.contains(char::is_alphanumeric) && !name.contains(['<', '>', '"', '*'])
        };
        ensure!(
            spec.forbidden_headers.iter().all(is_path),
            "`forbidden_headers` takes bare names of headers or their folders, such as \"thrust\""
        );
        let solution_counts = match self.manifest.solution_counts.get(&spec.name) {
            Some(counts) if self.manifest.handout => counts.clone().into(),
            _ if groups.iter().any(|group| group.budget.is_relative()) => OnceLock::new(),
            _ => SolutionCounts::new().into(),
        };
        Ok(Exercise {
            name: spec.name.clone(),
            title: spec.title.clone(),
            task: spec.task.clone(),
            hints: spec.hints.clone(),
            points: points(spec, &groups)?,
            number,
            out_of,
            cause,
            lesson: spec.lesson.clone(),
            kinds,
            starter,
            solution,
            headers: headers.to_vec(),
            forbidden_headers: spec.forbidden_headers.clone(),
            harness,
            scheme: Scheme { penalties: spec.penalties.clone(), clean_points: spec.clean_points },
            solution_counts,
            is_built_in: false,
            groups,
            trials,
        })
    }

    fn own(&self, spec: &ExerciseSpec) -> anyhow::Result<Material> {
        let starter = self.text(&starter_path(&spec.name))?;
        let path = format!("{SOLUTIONS}/{}.cu", spec.name);
        let solution = (!self.manifest.handout).then(|| self.text(&path)).transpose()?;
        let model = solution.as_deref().map(|text| GivenFile { path, text: text.into() });
        Ok(Material {
            starter,
            solution,
            harness: self.harness(spec, model)?,
            groups: spec.groups(),
            kinds: spec.finds.clone(),
            cause: spec.cause.clone(),
        })
    }

    fn harness(&self, spec: &ExerciseSpec, solution: Option<GivenFile>) -> anyhow::Result<Harness> {
        let given = |path: &String| {
            anyhow::Ok(GivenFile { path: path.clone(), text: self.public_text(path)?.into() })
        };
        let reference = spec.reference.as_ref().map(given).transpose()?;
        ensure!(
            spec.op.is_none() || reference.is_none(),
            "give an `op` or a `reference`, not both"
        );
        ensure!(
            spec.tolerance.is_none() || (spec.main.is_some() && spec.op.is_none()),
            "`tolerance` goes with a `main` and no `op`: elsewhere it follows from the arithmetic"
        );
        ensure!(
            spec.host_partials.is_none() || spec.main.is_some(),
            "`host_partials` goes with a `main`"
        );
        let mut task = Task::new(spec.op, spec.ty.unwrap_or(Type::F32), spec.bins)?;
        task.result = spec.out_type.unwrap_or(task.result);
        task.has_rows |= spec.groups().iter().any(|group| !group.rows.is_empty());
        match (&spec.launch, &spec.main) {
            (Some(launch), None) => {
                ensure!(
                    spec.op.is_some() || reference.is_some(),
                    "give its `op`, or a `reference`"
                );
                Ok(Harness::Kernel(KernelHarness::new(task, launch.clone(), reference)?))
            }
            (None, Some(main)) => {
                let tolerance = spec.tolerance.unwrap_or(TOLERANCE);
                ensure!((0.0..1.0).contains(&tolerance), "`tolerance` must be from 0 up to 1");
                Ok(Harness::Program(ProgramHarness {
                    task,
                    main: given(main)?,
                    reference,
                    solution,
                    tolerance,
                    host_partials: spec.host_partials,
                    key: OnceLock::new(),
                }))
            }
            _ => bail!("give it either a `launch`, for a kernel, or a `main`, for host code"),
        }
    }
}

/// Whatever is not shared out is for passing every group.
fn points(spec: &ExerciseSpec, groups: &[TrialGroup]) -> anyhow::Result<f64> {
    let mut all =
        groups.iter().map(|group| group.points).chain(spec.points).chain([spec.clean_points]);
    ensure!(all.all(|points| (0.0..1e6).contains(&points)), "points must be 0 or more");
    let for_trials = total(groups.iter().map(|group| group.points));
    let shared = total([for_trials, spec.clean_points]);
    let points = spec.points.unwrap_or(if for_trials > 0.0 { shared } else { shared + 1.0 });
    let parts = if spec.clean_points > 0.0 { " and `clean_points`" } else { "" };
    ensure!(
        shared <= points,
        "it is worth {points}, but its trials' points{parts} add up to {shared}"
    );
    Ok(points)
}
