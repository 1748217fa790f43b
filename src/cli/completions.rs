use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Status, terminal};

const EXAMPLES: &str = "\
Examples:
  lab completions bash > ~/.local/share/bash-completion/completions/lab
  lab completions zsh > ~/.zfunc/_lab
  lab completions fish > ~/.config/fish/completions/lab.fish
  lab completions powershell >> $PROFILE";

/// Print a completion script for your shell
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The shell that will read the script
    shell: Shell,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    // The generator would offer hidden commands too, and it panics if its writer fails.
    let all = Cli::command();
    let visible = all.get_subcommands().filter(|command| !command.is_hide_set());
    let mut command =
        clap::Command::new("lab").version(env!("CARGO_PKG_VERSION")).subcommands(visible);
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "lab", &mut script);
    terminal::print(String::from_utf8(script)?)?;
    Ok(Status::Done)
}
