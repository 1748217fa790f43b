//! The global arrays that a launch only reads, or only updates by atomics. They need no histories.

use rustc_hash::FxHashMap;

use crate::engine::ptx::AccessUse;
use crate::engine::sim::{Memory, RegionId, Step};

#[derive(Default)]
pub struct ArrayUses {
    /// For each array that the launch has touched, its only use. `None` if it may have others.
    known: FxHashMap<RegionId, Option<AccessUse>>,
}

pub enum Exposure {
    CannotRace,
    MayRace,
    /// No pointer should have led this access here, so those before it were wrongly let go.
    Unforeseen,
}

impl ArrayUses {
    pub fn regions(&self) -> impl Iterator<Item = RegionId> {
        self.known.keys().copied()
    }

    #[inline(always)]
    pub fn judge(&mut self, step: &Step, region: RegionId, memory: &Memory) -> Exposure {
        let how = AccessUse::of(&step.program.code[step.pc as usize].action);
        let Some(known) = self.known.get_mut(&region) else {
            let only = only_use(step, region, how, memory);
            self.known.insert(region, only);
            return if only.is_some() { Exposure::CannotRace } else { Exposure::MayRace };
        };
        match known {
            None => Exposure::MayRace,
            Some(only) if *only == how => Exposure::CannotRace,
            only => {
                *only = None;
                Exposure::Unforeseen
            }
        }
    }
}

#[cold]
fn only_use(step: &Step, region: RegionId, how: AccessUse, memory: &Memory) -> Option<AccessUse> {
    let leads_here = |&reg: &_| match memory.resolve(step.value(reg, 0)) {
        // It may be the distance from one array to another.
        (0, number) => number.unsigned_abs() > u32::MAX.into(),
        (nearest, _) => nearest == region,
    };
    let mut others = step.program.facts.targets.iter().filter(|targets| targets.how != how);
    let has_other =
        others.any(|it| it.pointers.as_ref().is_none_or(|all| all.iter().any(leads_here)));
    (how != AccessUse::Write && !has_other).then_some(how)
}
