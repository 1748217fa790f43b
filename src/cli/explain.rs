use anyhow::{Context, bail};
use similar::TextDiff;

use super::{Status, terminal};
use crate::explain::{self, Explanation};
use crate::labs;
use crate::report::style::{BOLD, columns, paint, plain};
use crate::report::words::listed;

const EXAMPLES: &str = "\
Examples:
  lab explain                 list what can be explained
  lab explain count-slot      a defect
  lab explain tree/halving    a defect whose name two labs use
  lab explain data-race       a kind of finding
  lab explain dot             every defect of a lab";

/// Explain a defect or a kind of finding
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A defect, LAB/DEFECT, a kind of finding or a lab
    name: Option<String>,

    /// Print only the faulty kernel that the explanation's command checks
    #[arg(long, requires = "name", conflicts_with = "json")]
    example: bool,

    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let found = args.name.as_deref().map_or_else(|| Ok(explain::all()), find)?;
    if args.json {
        terminal::print_json(&serde_json::json!({ "explanations": found }))?;
    } else if args.example {
        terminal::print(found[0].example.with_context(|| {
            format!("its example is one of the labs, so it needs no file: {}", found[0].commands[0])
        })?)?;
    } else if args.name.is_some() {
        let texts: Vec<String> = found.iter().map(|one| one.render(terminal::width())).collect();
        terminal::print(texts.join("\n\n"))?;
    } else {
        terminal::print(index(&found))?;
    }
    Ok(Status::Done)
}

/// At least one explanation. A finding's name may be pasted as it is printed: `error[hang]`.
fn find(typed: &str) -> anyhow::Result<Vec<Explanation>> {
    let bare = typed.split(['[', ']']).nth(1).unwrap_or(typed);
    let name = bare.trim().to_lowercase().replace('_', "-");
    if let Some((lab, defect)) = name.split_once('/') {
        // For its message, which lists the names that there are.
        labs::find(&plain(lab))?.defect(&plain(defect))?;
        return Ok(explain::defect(lab, defect).into_iter().collect());
    }

    let (found, others): (Vec<_>, Vec<_>) =
        explain::all().into_iter().partition(|one| one.name == name || one.lab == Some(&name));
    if found.is_empty() {
        let is_near = |one: &&Explanation| {
            TextDiff::from_chars(one.name, name.as_str()).ratio() > 0.75
                || (name.len() > 2 && one.name.contains(&name))
        };
        let near = listed(others.iter().filter(is_near).map(Explanation::full_name));
        let advice = if near.is_empty() { near } else { format!("; nearest: {near}") };
        bail!(
            "no defect or kind of finding is called `{}`{advice}. `lab explain` lists them all",
            plain(typed)
        );
    }
    Ok(found)
}

fn index(all: &[Explanation]) -> String {
    let table = |of_labs: bool| {
        let chosen = all.iter().filter(|one| one.lab.is_some() == of_labs);
        columns(&chosen.map(|one| vec![one.full_name(), one.title.into()]).collect::<Vec<_>>())
    };
    let (defects, kinds) = (paint(BOLD, "Defects"), paint(BOLD, "Kinds of finding"));
    format!("{defects}\n{}\n{kinds}\n{}", table(true), table(false))
}
