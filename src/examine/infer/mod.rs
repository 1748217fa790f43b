//! Works out a plan from the signature, the file's own launch, and runs that only watch.
//!
//! A probe learns where the kernel reads and writes, never whether it is right. Results are
//! compared only to choose between outputs, and where none is right the kernel is not excused.

mod bins;
mod block;
mod coverage;
mod outputs;
mod pointers;
mod probe;
mod scalars;
mod statistics;

pub use block::{BlockChoice, Firmness};

use super::plan::{Coverage, Extent, Plan, Reading};
use super::signature::{self, Kind};
use super::source::{Configuration, Site};
use super::subject::Candidate;
use super::{Assumption, Dims, Request, Role, Start, Unclear};
use crate::input::Number;
use crate::labs::Op;
use crate::report::words::listed;
use probe::Stopped;

/// The length at which a launch is read when the file leaves the length open.
const TYPICAL_LENGTH: usize = 4096;

#[derive(Clone)]
pub struct Inference<'a> {
    pub request: &'a Request,
    pub candidate: &'a Candidate<'a>,
    pub plan: Plan,
    /// The file's first launch of this kernel.
    pub site: Option<Site<'a>>,
    pub lengths: Lengths,
    /// The kernel never asks which block it is in.
    pub is_single_block: bool,
    /// A probe hung or crashed, so the plan is fit only to show that.
    pub is_blind: bool,
    /// A guess that would explain a result that is wrong even in the easiest case.
    pub doubt: Option<Unclear>,
    /// How the output would have grown with the grid, had the user not given its length.
    pub slots_per_block: Option<Extent>,
    pub assumptions: Vec<Assumption>,
    /// The length of every probe, for a kernel that refuses longer inputs.
    longest: Option<u32>,
    code: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lengths {
    MultiplesOf(usize),
    Only(usize),
}

