//! The block size to try, and how firmly the file asks for it.

use super::Inference;
use super::probe::{Reach, Stopped};
use crate::examine::Dims;
use crate::examine::names::Words;
use crate::examine::plan::{Case, Reading};
use crate::labs::{MAX_BLOCK, Shape};

const USUAL: [u32; 6] = [256, 128, 512, 1024, 64, 32];
const USUAL_2D: [[u32; 3]; 5] = [[16, 16, 1], [32, 8, 1], [32, 32, 1], [8, 8, 1], [32, 4, 1]];
const USUAL_3D: [[u32; 3]; 3] = [[8, 8, 4], [8, 8, 8], [4, 4, 4]];

pub struct BlockChoice {
    pub first: Dims,
    /// `None` when the user gave it.
    pub reason: Option<String>,
    pub firmness: Firmness,
    /// Sizes that the author may have meant instead.
    pub others: Vec<Dims>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Firmness {
    /// The user or the file asks for it.
    Stated,
    /// A shared array has a slot for each of that many threads.
    Hinted,
    /// Nothing speaks for it.
    Guessed,
}

impl Inference<'_> {
    pub fn choose_block(&mut self) -> anyhow::Result<BlockChoice> {
        let stated = |first: Dims, reason: Option<String>| {
            Ok(BlockChoice { first, reason, firmness: Firmness::Stated, others: Vec::new() })
        };
        if let Some(block) = self.request.block {
            return stated(block, None);
        }
        let in_template = self.candidate.template_block().map(Dims::from);
        let is_own = self.candidate.owns_its_launches() || in_template.is_none();
        if let Some(block) = self.configuration().block.filter(|_| is_own) {
            return stated(block, Some(self.as_launched()));
        }
        let program = &self.candidate.subject.program;
        if let Some(threads) =
            self.candidate.definition.and_then(|found| program.collective_block(found))
        {
            return stated(threads.into(), Some("as its BlockReduce says".into()));
        }
        if !self.code.contains("%tid") && !self.code.contains("%laneid") {
            return stated(1.into(), Some("since it never asks which thread it is".into()));
        }

        let limit = self.plan.kernel.entry().max_threads;
        let fits = |block: &Dims| block.count() <= limit.unwrap_or(MAX_BLOCK) as usize;
        let uses = |axis: &str| match self.candidate.definition {
            Some(_) => self.candidate.mentions(&format!("threadIdx.{axis}")),
            None => self.code.contains(&format!("%tid.{axis}")),
        };
        let mut sizes: Vec<Dims> = match (uses("y"), uses("z")) {
            (_, true) => USUAL_3D.map(Dims).into(),
            (true, _) => USUAL_2D.map(Dims).into(),
            _ => return self.choose_flat_block(limit),
        };
        // A tile's side is a constant of the kernel more often than not.
        let sides =
            self.candidate.constants().into_iter().filter(|(_, side)| (4..=32).contains(side));
        let depth = sizes[0].0[2] > 1;
        sizes.splice(
            ..0,
            sides.map(|(_, side)| side as u32).map(|s| Dims([s, s, if depth { s } else { 1 }])),
        );
        sizes.retain(fits);
        sizes.push(limit.unwrap_or(USUAL[0]).into());
        let first = sizes.remove(0);
        let reason = Some("a usual size".into());
        Ok(BlockChoice { first, reason, firmness: Firmness::Guessed, others: sizes })
    }

