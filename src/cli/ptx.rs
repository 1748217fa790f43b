use super::Status;

/// Regenerate the committed PTX
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Status> {
    anyhow::bail!("`lab ptx` is not written yet")
}
