//! Results as text, JSON, SVG and HTML. Nothing here runs a kernel.
//!
//! Text carries ANSI styles, which the terminal layer strips where they are not wanted. A tool's own
//! page is the `page.rs` beside it, and is built from these parts.

pub mod command;
pub mod explanation;
pub mod finding;
pub mod labs;
mod markup;
pub mod next;
pub mod npy;
pub mod number;
pub mod profile;
pub mod results;
pub mod run;
pub mod style;
pub mod sweep;
pub mod trace;
pub mod working;
