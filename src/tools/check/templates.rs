//! Which instances of a kernel template to check, and how to make one that the file lacks.

use itertools::Itertools;

use super::candidate::{Candidate, Compilation, base_name, integer};
use super::error::Unclear;
use super::names::{self, Words};
use super::request::CheckRequest;
use super::source::{Declared, Definition, template_arguments};
use crate::base::cpp_types::{cpp_name, scalar_type};
use crate::base::value::Type;
use crate::compiler::Rejected;
use crate::engine::checkers::Combine;
use crate::reduction::Op;

const USUAL_BLOCK: u32 = 256;

/// A template with its arguments: `reduce<float, 256>`.
pub struct Instance<'a> {
    template: &'a Definition,
    arguments: Vec<String>,
}

impl Instance<'_> {
    /// Taking a kernel's address instantiates it, whatever its parameters are.
    pub fn statement(&self, index: usize) -> String {
        let statement = format!("void* lab_instance_{index} = (void*){};", self.spelling());
        match self.template.namespace.strip_suffix("::") {
            Some(namespace) => format!("namespace {namespace} {{ {statement} }}\n"),
            None => statement + "\n",
        }
    }

    fn spelling(&self) -> String {
        format!("{}<{}>", self.template.name, self.arguments.join(", "))
    }

    pub fn refusal(&self, rejected: &Rejected) -> Unclear {
        let (spelling, why) = (self.spelling(), rejected.first_complaint());
        Unclear::new(
            format!("it does not compile as `{spelling}` ({why})"),
            help(&self.template.name),
        )
    }
}

fn help(name: &str) -> String {
    format!("give its template arguments: --kernel '{name}<...>'")
}

fn is_type(param: &Declared) -> bool {
    param.ty.starts_with("typename") || param.ty.starts_with("class")
}

fn words(param: &Declared) -> Words {
    Words::of(param.name.as_deref().unwrap_or_default())
}

/// A lone number whose name says nothing is most often the block's size.
fn block_position(definition: &Definition) -> Option<usize> {
    let is_named = |param: &Declared| !is_type(param) && words(param).is_block_size();
    definition.template.iter().position(is_named).or(unnamed_number(definition))
}

/// A template's only whole number, if neither a default nor its name says what it should be.
pub fn unnamed_number(definition: &Definition) -> Option<usize> {
    let params = definition.template.iter().enumerate();
    let numbers = params.filter(|(_, param)| !is_type(param) && param.ty != "bool");
    let (at, param) = numbers.exactly_one().ok()?;
    let is_known =
        param.default.is_some() || words(param).is_block_size() || by_name(param, None).is_some();
    (!is_known).then_some(at)
}

/// The block size among a kernel's template arguments.
pub fn template_block(candidate: &Candidate) -> Option<u32> {
    let definition = candidate.definition?;
    let at = block_position(definition)?;
    let threads: u32 = integer(template_arguments(&candidate.name()).get(at)?)?.try_into().ok()?;
    (unnamed_number(definition).is_none() || threads >= 64).then_some(threads)
}

pub fn ask_for_arguments(definition: &Definition, param: &str) -> Unclear {
    let why =
        format!("nothing instantiates it, and its template parameter `{param}` could be anything");
    Unclear::at_any_block(why, help(&definition.name))
}

/// Whether a type parameter is what one of the kernel's pointers points to.
fn is_pointee(definition: &Definition, param: &Declared) -> bool {
    let names = |ty: &str| ty.split(' ').any(|word| Some(word) == param.name.as_deref());
    is_type(param) && definition.params.iter().any(|p| p.ty.contains('*') && names(&p.ty))
}

fn element_position(definition: &Definition) -> Option<usize> {
    definition.template.iter().position(|param| is_pointee(definition, param))
}

/// Whether an instance agrees with `--type`.
fn fits(instance: &Candidate, request: &CheckRequest) -> bool {
    let Some(definition) = instance.definition else { return true };
    let arguments = template_arguments(&instance.name());
    let ty = element_position(definition).and_then(|at| scalar_type(arguments.get(at)?));
    ty.zip(request.ty).is_none_or(|(own, asked)| own == asked)
}

