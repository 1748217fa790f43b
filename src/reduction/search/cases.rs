//! The cases to try: each awkward size, on data that shows faults, and some on other schedules.

use super::sizes;
use crate::base::dims::Dims;
use crate::engine::observers::Instrument;
use crate::engine::observers::profile::Metric;
use crate::engine::ptx::Facts;
use crate::engine::sim::WARP_SIZE;
use crate::reduction::launch::{Case, LaunchSpec};
use crate::reduction::{DataShape, schedules};

/// The most work in a case that gets every shape of data, in one of our own choosing, and in any.
const CHEAP: usize = 1 << 14;
const MODERATE: usize = 1 << 20;
const AFFORDABLE: usize = 1 << 22;
/// Few kernels spend more instructions than this on an element.
const USUAL_INSTRUCTIONS: usize = 256;

/// What a search may vary, beside what the launch itself states.
pub struct SearchScope<'a> {
    /// The only launch to try.
    pub fixed: Option<Case>,
    pub data: Option<DataShape>,
    pub schedule: Option<u64>,
    /// The launch that the kernel's own host makes.
    pub own: Option<Case>,
    /// How that host would launch a case of our choosing. `None` if it could not.
    pub as_host: AsHost<'a>,
    /// Whether the grids are the user's or the host's, and no guess.
    pub is_grid_stated: bool,
    pub exclusions: Vec<Exclusion<'a>>,
    pub relaunch: Relaunch,
}

/// Cases that the kernel does not seem to be made for. They are run all the same, since nobody has
/// said so, but a failure among them is only a warning.
pub struct Exclusion<'a> {
    /// As it follows "with ": "more than 256 columns".
    pub cases: String,
    /// What would settle it.
    pub help: String,
    /// The width at which they begin, if there is one.
    pub edge: Option<usize>,
    pub covers: Covers<'a>,
}

pub type AsHost<'a> = Box<dyn Fn(Case) -> Option<Case> + Sync + 'a>;
pub type Covers<'a> = Box<dyn Fn(&Case) -> bool + Sync + 'a>;

/// Whether a launch meets what the one before it left in the kernel's variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relaunch {
    Never,
    Possibly,
    Certainly,
}

pub struct Cases<'a> {
    pub spec: &'a LaunchSpec,
    pub scope: &'a SearchScope<'a>,
    /// How many times the usual work the kernel does for each element.
    cost: usize,
}

