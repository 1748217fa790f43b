//! A length that tells a block how much it holds, and guards no access.
//!
//! The textbook's scans are written so: they take `n`, and are meant for a block that fits it.

use super::Inference;
use super::probe::HighWater;
use crate::engine::ptx::Influence;
use crate::input::Number;
use crate::tools::check::Role;
use crate::tools::check::plan::Case;

impl Inference<'_> {
    /// Passes such a length as the number of elements that a block takes, unless the user or the
    /// file's launch says otherwise. Returns that number.
    pub fn fit_length_to_block(&mut self) -> Option<usize> {
        let at = self.plan.position(Role::Length).or(self.plan.position(Role::Width))?;
        let is_open = !self.is_given(at) && self.plan.position(Role::Height).is_none();
        if !is_open || !self.is_used_as_share(at) {
            return None;
        }
        let share = self.unguarded_share()?;
        let number = Number::Integer(share as i128);
        let is_as_launched = self.site.is_none_or(|site| site.argument(at, &[]) == Some(number));
        let takes_several = !self.is_single_block && !self.request.is_for_arrays();
        let is_as_asked = self.request.fixed_size().is_none_or(|size| {
            size.0[0] as usize == share || takes_several && size.count().is_multiple_of(share)
        });
        if !is_as_launched || !is_as_asked {
            return None;
        }
        self.plan.params[at].role = Some(Role::Number(number));
        Some(share)
    }

    /// Whether it sets the height of a tree or, in a lone block, is used but never as a guard.
    fn is_used_as_share(&self, at: usize) -> bool {
        let Ok(program) = self.plan.kernel.program() else { return false };
        let argument = self.plan.params[at].argument;
        let influence = Influence::of(&program, argument);
        let is_used = self.facts.params.get(argument).is_some_and(|usage| usage.is_used);
        influence.decides_barrier_loop()
            || self.is_single_block && is_used && !influence.is_compared_with_thread()
    }

    /// How many elements a block takes, if it takes as many whatever the length. Further blocks
    /// must find their places by that length.
    fn unguarded_share(&self) -> Option<usize> {
        let threads = self.plan.threads();
        let usual = self.furthest(threads, 1)?;
        let share = usual.iter().copied().max().filter(|&share| share >= threads)?;
        let is_unguarded = [2, share].iter().all(|&n| self.furthest(n, 1).as_ref() == Some(&usual));
        let places_blocks = || self.furthest(share, 2) != self.furthest(share / 2, 2);
        (is_unguarded && (self.is_single_block || places_blocks())).then_some(share)
    }

    /// How far a launch gets into each parameter, unless it stops.
    fn furthest(&self, n: usize, blocks: u32) -> Option<Vec<usize>> {
        let footprint = self.watch(&Case::new((n as u32).into(), blocks.into()))?;
        Some(self.plan.params.iter().map(|param| HighWater::of(&footprint, param).any()).collect())
    }
}
