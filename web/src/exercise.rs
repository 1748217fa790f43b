//! `lab exercise`, for a workspace that the page holds.

use anyhow::{Context, Result};
use reduction_lab::base::files::decode;
use reduction_lab::base::finding::Label;
use reduction_lab::compiler::Unit;
use reduction_lab::tools::exercise::progress::FileState;
use reduction_lab::tools::exercise::{self, Exercise, Runner, Verdict, built_in, page};
use reduction_lab::tools::trace;
use reduction_lab::view::trace::{Pace, Scene};
use reduction_lab::view::{profile, style};
use serde::{Deserialize, Serialize};

use crate::compiler::{self, WorkerClang};
use crate::report::{self, Report, Underlines};
use crate::workspace::{Changes, PageWorkspace};
use crate::{Files, bridge};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Changes nothing.
    Look,
    Open,
    Hint,
    ForgetHints,
    Judged {
        source: String,
        passed: bool,
    },
}

#[derive(Serialize)]
pub struct Overview {
    entries: Vec<Entry>,
    exercise: Brief,
    #[serde(flatten)]
    changes: Changes,
}

#[derive(Serialize)]
struct Entry {
    name: &'static str,
    number: usize,
    part: &'static str,
    state: FileState,
    needs_terminal: bool,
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
    needs_terminal: bool,
    /// The next that is not passed, and can be here.
    next: Option<&'static str>,
}

/// With no `name`, it acts on the exercise that the reader is on.
pub fn act(files: Files, name: Option<&str>, action: Action) -> Result<Overview> {
    let mut workspace = PageWorkspace::open(files)?;
    let place = workspace.progress.place(built_in());
    let exercise = match name {
        Some(name) => exercise::find(name)?,
        None => {
            workspace.first_open(place).or(exercise::all().nth(place)).expect("there are exercises")
        }
    };
    match action {
        Action::Look => {}
        Action::Open => drop(workspace.progress.work_on(exercise)),
        Action::Hint => {
            let record = workspace.progress.work_on(exercise);
            record.hints = record.hints.saturating_add(1).min(exercise.hints.len());
        }
        Action::ForgetHints => workspace.progress.work_on(exercise).hints = 0,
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
            needs_terminal: one.needs_nvcc(),
        }));
    }
    entries
}

fn brief(workspace: &PageWorkspace, exercise: &'static Exercise) -> Brief {
    let shown = workspace.progress.of(exercise).hints.min(exercise.hints.len());
    let next = workspace.first_open(exercise.number());
    Brief {
        name: &exercise.name,
        file: exercise.file_name(),
        title: &exercise.title,
        task: &exercise.task,
        starter: exercise.starter(),
        hints: &exercise.hints[..shown],
        hint_count: exercise.hints.len(),
        needs_terminal: exercise.needs_nvcc(),
        next: next.map(|next| next.name.as_str()),
    }
}

pub fn judge(name: &str, source: &str) -> Result<Report> {
    let exercise = exercise::find(name)?;
    let file = exercise.file_name();
    let unit = Unit::from_text(&file, decode(source.as_bytes()));
    let judged = exercise::with_kernel(exercise, &WorkerClang, &unit, |runner| {
        let verdict = runner.judge(&bridge::clock);
        let evidence = Evidence::gather(runner, &verdict);
        (verdict, evidence)
    })?;
    let (verdict, evidence) = judged.unwrap_or_else(|unbuilt| (unbuilt, Evidence::default()));
    let findings = verdict.trial_run().map_or(&[][..], |trial_run| &trial_run.run.findings);
    let reason = (!verdict.is_pass()).then(|| page::reason(&verdict));
    let summary = [Some(page::outcome(&verdict, &file)), reason, evidence.counts];
    let underlines = Underlines::new(&file, source).errors(compiler::take_errors());
    Ok(Report {
        status: match verdict {
            Verdict::Passed { .. } => 0,
            Verdict::Ungraded(_) => 3,
            _ => 1,
        },
        was_run: !matches!(verdict, Verdict::Rejected(_) | Verdict::Ungraded(_)),
        verdict: report::summary(summary),
        lines: report::lines(&page::account(exercise, &verdict)),
        picture: evidence.scene.map(|scene| trace::stepper(name, &[scene], Pace::Line, None)),
        underlines: underlines.findings(findings).cost(evidence.costliest).finish(),
    })
}

/// What a page shows of a verdict, besides its text.
#[derive(Default)]
struct Evidence {
    scene: Option<Scene>,
    counts: Option<String>,
    costliest: Option<Label>,
}

impl Evidence {
    fn gather(runner: &Runner, verdict: &Verdict) -> Evidence {
        match verdict.failures().first() {
            Some(wrong) if wrong.overspent.is_none() => {
                let scene = runner.scene(wrong.number, Default::default()).ok();
                Evidence { scene: scene.filter(|it| it.run.trace.is_some()), ..Evidence::default() }
            }
            Some(slow) => Evidence {
                scene: None,
                counts: profile::summary(&slow.trial_run.run.launches),
                costliest: runner.costliest_line(slow),
            },
            None => {
                let launches = verdict.is_pass().then(|| runner.budgeted_launches()).flatten();
                Evidence {
                    counts: launches.and_then(|it| profile::summary(&it)),
                    ..Evidence::default()
                }
            }
        }
    }
}

pub fn solution(name: &str) -> Result<Report> {
    let change = page::solution_change(exercise::find(name)?).context("it has no solution")?;
    let lines = report::lines(&style::diff(&change.unified()));
    Ok(Report { lines, ..Report::default() })
}
