//! Starting an assignment, and proving it.

use std::path::Path;

use super::shown;
use crate::base::words::counted;
use crate::cli::{Status, conclude, terminal};
use crate::compiler;
use crate::tools::exercise::assignment::AssignmentFolder;
use crate::tools::exercise::examiner::Examiner;
use crate::tools::exercise::{page, proof};
use crate::view::style::{BAD, COMMAND, GOOD, paint};

pub fn new(folder: &Path) -> anyhow::Result<()> {
    let written = AssignmentFolder::create(folder)?;
    let files: String = written.iter().map(|file| format!("  {}\n", shown(file))).collect();
    let next = format!("lab exercise prove {}", shlex::try_quote(&shown(folder))?);
    let next = paint(COMMAND, next);
    Ok(terminal::print(format_args!("Wrote an example to edit:\n{files}\nNext: {next}"))?)
}

pub fn prove(path: &Path) -> anyhow::Result<Status> {
    let assignment = AssignmentFolder::open(path)?;
    let exercises = assignment.exercises()?;
    let compiler = compiler::find()?;
    let examiner = Examiner::for_user(&*compiler);
    let mut unfit = 0;
    let mut printed = Ok(());
    for exercise in exercises.all() {
        let spinner = terminal::spinner(format!("proving {}", exercise.name));
        let proof = proof::prove(exercise, &assignment.kept_files(exercise)?, &examiner)?;
        drop(spinner);
        unfit += usize::from(!proof.faults.is_empty());
        printed = printed.and_then(|()| terminal::print(page::proof(exercise, &proof)));
    }
    let (summary, status) = if unfit == 0 {
        let next = format!("lab exercise init --from {}", shlex::try_quote(&shown(path))?);
        let proved = paint(GOOD.bold(), "Proved:");
        let next = paint(COMMAND, next);
        (
            format!("{proved} each starter fails, and each solution passes.\nNext: {next}"),
            Status::Done,
        )
    } else {
        let unfit = counted(unfit, "exercise");
        (format!("{} {unfit} to mend", paint(BAD, "Not proved:")), Status::FoundError)
    };
    conclude(printed.and_then(|()| terminal::print(summary)), status)
}
