//! Runs every command that the book prints, and holds `snapshots/book/` to their output.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use rayon::iter::{IntoParallelRefIterator, ParallelIterator};

use super::pages::Example;
use super::{assert_none, claims, files_under, hold, pages, root, updating};
use crate::support;
use crate::support::Output;

#[test]
fn commands_print_what_the_book_shows() {
    run_pages(false);
}

#[test]
#[ignore = "needs nvcc"]
fn commands_that_compile_print_what_the_book_shows() {
    run_pages(true);
}

#[test]
fn every_snapshot_is_a_commands_output() {
    let pages = pages::all();
    let outputs = pages.iter().flat_map(pages::Page::examples).filter_map(|example| example.output);
    let outputs: BTreeSet<PathBuf> = outputs.collect();
    let mut strays = files_under(&root().join("snapshots/book"));
    strays.retain(|file| !outputs.contains(file) && file.extension() != Some("partial".as_ref()));
    if updating() {
        strays.drain(..).for_each(|file| fs::remove_file(file).unwrap());
    }
    assert!(strays.is_empty(), "no page shows {strays:?}");
}

/// Runs the commands that need nvcc, or those that do not. Each page has a folder of its own.
fn run_pages(with_nvcc: bool) {
    let mut mentioned = BTreeSet::new();
    let mut pages: Vec<Vec<Example>> = pages::all().iter().map(pages::Page::examples).collect();
    let shown: BTreeSet<String> =
        pages.iter().flatten().filter(|e| !e.inline).map(|e| e.command.clone()).collect();
    for examples in &mut pages {
        examples.retain(|e| {
            !e.inline || (!shown.contains(&e.command) && mentioned.insert(e.command.clone()))
        });
    }
    pages.retain(|examples| examples.iter().any(|example| needs_nvcc(example) == with_nvcc));
    assert!(!pages.is_empty());

    let run_page = |examples: &Vec<Example>| {
        let mut shell = Shell::new();
        let wanted = examples.iter().filter(|e| needs_nvcc(e) == with_nvcc || prepares(e));
        let problems = wanted.filter_map(|example| {
            let problem = shell.try_example(example).err()?;
            Some(format!("{}: `{}`: {problem}", example.place, example.command))
        });
        problems.collect::<Vec<_>>()
    };
    assert_none(&pages.par_iter().flat_map(run_page).collect::<Vec<_>>());
}

fn needs_nvcc(example: &Example) -> bool {
    const SIGNS: [&str; 6] = [
        ".cu ",
        "exercise check",
        "exercise run",
        "exercise grade",
        "exercise prove",
        "exercise watch",
    ];
    let command = format!("{} ", example.command);
    !is_mention(example) && !prepares(example) && SIGNS.iter().any(|sign| command.contains(sign))
}

/// Whether later commands on the page may depend on this one.
fn prepares(example: &Example) -> bool {
    let command = &example.command;
    !example.inline
        && (!command.starts_with("lab ")
            || command.contains(" > ")
            || command.contains(" init")
            || command.contains(" new "))
}

/// A command's name, or its pattern with `PLACEHOLDERS`, rather than a line to type.
fn is_mention(example: &Example) -> bool {
    let words: Vec<&str> = example.command.split(' ').collect();
    let is_placeholder = |word: &&str| word.starts_with(|c: char| c.is_ascii_uppercase());
    let is_name = words.len() == 2 || (words.len() == 3 && words[1] == "exercise");
    let is_pattern = is_name || words.iter().any(is_placeholder) || words[2].starts_with("--");
    // This one downloads a compiler, which is for `.ci/run` to try.
    (example.inline && is_pattern) || example.command == "lab setup"
}

struct Shell {
    scratch: tempfile::TempDir,
    folder: PathBuf,
}

