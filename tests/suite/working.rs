//! The working, on the files in `tests/working/`. Each kernel is right but for one bug of logic.

use reduction_lab::base::value::Value;
use reduction_lab::engine::observers::Instrument;
use reduction_lab::engine::observers::journal::{MAX_RECORDS, Making};
use reduction_lab::engine::observers::trace::TraceTarget;
use reduction_lab::engine::ptx::op::Code;
use reduction_lab::labs::{Flags, LABS, LabProgram, Problem, Settings, Variant};
use serde_json::Value as Json;

use crate::recorded;
use crate::support::{Output, command, lab, project_path, run, snapshot};

/// A file and its flags, the wrong text and the right, and what the working must say.
type Planted = (&'static str, [&'static str; 2], &'static [&'static str]);

const KERNELS: [Planted; 9] = [
    (
        "merged-softmax.cu --op softmax --block 32",
        ["other_sum * expf(top - next)", "other_sum * expf(other_top - next)"],
        &["float other = other_sum", "exp(0.5 - 0.5) = 1", "reads lane 1 = -0.75"],
    ),
    (
        "block-softmax.cu --op softmax --block 64",
        ["    if (t < 32)\n", ""],
        &["0.0004307 + lane 1 = 0.0004307 + 0 = 0.0004307 thread 32, from column 32"],
    ),
    (
        "argmax.cu --op argmax --block 32 --grid 1",
        ["places[t] = t + gap", "places[t] = places[t + gap]"],
        &["places[t] = t + gap; | places[0] = 1", "compares"],
    ),
    (
        "dot.cu --op dot",
        ["__shfl_up_sync", "__shfl_xor_sync"],
        &["116.9 + lane 0 = 116.9 + 116.9 = 233.8 thread 0, from a[0], b[0]"],
    ),
    ("histogram.cu --op histogram", ["value % (bins - 1)", "value"], &["99 % 99 = 0"]),
    (
        "layernorm.cu --op layernorm",
        ["1 / (variance", "rsqrtf(variance"],
        &["| in: 0.5, -0.75", "1 / (0.3906 + 1e-5) = 2.56 thread 0, from columns 0, 1"],
    ),
    (
        "minimum.cu --op min --block 64",
        ["slots[1] > slots[0]", "slots[1] < slots[0]"],
        &["if (slots[1] > slots[0]) | compares slots[1] with slots[0]: 2147483647 with 549"],
    ),
    (
        "column-sums.cu --op sum --columns",
        ["c * rows + r", "r * columns + c"],
        &[
            "| in: 8.5, 0.5; 14.25, 4.75",
            "int at = c * rows + r;",
            "8.5 + in[1] = 8.5 + 0.5 = 9 thread 0, from columns 0, 1 of row 0",
        ],
    ),
    (
        "variance.cu --op variance --grid 1 --block 1",
        ["after = in[i] - mean", "after = before - before / (i + 1)"],
        &["0 + 8.5 × 8.5 = 72.25", "double after = in[i] - mean; (no step here)"],
    ),
];

const PROGRAM: &str = "tests/working/long-scan.cu --op scan";

