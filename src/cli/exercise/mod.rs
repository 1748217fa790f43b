mod author;
mod check;
mod grade;
mod run;
mod watch;

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use serde_json::json;

use super::{Status, terminal};
use crate::base::words::{counted, plain};
use crate::compiler;
use crate::tools::exercise;
use crate::tools::exercise::assignment::AssignmentFolder;
use crate::tools::exercise::progress::FileState;
use crate::tools::exercise::workspace::{Correction, DEFAULT_FOLDER, Workspace};
use crate::tools::exercise::{Exercise, page};
use crate::view::style::{COMMAND, diff, paint};

const EXAMPLES: &str = "\
Examples:
  lab exercise init                  write the exercises to ./lab-exercises
  lab exercise watch                 check each one as you save it
  lab exercise watch count-slot      start somewhere else
  lab exercise run                   rerun a failing trial, with its input, output and a picture
  lab exercise hint                  the next hint for the one you are on
  lab exercise new week-3            start an assignment of your own
  lab exercise grade class --csv     grade a class, for a spreadsheet";

/// Fix buggy kernels yourself, or set and grade homework
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    command: ExerciseCommand,
}

#[derive(clap::Subcommand)]
enum ExerciseCommand {
    /// Write a workspace of exercises, keeping every file that is already there
    #[command(after_help = "\
Examples:
  lab exercise init                     in ./lab-exercises, or fill the gaps in the one you are in
  lab exercise init week-3              in a folder of your choice
  lab exercise init out --from week-3   a teacher's assignment, without its solutions")]
    Init {
        /// The folder [default: lab-exercises]
        #[arg(value_name = "DIR")]
        folder: Option<PathBuf>,

        /// A teacher's assignment, or its lab-assignment.toml [default: the built-in exercises]
        #[arg(long, value_name = "ASSIGNMENT")]
        from: Option<PathBuf>,
    },

    /// Show the exercises in order, and your progress
    #[command(after_help = "\
Examples:
  lab exercise list
  lab exercise list --dir week-3 --json")]
    List {
        #[command(flatten)]
        place: WorkspaceArgs,

        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },

    /// Check each exercise as you save it
    #[command(after_help = "\
Saving any exercise's file moves to that exercise.

Examples:
  lab exercise watch              go on from where you were
  lab exercise watch count-slot   start there
  lab exercise watch 21           the same, by number")]
    Watch(ExerciseArgs),

    /// Check one exercise once; the exit status is 1 if it fails
    #[command(after_help = "\
Examples:
  lab exercise check                    the one you are on
  lab exercise check sentinel --json")]
    Check {
        #[command(flatten)]
        choice: ExerciseArgs,

        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },

    Run(run::Args),

    /// Show the hints so far, and one more
    #[command(after_help = "\
Examples:
  lab exercise hint            for the one you are on
  lab exercise hint sentinel")]
    Hint(ExerciseArgs),

    /// Put a starter back, and move your version to backups/
    #[command(mut_arg("name", |name| name.required(true).help("Its name, number or file")))]
    #[command(after_help = "\
Examples:
  lab exercise reset sentinel")]
    Reset(ExerciseArgs),

    /// Print one solution; no file is changed
    #[command(after_help = "\
Examples:
  lab exercise solution sentinel          the whole file
  lab exercise solution sentinel --diff   only how it differs from the starter")]
    Solution {
        #[command(flatten)]
        choice: ExerciseArgs,

        /// Print only how it differs from the starter
        #[arg(long)]
        diff: bool,
    },

    /// Start an assignment of your own, from a working example
    #[command(after_help = "\
Examples:
  lab exercise new week-3")]
    New {
        /// A folder that is new or empty
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },

    /// Show that an assignment's starters fail and its solutions pass
    #[command(after_help = "\
Examples:
  lab exercise prove week-3")]
    Prove {
        /// The folder that has assignment.toml
        #[arg(value_name = "ASSIGNMENT", default_value = ".")]
        assignment: PathBuf,
    },

    Grade(grade::Args),
}

#[derive(clap::Args)]
struct WorkspaceArgs {
    /// The workspace [default: the one you are in, or ./lab-exercises]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
}

#[derive(clap::Args)]
struct ExerciseArgs {
    /// Its name, number or file [default: the one you are on]
    #[arg(value_name = "EXERCISE")]
    name: Option<String>,

