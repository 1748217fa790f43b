//! The reduction tree of one block, drawn from its trace: a column of shared memory per barrier.
//!
//! `flow` works out where its values went, `focus` picks the slots of a
//! large one, `story` words each step and `tree` lays them out. `text`, `svg` and `page` only draw.
//! `stays`, `walk` and `landmarks` add the steps by line that a page has, and `across` makes a trace of one
//! value through a whole run.

mod across;
mod arrays;
mod flow;
mod focus;
mod landmarks;
mod listing;
mod page;
mod stays;
mod story;
mod svg;
mod text;
mod tree;
mod walk;

use anyhow::{Result, bail};
use flow::SlotFlow;
pub use landmarks::Landmark;
pub use page::{Pace, page};
use tree::Tree;
use walk::Walk;

use super::number;
use super::working::Sought;
use crate::base::finding::{Kind, ThreadId};
use crate::base::words::{listed, quoted_list};
use crate::engine::observers::journal::Journal;
use crate::engine::observers::trace::{Home, StepEnd, Trace};
use crate::reduction::{Op, Run, Standing};

/// The most findings that a caption lists.
const MAX_FINDINGS: usize = 3;

/// One block of one run, ready to draw.
#[derive(Clone, Debug)]
pub struct Scene {
    title: String,
    /// The block size that was asked for, which a launch need not keep to.
    block: u32,
    pub run: Run,
    tree: Tree,
    /// The names of the arrays that are drawn.
    pub arrays: Vec<String>,
    /// What the picture leaves out.
    notes: Vec<String>,
    /// What it is of, unless that is a block.
    subject: Option<String>,
    has_verdict: bool,
    walk: Option<Walk>,
}

