//! The host program of the tuned dot product.

use crate::device::{Device, Result};
use crate::labs::{Answer, Problem, Program, tuned};

pub fn run(device: &mut dyn Device, program: &Program, problem: &Problem) -> Result<Answer> {
    let kernel = program.kernel("dot")?;
    let inputs = tuned::upload::<f32>(device, problem)?;
    tuned::fold(device, &kernel, &inputs, 1)
}