/// The working in a report, with no regard to its alignment.
#[track_caller]
fn working(report: &str) -> String {
    let (_, rest) = report.split_once("from the last step back:\n").expect(report);
    let rows = rest.lines().take_while(|line| !line.is_empty());
    rows.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_says(report: &str, phrases: &[&str]) {
    let working = working(report);
    for phrase in phrases {
        assert!(working.contains(phrase), "`{phrase}` is not in\n{report}");
    }
}

#[test]
fn a_report_shows_the_step_that_goes_wrong() {
    for (line, _, phrases) in KERNELS {
        let output = recorded::run(&format!("check tests/working/{line} --device sim"));
        assert_eq!(output.status, 1, "{output:?}");
        assert_says(&output.stdout, phrases);
        snapshot("working", line.split('.').next().unwrap(), &output.stdout);
    }
}

#[test]
#[ignore = "needs nvcc"]
fn each_kernel_is_right_but_for_its_bug() {
    let folder = tempfile::tempdir().unwrap();
    for (line, [wrong, right], _) in KERNELS {
        let (file, _) = line.split_once(' ').unwrap();
        let text = std::fs::read_to_string(project_path("tests/working").join(file)).unwrap();
        assert_eq!(text.matches(wrong).count(), 1, "{file}");
        std::fs::write(folder.path().join(file), text.replace(wrong, right)).unwrap();
        let mut check = command();
        check.current_dir(&folder).args(["check", "--device", "sim"]).args(line.split(' '));
        assert!(!Output::of(&mut check).success().contains("last step back"), "{file}");
    }
}

#[test]
#[ignore = "needs clang"]
fn clangs_library_functions_are_known_too() {
    let line = "check tests/working/merged-softmax.cu --op softmax --block 32 --device sim";
    let output = Output::of(command().env("LAB_COMPILER", "clang").args(line.split(' ')));
    assert_says(&output.stdout, &["out[0] = exp(in[0] - 0.5) / 2", "reads lane 1 = -0.75"]);
}

#[test]
fn a_fault_of_memory_or_order_has_no_working() {
    let flags = "--kernel reductionSum --op sum --n 24 --block 12 --device sim";
    let lost = run(&format!("check kernels/ptx/buggy/tree.ptx {flags}")).stdout;
    assert!(lost.contains("dropped-input") && lost.contains("last step back"), "{lost}");
    let raced =
        recorded::run("check kernels/cases/plain-add-to-total/buggy.cu --op sum --device sim")
            .stdout;
    assert!(raced.contains("data-race") && !raced.contains("last step back"), "{raced}");
}

#[test]
fn bits_and_signs_are_shown_as_the_instruction_takes_them() {
    let report = recorded::run(
        "check kernels/cases/atomic-max-on-float-bits/buggy.cu --op max --device sim",
    );
    assert_says(&report.stdout, &["max(4286578688, bits(548.5)) = 4286578688"]);
}

#[test]
fn json_has_each_step() {
    let report =
        recorded::run("check tests/working/histogram.cu --op histogram --device sim --json");
    let working = &report.json()["runs"][0]["working"];
    assert_eq!(working["of"], "bin 0");
    let lines = working["lines"].as_array().unwrap();
    let line = lines.iter().find(|line| line["line"] == 12).unwrap();
    assert_eq!(line["steps"][0]["equation"], "99 % 99 = 0");
    assert_eq!(line["steps"][0]["from"], "in[0]");
}

#[test]
fn trace_lists_every_step_of_a_right_value() {
    let text = run("trace tree --fixed --values 1,2,3,4,5,6,7,8 --block 4 --output 0").success();
    assert!(text.contains("The result, 36, is right.") && !text.contains(" steps)"), "{text}");
    assert_says(&text, &["= 36 thread 0, from in[0 to 7]", "in[7]"]);
    snapshot("working", "whole-tree", &text);
}

#[test]
fn an_output_is_named_by_number_by_row_or_by_element() {
    let trace = |output: &str| {
        run(&format!("trace softmax --fixed --n 3 --batch 2 --block 32 --output {output}"))
    };
    let by_row = trace("1,2").success();
    assert!(by_row.contains("How row 1, column 2 was made"), "{by_row}");
    assert_says(&by_row, &["from columns 0 to 2 of row 1"]);
    assert_eq!(trace("5").success(), by_row);
    assert_eq!(working(&trace("out[5]").success()), working(&by_row));

    assert!(trace("6").failure(2).contains("there is no output 6: the result has 6 values"));
    assert!(trace("0,3").failure(2).contains("there is no column 3"));
    assert!(trace("nothing[0]").failure(2).contains("they store to"));
    assert!(trace("first").failure(2).contains("give a number from 0"));
}

#[test]
fn a_bin_is_made_of_its_own_slots_and_no_other() {
    // Bin 0 is empty, so slots of any other layout could add up to it as well.
    let flags = "--op histogram --bins 3 --values 2,2,2,2 --grid 2 --block 2 --output 0";
    for (define, second) in [("", "counts[3]"), ("-D BIN_MAJOR", "counts[1]")] {
        let line = format!("trace tests/verdicts/block-histograms.cu {define} {flags}");
        let text = recorded::run(&line).success();
        assert_says(&text, &[&format!("combines 2 values: counts[0] = 0, {second} = 0")]);
    }
    // This host reads 512 bins, and drops the empty ones at the end.
    let text = run("trace bincount --tuned --values 0,1,1,2 --output 1").success();
    assert!(!text.contains("The host combines") && text.contains("out[1] = "), "{text}");
}

#[test]
fn a_wrong_histogram_is_explained_in_its_own_layout() {
    let flags = "--op histogram --bins 3 --values 0,2,0,0 --grid 2 --block 2 -D STRIDE=1";
    for (define, second) in [("", "counts[3]"), ("-D BIN_MAJOR", "counts[1]")] {
        let line =
            format!("check tests/verdicts/block-histograms.cu {define} {flags} --device sim");
        assert_says(&recorded::run(&line).stdout, &[&format!("counts[0] = 3, {second} = 2")]);
    }
}

#[test]
#[ignore = "needs nvcc"]
#[cfg(target_os = "linux")]
fn a_programs_working_follows_the_way_that_its_result_lies() {
    for (command, flags, of, phrase) in [
        ("exec", "scan --rows -- pitched", "row 2, column 2", "from columns 0 to 2 of row 2"),
        ("trace", "scan --rows --output 2,0 -- padded", "row 2, column 0", "out[16] = "),
        ("exec", "histogram --rows -- by-row", "row 1, column 1", "counts[5] = "),
        ("exec", "histogram -- by-block", "bin 1", "counts[1] = 4, counts[5] = 3"),
        ("exec", "histogram -- bin-major", "bin 1", "counts[2] = 4, counts[3] = 3"),
    ] {
        let device = if command == "exec" { "--device sim" } else { "" };
        let text = run(&format!("{command} tests/working/row-programs.cu {device} --op {flags}"));
        assert!(text.stdout.contains(&format!("How {of} was made")), "{flags}: {text:?}");
        assert_says(&text.stdout, &[phrase]);
    }
}

#[test]
fn a_replay_keeps_to_the_schedule() {
    let mut results = Vec::new();
    for schedule in 1..=6 {
        let flags = format!("variance --only count-slot --n 256 --block 128 --schedule {schedule}");
        let result =
            run(&format!("run {flags} --device sim --json")).json()["runs"][0]["result"].as_f64();
        let text = run(&format!("trace {flags} --output 0")).success();
        let last_step =
            text.lines().find(|line| line.contains("|   partial variances[0] = ")).expect(&text);
        let value = last_step.split("   thread").next().unwrap().rsplit("= ").next().unwrap();
        let error = value.trim().parse::<f64>().unwrap() / result.unwrap() - 1.0;
        assert!(error.abs() < 1e-3, "{result:?} against {last_step}");
        results.push(result);
    }
    assert!(results.iter().any(|&result| result != results[0]), "no schedule changes the result");
}

#[test]
fn every_sum_and_product_in_a_journal_holds() {
    for lab in LABS {
        let settings = Settings::from(Flags::default().n(70).block(32));
        let problem = Problem::new(lab, &settings).unwrap();
        let traced = Some(Instrument::Trace(TraceTarget::default()));
        let run = LabProgram::new(lab, Variant::Fixed).simulate(&problem, None, traced).unwrap();
        let blocks = (0..run.launches.len() as u32).flat_map(|launch| [(launch, 0), (launch, 1)]);
        let journal = run.tape.unwrap().journal(&blocks.collect::<Vec<_>>(), MAX_RECORDS).unwrap();
        let mut checked = 0;
        for record in &journal.records {
            let Making::Computed(code @ (Code::Add | Code::Mul), [a, b, _]) = record.making else {
                continue;
            };
            let [a, b] = [a, b].map(|operand| journal[operand].bits);
            if record.ty.is_float() {
                let [a, b, got] = [a, b, record.bits]
                    .map(|bits| Value::from_bits(record.ty.element(), bits).to_f64());
                let (exact, scale) = if code == Code::Add {
                    (a + b, a.abs() + b.abs())
                } else {
                    (a * b, (a * b).abs())
                };
                assert!(
                    !exact.is_finite() || (got - exact).abs() <= 1e-6 * scale + 1e-37,
                    "{record:?}"
                );
            } else {
                let exact = if code == Code::Add { a.wrapping_add(b) } else { a.wrapping_mul(b) };
                assert_eq!(exact & record.ty.mask(), record.bits, "{}: {record:?}", lab.name);
            }
            checked += 1;
        }
        assert!(checked > 100, "{}: {checked}", lab.name);
    }
}

#[test]
fn a_run_too_long_to_record_is_refused() {
    let why = run("trace dot --fixed --n 5e6 --output 0").failure(2);
    assert!(why.contains("too long to record every value"), "{why}");
}

#[test]
#[ignore = "needs nvcc"]
#[cfg(target_os = "linux")]
fn a_program_runs_once_and_its_working_crosses_launches_and_copies() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("runs");
    let flags = PROGRAM.split(' ').chain(["--device", "sim", "--", log.to_str().unwrap()]);
    let output = lab(&["exec"].into_iter().chain(flags).collect::<Vec<_>>());
    assert_eq!(output.status, 1);
    assert_says(
        &output.stdout,
        &[
            "out[8] + totals[2] = 9 + 26 = 35",
            "`make_offsets`",
            "totals[2] = 26 thread 0 of block 0, from in[4 to 7]",
            "scratch[8]",
            "before = own;",
        ],
    );
    assert_eq!(std::fs::read_to_string(log).unwrap(), "run\n");
    snapshot("working", "long-scan", &output.stdout);
}

