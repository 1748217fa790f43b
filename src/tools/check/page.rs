//! One kernel's verdict, as text and as JSON.

use itertools::Itertools;
use itertools::MinMaxResult::MinMax;
use serde_json::{Value as Json, json};

use super::error::Result;
use super::report::{KernelReport, LaunchStatus, OwnLaunch};
use super::request::CheckRequest;
use crate::base::finding::Finding;
use crate::base::reporter::Reporter;
use crate::base::words::{counted, plain};
use crate::engine::observers::Instrument;
use crate::reduction::launch::{Case, CaseRun};
use crate::reduction::limits::check_block;
use crate::reduction::tally::Job;
use crate::reduction::{Along, DataShape, Devices, Hardware, Policy, Results, Run};
use crate::tools::trace;
use crate::view::command::Replay;
use crate::view::style::{BAD, BOLD, DIM, GOOD, WARN, paint, wrapped};
use crate::view::working::Working;
use crate::view::{finding, next, profile, results, run};

/// What the user typed.
pub struct CheckCommand<'a> {
    pub file: &'a str,
    pub request: &'a CheckRequest,
    pub policy: Policy<'static>,
    /// The flags about the kernel, which a replay repeats.
    pub words: Vec<String>,
    /// `-D` and `-I`, which any command on this file needs.
    pub build_words: Vec<String>,
}

pub struct KernelPage<'a> {
    command: &'a CheckCommand<'a>,
    report: &'a KernelReport,
    results: Results,
    working: Option<Working>,
}

impl<'a> KernelPage<'a> {
    pub fn new(command: &'a CheckCommand<'a>, report: &'a KernelReport) -> KernelPage<'a> {
        let results = Results {
            variant: report.kernel.clone(),
            simulated: Some(report.shown().run.clone()),
            wrong_schedule: report.search.wrong_schedule.clone(),
            ..Results::default()
        };
        KernelPage {
            command,
            report,
            results,
            working: trace::working_of_case(&report.shown().run),
        }
    }

    /// Runs the reported case again, and counts its work.
    pub fn add_profile(&mut self) -> Result<()> {
        let counted = self.report.rerun(Instrument::Profile)?;
        if let Some(run) = &mut self.results.simulated {
            run.launches = counted.launches;
        }
        Ok(())
    }

    /// Repeats the reported case on the GPU, if there is one that can run this code.
    pub fn add_gpu_rows(&mut self, devices: &mut Devices, reporter: &dyn Reporter) -> Result<()> {
        let Hardware::Used(card) = &devices.hardware else { return Ok(()) };
        let (major, minor) = card.compute_capability;
        if self.report.arch.is_none_or(|arch| arch.number() <= 10 * major + minor) {
            let CaseRun { case, run, spec } = self.report.shown();
            let host = spec.job(case, run)?;
            let results = std::slice::from_mut(&mut self.results);
            devices.add_gpu_rows(results, &[&host as Job], 1, reporter)?;
        }
        Ok(())
    }

    /// The simulated runs that its text tells of.
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.results.simulated.iter().chain(self.report.search.further.as_ref().map(|it| &it.run))
    }

    /// Whether the simulator found no error, and no GPU returned a wrong answer.
    pub fn passed(&self) -> bool {
        self.report.shown().run.passes(self.command.policy) && self.results.are_tallies_right()
    }

    /// `lab check` for one case, with every flag that varies from case to case.
    fn replay(&self, trial: &CaseRun, schedule: Option<u64>) -> Replay {
        let CheckCommand { file, request, words, build_words, .. } = self.command;
        let report = self.report;
        let CaseRun { case, spec, .. } = trial;
        let shared = case.shared.unwrap_or(spec.shared_touched);
        // A launch that CUDA refuses comes from the file: no flag can ask for it.
        let is_sized = case.data.is_some() || !case.size.is_flat();
        let length = if case.size.is_flat() { "--n" } else { "--size" };
        let is_shared_given = request.shared.is_some() && !report.is_unasked;
        Replay::new("check")
            .arg(file)
            .optional("--op", report.op)
            .optional("--kernel", report.selector.as_ref().or(request.kernel.as_ref()))
            .args(request.along.filter(|_| !report.is_unasked).and_then(Along::flag))
            .args(if report.is_unasked { &[] } else { &words[..] })
            .args(build_words)
            .optional("--arch", report.arch)
            .optional(length, (is_sized && case.grid.count() > 0).then_some(case.size))
            .optional("--grid", Some(case.grid).filter(|grid| grid.count() > 0))
            .optional("--block", Some(case.block).filter(|&block| check_block(block).is_ok()))
            .optional("--shared", (is_shared_given || shared > 0).then_some(shared))
            .optional("--data", case.data.filter(|&shape| shape != DataShape::Original))
            .optional("--schedule", schedule)
    }

