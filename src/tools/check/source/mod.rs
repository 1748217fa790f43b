//! What the source says and the PTX does not: names, templates, constants and launches.
//!
//! This is a skim, not a C++ parser. It evaluates what it can be sure of, and leaves the rest to
//! probing. What a kernel does is never read from here.

mod branches;
mod constants;
mod declarations;
mod definitions;
mod guards;
mod launch;
mod preprocess;
mod tokens;

pub use branches::Architectures;
pub use definitions::{Declared, Definition, template_arguments};
pub use launch::{Configuration, LaunchSite};
pub use tokens::CppSource;
