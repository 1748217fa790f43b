//! `lab trace`: runs something again, to draw one of its blocks or to follow one of its outputs.

mod output;
mod record;

pub use output::{OutputName, TracedOutput, working_of_case, working_of_program};
pub use record::TraceRequest;
use record::record;

use std::rc::Rc;

use anyhow::Result;
use itertools::Itertools;

use crate::base::dims::Dims;
use crate::base::finding::{Finding, ThreadId};
use crate::base::words::counted;
use crate::engine::observers::Instrument;
use crate::engine::observers::journal::MAX_RECORDS;
use crate::engine::observers::trace::TraceTarget;
use crate::engine::sim::WARP_SIZE;
use crate::labs::{LabProgram, Problem, Variant};
use crate::reduction::launch::{CaseRun, LaunchSpec};
use crate::reduction::{Op, Run};
use crate::tools::check::{Examination, KernelReport};
use crate::view::profile::{Chart, ChartKind};
use crate::view::run::title;
use crate::view::trace::{self, Arrays, Pace, Scene};
use crate::view::working::{Thoroughness, Working};

/// A lab, a kernel's case, a trial or a whole program: whatever does the same each time that it runs.
pub struct Rerunnable<'a> {
    pub title: String,
    /// The block size that was asked for, if any was.
    pub block: Option<u32>,
    pub op: Option<Op>,
    /// With no fault to go by, a kernel with this in its name is preferred to its helpers.
    pub main_kernel: &'a str,
    pub run: Box<dyn Fn(Instrument) -> Result<Run> + 'a>,
}

impl<'a> Rerunnable<'a> {
    pub fn of_lab(
        program: LabProgram,
        problem: Rc<Problem>,
        schedule: Option<u64>,
    ) -> Rerunnable<'a> {
        Rerunnable {
            title: title(&problem, std::slice::from_ref(&program)),
            block: Some(problem.block),
            op: None,
            main_kernel: program.lab.name,
            run: Box::new(move |instrument| {
                let run = program.simulate(&problem, schedule, Some(instrument))?;
                Ok(Run { variant: program.source_name().map_or(run.variant, String::from), ..run })
            }),
        }
    }

    pub fn of_kernel(file: String, CaseRun { case, spec, .. }: CaseRun) -> Rerunnable<'a> {
        let threads = case.block.count();
        Rerunnable {
            title: format!("{file} · {case} · {} a block", counted(threads, "thread")),
            block: Some(threads as u32),
            op: spec.op(),
            main_kernel: "",
            run: Box::new(move |instrument| {
                Ok(Run { variant: file.clone(), ..spec.simulate(&case, Some(instrument))? })
            }),
        }
    }

    pub fn scene(&self, request: TraceRequest, arrays: Arrays) -> Result<Scene> {
        let run =
            record(|target| (self.run)(Instrument::Trace(target)), request, self.main_kernel)?;
        let block = self.block.or(run.trace.as_ref().map(|trace| trace.threads)).unwrap_or(0);
        Scene::new(self.title.clone(), block, run, arrays)
    }

    /// Of one launch's counts, or of those of the launch with the most to show.
    pub fn chart(&self, kind: ChartKind, launch: Option<u32>) -> Result<Chart> {
        let run = (self.run)(Instrument::Profile)?;
        let launches = match launch {
            Some(launch) => {
                std::slice::from_ref(&run.launches[record::launch_index(&run, launch)?])
            }
            None => &run.launches,
        };
        Ok(Chart::new(self.title.clone(), kind, launches)?)
    }

    /// A run that has its tape, right or wrong.
    pub fn taped(&self) -> Result<Run> {
        (self.run)(Instrument::Trace(TraceTarget::default()))
    }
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

/// For a kernel with no fault, a case that is small enough to follow, if it has no fault there either.
/// A block that is `is_block_open` may be made small too.
pub fn small_case(report: &KernelReport, is_block_open: bool) -> Option<CaseRun> {
    const WIDTH: u32 = 8;
    let shown = Some(report.shown()).filter(|shown| shown.run.is_clean())?;
    let own = shown.case.block;
    let smaller = [WIDTH, WARP_SIZE as u32].into_iter().filter(|_| is_block_open && own.is_flat());
    let blocks =
        smaller.filter(|&block| (block as usize) < own.count()).map(Dims::from).chain([own]);
    let small = |block: Dims| {
        let spec = LaunchSpec { block, ..shown.spec.clone() };
        let Dims([width, height, depth]) = shown.case.size;
        // One full block, with the few elements that a thread may take at a time.
        let widths =
            [1, 2, 4].map(|each| width.min(each * block.0[0].min(WARP_SIZE as u32).max(WIDTH)));
        let case =
            |width| spec.case(Dims([width, height.min(2), depth.min(2)])).run_like(&shown.case);
        let mut runs = widths.into_iter().filter_map(|width| CaseRun::of(&spec, case(width)).ok());
        runs.find(|it| it.run.is_clean() && !it.failed())
    };
    blocks.into_iter().find_map(small)
}

/// A page that steps through `scenes`. It has a button for each finding, and one for `output`, or
/// else for the first wrong value, whose steps in other blocks and launches it has too.
pub fn stepper(title: &str, scenes: &[Scene], pace: Pace, output: Option<&TracedOutput>) -> String {
    const MAX_BLOCKS: usize = 5;
    let with_lines = |scene: &Scene| {
        let (run, mut landmarks) = (&scene.run, scene.landmarks());
        let seeks_wrong = output.is_none() && run.findings.iter().any(Finding::is_fault);
        let wrong = seeks_wrong.then(|| TracedOutput::first_wrong(run, output::QUICK_RECORDS));
        let wrong = wrong.and_then(Result::ok).flatten();
        let output = output.or(wrong.as_ref());
        landmarks.splice(..0, output.and_then(TracedOutput::landmark));

        let target = run.trace.iter().map(|trace| (trace.target.launch, trace.target.block));
        let sides = landmarks.iter().flat_map(|it| &it.sides).map(|&(thread, _)| thread);
        let working = output.map(|output| output.working(run, Thoroughness::Brief));
        let others = sides.chain(working.iter().flat_map(Working::threads));
        let blocks = target.chain(others.map(ThreadId::launch_and_block));
        let watched: Vec<_> = blocks.unique().take(MAX_BLOCKS).collect();
        let tape = run.tape.as_ref().filter(|_| run.trace.is_some());
        let mut scene = scene.clone();
        scene.add_lines(
            tape.and_then(|tape| tape.journal(&watched, MAX_RECORDS)).as_ref(),
            &landmarks,
        );
        scene
    };
    trace::page(title, &scenes.iter().map(with_lines).collect::<Vec<_>>(), pace)
}
