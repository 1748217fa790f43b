//! Works out a plan from the signature, the file's own launch, and runs that only watch.
//!
//! A probe learns where the kernel reads and writes, never whether it is right. Results are
//! compared only to choose between outputs, and where none is right the kernel is not excused.

mod bins;
mod block;
mod block_length;
mod bounds;
mod coverage;
mod launch;
mod outputs;
mod pointers;
mod probe;
mod scalars;
mod statistics;
mod tiling;

pub use block::{BlockChoice, Confidence};
pub use probe::HighWater;

use super::candidate::Candidate;
use super::error::Stopped;
use super::plan::{Coverage, Extent, Plan};
use super::signature::{LengthBounds, ParamKind};
use super::source::LaunchSite;
use super::{Assumption, CheckRequest, Error, Role, Start, Unclear, signature};
use crate::base::dims::Dims;
use crate::base::words::quoted_list;
use crate::engine::ptx::Facts;
use crate::engine::sim::MAX_SHARED_BYTES;
use crate::reduction::Op;
use crate::reduction::host::OutputLayout;
use crate::tools::check::error::Result;

#[derive(Clone)]
pub struct Inference<'a> {
    pub request: &'a CheckRequest,
    pub candidate: &'a Candidate<'a>,
    pub plan: Plan,
    /// The launch in the file that is being followed.
    pub site: Option<LaunchSite<'a>>,
    pub lengths: Lengths,
    /// The kernel never asks which block it is in.
    pub is_single_block: bool,
    /// Each block has a row of its own, though no flag or parameter speaks of rows.
    pub has_row_a_block: bool,
    /// A probe hung or crashed, so the plan is fit only to show that.
    pub is_unprobed: bool,
    /// A guess that would explain a result that is wrong even in the easiest case.
    pub doubt: Option<Unclear>,
    /// What has to be asked before a pass would mean anything.
    pub question: Option<Unclear>,
    /// The grid of a kernel with two dimensions and no length, which nothing else can vary.
    pub only_grid: Option<Dims>,
    /// Whether the kernel, the user or a constant says how long the input is.
    pub has_stated_length: bool,
    /// How the output would have grown with the grid, had the user not given its length.
    pub slots_per_block: Option<Extent>,
    pub assumptions: Vec<Assumption>,
    /// The length of every probe, for a kernel that refuses longer inputs.
    longest: Option<u32>,
    pub facts: Facts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lengths {
    MultiplesOf(usize),
    Only(usize),
    /// One number gives both the width and the height.
    Squares,
}

