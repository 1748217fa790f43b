use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail};

use super::ExerciseArgs;
use crate::cli::options::count;
use crate::cli::picture_files::Files;
use crate::cli::{Status, conclude, terminal};
use crate::compiler::{self, Unit};
use crate::tools::exercise::assignment::AssignmentFolder;
use crate::tools::exercise::examiner::{AnswerFile, Examiner, Trust};
use crate::tools::exercise::{Exercise, page, stopwatch};
use crate::tools::trace::{self, TraceRequest};
use crate::view::trace::Pace;

const EXAMPLES: &str = "\
Examples:
  lab exercise run                          the first trial that fails, of the one you are on
  lab exercise run sentinel --trial 12
  lab exercise run scan --html scan.html    step through the picture beside the source
  lab exercise run class/ada/scan.cu --from week-3 --trial 40    a hidden trial, for its teacher";

/// Rerun one trial, with its input, its whole output, your own prints and a picture
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    choice: ExerciseArgs,

    /// Its number, as a report gives it [default: the first that fails]
    #[arg(long, value_name = "N", value_parser = count::<usize>)]
    trial: Option<usize>,

    /// Your own copy of the assignment, for a student's file that is named by its path
    #[arg(long, value_name = "ASSIGNMENT", requires = "name", conflicts_with = "dir")]
    from: Option<PathBuf>,

    /// The launch to draw, from 0 [default: that of the first fault]
    #[arg(long, value_name = "L", value_parser = count::<u32>)]
    launch: Option<u32>,

    /// The block to draw, from 0 [default: that of the first fault]
    #[arg(long, value_name = "I", value_parser = count::<u32>)]
    block_index: Option<u32>,

    /// Draw the picture in this file
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,

    /// Write a page that steps through the trial, line by line
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let compiler = compiler::find()?;
    if let (Some(from), Some(file)) = (&args.from, &args.choice.name) {
        let set = AssignmentFolder::open(from)?.exercises()?;
        let exercise = set.answered_by(file)?;
        let examiner = Examiner::for_class(&*compiler, Trust::Untrusted);
        return rerun(args, &examiner, exercise, file.as_ref());
    }
    let workspace = args.choice.workspace()?;
    let exercise = args.choice.exercise(&workspace)?;
    rerun(args, &Examiner::for_user(&*compiler), exercise, &workspace.path(exercise))
}

fn rerun(
    args: &Args,
    examiner: &Examiner,
    exercise: &Exercise,
    path: &Path,
) -> anyhow::Result<Status> {
    let pictures = [&args.svg, &args.html].into_iter().flatten().map(PathBuf::as_path);
    let pictures = Files::new(pictures, &[Some(path)], false)?;
    let unit = Unit::read(path)?;
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
        bail!("{} is no file", path.display());
    };
    let file = AnswerFile { files: &folder, path: &name.to_string_lossy(), text: unit.text() };
    let block = TraceRequest { launch: args.launch, block: args.block_index, ..Default::default() };

    let spinner = terminal::spinner(format!("running {}", super::shown(path)));
    let replay = examiner.examine(exercise, file, |runner| {
        let first_failure = || Some(runner.judge(&stopwatch()).failures().first()?.number);
        runner.replay(args.trial.or_else(first_failure).unwrap_or(1), block)
    })?;
    drop(spinner);
    let replay = match replay.unwrap_or_else(|unbuilt| Ok(Err(unbuilt)))? {
        Ok(replay) => replay,
        Err(verdict) => {
            let text = page::details(&verdict) + &page::outcome(&verdict, unit.name());
            return conclude(terminal::print(text), super::check::status(&verdict));
        }
    };

    let mut picture = String::new();
    if args.svg.is_some() || args.html.is_some() {
        let scene = replay.scene.clone().ok_or_else(|| anyhow!("it launches nothing to draw"))?;
        args.svg.iter().try_for_each(|path| pictures.save(path, &scene.to_svg()))?;
        let steps =
            || trace::stepper(&exercise.name, std::slice::from_ref(&scene), Pace::Line, None);
        args.html.iter().try_for_each(|path| pictures.save(path, &steps()))?;
    } else if let Some(scene) = &replay.scene {
        picture = scene.to_text(terminal::width());
    }
    let status = if replay.costs_points { Status::FoundError } else { Status::Done };
    if pictures.take_stdout() {
        return Ok(status);
    }
    conclude(terminal::print(page::replayed(&replay, &picture, io::stdout().is_terminal())), status)
}
