//! One check of one exercise, which `watch` repeats.

use super::{ExerciseArgs, remember, shown};
use crate::cli::{Status, conclude, terminal};
use crate::compiler;
use crate::compiler::Compiler;
use crate::tools::exercise::examiner::{AnswerFile, Examiner};
use crate::tools::exercise::workspace::Workspace;
use crate::tools::exercise::{Exercise, Grade, Verdict, page};
use crate::view::style::{COMMAND, paint};

pub struct Judged {
    pub verdict: Verdict,
    /// The verdict in full, for the learner.
    pub page: String,
}

pub fn run(choice: &ExerciseArgs, as_json: bool) -> anyhow::Result<Status> {
    let workspace = choice.workspace()?;
    let exercise = choice.exercise(&workspace)?;
    let Judged { verdict, page } = check(&workspace, exercise, &*compiler::find()?)?;
    let status = status(&verdict);
    if as_json {
        let file = workspace.path(exercise).display().to_string();
        return conclude(terminal::print_json(&Grade::new(exercise, file, verdict)), status);
    }
    let next = match workspace.current(&workspace.progress()?) {
        _ if !verdict.is_pass() => format!("lab exercise hint {}", exercise.name),
        Some(next) => format!("lab exercise check {}", next.name),
        None => "lab book".to_owned(),
    };
    conclude(terminal::print(format_args!("{page}Next: {}", paint(COMMAND, next))), status)
}

pub fn status(verdict: &Verdict) -> Status {
    match verdict {
        Verdict::Passed { .. } => Status::Done,
        _ if verdict.is_ungraded() => Status::CannotRunHere,
        _ => Status::FoundError,
    }
}

/// Judges the file as it is now, and remembers a pass.
pub fn check(
    workspace: &Workspace,
    exercise: &Exercise,
    compiler: &dyn Compiler,
) -> anyhow::Result<Judged> {
    let path = workspace.path(exercise);
    let spinner = terminal::spinner(format!("checking {}", shown(&path)));
    let (verdict, source) = match workspace.read(exercise) {
        Ok(unit) => {
            let name = exercise.file_name();
            let file = AnswerFile { files: &workspace.root(), path: &name, text: unit.text() };
            (Examiner::for_user(compiler).judge(exercise, file)?, unit.text().clone())
        }
        Err(error) => (Verdict::unreadable(&path, &error), "".into()),
    };
    drop(spinner);
    remember(workspace.update(|progress| progress.record(exercise, &source, verdict.is_pass())));
    let page = page::judged(exercise, &source, &verdict, &path.to_string_lossy());
    Ok(Judged { verdict, page })
}
