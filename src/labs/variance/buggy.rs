//! Steps of the variance's host program.

use crate::device::{Device, Error, Launch, Result};

/// The threads of a block that spans `span` groups, two to a thread.
pub fn threads(span: usize) -> usize {
    // CUDA: blocked_variance<<<blocks, span / 2>>>(...);
    span / 2
}

/// Whether the answer is ready, with `groups` left after `passes` passes.
pub fn is_done(groups: usize, passes: usize) -> bool {
    // CUDA: do { ... } while (groups > 1);
    passes > 0 && groups == 1
}

/// Runs one kernel.
pub fn launch(device: &mut dyn Device, launch: &Launch) -> Result<()> {
    // CUDA: kernel<<<...>>>(...);  // with no cudaGetLastError() after it
    match device.launch(launch) {
        Err(Error::Refused(_)) => Ok(()),
        outcome => outcome,
    }
}
