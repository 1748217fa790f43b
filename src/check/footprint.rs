//! Which parts of memory a launch reached for, in bounds or not.

use std::ops::Range;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Footprint {
    /// The host's buffers that the launch touched, in order of allocation.
    pub buffers: Vec<Touched>,
    /// The kernel's shared arrays that it touched.
    pub shared: Vec<Touched>,
}

/// Ranges are in bytes from the start, and span every access of their kind.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Touched {
    pub name: String,
    pub bytes: usize,
    /// An `extern __shared__` array, which the launch sizes.
    pub dynamic: bool,
    /// The widest scalar access, in bytes.
    pub width: usize,
    /// Whether any access was typed as a float. Compilers also move floats as plain bits.
    pub float: bool,
    pub read: Option<Range<i64>>,
    pub written: Option<Range<i64>>,
    pub atomic: Option<Range<i64>>,
}
