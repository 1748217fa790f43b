//! The host driver of the tuned kernels.

use crate::device::{Device, Error, Result};
use crate::labs::{Answer, Problem, Program};

pub fn run(_: &mut dyn Device, _: &Program, _: &Problem) -> Result<Answer> {
    Err(Error::Unavailable("this lab has no tuned kernel yet".into()))
}
