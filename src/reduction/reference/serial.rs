//! A reference that comes from running a serial version of the kernel, on the simulator.
//!
//! The run gives each output's value and its inputs. Nothing is known of the formula, so its
//! sensitivity to rounding is measured: the inputs are nudged, and the outputs watched.

use std::sync::Arc;

use rand::RngExt;

use super::bound::{ErrorBound, JobTypes};
use super::{Expected, InputSets, Precision, Reference};
use crate::base::cpp_types::CppType;
use crate::base::finding::Severity;
use crate::base::refusal::Refusal;
use crate::base::value::{Column, Type, Value};
use crate::compiler::lexer::{CppToken, closing, items, lex_code, opening, rewrite, spell};
use crate::compiler::outline::{Braced, declarations};
use crate::device;
use crate::device::{Error, Kernel, Simulator, SimulatorOptions};
use crate::engine::checkers::{Combine, Correctness};
use crate::engine::ptx::Module;
use crate::reduction::data::stream;
use crate::reduction::host::{Host, Passed};

/// One nudge may happen to cancel itself.
const NUDGES: u64 = 2;
/// The least relative size of a nudge: far above a float's rounding, and far below the data.
const NUDGE: f64 = 1.0 / 4096.0;
/// For the library functions in a formula.
const SPARE_ROUNDINGS: usize = 64;

/// `source`, with a kernel that calls its last `void` function of `params` parameters, unless it
/// has a kernel already. Its plain functions become fit for a device, and lines keep their numbers.
pub fn as_kernel(source: &str, params: usize) -> Result<String, Refusal> {
    let code = lex_code(source);
    let functions: Vec<_> = declarations(&code).into_iter().filter_map(FreeFunction::of).collect();
    let is_qualified = |token: &CppToken| token.is_any(&["__device__", "__global__"]);
    let plain = functions.iter().filter(|function| !function.result.iter().any(is_qualified));
    let starts = plain.map(|function| &function.result[0]);
    let qualified =
        rewrite(source, starts.map(|start| (start, format!("__host__ __device__ {}", start.text))));
    if code.iter().any(|token| *token == "__global__") {
        return Ok(qualified);
    }
    let fits = |function: &&FreeFunction| {
        function.result.last().is_some_and(|ty| *ty == "void")
            && items(function.params, true).len() == params
    };
    let entry = functions.iter().rfind(fits).ok_or_else(|| {
        Refusal(format!(
            "the reference has no `void` function with the kernel's {params} parameters"
        ))
    })?;
    let names = items(entry.params, true).into_iter().filter_map(|param| {
        Some(param.iter().take_while(|token| !token.is_any(&["[", "="])).last()?.text.as_str())
    });
    let call = format!("{}({})", entry.name.text, names.collect::<Vec<_>>().join(", "));
    Ok(format!("{qualified}\n__global__ void lab_serial({}) {{ {call}; }}\n", spell(entry.params)))
}

/// The heading of a function that is neither a method nor `main`.
struct FreeFunction<'a> {
    /// Its type and qualifiers. Never empty.
    result: &'a [CppToken],
    name: &'a CppToken,
    params: &'a [CppToken],
}

