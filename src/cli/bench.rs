use super::Status;

/// Time the buggy, fixed and tuned kernels on a GPU
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Status> {
    anyhow::bail!("`lab bench` is not written yet")
}
