//! Sweeps and traces as terminal text, SVG and HTML.

mod markup;
pub mod output;
pub mod sweep;
pub mod trace;
