//! Asks ptxas whether it would take the PTX. It refuses things that nvcc's first pass lets through,
//! such as bad inline assembly, and the simulator must not pass what could never run. It also
//! says what only it decides: a kernel's registers, and its stack.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::compiler::process::{Scratch, time_limit};
use crate::compiler::{Arch, Compiled, Error, Rejected, SourceError, Unit, process};
use crate::engine::ptx::Module;

/// `ptxas k.ptx, line 28; error   : …`, with no line if the whole file is at fault.
static REFUSAL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^ptxas(?: .*, line (\d+);)? error +: (.*?)\r?$").unwrap());

static REGISTERS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"Used (\d+) registers").unwrap());
static FRAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"Function properties for (\S+)\s+(\d+) bytes stack frame").unwrap()
});

/// For each thread.
#[derive(Clone, Debug)]
pub struct KernelNeeds {
    pub registers: usize,
    /// The symbol of the kernel and of each function that it calls, with the bytes of its frame.
    pub frames: Vec<(String, usize)>,
}

/// `None` if ptxas refuses the kernel.
pub fn needs(
    nvcc: &Path,
    ptx: &str,
    symbol: &str,
    arch: u32,
) -> Result<Option<KernelNeeds>, Error> {
    let scratch = Scratch::new()?;
    let file = scratch.path().join("module.ptx");
    std::fs::write(&file, ptx)?;
    let mut command = process::confined(&nvcc.with_file_name("ptxas"), time_limit()?);
    command.args(["-v", &format!("-arch=sm_{arch}"), &format!("--entry={symbol}"), "-o"]);
    command.arg(file.with_extension("cubin")).arg(&file).env("LC_ALL", "C");
    let said = process::capture(&mut command, &scratch, time_limit()?)?.output;
    let frames =
        FRAME.captures_iter(&said).filter_map(|it| Some((it[1].into(), it[2].parse().ok()?)));
    let registers = REGISTERS.captures(&said).and_then(|found| found[1].parse().ok());
    Ok(registers.map(|registers| KernelNeeds { registers, frames: frames.collect() }))
}

/// One reason for which ptxas refuses a file.
pub struct Objection {
    ptx_line: Option<u32>,
    message: String,
}

impl Objection {
    /// Whether ptxas would take it for some other architecture.
    pub fn is_about_target(&self) -> bool {
        self.message.contains(".target")
    }
}

pub fn objections(nvcc: &Path, ptx: &Path, arch: Arch) -> Result<Vec<Objection>, Error> {
    let limit = time_limit()?;
    let mut command = process::confined(nvcc, limit);
    // Relocatable, since a function may be defined in another file.
    command
        .args(["-cubin", "-rdc=true", "-Xptxas", "-O0", "-allow-unsupported-compiler"])
        .arg(format!("-arch={arch}"))
        .arg(ptx)
        .arg("-o")
        .arg(ptx.with_extension("cubin"))
        .env("LC_ALL", "C");
    let ran = process::capture(&mut command, &Scratch::new()?, limit)?;
    let objections = REFUSAL.captures_iter(&ran.output).map(|found| Objection {
        ptx_line: found.get(1).and_then(|line| line.as_str().parse().ok()),
        message: found[2].to_owned(),
    });
    Ok(objections.collect())
}

/// Points each objection at the line of the user's that it comes from.
pub fn rejection(unit: &Unit, compiled: &Compiled, objections: Vec<Objection>) -> Rejected {
    let module = Module::parse(compiled.ptx.as_str()).ok();
    let mut rejected =
        Rejected::whole(format!("ptxas, the GPU's assembler, refuses {}", unit.name()));
    for Objection { ptx_line, message } in objections {
        match module.as_ref().zip(ptx_line).and_then(|(module, line)| module.source_of(line)) {
            Some(span) => {
                let line_text = compiled.sources.line(span).map(str::to_owned);
                rejected.errors.push(SourceError::new(span.clone(), message, line_text));
            }
            None => rejected.summary += &format!("\n  | {message}"),
        }
    }
    rejected
}