#[test]
#[ignore = "needs nvcc"]
#[cfg(target_os = "linux")]
fn trace_draws_a_programs_launches() {
    let third = run(&format!("trace {PROGRAM} --launch 2 --block-index 3")).success();
    assert!(third.contains("`add_offsets`: launch 2 of 0–2, block 3 of 0–3"), "{third}");
    let across = run(&format!("trace {PROGRAM} --output 13")).success();
    assert!(across.contains("launch 0  launch 1  launch 2"), "{across}");
    snapshot("working", "across-launches", &across);
    let walk = walk(&run(&format!("trace {PROGRAM} --html -")).success());
    assert!(walk["blocks"].to_string().contains("(make_offsets)"), "{}", walk["blocks"]);
    assert_eq!(walk["stops"][0][0], "output 8");
    let why = run(&format!("trace {PROGRAM} --launch 3")).failure(2);
    assert!(why.contains("this run simulates 3"), "{why}");
    let kernel = run("trace tests/working/long-scan.cu --kernel add_offsets").success();
    assert!(!kernel.contains("the whole program"), "{kernel}");
}

/// The steps by line in a page.
fn walk(page: &str) -> Json {
    let (_, data) = page.split_once("<script type=\"application/json\">").unwrap();
    serde_json::from_str(data.split_once("</script>").unwrap().0).unwrap()
}

