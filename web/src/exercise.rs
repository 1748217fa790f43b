//! `lab exercise`, for a workspace that the page holds.

use anyhow::{Context, Result};
use reduction_lab::compiler::Unit;
use reduction_lab::tools::exercise::progress::{FileState, first_open};
use reduction_lab::tools::exercise::{self, Exercise, Verdict, built_in, page};
use reduction_lab::view::{style, trace};
use serde::{Deserialize, Serialize};

use crate::compiler::WorkerClang;
use crate::report::{self, Report};
use crate::workspace::{Changes, PageWorkspace};
use crate::{Files, bridge};

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// Changes nothing.
    Look,
    Open,
    Hint,
    Reset,
    Judged {
        source: String,
        passed: bool,
    },
}

#[derive(Serialize)]
pub struct Overview {
    entries: Vec<Entry>,
    exercise: Brief,
    changes: Changes,
}

#[derive(Serialize)]
struct Entry {
    name: &'static str,
    number: usize,
    part: &'static str,
    state: FileState,
}

#[derive(Serialize)]
struct Brief {
    name: &'static str,
    file: String,
    title: &'static str,
    task: &'static str,
    starter: String,
    /// Those that have been shown.
    hints: &'static [String],
    hint_count: usize,
    needs_nvcc: bool,
    /// The next that is not passed.
    next: Option<&'static str>,
}

/// With no `name`, it acts on the exercise that the reader is on.
pub fn act(files: Files, name: Option<&str>, action: Action) -> Result<Overview> {
    let mut workspace = PageWorkspace::open(files)?;
    let place = workspace.progress.place(built_in());
    let exercise = match name {
        Some(name) => exercise::find(name)?,
        None => first_open(built_in(), place, |one| workspace.state(one))
            .or(exercise::all().nth(place))
            .expect("there are exercises"),
    };
    match action {
        Action::Look => {}
        Action::Open => drop(workspace.progress.work_on(exercise)),
        Action::Hint => {
            let record = workspace.progress.work_on(exercise);
            record.hints = record.hints.saturating_add(1).min(exercise.hints.len());
        }
        Action::Reset => workspace.reset(exercise),
        Action::Judged { source, passed } => workspace.progress.record(exercise, &source, passed),
    }
    Ok(Overview {
        entries: entries(&workspace),
        exercise: brief(&workspace, exercise),
        changes: workspace.changes(),
    })
}

fn entries(workspace: &PageWorkspace) -> Vec<Entry> {
    let mut entries = Vec::new();
    for part in exercise::parts() {
        entries.extend(part.exercises.iter().map(|one| Entry {
            name: &one.name,
            number: one.number(),
            part: &part.title,
            state: workspace.state(one),
        }));
    }
    entries
}

fn brief(workspace: &PageWorkspace, exercise: &'static Exercise) -> Brief {
    let shown = workspace.progress.of(exercise).hints.min(exercise.hints.len());
    let next = first_open(built_in(), exercise.number(), |one| workspace.state(one));
    Brief {
        name: &exercise.name,
        file: exercise.file_name(),
        title: &exercise.title,
        task: &exercise.task,
        starter: exercise.starter(),
        hints: &exercise.hints[..shown],
        hint_count: exercise.hints.len(),
        needs_nvcc: exercise.needs_nvcc(),
        next: next.map(|next| next.name.as_str()),
    }
}

pub fn judge(name: &str, source: &str) -> Result<Report> {
    let exercise = exercise::find(name)?;
    let file = exercise.file_name();
    let unit = Unit::from_text(&file, source);
    let judged = exercise::with_kernel(exercise, &WorkerClang, &unit, |runner| {
        let verdict = runner.judge(&bridge::clock);
        let failure = verdict.failures().first().filter(|failure| failure.overspent.is_none());
        let scene = failure.and_then(|it| runner.scene(it.number, Default::default()).ok());
        (verdict, scene.filter(|scene| !scene.arrays.is_empty()))
    })?;
    let (verdict, scene) = judged.unwrap_or_else(|unbuilt| (unbuilt, None));
    let findings = verdict.trial_run().map_or(&[][..], |trial_run| &trial_run.run.findings);
    Ok(Report {
        status: match verdict {
            Verdict::Passed { .. } => 0,
            Verdict::Ungraded(_) => 3,
            _ => 1,
        },
        headline: report::lines(&page::outcome(&verdict, &file)).concat(),
        lines: report::lines(&page::account(exercise, &verdict)),
        picture: scene.map(|scene| trace::page(name, &[scene])),
        underlines: report::underlines(&file, source, findings),
    })
}

pub fn solution(name: &str) -> Result<Report> {
    let change = page::solution_change(exercise::find(name)?).context("it has no solution")?;
    let lines = report::lines(&style::diff(&change.unified()));
    Ok(Report { lines, ..Report::default() })
}
