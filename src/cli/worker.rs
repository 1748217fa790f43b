use super::Status;

/// Serve GPU requests for a parent `lab` process
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Status> {
    anyhow::bail!("`lab worker` is not written yet")
}
