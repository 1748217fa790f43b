//! A user's own version of a lab's kernels.

use std::sync::Arc;

use super::Lab;
use crate::base::cpp_types::{CppType, integer_type, pointee};
use crate::base::source::Sources;
use crate::base::value::Type;
use crate::base::words::choices;
use crate::compiler::lexer::lex_code;
use crate::compiler::{CompileOptions, Compiler, Unit, compile_portably};
use crate::device;
use crate::device::{Arg, Error, Kernel, Launch};
use crate::engine::ptx::{Entry, Module};

#[derive(Debug)]
pub(super) struct UserSource {
    pub name: String,
    pub module: Arc<Module>,
    pub sources: Sources,
}

impl UserSource {
    pub fn compile(lab: &Lab, compiler: &dyn Compiler, unit: &Unit) -> anyhow::Result<UserSource> {
        let code = lex_code(unit.text());
        // A macro would wreck the file's own declaration of the same name.
        let declares = |name: &str| code.array_windows().any(|[a, b]| *a == name && *b == "=");
        let wanted = lab.defines.iter().filter(|(name, _)| !declares(name));
        let defines = wanted.map(|(name, value)| format!("{name}={value}")).collect();
        let options = CompileOptions { defines, ..CompileOptions::default() };
        let compiled = compile_portably(compiler, unit, &options)?;
        Ok(UserSource {
            name: unit.name().to_owned(),
            module: Arc::new(Module::parse(compiled.ptx)?),
            sources: compiled.sources,
        })
    }

    /// The user's kernel in place of the lab's `own`. The file need not have helper kernels.
    pub fn replace(&self, lab: &Lab, own: Kernel) -> device::Result<Kernel> {
        let wanted = own.entry();
        let entries = self.module.entries();
        let named = || (0..entries.len()).filter(|&index| is_named_like(&entries[index], wanted));
        if let Some(index) = named().find(|&index| takes_arguments_of(&entries[index], wanted)) {
            return Ok(Kernel { module: self.module.clone(), index });
        }
        if !lab.entries.contains(&split(&wanted.name).0) {
            return Ok(own);
        }
        let has = match named().next() {
            Some(index) => format!("has `{}`", signature(&entries[index])),
            None if entries.is_empty() => {
                "has no kernel (a template counts once it is instantiated)".to_owned()
            }
            None => {
                format!("has only {}", choices(entries.iter().map(|entry| entry.name.as_str())))
            }
        };
        Err(Error::MissingKernel(format!(
            "the driver of {} launches `{}`, but {} {has}",
            lab.name,
            signature(wanted),
            self.name
        )))
    }
}

/// `ns::sum<float>` gives `sum` and `float`.
fn split(name: &str) -> (&str, &str) {
    let (path, arguments) = name.split_once('<').unwrap_or((name, ""));
    (path.rsplit("::").next().unwrap_or(path), arguments.strip_suffix('>').unwrap_or(arguments))
}

/// Namespaces do not matter, and a functor called `MinOp` or `op_min` serves as `Min`.
fn is_named_like(entry: &Entry, wanted: &Entry) -> bool {
    let ((name, arguments), (wanted, wanted_arguments)) = (split(&entry.name), split(&wanted.name));
    name == wanted && arguments.to_lowercase().contains(&wanted_arguments.to_lowercase())
}

/// Integers may differ in width, as they may in a C++ call. Pointers must agree.
fn takes_arguments_of(entry: &Entry, wanted: &Entry) -> bool {
    let types_agree = match (&entry.cpp_params, &wanted.cpp_params) {
        (Some(got), Some(wanted)) => got.iter().zip(wanted).all(|(a, b)| class(a) == class(b)),
        _ => true,
    };
    types_agree && entry.param_sizes.len() == wanted.param_sizes.len()
}

/// Whether a C++ type is a pointer, and the number that it is or points to, less what may differ.
fn class(declared: &str) -> (bool, Option<Type>) {
    let number = match CppType::of(declared) {
        CppType::Scalar(ty) | CppType::Pointer { element: Some(ty), .. } if ty.is_float() => {
            Some(ty)
        }
        CppType::Pointer { element, .. } => element.map(|ty| integer_type(ty.size(), false)),
        CppType::Scalar(_) | CppType::Other => None,
    };
    (pointee(declared).is_some(), number)
}

fn signature(entry: &Entry) -> String {
    match &entry.cpp_params {
        Some(params) => format!("{}({})", entry.name, params.join(", ")),
        None => format!("{} with {} parameters", entry.name, entry.param_sizes.len()),
    }
}

/// `kernel<<<grid, block, shared_bytes>>>(args)`. As in C++, an integer argument takes the width
/// of its parameter, so a user's kernel may count in `size_t` where the lab's counts in `int`.
pub(super) fn call<const N: usize>(
    kernel: &Kernel,
    grid: u32,
    block: u32,
    shared_bytes: usize,
    args: [Arg; N],
) -> Launch {
    let mut args = Vec::from(args);
    for (Arg(bytes), &size) in args.iter_mut().zip(&kernel.entry().param_sizes) {
        bytes.resize(size, 0);
    }
    Launch::new(kernel, grid, block, shared_bytes, args)
}
