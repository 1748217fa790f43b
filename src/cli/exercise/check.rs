//! One check of one exercise, which `watch` repeats.

use super::{Choice, remember, shown};
use crate::cli::{Status, conclude, terminal};
use crate::compiler::Nvcc;
use crate::exercise::grade::Mark;
use crate::exercise::progress::fingerprint;
use crate::exercise::workspace::Workspace;
use crate::exercise::{Exercise, Verdict, judge, text};
use crate::report::style::{COMMAND, paint};

pub struct Checked {
    pub verdict: Verdict,
    /// The verdict in full, for the learner.
    pub page: String,
}

pub fn run(choice: &Choice, as_json: bool) -> anyhow::Result<Status> {
    let (workspace, exercise) = choice.open()?;
    let Checked { verdict, page } = check(&workspace, exercise, &Nvcc::find()?)?;
    let status = match verdict {
        Verdict::Passed { .. } => Status::Done,
        Verdict::Ungraded(_) => Status::CannotRunHere,
        _ => Status::FoundError,
    };
    if as_json {
        let file = workspace.path(exercise).display().to_string();
        return conclude(
            terminal::print_json(&Mark { name: &exercise.name, file, verdict }),
            status,
        );
    }
    let next = match workspace.current(&workspace.progress()?) {
        _ if !verdict.is_pass() => format!("lab exercise hint {}", exercise.name),
        Some(next) => format!("lab exercise check {}", next.name),
        None => "lab book".to_owned(),
    };
    conclude(terminal::print(format_args!("{page}Next: {}", paint(COMMAND, next))), status)
}

/// Judges the file as it is now, and remembers a pass.
pub fn check(workspace: &Workspace, exercise: &Exercise, nvcc: &Nvcc) -> anyhow::Result<Checked> {
    let path = workspace.path(exercise);
    let spinner = terminal::spinner(format!("checking {}", shown(&path)));
    let (verdict, source) = match workspace.read(exercise) {
        Ok(unit) => (judge(exercise, nvcc, &unit)?, unit.text().clone()),
        Err(error) => (Verdict::unreadable(&path, &error), "".into()),
    };
    drop(spinner);
    let print = Some(fingerprint(&source));
    remember(workspace.update(|progress| {
        let record = progress.work_on(exercise);
        if verdict.is_pass() {
            record.passed = print.clone();
        } else if record.passed == print {
            // The same text can fail now, if a header that it includes has changed.
            record.passed = None;
        }
    }));

    let mut blocks = vec![text::heading(exercise)];
    if exercise.is_untouched(&source) {
        blocks[0] += &text::task(exercise);
    }
    if !matches!(verdict, Verdict::Missing) {
        blocks.push(text::details(&verdict));
    }
    if verdict.is_pass() {
        blocks.push(text::explanation(exercise));
    } else if let Some(trace) = verdict.evidence().and_then(|evidence| evidence.trace.as_ref()) {
        blocks.push(format!(
            "Draw such a run: {}\n",
            paint(COMMAND, shown(trace.to_string().as_ref()))
        ));
    }
    // The verdict comes last, where a small terminal still shows it.
    blocks.push(text::outcome(&verdict, &path.to_string_lossy()) + "\n");
    blocks.retain(|block| !block.is_empty());
    Ok(Checked { verdict, page: blocks.join("\n") })
}
