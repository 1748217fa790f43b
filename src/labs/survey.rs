//! Questions that take several runs to answer.

use rayon::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator};

use super::{Defect, Problem, Program, Run, Variant};
use crate::device;
use crate::finding::Kind;

/// Longer inputs are simulated one run at a time, so that memory does not grow with the cores.
const MAX_PARALLEL_LEN: usize = 1 << 21;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// It does harm alone, and the buggy program shows harm of the same kind.
    Bites,
    /// It does harm alone, but the buggy program shows none of that kind: another defect covers it.
    Masked,
    /// Alone, it does no harm on this input.
    Hidden,
}

/// What one defect does alone.
#[derive(Clone, Debug, PartialEq)]
pub struct Effect {
    pub defect: &'static Defect,
    pub state: State,
    pub kinds: Vec<Kind>,
    /// Whether the result is right all the same.
    pub correct: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Survey {
    pub effects: Vec<Effect>,
    /// What the buggy program draws and no defect draws alone. It comes from defects acting
    /// together, or from a block size that the original was never written for.
    pub unexplained: Vec<Kind>,
}

/// Runs each of the lab's defects alone, and compares with `buggy`, the run of them all.
pub fn survey(problem: &Problem, buggy: &Run) -> device::Result<Survey> {
    let seen = buggy.kinds();
    let effect = |defect| {
        let program = Program::new(problem.lab, Variant::Only(defect));
        let run = program.simulate(problem, buggy.schedule, None)?;
        let kinds = run.kinds();
        let state = if run.is_clean() {
            State::Hidden
        } else if kinds.iter().any(|kind| seen.contains(kind)) {
            State::Bites
        } else {
            State::Masked
        };
        Ok(Effect { defect, state, kinds, correct: run.correct })
    };
    let defects: Vec<_> = problem.lab.all_defects().collect();
    let effects: Vec<device::Result<Effect>> = spread(defects, problem).map(effect).collect();
    let effects = effects.into_iter().collect::<device::Result<Vec<_>>>()?;
    let is_explained = |kind: &Kind| effects.iter().any(|effect| effect.kinds.contains(kind));
    let unexplained = seen.iter().copied().filter(|kind| !is_explained(kind)).collect();
    Ok(Survey { effects, unexplained })
}

/// If `run` has a race and the right answer, the run on the first schedule that makes it wrong.
pub fn find_wrong_schedule(
    program: &Program,
    problem: &Problem,
    run: &Run,
) -> device::Result<Option<Run>> {
    let races = run.kinds().iter().any(|kind| matches!(kind, Kind::DataRace | Kind::WarpSync));
    if !run.correct || !races {
        return Ok(None);
    }
    let tries = if problem.n > MAX_PARALLEL_LEN { 2 } else { 12 };
    let seeds: Vec<u64> = (1..=tries).collect();
    // A few at a time and in order: the first seeds usually settle it.
    for batch in seeds.chunks(rayon::current_num_threads()) {
        let wrong = spread(batch.to_vec(), problem)
            .map(|seed| program.simulate(problem, Some(seed), None))
            .find_first(|run| !run.as_ref().is_ok_and(|run| run.correct));
        if wrong.is_some() {
            return wrong.transpose();
        }
    }
    Ok(None)
}

fn spread<T: Send>(jobs: Vec<T>, problem: &Problem) -> impl ParallelIterator<Item = T> + use<T> {
    let per_thread = if problem.n * problem.dim > MAX_PARALLEL_LEN { jobs.len() } else { 1 };
    jobs.into_par_iter().with_min_len(per_thread)
}
