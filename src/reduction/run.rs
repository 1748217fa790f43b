//! One run of a host program, judged against its reference.

use std::sync::Arc;

use strum::VariantArray;

use super::host::OutputLayout;
use super::{Answer, Mismatch, Reference};
use crate::base::finding::{Finding, Kind};
use crate::base::source::Sources;
use crate::device;
use crate::device::{Device, Error, LaunchRecord, Simulator, SimulatorOptions, Tape};
use crate::engine::checkers::{Correctness, Roundings};
use crate::engine::observers::trace::Trace;

#[derive(Clone, Debug, Default)]
pub struct Run {
    pub variant: String,
    /// "sim", or the caller's name for another device.
    pub device: String,
    pub reference: Option<Answer>,
    /// The greatest absolute error that counts as correct.
    pub tolerance: f64,
    pub result: Option<Answer>,
    /// Why there is no result.
    pub error: Option<Error>,
    /// With no reference to go by, whether it finished.
    pub correct: bool,
    pub mismatch: Option<Mismatch>,
    /// What the simulator saw of its arithmetic.
    pub roundings: Roundings,
    pub findings: Vec<Finding>,
    pub schedule: Option<u64>,
    pub launches: Vec<LaunchRecord>,
    /// What the kernels wrote with `printf`.
    pub printed: String,
    pub trace: Option<Trace>,
    /// For playing it again, if its result is wrong or a block was traced.
    pub tape: Option<Arc<Tape>>,
    /// How the values that the host read lie. With none, each is an element of the result.
    pub layout: Option<OutputLayout>,
    /// The text that the findings point into.
    pub sources: Sources,
}

impl Run {
    /// Runs `host` on a fresh simulator. What the program does wrong is part of the row; an error
    /// means that it could not be run at all.
    pub fn simulate(
        variant: &str,
        options: SimulatorOptions,
        sources: Sources,
        reference: Option<&Reference>,
        host: impl FnOnce(&mut dyn Device) -> device::Result<Answer>,
    ) -> device::Result<Run> {
        let mut simulator = Simulator::new(options);
        let mut run = Run::unjudged("sim", variant, reference, host(&mut simulator))?;
        let correctness = match (&run.result, reference) {
            (Some(result), Some(reference)) => {
                let judgement = reference.judge(&mut simulator, result);
                run.correct = judgement.correctness == Correctness::Right;
                run.mismatch = judgement.mismatch;
                run.tolerance = judgement.tolerance;
                run.roundings = judgement.roundings;
                judgement.correctness
            }
            (Some(_), None) => Correctness::Unjudged,
            (None, _) => Correctness::Stopped,
        };
        let diagnosis = simulator.finish(&correctness);
        let mut findings = diagnosis.findings;
        // The simulator cannot see what stops the host's own code.
        let stop = match &run.error {
            Some(Error::Hang(why)) => Some(Finding::error(Kind::Hang, why)),
            Some(Error::Refused(why)) => Some(Finding::error(Kind::LaunchError, why)),
            _ => None,
        };
        if let Some(stop) = stop.filter(|stop| findings.iter().all(|seen| seen.kind != stop.kind)) {
            findings.insert(0, stop);
        }
        Ok(Run {
            findings,
            schedule: options.schedule,
            launches: diagnosis.launches,
            printed: diagnosis.printed,
            trace: diagnosis.trace,
            tape: diagnosis.tape,
            sources,
            ..run
        })
    }

    /// Runs `host` on any device, and judges the result alone.
    pub fn on(
        device: &mut dyn Device,
        device_name: &str,
        variant: &str,
        reference: Option<&Reference>,
        host: impl FnOnce(&mut dyn Device) -> device::Result<Answer>,
    ) -> device::Result<Run> {
        Run::of_outcome(device_name, variant, reference, host(device))
    }

    /// Judges the result of a host program that has already run.
    pub fn of_outcome(
        device_name: &str,
        variant: &str,
        reference: Option<&Reference>,
        outcome: device::Result<Answer>,
    ) -> device::Result<Run> {
        let mut run = Run::unjudged(device_name, variant, reference, outcome)?;
        if let (Some(result), Some(reference)) = (&run.result, reference) {
            run.mismatch = reference.mismatch(result);
            run.correct = reference.answer.is_some() && run.mismatch.is_none();
        }
        Ok(run)
    }

    fn unjudged(
        device_name: &str,
        variant: &str,
        reference: Option<&Reference>,
        outcome: device::Result<Answer>,
    ) -> device::Result<Run> {
        let should_decline = reference.is_some_and(|reference| reference.answer.is_none());
        let (correct, result, error) = match outcome {
            Ok(result) => (true, Some(result), None),
            Err(error @ Error::Declined(_)) if should_decline => (true, None, Some(error)),
            Err(error) if error.is_outcome() => (false, None, Some(error)),
            Err(error) => return Err(error),
        };
        Ok(Run {
            variant: variant.to_owned(),
            device: device_name.to_owned(),
            reference: reference.and_then(|reference| reference.answer.clone()),
            tolerance: reference.map_or(0.0, Reference::tolerance),
            result,
            error,
            correct,
            ..Run::default()
        })
    }

    /// The kinds of its errors and warnings, each once.
    pub fn kinds(&self) -> Vec<Kind> {
        let is_found = |kind: &Kind| self.findings.iter().any(|f| f.is_fault() && f.kind == *kind);
        Kind::VARIANTS.iter().copied().filter(is_found).collect()
    }

    pub fn has_race(&self) -> bool {
        self.kinds().into_iter().any(Kind::is_race)
    }

    pub fn hangs(&self) -> bool {
        self.kinds().contains(&Kind::Hang)
    }
}
