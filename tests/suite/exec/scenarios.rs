//! Runs each scenario of a file, and holds its findings to the comments in it.

use reduction_lab::base::finding::Severity;
use reduction_lab::reduction::{Along, Op, Policy};
use reduction_lab::tools::exec::{ProgramEnd, RunOptions};

use super::{build, faults, kinds, lines, unit, with_argument};

#[derive(Default)]
struct Scenario {
    name: String,
    /// Such as `error: data-race`, and its line.
    finding: Option<(String, u32)>,
    related: Vec<u32>,
}

fn scenarios(text: &str) -> Vec<Scenario> {
    let mut all = Vec::new();
    let mut open = Scenario::default();
    for (line, number) in text.lines().zip(1..) {
        if let Some(rest) = line.strip_prefix("SCENARIO(") {
            open.name = rest.split(')').next().unwrap().into();
        } else if line == "}" && !open.name.is_empty() {
            all.push(std::mem::take(&mut open));
        }
        match line.split_once("  // ") {
            Some((_, "related")) => open.related.push(number),
            Some((_, finding)) => open.finding = Some((finding.into(), number)),
            None => {}
        }
    }
    assert!(!all.is_empty());
    all
}

fn check(file: &str, op: Option<Op>) {
    let path = format!("scenarios/{file}");
    let executable = build(&path);
    let mut problems = Vec::new();
    for Scenario { name, finding, related } in scenarios(unit(&path).text()) {
        let run = executable.run(&RunOptions { op, ..with_argument(&name) }).unwrap();
        let holds = match (&faults(&run)[..], finding) {
            ([], None) => run.end == ProgramEnd::Exited(0),
            ([found], Some((wanted, line))) => {
                let severity = if found.severity == Severity::Error { "error" } else { "warning" };
                let lines = lines(found, file);
                wanted == format!("{severity}: {}", found.kind)
                    && lines.first() == Some(&line)
                    && related.iter().all(|line| lines.contains(line))
            }
            _ => false,
        };
        if !holds {
            let found = faults(&run).into_iter().map(|found| (&found.message, lines(found, file)));
            problems.push(format!("{name}: {:?}, with {:?}", run.end, found.collect::<Vec<_>>()));
        }
    }
    assert!(problems.is_empty(), "{problems:#?}");
}

#[test]
#[ignore = "needs nvcc"]
fn the_hosts_faults_are_named_at_their_lines() {
    check("host_faults.cu", None);
}

#[test]
#[ignore = "needs nvcc"]
fn correct_programs_are_not_accused() {
    check("correct.cu", None);
}

#[test]
#[ignore = "needs nvcc"]
fn junk_is_an_error_where_it_is_used_and_nowhere_else() {
    check("junk.cu", None);
}

#[test]
#[ignore = "needs nvcc"]
fn only_a_wait_orders_the_host_after_the_device() {
    check("ordering.cu", None);
}

fn check_verdicts(file: &str) {
    let path = format!("scenarios/{file}");
    let executable = build(&path);
    let mut problems = Vec::new();
    for Scenario { name, finding, .. } in scenarios(unit(&path).text()) {
        let (comment, _) = finding.unwrap();
        let (asked, wanted) = comment.split_once(": ").unwrap();
        let (op, flag) = asked.split_once(' ').unwrap_or((asked, ""));
        let along = [Along::Rows, Along::Columns].into_iter().find(|it| it.flag() == Some(flag));
        let options = RunOptions { op: Op::from_name(op), along, ..with_argument(&name) };
        let run = executable.run(&options).unwrap();
        let verdict = match (&run.result, kinds(&run).first()) {
            (_, Some(kind)) if kind.name() == wanted => wanted,
            (_, Some(kind)) if kind.is_about_values() && run.fails(Policy::Lenient) => "wrong",
            (_, Some(kind)) => kind.name(),
            (result, None) => result.into(),
        };
        if verdict != wanted || run.end != ProgramEnd::Exited(0) {
            let messages: Vec<_> = faults(&run).iter().map(|found| &found.message).collect();
            problems.push(format!("{name}: {:.200}, {messages:?}", format!("{:?}", run.result)));
        }
    }
    assert!(problems.is_empty(), "{problems:#?}");
}

#[test]
#[ignore = "needs nvcc"]
fn a_result_is_right_or_wrong_or_cannot_be_told() {
    check_verdicts("verdicts.cu");
}

#[test]
#[ignore = "needs nvcc"]
fn so_is_that_of_thrust_or_cub() {
    check_verdicts("library_verdicts.cu");
}

#[test]
#[ignore = "needs nvcc"]
fn inputs_are_followed_to_the_fetch() {
    check("results.cu", Some(Op::Sum));
}

#[test]
#[ignore = "needs nvcc"]
fn thrust_and_cub_run_clean() {
    check("libraries.cu", None);
}

#[test]
#[ignore = "needs nvcc"]
fn a_launch_is_simulated_again_only_if_its_memory_differs() {
    let executable = build("scenarios/repeats.cu");
    for (name, repeats) in [
        ("same_output_each_time", 99),
        ("total_zeroed_each_time", 99),
        ("uploaded_each_time_and_changed_in_place", 196),
        ("total_allocated_each_time", 99),
        ("everything_allocated_each_time", 98),
        ("address_stored_each_time", 0),
        ("address_compared_each_time", 0),
        ("total_never_zeroed", 0),
        ("one_input_changed_each_time", 0),
    ] {
        let run = executable.run(&with_argument(name)).unwrap();
        assert_eq!((run.repeats, &run.end), (repeats, &ProgramEnd::Exited(0)), "{name}");
        assert_eq!(run.records.len() + run.repeats, run.launches.len(), "{name}");
        assert_eq!(faults(&run).first(), None, "{name}");
    }
}