impl Shell {
    /// Starts among the book's example files and the cases, as they lie in a checkout.
    fn new() -> Shell {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().join("work");
        copy_tree(&root().join("book/src/examples"), &folder);
        copy_tree(&root().join("kernels/cases"), &folder.join("kernels/cases"));
        Shell { scratch, folder }
    }

    fn try_example(&mut self, example: &Example) -> Result<(), String> {
        let words = shlex::split(&example.command).ok_or("it has an open quote")?;
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let (args, redirect) = match words[..] {
            ["cd", folder] => {
                self.folder = self.folder.join(folder).canonicalize().map_err(|e| e.to_string())?;
                return Ok(());
            }
            ["lab", ref args @ ..] if is_mention(example) => return self.try_mention(args),
            ["lab", "exercise", "watch", ..] if !self.folder.ends_with("lab-exercises") => {
                // The chapters take the workspace of "Getting started" for granted.
                self.lab(&["exercise", "init"]).success();
                (&words[1..], None)
            }
            ["lab", ref args @ .., ">", file] => (args, Some(file)),
            ["lab", ref args @ ..] => (args, None),
            _ => return Err("only `lab` and `cd` can be run: use an `sh` fence".into()),
        };

        let printed = self.lab(args);
        let mut text = format!("{}{}", printed.stderr, printed.stdout);
        if let Some(examples) = text.find("\nExamples:").filter(|_| args.contains(&"-h")) {
            // They name files that only the user has, so the book leaves them out.
            text.truncate(examples);
        }
        if example.folds_working {
            let (before, rest) =
                text.split_once(" last step back:\n").ok_or("it has no working")?;
            let (_, after) = rest.split_once("\n\n").unwrap_or_default();
            text = format!("{before} last step back:\n   | ...\n\n{after}");
        }
        if let Some(file) = redirect {
            fs::write(self.folder.join(file), &printed.stdout).unwrap();
        }
        let needs_gpu = args[0] == "bench" || args.windows(2).any(|two| two == ["--device", "gpu"]);
        if needs_gpu && !args.contains(&"-h") {
            // With the GPU hidden, this status shows that the arguments were accepted.
            return claims::check("status=3", printed.status, &text, || unreachable!());
        }
        if let Some(file) = &example.output {
            hold(file, &text)?;
        }
        if example.inline && printed.status == 1 {
            return Ok(());
        }
        claims::check(&example.claims, printed.status, &text, || {
            // What follows `--` belongs to the user's program.
            let (own, programs) =
                args.split_at(args.iter().position(|&arg| arg == "--").unwrap_or(args.len()));
            self.lab(&[own, &["--json"], programs].concat()).json()
        })
    }

    /// The command exists, and has the flags that the page gives it.
    fn try_mention(&self, args: &[&str]) -> Result<(), String> {
        let name = &args[..if args[0] == "exercise" { args.len().min(2) } else { 1 }];
        let help = self.lab(&[name, &["--help"]].concat());
        let flags = args.iter().filter(|arg| arg.starts_with("--"));
        let claims = flags.copied().collect::<Vec<_>>().join(" ");
        claims::check(&claims, help.status, &help.stdout, || unreachable!())
    }

    /// The book shows the simulator's output, whatever else this machine has.
    fn lab(&self, args: &[&str]) -> Output {
        let mut command = support::command();
        command.args(args).current_dir(&self.folder);
        if ["run", "check", "exec"].contains(&args[0]) && !args.contains(&"--device") {
            command.args(["--device", "sim"]);
        }
        if args[0] == "book" {
            command.env("LAB_DATA", self.scratch.path().join("data"));
        }
        command.env("CUDA_VISIBLE_DEVICES", "");
        if args.contains(&"watch") && !args.contains(&"--help") {
            return Output::fed(&mut command, b"q\n");
        }
        Output::of(&mut command)
    }
}

fn copy_tree(from: &Path, to: &Path) {
    for file in files_under(from) {
        let copy = to.join(file.strip_prefix(from).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(file, copy).unwrap();
    }
}
