//! Sweeps and traces as terminal text, SVG and HTML.
