use super::Status;

/// Run a lab, and see what goes wrong and why
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Status> {
    anyhow::bail!("`lab run` is not written yet")
}
