//! The reference pages name everything that the binary has.

use std::collections::BTreeSet;

use reduction_lab::reduction::limits;
use reduction_lab::{compiler, input, labs};
use serde_json::Value;

use super::{read, root};
use crate::support::run;

fn page(name: &str) -> String {
    read(&root().join("book/src").join(name))
}

#[test]
fn every_command_has_a_section() {
    let help = run("-h").success();
    let list = help.split("\n\n").find_map(|part| part.strip_prefix("Commands:\n")).unwrap();
    let commands = list.lines().filter_map(|line| line.split_whitespace().next());
    let text = page("commands.md");
    let sections = text.lines().filter_map(|line| line.strip_prefix("## `")?.strip_suffix('`'));
    assert_eq!(
        commands.filter(|&command| command != "help").collect::<BTreeSet<_>>(),
        sections.collect()
    );
}

#[test]
fn every_json_field_is_described() {
    assert_described(&[
        "run variance --buggy --n 16 --repeat 2 --device sim",
        "run reduce --only in-place --n 100 --block 4 --device sim",
        "list",
        "diff dot",
        "explain hang",
        "sweep tree --lengths 3 --blocks 6",
        "exercise list",
    ]);
}

#[test]
#[ignore = "needs nvcc"]
fn every_json_field_of_a_check_is_described() {
    assert_described(&["check book/src/examples/mine.cu --op max --device sim"]);
}

#[test]
#[ignore = "needs nvcc"]
fn every_json_field_of_a_whole_program_is_described() {
    assert_described(&["exec book/src/examples/api-error/buggy.cu --device sim"]);
}

fn assert_described(commands: &[&str]) {
    let mut fields = BTreeSet::new();
    for command in commands {
        collect_fields(&run(&format!("{command} --json")).json(), &mut fields);
    }
    let text = page("json.md");
    fields.retain(|field| !text.contains(&format!("`{field}`")));
    assert!(fields.is_empty(), "json.md lacks {fields:?}");
}

fn collect_fields(json: &Value, fields: &mut BTreeSet<String>) {
    match json {
        Value::Array(items) => items.iter().for_each(|item| collect_fields(item, fields)),
        Value::Object(object) => {
            fields.extend(object.keys().cloned());
            object.values().for_each(|value| collect_fields(value, fields));
        }
        _ => {}
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_whole_programs_limits_are_those_in_the_code() {
    let limits = reduction_lab::tools::exec::Limits::default();
    for row in [
        format!("simulated | {} million |", limits.steps / 1_000_000),
        format!("terminal | {} s |", limits.host_time.as_secs()),
        format!("| Output on each stream | {} MiB |", limits.output_bytes >> 20),
    ] {
        assert!(page("limits.md").contains(&row), "limits.md lacks {row}");
    }
}

#[test]
fn limits_are_those_in_the_code() {
    let text = page("limits.md").replace(',', "");
    let mib = |bytes: u64| format!("{} MiB", bytes >> 20);
    for (what, most) in [
        ("Elements", limits::MAX_LEN.to_string()),
        ("Threads in a block", limits::MAX_BLOCK.to_string()),
        ("Spare blocks", labs::MAX_SPARE_BLOCKS.to_string()),
        ("Bins", limits::MAX_BINS.to_string()),
        ("Dimensions of a point", limits::MAX_DIM.to_string()),
        ("Coordinates of all points", limits::MAX_VALUES.to_string()),
        ("Points × dimensions × components", limits::MAX_WORK.to_string()),
        ("An input file", mib(input::MAX_BYTES)),
        ("Numbers in an input file", input::MAX_NUMBERS.to_string()),
        ("A source file", mib(compiler::MAX_SOURCE_BYTES)),
        ("PTX from one file", mib(compiler::MAX_PTX_BYTES)),
        ("One compilation", format!("{} s", compiler::TIME_LIMIT.as_secs())),
    ] {
        let row = format!("| {what} | {most} |");
        assert!(text.contains(&row), "limits.md lacks {row}");
    }
}
