use super::Status;

/// Print a completion script for your shell
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Status> {
    anyhow::bail!("`lab completions` is not written yet")
}