impl<'a> Cases<'a> {
    pub fn new(spec: &'a LaunchSpec, scope: &'a SearchScope<'a>) -> Cases<'a> {
        let case = spec.case(sizes::full(spec, [1, 1]));
        let can_be_measured =
            scope.fixed.is_none() && spec.table.is_none() && case.threads() <= CHEAP;
        let run = can_be_measured.then(|| spec.simulate(&case, Some(Instrument::Profile)).ok());
        let launches = run.flatten().into_iter().flat_map(|run| run.launches);
        let issued: u64 =
            launches.filter_map(|it| Some(it.profile?.counts[Metric::Instructions])).sum();
        let cost = (issued as usize * WARP_SIZE / case.n() / USUAL_INSTRUCTIONS).max(1);
        Cases { spec, scope, cost }
    }

    /// Roughly, in elements that are read once. A matrix's kernel does more with each.
    fn work(&self, case: &Case) -> usize {
        let each = if self.spec.domain.is_line() { 1 } else { 4 };
        let each = if self.spec.geometry.is_quadratic { each.max(case.width() / 4) } else { each };
        case.n().saturating_mul(each.max(self.cost)).max(case.threads())
    }

    fn has_one_size(&self) -> bool {
        self.spec.domain.is_line() && self.spec.domain.only_width().is_some()
    }

    pub fn is_affordable(&self, case: &Case) -> bool {
        // A serial version runs several times, on one thread.
        let limit = if self.spec.serial.is_some() { AFFORDABLE / 64 } else { AFFORDABLE };
        let is_small = self.work(&Case { grid: 1.into(), ..*case }) <= limit || self.has_one_size();
        is_small && case.threads() <= AFFORDABLE
    }

    /// Whether it is of our own choosing, and not the user's or the host's.
    pub fn is_ours(&self, case: &Case) -> bool {
        self.scope.fixed.is_none() && self.scope.own.is_none_or(|own| !own.is_launch_of(case))
    }

    /// Which of the scope's exclusions it falls under.
    pub fn exclusion(&self, case: &Case) -> Option<usize> {
        let is_own = self.scope.own.is_some_and(|own| self.real_of(own) == *case);
        self.scope.exclusions.iter().position(|exclusion| !is_own && (exclusion.covers)(case))
    }

    /// The case for a size of our own choosing, unless nobody would launch that.
    pub fn at(&self, size: Dims) -> Option<Case> {
        let spec = self.spec;
        let case = spec.case(size);
        let fills_grid = spec.grid.is_none_or(|grid| spec.geometry.fills(grid, size));
        let can_be_passed = spec.params.iter().all(|param| {
            let number = param.role.and_then(|role| spec.number(role, &case));
            number.is_none_or(|number| number.to_value(param.ty).is_ok())
        });
        let is_possible = spec.domain.contains(size) && fills_grid && can_be_passed;
        is_possible.then(|| (self.scope.as_host)(case).map(|case| self.as_asked(case)))?
    }

    /// With the user's data and schedule.
    fn as_asked(&self, case: Case) -> Case {
        let data = self.scope.data.or(self.spec.table.is_none().then_some(DataShape::Original));
        Case { data, schedule: self.scope.schedule, ..case }
    }

    /// The launch that matters most: the host's own, a miniature of that, or else full blocks.
    pub fn real(&self) -> Option<Case> {
        let full = || {
            let case = self.at(sizes::full(self.spec, [3, 2]))?;
            self.exclusion(&case).is_none().then_some(case)
        };
        let case = match (self.scope.fixed, self.scope.own) {
            (Some(_), _) => None,
            (None, Some(own)) => Some(self.real_of(own)),
            (None, None) => full(),
        };
        case.filter(|case| self.is_affordable(case))
    }

    fn real_of(&self, own: Case) -> Case {
        self.as_asked(if self.is_affordable(&own) {
            own
        } else {
            sizes::miniature(self.spec, &own)
        })
    }

    /// A kernel that is made for round lengths, or for large ones, still needs a long case.
    fn meant_in_place_of(&self, launches: &[Case]) -> Option<Case> {
        let longest = launches.iter().max_by_key(|case| case.width())?;
        self.exclusion(longest).filter(|_| self.is_ours(longest))?;
        let Dims([width, height, depth]) = longest.size;
        let widths = [width.next_multiple_of(1024), (1 << 20) + 1, 1 << 22];
        let mut others =
            widths.into_iter().filter_map(|width| self.at(Dims([width, height, depth])));
        others.find(|case| self.exclusion(case).is_none() && self.is_affordable(case))
    }

    /// In order of size.
    pub fn all(&self, facts: &Facts) -> Vec<Case> {
        let Cases { spec, scope, .. } = *self;
        let mut launches: Vec<Case> = match scope.fixed {
            Some(fixed) => vec![self.as_asked(fixed)],
            None => {
                let edges: Vec<usize> = scope.exclusions.iter().filter_map(|it| it.edge).collect();
                let ours = sizes::awkward(spec, &edges).into_iter().filter_map(|it| self.at(it));
                let limit = if spec.grid.is_some() { AFFORDABLE } else { MODERATE };
                ours.filter(|case| self.work(case) <= limit && self.is_affordable(case)).collect()
            }
        };
        launches.extend(self.meant_in_place_of(&launches));
        launches.extend(self.real().filter(|real| !launches.contains(real)));
        launches.sort_by_key(|case| (case.n(), case.width(), case.grid.count()));
        launches.dedup();

        let is_data_open = scope.data.is_none() && spec.table.is_none();
        let shapes = if is_data_open { spec.shapes() } else { Vec::new() };
        let mut meant = launches.iter().filter(|case| self.exclusion(case).is_none());
        let thorough = meant.clone().rfind(|case| self.work(case) <= CHEAP).or(meant.next());
        let mut cases = Vec::new();
        for case in &launches {
            // Data and schedules matter most to a value. Races show on any.
            let is_thorough = Some(case) == thorough;
            let limit = if is_thorough && spec.is_judged() { AFFORDABLE } else { CHEAP };
            cases.push(*case);
            if self.work(case) <= limit && self.exclusion(case).is_none() {
                cases.extend(shapes.iter().skip(1).map(|&shape| case.with(shape)));
                if is_thorough && scope.schedule.is_none() {
                    let reordered = |seed| Case { schedule: Some(seed), ..*case };
                    cases.extend(schedules::seeds(facts).map(reordered));
                }
            }
        }
        cases
    }
}
