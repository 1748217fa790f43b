//! The reduction tree of one block, drawn from a [`Trace`]: a column of shared memory per barrier.
//!
//! `flow` works out where values went, `focus` picks the slots of a large block, `story` words each
//! step and `tree` lays them out. `text`, `svg` and `page` only draw.

mod flow;
mod focus;
mod listing;
mod page;
mod story;
mod svg;
mod text;
mod tree;

use anyhow::{Result, anyhow};

pub use page::page;

use crate::check::trace::Trace;
use crate::finding::Finding;
use crate::source::Sources;
use flow::Flow;
use tree::Tree;

/// What a picture says of the whole run.
#[derive(Clone, Debug, Default)]
pub struct Caption {
    /// The program and its input.
    pub title: String,
    /// `buggy`, `fixed`, or whatever else tells this program from the others on a page.
    pub variant: String,
    /// The block size that was asked for.
    pub block: u32,
    /// The result beside the reference.
    pub outcome: String,
    /// `None` with no reference.
    pub correct: Option<bool>,
    pub findings: Vec<Finding>,
    /// Which launch and block this is, among how many.
    pub whereabouts: String,
}

/// One block of one run, ready to draw.
#[derive(Clone, Debug)]
pub struct Scene {
    caption: Caption,
    tree: Tree,
    arrays: Vec<String>,
    /// What the picture leaves out.
    notes: Vec<String>,
    sources: Sources,
}

impl Scene {
    /// Draws the arrays called `names`, or with none named, those that matter.
    pub fn new(
        caption: Caption,
        trace: &Trace,
        sources: Sources,
        names: &[String],
    ) -> Result<Scene> {
        let flow = Flow::new(trace);
        let arrays =
            if names.is_empty() { focus::arrays(&flow) } else { find_arrays(trace, names)? };
        let tree = Tree::new(&flow, &arrays);

        let mut notes = Vec::new();
        if tree.rows.is_empty() {
            notes.push(format!(
                "This block of `{}` touches no shared memory, so there is no tree to draw: \
                 its values stay in registers and global memory.",
                trace.kernel
            ));
        }
        if tree.is_sparse() {
            notes.push("Only the slots that matter are drawn. A row for a range of slots counts the marks among them.".into());
        }
        let hidden: Vec<usize> =
            (0..trace.arrays.len()).filter(|array| !arrays.contains(array)).collect();
        if !hidden.is_empty() {
            notes
                .push(format!("Not drawn: {}. Choose with `--array`.", list_arrays(trace, hidden)));
        }
        if trace.truncated {
            notes.push(format!("The block goes on after these {} barriers.", trace.steps.len()));
        }
        let arrays = arrays.iter().map(|&array| trace.arrays[array].name.clone()).collect();
        Ok(Scene { caption, tree, arrays, notes, sources })
    }

    /// The names of the arrays that are drawn.
    pub fn arrays(&self) -> &[String] {
        &self.arrays
    }

    /// The gravest findings, a line each.
    fn findings(&self) -> impl Iterator<Item = String> {
        let faults = self.caption.findings.iter().filter(|finding| finding.is_fault());
        faults.take(3).map(|finding| format!("{}: {}", finding.kind, finding.message))
    }
}

fn find_arrays(trace: &Trace, names: &[String]) -> Result<Vec<usize>> {
    let all = 0..trace.arrays.len();
    match names.iter().find(|name| trace.arrays.iter().all(|array| array.name != **name)) {
        None => Ok(all.filter(|&array| names.contains(&trace.arrays[array].name)).collect()),
        Some(name) if all.is_empty() => {
            Err(anyhow!("this block uses no shared array, so none is called `{name}`"))
        }
        Some(name) => Err(anyhow!(
            "this block uses no shared array called `{name}`; it has {}",
            list_arrays(trace, all)
        )),
    }
}

fn list_arrays(trace: &Trace, arrays: impl IntoIterator<Item = usize>) -> String {
    let names: Vec<String> =
        arrays.into_iter().map(|array| format!("`{}`", trace.arrays[array].name)).collect();
    names.join(", ")
}
