//! Results as text and JSON.
//!
//! Text carries ANSI styles, which the terminal layer strips where they are not wanted.

pub mod command;
pub mod finding;
pub mod next;
pub mod number;
pub mod results;
pub mod run;
pub mod style;
pub mod words;
