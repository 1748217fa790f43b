//! Small files in `tests/verdicts/` and the verdict that each should get. The verdicts are
//! model-labelled: a language model chose them by reading the code, so one may be wrong.
//!
//! A row is `name: "FILE FLAGS" => Verdict;`, for `lab check`. A row of the form
//! `"FILE as EXERCISE"` hands the file in as the answer to that exercise.

/// Makes a test of each row, and lists the rows.
macro_rules! verdicts {
    ($($(#[$why:meta])* $name:ident: $line:literal => $want:expr;)*) => {
        pub const ROWS: &[(&str, &str)] = &[$((stringify!($name), $line)),*];
        $(
            $(#[$why])*
            #[test]
            fn $name() {
                use $crate::verdicts::Want::*;
                $crate::verdicts::hold($line, $want);
            }
        )*
    };
}

mod arrays;
mod compilers;
mod guesses;
mod memory;
mod ordering;
mod places;
mod respelling;
mod values;

use serde_json::Value as Json;

use crate::check::corpus;
use crate::recorded;
use crate::support::{Output, command, lab, project_path};

/// Where kinds of finding are listed, one of them must be drawn.
#[derive(Clone, Copy, Debug)]
enum Want {
    /// Status 0, with no warning.
    Clean,
    /// Status 0, with a warning.
    Warned(&'static [&'static str]),
    /// Status 1.
    Failed(&'static [&'static str]),
    /// Status 2, with this text in the question.
    Asked(&'static str),
    /// Status 3, with this text in the reason.
    CannotTell(&'static str),
    /// Any verdict but a failure, with this text on the page.
    NotAccused(&'static str),
}

fn rows() -> impl Iterator<Item = (&'static str, &'static str)> {
    let tables =
        [arrays::ROWS, compilers::ROWS, guesses::ROWS, memory::ROWS, ordering::ROWS, values::ROWS];
    tables.into_iter().flatten().copied()
}

/// The name, and the CUDA file with its flags, of each row and of each file in the corpus.
pub fn checks() -> impl Iterator<Item = (&'static str, String)> {
    let rows = rows().filter(|(_, line)| !line.contains(" as ") && line.contains(".cu"));
    let rows = rows.map(|(name, line)| (name, format!("tests/verdicts/{line}")));
    let corpus = (corpus::FILES.iter())
        .map(|&name| (name, format!("tests/kernels/{name}.cu {}", corpus::flags(name))));
    rows.chain(corpus)
}

/// The file and the exercise of each row that hands one in.
pub fn answers() -> impl Iterator<Item = (String, &'static str)> {
    let rows = rows().filter_map(|(_, line)| line.split_once(" as "));
    rows.map(|(file, exercise)| (format!("tests/verdicts/{file}"), exercise))
}

#[track_caller]
fn hold(line: &str, want: Want) {
    let check = format!("check tests/verdicts/{line} --device sim");
    let output = match (line.split_once(" as "), want) {
        (Some((file, exercise)), _) => hand_in(file, exercise),
        (None, Want::NotAccused(_)) => recorded::run(&check),
        (None, _) => recorded::run(&format!("{check} --json")),
    };
    let said = format!("{}{}", output.stdout, output.stderr);
    let statuses: &[i32] = match want {
        Want::Clean | Want::Warned(_) => &[0],
        Want::Failed(_) => &[1],
        Want::Asked(_) => &[2],
        Want::CannotTell(_) => &[3],
        Want::NotAccused(_) => &[0, 2, 3],
    };
    assert!(statuses.contains(&output.status), "status {}, not {want:?}: {said}", output.status);
    match want {
        Want::Clean => assert_eq!(faults(&output.json()), [] as [&str; 0], "{said}"),
        Want::Warned(kinds) | Want::Failed(kinds) => {
            assert!(faults(&output.json()).iter().any(|kind| kinds.contains(kind)), "{said}");
        }
        Want::Asked(text) | Want::CannotTell(text) | Want::NotAccused(text) => {
            assert!(said.contains(text), "{said}")
        }
    }
}

fn hand_in(file: &str, exercise: &str) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let workspace = folder.path().to_str().unwrap();
    lab(&["exercise", "init", workspace]).success();
    let answer = project_path("tests/verdicts").join(file);
    std::fs::copy(answer, folder.path().join(format!("{exercise}.cu"))).unwrap();
    recorded::output(command().args(["exercise", "check", exercise, "--dir", workspace, "--json"]))
}

/// The kind of each error and warning, wherever in a report it stands.
pub fn faults(report: &Json) -> Vec<&str> {
    match report {
        Json::Object(fields) if fields.contains_key("severity") && report["severity"] != "note" => {
            report["kind"].as_str().into_iter().collect()
        }
        Json::Object(fields) => fields.values().flat_map(faults).collect(),
        Json::Array(items) => items.iter().flat_map(faults).collect(),
        _ => Vec::new(),
    }
}