impl<'a> Inference<'a> {
    /// What can be told without running anything.
    pub fn new(
        candidate: &'a Candidate<'a>,
        request: &'a Request,
    ) -> anyhow::Result<Inference<'a>> {
        let (subject, code) = (candidate.subject, candidate.code());
        let sites =
            candidate.definition.map_or_else(Vec::new, |found| subject.program.sites(found));
        let settled = sites.iter().find(|site| site.configuration(None).block.is_some());
        let dim = request.input.as_ref().map(|table| table.columns()).or(request.dim);
        let dim = dim.or(request.model.as_ref().map(|model| model.dim())).unwrap_or(2);
        let plan = Plan {
            name: candidate.name(),
            kernel: candidate.kernel.clone(),
            sources: subject.sources.clone(),
            op: request.op,
            params: signature::params(candidate, request.op, &code),
            block: Dims::from(1),
            shared: 0,
            coverage: Coverage::Strided,
            group: 1,
            reading: Reading::Slots,
            start: Start::Identity,
            bins: request.bins.or(request.out_len).unwrap_or(100),
            binning: None,
            dim: if request.op == Some(Op::LogLikelihood) { dim } else { 1 },
            model: request.model.clone(),
            table: request.input.clone(),
            seed: request.seed.unwrap_or(1),
        };
        let mut inference = Inference {
            request,
            candidate,
            plan,
            site: settled.or(sites.first()).copied(),
            lengths: Lengths::MultiplesOf(1),
            is_single_block: !code.contains("%ctaid"),
            is_blind: false,
            doubt: None,
            slots_per_block: None,
            longest: None,
            assumptions: Vec::new(),
            code,
        };
        inference.apply_args()?;
        inference.name_pointers()?;
        inference.name_scalars()?;
        Ok(inference)
    }

    /// Completes the plan for one block size.
    pub fn probed(&self, block: Dims) -> anyhow::Result<Inference<'a>> {
        let fresh = Inference { plan: Plan { block, ..self.plan.clone() }, ..self.clone() };
        let mut inference = fresh.clone();
        let mut outcome = inference.probe_all();
        let has_crashed =
            |error: &anyhow::Error| matches!(error.downcast_ref(), Some(Stopped::Crashed));
        if self.is_single_block && outcome.as_ref().is_err_and(has_crashed) {
            // A lone block may assert that the input fits it.
            let n = self.request.fixed_size().map_or(fresh.plan.threads(), Dims::count) as u32;
            inference = Inference { longest: Some(n), ..fresh.clone() };
            outcome = inference.probe_all();
        }
        match outcome {
            Err(error) if error.is::<Stopped>() => {
                inference = fresh;
                inference.go_blind()?;
            }
            outcome => outcome?,
        }
        inference.settle_shared()?;
        if inference.is_blind {
            return Ok(inference);
        }
        let roles = inference.plan.params.iter().filter(|param| param.kind != Kind::Empty);
        let roles = roles.map(|p| format!("{}={}", p.name, p.role.unwrap_or(Role::Scratch)));
        let roles = roles.collect::<Vec<_>>().join(", ");
        inference.assumptions.insert(0, Assumption::new("--args", roles));
        Ok(inference)
    }

    fn probe_all(&mut self) -> anyhow::Result<()> {
        self.find_inputs()?;
        self.find_coverage()?;
        self.find_outputs()
    }

    /// Takes the signature at its word and gives every buffer room. No result is judged unless
    /// flags describe the launch and the output.
    fn go_blind(&mut self) -> anyhow::Result<()> {
        self.is_blind = true;
        self.choose_inputs(&Default::default())?;
        // A pointer that was misread could be what stopped the probe.
        let unexplained = self.open(signature::Param::is_const);
        if !unexplained.is_empty() {
            return Err(Unclear {
                may_be_the_block: false,
                ..self.ask_roles(&unexplained, "ROLE")
            }
            .into());
        }
        let room = 16 * self.plan.threads() + self.plan.bins.max(256);
        for param in &mut self.plan.params {
            if param.is_pointer()
                && !param.has(Role::is_input)
                && param.role.is_none_or(Role::needs_pointer)
            {
                param.role = param.role.filter(|role| !role.is_result()).or(Some(Role::Scratch));
                param.extent = Extent::Blocks { first: room, step: room };
            }
        }
        let is_described = self.request.grid.is_some() && self.request.fixed_size().is_some();
        match (&self.plan.scratch()[..], self.request.out_len.filter(|_| is_described)) {
            (&[at], Some(len)) if self.plan.op != Some(Op::Variance) => {
                let output = &mut self.plan.params[at];
                (output.role, output.extent) = (Some(Role::Output), Extent::fixed(len));
                self.plan.start = self.request.out_init.unwrap_or(Start::Identity);
                self.is_blind = false;
            }
            _ => self.plan.op = self.plan.op.filter(|&op| op == Op::LogLikelihood),
        }
        self.plan.coverage = Coverage::Span(self.plan.threads());
        self.plan.shared = if self.code_has_dynamic_shared() { probe::ROOMY_SHARED } else { 0 };
        if self.plan.position(Role::Length).is_none() {
            self.lengths = Lengths::MultiplesOf(self.plan.threads());
        }
        Ok(())
    }

    fn code_has_dynamic_shared(&self) -> bool {
        let declarations = self.plan.kernel.module.text().lines();
        let mut names = declarations.filter(|line| line.contains(".extern .shared"));
        names.any(|line| {
            let name = line.trim_end_matches(['[', ']', ';', ' ']).rsplit(' ').next();
            name.is_some_and(|name| self.code.contains(name))
        })
    }

    /// The flag wins, then the file's own launch, then what the probes saw touched.
    fn settle_shared(&mut self) -> anyhow::Result<()> {
        let touched = self.plan.shared;
        let sizes_differ = |role, ours: usize| {
            let theirs = self.plan.position(role).and_then(|at| self.site?.argument(at, None));
            theirs.is_some_and(|theirs| theirs != (ours as u64).into())
        };
        let launched = self.own_site().and_then(|_| self.configuration().shared).filter(|_| {
            !sizes_differ(Role::Bins, self.plan.bins) && !sizes_differ(Role::Dim, self.plan.dim)
        });
        self.plan.shared = self.request.shared.or(launched).unwrap_or(touched);
        let opts_in =
            self.candidate.subject.program.has("cudaFuncAttributeMaxDynamicSharedMemorySize");
        if opts_in && self.plan.shared > probe::MAX_SHARED {
            let why = "its host opts in to more than 48 KiB of shared memory, and the lab does not";
            return Err(Unclear::new(why, "check it with a smaller tile").into());
        }
        if self.request.shared.is_some() || touched == 0 {
            return Ok(());
        }
        if launched.is_none() && touched > probe::MAX_SHARED {
            let why = format!("it reaches {touched} bytes into dynamic shared memory");
            return Err(Unclear::new(why, "give --shared and --n").into());
        }
        let reason = launched.map_or("as much as it touches".into(), |_| self.as_launched());
        self.assume("--shared", format!("{} bytes, {reason}", self.plan.shared));
        Ok(())
    }

    pub fn assume(&mut self, flag: &'static str, what: String) {
        self.assumptions.push(Assumption::new(flag, what));
    }

    pub fn as_launched(&self) -> String {
        format!("as launched on line {}", self.site.map_or(0, |site| site.line()))
    }

    /// The file's launch, if it is of this very kernel at the planned block size.
    pub fn own_site(&self) -> Option<Site<'a>> {
        let is_own = self.candidate.owns_its_launches();
        self.site.filter(|_| is_own && self.configuration().block == Some(self.plan.block))
    }

    /// The length that the file's launch passes.
    pub fn launched_length(&self) -> Option<usize> {
        match self.site?.argument(self.plan.position(Role::Length)?, None)? {
            Number::Integer(n @ 1..) => usize::try_from(n).ok()?.checked_mul(self.plan.group),
            _ => None,
        }
    }

    /// The file's launch, were the input `n` long.
    pub fn configuration_at(&self, n: usize) -> Configuration {
        let length = self.plan.position(Role::Length).map(|at| (at, n / self.plan.group));
        self.site.map(|site| site.configuration(length)).unwrap_or_default()
    }

    /// The file's launch, at the length that the user or the file gives.
    pub fn configuration(&self) -> Configuration {
        if let Some(n) = self.request.fixed_size().map(Dims::count).or(self.launched_length()) {
            return self.configuration_at(n);
        }
        let [typical, longer] = [1, 2].map(|times| self.configuration_at(times * TYPICAL_LENGTH));
        Configuration {
            block: typical.block.filter(|_| typical.block == longer.block),
            shared: typical.shared.filter(|_| typical.shared == longer.shared),
            ..typical
        }
    }

    /// Asks for the roles of some parameters.
    fn ask_roles(&self, params: &[usize], example: &str) -> Unclear {
        let params = || params.iter().map(|&at| &self.plan.params[at]);
        let names = listed(params().map(|param| format!("`{}`", param.name)));
        let verb = if params().count() == 1 { "is" } else { "are" };
        let flag = params().map(|param| format!("{}={example}", param.name)).collect::<Vec<_>>();
        Unclear::new(
            format!("it is not clear what {names} {verb} for"),
            format!("say so with --args {}; `lab check --help` lists the roles", flag.join(",")),
        )
    }

    /// The parameters that pass `test` and have no role yet.
    fn open(&self, test: fn(&signature::Param) -> bool) -> Vec<usize> {
        let params = &self.plan.params;
        (0..params.len()).filter(|&at| params[at].role.is_none() && test(&params[at])).collect()
    }
}
