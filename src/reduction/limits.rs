//! The largest problems that are taken.

use crate::base::dims::Dims;
use crate::base::refusal::{Refusal, require};

pub const MAX_BLOCK: u32 = 1024;

pub const MAX_LEN: usize = 1 << 25;

/// The most numbers in one input, counting every coordinate of every point.
pub const MAX_VALUES: usize = 2 * MAX_LEN;

pub const MAX_DIM: usize = 1024;

pub const MAX_BINS: usize = 1 << 22;

/// The most points × dimensions × components.
pub const MAX_WORK: usize = 1 << 30;

/// The most threads in one launch.
pub const MAX_THREADS: usize = 2 * MAX_LEN;

/// The most elements that one load takes.
pub const MAX_VECTOR: usize = 16;

pub fn check_block(block: Dims) -> Result<(), Refusal> {
    require((1..=MAX_BLOCK as usize).contains(&block.count()), || {
        format!("--block is {block}, but a CUDA block has from 1 to {MAX_BLOCK} threads")
    })
}

pub fn check_length(n: usize, max_len: usize) -> Result<(), Refusal> {
    require(n > 0, || "the input is empty; a reduction needs at least 1 element".to_owned())?;
    require(n <= max_len, || {
        format!("{n} elements are past the limit of {max_len}; use a shorter input")
    })
}
