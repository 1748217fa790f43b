//! What a learner might type after `lab run`.

use super::RunPage;
use crate::labs::{Defect, DefectState, LABS, Lab, LabProgram, Variant};
use crate::view::command::Replay;
use crate::view::next::Hint;

pub fn after(report: &RunPage) -> Vec<Hint> {
    let lab = report.problem.lab;
    let program = &report.programs[0];
    let Some(run) = &report.results[0].simulated else {
        let results = &report.results[0];
        if !results.withheld && results.are_tallies_right() {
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
    let alone = |defect| Replay::new("run").program(&LabProgram::new(lab, Variant::Only(defect)));
    match program.variant {
        Variant::Fixed => vec![(Replay::new("diff").arg(lab.name), "what the fix changed")],
        Variant::Tuned => vec![(Replay::new("bench").arg(lab.name), "time it on a GPU")],
        // An inherited defect may need a launch that only its own lab makes.
        Variant::Only(defect) if run.is_clean() => {
            let at_home = LabProgram::new(lab.owner(defect), program.variant);
            vec![(Replay::new("run").program(&at_home), "an input that shows it")]
        }
        Variant::Only(defect) => understand(lab, defect),
        Variant::Buggy | Variant::FixedThrough(_) => {
            let mut hints = match (in_state(DefectState::Bites).next(), run.kinds().first()) {
                (Some(defect), _) => understand(lab, defect),
                (_, Some(kind)) => {
                    vec![(Replay::new("explain").arg(kind), "what this finding means")]
                }
                _ => Vec::new(),
            };
            let unseen = in_state(DefectState::Masked).chain(in_state(DefectState::Hidden)).next();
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