#[test]
fn each_value_in_a_stepper_links_to_an_earlier_step() {
    let walk = walk(&run("trace tree --fixed --n 100 --block 40 --html -").success());
    let mut links = 0;
    for (now, step) in walk["steps"].as_array().unwrap().iter().enumerate() {
        let equations =
            step["rows"].as_array().unwrap().iter().flat_map(|row| row[2].as_array().unwrap());
        for link in equations.flat_map(|it| it.as_array().unwrap()).filter(|it| it.is_array()) {
            assert!(link[1].as_u64().unwrap() <= now as u64, "{step}");
            links += 1;
        }
    }
    assert!(links > 40, "{links}");
}

#[test]
fn a_race_between_blocks_has_a_stop_in_each() {
    let page = recorded::run("trace kernels/cases/plain-add-to-total/buggy.cu --op sum --html -")
        .success();
    let walk = walk(&page);
    let block = |stop: &Json| walk["steps"][stop[1].as_u64().unwrap() as usize]["block"].as_u64();
    let mut blocks: Vec<_> = walk["stops"].as_array().unwrap().iter().filter_map(block).collect();
    blocks.sort_unstable();
    assert_eq!(blocks, [0, 1], "{}", walk["stops"]);
}

#[test]
fn a_picture_for_a_prediction_gives_nothing_away() {
    let flags = "trace tree --n 12 --block 6 --data ones";
    for output in ["", "--svg -", "--html -"] {
        let [told, withheld] =
            ["", "--no-verdict"].map(|flag| run(&format!("{flags} {output} {flag}")).success());
        for giveaway in ["✗", "is wrong", "dropped-input"] {
            assert!(
                told.contains(giveaway) && !withheld.contains(giveaway),
                "{giveaway} in {output}"
            );
        }
    }
}

#[test]
fn a_kernel_that_passes_is_traced_on_a_small_case() {
    let text = recorded::run("trace kernels/cases/plain-add-to-total/fixed.cu --op sum").success();
    assert!(text.contains("in 1 block") && text.contains("is right"), "{text}");
    let elements =
        text.split(" · ").nth(1).and_then(|case| case.split(' ').next()?.parse::<u32>().ok());
    assert!(elements.is_some_and(|count| (8..=32).contains(&count)), "{text}");

    let flags = "kernels/cases/plain-add-to-total/fixed.cu --op sum --data ones --schedule 2";
    let text = recorded::run(&format!("trace {flags}")).success();
    assert!(text.contains("in 1 block, all ones, on schedule 2"), "{text}");
}
