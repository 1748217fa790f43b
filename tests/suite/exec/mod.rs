//! `lab exec`, on the programs in `tests/programs/`.

mod cases;
mod command;
mod misbehaving;
mod recordings;
mod runtime;
mod scenarios;
mod sizes;

use reduction_lab::base::finding::{Finding, Kind};
use reduction_lab::compiler::nvcc::{BuildThreads, Nvcc};
use reduction_lab::compiler::{CompileOptions, Unit};
use reduction_lab::tools::exec::{Executable, ProgramRun, RunOptions};

use crate::support::project_path;

fn unit(path: &str) -> Unit {
    Unit::read(&project_path("tests/programs").join(path)).unwrap()
}

fn build(path: &str) -> Executable {
    let nvcc = Nvcc::find().unwrap();
    Executable::build(&nvcc, &[unit(path)], &CompileOptions::default(), BuildThreads::Current)
        .unwrap()
}

fn with_argument(argument: &str) -> RunOptions<'static> {
    RunOptions { arguments: vec![argument.into()], ..Default::default() }
}

fn faults(run: &ProgramRun) -> Vec<&Finding> {
    run.findings.iter().filter(|finding| finding.is_fault()).collect()
}

fn kinds(run: &ProgramRun) -> Vec<Kind> {
    faults(run).iter().map(|finding| finding.kind).collect()
}

/// The lines that a finding points to in the file whose name ends so.
fn lines(finding: &Finding, file: &str) -> Vec<u32> {
    let spans = finding.place.iter().chain(&finding.related).map(|label| &label.span);
    spans.filter(|span| span.file.ends_with(file)).map(|span| span.line).collect()
}

fn stdout(run: &ProgramRun) -> &str {
    std::str::from_utf8(&run.printed.stdout).unwrap()
}
