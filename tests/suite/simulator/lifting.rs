//! A variable becomes a kernel's parameter by a rewriting of its PTX.

use std::process::Command;

use reduction_lab::compiler::nvcc::Nvcc;
use reduction_lab::compiler::{CompileOptions, Compiler, Unit};
use reduction_lab::engine::ptx::Module;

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
        }";
    let nvcc = Nvcc::find().unwrap();
    let compiled = nvcc.compile(&Unit::from_text("k.cu", source), &CompileOptions::default());
    let module = Module::parse(compiled.unwrap().ptx).unwrap();
    let index = |name| module.variables().iter().position(|it| it.name() == name).unwrap();
    let lifted = module.with_variables_lifted(0, &["gains", "values", "ret"].map(index)).unwrap();
    assert_eq!(lifted.entries()[0].param_sizes, [8; 3]);

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.ptx"), lifted.text()).unwrap();
    let mut ptxas = Command::new(nvcc.path().with_file_name("ptxas"));
    let output = ptxas.current_dir(&folder).args(["-arch=sm_90", "k.ptx"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
