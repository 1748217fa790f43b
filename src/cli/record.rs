use super::Status;

/// Record the labs on a GPU
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Status> {
    anyhow::bail!("`lab record` is not written yet")
}
