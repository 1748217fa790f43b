//! How much of the input one block reads, and so how many blocks a length needs.

use super::probe::HighWater;
use super::{Inference, Lengths};
use crate::base::dims::Dims;
use crate::engine::sim::WARP_SIZE;
use crate::input::Number;
use crate::reduction::limits::MAX_LEN;
use crate::reduction::{DataShape, Op};
use crate::tools::check::error::Result;
use crate::tools::check::names::Words;
use crate::tools::check::plan::{Case, Coverage};
use crate::tools::check::signature::Param;
use crate::tools::check::{Error, Role, Unclear};

/// A block that reads this many elements a thread is taken to read any number.
const LONG_STEPS: u32 = 128;

/// What a kernel's one length stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Meaning {
    Elements,
    /// Vectors, pixels or rows of this many elements.
    Groups(usize),
    /// The length of each row, with as many rows as the grid takes.
    Row,
    /// The side of a square.
    Side,
    /// Something that bounds no array, such as the width of a shuffle.
    Other,
}

impl Inference<'_> {
    pub(super) fn find_coverage(&mut self) -> Result<()> {
        if self.plan.position(Role::Height).is_some() || self.lengths == Lengths::Squares {
            return self.find_tiling();
        }
        let lanes = self.plan.inputs().map(Param::lanes).max().unwrap_or(1);
        self.lengths = Lengths::MultiplesOf(lanes);
        let mut length = self.plan.position(Role::Length).or(self.plan.position(Role::Width));
        if let Some(at) = length {
            match self.find_meaning(at, lanes)? {
                Meaning::Elements => {}
                Meaning::Groups(group) => {
                    self.plan.group = group;
                    self.lengths = Lengths::MultiplesOf(group);
                }
                meaning @ (Meaning::Row | Meaning::Side) => {
                    self.plan.params[at].role = Some(Role::Width);
                    let is_square = meaning == Meaning::Side;
                    self.lengths =
                        if is_square { Lengths::Squares } else { Lengths::MultiplesOf(1) };
                    return self.find_tiling();
                }
                Meaning::Other => {
                    let passed = self.site.and_then(|site| site.argument(at, &[]));
                    let usual = Number::Integer(WARP_SIZE as i128);
                    self.plan.params[at].role = Some(Role::Number(passed.unwrap_or(usual)));
                    if passed.is_none() {
                        self.doubt = Some(self.ask_roles(&[at], "n-OR-NUMBER"));
                    }
                    self.has_stated_length = self.request.fixed_size().is_some();
                    length = None;
                }
            }
        }
        if length.is_none() && self.plan.op.is_none() && self.has_grid_rows() {
            return self.take_corner_of_grid();
        }

        let long = self.probe_size(LONG_STEPS);
        let first = self.reach(long, 1.into())?;
        if length.is_some() && first > long.count() / 4 * 3 {
            self.plan.coverage = Coverage::Strided;
            self.is_single_block |= self.blocks_are_alike();
            if let Some(unit) = self.promised_multiple() {
                self.lengths = Lengths::MultiplesOf(unit);
            }
            return Ok(());
        }
        // The distance between blocks, not the reach of one, so that a gap or an overlap shows.
        let step = match self.is_single_block {
            true => 0,
            false => self.reach(long, 2.into())?.saturating_sub(first),
        };
        let span =
            [step, first, self.plan.threads()].into_iter().find(|&span| span > 0).unwrap_or(1);
        self.plan.coverage = Coverage::Span(span.min(long.count()));
        if length.is_none() {
            self.find_built_in_length(first, step)?;
        } else if let Some(unit) = self.promised_multiple() {
            self.lengths = Lengths::MultiplesOf(unit);
        }
        Ok(())
    }

    /// What the one length counts, from how the reach grows with it and with the grid.
    fn find_meaning(&mut self, at: usize, lanes: usize) -> Result<Meaning> {
        const N: usize = 8;
        let mut reach = |n: usize, grid: [u32; 2]| {
            self.try_reach((n as u32).into(), Dims([grid[0], grid[1], 1]))
        };
        let first = reach(N, [2, 1])?.unwrap_or(0);
        if first <= N + 1 {
            return Ok(match () {
                _ if self.is_side()? => Meaning::Side,
                // With nothing to go by, a length counts what the pointer points to.
                _ if first == 0 && lanes > 1 => Meaning::Groups(lanes),
                _ => Meaning::Elements,
            });
        }
        let [Some(short), Some(long)] = [reach(N, [16, 1])?, reach(2 * N, [16, 1])?] else {
            return Ok(Meaning::Elements);
        };
        let growth = long.saturating_sub(short);
        let group = growth / N;
        if group > 1 && [short, long] != [N * N, 4 * N * N] {
            let wider = [reach(N, [32, 1])?, reach(2 * N, [32, 1])?];
            if let [Some(short), Some(long)] = wider
                && long.saturating_sub(short) > growth + N
            {
                return Ok(Meaning::Row);
            }
        }
        let is_square = [short, long] == [N * N, 4 * N * N];
        // Give or take one group, which is for the search to report.
        let is_grouped =
            group > 1 && growth.is_multiple_of(N) && short.abs_diff(N * group) <= group;
        let param = &self.plan.params[at];
        let is_vague =
            !param.words().has("n len* num* count cnt *elem* total") && !self.is_given(at);
        let bounds_nothing = growth == 0 && first > 2 * N && self.candidate.mentions(&param.name);
        Ok(match () {
            _ if is_square || self.is_side()? => Meaning::Side,
            _ if is_grouped && !self.allocates_fewer(group) => Meaning::Groups(group),
            _ if bounds_nothing && is_vague && self.plan.op.is_none() => Meaning::Other,
            _ => Meaning::Elements,
        })
    }

    /// Whether a grid with rows reads the square of the length.
    fn is_side(&mut self) -> Result<bool> {
        if !self.has_grid_rows() {
            return Ok(false);
        }
        let Dims([x, y, _]) = self.plan.block;
        let side = x.max(y).max(64);
        let grid = Dims([side.div_ceil(x.max(1)), side.div_ceil(y.max(1)), 1]);
        let reached = self.try_reach(side.into(), grid)?.unwrap_or(0);
        Ok(reached > (side * side / 2) as usize)
    }

    /// Whether the file's own buffer shows that the length counts single elements.
    fn allocates_fewer(&self, group: usize) -> bool {
        let Some(at) = self.plan.params.iter().position(|param| param.has(Role::is_input)) else {
            return false;
        };
        let bytes = |n: u32| self.site?.allocated(at, &self.given(n.into()));
        let each = bytes(2048).zip(bytes(1024)).map(|(long, short)| long.abs_diff(short) / 1024);
        let inputs = self.plan.inputs().count();
        let size = self.plan.params[at].ty().size();
        inputs == self.plan.op.map_or(1, Op::inputs)
            && each.is_some_and(|each| (1..group * size).contains(&each))
    }

    /// With its sizes compiled in, a kernel does the same on any grid, so a few blocks will do.
    fn take_corner_of_grid(&mut self) -> Result<()> {
        let launched = self.own_site().and_then(|_| self.configuration().grid);
        let corner = launched.map_or(Dims([2, 2, 1]), |grid| Dims(grid.0.map(|side| side.min(2))));
        let grid = self.request.grid.unwrap_or(corner);
        let footprint =
            self.probe(&Case::new(self.probe_size(1), 1.into()).with(DataShape::Ones))?;
        let reaches = self.plan.params.iter().map(|param| HighWater::of(&footprint, param).any());
        let shortest = reaches.filter(|&reach| reach > 0).min().unwrap_or(1);
        self.lengths = Lengths::Only(shortest.min(MAX_LEN));
        self.only_grid = Some(grid);
        Ok(())
    }

    /// A template switch such as `nIsPow2` promises the kernel whole blocks.
    fn promised_multiple(&self) -> Option<usize> {
        let mut switches = self.candidate.switches().into_iter();
        let is_promised =
            switches.any(|name| Words::of(&name).has("pow* align* full exact* even multiple"));
        is_promised.then(|| self.plan.span().max(8 * self.plan.threads()))
    }

    /// Whether every block would do the same work, and differ only in where it writes.
    fn blocks_are_alike(&self) -> bool {
        let outputs = self.plan.params.iter().filter(|param| !param.has(Role::is_input));
        let stores: usize =
            outputs.map(|p| self.candidate.mentions_of(&format!("{}[blockIdx.x] =", p.name))).sum();
        stores > 0
            && stores == self.candidate.mentions_of("blockIdx")
            && !self.facts.reads_grid_size
    }

    /// A kernel that takes no length either trusts its grid or has the length compiled in.
    fn find_built_in_length(&mut self, first: usize, step: usize) -> Result<()> {
        const BLOCKS: usize = 16;
        let is_bounded = step == 0 || (step < self.plan.threads() && first > 2 * step);
        let mut end = first.max(1);
        let launched = self.own_site().and_then(|_| self.configuration().grid);
        let grid = self.request.grid.or(launched).filter(|grid| (1..=1024).contains(&grid.count()));
        if is_bounded && step > 0 {
            match grid {
                Some(grid) => end = end.max(self.reach(self.probe_size(1), grid)?),
                None => {
                    let why = "it takes no length, and how much it reads depends on its grid";
                    self.doubt = Some(Unclear::new(why, "give --grid"));
                }
            }
        } else if !is_bounded {
            end = self.reach(((BLOCKS * step) as u32).into(), (BLOCKS as u32).into())?;
            if end >= BLOCKS * step {
                self.lengths = Lengths::MultiplesOf(step);
                return Ok(());
            }
        }
        if end > MAX_LEN {
            let why = format!("it takes no length, and reads {end} elements");
            return Err(Unclear::new(why, "make its length smaller, or a parameter").into());
        }
        // `i <= N` must not pass for a length of N + 1, nor `i < N - 1` for one of N - 1.
        let constants = self.candidate.constants();
        let mut near = constants
            .iter()
            .map(|&(_, value)| value)
            .filter(|&n| n > 1 && n.abs_diff(end as i128) <= 1);
        let named = near.next();
        self.has_stated_length |= named.is_some();
        let n = named.map_or(end, |n| n as usize);
        self.lengths = Lengths::Only(n);
        if is_bounded {
            self.plan.coverage =
                if self.is_single_block { Coverage::Span(n) } else { Coverage::Strided };
        }
        Ok(())
    }

    /// `None` if the kernel refuses this launch, or has a bug that the search will find.
    pub(super) fn try_reach(&mut self, size: Dims, grid: Dims) -> Result<Option<usize>> {
        match self.reach(size, grid) {
            Err(Error::ProbeStopped(_)) => Ok(None),
            reach => reach.map(Some),
        }
    }

    /// How many inputs lie before the furthest that a launch reads.
    fn reach(&mut self, size: Dims, grid: Dims) -> Result<usize> {
        let footprint = self.probe(&Case::new(size, grid).with(DataShape::Ones))?;
        let reach = |param: &Param| HighWater::of(&footprint, param);
        let read = HighWater::read_of_inputs(&footprint, &self.plan);
        let touched = || self.plan.params.iter().map(|param| reach(param).any()).max();
        Ok(read.or_else(touched).unwrap_or(0).div_ceil(self.plan.dim))
    }
}
