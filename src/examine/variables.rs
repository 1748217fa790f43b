//! Kernels that take their input, their length or their result in `__device__` variables.
//!
//! Each such variable becomes a further pointer parameter in the PTX, and the lab's buffer takes
//! its place. Inference and both devices then treat it as they do any other.

use std::sync::Arc;

use regex::Regex;

use super::Unclear;
use super::signature::scalar_type;
use super::subject::Candidate;
use crate::input::Number;
use crate::ptx::{self, Datum, Module};
use crate::value::Value;

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    /// The type of a pointer to it.
    pub pointer: String,
    pub len: usize,
    pub is_set_by_host: bool,
    /// What it holds at the launch, if the file shows that.
    pub start: Option<Number>,
}

/// `[symbol]`, `[symbol+4]`, or its address as an operand.
fn uses_of(symbol: &str) -> Regex {
    Regex::new(&format!(r"(\[|,\s*){}([\]+;])", regex::escape(symbol))).expect("it is escaped")
}

impl<'a> Candidate<'a> {
    /// The same kernel with its variables as parameters, if it has any that could be.
    pub fn with_variables(&self) -> anyhow::Result<Option<Candidate<'a>>> {
        let (module, entry) = (&self.kernel.module, self.kernel.entry());
        let (text, own, code) = (module.text(), self.entry_range(), self.code());
        let (mut rewritten, mut variables) = (text[own.clone()].to_owned(), Vec::new());
        let (mut params, mut loads) = (String::new(), String::new());
        for declared in module.variables() {
            let (uses, name) = (uses_of(&declared.symbol), declared.name());
            let name = name.rsplit("::").next().unwrap_or(&name);
            let Some(global) = self.subject.program.global(name).filter(|_| uses.is_match(&code))
            else {
                continue;
            };
            // A function that was not inlined cannot see the kernel's parameters.
            let is_reachable = !uses.is_match(&code[own.len()..]);
            let ty = match scalar_type(&global.ty).filter(|_| is_reachable) {
                Some(ty) => ty,
                None if global.is_set_by_host => {
                    let why = format!("the host fills `{name}`, and host code is never run");
                    return Err(Unclear::new(why, "pass it as a parameter").into());
                }
                None => continue,
            };
            let len = declared.bytes / ty.size();
            let is_table = global.is_constant || (len > 1 && !declared.initial.is_empty());
            if is_table && !global.is_set_by_host {
                continue;
            }

            let index = entry.param_sizes.len() + variables.len();
            let (param, register) =
                (format!("{}_param_{index}", entry.symbol), format!("%lab{index}"));
            params += &format!("{}\n\t.param .u64 {param}", if index == 0 { "" } else { "," });
            loads += &format!(
                "\n\t.reg .b64 {register};\n\tld.param.u64 {register}, [{param}];\
                 \n\tcvta.to.global.u64 {register}, {register};"
            );
            rewritten =
                uses.replace_all(&rewritten, format!("${{1}}{register}${{2}}")).into_owned();
            let is_launched =
                self.definition.is_some_and(|own| !self.subject.program.sites(own).is_empty());
            let is_known = !global.is_set_by_host && (global.has_initialiser || is_launched);
            variables.push(Variable {
                name: name.to_owned(),
                pointer: format!(
                    "{}{}*",
                    global.ty,
                    if global.is_constant { " const" } else { "" }
                ),
                len,
                is_set_by_host: global.is_set_by_host,
                start: is_known.then(|| Value::from_bits(ty, first_bits(declared)).into()),
            });
        }
        let (Some(close), Some(open)) = (rewritten.find(')'), rewritten.find('{')) else {
            return Ok(None);
        };
        if variables.is_empty() {
            return Ok(None);
        }
        rewritten.insert_str(open + 1, &loads);
        rewritten.insert_str(close, &params);
        // A buffer cannot be read as constant memory, so none is left.
        let text = [&text[..own.start], &rewritten, &text[own.end..]]
            .concat()
            .replace(".const", ".global");
        let mut lifted = Candidate { variables, ..self.clone() };
        lifted.kernel.module = Arc::new(Module::parse(text)?);
        Ok(Some(lifted))
    }
}

/// A scalar's initial value, or the zero that an array starts with.
fn first_bits(variable: &ptx::Variable) -> u64 {
    let items = variable.initial.iter().zip((0..64).step_by(8 * variable.item_bytes));
    items.fold(0, |all, (item, shift)| match item {
        Datum::Bits(bits) => all | bits << shift,
        Datum::Address { .. } => all,
    })
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use crate::compiler::{Nvcc, Options, Unit};
    use crate::examine::{Request, Subject};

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
        let (nvcc, unit) = (Nvcc::find().unwrap(), Unit::from_text("k.cu", source.to_owned()));
        let subject = Subject::compile(&nvcc, &unit, &Options::default(), &Request::default());
        let subject = subject.unwrap();
        let lifted = subject.kernels()[0].with_variables().unwrap().unwrap();
        let names: Vec<&str> = lifted.variables.iter().map(|variable| &*variable.name).collect();
        assert_eq!(names, ["gains", "values", "ret"]);

        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("k.ptx"), lifted.kernel.module.text()).unwrap();
        let mut ptxas = Command::new(nvcc.path().with_file_name("ptxas"));
        let output = ptxas.current_dir(&folder).args(["-arch=sm_90", "k.ptx"]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
