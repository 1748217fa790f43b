//! The report that follows the program's own output, and its JSON.

use serde_json::{Value as Json, json};

use super::{GpuRun, Halt, Printed, ProgramEnd, ProgramLaunch, ProgramRun, ResultCheck};
use crate::base::finding::{Kind, Severity};
use crate::base::words::{counted, counted_as, listed, plain, quoted_list};
use crate::reduction::{Hardware, Op, Policy};
use crate::tools::trace;
use crate::view::style::{BAD, BOLD, DIM, GOOD, WARN, WIDTH, columns, paint, wrapped};
use crate::view::working::Working;
use crate::view::{finding, profile};

/// The most lines of each side that are shown where a GPU printed something else.
const MAX_COMPARED_LINES: usize = 40;

pub struct ExecPage<'a> {
    pub files: &'a [String],
    pub missing_headers: &'a [String],
    pub policy: Policy<'a>,
    pub op: Option<Op>,
    pub schedule: Option<u64>,
    pub run: &'a ProgramRun,
    pub hardware: &'a Hardware,
    /// `None` if there is no GPU, or the program was kept from it.
    pub on_gpu: Option<&'a GpuRun>,
}

fn sentence(text: &str) -> String {
    wrapped(text, "", "")
}

fn remark(text: &str) -> String {
    let lines = wrapped(&plain(text), "  ", "  ");
    lines.lines().map(|line| paint(DIM, line) + "\n").collect()
}

