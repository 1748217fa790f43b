use super::Status;

/// Install the CUDA compiler that `check` and the exercises need
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Status> {
    anyhow::bail!("`lab setup` is not written yet")
}
