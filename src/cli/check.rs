use super::Status;

/// Check a kernel of your own
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Status> {
    anyhow::bail!("`lab check` is not written yet")
}
