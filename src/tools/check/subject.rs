//! Compiles a file for each architecture that it tells apart, with the templates that are needed.

use std::sync::Arc;

use itertools::Itertools;

use super::candidate::{Candidate, Compilation, base_name, is_called};
use super::error::{Error, Result, Unclear};
use super::request::CheckRequest;
use super::source::{Architectures, CppSource};
use super::templates::{self, Instance};
use crate::base::refusal::Refusal;
use crate::base::source::Sources;
use crate::base::words::listed;
use crate::compiler;
use crate::compiler::{Arch, CompileOptions, Compiled, Compiler, Repairs, Unit};
use crate::engine::ptx::Module;
use crate::reduction::reference::serial::as_kernel;

pub struct Subject {
    pub(super) file: Compilation,
    /// Templates that could not be instantiated, and why.
    pub(super) uninstantiated: Vec<(String, Unclear)>,
    /// The same file for each further side of its `__CUDA_ARCH__` tests, or why it did not compile.
    pub(super) branches: Vec<(Arch, std::result::Result<Subject, String>)>,
    pub(super) architectures: Architectures,
    pub(super) repairs: Arc<Repairs>,
}

/// Whether a file is a whole program.
pub fn has_main(unit: &Unit, options: &CompileOptions) -> bool {
    CppSource::read(unit, options).has_main()
}

impl Subject {
    /// Compiles a file for the architecture in `options`, or else for each that it tells apart.
    pub fn compile(
        compiler: &dyn Compiler,
        unit: &Unit,
        options: &CompileOptions,
        request: &CheckRequest,
    ) -> Result<Subject> {
        let repairs = Arc::new(Repairs::default());
        let compile = |arch| {
            let options = CompileOptions { arch, ..options.clone() };
            Subject::instantiate(&repairs.around(compiler), unit, &options, request)
        };
        let architectures = Architectures::of(unit, options);
        let is_branched = options.arch.is_none() && architectures.distinct.len() > 1;
        let each = architectures.distinct.iter().filter(|_| is_branched);
        // A file may refuse the oldest GPUs with `#error`, or use what they lack.
        let outcomes = each.map(|&arch| (arch, compile(Some(arch))));
        let mut outcomes = outcomes.skip_while(|(_, outcome)| outcome.is_err());
        let subject = outcomes.next().map_or_else(|| compile(options.arch), |(_, first)| first)?;
        let branches = outcomes.map(|(arch, outcome)| (arch, outcome.map_err(first_complaint)));
        Ok(Subject { branches: branches.collect(), architectures, repairs, ..subject })
    }

    /// Compiles a file, and instantiates those of its templates that the request needs.
    fn instantiate(
        compiler: &dyn Compiler,
        unit: &Unit,
        options: &CompileOptions,
        request: &CheckRequest,
    ) -> Result<Subject> {
        let compiled = compiler.compile(unit, options)?;
        let mut file = Compilation::new(compiled, CppSource::read(unit, options), options.arch)?;
        let mut wanted: Vec<(String, Vec<Instance>)> = Vec::new();
        let mut uninstantiated = Vec::new();
        for definition in file.definitions.iter().filter(|found| !found.template.is_empty()) {
            let name = format!("{}{}", definition.namespace, definition.name);
            if request.kernel.as_ref().is_none_or(|asked| is_called(&name, base_name(asked))) {
                match templates::missing(&file, definition, request) {
                    Ok(choices) if choices.is_empty() => {}
                    Ok(choices) => wanted.push((name, choices)),
                    Err(unclear) => uninstantiated.push((name, unclear)),
                }
            }
        }

        let with = |instances: &[&Instance]| {
            let lines = instances.iter().enumerate().map(|(index, one)| one.statement(index));
            let appendix = options.appendix.clone() + &lines.collect::<String>();
            match compiler.compile(unit, &CompileOptions { appendix, ..options.clone() }) {
                Err(compiler::Error::Rejected(rejected)) => Ok(Err(rejected)),
                Err(error) => Err(error),
                Ok(compiled) => Ok(Ok(compiled)),
            }
        };
        let mut latest = None;
        let likeliest: Vec<&Instance> = wanted.iter().map(|(_, choices)| &choices[0]).collect();
        if likeliest.len() > 1 {
            latest = with(&likeliest)?.ok();
        }
        // If they do not compile together, find for each template a choice that does.
        let mut accepted = Vec::new();
        for (name, choices) in if latest.is_none() { &wanted[..] } else { &[] } {
            let mut complaints = Vec::new();
            for choice in choices {
                match with(&[&accepted[..], &[choice]].concat())? {
                    Ok(compiled) => {
                        latest = Some(compiled);
                        accepted.push(choice);
                        complaints.clear();
                        break;
                    }
                    Err(rejected) => complaints.push(choice.refusal(&rejected)),
                }
            }
            uninstantiated.extend(complaints.into_iter().next().map(|why| (name.clone(), why)));
        }
        if let Some(compiled) = latest {
            file.module = Arc::new(Module::parse(compiled.ptx)?);
            file.sources = compiled.sources;
        }
        Ok(Subject { uninstantiated, ..Subject::of(file) })
    }

