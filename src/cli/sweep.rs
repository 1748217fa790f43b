use super::Status;

/// Map where a lab goes wrong, over lengths and block sizes
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Status> {
    anyhow::bail!("`lab sweep` is not written yet")
}
