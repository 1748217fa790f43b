//! The host program of the tuned variance.

use crate::device::{Device, Result};
use crate::labs::{Answer, Problem, Program, tuned};

/// A count, a mean and a sum of squares.
const MOMENTS: usize = 3;

pub fn run(device: &mut dyn Device, program: &Program, problem: &Problem) -> Result<Answer> {
    let kernel = program.kernel("variance")?;
    let inputs = tuned::upload::<f64>(device, problem)?;
    tuned::fold(device, &kernel, &inputs, MOMENTS)
}
