//! Builds the user's files as they are, and links them to our runtime in place of NVIDIA's.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

use crate::base::digest::sha256_hex;
use crate::base::words::quoted_list;
use crate::compiler::nvcc::{BuildThreads, CudaRuntime, Linked, Nvcc, Objects};
use crate::compiler::{self, CompileOptions, Rejected, Repairs, Unit, data_folder};

static CLIENT: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/tools/exec/client");
const PROFILER_HEADER: (&str, &str) =
    ("cuda_profiler_api.h", include_str!("client/cuda_profiler_api.h"));

const PRELUDE: &str =
    concat!(include_str!("client/cub_status.h"), include_str!("client/hook_calls.h"));
/// A prelude that sends all that a file prints to standard error.
pub const PRINTS_ASIDE: &str = include_str!("client/prints_aside.h");
/// The objects that host code calls at each access, on a GPU too.
const HOOKS: [&str; 2] = ["accesses.o", "shadow.o"];
const RUNTIME_FOLDER: &str = "runtime";

/// How the functions and headers of each library begin, and its name.
const LIBRARIES: [(&str, &str); 13] = [
    ("cublas", "cuBLAS"),
    ("cudnn", "cuDNN"),
    ("cufft", "cuFFT"),
    ("curand", "cuRAND"),
    ("cusolver", "cuSOLVER"),
    ("cusparse", "cuSPARSE"),
    ("cutensor", "cuTENSOR"),
    ("nccl", "NCCL"),
    ("npp", "NPP"),
    ("nvml", "NVML"),
    ("nvrtc", "NVRTC"),
    ("nvtx", "NVTX"),
    ("nvToolsExt", "NVTX"),
];

