//! The second compiler, held to nvcc. `LAB_COMPILER=clang lab setup` installs it for these tests.

mod habits;
mod jobs;
mod language;
mod maths;
mod page;
mod parity;
mod refusals;

use std::sync::Arc;

use reduction_lab::compiler::{CompileOptions, Compiler, Unit};
use reduction_lab::device::Kernel;
use reduction_lab::engine::ptx::Module;

fn compile(compiler: &dyn Compiler, unit: &Unit) -> Arc<Module> {
    let compiled = compiler.compile(unit, &CompileOptions::default());
    Arc::new(Module::parse(compiled.unwrap_or_else(|error| panic!("{error}")).ptx).unwrap())
}

fn kernel(module: &Arc<Module>, name: &str) -> Kernel {
    let index = module.entries().iter().position(|entry| entry.name == name).unwrap();
    Kernel { module: module.clone(), index }
}
