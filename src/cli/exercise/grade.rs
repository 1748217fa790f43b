use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::anyhow;
use itertools::Itertools;
use serde_json::json;

use crate::base::interrupt::{Interrupts, exit_interrupted};
use crate::base::words::plain;
use crate::cli::status::report;
use crate::cli::{Status, conclude, terminal};
use crate::compiler;
use crate::tools::exercise;
use crate::tools::exercise::assignment::AssignmentFolder;
use crate::tools::exercise::class::{Catalogue, Class};
use crate::tools::exercise::examiner::{Examiner, Trust};
use crate::tools::exercise::grade::Grading;
use crate::tools::exercise::reports::feedback::FeedbackFolder;
use crate::tools::exercise::reports::{gradescope, junit, spreadsheet, text};
use crate::tools::exercise::{ExerciseSet, Sheet};

const POLL: Duration = Duration::from_millis(10);

const DETAILS: &str = "\
Only the code counts: a student's record of progress earns nothing, and nothing is written in DIR.
The exit status is 0 if everything passed, 1 if anything did not, and 3 if the only files that did
not pass are ones that the lab could not judge, or if a fault of this machine stopped the grading.
Ctrl-C prints the marks so far.

Examples:
  lab exercise grade lab-exercises                          one workspace
  lab exercise grade class                                  class/ada, class/grace.zip, ...
  lab exercise grade class --only 1-6,sentinel              one week's work
  lab exercise grade all.zip --from week-3 --csv > w3.csv   your own assignment, to a spreadsheet
  lab exercise grade class --from week-3 --feedback notes   notes/ada.txt, notes/grace.txt, ...";

/// Grade a workspace, or a whole class
#[derive(clap::Args)]
#[command(after_help = DETAILS)]
pub struct Args {
    /// A workspace, or a folder or zip with each student's work
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    /// Your own copy of the assignment [default: the built-in exercises]
    #[arg(long, value_name = "ASSIGNMENT")]
    from: Option<PathBuf>,

    /// Grade only these: names, numbers or ranges of numbers, with commas between
    #[arg(long, value_name = "EXERCISES", value_delimiter = ',')]
    only: Vec<String>,

    /// Write a file for each student, with every report in full, in this new folder
    #[arg(long, value_name = "FOLDER")]
    feedback: Option<PathBuf>,

    /// Run host code even where this system cannot confine it
    #[arg(long)]
    unconfined: bool,

    /// Print one JSON object
    #[arg(long, group = "format")]
    json: bool,

    /// Print JUnit XML
    #[arg(long, group = "format")]
    junit: bool,

    /// Print CSV, with a row for each student
    #[arg(long, group = "format")]
    csv: bool,

    /// Print Gradescope's results.json, taking all of DIR as one student's
    #[arg(long, group = "format")]
    gradescope: bool,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let set = match &args.from {
        Some(path) => &Arc::new(AssignmentFolder::open(path)?.exercises()?),
        None => exercise::built_in(),
    };
    let ranges = args.only.iter().map(|typed| numbers(set, typed));
    let ranges = ranges.collect::<Result<Vec<_>, _>>()?;
    let is_set = |number| ranges.is_empty() || ranges.iter().any(|range| range.contains(&number));
    let graded = set.all().filter(|one| is_set(one.number())).collect();
    let catalogue = Catalogue { known: set.all().collect(), graded };
    let class = match args.gradescope {
        true => Class::of_one(&args.folder)?,
        false => Class::find(&args.folder, &catalogue)?,
    };
    let compiler = compiler::find()?;
    let feedback = args.feedback.as_deref().map(FeedbackFolder::create).transpose()?;
    for file in &class.loose_files {
        terminal::note(format_args!("{} belongs to no student, and is not graded", plain(file)));
    }

    let trust = if args.unconfined { Trust::Trusted } else { Trust::Untrusted };
    let examiner = Examiner::for_class(&*compiler, trust);
    let grading = Grading::new(&class, &catalogue);
    if let Err(fault) = grading.prove_machine(&examiner) {
        return Ok(stopped(&fault));
    }
    let publish = || {
        let sheets = grading.take_sheets();
        let finished = sheets.iter().filter(|sheet| sheet.is_finished());
        let written =
            feedback.iter().cartesian_product(finished).try_for_each(|(to, it)| to.write(it));
        let status = conclude(print(args, &sheets, &class, &catalogue), status(&sheets));
        written.and(status)
    };

    let bar = terminal::progress(grading.file_count(), "grading");
    let interrupts = Interrupts::defer();
    let outcome = thread::scope(|scope| {
        let worker = scope.spawn(|| grading.run(&examiner, || bar.inc(1)));
        while !worker.is_finished() && !interrupts.has_arrived() {
            thread::sleep(POLL);
        }
        bar.finish_and_clear();
        if interrupts.has_arrived() {
            publish().unwrap_or_else(|error| report(&error));
            terminal::note("interrupted: a student who is unfinished has no total");
            exit_interrupted();
        }
        worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    let status = publish()?;
    Ok(outcome.map_or_else(|fault| stopped(&fault), |()| status))
}

fn stopped(fault: &anyhow::Error) -> Status {
    report(&anyhow!("the grading stopped, through no student's fault: {fault:#}"));
    Status::CannotRunHere
}

fn status(sheets: &[Sheet]) -> Status {
    let grades = sheets.iter().flat_map(|sheet| &sheet.exercises);
    let statuses: Vec<_> = grades.map(|grade| super::check::status(&grade.verdict)).collect();
    let mut worst_first = [Status::FoundError, Status::CannotRunHere].into_iter();
    worst_first.find(|status| statuses.contains(status)).unwrap_or(Status::Done)
}

fn print(
    args: &Args,
    sheets: &[Sheet],
    class: &Class,
    catalogue: &Catalogue,
) -> anyhow::Result<()> {
    if args.json {
        let passed = status(sheets) == Status::Done;
        let loose = &class.loose_files;
        terminal::print_json(
            &json!({ "passed": passed, "workspaces": sheets, "loose_files": loose }),
        )
    } else if args.junit {
        terminal::write_file("-".as_ref(), junit::render(sheets)?)
    } else if args.csv {
        terminal::write_file("-".as_ref(), spreadsheet::render(sheets, &catalogue.graded)?)
    } else if !args.gradescope {
        Ok(terminal::print(text::render(sheets))?)
    } else if sheets[0].is_finished() {
        terminal::print_json(&gradescope::render(&sheets[0], &catalogue.graded))
    } else {
        // Gradescope would publish any score, and reports a missing file as its own failure.
        Ok(())
    }
}

/// `3-7`, or one exercise.
fn numbers(set: &ExerciseSet, typed: &str) -> anyhow::Result<RangeInclusive<usize>> {
    let range = typed.split_once('-').filter(|(first, _)| first.trim().parse::<usize>().is_ok());
    let (first, last) = range.unwrap_or((typed, typed));
    let first = set.find(first)?.number();
    let last = set.find(last)?.number();
    Ok(first.min(last)..=first.max(last))
}
