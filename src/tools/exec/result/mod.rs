//! Which of a program's arrays are its data and its result, and whether that result is right.
//!
//! The runtime only tells a [`ResultRecord`] what is uploaded, launched and fetched. All the
//! guessing is here, and none of the judging: values are compared by `reduction`'s references.
//!
//! | Module | Job |
//! |---|---|
//! | `record`, `pending`, `fetches` | Makes inputs of uploads, and keeps the fetches |
//! | `lineage` | Whether each input reached a fetch once |
//! | `claims`, `sources` | Which fetches claim to be the result, and of which uploads |
//! | `readings`, `layouts`, `histograms` | The ways to read one claim, each credible or not |
//! | `statistics` | What else a claim that fails may be |

mod claims;
mod fetches;
mod histograms;
mod layouts;
mod lineage;
mod pending;
mod readings;
mod record;
mod sources;
mod statistics;

pub use fetches::FetchPart;
pub use lineage::Suspect;
pub use record::{KnownArray, LaunchSizes, ResultRecord};

use itertools::Itertools;

use super::ResultCheck;
use crate::base::finding::Kind;
use crate::device::Simulator;
use crate::engine::checkers::Correctness;
use crate::reduction::{Answer, AnswerShape, Op, Run};
use readings::Comparison;
use sources::{Compared, Comparer};

const OF_A_WRONG_VALUE: [Kind; 5] =
    [Kind::DroppedInput, Kind::ForeignValue, Kind::Overflow, Kind::NonFinite, Kind::WrongResult];

/// A right index or array may owe nothing to many inputs, so only its value can accuse it.
fn counts_inputs(op: Option<Op>) -> bool {
    !op.is_some_and(|op| op.is_index() || op.is_elementwise())
}

/// Leaves the simulator focused on the suspect, if there is one. The run has the result alone, and is
/// made only if its working can be shown.
pub fn judge<'a>(
    record: &'a mut ResultRecord,
    simulator: &mut Simulator,
) -> (ResultCheck, Option<Suspect<'a>>, Option<Run>) {
    let flow = simulator.dataflow();
    if !lineage::can_suspect(record, flow) {
        return (ResultCheck::NotAsked, None, delivered(record, simulator, None));
    }
    record.close(flow);
    let record = &*record;
    let traced = (record.op.is_some() || lineage::may_reduce(record))
        .then(|| lineage::Traces::of(record, flow))
        .flatten();
    let suspect =
        traced.as_ref().filter(|_| counts_inputs(record.op)).and_then(|it| it.suspect(flow));
    let Some(op) = record.op else {
        suspect.iter().for_each(|suspect| suspect.focus(flow));
        return (ResultCheck::NotAsked, suspect, delivered(record, simulator, None));
    };
    let is_followed = traced.as_ref().is_some_and(lineage::Traces::reaches_a_fetch);
    let comparer = Comparer::new(op, record, traced.as_ref(), flow.greatest_depth());
    let verdict = comparer.verdict();
    let run = delivered(record, simulator, Some((&comparer, &verdict)));
    let claimed = comparer.suspect(&verdict);
    let (check, suspect) =
        settle(op, (verdict.comparison, claimed), suspect, is_followed, simulator);
    let correct = check != ResultCheck::Wrong;
    (check, suspect, run.map(|run| Run { correct, ..run }))
}

/// The result that was compared, or else the last that the host fetched.
fn delivered(
    record: &ResultRecord,
    simulator: &mut Simulator,
    verdict: Option<(&Comparer, &Compared)>,
) -> Option<Run> {
    let is_wrong = verdict.is_some_and(|(_, it)| matches!(it.comparison, Comparison::Wrong(_)));
    if !simulator.can_replay(is_wrong) {
        return None;
    }
    let Some((comparer, Compared { comparison, fetches, uploads })) = verdict else {
        return last_fetched(record, simulator);
    };
    let (Comparison::Right(reading) | Comparison::Wrong(reading)) = comparison else {
        return last_fetched(record, simulator);
    };
    let is_one_value = reading.result.scalar().is_some();
    let mut outputs =
        fetches.iter().flat_map(|&it| record.fetches[it].outputs(is_one_value)).collect_vec();
    if let Some(model) = comparer.model_of_result(uploads, outputs.len()) {
        let kept = outputs.into_iter().enumerate().filter(|&(at, _)| !model.is_padding(at));
        outputs = kept.map(|(_, number)| number).collect();
    }
    simulator.choose_outputs(outputs);
    let run = Run::of_outcome("sim", "", Some(&reading.reference), Ok(reading.result.clone()));
    Some(Run { layout: Some(reading.slots), ..run.ok()? })
}

fn last_fetched(record: &ResultRecord, simulator: &mut Simulator) -> Option<Run> {
    let last = record.fetches.iter().rfind(|it| it.fetched.has_data() && !it.is_input);
    let last = last.or(record.fetches.last())?;
    simulator.choose_outputs(last.outputs(false));
    let result = Answer { values: last.fetched.values.clone(), shape: AnswerShape::List };
    Run::of_outcome("sim", "", None, Ok(result)).ok()
}

/// Weighs a comparison against what lineage suspects.
fn settle<'a>(
    op: Op,
    verdict: (Comparison, Option<Suspect<'a>>),
    suspect: Option<Suspect<'a>>,
    is_followed: bool,
    simulator: &mut Simulator,
) -> (ResultCheck, Option<Suspect<'a>>) {
    let flow = simulator.dataflow();
    let (wrong, claimed) = match verdict {
        (Comparison::Wrong(wrong), Some(claimed)) => (wrong, claimed),
        (Comparison::Right(right), _) => {
            // A right histogram has counted everything, whatever path the counts took.
            let suspect = suspect.filter(|_| op != Op::Histogram);
            return (right.into(), suspect.inspect(|suspect| suspect.focus(flow)));
        }
        (other, _) => {
            let why = match other {
                Comparison::Unknown(why) => why,
                _ => format!(
                    "no value that the host fetched could be the {op} of an array of its own"
                ),
            };
            let check = ResultCheck::CannotTell { why, is_followed };
            return (check, suspect.inspect(|suspect| suspect.focus(flow)));
        }
    };

    let is_scalar = |answer: &Answer| !answer.shape.is_array();
    let mut suspect = match suspect {
        Some(other) if is_scalar(&wrong.result) && !other.shares_a_fetch(&claimed) => {
            other.focus(flow);
            return (ResultCheck::Wrong, Some(other));
        }
        Some(same) if is_scalar(&wrong.result) => same,
        _ => claimed,
    };
    suspect.focus(flow);
    // The kernel's own roundings may yet excuse it.
    let correctness = wrong.reference.judge(simulator, &wrong.result).correctness;
    suspect.kinds.push(Kind::LostPrecision);
    if correctness == Correctness::Right {
        return (wrong.into(), Some(suspect));
    }
    suspect.kinds.extend(OF_A_WRONG_VALUE);
    suspect.kinds.extend((!suspect.upload.is_reloaded).then_some(Kind::RepeatedInput));
    suspect.correctness = correctness;
    (ResultCheck::Wrong, Some(suspect))
}
