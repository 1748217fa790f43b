use super::Status;

/// Build the book and open it
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Status> {
    anyhow::bail!("`lab book` is not written yet")
}
