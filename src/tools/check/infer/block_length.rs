//! A length that tells a block how tall its tree is, and guards no access.
//!
//! The textbook's scans are written so: they take `n`, and are meant for a block that fits it.

use super::Inference;
use super::probe::HighWater;
use crate::engine::ptx::decides_barrier_loop;
use crate::input::Number;
use crate::tools::check::Role;
use crate::tools::check::plan::Case;

impl Inference<'_> {
    /// Passes such a length as the number of elements that a block takes, unless the user or the
    /// file's launch says otherwise. Returns that number.
    pub fn fit_length_to_block(&mut self) -> Option<usize> {
        let at = self.plan.position(Role::Length).or(self.plan.position(Role::Width))?;
        let program = self.plan.kernel.program().ok()?;
        let is_open = !self.is_given(at) && self.plan.position(Role::Height).is_none();
        if !is_open || !decides_barrier_loop(&program, self.plan.params[at].argument) {
            return None;
        }
        let threads = self.plan.threads();
        let reaches = self.furthest(threads, 1)?;
        let span = reaches.iter().copied().max().filter(|&span| span >= threads)?;
        let guards_nothing =
            [2, span].iter().all(|&n| self.furthest(n, 1).as_ref() == Some(&reaches));
        // Where further blocks go, the length must lead them.
        let leads_blocks = || self.furthest(span, 2) != self.furthest(span / 2, 2);
        let number = Number::Integer(span as i128);
        let is_as_launched = self.site.is_none_or(|site| site.argument(at, &[]) == Some(number));
        let is_as_asked = self.request.fixed_size().is_none_or(|size| match self.is_single_block {
            true => size.count() == span,
            false => size.count().is_multiple_of(span),
        });
        if !(guards_nothing
            && is_as_launched
            && is_as_asked
            && (self.is_single_block || leads_blocks()))
        {
            return None;
        }
        self.plan.params[at].role = Some(Role::Number(number));
        let name = &self.plan.params[at].name;
        let why = format!("`{name}` guards no access, so it is the {span} elements of one block");
        self.assume("--args", why);
        Some(span)
    }

    /// How far a launch gets into each parameter, unless it stops.
    fn furthest(&self, n: usize, blocks: u32) -> Option<Vec<usize>> {
        let footprint = self.watch(&Case::new((n as u32).into(), blocks.into()))?;
        Some(self.plan.params.iter().map(|param| HighWater::of(&footprint, param).any()).collect())
    }
}
