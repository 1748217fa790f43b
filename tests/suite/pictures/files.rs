//! Pictures never replace what cannot be drawn again.

use std::fs;
use std::path::Path;

use crate::support::{Output, command};

const COMMANDS: [&str; 3] = [
    "sweep tree --n 64 --block 8 --svg",
    "trace tree --n 16 --block 8 --svg",
    "trace tree --n 16 --block 8 --html",
];

fn draw(folder: &Path, line: &str) -> Output {
    Output::of(command().current_dir(folder).args(line.split(' ')))
}

#[test]
fn a_users_file_is_replaced_only_by_force() {
    for line in COMMANDS {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("mine.cu");
        fs::write(&file, "a week of work").unwrap();
        let error = draw(folder.path(), &format!("{line} mine.cu")).failure(2);
        assert!(error.contains("mine.cu exists") && error.contains("--force"), "{error}");
        assert_eq!(fs::read_to_string(&file).unwrap(), "a week of work");

        draw(folder.path(), &format!("{line} mine.cu --force")).success();
        assert!(fs::read_to_string(&file).unwrap().contains("<svg"));
    }
}

#[test]
fn a_picture_is_redrawn_until_somebody_edits_it() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("out");
    for line in COMMANDS {
        draw(folder.path(), &format!("{line} out")).success();
        assert_eq!(
            fs::read_to_string(&file).unwrap(),
            draw(folder.path(), &format!("{line} -")).success()
        );
    }
    let edited = fs::read_to_string(&file).unwrap().replace("barrier 1", "my own label");
    fs::write(&file, &edited).unwrap();
    draw(folder.path(), &format!("{} out", COMMANDS[2])).failure(2);
    assert_eq!(fs::read_to_string(&file).unwrap(), edited);
}

#[test]
fn a_destination_that_cannot_work_is_named() {
    let folder = tempfile::tempdir().unwrap();
    for (line, cause) in [
        ("trace tree --svg a --html ./a", "cannot both go to"),
        ("trace tree --svg missing/a.svg", "cannot write missing/a.svg"),
        ("sweep tree --json --svg -", "cannot share standard output"),
    ] {
        let error = draw(folder.path(), line).failure(2);
        assert!(error.contains(cause), "{line}: {error}");
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}
