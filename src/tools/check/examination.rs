//! Checks each kernel of a file, for each architecture that it tells apart.

use SkipReason::{CannotTell, NeedsFlag, OtherJob};

use super::attempt::is_beyond_doubt;
use super::candidate::{Candidate, base_name};
use super::error::{Cause, Error, Result, Unclear};
use super::infer::is_chained;
use super::names::{self, Words};
use super::report::KernelReport;
use super::request::CheckRequest;
use super::retry;
use super::subject::Subject;
use crate::base::refusal::Refusal;
use crate::base::setting::IN_A_TERMINAL;
use crate::device::Error::Ptx;
use crate::reduction::Op;

pub struct Examination {
    /// One for each kernel that was checked. There is at least one.
    pub reports: Vec<KernelReport>,
    pub skipped: Vec<Skipped>,
    /// Whether the file has instances of a template beside those that were checked.
    pub has_other_instances: bool,
}

pub struct Skipped {
    pub kernel: String,
    pub why: Unclear,
    pub reason: SkipReason,
    /// Its memory, races and barriers were still checked.
    pub is_value_only: bool,
}

/// Why a kernel was not checked. Any but the first leaves the file's check incomplete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SkipReason {
    OtherJob,
    NeedsFlag,
    /// The simulator lacks one of its instructions, or the time to run it.
    CannotTell,
}

/// Checks each of the subject's kernels that the request may mean, and tells `on_report` of each
/// verdict as soon as it is certain.
pub fn examine(
    subject: &Subject,
    request: &CheckRequest,
    on_report: &mut dyn FnMut(&KernelReport),
) -> Result<Examination> {
    request.validate()?;
    let candidates = &in_every_branch(subject, request)?;
    let is_instance = |one: &Candidate| {
        let name = base_name(&one.name());
        let is_checked =
            |symbol: &String| candidates.iter().any(|c| c.kernel.entry().symbol == *symbol);
        request.kernel.is_none() && !subject.file.own_instances(&name).all(is_checked)
    };
    let has_other_instances = candidates.iter().any(is_instance);
    let found = Examination { reports: Vec::new(), skipped: Vec::new(), has_other_instances };
    let mut examiner =
        KernelExaminer { subject, request, candidates, on_report, found, cannot_tell: None };
    // A kernel that does another job well is accused only if no kernel does the job asked.
    let may_differ = |kernel: &Candidate| named(kernel) != request.op || is_chained(kernel);
    let mut misfits = Vec::new();
    for candidate in candidates {
        match examiner.check(candidate) {
            Ok(report) if report.computes_instead.is_some() && may_differ(candidate) => {
                misfits.push((candidate, report));
            }
            Ok(report) => examiner.report(candidate, report),
            Err(error) => examiner.skip(candidate, error)?,
        }
    }
    let is_job_done = examiner.found.reports.iter().any(|report| !report.is_unasked);
    for (candidate, report) in misfits {
        match report.computes_instead {
            Some((op, along)) if is_job_done => {
                let why = Unclear::misfit(format!("it computes {}", along.of(op)));
                examiner.skip(candidate, why.into())?
            }
            _ => examiner.report(candidate, report),
        }
    }

    let KernelExaminer { mut found, cannot_tell, .. } = examiner;
    found.skipped.extend(uncompiled(subject, request));
    if found.reports.iter().all(|report| report.is_unasked && report.passed()) {
        return Err(cannot_tell.unwrap_or_else(|| found.nothing_checked()));
    }
    Ok(found)
}

/// The first architecture's kernels, and then those that another compiles differently.
fn in_every_branch<'a>(subject: &'a Subject, request: &CheckRequest) -> Result<Vec<Candidate<'a>>> {
    let first = subject.candidates(request);
    let others = subject.branches.iter().filter_map(|(_, branch)| branch.as_ref().ok());
    let others: Vec<Candidate> =
        others.flat_map(|branch| branch.candidates(request).unwrap_or_default()).collect();
    let mut all = if others.is_empty() { first? } else { first.unwrap_or_default() };
    for candidate in others {
        if !all.iter().any(|known| known.is_same_code(&candidate)) {
            all.push(candidate);
        }
    }
    Ok(all)
}

/// The templates and the architectures that yielded no code.
fn uncompiled(subject: &Subject, request: &CheckRequest) -> Vec<Skipped> {
    let skipped = |kernel, why, reason| Skipped { kernel, why, reason, is_value_only: false };
    let templates = subject.uninstantiated.iter().map(|(name, why)| {
        let words = Words::of(name);
        let is_meant = words.has(names::REDUCTION)
            || (request.op.is_some() && words.operation() == request.op);
        skipped(name.clone(), why.clone(), if is_meant { NeedsFlag } else { OtherJob })
    });
    let branches = subject.branches.iter().filter_map(|(arch, branch)| {
        let why = format!("the file does not compile for it ({})", branch.as_ref().err()?);
        let why = Unclear::new(why, format!("see the errors with --arch {arch}"));
        Some(skipped(arch.to_string(), why, NeedsFlag))
    });
    templates.chain(branches).collect()
}

