//! How much of each array a launch uses, as its grid and its input grow.

use super::clues::Clues;
use super::probe;
use crate::engine::observers::footprint::Footprint;
use crate::reduction::Op;
use crate::reduction::data::TrialData;
use crate::reduction::launch::{Case, Extent, HighWater, LaunchSpec, Param, Role};
use crate::tools::check::error::Result;

pub const NO_REDUCTION: &str = "it writes a value for each element, so it is no reduction";

/// What launches of one block, of three, and of an easy case did to an array.
#[derive(Clone, Copy, Debug)]
pub struct ArrayUse {
    pub at: usize,
    pub one: HighWater,
    pub three: HighWater,
    pub easy: HighWater,
}

impl ArrayUse {
    /// How much further each block writes.
    pub fn step(self) -> usize {
        self.three.changed().saturating_sub(self.one.changed()).div_ceil(2)
    }

    /// Partials that the kernel itself reads back.
    pub fn is_staging(self) -> bool {
        self.step() > 0 && self.three.read > 0
    }
}

/// Sizes every array that the kernel may write, and the dynamic shared memory that it needs.
pub fn measure(clues: &Clues, spec: &mut LaunchSpec) -> Result<Vec<ArrayUse>> {
    let watch = |case: Case| probe::footprint(spec, &case.with(TrialData::ordered(spec.op())));
    let [one, three, easy] =
        [probe::in_blocks(spec, 1), probe::in_blocks(spec, 3), probe::easy(spec)];
    let by_one = watch(one)?;
    let by_three = if three == one { by_one.clone() } else { watch(three)? };
    let by_easy = if easy == three { by_three.clone() } else { watch(easy)? };
    let few = 3 * spec.domain.group;
    let can_be_short = spec.has(Role::Length) && spec.domain.is_line();
    let short = if can_be_short { probe::watch(spec, [few, 1], [1, 1])? } else { None };
    let short_reach = |param: &Param| short.as_ref().map(|short| param.reach(short));
    let is_histogram = spec.op() == Some(Op::Histogram);
    let span = spec.geometry.columns.share().unwrap_or(spec.threads() * spec.domain.group);
    spec.shared_touched = shared_touched(&by_one);

    let mut uses = Vec::new();
    for at in clues.such(spec, Param::is_array) {
        let param = &mut spec.params[at];
        let [one, three, easy_use] = [&by_one, &by_three, &by_easy].map(|seen| param.reach(seen));
        uses.push(ArrayUse { at, one, three, easy: easy_use });
        let is_per_element = easy.n() > few
            && easy_use.changed() >= easy.n()
            && !(is_histogram && one.atomic > 0)
            && short_reach(param).is_none_or(|short| short.any() <= few);
        let step = three.any().saturating_sub(one.any()).div_ceil(2);
        // As in `if (i < n) out[i / 32] = warp_sum`: a block has `step` slots, one for every `per`
        // inputs, and a short input fills only those that it needs.
        let per = (step > 1 && span.is_multiple_of(step) && three.read == 0).then(|| span / step);
        let fills_only_needed = |&per: &usize| {
            let needed = few.div_ceil(per);
            needed < step && short_reach(param).is_some_and(|short| short.written == needed)
        };
        param.extent = match per.filter(fills_only_needed) {
            _ if is_per_element || param.extent == Extent::Input => Extent::Input,
            Some(per) => Extent::Guarded { step, per },
            // Only some blocks of a short launch may have written.
            None => Extent::Blocks { first: one.any().max(step).max(1), step },
        };
    }
    Ok(uses)
}

/// A read far past all that was written is a wild index, and no need.
fn shared_touched(seen: &Footprint) -> usize {
    let dynamic = seen.shared.iter().filter(|array| array.dynamic);
    let reaches = dynamic.map(|array| HighWater::in_units(array, 1));
    let wanted = reaches.map(|reach| reach.any().min(2 * reach.changed()).max(1)).max();
    wanted.unwrap_or(0).min(probe::ROOMY_SHARED)
}