/// A program that is ready to run. Its files are removed when it is dropped.
pub struct Executable {
    pub(super) objects: Objects,
    pub(super) repairs: Repairs,
    path: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    #[error(transparent)]
    Compiler(#[from] compiler::Error),
    /// The files compile, but are no whole program.
    #[error("{why}{}", .help.map(|help| format!(": {help}")).unwrap_or_default())]
    Incomplete { why: String, help: Option<&'static str> },
    /// The program needs a library that the simulator lacks.
    #[error("{0}")]
    Unsupported(String),
}

impl From<std::io::Error> for BuildError {
    fn from(error: std::io::Error) -> BuildError {
        BuildError::Compiler(error.into())
    }
}

impl BuildError {
    /// Whether the program may well be right, and this machine or the simulator lacks something.
    pub fn cannot_run_here(&self) -> bool {
        matches!(
            self,
            BuildError::Unsupported(_) | BuildError::Compiler(compiler::Error::Unavailable(_))
        )
    }
}

impl Executable {
    pub fn build(
        nvcc: &Nvcc,
        units: &[Unit],
        options: &CompileOptions,
        threads: BuildThreads,
    ) -> Result<Executable, BuildError> {
        let repairs = Repairs::default();
        let compile = |options: &CompileOptions| {
            nvcc.compile_objects(units.to_vec(), options, &[PROFILER_HEADER], threads)
        };
        let options = CompileOptions { prelude: PRELUDE.into(), ..options.clone() };
        let objects = repairs.build(&options, compile).map_err(|error| match error {
            compiler::Error::Rejected(rejected) => missing_library(rejected, &repairs),
            other => other.into(),
        })?;
        let mut runtime = runtime_objects(nvcc, &objects)?;
        let mut linked = objects.link(&runtime, CudaRuntime::Own)?;
        if let Linked::Undefined(names) = &linked
            && names.iter().all(|name| is_runtime_function(name))
        {
            runtime.push(stand_ins(&objects, names)?);
            linked = objects.link(&runtime, CudaRuntime::Own)?;
        }
        let path = executable(linked)?;
        Ok(Executable { objects, repairs, path })
    }

    /// Compiles our runtime now, for builds that will not be allowed to write to the data folder.
    pub fn cache_runtime(nvcc: &Nvcc) -> Result<(), BuildError> {
        if runtime_cache(nvcc)?.exists() {
            return Ok(());
        }
        let empty = [Unit::from_text("empty.cpp", "int main() {}")];
        Executable::build(nvcc, &empty, &CompileOptions::default(), BuildThreads::Current).map(drop)
    }

    /// The headers that were not found, and that the program compiled without.
    pub fn missing_headers(&self) -> Vec<String> {
        self.repairs.missing_headers()
    }

    /// The program's file. It runs only under [`Executable::run`].
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn link_for_gpu(&self) -> Result<PathBuf, BuildError> {
        let hooks = HOOKS.map(|name| self.objects.folder().join(RUNTIME_FOLDER).join(name));
        executable(self.objects.link(&hooks, CudaRuntime::Nvidia)?)
    }
}

fn runtime_cache(nvcc: &Nvcc) -> Result<PathBuf, BuildError> {
    let toolkit = format!("{:?}", (nvcc.path(), nvcc.path().metadata()?.modified()?));
    let texts = CLIENT.files().map(|file| file.contents()).chain([toolkit.as_bytes()]);
    let digest = sha256_hex(texts.collect::<Vec<_>>().concat());
    Ok(data_folder()?.join(format!("runtime-{}", &digest[..16])))
}

/// Our runtime's objects, beside the program's. They are compiled once for each toolkit.
fn runtime_objects(nvcc: &Nvcc, objects: &Objects) -> Result<Vec<PathBuf>, BuildError> {
    let cache = runtime_cache(nvcc)?;
    let folder = objects.folder().join(RUNTIME_FOLDER);
    fs::create_dir(&folder)?;
    CLIENT.extract(&folder)?;
    let is_source = |name: &&Path| name.extension().is_some_and(|extension| extension == "cpp");
    let sources: Vec<&Path> = CLIENT.files().map(|file| file.path()).filter(is_source).collect();
    let object = |source: &Path| {
        let name = source.with_extension("o");
        if fs::copy(cache.join(&name), folder.join(&name)).is_err() {
            let compiled = objects.compile_host_code(&folder.join(source))?;
            // Where the data folder is read-only, it is compiled every time.
            let _ = keep(&compiled, &cache, &name);
        }
        Ok(folder.join(name))
    };
    sources.into_iter().map(object).collect()
}

/// The file appears whole or not at all, since another `lab` may be reading.
fn keep(file: &Path, folder: &Path, name: &Path) -> std::io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut staged = tempfile::NamedTempFile::new_in(folder)?;
    staged.write_all(&fs::read(file)?)?;
    staged.persist(folder.join(name))?;
    Ok(())
}

fn is_runtime_function(name: &str) -> bool {
    name.trim_start_matches('_').starts_with("cuda")
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// A function that our runtime lacks stops the program only if it is called.
fn stand_ins(objects: &Objects, names: &[String]) -> Result<PathBuf, BuildError> {
    let stand_in =
        |name: &String| format!("int {name}() {{ return labUnsupported(\"{name}\"); }}\n");
    let functions: String = names.iter().map(stand_in).collect();
    let source = objects.folder().join("stand-ins.cpp");
    fs::write(
        &source,
        format!("extern \"C\" {{\nint labUnsupported(const char*);\n{functions}}}\n"),
    )?;
    Ok(objects.compile_host_code(&source)?)
}

fn library_of(name: &str) -> Option<&'static str> {
    let is_driver =
        name.strip_prefix("cu").is_some_and(|rest| rest.starts_with(char::is_uppercase));
    let known = LIBRARIES.iter().find(|(start, _)| name.starts_with(start));
    known
        .map(|&(_, library)| library)
        .or((is_driver && !name.contains(['(', '.'])).then_some("CUDA's driver API"))
}

fn unsupported(library: &str, evidence: &str) -> BuildError {
    BuildError::Unsupported(format!(
        "the program uses {library} ({evidence}), which `lab exec` cannot run: it has the CUDA \
         runtime, Thrust and CUB"
    ))
}

/// The toolkit that `lab setup` installs has no headers for the libraries.
fn missing_library(rejected: Rejected, repairs: &Repairs) -> BuildError {
    let lines = rejected.errors.iter().filter_map(|error| error.line_text.as_deref());
    let code = lines.collect::<String>().to_lowercase();
    let missing = repairs.missing_includes().into_iter().find_map(|(header, span)| {
        // These are only headers, so the program runs once they are found.
        if header == "curand_kernel.h" || header.starts_with("nvtx3/") {
            return None;
        }
        let library = library_of(&header).filter(|name| code.contains(&name.to_lowercase()))?;
        Some(unsupported(library, &format!("`{header}`, at {span}")))
    });
    missing.unwrap_or_else(|| compiler::Error::from(rejected).into())
}

fn executable(linked: Linked) -> Result<PathBuf, BuildError> {
    let (why, help) = match linked {
        Linked::Executable(path) => return Ok(path),
        Linked::Undefined(mut names) => {
            if let Some(found) = names
                .iter()
                .find_map(|name| Some(unsupported(library_of(name)?, &format!("`{name}`"))))
            {
                return Err(found);
            }
            names.retain(|name| !is_runtime_function(name));
            if names.iter().any(|name| name == "main") {
                let help = "add the file that has it, or try its kernels alone with `lab check`";
                ("the program has no `main`".into(), Some(help))
            } else {
                let help = "name every source file of the program";
                (format!("nothing defines {}", quoted_list(&names)), Some(help))
            }
        }
        Linked::Failed(said) => match said.split_once("multiple definition of `") {
            Some((_, rest)) => {
                let name = rest.split('\'').next().unwrap_or_default();
                let help =
                    "leave out a file that another includes, or that is a program of its own";
                (format!("`{name}` is defined in more than one file"), Some(help))
            }
            None => {
                let quoted = textwrap::indent(said.trim(), "  | ");
                (format!("the program does not link:\n{quoted}"), None)
            }
        },
    };
    Err(BuildError::Incomplete { why, help })
}