    /// Compiles the serial version that its kernels are to be compared with.
    pub fn add_reference(
        &mut self,
        compiler: &dyn Compiler,
        unit: &Unit,
        options: &CompileOptions,
    ) -> Result<()> {
        let counts = self.file.kernels().into_iter().map(|it| it.kernel.entry().param_sizes.len());
        let sources =
            counts.sorted().dedup().map(|count| as_kernel(unit.text(), count)).collect_vec();
        let texts = sources.iter().flatten().unique().collect_vec();
        if let Some(Err(refusal)) = sources.first().filter(|_| texts.is_empty()) {
            return Err(refusal.clone().into());
        }
        for text in texts {
            let compiled = compiler.compile(&unit.with_text(text.as_str()), options)?;
            self.file.serial.push(Arc::new(Module::parse(compiled.ptx)?));
        }
        for branch in self.branches.iter_mut().filter_map(|(_, branch)| branch.as_mut().ok()) {
            branch.file.serial.clone_from(&self.file.serial);
        }
        Ok(())
    }

    /// PTX that was compiled elsewhere, so that no name or launch can be read from its source.
    pub fn from_ptx(ptx: String, sources: Sources) -> Result<Subject> {
        Ok(Subject::of(Compilation::new(Compiled { ptx, sources }, CppSource::default(), None)?))
    }

    fn of(file: Compilation) -> Subject {
        let (uninstantiated, branches, architectures, repairs) = Default::default();
        Subject { file, uninstantiated, branches, architectures, repairs }
    }

    /// The kernels that the request may mean, with one instance of each template for each type.
    pub(super) fn candidates(&self, request: &CheckRequest) -> Result<Vec<Candidate<'_>>> {
        let all = self.file.kernels();
        let named =
            |one: &&Candidate| request.kernel.as_ref().is_none_or(|name| one.answers_to(name));
        let chosen: Vec<Candidate> = all.iter().filter(named).cloned().collect();
        if chosen.is_empty() && self.uninstantiated.is_empty() {
            let undefined = all.iter().filter(|it| it.definition.is_none()).map(Candidate::name);
            let defined = self.file.definitions.iter().map(|found| found.name.clone());
            let names = defined.chain(undefined).dedup().collect_vec();
            let why = match &request.kernel {
                Some(name) if !names.is_empty() => {
                    format!("there is no kernel `{name}`; the file has {}", listed(names))
                }
                _ => "the file defines no kernel (no `__global__` function)".into(),
            };
            return Err(Refusal(why).into());
        }
        Ok(templates::representatives(chosen, request))
    }
}

fn first_complaint(error: Error) -> String {
    match &error {
        Error::Compiler(compiler::Error::Rejected(rejected)) => rejected.first_complaint(),
        _ => error.to_string().lines().next().unwrap_or_default().to_owned(),
    }
}
