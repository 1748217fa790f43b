use super::Status;
use crate::device::gpu;

/// Serve GPU requests for a parent `lab` process
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Status> {
    gpu::serve()?;
    Ok(Status::Done)
}
