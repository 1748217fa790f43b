//! Finds, installs and runs NVIDIA's compiler.

mod assemble;
mod errors;
mod install;
mod locate;
#[cfg(target_os = "linux")]
mod objects;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Context;
pub use assemble::KernelNeeds;
pub use install::VERSION;
pub(super) use install::install;
#[cfg(target_os = "linux")]
pub use objects::{BuildThreads, CudaRuntime, Linked, Objects};

use super::dialect::{Dialect, in_either_dialect};
use super::names::Names;
use super::process::{Scratch, TIME_LIMIT, Termination, time_limit};
use super::{
    Arch, CompileOptions, Compiled, Compiler, Error, MAX_PTX_BYTES, Rejected, Unit, empty_headers,
    process,
};
use crate::base::cpp_types;

#[derive(Clone, Debug)]
pub struct Nvcc {
    path: PathBuf,
}

impl Compiler for Nvcc {
    fn toolkit(&self) -> Option<PathBuf> {
        Some(self.path.parent()?.parent()?.to_owned())
    }

    fn compile(&self, unit: &Unit, options: &CompileOptions) -> Result<Compiled, Error> {
        in_either_dialect(options, |dialect| self.compile_as(dialect, unit, options))
    }
}

impl Nvcc {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Such as `13.0.88`.
    pub fn version(&self) -> Result<String, Error> {
        let mut command = process::confined(&self.path, TIME_LIMIT);
        let ran = process::capture(command.arg("--version"), &Scratch::new()?, TIME_LIMIT)?;
        let version =
            ran.output.split_once(", V").and_then(|(_, rest)| rest.split_whitespace().next());
        Ok(version.ok_or_else(|| self.broken(&ran.output))?.to_owned())
    }

    fn compile_as(
        &self,
        dialect: Dialect,
        unit: &Unit,
        options: &CompileOptions,
    ) -> Result<Compiled, Error> {
        let scratch = Scratch::new()?;
        let copy = nest(scratch.path()).join("lab-unit.cu");
        let output = copy.with_extension("ptx");
        let names = self.run_on_copy(unit, options, dialect, &["-ptx"], [&copy, &output])?;
        if output.metadata()?.len() > MAX_PTX_BYTES {
            return Err(Rejected::too_large(unit).into());
        }
        let compiled = names.rewrite(&String::from_utf8_lossy(&fs::read(&output)?));
        let mut objections = assemble::objections(&self.path, &output, dialect.arch)?;
        // The last dialect to try is our guess, so what needs a later one is not refused.
        if options.arch.is_none() && dialect.arch != Arch::OLDEST {
            objections.retain(|objection| !objection.is_about_target());
        }
        if !objections.is_empty() {
            return Err(assemble::rejection(unit, &compiled, objections).into());
        }
        Ok(compiled)
    }

    // nvcc pastes its arguments into shell commands, so nothing that a user named is among them:
    // the source is a copy, macros are written into it, and folders travel in the environment.
    fn run_on_copy<'a>(
        &self,
        unit: &'a Unit,
        options: &'a CompileOptions,
        dialect: Dialect,
        flags: &[&str],
        [copy, output]: [&Path; 2],
    ) -> Result<Names<'a>, Error> {
        let nest = copy.parent().context("the copy is in no folder")?;
        fs::create_dir_all(nest)?;
        if cfg!(windows) {
            cpp_types::narrow_long();
        }
        fs::write(copy, unit.translation_unit(options)?)?;

        let folder = unit.folder().unwrap_or(nest);
        let names = Names::new(unit, folder, &options.include_dirs, Some(&self.path))?;
        let empty = empty_headers::write(nest, &options.empty_headers)?;
        let searched = names.include_dirs().into_iter().chain(empty).collect();
        let (local_headers, search_path) =
            if cfg!(windows) { ("-I.", "INCLUDE") } else { ("-iquote,.", "CPATH") };
        // Thrust and CUB take nvcc most of a minute, once the host's code is compiled too.
        let is_heavy = flags.contains(&"-c")
            && ["<thrust/", "<cub/"].iter().any(|name| unit.text().contains(name));
        let limit = time_limit()? * if is_heavy { 5 } else { 1 };
        let mut command = process::confined(&self.path, limit);
        command
            .args(["-lineinfo", "-w", "--extended-lambda", "--expt-relaxed-constexpr"])
            .args(["-allow-unsupported-compiler", "-Xcompiler", local_headers])
            .arg(format!("-arch={}", dialect.arch.virtual_name()))
            .arg(dialect.standard)
            .args(flags)
            .arg(copy)
            .arg("-o")
            .arg(output)
            .current_dir(folder)
            .env(search_path, prepend(searched, search_path)?)
            .env("LC_ALL", "C");
        if unit.is_sealed() {
            command.args(["--keep", "--keep-dir"]).arg(nest);
        }

        let ran = process::capture(&mut command, &Scratch::new()?, limit)?;
        if unit.is_sealed() {
            super::sealed::refuse_generated(unit, nest)?;
        }
        match ran.ending {
            Termination::Succeeded if output.exists() => Ok(names),
            Termination::OutOfTime => Err(Rejected::too_slow(unit, limit).into()),
            _ => match errors::rejection(unit, &names, &ran.output) {
                Some(rejected) => Err(rejected.into()),
                None => Err(self.broken(&ran.output)),
            },
        }
    }

    fn broken(&self, output: &str) -> Error {
        let advice = if output.contains("host compiler") || output.contains("cl.exe") {
            "nvcc needs a C++ compiler: install g++ (`sudo apt install g++`), or Visual Studio's \
             C++ tools on Windows"
        } else {
            "run `lab setup`, and set LAB_NVCC to the path that it prints"
        };
        let said = textwrap::indent(output.trim(), "  | ");
        Error::Unavailable(format!(
            "{} does not work:\n{said}\n  = help: {advice}",
            self.path.display()
        ))
    }
}

/// Deep enough that `#include "../../common.h"` finds no stranger's file beside a copy.
fn nest(scratch: &Path) -> PathBuf {
    scratch.join("1/2/3/4")
}

fn prepend(folders: Vec<PathBuf>, variable: &str) -> anyhow::Result<OsString> {
    let inherited = env::var_os(variable).unwrap_or_default();
    let inherited = env::split_paths(&inherited).filter(|path| !path.as_os_str().is_empty());
    env::join_paths(folders.into_iter().chain(inherited))
        .context("the compiler cannot search an -I folder with that name")
}