    pub fn text(&self) -> String {
        let KernelPage { command, report, results, .. } = self;
        let run = &report.shown().run;
        let job = match (report.op, &command.request.reference) {
            (Some(op), _) => command.request.along.unwrap_or(Along::Whole).of(op),
            (_, Some(serial)) if report.is_judged() => format!("against {}", plain(serial.name())),
            _ => "memory, races and barriers only".into(),
        };
        let arch = report.arch.map(|arch| format!(" · {arch}")).unwrap_or_default();
        let name = paint(BOLD, plain(&report.kernel));
        let title = format!("{name} · {} · {job}{arch}\n", plain(command.file));
        let assumed = report.guesses.iter().map(|guess| {
            let flag = format!("  {} {:10}  ", paint(DIM, "assumed"), guess.flag);
            wrapped(&plain(&guess.said), &flag, &" ".repeat(22))
        });
        let mut parts = vec![title, assumed.collect(), self.verdict()];
        let is_one_of_many = report.selector.is_some();
        let is_quiet = is_one_of_many && report.is_clean() && results.tallies.is_empty();
        if run.reference.is_some() && !is_quiet || !results.tallies.is_empty() {
            parts.push(results::table(run.reference.as_ref(), std::slice::from_ref(results)));
        }
        parts.push(run::printed(run));
        if !is_quiet {
            parts.push(finding::render_all(&run.findings, &run.sources));
            parts.extend(self.working.as_ref().map(Working::text));
        }
        let mut kinds = run.kinds();
        if let Some(further) = &report.search.further {
            parts.push(format!("With {}, there is more:\n", further.case));
            parts.push(finding::render_all(report.search.further_errors(), &further.run.sources));
            kinds.extend(further.run.kinds());
        }
        if let Some(counted) = &results.simulated {
            parts.push(profile::text(&counted.launches, &run.sources));
        }

        let mut hints = Vec::new();
        if let Some((op, along)) = report.computes_instead {
            let said = format!("It computes {} correctly.", along.of(op));
            parts.push(said + " If that is its job, check it as such.\n");
            let check = Replay::new("check").arg(command.file).flag("--op", op);
            let check = check.args(along.flag());
            hints.push((check.args(&command.words).args(&command.build_words), "check it as that"));
        }
        if let Some(kind) = kinds.first() {
            let replayed = report.search.unmeant.as_ref().unwrap_or(report.shown());
            hints.push((self.replay(replayed, replayed.case.schedule), "replay this case"));
            if let Some(wrong) = &report.search.wrong_schedule {
                hints.push((self.replay(report.shown(), wrong.schedule), "see it go wrong"));
            }
            if let Some(further) = &report.search.further {
                hints.push((self.replay(further, further.case.schedule), "replay the other case"));
            }
            hints.push((Replay::new("explain").arg(kind), "what this finding means"));
        }
        parts.push(next::text(&hints));
        parts.retain(|part| !part.is_empty());
        parts.join("\n")
    }

    fn verdict(&self) -> String {
        let report = self.report;
        let case = &report.shown().case;
        let is_varied = self.command.request.fixed_size().is_none() || report.is_unasked;
        let lengths = match report.search.tried.iter().map(Case::n).minmax() {
            MinMax(shortest, longest) if shortest < longest => {
                format!("{shortest} to {longest} elements")
            }
            _ => counted(case.n(), "element"),
        };
        let cases = format!("{} of {lengths}", counted(report.search.tried.len(), "case"));
        let is_from_a_run = |finding: &Finding| finding.is_fault() && finding.first.is_some();
        let warned = match report.shown().run.findings.iter().any(is_from_a_run) {
            true => format!("{cases}. The first to draw it: {case}."),
            false => format!("{cases}."),
        };
        let further = report.search.further.as_ref();
        let is_smallest = is_varied && further.is_none_or(|it| it.case.n() >= case.n());
        let (style, word, rest) = match report.failed_launch() {
            Some((OwnLaunch { line, status: LaunchStatus::Failed }, own)) => {
                let mut rest = format!("at the file's own launch, on line {line}: {own}.");
                if !own.is_launch_of(case) {
                    rest += &format!(" The smallest case found with that fault: {case}.");
                }
                (BAD, "Failed", rest)
            }
            _ if !report.passed() && is_smallest => {
                (BAD, "Failed.", format!("The smallest failing case found: {case}."))
            }
            _ if !report.passed() => (BAD, "Failed", format!("on {case}.")),
            _ if !self.results.are_tallies_right() => {
                let rest = format!("with {case}, though the simulator passed {cases}.");
                (BAD, "Failed on the GPU", rest)
            }
            _ if !self.passed() => (BAD, "Failed for a warning, under --strict:", warned),
            _ if !report.is_clean() => (WARN, "Passed with a warning:", warned),
            _ => (GOOD, "Passed", format!("{cases}.")),
        };
        let launches: String = self.real_sizes().iter().map(|said| format!(" {said}")).collect();
        wrapped(&format!("{} {rest}{launches}", paint(style, word)), "", "")
    }

