//! With the atomic gone, the tuned host program is that of dot.

pub use crate::labs::dot::tuned::run;