    #[command(flatten)]
    place: WorkspaceArgs,
}

impl ExerciseArgs {
    /// A file that is named with its folder is the one meant, whichever workspace is nearer.
    fn workspace(&self) -> anyhow::Result<Workspace> {
        let beside = self.name.as_deref().and_then(|name| Path::new(name).parent());
        let beside = beside.filter(|folder| !folder.as_os_str().is_empty());
        Workspace::open(self.place.dir.as_deref().or(beside))
    }

    fn exercise<'a>(&self, workspace: &'a Workspace) -> anyhow::Result<&'a Exercise> {
        if let Some(name) = &self.name {
            return workspace.exercises().find(name);
        }
        let progress = workspace.progress()?;
        let last = || workspace.exercises().find(progress.current.as_deref()?).ok();
        let exercise = workspace.current(&progress).or_else(last);
        exercise.context("every exercise is passed: name the one that you mean")
    }
}

impl WorkspaceArgs {
    /// For a command that can do without one.
    fn open_any(&self) -> anyhow::Result<Option<Workspace>> {
        let folder = self.dir.clone().or_else(Workspace::nearby);
        folder.map(|folder| Workspace::open(Some(&folder))).transpose()
    }
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    match args.command {
        ExerciseCommand::Init { folder, from } => init(folder, from.as_deref())?,
        ExerciseCommand::List { place, json } => list(&place, json)?,
        ExerciseCommand::Watch(choice) => watch::run(&choice)?,
        ExerciseCommand::Check { choice, json } => return check::run(&choice, json),
        ExerciseCommand::Run(args) => return run::run(&args),
        ExerciseCommand::Hint(choice) => hint(&choice)?,
        ExerciseCommand::Reset(choice) => reset(&choice)?,
        ExerciseCommand::Solution { choice, diff } => solution(&choice, diff)?,
        ExerciseCommand::New { folder } => author::new(&folder)?,
        ExerciseCommand::Prove { assignment } => return author::prove(&assignment),
        ExerciseCommand::Grade(args) => return grade::run(&args),
    }
    Ok(Status::Done)
}

fn shown(path: &Path) -> String {
    plain(&path.to_string_lossy())
}

/// A read-only workspace can still be checked and read, so this is no error.
fn remember(saved: anyhow::Result<()>) {
    if let Err(error) = saved {
        terminal::note(format_args!("your progress is not saved: {error:#}"));
    }
}

fn init(folder: Option<PathBuf>, from: Option<&Path>) -> anyhow::Result<()> {
    let root = folder.or_else(Workspace::nearby).unwrap_or(DEFAULT_FOLDER.into());
    let (workspace, corrections) = match from.map(AssignmentFolder::open).transpose()? {
        Some(assignment) if assignment.keeps_solutions_in(&root) => {
            bail!("{} has the solutions: name another folder to hand out", shown(&root))
        }
        Some(assignment) => Workspace::hand_out(&root, &assignment.handout()?)?,
        None => (Workspace::at(&root)?, Vec::new()),
    };
    let made = workspace.init()?;
    let folder = shown(workspace.folder());
    let written = counted(made.written, "exercise");
    let mut report = match (made.written, made.kept) {
        _ if !corrections.is_empty() => corrections.iter().map(corrected).collect(),
        (_, 0) => format!("Wrote {written} to {folder}\n"),
        (0, kept) => format!("All {kept} exercises are there already, and none was changed.\n"),
        (_, kept) => format!("Wrote {written}, and left the other {kept} as they were.\n"),
    };
    if !corrections.is_empty() && made.written > 0 {
        report += &format!("Wrote {written}.\n");
    }
    if let Some(path) = made.set_aside {
        report += &format!("The record of your progress was damaged. It is now {}\n", shown(&path));
    }
    report += "\nNext:\n";
    let mut step = |command: &str| report += &format!("  {}\n", paint(COMMAND, command));
    if compiler::find().is_err() {
        step("lab setup            # once: it installs the CUDA compiler, and needs no GPU");
    }
    if folder != "." {
        step(&format!("cd {}", shlex::try_quote(&folder)?));
    }
    step("lab exercise watch");
    Ok(terminal::print(report)?)
}

