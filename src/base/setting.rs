//! A page has no folders, processes or GPU, so advice that needs them says where to follow it.

pub const IN_A_PAGE: bool = cfg!(target_family = "wasm");

/// What follows the name of a command that a page lacks.
pub const IN_A_TERMINAL: &str = if IN_A_PAGE { " in a terminal" } else { "" };
