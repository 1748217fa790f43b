//! What a learner might type next.

use super::command::Replay;
use super::run::Report;
use super::style::{COMMAND, DIM, WIDTH, paint, plain};
use crate::labs::{Defect, LABS, Lab, Program, State, Variant};

/// A command, and what it is for.
pub type Hint = (Replay, &'static str);

/// The purposes are shell comments, so that a whole line can be pasted.
pub fn text(hints: &[Hint]) -> String {
    const INDENT: usize = "next: ".len();
    let commands: Vec<String> =
        hints.iter().map(|(command, _)| plain(&command.to_string())).collect();
    let width = commands.iter().map(|command| command.chars().count()).max().unwrap_or(0);
    let has_room = hints.iter().all(|(_, purpose)| INDENT + width + purpose.len() + 5 <= WIDTH);
    let mut text = String::new();
    for (command, (_, purpose)) in commands.iter().zip(hints) {
        text += if text.is_empty() { "next: " } else { "      " };
        text += &paint(COMMAND, command);
        if has_room {
            text += &" ".repeat(width - command.chars().count() + 3);
            text += &paint(DIM, format!("# {purpose}"));
        }
        text.push('\n');
    }
    text
}

pub(super) fn after(report: &Report) -> Vec<Hint> {
    let (lab, program) = (report.problem.lab, &report.programs[0]);
    let Some(run) = &report.results[0].simulated else {
        let results = &report.results[0];
        if !results.withheld && results.tallies.iter().all(|tally| tally.wrong() == 0) {
            return Vec::new();
        }
        return vec![(report.replay("run", program).flag("--device", "sim"), "see why")];
    };
    if program.source_name().is_some() {
        return match run.kinds().first() {
            Some(kind) => vec![(Replay::new("explain").arg(kind), "what this finding means")],
            None => vec![(Replay::new("sweep").program(program), "try other lengths and blocks")],
        };
    }
    let in_state = |state| {
        let effects = report.survey.iter().flat_map(|survey| &survey.effects);
        effects.filter(move |effect| effect.state == state).map(|effect| effect.defect)
    };
    let alone = |defect| Replay::new("run").program(&Program::new(lab, Variant::Only(defect)));
    match program.variant {
        Variant::Fixed => vec![(Replay::new("diff").arg(lab.name), "what the fix changed")],
        Variant::Tuned => vec![(Replay::new("bench").arg(lab.name), "time it on a GPU")],
        Variant::Only(defect) if run.is_clean() => vec![(alone(defect), "an input that shows it")],
        Variant::Only(defect) => understand(lab, defect),
        Variant::Buggy | Variant::FixedThrough(_) => {
            let mut hints = match (in_state(State::Bites).next(), run.kinds().first()) {
                (Some(defect), _) => understand(lab, defect),
                (_, Some(kind)) => {
                    vec![(Replay::new("explain").arg(kind), "what this finding means")]
                }
                _ => Vec::new(),
            };
            let unseen = in_state(State::Masked).chain(in_state(State::Hidden)).next();
            hints.extend(unseen.map(|defect| (alone(defect), "bring out a hidden defect")));
            hints
        }
    }
}

fn understand(lab: &Lab, defect: &Defect) -> Vec<Hint> {
    let has_name = |lab: &&&Lab| lab.defects.iter().any(|other| other.name == defect.name);
    let topic = match LABS.iter().filter(has_name).count() {
        1 => defect.name.to_owned(),
        _ => format!("{}/{}", lab.owner(defect).name, defect.name),
    };
    let fix = Replay::new("diff").arg(lab.name).flag("--only", defect.name);
    vec![(Replay::new("explain").arg(topic), "why it happens"), (fix, "the fix")]
}