fn corrected(correction: &Correction) -> String {
    match correction {
        Correction::Renewed { path, backup: None } => format!("{} is corrected.\n", shown(path)),
        Correction::Renewed { path, backup: Some(backup) } => {
            format!("{} is corrected. The old one is now {}\n", shown(path), shown(backup))
        }
        Correction::Withdrawn { path, is_deleted } => {
            let fate = if *is_deleted { "had no work in it, so it is deleted" } else { "is kept" };
            format!("{} is no longer set, and {fate}.\n", shown(path))
        }
        Correction::Kept(path) => format!(
            "{} has work in it, and is kept, though its task or its starter has changed.\n  \
             `lab exercise reset` writes the new one, and keeps a backup.\n",
            shown(path)
        ),
    }
}

fn list(place: &WorkspaceArgs, as_json: bool) -> anyhow::Result<()> {
    let mut states = Vec::new();
    let mut current = None;
    let workspace = place.open_any()?;
    let set = workspace.as_ref().map_or(&**exercise::built_in(), Workspace::exercises);
    if let Some(workspace) = &workspace {
        let progress = workspace.progress()?;
        states.extend(set.all().map(|one| workspace.state(one, &progress)));
        current = workspace.current(&progress);
    }
    if as_json {
        let parts = set.parts.iter();
        let all = parts.flat_map(|part| part.exercises.iter().map(move |one| (part, one)));
        let rows = all.enumerate().map(|(index, (part, one))| {
            json!({
                "number": index + 1, "name": one.name, "file": one.file_name(),
                "part": part.title, "title": one.title, "task": one.task, "host": one.host(),
                "points": one.points, "state": states.get(index),
            })
        });
        let rows = rows.collect::<Vec<_>>();
        let current = current.map(|one| &one.name);
        return terminal::print_json(&json!({ "current": current, "exercises": rows }));
    }
    let passed = states.iter().filter(|&&state| state == FileState::Passed).count();
    let summary = match states.len() {
        0 => format!("There is no workspace here: {}", paint(COMMAND, "lab exercise init")),
        total => format!("{passed} of {total} passed"),
    };
    Ok(terminal::print(format_args!("{}\n{summary}", page::list(set, &states, current)))?)
}

fn hint(choice: &ExerciseArgs) -> anyhow::Result<()> {
    let workspace = choice.workspace()?;
    let exercise = choice.exercise(&workspace)?;
    terminal::print(page::heading(exercise))?;
    show_hints(&workspace, exercise, 0)?;
    Ok(())
}

/// Shows one more hint than before, with the earlier ones from index `from`. Returns how many
/// there now are.
fn show_hints(workspace: &Workspace, exercise: &Exercise, from: usize) -> anyhow::Result<usize> {
    let seen = workspace.progress()?.of(exercise).hints.max(from);
    let count = seen.saturating_add(1).min(exercise.hints.len());
    remember(workspace.update(|progress| progress.work_on(exercise).hints = count));
    let mut hints: String = (from..count).map(|index| page::hint(exercise, index)).collect();
    if seen >= count && exercise.solution().is_none() {
        hints += "There are no more hints.\n";
    } else if seen >= count {
        let command = format!("lab exercise solution {} --diff", exercise.name);
        hints += &format!("There are no more hints. One answer: {}\n", paint(COMMAND, command));
    }
    terminal::print(format_args!("\n{hints}"))?;
    Ok(count)
}

fn reset(choice: &ExerciseArgs) -> anyhow::Result<()> {
    let workspace = choice.workspace()?;
    let exercise = choice.exercise(&workspace)?;
    let backup = workspace.reset(exercise)?;
    remember(workspace.update(|progress| progress.work_on(exercise).hints = 0));
    let file = shown(&workspace.path(exercise));
    Ok(terminal::print(match backup {
        Some(backup) => format!("{file} is the starter again. Yours is now {}", shown(&backup)),
        None => format!("{file} is the starter. There were no edits to keep."),
    })?)
}

fn solution(choice: &ExerciseArgs, as_diff: bool) -> anyhow::Result<()> {
    let workspace;
    let exercise = match &choice.name {
        Some(name) if choice.place.dir.is_none() && Workspace::nearby().is_none() => {
            exercise::find(name)?
        }
        _ => {
            workspace = Workspace::open(choice.place.dir.as_deref())?;
            choice.exercise(&workspace)?
        }
    };
    let change = page::solution_change(exercise);
    let change = change.context("your teacher has not handed out the solutions")?;
    Ok(terminal::print(if as_diff { diff(&change.unified()) } else { change.after })?)
}
