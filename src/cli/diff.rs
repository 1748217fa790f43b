use super::Status;

/// Show the change that fixes a lab
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Status> {
    anyhow::bail!("`lab diff` is not written yet")
}
