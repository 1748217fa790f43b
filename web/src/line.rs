//! A command line taken apart, so that its flags can be changed or given to another command.
//!
//! What the flags are comes from the commands' own definitions.

use std::collections::BTreeMap;

use anyhow::{Context, bail, ensure};
use clap::parser::ValueSource;
use reduction_lab::cli;
use reduction_lab::view::command::{Replay, flag};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct CommandLine {
    /// `run`, `trace` and so on.
    pub view: String,
    /// The lab or the file.
    pub subject: Option<String>,
    /// A flag's value each time that it was given, by its name with the dashes. A switch has none.
    pub flags: BTreeMap<String, Vec<String>>,
}

pub fn words(line: &str) -> anyhow::Result<Vec<String>> {
    let words = shlex::split(line).context("a quote is not closed")?;
    ensure!(words.first().is_some_and(|first| first == "lab"), "a command starts with `lab`");
    cli::ensure_possible(&words)?;
    Ok(words)
}

impl CommandLine {
    pub fn parse(line: &str) -> anyhow::Result<CommandLine> {
        CommandLine::parse_by(cli::definition(), line)
    }

    /// Parses a `lab check` that may have a trace's flags as well, as an editor's line does.
    pub fn parse_with_trace_flags(line: &str) -> anyhow::Result<CommandLine> {
        let definition = cli::definition();
        let trace = definition.find_subcommand("trace").cloned().context("there is no trace")?;
        let with_both = definition.mut_subcommand("check", |check| {
            let is_new =
                |arg: &&clap::Arg| check.get_arguments().all(|it| it.get_id() != arg.get_id());
            let flags = trace.get_arguments().filter(|arg| !arg.is_positional()).filter(is_new);
            let flags: Vec<_> = flags.cloned().collect();
            check.args(flags)
        });
        CommandLine::parse_by(with_both, line)
    }

    fn parse_by(mut definition: clap::Command, line: &str) -> anyhow::Result<CommandLine> {
        let matches = match definition.try_get_matches_from_mut(words(line)?) {
            Ok(matches) => matches,
            Err(usage) => bail!("{}", usage.render().to_string().trim_end()),
        };
        let (view, matches) = matches.subcommand().context("name a command")?;
        let mut parsed =
            CommandLine { view: view.to_owned(), subject: None, flags: BTreeMap::new() };
        for arg in
            definition.find_subcommand(view).into_iter().flat_map(|view| view.get_arguments())
        {
            let id = arg.get_id().as_str();
            if !matches.try_contains_id(id).is_ok_and(|is_given| is_given)
                || matches.value_source(id) != Some(ValueSource::CommandLine)
            {
                continue;
            }
            let occurrences = matches.get_raw_occurrences(id).into_iter().flatten();
            let mut values = occurrences.map(|values| {
                values.map(|value| value.to_string_lossy()).collect::<Vec<_>>().join(",")
            });
            match cli::flag_name(arg) {
                None => parsed.subject = values.next(),
                Some(name) if arg.get_action().takes_values() => {
                    parsed.flags.insert(name, values.collect());
                }
                Some(name) => {
                    parsed.flags.insert(name, Vec::new());
                }
            }
        }
        Ok(parsed)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.flags.get(name)?.last().map(String::as_str)
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.flags.insert(name.to_owned(), vec![value.to_owned()]);
    }

    pub fn remove(&mut self, names: &[&str]) {
        self.flags.retain(|name, _| !names.contains(&name.as_str()));
    }

    /// The flags that the command takes, in the order of its help.
    pub fn accepted(&self) -> Vec<String> {
        let definition = cli::definition();
        let args = definition
            .find_subcommand(&self.view)
            .into_iter()
            .flat_map(|view| view.get_arguments());
        args.filter_map(cli::flag_name).collect()
    }

    /// The line to type, without the flags that its command does not take. Those in `first` lead.
    pub fn to_line(&self, first: &[&str]) -> String {
        let mut names = self.accepted();
        names.sort_by_key(|name| !first.contains(&name.as_str()));
        let mut replay = Replay::new(&self.view).args(&self.subject);
        for name in names {
            replay = match self.flags.get(&name) {
                None => replay,
                Some(values) if values.is_empty() => replay.arg(name),
                Some(values) => {
                    replay.args(values.iter().flat_map(|value| flag(&name, Some(value))))
                }
            };
        }
        replay.to_string()
    }
}
