//! Kernels that take their input, their length or their result in `__device__` variables.
//!
//! Each such variable becomes a further pointer parameter in the PTX, and the lab's buffer takes
//! its place. Inference and both devices then treat it as they do any other.

use super::error::{Result, Unclear};
use super::source::CppSource;
use crate::base::cpp_types::scalar_type;
use crate::base::value::Value;
use crate::device::Kernel;
use crate::input::Number;

#[derive(Clone, Debug)]
pub struct LiftedVariable {
    /// Among the module's variables.
    pub index: usize,
    pub name: String,
    /// The type of a pointer to it.
    pub pointer: String,
    pub len: usize,
    pub is_set_by_host: bool,
    /// What it holds at the launch, if the file shows that.
    pub start: Option<Number>,
}

/// Those of a kernel's variables that could be parameters.
pub fn liftable(
    kernel: &Kernel,
    source: &CppSource,
    is_launched: bool,
) -> Result<Vec<LiftedVariable>> {
    let program = kernel.program()?;
    let mut variables = Vec::new();
    for &index in &program.facts.variables {
        let declared = &kernel.module.variables()[index];
        let name = declared.name();
        let filled = || {
            let why = format!("the host fills `{name}`, and host code is never run");
            Err(Unclear::at_any_block(why, "pass it as a parameter").into())
        };
        let global = match source.global(&name) {
            Some(global) => global,
            None if declared.is_unset_constant() => return filled(),
            None => continue,
        };
        // A function that was not inlined cannot see the kernel's parameters.
        let is_reachable = !program.facts.variables_in_calls.contains(&index);
        let ty = match scalar_type(&global.ty) {
            Some(ty) if is_reachable => ty,
            _ if global.is_set_by_host => return filled(),
            _ => continue,
        };
        let len = declared.bytes / ty.size();
        let is_table = global.is_constant || (len > 1 && !declared.initial.is_empty());
        if is_table && !global.is_set_by_host {
            continue;
        }
        let is_known = !global.is_set_by_host && (global.has_initialiser || is_launched);
        variables.push(LiftedVariable {
            index,
            name,
            pointer: format!("{}{}*", global.ty, if global.is_constant { " const" } else { "" }),
            len,
            is_set_by_host: global.is_set_by_host,
            start: is_known.then(|| Value::from_bits(ty, declared.first_bits()).into()),
        });
    }
    Ok(variables)
}
