//! What follows the kernels' verdicts: the count, and all that was not checked.

use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::examination::{Examination, SkipReason, Skipped};
use super::page::{CheckCommand, KernelPage};
use super::report::KernelReport;
use super::report::LaunchStatus::{Replaced, TooLarge, Unread};
use super::subject::Subject;
use crate::base::setting::IN_A_TERMINAL;
use crate::base::words::{counted, listed, plain, quoted_list};
use crate::compiler::Arch;
use crate::reduction::Hardware;
use crate::view::command::Replay;
use crate::view::style::{COMMAND, DIM, WARN, paint, wrapped};

/// More names than this are counted, so that the last line stays one line.
const MAX_NAMES: usize = 3;

/// What is kept of each kernel's page.
#[derive(Default)]
pub struct Verdicts {
    runs: Vec<Json>,
    kernels: Vec<Json>,
    pub failed: usize,
}

impl Verdicts {
    pub fn add(&mut self, page: &KernelPage) {
        self.runs.extend(page.runs_json());
        self.kernels.push(page.kernel_json());
        self.failed += usize::from(!page.passed());
    }
}

pub struct CheckSummary<'a> {
    pub command: &'a CheckCommand<'a>,
    pub subject: &'a Subject,
    pub found: &'a Examination,
    pub verdicts: &'a Verdicts,
    pub hardware: &'a Hardware,
}

impl CheckSummary<'_> {
    pub fn text(&self) -> String {
        let mut notes: String = self.found.skipped.iter().map(skipped_text).collect();
        let repaired = self.subject.repairs.note();
        notes.extend(repaired.map(|note| paint(DIM, wrapped(&plain(&note), "", "  "))));
        let mut last = String::new();
        let checked = self.found.reports.len();
        if checked > 1 {
            let failed = self.verdicts.failed;
            let kernels = counted(checked, "kernel");
            last += &format!("{kernels} checked: {} passed, {failed} failed.\n", checked - failed);
        }
        last += &plain(&format!("Not checked: {}.", self.unchecked().join("; ")));
        if let Some(exec) = self.exec() {
            last += &format!(
                " To run the host too{IN_A_TERMINAL}: {}",
                paint(COMMAND, plain(&exec.to_string()))
            );
        }
        let mut parts = vec![notes, self.hardware.text().trim_start().to_owned(), last + "\n"];
        parts.retain(|part| !part.is_empty());
        parts.join("\n")
    }

    /// The command that runs the whole program, for a file that is one.
    fn exec(&self) -> Option<Replay> {
        let CheckCommand { file, request, build_words, .. } = self.command;
        let exec = Replay::new("exec").arg(file).args(build_words).optional("--op", request.op);
        (self.subject.file.source.has_main() && self.subject.repairs.host_error().is_none())
            .then_some(exec)
    }

    fn unchecked(&self) -> Vec<String> {
        let Examination { reports, skipped, has_other_instances } = self.found;
        let mut items = Vec::new();
        let unjudged = reports.iter().filter(|report| !report.is_judged());
        if !self.command.request.judges_value() {
            items.push("the value, for want of --op".to_owned());
        } else if let Some(kernels) = named(unjudged.map(|report| &report.kernel), "kernel") {
            items.push(format!("the value of {kernels}"));
        }
        let arrays = reports.iter().flat_map(|report| &report.unbounded);
        items.extend(named(arrays, "array").map(|arrays| format!("the end of {arrays}")));
        let whole = skipped.iter().filter(|skipped| !skipped.is_value_only);
        items.extend(named(whole.map(|skipped| &skipped.kernel), "kernel"));
        if *has_other_instances {
            items.push("other template instances".into());
        }
        items.extend(unchecked_launches(reports));
        if self.subject.architectures.has_retired {
            items.push(format!("code for GPUs before {}", Arch::OLDEST));
        }
        if 1 + self.subject.branches.len() < self.subject.architectures.distinct.len() {
            items.push("code for other GPUs".into());
        }
        items.push("the host code".into());
        items
    }

    pub fn json(&self) -> Json {
        let skipped = |Skipped { kernel, why, is_value_only, .. }: &Skipped| json!({"name": kernel, "why": why.why, "help": why.help, "value_only": is_value_only});
        json!({
            "file": self.command.file,
            "op": self.command.request.op.map(|op| op.name()),
            "gpu": self.hardware.json(),
            "runs": self.verdicts.runs,
            "kernels": self.verdicts.kernels,
            "skipped": self.found.skipped.iter().map(skipped).collect::<Vec<_>>(),
            "missing_headers": self.subject.repairs.missing_headers(),
            "host_error": self.subject.repairs.host_error(),
            "not_checked": self.unchecked(),
            "exec": self.exec(),
        })
    }
}

fn skipped_text(skipped: &Skipped) -> String {
    let Skipped { kernel, why, reason, is_value_only } = skipped;
    let what = if *is_value_only { "The value of " } else { "" };
    let mut line = format!("{what}`{kernel}` was not checked: {}.", why.why);
    if !why.is_misfit() && (!is_value_only || *reason != SkipReason::OtherJob) {
        line += &format!(" To check it, {}.", why.help);
    }
    let style = if *reason == SkipReason::OtherJob { DIM } else { WARN };
    paint(style, wrapped(&plain(&line), "", "  "))
}

/// A few names, or else how many there are. `None` for none.
fn named<'a>(names: impl Iterator<Item = &'a String>, noun: &str) -> Option<String> {
    let names = Some(names.unique().collect_vec()).filter(|names| !names.is_empty())?;
    Some(if names.len() <= MAX_NAMES { quoted_list(names) } else { counted(names.len(), noun) })
}

fn unchecked_launches(reports: &[KernelReport]) -> Option<String> {
    let launches = reports.iter().flat_map(|report| &report.launches);
    let unchecked = launches.filter(|own| matches!(own.status, TooLarge(_) | Replaced | Unread));
    let lines = unchecked.map(|own| own.line).sorted().dedup().collect_vec();
    match lines[..] {
        [] => None,
        [line] => Some(format!("the launch on line {line}")),
        _ if lines.len() <= MAX_NAMES => Some(format!("the launches on lines {}", listed(lines))),
        _ => Some(format!("{} launches", lines.len())),
    }
}