impl<'a> FreeFunction<'a> {
    fn of(declaration: &'a [CppToken]) -> Option<FreeFunction<'a>> {
        let heading = Braced::of(declaration).filter(Braced::is_function)?.heading;
        let heading = match heading {
            [keyword, ..] if *keyword == "template" => &heading[closing(heading, 1)? + 1..],
            [_, language, rest @ ..] if language.is_quoted() => rest,
            _ => heading,
        };
        let close = heading.iter().rposition(|token| *token == ")")?;
        let open = opening(heading, close)?;
        let (name, result) = heading[..open].split_last()?;
        let is_free = *result.last()? != "::" && name.is_name() && *name != "main";
        is_free.then(|| FreeFunction { result, name, params: &heading[open + 1..close] })
    }
}

/// The last kernel of a serial version's `module` that takes what `kernel` does.
pub fn version_of(kernel: &Kernel, module: &Arc<Module>) -> Option<Kernel> {
    let wanted = kernel.entry();
    let shape = |declared: &String| match CppType::of(declared) {
        CppType::Scalar(ty) => Some((ty.is_float(), ty.size(), 0)),
        CppType::Pointer { element, lanes, .. } => {
            element.map(|ty| (ty.is_float(), ty.size(), lanes))
        }
        CppType::Other => None,
    };
    let index = module.entries().iter().rposition(|entry| {
        let types = entry.cpp_params.as_deref().zip(wanted.cpp_params.as_deref());
        entry.param_sizes == wanted.param_sizes
            && types
                .is_none_or(|(ours, theirs)| ours.iter().map(shape).eq(theirs.iter().map(shape)))
    });
    Some(Kernel { module: module.clone(), index: index? })
}

impl Reference {
    /// `host` launches the serial version on one thread. An error in that is [`Error::Invalid`].
    pub fn serial(host: &Host) -> device::Result<Reference> {
        let options = SimulatorOptions { combine: Combine::Formula, ..SimulatorOptions::default() };
        let mut simulator = Simulator::new(options);
        let outputs = host.run(&mut simulator);
        let lineages = simulator.lineages();
        let findings = simulator.finish(&Correctness::Stopped).findings;
        if let Some(fault) = findings.iter().find(|finding| finding.severity == Severity::Error) {
            let place = fault.place.as_ref().map(|place| format!(", at {}", place.span));
            let place = place.unwrap_or_default();
            return Err(Error::Invalid(format!("the reference fails{place}: {}", fault.message)));
        }
        let outputs = outputs?;

        let inputs = host.bindings.iter().filter_map(|binding| binding.passed.input());
        let types = JobTypes { input: coarsest(inputs.clone()), result: coarsest(outputs.iter()) };
        let additions = inputs.map(Column::len).max().unwrap_or(0) + SPARE_ROUNDINGS;
        let answer = host.assemble(&outputs);
        let responses = responses(host, &outputs, types)?;
        let mut bounds = Vec::new();
        for output in &outputs {
            let sizes = output.floats().map(f64::abs).filter(|size| size.is_finite());
            let typical = sizes.sum::<f64>() / output.len() as f64;
            for x in output.floats() {
                let sensitivity = x.abs() + typical + responses[bounds.len()];
                bounds.push(match output.ty.is_float() && x.is_finite() {
                    // The serial version rounds as well, however few additions the kernel makes.
                    true => ErrorBound::fixed(
                        2.0 * types.working().after(additions) * sensitivity + types.working().tiny,
                        2.0 * sensitivity,
                    ),
                    false => ErrorBound::exact(0.0),
                });
            }
        }
        let elements = answer.values.values().zip(bounds);
        let elements = elements.map(|(value, bound)| Expected::new(value, bound)).collect();
        let reference = Reference::new(elements, answer.shape, types);
        Ok(Reference { inputs: InputSets::Traced(Arc::new(lineages)), ..reference })
    }
}

fn coarsest<'a>(columns: impl Iterator<Item = &'a Column>) -> Type {
    let types = columns.map(|column| column.ty);
    let unit = |ty: &Type| if ty.is_float() { Precision::of(*ty).unit } else { 0.0 };
    types.max_by(|a, b| unit(a).total_cmp(&unit(b))).unwrap_or(Type::F64)
}

/// For each output, how far it moves for each unit of relative change in the float inputs.
fn responses(host: &Host, outputs: &[Column], types: JobTypes) -> device::Result<Vec<f64>> {
    let mut responses = vec![0.0; outputs.iter().map(Column::len).sum()];
    if !types.input.is_float() || !types.result.is_float() {
        return Ok(responses);
    }
    let size = NUDGE.max(4.0 * Precision::of(types.input).unit);
    for seed in 0..NUDGES {
        let mut rng = stream(seed, 0);
        let mut nudged = host.clone();
        for binding in &mut nudged.bindings {
            if let Passed::Input { column, .. } = &mut binding.passed
                && column.ty.is_float()
            {
                let nudge = |x: Value| x.to_f64() * (1.0 + size * rng.random_range(-1.0..1.0));
                *column = Column::cast(column.ty, column.values().map(nudge));
            }
        }
        let moved = nudged.run(&mut Simulator::new(SimulatorOptions::default()))?;
        let pairs = moved.iter().zip(outputs).flat_map(|(a, b)| a.floats().zip(b.floats()));
        for (response, (a, b)) in responses.iter_mut().zip(pairs) {
            let change = Some((a - b).abs() / size).filter(|change| change.is_finite());
            *response = change.unwrap_or(0.0).max(*response);
        }
    }
    Ok(responses)
}
