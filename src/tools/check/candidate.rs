//! The file as it was compiled for one architecture, and each kernel in it.

use std::sync::{Arc, LazyLock};

use itertools::Itertools;
use regex::Regex;

use super::error::Result;
use super::names::Words;
use super::source::{CppSource, Definition, LaunchSite, template_arguments};
use super::variables::LiftedVariable;
use crate::base::cpp_types::scalar_type;
use crate::base::source::Sources;
use crate::compiler::{Arch, Compiled};
use crate::device::Kernel;
use crate::engine::ptx::{Entry, Facts, Module};

pub struct Compilation {
    pub module: Arc<Module>,
    pub sources: Sources,
    pub source: CppSource,
    pub definitions: Vec<Definition>,
    /// What it was compiled for, if that was asked for or makes a difference.
    pub arch: Option<Arch>,
    /// The request's serial version, compiled for each number of parameters that a kernel has.
    pub serial: Vec<Arc<Module>>,
    /// The symbols of the kernels that the file yields as it stands.
    own: Vec<String>,
}

impl Compilation {
    pub fn new(compiled: Compiled, source: CppSource, arch: Option<Arch>) -> Result<Compilation> {
        let module = Arc::new(Module::parse(compiled.ptx)?);
        Ok(Compilation {
            sources: compiled.sources,
            definitions: source.definitions(),
            source,
            arch,
            serial: Vec::new(),
            own: module.entries().iter().map(|entry| entry.symbol.clone()).collect(),
            module,
        })
    }

    /// The user's kernels in source order, leaving out those that libraries bring.
    pub fn kernels(&self) -> Vec<Candidate<'_>> {
        let candidate = |(index, entry): (usize, &Entry)| {
            let name = base_name(&entry.name);
            let line = entry.span.as_ref().map_or(0, |span| span.line);
            let namesakes = self.definitions.iter().filter(|found| {
                is_called(&name, &found.name) && found.params.len() == entry.param_sizes.len()
            });
            let definition = namesakes.min_by_key(|found| found.line.abs_diff(line));
            let is_library =
                entry.span.as_ref().is_some_and(|span| span.file.starts_with("<cuda>"))
                    || ["cub::", "thrust::"].iter().any(|library| name.starts_with(library));
            let kernel = Kernel { module: self.module.clone(), index };
            let plain = Candidate { file: self, kernel, definition, variables: vec![], site: None };
            (definition.is_some() || !is_library).then_some(plain)
        };
        let entries = self.module.entries().iter().enumerate();
        let kernels = entries.filter_map(candidate);
        kernels.sorted_by_key(|kernel| kernel.definition.map(|found| found.line)).collect()
    }

    /// The symbols of the kernels with this name that the file yields as it stands.
    pub fn own_instances(&self, name: &str) -> impl Iterator<Item = &String> {
        let entries = self.module.entries().iter().filter(|entry| self.own.contains(&entry.symbol));
        entries.filter(move |entry| base_name(&entry.name) == name).map(|entry| &entry.symbol)
    }
}

/// One kernel that could be examined.
#[derive(Clone)]
pub struct Candidate<'a> {
    pub file: &'a Compilation,
    pub kernel: Kernel,
    pub definition: Option<&'a Definition>,
    /// What its last parameters stand for, if it was given any.
    pub variables: Vec<LiftedVariable>,
    /// The launch in the file that is being followed.
    pub site: Option<LaunchSite<'a>>,
}

