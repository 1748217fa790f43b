//! The end of a run: every finding, with the host's lines beside the kernel's.

use super::Runtime;
use super::launches::SimulatedLaunch;
use crate::base::finding::{Finding, Kind, Severity};
use crate::base::words::listed;
use crate::engine::checkers::Correctness;
use crate::tools::exec::result::{self, Suspect};
use crate::tools::exec::{Halt, ProgramEnd, ProgramRun, ResultCheck};

use super::allocations::{Allocations, ProgramAllocation};
use crate::tools::exec::program::{ProgramMemory, relate};

/// Whether only lineage and the reference give it.
fn is_of_the_result(kind: Kind) -> bool {
    kind.is_about_values() && kind != Kind::OrderDependent
}

impl<P: ProgramMemory> Runtime<'_, P> {
    /// Adds a finding of the host's, or counts it if its lines have one already.
    pub(super) fn report(&mut self, finding: Finding) {
        let lines = |finding: &Finding| {
            let labels = finding.place.iter().chain(&finding.related);
            let mut lines: Vec<_> =
                labels.map(|label| (label.span.file.clone(), label.span.line)).collect();
            lines.sort();
            (finding.kind, lines)
        };
        let own = lines(&finding);
        match self.findings.iter_mut().find(|known| lines(known) == own) {
            Some(known) => known.count += finding.count,
            None => self.findings.push(finding),
        }
    }

    /// What the program printed is left for the caller to add.
    pub fn finish(mut self, end: ProgramEnd) -> ProgramRun {
        let has_exited = matches!(end, ProgramEnd::Exited(_));
        let is_unwaited = has_exited && self.unfinished.has_kernel();
        let has_failed_launch = self.launches.simulated.iter().any(|launch| launch.fault.is_some());
        if has_exited && !has_failed_launch {
            self.report_lost_output();
        }
        self.report_junk();
        let non_finite = self.non_finite_finding();
        self.unchecked.extend(std::mem::take(&mut self.record.unchecked));
        // Inputs that a failure or an early end left behind are not lost.
        let ran_whole = has_exited && !has_failed_launch && !self.errors.any_ignored();
        let op = self.options.op;
        let cannot_tell = |why: &str| {
            (ResultCheck::CannotTell { why: why.into(), is_followed: false }, None, None)
        };
        let (result, suspect, delivered) = match op {
            None if !ran_whole || is_unwaited => (ResultCheck::NotAsked, None, None),
            Some(_) if self.launches.count == 0 => cannot_tell("no kernel ran"),
            _ if ran_whole => result::judge(&mut self.record, &mut self.simulator),
            _ => cannot_tell("the program did not run to its end"),
        };
        let correctness =
            suspect.as_ref().map_or(Correctness::Stopped, |suspect| suspect.correctness.clone());
        let reader = self.simulator.dataflow().reader_of_inputs();
        let reader = reader.and_then(|site| self.simulator.span_of(site));
        let unread_input = self.simulator.dataflow().first_unread_input();
        let mut diagnosis = self.simulator.finish(&correctness);
        self.unchecked.extend(diagnosis.unchecked.iter().map(|&what| what.into()));
        // CUB's sort passes values between blocks by volatile accesses alone, and no user can mend
        // that.
        diagnosis.findings.retain(|finding| {
            let launch = finding.first.and_then(|at| diagnosis.launches.get(at.launch as usize));
            let is_library = launch.is_some_and(|launch| {
                ["cub::", "thrust::"].iter().any(|name| launch.kernel.starts_with(name))
            });
            !(finding.kind.is_race()
                && is_library
                && finding.place.is_none()
                && finding.related.is_empty())
        });

        let mut findings = self.findings;
        findings.extend(self.errors.findings(end.is_failure()));
        let is_explained = findings
            .iter()
            .chain(&diagnosis.findings)
            .any(|finding| finding.severity == Severity::Error && !is_of_the_result(finding.kind));
        for mut finding in diagnosis.findings {
            if is_of_the_result(finding.kind) {
                let Some(suspect) = &suspect else { continue };
                let is_echo = is_explained && (op.is_none() || finding.kind == Kind::WrongResult);
                if is_echo || !suspect.kinds.contains(&finding.kind) {
                    continue;
                }
                if op.is_none() {
                    finding.severity = Severity::Warning;
                    finding
                        .notes
                        .push("if every input should count once, say so with `--op`".into());
                }
                relate_result(&mut finding, suspect, &self.launches.simulated);
                if matches!(finding.kind, Kind::DroppedInput | Kind::RepeatedInput) {
                    relate(&mut finding, &reader, "the kernel reads inputs here");
                }
            } else if finding.kind == Kind::Hang && end != ProgramEnd::Stopped(Halt::Hang) {
                continue;
            } else if let Some(launch) =
                finding.first.and_then(|at| self.launches.simulated.get(at.launch as usize))
            {
                relate_launch(&mut finding, launch, &self.allocations);
                let fetched_at = finding.first.and_then(|at| self.junk.uses.get(&at.launch));
                if let (Kind::UninitRead, Some(place)) = (finding.kind, fetched_at) {
                    place.relate(&mut finding, "the host uses a value made from junk here");
                }
            }
            findings.push(finding);
        }

        let has_error =
            |findings: &[Finding]| findings.iter().any(|it| it.severity == Severity::Error);
        // What explains a wrong result may be among the findings that were left out.
        if let (Correctness::Wrong { description, .. }, ResultCheck::Wrong) =
            (&correctness, &result)
            && !has_error(&findings)
        {
            findings.push(Finding::error(Kind::WrongResult, description));
        }
        // An error explains it, and a right result may well be infinite.
        if !has_error(&findings) && !matches!(result, ResultCheck::Right { .. }) {
            findings.extend(non_finite);
        }

        let is_stopped = matches!(end, ProgramEnd::Stopped(_));
        let places = [self.launches.halted_at, self.place.span];
        ProgramRun {
            stopped_at: places.into_iter().flatten().filter(|_| is_stopped).collect(),
            end,
            printed: Default::default(),
            findings,
            result,
            unchecked: self.unchecked,
            launches: self.launches.listed,
            launch_count: self.launches.count,
            repeats: diagnosis.repeats,
            records: diagnosis.launches,
            trace: diagnosis.trace,
            tape: diagnosis.tape,
            delivered,
            traffic: self.traffic.finish(),
            unread_input,
            steps: self.launches.steps,
            has_timed: self.streams.has_timed,
            is_unwaited,
            sources: self.symbols.sources(),
        }
    }

    fn non_finite_finding(&self) -> Option<Finding> {
        let is_data_finite = !self.record.has_non_finite_data;
        let mut finding = self.simulator.non_finite(&self.junk.non_finite, is_data_finite)?;
        finding.severity = Severity::Warning;
        finding.message += ", which reaches the host";
        let launch = self.launches.simulated.get(finding.first?.launch as usize)?;
        relate_launch(&mut finding, launch, &self.allocations);
        self.junk
            .non_finite_place
            .iter()
            .for_each(|it| it.relate(&mut finding, "the host gets it here"));
        Some(finding)
    }
}

