//! The second compiler, for where there is no nvcc: a Mac, or a browser.
//!
//! clang turns CUDA C++ into LLVM IR, with the headers in `include/` in place of NVIDIA's, and
//! `lower` turns that into PTX. Only running clang differs from place to place, so there is one set
//! of verdicts. [`Clang`] runs it as a process, and [`EmbeddedClang`] through a function.

mod diagnostics;
mod invocation;
mod ir;
mod lower;
#[cfg(feature = "cli")]
mod native;

pub use invocation::{ClangOutput, Invocation};
#[cfg(feature = "cli")]
pub use native::{Clang, VERSION};

use super::dialect::{Dialect, in_either_dialect};
use super::{CompileOptions, Compiled, Compiler, Error, MAX_PTX_BYTES, Named, Rejected, Unit};
use crate::base::source::Sources;
use invocation::ClangBuild;

/// npm's `@yowasp/clang`, whose files are in memory. The function passes an invocation's arguments
/// to its `runLLVM`, after `"clang"`. The unit can include no header of the user's.
pub struct EmbeddedClang<Run>(pub Run);

impl<Run: Fn(&Invocation) -> Result<ClangOutput, Error> + Sync> Compiler for EmbeddedClang<Run> {
    fn compile(&self, unit: &Unit, options: &CompileOptions) -> Result<Compiled, Error> {
        let identify = |reported: &str| {
            if reported == unit.alias() {
                Named { name: unit.name().to_owned(), text: Some(unit.text().clone()) }
            } else {
                Named { name: reported.to_owned(), text: None }
            }
        };
        compile(unit, options, &ClangBuild::yowasp(), &identify, &self.0)
    }
}

/// `identify` names the files that are not the build's own.
fn compile(
    unit: &Unit,
    options: &CompileOptions,
    build: &ClangBuild,
    identify: &dyn Fn(&str) -> Named,
    run: &dyn Fn(&Invocation) -> Result<ClangOutput, Error>,
) -> Result<Compiled, Error> {
    let identify = |reported: &str| match build.library_name(reported) {
        Some(name) => Named { name, text: None },
        None => identify(reported),
    };
    in_either_dialect(options, |dialect| {
        let output = run(&Invocation::new(unit, options, dialect, build)?)?;
        match output.ir {
            Some(ir) => Ok(to_ptx(&ir, unit, dialect, &identify)?),
            None => Err(diagnostics::failure(unit, &output.messages, &identify)),
        }
    })
}

fn to_ptx(
    ir: &str,
    unit: &Unit,
    dialect: Dialect,
    identify: &dyn Fn(&str) -> Named,
) -> Result<Compiled, Rejected> {
    let mut sources = Sources::default();
    sources.insert(unit.name(), unit.text().clone());
    match lower::lower(ir, dialect.arch, &mut sources, identify) {
        Ok(ptx) if ptx.len() as u64 > MAX_PTX_BYTES => Err(Rejected::too_large(unit)),
        Ok(ptx) => Ok(Compiled { ptx, sources }),
        Err(lacking) => Err(diagnostics::unlowerable(unit, lacking, &sources)),
    }
}