    fn choose_flat_block(&mut self, limit: Option<u32>) -> anyhow::Result<BlockChoice> {
        let mut constants = self.candidate.constants();
        let in_kernel = constants.len();
        constants.extend(self.candidate.subject.program.constant_macros());
        let named = constants.into_iter().enumerate().find(|(_, (name, threads))| {
            Words::of(name).is_block_size() && (1..=MAX_BLOCK.into()).contains(threads)
        });
        let slots = self.threads_with_slots(limit)?;
        let most = limit
            .unwrap_or(MAX_BLOCK)
            .min(slots.as_ref().map_or(MAX_BLOCK, |(threads, _)| *threads));
        let in_template =
            self.candidate.template_block().filter(|threads| (1..=most).contains(threads));
        let (first, reason, firmness) = match (named, slots, limit) {
            (Some((at, (name, threads))), ..) if threads as u32 <= most => {
                let firmness = if at < in_kernel { Firmness::Stated } else { Firmness::Hinted };
                (threads as u32, format!("as `{name}` says"), firmness)
            }
            _ if let Some(threads) = in_template => {
                (threads, "as its template says".into(), Firmness::Stated)
            }
            (_, Some((threads, array)), _) if threads == most && threads < MAX_BLOCK => {
                // A size that is no whole number of warps is padding.
                let threads = if threads % 32 == 0 { threads } else { 1 << threads.ilog2() };
                (threads, format!("as many as `{array}` has room for"), Firmness::Hinted)
            }
            (.., Some(limit)) => (limit, "as __launch_bounds__ allows".into(), Firmness::Guessed),
            _ => (USUAL[0], "a usual size".into(), Firmness::Guessed),
        };
        let others = USUAL.into_iter().filter(|&other| other != first && other <= most);
        let others = others.filter(|_| firmness != Firmness::Stated).map(Dims::from).collect();
        Ok(BlockChoice { first: first.into(), reason: Some(reason), firmness, others })
    }

    /// The largest block that fits a shared array whose use grows with the block, and that array.
    fn threads_with_slots(&mut self, limit: Option<u32>) -> anyhow::Result<Option<(u32, String)>> {
        if !self.has_shared() || limit.is_some_and(|limit| limit < 64) {
            return Ok(None);
        }
        let mut footprints = Vec::new();
        for threads in [32, 64] {
            let mut trial = self.clone();
            trial.plan.block = threads.into();
            match trial.probe(&Case::new(trial.ample(4), 1.into()).with(Shape::Ones)) {
                Err(error) if error.is::<Stopped>() => return Ok(None),
                footprint => footprints.push(footprint?.shared),
            }
        }
        let capacities = footprints[0].iter().filter(|array| !array.dynamic).filter_map(|array| {
            let doubled = footprints[1].iter().find(|other| other.name == array.name)?;
            let [used, twice] = [array, doubled].map(|array| Reach::in_units(array, 1).written);
            let threads = (32 * array.bytes).checked_div(used).filter(|_| twice == 2 * used)?;
            Some((threads.clamp(1, MAX_BLOCK as usize) as u32, array.name.clone()))
        });
        Ok(capacities.min())
    }

    pub fn has_shared(&self) -> bool {
        self.code.contains(".shared")
    }

    /// Whether the kernel tries to suit any block, so that failing at one size is a fault of its own.
    pub fn adapts_to_block(&self) -> bool {
        self.code.contains("%ntid") && !self.candidate.words().has("warp*")
    }

    /// A grid that the kernel's own body counts on.
    pub fn named_grid(&self) -> Option<Dims> {
        let constants = self.candidate.constants().into_iter();
        let mut named = constants.filter(|(name, _)| Words::of(name).is_grid_size());
        named.find_map(|(_, blocks)| u32::try_from(blocks).ok().filter(|&b| b > 0).map(Dims::from))
    }

    /// Whether blocks meet in memory that the kernel sizes, so that a large grid may not be meant.
    pub fn blocks_cooperate(&self) -> bool {
        let variables =
            self.plan.kernel.module.text().lines().filter(|line| line.contains(".global .align"));
        let mut names = variables
            .filter_map(|line| line.split(['[', '=', ';']).next()?.split_whitespace().last());
        names.any(|name| !name.starts_with('$') && self.code.contains(name))
            || !self.plan.scratch().is_empty()
            || self.plan.reading == Reading::First
    }
}
