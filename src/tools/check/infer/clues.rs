//! All that inference has to go by, beside its probes. None of it changes.

use std::sync::Arc;

use itertools::Itertools;

use crate::base::words::quoted_list;
use crate::engine::ptx::program::Program;
use crate::engine::ptx::{Facts, Influence};
use crate::input::Number;
use crate::reduction::launch::{LaunchSpec, Param};
use crate::tools::check::candidate::Candidate;
use crate::tools::check::error::{Result, Unclear};
use crate::tools::check::request::CheckRequest;
use crate::tools::check::signature::{Formal, formals};
use crate::tools::check::source::LaunchSite;

pub struct Clues<'a> {
    pub request: &'a CheckRequest,
    pub candidate: &'a Candidate<'a>,
    pub site: Option<LaunchSite<'a>>,
    pub program: Arc<Program>,
    /// One for each of the launch's parameters.
    pub formals: Vec<Formal>,
}

impl<'a> Clues<'a> {
    pub fn new(candidate: &'a Candidate<'a>, request: &'a CheckRequest) -> Result<Clues<'a>> {
        let program = candidate.kernel.program()?;
        let formals = formals(candidate, &program.facts, request.op.is_some())?;
        Ok(Clues { request, candidate, site: candidate.site, program, formals })
    }

    pub fn facts(&self) -> &Facts {
        &self.program.facts
    }

    /// The parameters that pass `test` and have no role yet.
    pub fn open(&self, spec: &LaunchSpec, test: impl Fn(&Formal) -> bool) -> Vec<usize> {
        let is_open = |&at: &usize| spec.params[at].role.is_none() && test(&self.formals[at]);
        (0..self.formals.len()).filter(is_open).collect()
    }

    /// The places of the parameters that pass `test`.
    pub fn such(&self, spec: &LaunchSpec, test: impl Fn(&Param) -> bool) -> Vec<usize> {
        (0..self.formals.len()).filter(|&at| test(&spec.params[at])).collect()
    }

    /// Whether `--args` speaks of this parameter.
    pub fn is_given(&self, at: usize) -> bool {
        let name = &self.formals[at].param.name;
        let mut given = self.request.args.iter().enumerate();
        given.any(|(place, arg)| arg.name.as_ref().map_or(place == at, |own| own == name))
    }

    pub fn influence(&self, at: usize) -> Influence<'_> {
        Influence::of(&self.program, self.formals[at].param.argument)
    }

    /// The constant that the file's launch passes for a parameter.
    pub fn passed(&self, at: usize) -> Option<Number> {
        let number = self.site?.argument(at, &[])?;
        number.to_value(self.formals[at].param.ty).is_ok().then_some(number)
    }

    /// Whether the kernel, the user or a constant says how long the input is.
    pub fn has_stated_length(&self, spec: &LaunchSpec) -> bool {
        let is_length =
            |&(_, value): &(String, i128)| spec.domain.only_width() == Some(value as usize);
        self.request.fixed_size().is_some()
            || spec.params.iter().any(Param::is_size)
            || self.candidate.constants().iter().any(is_length)
    }

    /// Whether it uses a `__device__` variable that is not among its parameters.
    pub fn has_own_memory(&self) -> bool {
        let variables = self.candidate.kernel.module.variables();
        self.facts().variables.iter().any(|&index| variables[index].is_working_memory())
    }

    /// Asks for the roles of some parameters.
    pub fn ask_roles(&self, params: &[usize], example: &str) -> Unclear {
        let names = params.iter().map(|&at| &self.formals[at].param.name);
        let verb = if params.len() == 1 { "is" } else { "are" };
        let flag = names.clone().map(|name| format!("{name}={example}")).join(",");
        let help = format!("say so with --args {flag}; `lab check --help` lists the roles");
        Unclear::new(format!("it is not clear what {} {verb} for", quoted_list(names)), help)
    }
}
