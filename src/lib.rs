//! A lab for learning why GPU reductions go wrong.
//!
//! Imports run one way: `cli` → `labs` → [`device`] → [`check`] → [`sim`] → [`ptx`].

pub mod check;
pub mod device;
pub mod finding;
pub mod ptx;
pub mod sim;
pub mod source;
pub mod value;

#[cfg(feature = "gpu")]
pub mod bench;
#[cfg(feature = "book")]
pub mod book;
#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "cli")]
pub mod compiler;
#[cfg(feature = "cli")]
pub mod conformance;
#[cfg(feature = "cli")]
pub mod examine;
#[cfg(feature = "cli")]
pub mod exercise;
#[cfg(feature = "cli")]
pub mod explain;
#[cfg(feature = "cli")]
pub mod input;
#[cfg(feature = "cli")]
pub mod labs;
#[cfg(feature = "cli")]
pub mod picture;
#[cfg(feature = "cli")]
pub mod report;