    /// What became of the file's other launches, or of full blocks in their place.
    fn real_sizes(&self) -> Vec<String> {
        let report = self.report;
        let CaseRun { case: shown, spec, .. } = report.shown();
        let is_elsewhere = !report.passed() && report.search.passes_at_real_size();
        let mut sentences = Vec::new();
        for &OwnLaunch { line, status } in &report.launches {
            let (own, outcome) = match status {
                LaunchStatus::Passed(own) => (own, "passes"),
                LaunchStatus::TooLarge(own) => (own, "is too large to run"),
                _ => continue,
            };
            sentences.push(format!("The file's own launch, on line {line}, {outcome}: {own}."));
            let covered = spec.geometry.covered(own.grid, own.size);
            if covered < own.n() && !(status == LaunchStatus::Passed(own) && report.is_judged()) {
                sentences.push(format!("Its blocks take only {covered} of those elements."));
            }
            if is_elsewhere && own.size != shown.size {
                sentences.push("The failure is at a length that the launch never uses.".into());
            }
        }
        let Some(CaseRun { case, .. }) = &report.search.real else { return sentences };
        let outcome = if report.failed_launch().is_some() { "fails" } else { "passes" };
        sentences.push(match report.launches.first().map(|own| own.status) {
            Some(LaunchStatus::TooLarge(_)) => {
                format!("A miniature of it, with the same edges, {outcome}: {case}.")
            }
            Some(LaunchStatus::Passed(_)) => return sentences,
            _ if is_elsewhere && !case.is_launch_of(shown) => {
                format!("It passes with every block full: {case}.")
            }
            _ => return sentences,
        });
        sentences
    }

    /// The entries for `runs`.
    pub fn runs_json(&self) -> Vec<Json> {
        let report = self.report;
        let mut runs = self.case_json(report.shown(), &self.results);
        if let Some(working) = &self.working {
            runs[0]["working"] = json!(working);
        }
        if let Some(wrong) = &report.search.wrong_schedule {
            let replay = self.replay(report.shown(), wrong.schedule);
            runs[0]["wrong_schedule"] =
                json!({"schedule": wrong.schedule, "result": wrong.result, "replay": replay});
        }
        if let Some(further) = &report.search.further {
            let simulated = Some(further.run.clone());
            let results =
                Results { variant: report.kernel.clone(), simulated, ..Results::default() };
            runs.extend(self.case_json(further, &results));
        }
        runs
    }

    fn case_json(&self, trial: &CaseRun, results: &Results) -> Vec<Json> {
        let CaseRun { case, run, spec } = trial;
        let mut runs = results::json(run.reference.as_ref(), std::slice::from_ref(results));
        for entry in &mut runs {
            entry["case"] = json!({
                "n": case.n(),
                "grid": case.grid.0,
                "block": case.block.0,
                "shared": case.shared.unwrap_or(spec.shared_touched),
                "data": case.data.map(DataShape::name),
                "replay": self.replay(trial, case.schedule),
            });
            if run.reference.is_none() {
                entry["result"] = Json::Null;
            }
        }
        runs
    }

    /// The entry for `kernels`.
    pub fn kernel_json(&self) -> Json {
        let report = self.report;
        let launch = |own: &OwnLaunch| json!({"line": own.line, "fared": <&str>::from(own.status)});
        json!({
            "name": report.kernel,
            "op": report.op.map(|op| op.name()),
            "arch": report.arch,
            "passed": self.passed(),
            "cases": report.search.tried.len(),
            "assumed": report.guesses,
            "own_launches": report.launches.iter().map(launch).collect::<Vec<_>>(),
        })
    }
}
