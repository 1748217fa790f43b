//! Steps of the variance's host program.

use crate::device::{Device, Launch, Result};

/// The threads of a block that spans `span` groups, two to a thread.
pub fn threads(span: usize) -> usize {
    span.div_ceil(2)
}

/// Whether the answer is ready, with `groups` left after `passes` passes.
pub fn is_done(groups: usize, _passes: usize) -> bool {
    groups == 1
}

/// Runs one kernel.
pub fn launch(device: &mut dyn Device, launch: &Launch) -> Result<()> {
    device.launch(launch)
}
