//! Sweeps and traces as terminal text, SVG and HTML.

pub(crate) mod markup;
pub mod sweep;
pub mod trace;