/// Which arrays to draw.
#[derive(Clone, Copy, Debug)]
pub enum Arrays<'a> {
    /// Those that matter for this operation, where `--array` could choose others.
    Telling(Option<Op>),
    /// The same, where nothing could.
    Settled(Option<Op>),
    /// These, which must exist.
    Named(&'a [String]),
    /// Those that another scene draws, if this one has them.
    Like(&'a Scene),
}

impl Scene {
    pub fn new(title: String, block: u32, mut run: Run, arrays: Arrays) -> Result<Scene> {
        arrays::complete(&mut run);
        let (tree, arrays, notes) = match &run.trace {
            Some(trace) => {
                let flow = SlotFlow::new(trace);
                let drawn = choose(&flow, arrays)?;
                let tree = Tree::new(&flow, &drawn);
                let notes = notes(trace, &tree, &drawn, arrays);
                (tree, drawn.iter().map(|&array| trace.arrays[array].name.clone()).collect(), notes)
            }
            None => (
                Tree::default(),
                Vec::new(),
                vec!["The block never ran, so there is no tree to draw.".into()],
            ),
        };
        Ok(Scene {
            title,
            block,
            run,
            tree,
            arrays,
            notes,
            subject: None,
            has_verdict: true,
            walk: None,
        })
    }

    /// One value's way from launch to launch.
    pub fn across(title: String, run: Run, journal: &Journal, sought: &Sought) -> Scene {
        let trace = across::trace(journal, &sought.parts);
        let tree = Tree::new(&SlotFlow::new(&trace), &(0..trace.arrays.len()).collect::<Vec<_>>());
        let drawn = journal.launches.iter().filter(|launch| {
            trace.steps.iter().any(|step| step.end == StepEnd::Launch(launch.number))
        });
        let kernels = drawn.map(|launch| format!("{} (`{}`)", launch.number, launch.kernel));
        let subject = match trace.steps.len() {
            0 => format!("No launch stores {}.", sought.name),
            1 => format!(
                "The way to {} through global memory, in launch {}.",
                sought.name,
                listed(kernels)
            ),
            _ => format!(
                "The way to {} through global memory, in launches {}.",
                sought.name,
                listed(kernels)
            ),
        };
        let notes = [
            (tree.is_sparse(), "Only some of the elements are drawn."),
            (trace.truncated, "It is made from more than could be followed."),
        ];
        Scene {
            title,
            block: 0,
            arrays: trace.arrays.iter().map(|array| array.name.clone()).collect(),
            run: Run { trace: Some(trace), ..run },
            tree,
            notes: notes.into_iter().filter(|note| note.0).map(|note| note.1.into()).collect(),
            subject: Some(subject),
            has_verdict: true,
            walk: None,
        }
    }

    /// Leaves out the outcome, the findings and every mark, so that a class can predict them.
    pub fn withhold_verdict(&mut self) {
        self.has_verdict = false;
        self.run.findings.clear();
        let Some(trace) = &self.run.trace else { return };
        let drawn =
            (0..trace.arrays.len()).filter(|&at| self.arrays.contains(&trace.arrays[at].name));
        let flow = SlotFlow::new(trace).unmarked();
        self.tree = Tree::new(&flow, &drawn.collect::<Vec<_>>());
    }

    /// Its gravest findings. A wrong result has no place of its own, but only that of its store.
    pub fn landmarks(&self) -> Vec<Landmark> {
        let faults =
            self.run.findings.iter().filter(|it| it.is_fault() && it.kind != Kind::WrongResult);
        let target = self.run.trace.as_ref().map(|trace| (trace.target.launch, trace.target.block));
        let here = faults.filter(|finding| finding.first.map(ThreadId::launch_and_block) == target);
        here.filter_map(Landmark::of_finding).take(MAX_FINDINGS).collect()
    }

    /// Lets a page step by line. It has the steps of every block that `journal` watched.
    pub fn add_lines(&mut self, journal: Option<&Journal>, landmarks: &[Landmark]) {
        let walk = journal
            .zip(self.run.trace.as_ref())
            .map(|(journal, trace)| Walk::new(journal, trace, landmarks));
        if walk.is_none() && self.run.trace.is_some() {
            self.notes.push("The run is too long to step through by line.".into());
        }
        self.walk = walk.filter(|walk| !walk.steps.is_empty());
    }

    /// `None` if there is neither a reference nor a fault to judge by.
    fn state(&self) -> Option<Standing> {
        Some(self.run.standing())
            .filter(|&state| state != Standing::Clean || self.run.reference.is_some())
    }

    fn outcome(&self) -> Option<String> {
        let Run { result, reference, correct, error, .. } =
            self.has_verdict.then_some(&self.run)?;
        let Some(result) = result else {
            return Some(format!(
                "No result: {}.",
                error.as_ref()?.to_string().trim_end_matches('.')
            ));
        };
        let pair = result.scalar().zip(reference.as_ref().and_then(|reference| reference.scalar()));
        let digits = number::digits_to_tell(if *correct { &[] } else { pair.as_slice() });
        let shown = number::answer(result, digits);
        Some(match reference {
            None if result.scalar().is_none() && !shown.starts_with('[') => return None,
            None => format!("The result is {shown}."),
            Some(reference) if *correct && !result.resembles(reference) => {
                format!("The result, {shown}, cannot be judged: rounding could explain it.")
            }
            Some(_) if self.run.is_clean() => format!("The result, {shown}, is right."),
            Some(_) if *correct => format!("The result, {shown}, is right but unsafe."),
            Some(reference) if pair.is_none() => {
                format!(
                    "The result is {}.",
                    number::array_miss(reference, result, self.run.mismatch)
                )
            }
            Some(reference) => format!(
                "The result, {shown}, is wrong: it should be {}.",
                number::answer(reference, digits)
            ),
        })
    }

    fn notes(&self) -> impl Iterator<Item = &str> {
        let Scene { tree, run, subject, notes, .. } = self;
        let is_unmarked = subject.is_none()
            && !tree.rows.is_empty()
            && tree.marks().is_empty()
            && !run.kinds().is_empty();
        let why = is_unmarked
            .then_some("No slot is marked, since the findings are not about any one slot here.");
        why.into_iter().chain(notes.iter().map(String::as_str))
    }

    /// The gravest findings, a line each.
    fn findings(&self) -> Vec<String> {
        let faults = self.run.findings.iter().filter(|finding| finding.is_fault());
        let mut lines: Vec<String> =
            faults.map(|finding| format!("{}: {}", finding.kind, finding.message)).collect();
        if lines.len() > MAX_FINDINGS {
            let more = lines.drain(MAX_FINDINGS - 1..).count();
            lines.push(format!("There are {more} more findings."));
        }
        lines
    }

    /// Which block of which launch this is.
    fn whereabouts(&self) -> Option<String> {
        if self.subject.is_some() {
            return self.subject.clone();
        }
        let Trace { target, kernel, arrays, .. } = self.run.trace.as_ref()?;
        let drawn = arrays.iter().filter(|array| self.arrays.contains(&array.name));
        let homes: Vec<Home> = drawn.map(|array| array.home).collect();
        let memory = match (homes.contains(&Home::Shared), homes.contains(&Home::Global)) {
            _ if homes.contains(&Home::Lanes) => {
                format!("Warp {}'s shuffles and the memory", target.warp)
            }
            (true, true) => "Shared and global memory".into(),
            (false, true) => "Global memory".into(),
            (_, false) => "Shared memory".into(),
        };
        let among = |index: u32, count: usize| match count {
            1 => index.to_string(),
            _ => format!("{index} of 0–{}", count - 1),
        };
        let launch = self.run.launches.get(target.launch as usize)?;
        Some(format!(
            "{memory} of `{kernel}`: launch {}, block {}.",
            among(launch.number, self.run.launches.last()?.number as usize + 1),
            among(target.block, launch.blocks())
        ))
    }
}

fn choose(flow: &SlotFlow, wanted: Arrays) -> Result<Vec<usize>> {
    let arrays = &flow.trace.arrays;
    let names = match wanted {
        Arrays::Telling(_) | Arrays::Settled(_) => &[],
        Arrays::Named(names) => names,
        Arrays::Like(scene) => &scene.arrays[..],
    };
    let missing = names.iter().find(|name| arrays.iter().all(|array| array.name != **name));
    match (missing, wanted) {
        (Some(name), Arrays::Named(_)) => {
            let known =
                if arrays.is_empty() { "none".into() } else { quoted(flow.trace, 0..arrays.len()) };
            bail!("this block has no array to draw called `{name}`; it has {known}")
        }
        (None, _) if !names.is_empty() => {
            Ok((0..arrays.len()).filter(|&array| names.contains(&arrays[array].name)).collect())
        }
        (_, Arrays::Telling(op) | Arrays::Settled(op)) => {
            Ok(focus::arrays(flow, op.is_some_and(Op::is_index)))
        }
        _ => Ok(focus::arrays(flow, false)),
    }
}

fn notes(trace: &Trace, tree: &Tree, drawn: &[usize], wanted: Arrays) -> Vec<String> {
    let mut notes = Vec::new();
    if tree.rows.is_empty() {
        notes.push("This block combines no values, so there is no tree to draw.".into());
    }
    if tree.is_sparse() {
        notes.push(
            "Only the slots that matter are drawn. A range of slots shows how many are marked."
                .into(),
        );
    }
    if drawn.len() < trace.arrays.len() {
        let hidden = (0..trace.arrays.len()).filter(|array| !drawn.contains(array));
        let how = if matches!(wanted, Arrays::Settled(_)) { "" } else { " Choose with `--array`." };
        notes.push(format!("Not drawn: {}.{how}", quoted(trace, hidden)));
    }
    for array in drawn.iter().map(|&array| &trace.arrays[array]) {
        if array.home == Home::Lanes {
            notes.push(
                "`lanes` shows what each thread brings to a shuffle, if it is ever used.".into(),
            );
        } else if array.is_partial {
            notes.push(format!("The block touches more of `{}` than is drawn.", array.name));
        }
    }
    if trace.truncated {
        notes.push(format!("The block goes on after these {} steps.", trace.steps.len()));
    }
    notes
}

fn quoted(trace: &Trace, arrays: impl Iterator<Item = usize>) -> String {
    quoted_list(arrays.map(|array| &trace.arrays[array].name))
}
