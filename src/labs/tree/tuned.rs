//! The host program of the tuned reductions of doubles.

use crate::device::{Device, Result};
use crate::labs::{Answer, Problem, Program, tuned};

pub fn run(device: &mut dyn Device, program: &Program, problem: &Problem) -> Result<Answer> {
    let kernel = program.kernel(&format!("tree_{}", problem.op).replace('-', "_"))?;
    let inputs = tuned::upload::<f64>(device, problem)?;
    tuned::fold(device, &kernel, &inputs, 1)
}
