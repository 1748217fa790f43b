use super::Status;

/// Draw the reduction tree from a real execution
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Status> {
    anyhow::bail!("`lab trace` is not written yet")
}
