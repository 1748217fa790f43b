use super::Status;

/// Record every instruction and the generated kernels on a GPU
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Status> {
    anyhow::bail!("`lab prove` is not written yet")
}
