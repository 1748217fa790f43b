//! clang as a process. It comes in Zig's wheel, which PyPI has for every platform.

use std::fs;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use super::invocation::ClangBuild;
use super::{ClangOutput, Invocation};
use crate::compiler::names::Names;
use crate::compiler::pip::{Freshness, Wheels};
use crate::compiler::process::{self, Scratch, Termination};
use crate::compiler::{CompileOptions, Compiled, Compiler, Error, MAX_PTX_BYTES, Rejected, Unit};

/// The lowering reads the IR of this release, so no other clang is looked for.
pub const VERSION: &str = "22.1.8";

const WHEELS: Wheels =
    Wheels { name: "clang", version: VERSION, requirements: &["ziglang==0.17.1"] };

/// Host code is never run, so Linux's headers serve on every platform.
const SYSTEM_HEADERS: [&str; 7] = [
    "libcxx/include",
    "libcxxabi/include",
    "include",
    "libc/include/x86_64-linux-musl",
    "libc/include/generic-musl",
    "libc/include/x86-linux-any",
    "libc/include/any-linux-any",
];

pub struct Clang {
    zig: PathBuf,
}

impl Clang {
    pub fn find() -> Result<Clang, Error> {
        Clang::among(&WHEELS.folder()?).ok_or_else(|| {
            Error::Unavailable(
                "clang is the chosen compiler, and it is not installed: run `lab setup` (no GPU or \
                 root needed)"
                    .into(),
            )
        })
    }

    pub(in crate::compiler) fn install() -> Result<(Clang, Freshness), Error> {
        WHEELS.install(Clang::among)
    }

    fn among(packages: &Path) -> Option<Clang> {
        Some(Clang { zig: which::which(packages.join("ziglang/zig")).ok()? })
    }

    pub fn path(&self) -> &Path {
        &self.zig
    }

    fn build(&self, scratch: &Scratch, include_dirs: &[PathBuf]) -> ClangBuild {
        let library = self.zig.with_file_name("lib");
        let own = ["-include", "lab/zig_libcxx.h", "-iquote", "."].map(String::from);
        let users = include_dirs.iter().map(|folder| format!("-I{}", folder.display()));
        ClangBuild {
            work: format!("{}{MAIN_SEPARATOR}", scratch.path().display()),
            system_headers: SYSTEM_HEADERS
                .map(|folder| library.join(folder).display().to_string())
                .into(),
            arguments: own.into_iter().chain(users).collect(),
        }
    }

    fn run(
        &self,
        invocation: &Invocation,
        unit: &Unit,
        folder: &Path,
        scratch: &Scratch,
    ) -> Result<ClangOutput, Error> {
        for (name, text) in &invocation.files {
            let path = scratch.path().join(name);
            fs::create_dir_all(path.parent().unwrap_or(scratch.path()))?;
            fs::write(path, text.as_bytes())?;
        }
        let limit = process::time_limit()?;
        let mut command = process::confined(&self.zig, limit);
        command.arg("clang").args(&invocation.arguments).current_dir(folder);
        let ran = process::capture(&mut command, scratch, limit)?;
        let output = scratch.path().join(Invocation::OUTPUT);
        let ir = match ran.ending {
            Termination::OutOfTime => return Err(Rejected::too_slow(unit, limit).into()),
            Termination::Failed => None,
            Termination::Succeeded if output.metadata()?.len() > MAX_PTX_BYTES => {
                return Err(Rejected::too_large(unit).into());
            }
            Termination::Succeeded => Some(fs::read_to_string(output)?),
        };
        Ok(ClangOutput { ir, messages: ran.output })
    }
}

impl Compiler for Clang {
    fn compile(&self, unit: &Unit, options: &CompileOptions) -> Result<Compiled, Error> {
        let scratch = Scratch::new()?;
        let nest = scratch.path().join(Invocation::SOURCE).with_file_name("");
        fs::create_dir_all(&nest)?;
        let folder = unit.folder().unwrap_or(&nest);
        let names = Names::new(unit, folder, &options.include_dirs, None)?;
        let build = self.build(&scratch, &names.include_dirs());
        let run = |invocation: &Invocation| self.run(invocation, unit, folder, &scratch);
        super::compile(unit, options, &build, &|reported| names.identify(reported), &run)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compiler::dialect::Dialect;

    /// Users' files are compiled with no warnings, so this is the headers' only lint.
    #[test]
    #[ignore = "needs clang"]
    fn our_headers_draw_no_warning() {
        let clang = Clang::find().unwrap();
        let headers = ["cuda_fp16.h", "cuda_bf16.h", "cuda/atomic", "math_constants.h"];
        let unit =
            Unit::from_text("k.cu", headers.map(|name| format!("#include <{name}>\n")).concat());
        for dialect in Dialect::to_try(None) {
            let scratch = Scratch::new().unwrap();
            let build = clang.build(&scratch, &[]);
            let mut invocation =
                Invocation::new(&unit, &CompileOptions::default(), dialect, &build).unwrap();
            let arguments = &mut invocation.arguments;
            arguments.retain(|argument| argument != "-w");
            arguments.extend(["-Wall", "-Wextra", "-Werror"].map(String::from));
            // The first such folder is ours, and a system's header is never warned of.
            *arguments.iter_mut().find(|argument| *argument == "-internal-isystem").unwrap() =
                "-I".into();
            let output = clang.run(&invocation, &unit, scratch.path(), &scratch).unwrap();
            assert!(output.ir.is_some(), "{}", output.messages);
        }
    }
}
