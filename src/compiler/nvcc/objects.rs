//! Whole programs: each file to an object with readable PTX inside, and objects to an executable.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use rayon::prelude::*;
use regex::Regex;

use super::{KernelNeeds, Nvcc, assemble};
use crate::compiler::dialect::{Dialect, in_either_dialect};
use crate::compiler::names::{self, Names};
use crate::compiler::process::{self, Scratch, Termination, time_limit};
use crate::compiler::{Arch, CompileOptions, Compiled, Error, Named, Unit};

/// GNU ld and gold write the first, and lld the second.
static UNDEFINED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"undefined reference to [`']([^']*)'|undefined symbol: (.*)").unwrap()
});

/// A C++ function that PTX declares and does not define. The runtime's own have plain names.
static EXTERN_FUNCTION: LazyLock<regex::bytes::Regex> = LazyLock::new(|| {
    regex::bytes::Regex::new(r"(?-u)\.extern \.func\s+(\([^)]*\)\s*)?_Z").unwrap()
});
static EXTERN_VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"extern\s+__(device|constant|managed)__[^;(]*;").unwrap());

/// Makes host code call a hook before each access. The hooks are the lab's, so no header is told.
/// Each sanitizer leaves out some accesses, and g++ takes only one, so the other's pass is named.
const REPORT_ACCESSES: &str = "-fsanitize=kernel-address,-U__SANITIZE_ADDRESS__,\
    --param=asan-instrument-writes=0,--param=asan-memintrin=0,-fenable-tree-tsan0,\
    --param=tsan-instrument-func-entry-exit=0,--param=tsan-distinguish-volatile=1";

/// `# 12 "main.cu" 2`, which says where the next line of a preprocessed file comes from.
static LINE_MARKER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"^# (\d+) "(.*)""#).unwrap());

/// The compiled files of one program, in a temporary folder.
pub struct Objects {
    nvcc: Nvcc,
    scratch: Scratch,
    units: Vec<Unit>,
    /// How its files were compiled.
    dialect: Dialect,
    options: CompileOptions,
    /// The units that have an object. The others are included in the first CUDA file.
    compiled: Vec<usize>,
}

/// Where a build's compilers are started from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BuildThreads {
    /// The caller's own, whose confinement they then share.
    Current,
    Many,
}

/// Which CUDA runtime a program is linked to.
pub enum CudaRuntime {
    Nvidia,
    /// It is among the further objects.
    Own,
}

pub enum Linked {
    Executable(PathBuf),
    /// The names that nothing defines, each once.
    Undefined(Vec<String>),
    /// What the linker said of some other fault.
    Failed(String),
}

impl Nvcc {
    /// `fallback_headers` are names and texts, for headers that are found nowhere else.
    pub fn compile_objects(
        &self,
        units: Vec<Unit>,
        options: &CompileOptions,
        fallback_headers: &[(&str, &str)],
        threads: BuildThreads,
    ) -> Result<Objects, Error> {
        let scratch = Scratch::new()?;
        let headers = scratch.path().join("headers");
        fs::create_dir(&headers)?;
        for (name, text) in fallback_headers {
            fs::write(headers.join(name), text)?;
        }
        let mut options = options.clone();
        options.include_dirs.push(headers);
        let mut objects = Objects {
            nvcc: self.clone(),
            scratch,
            compiled: (0..units.len()).collect(),
            units,
            dialect: Dialect { arch: Arch::OLDEST, standard: "" },
            options: options.clone(),
        };
        let dialect = in_either_dialect(&options, |dialect| {
            objects.compile_all(dialect, &options, threads).map(|()| dialect)
        })?;
        objects.dialect = dialect;
        objects.join_if_needed(dialect, options)?;
        Ok(objects)
    }
}

impl Objects {
    /// The compute capability that the code is for, such as 75.
    pub fn arch(&self) -> u32 {
        self.dialect.arch.number()
    }

    /// It is removed when these are dropped.
    pub fn folder(&self) -> &Path {
        self.scratch.path()
    }

    fn unit_folder(&self, index: usize) -> PathBuf {
        self.folder().join(index.to_string())
    }

    /// Names that are private to a file are made from its own, so each copy has another.
    fn copy(&self, index: usize) -> PathBuf {
        let name = format!("lab-unit-{index}.{}", language(&self.units[index]));
        super::nest(&self.unit_folder(index)).join(name)
    }

    fn object(&self, index: usize) -> PathBuf {
        self.unit_folder(index).join("unit.o")
    }

