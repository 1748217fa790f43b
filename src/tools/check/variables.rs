//! Kernels that take their input, their length or their result in `__device__` variables.
//!
//! Each such variable becomes a further pointer parameter in the PTX, and the lab's buffer takes
//! its place. Inference and both devices then treat it as they do any other.

use std::sync::Arc;

use super::error::{Result, Unclear};
use super::source::CppSource;
use crate::base::cpp_types::scalar_type;
use crate::base::value::Value;
use crate::device::Kernel;
use crate::input::Number;

#[derive(Clone, Debug)]
pub struct LiftedVariable {
    /// Among the module's variables.
    index: usize,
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
        let Some(global) = source.global(&name) else { continue };
        // A function that was not inlined cannot see the kernel's parameters.
        let is_reachable = !program.facts.variables_in_calls.contains(&index);
        let ty = match scalar_type(&global.ty) {
            Some(ty) if is_reachable => ty,
            _ if global.is_set_by_host => {
                let why = format!("the host fills `{name}`, and host code is never run");
                return Err(Unclear::at_any_block(why, "pass it as a parameter").into());
            }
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

/// The same kernel, with a parameter for each of `variables`.
pub fn lift(kernel: &Kernel, variables: &[LiftedVariable]) -> Result<Kernel> {
    if variables.is_empty() {
        return Ok(kernel.clone());
    }
    let indices: Vec<usize> = variables.iter().map(|variable| variable.index).collect();
    let module = Arc::new(kernel.module.with_variables_lifted(kernel.index, &indices)?);
    Ok(Kernel { module, index: kernel.index })
}

#[cfg(all(test, feature = "cli"))]
mod tests {
    use std::process::Command;

    use super::{Arc, CppSource, Kernel, lift, liftable};
    use crate::compiler::nvcc::Nvcc;
    use crate::compiler::{CompileOptions, Compiler, Unit};
    use crate::engine::ptx;

    /// The simulator is more lenient about PTX than a GPU's driver is.
    #[test]
    #[ignore = "needs nvcc"]
    fn nvidias_assembler_accepts_the_rewritten_kernel() {
        let source = "
            __constant__ float gains[4], signs[2] = {1, -1};
            __managed__ float values[64];
            __device__ float ret;
            __global__ void sum() {
                int t = threadIdx.x;
                atomicAdd(&ret, values[t] * gains[t % 4] * gains[1] * signs[t % 2]);
            }
            void set(float* from) { cudaMemcpyToSymbol(gains, from, 16); }";
        let nvcc = Nvcc::find().unwrap();
        let unit = Unit::from_text("k.cu", source.to_owned());
        let options = CompileOptions::default();
        let module = ptx::Module::parse(nvcc.compile(&unit, &options).unwrap().ptx).unwrap();
        let kernel = Kernel { module: Arc::new(module), index: 0 };
        let variables = liftable(&kernel, &CppSource::read(&unit, &options), false).unwrap();
        let lifted = lift(&kernel, &variables).unwrap();
        let names: Vec<&str> = variables.iter().map(|variable| &*variable.name).collect();
        assert_eq!(names, ["gains", "values", "ret"]);

        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("k.ptx"), lifted.module.text()).unwrap();
        let mut ptxas = Command::new(nvcc.path().with_file_name("ptxas"));
        let output = ptxas.current_dir(&folder).args(["-arch=sm_90", "k.ptx"]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
