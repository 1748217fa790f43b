//! The host program of the tuned minimum, maximum and sum.

use crate::device::{Device, Result};
use crate::labs::{Answer, Problem, Program, tuned};

pub fn run(device: &mut dyn Device, program: &Program, problem: &Problem) -> Result<Answer> {
    let kernel = program.kernel(&format!("reduce_{}", problem.op))?;
    let inputs = tuned::upload::<i64>(device, problem)?;
    tuned::fold(device, &kernel, &inputs, 1)
}