    fn names(&self, index: usize) -> anyhow::Result<Names<'_>> {
        let unit = &self.units[index];
        let nest = super::nest(&self.unit_folder(index));
        Names::new(
            unit,
            unit.folder().unwrap_or(&nest),
            &self.options.include_dirs,
            Some(&self.nvcc.path),
        )
    }

    fn compile_all(
        &self,
        dialect: Dialect,
        options: &CompileOptions,
        threads: BuildThreads,
    ) -> Result<(), Error> {
        let compile = |&index: &usize| self.compile(index, dialect, options);
        if threads == BuildThreads::Current {
            return self.compiled.iter().try_for_each(compile);
        }
        // All end before any error is returned, so that it is always the first file's.
        let outcomes: Vec<_> = self.compiled.par_iter().map(compile).collect();
        outcomes.into_iter().collect()
    }

    fn compile(
        &self,
        index: usize,
        dialect: Dialect,
        options: &CompileOptions,
    ) -> Result<(), Error> {
        let unit = &self.units[index];
        let code = format!("-code={}", dialect.arch.virtual_name());
        let own =
            ["-c", "-g", "--threads=2", "--no-compress", &code, "-Xcompiler", REPORT_ACCESSES];
        let flags = [&own[..], self.openmp_flags()].concat();
        self.nvcc
            .run_on_copy(unit, options, dialect, &flags, [&self.copy(index), &self.object(index)])
            .map(drop)
    }

    fn openmp_flags(&self) -> &'static [&'static str] {
        let is_used = self.units.iter().any(|unit| unit.text().contains("<omp.h>"));
        if is_used { &["-Xcompiler", "-fopenmp"] } else { &[] }
    }

    /// Device code that uses another file's is built with `-rdc` elsewhere, and linked as machine
    /// code. PTX cannot be linked, so such files are compiled again as one.
    fn join_if_needed(
        &mut self,
        dialect: Dialect,
        mut options: CompileOptions,
    ) -> Result<(), Error> {
        let is_cuda = |&index: &usize| language(&self.units[index]) == "cu";
        let cuda: Vec<usize> = self.compiled.iter().copied().filter(is_cuda).collect();
        let [first, ref others @ ..] = cuda[..] else { return Ok(()) };
        let reaches_out = |&index: &usize| {
            EXTERN_VARIABLE.is_match(self.units[index].text())
                || fs::read(self.object(index))
                    .is_ok_and(|object| EXTERN_FUNCTION.is_match(&object))
        };
        if others.is_empty() || !cuda.iter().any(reaches_out) {
            return Ok(());
        }
        for unit in others.iter().map(|&index| &self.units[index]) {
            let Some(folder) = unit.folder() else { return Ok(()) };
            options.appendix += &format!("#include \"{}\"\n", folder.join(unit.alias()).display());
        }
        self.compiled.retain(|index| !others.contains(index));
        self.compile(first, dialect, &options).map_err(|error| match error {
            Error::Rejected(rejected) => Error::Unavailable(format!(
                "these files share device code, so `lab exec` has to compile them as one, and \
                 then {rejected}"
            )),
            other => other,
        })
    }

    /// Compiles C++ of the lab's own, which is in [`Objects::folder`], to an object beside it.
    pub fn compile_host_code(&self, source: &Path) -> Result<PathBuf, Error> {
        let object = source.with_extension("o");
        let mut command = process::confined(&self.nvcc.path, time_limit()?);
        command.args(["-c", "-O3", "-w", "-std=c++17", "-allow-unsupported-compiler", "-o"]);
        let ran =
            process::capture(command.arg(&object).arg(source), &Scratch::new()?, time_limit()?)?;
        if ran.ending == Termination::Succeeded {
            Ok(object)
        } else {
            Err(self.nvcc.broken(&ran.output))
        }
    }

    /// The executable has a fixed address, and lies in [`Objects::folder`].
    pub fn link(&self, further: &[PathBuf], runtime: CudaRuntime) -> Result<Linked, Error> {
        let mut command = process::confined(&self.nvcc.path, time_limit()?);
        command.args(["--no-device-link", "-cudadevrt", "none", "-allow-unsupported-compiler"]);
        command.args(["-Xcompiler", "-no-pie,-pthread"]).env("LC_ALL", "C");
        command
            .args(self.openmp_flags())
            .args(self.compiled.iter().map(|&index| self.object(index)))
            .args(further);
        let executable = match runtime {
            CudaRuntime::Own => {
                command.args(["-cudart", "none", "-ldl"]);
                self.folder().join("program")
            }
            CudaRuntime::Nvidia => {
                // pip's toolkit has `lib` where nvcc looks for `lib64`.
                let libraries = vec![self.nvcc.path.with_file_name("../lib")];
                command.env("LIBRARY_PATH", super::prepend(libraries, "LIBRARY_PATH")?);
                self.folder().join("program-for-gpu")
            }
        };
        let ran =
            process::capture(command.arg("-o").arg(&executable), &Scratch::new()?, time_limit()?)?;
        if ran.ending == Termination::Succeeded {
            return Ok(Linked::Executable(executable));
        }
        let mut undefined: Vec<String> = Vec::new();
        for name in
            UNDEFINED.captures_iter(&ran.output).filter_map(|found| found.get(1).or(found.get(2)))
        {
            if !undefined.iter().any(|known| known == name.as_str()) {
                undefined.push(name.as_str().into());
            }
        }
        Ok(if undefined.is_empty() {
            Linked::Failed(ran.output)
        } else {
            Linked::Undefined(undefined)
        })
    }

    /// What a kernel of the program's needs on an H100, or on the later card that it is built for.
    pub fn kernel_needs(&self, ptx: &str, symbol: &str) -> Option<KernelNeeds> {
        assemble::needs(&self.nvcc.path, ptx, symbol, self.arch().max(90)).ok()?
    }

    /// One of the program's own files goes by the name that it was given, whichever file includes it.
    fn identify(&self, path: &str) -> Named {
        let names = (0..self.units.len()).filter_map(|index| self.names(index).ok());
        let named: Vec<Named> = names.map(|names| names.identify(path)).collect();
        let is_unit = |named: &Named| self.units.iter().any(|unit| unit.name() == named.name);
        let best = named.into_iter().min_by_key(|named| (!is_unit(named), named.name.len()));
        best.unwrap_or(Named { name: path.into(), text: None })
    }

    /// The user's name for a path in the debug information, and its text. `None` for a library's
    /// file, or one that nvcc generated and has removed.
    pub fn source_at(&self, path: &str) -> Option<(String, Arc<str>)> {
        let Named { name, text } = self.identify(path);
        text.filter(|_| !name.contains("lab-unit-")).map(|text| (name, text))
    }

    /// Each of the user's files with its macros expanded, line for line. One that cannot be is left
    /// out.
    pub fn expanded_sources(&self) -> BTreeMap<String, String> {
        let mut files: BTreeMap<String, Vec<String>> = BTreeMap::new();
        let mut names: BTreeMap<String, Option<String>> = BTreeMap::new();
        for (index, unit) in self.units.iter().enumerate() {
            let copy = self.copy(index);
            let output = copy.with_extension("expanded");
            // nvcc preprocesses for the device, and the host's code is wanted.
            let flags = ["-E", "-Xcompiler", "-U__CUDA_ARCH__"];
            let ran =
                self.nvcc.run_on_copy(unit, &self.options, self.dialect, &flags, [&copy, &output]);
            let text = ran.ok().and_then(|_| fs::read(output).ok()).unwrap_or_default();
            let earlier: Vec<String> = files.keys().cloned().collect();
            let (mut file, mut number) = (None, 0);
            for line in String::from_utf8_lossy(&text).lines() {
                if let Some(marker) = LINE_MARKER.captures(line) {
                    let name = names
                        .entry(marker[2].into())
                        .or_insert_with_key(|path| Some(self.source_at(path)?.0));
                    file = name.clone().filter(|name| !earlier.contains(name));
                    number = marker[1].parse().unwrap_or(0).min(text.len());
                } else if let (Some(file), 1..) = (&file, number) {
                    let lines = files.entry(file.clone()).or_default();
                    lines.resize(lines.len().max(number), String::new());
                    lines[number - 1] += line;
                    number += 1;
                }
            }
        }
        files.into_iter().map(|(name, lines)| (name, lines.join("\n"))).collect()
    }

    /// The program's PTX, with its files named as the user would.
    pub fn name_sources(&self, ptx: &str) -> Compiled {
        names::rewrite_files(ptx, |path| self.identify(path))
    }
}

/// The extension by which nvcc knows the file's language.
fn language(unit: &Unit) -> &'static str {
    match Path::new(unit.name()).extension().and_then(|extension| extension.to_str()) {
        Some("c") => "c",
        Some("cc" | "cpp" | "cxx") => "cpp",
        _ => "cu",
    }
}
