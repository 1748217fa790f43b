//! The labs: real programs with their defects, each beside a fixed version.
//!
//! [`Settings`] resolve into a [`Problem`], a [`Program`] solves it on any device, and the judged
//! outcome is a [`Run`]. Each lab's folder holds its description (`mod.rs`), its host driver
//! (`host.rs`), and the steps of that driver that hold defects (`buggy.rs` beside `fixed.rs`).

mod change;
mod data;
pub mod kernels;
mod lab;
mod problem;
mod program;
pub mod reference;
mod run;
mod settings;
mod survey;
pub mod tally;
pub mod tuned;
mod user_source;

mod bincount;
mod dot;
mod dot_atomic;
mod likelihood;
mod reduce;
mod tree;
mod variance;

pub use change::Change;
pub use data::Shape;
pub use lab::{Defect, Lab, Width};
pub use problem::{MAX_BLOCK, MAX_DIM, MAX_LEN, MAX_SPARE_BLOCKS, MAX_VALUES, Problem};
pub use program::{Program, Variant};
pub use reference::{Answer, Op, Reference};
pub use run::Run;
pub use settings::{Flags, Settings};
pub use survey::{Effect, State, Survey, find_wrong_schedule, survey};

pub use bincount::MAX_BINS;
pub use likelihood::MAX_WORK;
use user_source::call;

/// Every lab, in teaching order.
pub static LABS: &[&Lab] = &[
    &dot::LAB,
    &dot_atomic::LAB,
    &variance::LAB,
    &reduce::LAB,
    &bincount::LAB,
    &tree::LAB,
    &likelihood::LAB,
];

pub fn find(name: &str) -> Result<&'static Lab, Refusal> {
    LABS.iter().copied().find(|lab| lab.name == name).ok_or_else(|| {
        let names = list(LABS.iter().map(|lab| lab.name));
        Refusal(format!("there is no lab called `{name}`; the labs are {names}"))
    })
}

/// Why a request cannot be run. The message says what to change.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub String);

fn list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    names.into_iter().collect::<Vec<_>>().join(", ")
}
