//! What any reduction has, whether it is a lab's, a stranger's or a student's.
//!
//! [`data`] makes an input, a [`Computation`] gives its [`Reference`], a host program runs the
//! kernel, and the judged outcome is a [`Run`], which a [`Policy`] passes or fails. For a kernel
//! that is launched alone, [`launch`] describes that host and [`search`] looks for a failure.

mod answer;
mod computation;
pub mod data;
mod devices;
pub mod host;
pub mod launch;
pub mod lengths;
pub mod limits;
pub mod mixture;
mod model;
mod op;
mod policy;
pub mod reference;
mod run;
pub mod schedules;
pub mod search;
pub mod tally;

pub use answer::{Answer, AnswerShape, fold, fold_indices};
pub use computation::{Along, Binning, Computation};
pub use data::DataShape;
pub use devices::{DeviceChoice, Devices, Hardware, Results};
pub use model::Model;
pub use op::Op;
pub use policy::{Policy, Standing};
pub use reference::{Mismatch, Reference};
pub use run::Run;