fn named(candidate: &Candidate) -> Option<Op> {
    candidate.words().operation()
}

struct KernelExaminer<'a> {
    subject: &'a Subject,
    request: &'a CheckRequest,
    candidates: &'a [Candidate<'a>],
    on_report: &'a mut dyn FnMut(&KernelReport),
    found: Examination,
    /// What to say if no kernel gets a verdict.
    cannot_tell: Option<Error>,
}

impl KernelExaminer<'_> {
    fn check(&self, candidate: &Candidate) -> Result<KernelReport> {
        let asked = self.request.op;
        let is_any_named = asked.is_some() && self.candidates.iter().any(|one| named(one) == asked);
        match named(candidate) {
            Some(op) if is_any_named && Some(op) != asked => {
                Err(Unclear::misfit(format!("its name says {op}")).into())
            }
            _ => retry::check(candidate, self.request),
        }
    }

    fn report(&mut self, candidate: &Candidate, mut report: KernelReport) {
        let base = base_name(&report.kernel);
        let mut others =
            self.candidates.iter().map(Candidate::name).filter(|name| *name != report.kernel);
        let is_alone = others.clone().next().is_none() && self.subject.uninstantiated.is_empty();
        report.selector = match others.any(|name| base_name(&name) == base) {
            _ if is_alone => None,
            true => Some(report.kernel.clone()),
            false => Some(base),
        };
        if candidate.kernel.program().is_ok_and(|it| it.facts.has_shuffle || it.facts.has_vote) {
            report.search.shown.run.findings.extend(self.subject.repairs.warnings());
        }
        (self.on_report)(&report);
        self.found.reports.push(report);
    }

    /// Notes why a kernel has no verdict. One that does another job still gets the other checks,
    /// and a question does not hold back a fault that no answer could change.
    fn skip(&mut self, candidate: &Candidate, error: Error) -> Result<()> {
        let request = self.request;
        let is_meant =
            candidate.combines() || (request.op.is_some() && named(candidate) == request.op);
        let (mut why, mut reason) = self.classify(candidate, error)?;
        if reason == NeedsFlag && (why.is_misfit() || !is_meant) {
            reason = OtherJob;
        }
        if is_chained(candidate) || candidate.sites().iter().any(|site| site.approach().is_in_loop)
        {
            let exec = format!(
                "since it is one pass of several, run them all with `lab exec`{IN_A_TERMINAL}"
            );
            why.help = if why.is_misfit() { exec } else { format!("{}; or, {exec}", why.help) };
        }
        let was_for_another =
            request.judges_value() || (why.is_misfit() && self.candidates.len() > 1);
        let mut is_value_only = false;
        if reason != CannotTell && why.cause != Cause::Stalled && was_for_another {
            let plain = request.without_operation(reason == NeedsFlag);
            match retry::check(candidate, &plain) {
                Ok(report) => {
                    let is_certain = !report.passed() && is_beyond_doubt(report.shown());
                    is_value_only = reason == OtherJob || is_certain;
                    if is_value_only {
                        self.report(candidate, KernelReport { is_unasked: true, ..report });
                    }
                }
                Err(error) if reason == OtherJob => {
                    if let (cause, CannotTell) = self.classify(candidate, error)? {
                        (why, reason) = (cause, CannotTell);
                    }
                }
                Err(_) => {}
            }
        }
        let kernel = candidate.name();
        if !self.found.skipped.iter().any(|known| known.kernel == kernel && known.reason == reason)
        {
            self.found.skipped.push(Skipped { kernel, why, reason, is_value_only });
        }
        Ok(())
    }

    /// An error that is no fault of this one kernel ends the examination.
    fn classify(&mut self, candidate: &Candidate, error: Error) -> Result<(Unclear, SkipReason)> {
        match error {
            Error::Unclear(why) => Ok((why, NeedsFlag)),
            Error::Device(ref cause) if cause.cannot_run_here() || matches!(cause, Ptx(_)) => {
                let why = Unclear::new(cause.why(), cause.help().unwrap_or("rewrite that line"));
                self.cannot_tell =
                    Some(Error::NothingChecked { kernel: candidate.name(), cause: error.into() });
                Ok((why, CannotTell))
            }
            _ => Err(error),
        }
    }
}

impl Examination {
    /// The gravest reason for which a kernel went unchecked.
    pub fn worst_skip(&self) -> Option<SkipReason> {
        self.skipped.iter().map(|skipped| skipped.reason).max()
    }

    fn nothing_checked(mut self) -> Error {
        self.skipped.sort_by_key(|skipped| (skipped.why.is_misfit(), skipped.reason == OtherJob));
        let Some((first, rest)) = self.skipped.split_first() else {
            return Refusal("no kernel fits --type; name one with --kernel".into()).into();
        };
        let others =
            rest.iter().map(|other| format!("\n  = note: `{}`: {}", other.kernel, other.why.why));
        let help = first.why.help.clone() + &others.collect::<String>();
        let cause = Error::from(Unclear { help, ..first.why.clone() });
        Error::NothingChecked { kernel: first.kernel.clone(), cause: cause.into() }
    }
}
