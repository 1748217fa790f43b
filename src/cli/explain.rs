use super::Status;

/// Explain a defect or a kind of finding
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Status> {
    anyhow::bail!("`lab explain` is not written yet")
}