/// The allocation of a launch that a finding's element lies in.
fn allocation_of<'a>(
    finding: &Finding,
    launch: &SimulatedLaunch,
    allocations: &'a Allocations,
) -> Option<&'a ProgramAllocation> {
    let array = &*finding.element.as_ref()?.array;
    let mut own = launch.regions.iter().filter_map(|&region| allocations.get(region));
    own.find(|allocation| allocation.name == array)
}

fn relate_launch(finding: &mut Finding, launch: &SimulatedLaunch, allocations: &Allocations) {
    if finding.place.is_none() {
        launch.place.mark(finding, &launch.label);
    } else {
        launch.place.relate(finding, &launch.label);
    }
    let allocation = allocation_of(finding, launch, allocations);
    match (finding.kind, allocation) {
        (Kind::UseAfterFree, Some(allocation)) => {
            allocation
                .freed_at
                .iter()
                .for_each(|place| place.relate(finding, allocation.freed_label()));
        }
        (Kind::OutOfBounds, Some(allocation)) => {
            allocation.place.relate(finding, allocation.origin_label())
        }
        (Kind::OutOfBounds, None)
            if let Some(verb) = finding.wild_access
                && !launch.host_pointers.is_empty() =>
        {
            // The host's heap lies low, where the simulator takes an address for a null pointer.
            finding.message =
                format!("a thread {verb} the host's memory, which the device cannot reach");
            finding.notes.push(format!(
                "argument {} of the launch does not come from `cudaMalloc` or its like",
                listed(&launch.host_pointers)
            ));
        }
        (Kind::UninitRead, Some(allocation)) => allocation.relate_origin(finding),
        _ => {}
    }
    let is_cause =
        matches!(finding.kind, Kind::OutOfBounds | Kind::UseAfterFree | Kind::FailedAssert);
    if let (true, Some(status)) = (is_cause, launch.fault) {
        finding.notes.push(format!("the kernel dies, and later calls return `{status}`"));
    }
}

fn relate_result(finding: &mut Finding, suspect: &Suspect, launches: &[SimulatedLaunch]) {
    let upload = suspect.upload;
    let name = &upload.name;
    let Some(fetch) =
        suspect.fetches.iter().rfind(|fetch| fetch.fetched.has_data()).or(suspect.fetches.last())
    else {
        return;
    };
    // Where an input went on its way to an earlier result says nothing of this one.
    let is_stale =
        finding.first.is_some_and(|at| Some(at.launch as usize) <= suspect.earlier_launch);
    if finding.kind == Kind::DroppedInput && is_stale {
        let bare = Finding::new(finding.kind, finding.severity, &finding.message);
        *finding = Finding { count: finding.count, ..bare };
    }
    let seen = finding.first.map(|thread| thread.launch as usize);
    for launch in [seen, fetch.launch].into_iter().flatten().filter_map(|index| launches.get(index))
    {
        if finding.place.is_none() {
            launch.place.mark(finding, &launch.label);
        } else {
            launch.place.relate(finding, &launch.label);
        }
    }
    fetch.place.relate(finding, "the host gets the result here");
    if matches!(finding.kind, Kind::DroppedInput | Kind::RepeatedInput) {
        let verb = if upload.is_generated { "made in" } else { "copied to" };
        upload.place.relate(finding, format!("the inputs are {verb} `{name}` here"));
        let first = upload.runs[0].start / upload.values.ty.size();
        if first > 0 {
            finding.notes.push(format!("element 0 is `{name}[{first}]`"));
        }
    }
}
