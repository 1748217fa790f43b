//! Shows that an exercise tells right files from wrong ones, and what each of them costs.

use super::assignment::{KeptFile, KeptFiles};
use super::budget::{Expense, Spending};
use super::examiner::{AnswerFile, Examiner, LoneFile};
use super::judge::Runner;
use super::{Exercise, Verdict, page, stopwatch};
use crate::base::words::{listed, plain};
use crate::engine::observers::Instrument;

pub struct Proof {
    /// The starter, the solution, and then any others.
    pub files: Vec<ProvedFile>,
    pub counted: Vec<CountedTrial>,
    /// Why the exercise is not fit to hand out.
    pub faults: Vec<String>,
}

pub struct ProvedFile {
    pub label: String,
    pub verdict: Verdict,
    /// In each counted trial, if its result there is right.
    pub spent: Vec<Option<Spending>>,
}

/// The longest trial of a group that has a budget, or else of the exercise.
pub struct CountedTrial {
    pub setting: String,
    pub limits: Vec<(Expense, u64)>,
}

/// Judges each file as a student's would be: alone, but for the teacher's headers.
pub fn prove(exercise: &Exercise, kept: &KeptFiles, examiner: &Examiner) -> anyhow::Result<Proof> {
    let numbers = counted_trials(exercise);
    let mut settings = vec![String::new(); numbers.len()];
    let mut judge = |kept: &KeptFile| {
        let work = |runner: &Runner| {
            let count = |(&number, setting): (_, &mut String)| {
                let trial_run = (runner.run)(number, Some(Instrument::Profile)).ok()?;
                setting.clone_from(&trial_run.setting);
                trial_run.is_right().then(|| Spending::of(&trial_run.run.launches))
            };
            (runner.judge(&stopwatch()), numbers.iter().zip(&mut settings).map(count).collect())
        };
        let path = kept.path.file_name().unwrap_or_default().to_string_lossy();
        let file =
            AnswerFile { files: &LoneFile(kept.path.parent()), path: &path, text: &kept.text };
        let (verdict, spent) = (examiner.examine(exercise, file, work)?)
            .unwrap_or_else(|unbuilt| (unbuilt, vec![None; numbers.len()]));
        anyhow::Ok(ProvedFile { label: plain(&kept.label), verdict, spent })
    };

    let mut files = vec![judge(&kept.starter)?];
    let mut faults = Vec::from_iter(starter_fault(exercise, &files[0].verdict));
    for right in &kept.solutions {
        let file = judge(right)?;
        if !file.verdict.is_pass() {
            let name = if files.len() == 1 { "the solution" } else { &file.label };
            faults.push(format!("{name} does not pass\n{}", page::details(&file.verdict)));
        }
        files.push(file);
    }
    for wrong in &kept.wrong {
        let file = judge(wrong)?;
        match &file.verdict {
            Verdict::Passed { .. } => {
                faults.push(format!("{} passes: add a trial or a budget that it fails", file.label))
            }
            Verdict::Ungraded(why) => faults.push(format!("{} is not judged: {why}", file.label)),
            _ => {}
        }
        files.push(file);
    }
    let counted = |(&number, setting)| CountedTrial { setting, limits: exercise.limits(number) };
    Ok(Proof { files, counted: numbers.iter().zip(settings).map(counted).collect(), faults })
}

fn counted_trials(exercise: &Exercise) -> Vec<usize> {
    let longest_of = |group: Option<usize>| {
        let trials = (1..).zip(&exercise.trials).filter(|(_, trial)| trial.schedule.is_none());
        let own = trials.filter(|(_, trial)| group.is_none_or(|group| group == trial.group));
        own.min_by_key(|(_, trial)| std::cmp::Reverse(trial.values())).map(|(number, _)| number)
    };
    let budgeted = (0..exercise.groups.len()).filter(|&at| !exercise.groups[at].budget.is_empty());
    let numbers: Vec<usize> = budgeted.filter_map(|group| longest_of(Some(group))).collect();
    if numbers.is_empty() { longest_of(None).into_iter().collect() } else { numbers }
}

fn starter_fault(exercise: &Exercise, verdict: &Verdict) -> Option<String> {
    let Some(failure) = verdict.failures().first() else {
        return Some(match verdict {
            Verdict::Passed { .. } => "the starter passes: add a trial that shows its fault".into(),
            _ => format!("the starter must compile and run\n{}", page::details(verdict)),
        });
    };
    let kinds = exercise.kinds();
    let is_intended = failure.trial_run.run.kinds().iter().any(|kind| kinds.contains(kind));
    if failure.is_hidden {
        Some("the starter fails only hidden trials, so students would see it pass".into())
    } else if !kinds.is_empty() && !is_intended {
        let details = page::details(verdict);
        Some(format!("the starter fails, but not with {}\n{details}", listed(kinds)))
    } else {
        None
    }
}
