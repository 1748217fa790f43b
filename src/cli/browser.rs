//! The command line inside a page: the commands that need no process, folder or GPU.
//!
//! They are the terminal's own modules, so flags and output are the same. The page stands in for
//! the system: it provides the files and the compiler, and takes what is printed.

mod check;
mod diff;
mod dump;
mod explain;
mod list;
mod options;
mod picture_files;
mod run;
mod status;
mod sweep;
#[path = "transcript.rs"]
mod terminal;
mod trace;

use clap::{CommandFactory, FromArgMatches};
use itertools::Itertools;
pub use options::count;
use status::{Status, conclude};
pub use terminal::Transcript;

use crate::base::files::ProvidedFiles;
use crate::base::reporter::Reporter;
use crate::compiler::MakeCompiler;
use crate::{base, compiler};

/// The flags that need a folder or a GPU, or that the page sets itself.
const UNOFFERED: [&str; 13] = [
    "-I",
    "--dump",
    "--device",
    "--svg",
    "--html",
    "--force",
    "--source",
    "--reference",
    "--input",
    "--column",
    "--data-rows",
    "--decimal",
    "--model",
];
const TERMINAL_COMMANDS: [&str; 7] =
    ["exec", "exercise", "bench", "book", "setup", "doctor", "completions"];

/// The commands that run in a browser. The others need `lab` on your own computer
#[derive(clap::Parser)]
#[command(name = "lab", version, color = clap::ColorChoice::Always)]
enum BrowserCommand {
    List(list::Args),
    Run(run::Args),
    Diff(diff::Args),
    Explain(explain::Args),
    Sweep(sweep::Args),
    Trace(Box<trace::Args>),
    Check(Box<check::Args>),
}

/// What a page gives a command.
pub struct Surroundings {
    pub files: ProvidedFiles,
    pub compiler: MakeCompiler,
    pub reporter: &'static dyn Reporter,
}

/// The commands and their flags.
pub fn definition() -> clap::Command {
    BrowserCommand::command().mut_subcommands(|command| {
        let is_offered = |line: &&str| !line.split(' ').any(|word| UNOFFERED.contains(&word));
        let details = command.get_after_help().map(|text| text.to_string());
        let details = details.map(|text| text.lines().filter(is_offered).join("\n"));
        command.after_help(details.unwrap_or_default()).mut_args(|arg| match flag_name(&arg) {
            Some(name) if name == "--device" => arg.default_value("sim").hide(true),
            Some(name) if UNOFFERED.contains(&name.as_str()) => arg.hide(true),
            _ => arg,
        })
    })
}

/// With its dashes. `None` for an argument that is no flag.
pub fn flag_name(arg: &clap::Arg) -> Option<String> {
    let long = arg.get_long().map(|long| format!("--{long}"));
    long.or_else(|| Some(format!("-{}", arg.get_short()?)))
}

/// Refuses a command that only a terminal can run. The first of `words` is `lab`.
pub fn ensure_possible(words: &[String]) -> anyhow::Result<()> {
    let command = words.get(1).filter(|command| TERMINAL_COMMANDS.contains(&command.as_str()));
    let matches = definition().try_get_matches_from(words).unwrap_or_default();
    let given = |id: &str| matches.subcommand()?.1.try_get_raw(id).ok()??.next();
    let lacking = match command {
        Some(command) => &format!("lab {command}"),
        None if given("include_dirs").is_some() => "-I",
        None if given("dump").is_some() => "--dump",
        None if given("device").is_some_and(|device| device == "gpu") => "--device gpu",
        None => return Ok(()),
    };
    anyhow::bail!("`{lacking}` needs a terminal: a page has no folders, programs or GPU")
}

/// Runs `words`, of which the first is `lab`. Returns the exit status and all that was printed.
pub fn execute(words: &[String], surroundings: Surroundings) -> (u8, Transcript) {
    base::files::provide(surroundings.files);
    compiler::provide(surroundings.compiler);
    terminal::begin(surroundings.reporter);
    let matches = definition().try_get_matches_from(words);
    let outcome = match matches.and_then(|matches| BrowserCommand::from_arg_matches(&matches)) {
        Ok(BrowserCommand::List(args)) => list::run(args),
        Ok(BrowserCommand::Run(args)) => run::run(args),
        Ok(BrowserCommand::Diff(args)) => diff::run(args),
        Ok(BrowserCommand::Explain(args)) => explain::run(args),
        Ok(BrowserCommand::Sweep(args)) => sweep::run(args),
        Ok(BrowserCommand::Trace(args)) => trace::run(*args),
        Ok(BrowserCommand::Check(args)) => check::run(*args),
        Err(usage) => {
            terminal::complain(usage.render().ansi());
            Ok(if usage.use_stderr() { Status::BadInput } else { Status::Done })
        }
    };
    let status = outcome.unwrap_or_else(|error| status::report(&error));
    (status as u8, terminal::end())
}
