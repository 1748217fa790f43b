//! One kernel's launch as plain data, which `lab check` infers and an exercise states.
//!
//! A [`LaunchSpec`] says what each parameter is for and how the grid shares out the input, at any
//! size. Every input is a matrix: a vector is the case of one row. A [`Case`] is one size, grid and
//! set of data, and a [`CaseRun`] what became of it.

mod bind;
mod case;
mod data;
mod fit;
mod geometry;
mod moments;
mod param;
mod role;
mod spec;

pub use case::Case;
pub use data::CaseData;
pub use fit::CaseRun;
pub use geometry::{BlockShare, Domain, Geometry, Side, Steps};
pub use param::{Extent, HighWater, Param, ParamKind};
pub use role::{Assignment, Role, Start, Statistic};
pub use spec::{Error, LaunchSpec, Result};
