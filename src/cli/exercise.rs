use super::Status;

/// Fix buggy kernels yourself, or grade a class
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Status> {
    anyhow::bail!("`lab exercise` is not written yet")
}
