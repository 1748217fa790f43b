//! Regenerates `kernels/ptx/`, and the patched kernels in `kernels/defects/`.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, bail, ensure};
use clap::Parser;
use maintenance::kernel_files::KernelFiles;
use rayon::iter::{IntoParallelRefIterator, ParallelIterator};
use reduction_lab::compiler::nvcc::Nvcc;
use reduction_lab::compiler::{CompileOptions, Compiler, Unit};
use reduction_lab::labs::kernels;
use regex::Regex;

/// A driver refuses PTX of a later version than its own. The GPU code needs CUDA 12.0 anyway,
/// whose version is the first here.
const VERSIONS: [&str; 10] = ["8.0", "8.1", "8.2", "8.3", "8.4", "8.5", "8.6", "8.7", "8.8", "9.0"];

/// Regenerate kernels/ptx/ from the kernels and patches. Run it in the repository's root
#[derive(Parser)]
struct Args {
    /// Compile everything, not only what has changed
    #[arg(long)]
    all: bool,
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    let root = Path::new("kernels");
    ensure!(root.join("fixed").is_dir(), "there is no kernels/fixed/ here; go to the repository");
    let files = KernelFiles::read(root).context("cannot read kernels/")?;
    let units = if args.all { files.units() } else { files.stale()? };
    if !units.is_empty() {
        let nvcc = Nvcc::find()?;
        units.par_iter().try_for_each(|unit| regenerate(&nvcc, root, &files, unit))?;
    }
    for path in files.orphans() {
        fs::remove_file(root.join(path))?;
        println!("removed kernels/{path}");
    }
    println!("compiled {} of {} files", units.len(), files.units().len());
    Ok(())
}

fn regenerate(nvcc: &Nvcc, root: &Path, files: &KernelFiles, unit: &str) -> anyhow::Result<()> {
    let text = files.source(unit)?;
    fs::write(root.join(format!("{unit}.cu")), &text)?;
    let source = Unit::from_text(kernels::display_path(unit), text)
        .beside(&root.join(kernels::header_folder(unit)).join("unit.cu"))?;
    let ptx = lower_version(nvcc, &nvcc.compile(&source, &CompileOptions::default())?.ptx)
        .with_context(|| format!("cannot assemble {unit}"))?;
    let path = root.join(kernels::ptx_path(unit));
    fs::create_dir_all(path.parent().unwrap_or(root))?;
    fs::write(&path, files.stamp(unit)? + &ptx)
        .with_context(|| format!("cannot write {}", path.display()))
}

/// The same PTX, under the oldest `.version` that ptxas accepts.
fn lower_version(nvcc: &Nvcc, ptx: &str) -> anyhow::Result<String> {
    let directive = Regex::new(r"(?m)^\.version .*$")?;
    let ptxas = nvcc.path().with_file_name("ptxas");
    let scratch = tempfile::tempdir()?;
    let mut complaint = Vec::new();
    for version in VERSIONS {
        let lowered = directive.replace(ptx, format!(".version {version}")).into_owned();
        fs::write(scratch.path().join("unit.ptx"), &lowered)?;
        let output = Command::new(std::path::absolute(&ptxas)?)
            .args(["-O0", "-arch=sm_90", "unit.ptx"])
            .current_dir(&scratch)
            .output()
            .with_context(|| format!("cannot run {}", ptxas.display()))?;
        if output.status.success() {
            return Ok(lowered);
        }
        complaint = output.stderr;
    }
    bail!("{}", String::from_utf8_lossy(&complaint))
}
