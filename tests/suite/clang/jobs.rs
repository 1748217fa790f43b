//! Everything whose verdict must not depend on the compiler, or on where the lab runs.

use std::fs;

use reduction_lab::tools::exercise::{self, Exercise};

use crate::check::cases;
use crate::support::{Output, command, lab, project_path};
use crate::verdicts;

pub struct Job {
    pub task: Task,
    /// The status that it must end with, where that is not for another test to say.
    pub status: Option<i32>,
}

pub enum Task {
    /// A command's words after `lab`, typed in the project's root.
    Command(String),
    Answer {
        exercise: String,
        text: String,
    },
}

impl Job {
    pub fn command(line: String, status: i32) -> Job {
        Job { task: Task::Command(line), status: Some(status) }
    }

    pub fn answer(exercise: &str, text: String, status: i32) -> Job {
        Job { task: Task::Answer { exercise: exercise.to_owned(), text }, status: Some(status) }
    }

    pub fn run(&self, compiler: &str, flags: &[&str]) -> Output {
        let mut command = command();
        command.env("LAB_COMPILER", compiler);
        match &self.task {
            Task::Command(line) => {
                Output::of(command.args(shlex::split(line).unwrap()).args(flags))
            }
            Task::Answer { exercise, text } => {
                let folder = tempfile::tempdir().unwrap();
                lab(&["exercise", "init", folder.path().to_str().unwrap()]).success();
                fs::write(folder.path().join(format!("{exercise}.cu")), text).unwrap();
                command.current_dir(&folder).args(["exercise", "check", exercise]);
                Output::of(command.args(flags))
            }
        }
    }

    /// For a failure's message.
    pub fn name(&self) -> String {
        match &self.task {
            Task::Command(line) => format!("lab {line}"),
            Task::Answer { exercise, text } => {
                format!("{exercise}: {}", text.lines().next().unwrap_or_default())
            }
        }
    }
}

pub fn cases() -> Vec<Job> {
    let folders = fs::read_dir(project_path("kernels/cases")).unwrap();
    let names = folders.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let both = |name: String| {
        [("buggy", 1), ("fixed", 0)].map(|(variant, status)| {
            Job::command(cases::command(&name, &cases::case(&name), variant), status)
        })
    };
    names.flat_map(both).collect()
}

/// Every starter and solution.
pub fn exercises() -> Vec<Job> {
    let both = |one: &Exercise| {
        [
            Job::answer(&one.name, one.starter(), 1),
            Job::answer(&one.name, one.solution().unwrap(), 0),
        ]
    };
    exercise::all().filter(|one| !one.needs_nvcc()).flat_map(both).collect()
}

/// The kernels of the chapter on scans, at every length, and the finding that each must draw.
pub fn scans() -> Vec<(Job, Option<&'static str>)> {
    let kernels = [
        ("hillis-steele", "scan", None),
        ("hillis-steele", "exclusive-scan", Some("foreign-value")),
        ("one-barrier", "scan", Some("data-race")),
        ("blelloch", "exclusive-scan", None),
        ("root", "exclusive-scan", Some("foreign-value")),
        ("swap", "exclusive-scan", Some("dropped-input")),
        ("length", "exclusive-scan", Some("foreign-value")),
    ];
    let job = |(name, op, kind): (&str, &str, Option<&'static str>)| {
        let line = format!("check book/src/examples/scan/{name}.cu --op {op} --device sim");
        (Job::command(line, kind.is_some().into()), kind)
    };
    kernels.map(job).into()
}

/// The verdict tests and the corpus.
pub fn verdicts() -> Vec<Job> {
    let checks = verdicts::checks().map(|(_, line)| format!("check {line} --device sim"));
    let answers = verdicts::answers().map(|(file, exercise)| Task::Answer {
        exercise: exercise.to_owned(),
        text: fs::read_to_string(project_path(file)).unwrap(),
    });
    checks.map(Task::Command).chain(answers).map(|task| Job { task, status: None }).collect()
}

pub fn undefined(kernel: &str, status: i32) -> Job {
    let flags = "--op sum --grid 1 --block 64 --n 1000 --device sim";
    Job::command(format!("check tests/clang/undefined.cu --kernel {kernel} {flags}"), status)
}

pub fn undefined_behaviour() -> Vec<Job> {
    let faulty = [
        "unset_accumulator",
        "unset_past_the_end",
        "unset_without_a_loop",
        "unset_array",
        "unzeroed_shared_total",
        "missing_return",
        "endless_loop",
        "loop_that_never_steps",
        "one_past_the_input",
        "slot_before_the_first",
        "array_of_one_slot",
        "null_pointer",
        "misaligned_vector",
        "underaligned_shared_array",
        "barrier_in_each_branch",
        "plain_shared_total",
        "division_by_zero",
        "shift_by_the_width",
        "failed_assertion",
    ];
    let sound = ["guarded_read_of_a_flag", "restrict_across_a_barrier", "discarded_junk"];
    let faulty = faulty.into_iter().map(|kernel| undefined(kernel, 1));
    faulty.chain(sound.map(|kernel| undefined(kernel, 0))).collect()
}