/// Of instances that differ only in block size or switches, keeps the most usual. `--block`
/// chooses among them, and never makes another.
pub fn representatives<'a>(
    mut all: Vec<Candidate<'a>>,
    request: &CheckRequest,
) -> Vec<Candidate<'a>> {
    let family = |one: &Candidate| {
        let block =
            one.definition.and_then(block_position).filter(|_| template_block(one).is_some());
        let arguments = template_arguments(&one.name()).into_iter().enumerate();
        let kept = arguments
            .filter(|(at, text)| Some(*at) != block && !["true", "false"].contains(&&**text));
        (base_name(&one.name()), one.definition.map(|found| found.line), kept.collect::<Vec<_>>())
    };
    let strangeness = |one: &Candidate| {
        let arguments = template_arguments(&one.name());
        let block = template_block(one);
        let switches = arguments.iter().filter(|text| *text == "true").count();
        let is_other_block =
            block.zip(request.block).is_some_and(|(own, asked)| own as usize != asked.count());
        let distance = block.map(|block| (block < 64, block.abs_diff(USUAL_BLOCK)));
        (is_other_block, switches, distance, one.kernel.index)
    };
    // An exact name wins over flags that contradict it, so that the contradiction gets reported.
    if request.kernel.as_ref().is_none_or(|name| !name.contains('<')) {
        all.retain(|one| fits(one, request));
    }
    let is_best = |one: &&Candidate| {
        all.iter()
            .all(|other| family(other) != family(one) || strangeness(one) <= strangeness(other))
    };
    all.iter().filter(is_best).cloned().collect()
}

/// The instances to try, likeliest first. Empty if the file has one that will do.
pub fn missing<'a>(
    file: &Compilation,
    definition: &'a Definition,
    request: &CheckRequest,
) -> Result<Vec<Instance<'a>>, Unclear> {
    let instance = |arguments| Instance { template: definition, arguments };
    let mut existing = file.kernels();
    existing.retain(|one| one.definition.is_some_and(|own| std::ptr::eq(own, definition)));
    if let Some(asked) = request.kernel.as_ref().filter(|asked| asked.contains('<')) {
        let is_there = existing.iter().any(|one| one.answers_to(asked));
        return Ok(if is_there { Vec::new() } else { vec![instance(template_arguments(asked))] });
    }
    if existing.iter().any(|one| fits(one, request)) {
        return Ok(Vec::new());
    }
    if let (Some(own), Some(at), Some(ty)) =
        (existing.first(), element_position(definition), request.ty)
    {
        let mut arguments = template_arguments(&own.name());
        arguments.splice(at..=at, [cpp_name(ty).to_owned()]);
        return Ok(vec![instance(arguments)]);
    }
    let types = match (request.ty, request.op) {
        (Some(ty), _) => vec![ty],
        (None, Some(Op::Histogram)) => vec![Type::I32, Type::U32],
        _ if element_position(definition).is_none() => vec![Type::F32],
        _ => vec![Type::F32, Type::I32],
    };
    let arguments = |ty| {
        let params = definition.template.iter();
        let guesses: Vec<_> = params.map(|p| guess(file, definition, p, ty, request)).collect();
        let needed = guesses.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        let choose = |(at, (guess, param)): (usize, (Option<String>, &Declared))| {
            let unknown =
                || ask_for_arguments(definition, param.name.as_ref().unwrap_or(&param.ty));
            let argument = guess.or(param.default.clone()).ok_or_else(unknown);
            (at < needed || argument.is_err()).then_some(argument)
        };
        guesses.into_iter().zip(&definition.template).enumerate().filter_map(choose).collect()
    };
    types.into_iter().map(|ty| Result::map(arguments(ty), instance)).collect()
}

/// `None` leaves a parameter to its default.
fn guess(
    file: &Compilation,
    definition: &Definition,
    param: &Declared,
    ty: Type,
    request: &CheckRequest,
) -> Option<String> {
    let name = words(param);
    if is_type(param) && !is_pointee(definition, param) && name.has(names::FUNCTOR) {
        let combine = request.op.map_or(Combine::Sum, Op::combine);
        let fits = |name: &str| Words::of(name).operation().map(Op::combine) == Some(combine);
        let (class, is_template) = file.source.classes().into_iter().find(|it| fits(&it.0))?;
        return Some(if is_template { format!("{class}<{}>", cpp_name(ty)) } else { class });
    }
    let is_block =
        block_position(definition).is_some_and(|at| std::ptr::eq(&definition.template[at], param));
    if is_block && let Some(block) = request.block {
        return Some(block.count().to_string());
    }
    if param.default.is_some() && !(request.ty.is_some() && is_pointee(definition, param)) {
        return None;
    }
    let guess = match () {
        _ if is_type(param) && name.has(names::INDEX_TYPE) => "int".into(),
        _ if is_type(param) => cpp_name(ty).into(),
        _ if param.ty == "bool" => "false".into(),
        _ if is_block => USUAL_BLOCK.to_string(),
        _ => by_name(param, request.bins)?.to_string(),
    };
    Some(guess)
}

fn by_name(param: &Declared, bins: Option<usize>) -> Option<usize> {
    let name = words(param);
    match () {
        _ if name.is_bin_count() => Some(bins.unwrap_or(64)),
        _ if name.has(names::PER_THREAD) => Some(4),
        _ if name.has(names::WARP) && name.has("size") => Some(32),
        _ => None,
    }
}