impl<'a> Candidate<'a> {
    pub fn name(&self) -> String {
        static NOISE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\(anonymous namespace\)::|\((?:unsigned |long ?|short|int|char)+\)(\d)")
                .unwrap()
        });
        NOISE.replace_all(&self.kernel.entry().name, "$1").into_owned()
    }

    pub fn words(&self) -> Words {
        Words::of(&self.name())
    }

    pub fn answers_to(&self, asked: &str) -> bool {
        let name = self.name();
        let arguments = template_arguments(&name);
        let mut pairs = arguments.iter().zip(template_arguments(asked));
        asked == self.kernel.entry().symbol
            || (is_called(&base_name(&name), base_name(asked))
                && pairs.all(|(own, asked)| is_same_argument(own, &asked)))
    }

    /// Whether the file's launches of this name must be launches of this very kernel.
    pub fn owns_its_launches(&self) -> bool {
        self.file.own_instances(&base_name(&self.name())).eq([&self.kernel.entry().symbol])
    }

    /// Whether it is an instance of a template that the lab made, and the file did not.
    pub fn is_made_up(&self) -> bool {
        !self.file.own.contains(&self.kernel.entry().symbol)
    }

    /// The file's launches of its name, with those whose block can be read first.
    pub fn sites(&self) -> Vec<LaunchSite<'a>> {
        let sites = self.definition.into_iter().flat_map(|found| self.file.source.sites(found));
        sites.sorted_by_key(|site| site.configuration(&[]).block.is_none()).collect()
    }

    /// The file's other kernels.
    pub fn others(&self) -> impl Iterator<Item = Candidate<'a>> {
        self.file.kernels().into_iter().filter(|other| other.kernel.index != self.kernel.index)
    }

    /// Whether the two are one kernel, compiled to the same code for two architectures.
    pub fn is_same_code(&self, other: &Candidate) -> bool {
        let programs = self.kernel.program().ok().zip(other.kernel.program().ok());
        // A variable's size or value may differ, though the code does not.
        self.kernel.entry().symbol == other.kernel.entry().symbol
            && programs.is_some_and(|(own, it)| {
                own.facts.variables.is_empty() && own.does_the_same_as(&it)
            })
    }

    /// Whether its threads combine anything, as those of a kernel that fills or maps do not.
    pub fn combines(&self) -> bool {
        self.kernel.program().is_ok_and(|program| {
            let Facts { has_shared, has_shuffle, has_atomic, .. } = program.facts;
            has_shared || has_shuffle || has_atomic
        })
    }

    /// Its template's arguments, each with the name of its parameter.
    pub fn template_arguments(&self) -> Vec<(String, String)> {
        let params = self.definition.iter().flat_map(|found| &found.template);
        let names = params.map(|param| param.name.clone().unwrap_or_default());
        names.zip(template_arguments(&self.name())).collect()
    }

    /// Its template's whole-number arguments, and the named constants in its body.
    pub fn constants(&self) -> Vec<(String, i128)> {
        let Some(definition) = self.definition else { return Vec::new() };
        let arguments = self.template_arguments().into_iter();
        let arguments = arguments.filter_map(|(name, value)| Some((name, integer(&value)?)));
        let is_parameter = |name: &String| {
            let mut declared = definition.template.iter().chain(&definition.params);
            declared.any(|param| param.name.as_ref() == Some(name))
        };
        let in_body = self.file.source.constants_in(definition).into_iter();
        arguments.chain(in_body.filter(|(name, _)| !is_parameter(name))).collect()
    }
}

/// A name without its template arguments.
pub fn base_name(name: &str) -> String {
    name.split('<').next().unwrap_or(name).trim().replace("(anonymous namespace)::", "")
}

/// Whether `short` is `qualified` with some or none of its namespaces left out.
pub fn is_called(qualified: &str, short: impl AsRef<str>) -> bool {
    let rest = qualified.strip_suffix(short.as_ref());
    rest.is_some_and(|rest| rest.is_empty() || rest.ends_with("::"))
}

/// A whole-number argument as the demangler writes it: `256`, `256u` or `(unsigned int)256`.
pub fn integer(argument: &str) -> Option<i128> {
    argument.rsplit(')').next()?.trim().trim_end_matches(['u', 'l', 'U', 'L']).parse().ok()
}

fn is_same_argument(own: &str, asked: &str) -> bool {
    let squeeze = |text: &str| text.replace(' ', "");
    // A macro or an alias cannot be compared, but whatever it names was instantiated on request.
    is_called(&squeeze(own), squeeze(asked))
        || integer(own).is_some_and(|own| integer(asked).is_none_or(|asked| own == asked))
        || scalar_type(own).is_some_and(|own| scalar_type(asked).is_none_or(|asked| own == asked))
}
