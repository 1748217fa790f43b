//! Where the checker forgets or gives up, and whether it has.

use std::cell::Cell;

#[derive(Clone, Copy)]
pub enum Limit {
    Log,
    Lists,
    Exchanges,
    Search,
    Pointers,
}

/// For each [`Limit`], what goes unchecked past it.
const UNCHECKED: [&str; 5] = [
    "races between accesses that lie far apart in a very long launch",
    "races with some of the many threads that used one element",
    "whether a store waits for a load that is over a thousand shuffles old",
    "races behind very long chains of fences, atomics or shuffles",
    "races in an array that a kernel reaches through a pointer to another",
];

#[derive(Default)]
pub struct SearchLimits {
    /// Keeps searches in proportion to the accesses made.
    steps: Cell<u64>,
    reached: [Cell<bool>; UNCHECKED.len()],
}

impl SearchLimits {
    const STEPS_AT_FIRST: u64 = 1 << 22;
    const STEPS_AN_ACCESS: u64 = 64;

    pub fn renew(&mut self) {
        self.steps.set(SearchLimits::STEPS_AT_FIRST);
    }

    pub fn earn(&mut self) {
        *self.steps.get_mut() += SearchLimits::STEPS_AN_ACCESS;
    }

    /// Whether a search may take one more step.
    pub fn spend(&self) -> bool {
        let left = self.steps.replace(self.steps.get().saturating_sub(1));
        !self.stops(Limit::Search, left == 0)
    }

    /// Notes the limit if it `is_reached`, and returns that.
    pub fn stops(&self, limit: Limit, is_reached: bool) -> bool {
        if is_reached {
            self.reached[limit as usize].set(true);
        }
        is_reached
    }

    pub fn unchecked(&self) -> Vec<&'static str> {
        self.reached.iter().zip(UNCHECKED).filter(|(it, _)| it.get()).map(|(_, it)| it).collect()
    }
}
