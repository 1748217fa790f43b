use super::Status;

/// List the labs and their defects
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Status> {
    anyhow::bail!("`lab list` is not written yet")
}