impl ExecPage<'_> {
    pub fn failed(&self) -> bool {
        self.run.fails(self.policy)
    }

    pub fn text(&self) -> String {
        let findings = finding::render_all(&self.run.findings, &self.run.sources);
        let mut parts = vec![
            self.heading(),
            self.comparison(),
            findings,
            match self.working() {
                Ok(working) => working.map(|working| working.text()).unwrap_or_default(),
                Err(why) => remark(&format!("There is no working: {why}.")),
            },
            profile::text(&self.run.records, &self.run.sources),
            self.conclusion(),
        ];
        parts.retain(|part| !part.is_empty());
        parts.join("\n")
    }

    fn working(&self) -> anyhow::Result<Option<Working>> {
        match self.run.result {
            ResultCheck::Wrong => trace::working_of_program(&self.run.to_run("")),
            _ => Ok(None),
        }
    }

    fn heading(&self) -> String {
        let run = self.run;
        let files = paint(BOLD, plain(&listed(self.files)));
        let launches = counted_as(run.launch_count as u64, "launch", "launches");
        let mut text = format!("{files} · {launches} on the simulator · {}\n", run.end);
        if !self.missing_headers.is_empty() {
            text += &remark(&format!(
                "It was built without {}, which is not here.",
                quoted_list(self.missing_headers)
            ));
        }
        if run.repeats > 0 {
            let repeats = counted_as(run.repeats as u64, "launch", "launches");
            text += &remark(&format!(
                "{repeats} repeated an earlier one exactly, and took its results."
            ));
        }
        if run.has_timed {
            text += &remark(
                "Its event times are no GPU's: each warp instruction counts as a microsecond.",
            );
        }
        if run.is_unwaited {
            text += &remark(
                "It ended without waiting for its last work, which was checked all the same.",
            );
        }
        match (self.hardware, self.on_gpu) {
            (Hardware::Used(_), None) => {
                text + &remark("It was not run on the GPU, since it may never end.")
            }
            _ => text,
        }
    }

    /// The GPU's output beside the simulator's.
    fn comparison(&self) -> String {
        let (Hardware::Used(card), Some(gpu)) = (self.hardware, self.on_gpu) else {
            return String::new();
        };
        let title = format!("On the GPU ({card}), the program {}", gpu.end);
        let [ours, theirs] = [&self.run.printed, &gpu.printed].map(lines);
        let rows: Vec<[&str; 2]> = (0..ours.len().max(theirs.len()))
            .map(|index| [&ours, &theirs].map(|lines| lines.get(index).map_or("", String::as_str)))
            .collect();
        let differs = |[ours, theirs]: &[&str; 2]| ours != theirs;
        let differing = rows.iter().filter(|row| differs(row)).count();
        if differing == 0 {
            return sentence(&format!("{title}, and printed the same."));
        }
        let is_short = rows.len() <= MAX_COMPARED_LINES;
        let shown = rows.iter().filter(|row| is_short || differs(row)).take(MAX_COMPARED_LINES);
        let painted = |row: &[&str; 2]| {
            row.map(|line| if differs(row) { paint(WARN, line) } else { line.into() }).to_vec()
        };
        let header = ["simulator", "GPU"].map(|name| paint(BOLD, name));
        let mut table =
            columns(&[vec![header.to_vec()], shown.clone().map(painted).collect()].concat());
        if table.lines().any(|line| textwrap::core::display_width(line) > WIDTH) {
            let pair =
                |row: &[&str; 2]| [0, 1].map(|side| vec![header[side].clone(), row[side].into()]);
            table = columns(&shown.filter(|row| differs(row)).flat_map(pair).collect::<Vec<_>>());
        }
        let count = format!("{differing} of {}", counted(rows.len(), "line"));
        sentence(&format!("{title}. Its output differs in {count}:")) + &table
    }

    fn conclusion(&self) -> String {
        let run = self.run;
        let count =
            |severity| run.findings.iter().filter(|finding| finding.severity == severity).count();
        let [errors, warnings] = [Severity::Error, Severity::Warning].map(count);
        let mut faults: Vec<String> = [(errors, "error"), (warnings, "warning")]
            .into_iter()
            .filter(|&(count, _)| count > 0)
            .map(|(count, noun)| counted(count, noun))
            .collect();
        if run.end.is_failure() {
            faults.push(format!("the program {}", run.end));
        }
        let faults = listed(&faults);
        let verdict = match &run.end {
            ProgramEnd::Stopped(halt) if errors > 0 => {
                format!("{} {faults} so far. {}", paint(BAD, "Failed:"), self.why_stopped(halt))
            }
            ProgramEnd::Stopped(halt) => {
                format!(
                    "{} no error so far. {}",
                    paint(WARN, "Cannot tell:"),
                    self.why_stopped(halt)
                )
            }
            _ if errors > 0 => format!("{} {faults}.", paint(BAD, "Failed:")),
            _ if run.end.is_failure() => {
                format!("{} {faults}, though no checker found an error.", paint(BAD, "Failed:"))
            }
            _ if self.failed() => {
                format!("{} {faults}, which --strict does not allow.", paint(BAD, "Failed:"))
            }
            _ if let ResultCheck::CannotTell { why, .. } = &run.result => {
                let found = if warnings > 0 { &faults } else { "no error" };
                let verdict = format!("{found}, but the result could not be checked, since {why}.");
                format!("{} {}", paint(WARN, "Cannot tell:"), plain(&verdict))
            }
            _ if warnings > 0 => {
                format!("{} {}", paint(WARN, format!("Passed with {faults}:")), self.scope())
            }
            _ => format!("{} {}", paint(GOOD, "Passed:"), self.scope()),
        };
        match &run.unchecked[..] {
            [] => sentence(&verdict),
            all => {
                sentence(&format!("{verdict} A limit also left unchecked {}.", all.join("; and ")))
            }
        }
    }

    fn why_stopped(&self, halt: &Halt) -> String {
        let place = match &self.run.stopped_at[..] {
            [] => String::new(),
            [only] => format!(" at {only}"),
            [kernel, launch, ..] => format!(" at {kernel}, launched from {launch}"),
        };
        let flag = match halt {
            Halt::Budget(_) | Halt::Stalled(_) => " To let it run on, raise --budget.",
            Halt::TimeLimit(_) | Halt::CopyTimeLimit(_) => " To let it run on, raise --time-limit.",
            _ => "",
        };
        plain(&format!("The program was stopped{place}, since {halt}.{flag}"))
    }

    /// What a pass rests on, and what it does not cover.
    fn scope(&self) -> String {
        let run = self.run;
        let is_refusal =
            |kind| matches!(kind, Kind::ApiError | Kind::LaunchError | Kind::UseAfterFree);
        let checked = if run.findings.iter().any(|finding| is_refusal(finding.kind)) {
            "CUDA refused some calls, which the program saw"
        } else if run.launch_count == 0 {
            "no error in its CUDA calls, but it launched no kernel"
        } else {
            "no error in its calls, memory, races or barriers"
        };
        let is_order_open = self.schedule.is_none()
            && run.launches.iter().any(|launch| {
                launch.kernel.program().is_ok_and(|program| program.facts.depends_on_schedule)
            });
        let rest = if is_order_open {
            "other inputs, or other orders of threads (try --schedule 3)"
        } else {
            "other inputs"
        };
        let ResultCheck::Right { subject, answer } = &run.result else {
            return format!(
                "{checked}. Not checked: the result (for a reduction, give --op), and {rest}."
            );
        };
        let value = answer.scalar().map(|value| format!(", {value}, or the parts of it"));
        plain(&format!(
            "{checked}. The host fetched the {subject}{}. Not checked: what the host then does \
                with it, and {rest}.",
            value.unwrap_or_default()
        ))
    }

    pub fn json(&self) -> Json {
        let run = self.run;
        let reference = if let ResultCheck::Right { answer, .. } = &run.result {
            answer.scalar()
        } else {
            None
        };
        let mut simulated = run_json("sim", &run.end, &run.printed);
        simulated["correct"] = json!(!run.is_undecided() && !self.failed());
        simulated["result_check"] = json!(<&str>::from(&run.result));
        simulated["unchecked"] = json!(run.unchecked);
        simulated["reference"] = json!(reference);
        simulated["schedule"] = json!(self.schedule);
        simulated["findings"] = json!(run.findings);
        if let Ok(Some(working)) = self.working() {
            simulated["working"] = json!(working);
        }
        simulated["launches"] =
            run.launches.iter().map(|launch| launch_json(launch, run)).collect();
        simulated["repeats"] = json!(run.repeats);
        simulated["instructions"] = json!(run.steps);
        let on_gpu = self.on_gpu.map(|gpu| run_json("gpu", &gpu.end, &gpu.printed));
        json!({
            "files": self.files,
            "op": self.op.map(Op::name),
            "gpu": self.hardware.json(),
            "runs": std::iter::once(simulated).chain(on_gpu).collect::<Vec<_>>(),
        })
    }
}

fn lines(printed: &Printed) -> Vec<String> {
    let streams = [&printed.stdout, &printed.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    streams.iter().flat_map(|text| text.lines().map(plain)).collect()
}

fn run_json(device: &str, end: &ProgramEnd, printed: &Printed) -> Json {
    let halt = if let ProgramEnd::Stopped(halt) = end { Some(halt) } else { None };
    json!({
        "device": device,
        "stdout": String::from_utf8_lossy(&printed.stdout),
        "stderr": String::from_utf8_lossy(&printed.stderr),
        "status": end.status(),
        "stopped": halt.map(<&str>::from),
        "error": halt.map(Halt::to_string),
        "correct": *end == ProgramEnd::Exited(0),
        "findings": [],
    })
}

fn launch_json(launch: &ProgramLaunch, run: &ProgramRun) -> Json {
    let mut entry = json!({
        "kernel": launch.kernel.entry().name,
        "grid": launch.grid,
        "block": launch.block,
        "shared": launch.shared_bytes,
        "file": launch.span.as_ref().map(|span| &span.file),
        "line": launch.span.as_ref().map(|span| span.line),
    });
    if let Some(record) = launch.record {
        profile::add_json(&run.records[record], &mut entry);
    }
    entry
}
