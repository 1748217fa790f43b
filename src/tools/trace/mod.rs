//! `lab trace`: picks the block that matters, records it and makes it a scene.

mod output;
mod record;

pub use output::{OutputName, explain, explanation};
pub use record::{TraceRequest, record};

use crate::base::words::counted;
use crate::engine::observers::Instrument;
use crate::labs::{LabProgram, Problem, Variant};
use crate::reduction::Run;
use crate::tools::check::{Examination, KernelReport};
use crate::view::profile::{Chart, ChartKind};
use crate::view::run::title;
use crate::view::trace::{Arrays, Scene};

/// A scene of `program`, and one of `partner` that shows the same block if it has no fault.
pub fn of_lab(
    program: &LabProgram,
    partner: Option<&LabProgram>,
    problem: &Problem,
    schedule: Option<u64>,
    request: TraceRequest,
    arrays: Arrays,
) -> anyhow::Result<(Scene, Option<Scene>)> {
    let draw = |program: &LabProgram, request: TraceRequest, arrays: Arrays| {
        let simulate =
            |target| Ok(program.simulate(problem, schedule, Some(Instrument::Trace(target)))?);
        let mut run = record(simulate, TraceRequest { subject: program.lab.name, ..request })?;
        if let Some(file) = program.source_name() {
            run.variant = file.to_owned();
        }
        Scene::new(title(problem, std::slice::from_ref(program)), problem.block, run, arrays)
    };
    let scene = draw(program, request, arrays)?;
    let beside = TraceRequest { beside: Some(&scene.run), ..TraceRequest::default() };
    let partner = partner.map(|partner| draw(partner, beside, Arrays::Like(&scene))).transpose()?;
    Ok((scene, partner))
}

/// The version to show beside `program` on a page: the fixed one, unless it is that itself.
pub fn partner(program: &LabProgram) -> Option<LabProgram> {
    let is_fixed = program.variant == Variant::Fixed && program.source_name().is_none();
    (!is_fixed).then(|| LabProgram::new(program.lab, Variant::Fixed))
}

/// The kernel most worth drawing.
pub fn worst(examination: &Examination) -> &KernelReport {
    let reports = examination.reports.iter();
    reports
        .min_by_key(|report| (report.passed(), report.is_clean(), !report.is_judged()))
        .expect("an examination has a report")
}

/// A scene of the case that `lab check` reports.
pub fn of_kernel(
    file: &str,
    report: &KernelReport,
    request: TraceRequest,
    arrays: Arrays,
) -> anyhow::Result<Scene> {
    let mut run = record(|target| Ok(report.rerun(Instrument::Trace(target))?), request)?;
    run.variant = file.to_owned();
    let threads = report.block().count();
    Scene::new(kernel_title(file, report), threads as u32, run, arrays)
}

fn kernel_title(file: &str, report: &KernelReport) -> String {
    let threads = counted(report.block().count(), "thread");
    format!("{file} · {} · {threads} a block", report.shown().case)
}

/// A chart of a lab's counts: of one launch, or of that with the most to show.
pub fn chart_of_lab(
    program: &LabProgram,
    problem: &Problem,
    schedule: Option<u64>,
    kind: ChartKind,
    launch: Option<u32>,
) -> anyhow::Result<Chart> {
    let run = program.simulate(problem, schedule, Some(Instrument::Profile))?;
    chart(title(problem, std::slice::from_ref(program)), &run, kind, launch)
}

/// A chart of the case that `lab check` reports.
pub fn chart_of_kernel(
    file: &str,
    report: &KernelReport,
    kind: ChartKind,
    launch: Option<u32>,
) -> anyhow::Result<Chart> {
    let run = report.rerun(Instrument::Profile)?;
    chart(kernel_title(file, report), &run, kind, launch)
}

fn chart(title: String, run: &Run, kind: ChartKind, launch: Option<u32>) -> anyhow::Result<Chart> {
    let launches = match launch {
        Some(launch) => std::slice::from_ref(record::launch(run, launch)?),
        None => &run.launches,
    };
    Ok(Chart::new(title, kind, launches)?)
}
