use super::Status;

/// Show what this machine can run
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Status> {
    anyhow::bail!("`lab doctor` is not written yet")
}