impl<'a> Inference<'a> {
    /// What can be told without running anything.
    pub fn new(
        candidate: &'a Candidate<'a>,
        request: &'a CheckRequest,
        site: Option<LaunchSite<'a>>,
    ) -> Result<Inference<'a>> {
        let subject = candidate.subject;
        let facts = candidate.kernel.program()?.facts.clone();
        let dim = request.input.as_ref().map(|table| table.columns()).or(request.dim);
        let dim = dim.or(request.model.as_ref().map(|model| model.dim())).unwrap_or(2);
        let plan = Plan {
            name: candidate.name(),
            kernel: candidate.kernel.clone(),
            sources: subject.sources.clone(),
            op: request.op,
            params: signature::params(candidate, request.op, &facts),
            block: Dims::from(1),
            shared: 0,
            coverage: Coverage::Strided,
            share: None,
            is_shared_guessed: false,
            group: 1,
            layout: OutputLayout::Slots,
            start: Start::Identity,
            bins: request.bins.or(request.out_len).unwrap_or(100),
            binning: None,
            dim: if request.op == Some(Op::LogLikelihood) { dim } else { 1 },
            model: request.model.clone(),
            table: request.input.clone(),
            seed: request.seed.unwrap_or(1),
            array: None,
            is_launched_before: false,
            has_distinct_indices: false,
        };
        let mut inference = Inference {
            request,
            candidate,
            plan,
            site,
            lengths: Lengths::MultiplesOf(1),
            is_single_block: !facts.block_axes.contains(&true),
            has_row_a_block: false,
            is_unprobed: false,
            doubt: None,
            question: None,
            only_grid: None,
            has_stated_length: request.fixed_size().is_some(),
            slots_per_block: None,
            longest: None,
            assumptions: Vec::new(),
            facts,
        };
        inference.apply_args()?;
        if request.is_for_arrays() {
            inference.name_array_scalars()?;
        } else {
            inference.name_pointers()?;
            inference.name_scalars()?;
        }
        inference.has_stated_length |=
            [Role::Length, Role::Width].iter().any(|&role| inference.plan.position(role).is_some());
        Ok(inference)
    }

    /// Completes the plan for one block size.
    pub fn probed(&self, block: Dims) -> Result<Inference<'a>> {
        let fresh = Inference { plan: Plan { block, ..self.plan.clone() }, ..self.clone() };
        let mut inference = fresh.clone();
        let mut outcome = inference.probe_all();
        if self.is_single_block && matches!(outcome, Err(Error::ProbeStopped(Stopped::Crashed))) {
            // A lone block may assert that the input fits it.
            let n = self.request.fixed_size().map_or(fresh.plan.threads(), Dims::count) as u32;
            inference = Inference { longest: Some(n), ..fresh.clone() };
            outcome = inference.probe_all();
        }
        match outcome {
            Err(Error::ProbeStopped(_)) => {
                inference = fresh;
                inference.plan_without_probes()?;
            }
            outcome => outcome?,
        }
        inference.settle_shared()?;
        if inference.is_unprobed {
            return Ok(inference);
        }
        let roles = inference.plan.params.iter().filter(|param| param.kind != ParamKind::Empty);
        let roles = roles.map(|p| format!("{}={}", p.name, p.role.unwrap_or(Role::Scratch)));
        let roles = roles.collect::<Vec<_>>().join(", ");
        inference.assumptions.insert(0, Assumption::new("--args", roles));
        Ok(inference)
    }

    fn probe_all(&mut self) -> Result<()> {
        self.find_inputs()?;
        if let Some(share) = self.fit_length_to_block() {
            self.assume(
                "--n",
                format!("{share} for each block, since its length guards no access"),
            );
        }
        self.find_coverage()?;
        let before = self.clone();
        self.find_outputs()?;
        if let Some(unpacked) = self.unpacked(before)? {
            *self = unpacked;
        }
        self.settle_bounds()
    }

    /// Takes the signature at its word and gives every buffer room. No result is judged unless
    /// flags describe the launch and the output.
    fn plan_without_probes(&mut self) -> Result<()> {
        self.is_unprobed = true;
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
                param.bounds = LengthBounds::Guessed(0);
            } else if param.is_pointer() && self.request.op.is_none() {
                param.bounds = LengthBounds::Guessed(0);
            }
        }
        let is_described = self.request.grid.is_some() && self.request.fixed_size().is_some();
        match (&self.plan.scratch()[..], self.request.out_len) {
            (&[at], Some(len)) if is_described && self.plan.op != Some(Op::Variance) => {
                let output = &mut self.plan.params[at];
                output.role = Some(Role::Output);
                output.extent = Extent::fixed(len);
                output.bounds = LengthBounds::Known;
                self.plan.start = self.request.out_init.unwrap_or(Start::Identity);
                self.is_unprobed = false;
            }
            _ if is_described && self.plan.op.is_none() => self.is_unprobed = false,
            _ => self.plan.op = self.plan.op.filter(|&op| op == Op::LogLikelihood),
        }
        self.plan.coverage = Coverage::Span(self.plan.threads());
        self.plan.shared = if self.facts.has_dynamic_shared { probe::ROOMY_SHARED } else { 0 };
        if self.plan.position(Role::Length).is_none() && self.lengths != Lengths::Squares {
            self.lengths = Lengths::MultiplesOf(self.plan.threads());
        }
        Ok(())
    }

    /// The flag wins, then the file's own launch, then what the probes saw touched.
    fn settle_shared(&mut self) -> Result<()> {
        let touched = self.plan.shared;
        let sizes_differ = |role, ours: usize| {
            let theirs = self.plan.position(role).and_then(|at| self.site?.argument(at, &[]));
            theirs.is_some_and(|theirs| theirs != (ours as u64).into())
        };
        let is_as_launched = self.own_site().is_some()
            && !sizes_differ(Role::Bins, self.plan.bins)
            && !sizes_differ(Role::Dim, self.plan.dim);
        let launched = if is_as_launched { self.configuration().shared } else { None };
        self.plan.shared = self.request.shared.or(launched).unwrap_or(touched);
        self.plan.is_shared_guessed = self.request.shared.or(launched).is_none();
        let opts_in =
            self.candidate.subject.program.has("cudaFuncAttributeMaxDynamicSharedMemorySize");
        if opts_in && self.plan.shared > MAX_SHARED_BYTES {
            let why = "its host opts in to more than 48 KiB of shared memory, and the lab does not";
            return Err(Unclear::new(why, "check it with a smaller tile").into());
        }
        if self.request.shared.is_some() || touched == 0 {
            return Ok(());
        }
        if launched.is_none() && touched > MAX_SHARED_BYTES {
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

    /// Asks for the roles of some parameters.
    pub fn ask_roles(&self, params: &[usize], example: &str) -> Unclear {
        let params = || params.iter().map(|&at| &self.plan.params[at]);
        let names = quoted_list(params().map(|param| &param.name));
        let verb = if params().count() == 1 { "is" } else { "are" };
        let flag = params().map(|param| format!("{}={example}", param.name)).collect::<Vec<_>>();
        Unclear::new(
            format!("it is not clear what {names} {verb} for"),
            format!("say so with --args {}; `lab check --help` lists the roles", flag.join(",")),
        )
    }

    /// The parameters that pass `test` and have no role yet.
    pub fn open(&self, test: fn(&signature::Param) -> bool) -> Vec<usize> {
        let params = &self.plan.params;
        (0..params.len()).filter(|&at| params[at].role.is_none() && test(&params[at])).collect()
    }
}
