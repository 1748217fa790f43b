//! Steps of the histogram's host program.

use crate::device::{Buffer, Error, Result};

/// The number of bins for values from `min` to `max`.
pub fn bins(min: i64, max: i64) -> Result<i64> {
    // CUDA: if (min < 0) throw std::invalid_argument(...);  // before any cudaMalloc
    if min < 0 {
        return Err(Error::Declined(format!("bincount has no bin for the negative value {min}")));
    }
    Ok(max.saturating_add(1))
}

/// The shared memory for one block's bins, or `None` to count in global memory.
pub fn shared_bytes(bins: usize, blocks: usize) -> Option<usize> {
    // CUDA: bool fits = bins * sizeof(int) <= 48 << 10 && bins * blocks <= 1 << 22;
    // CUDA: if (fits) bincount_kernel<<<blocks, threads, bins * sizeof(int)>>>(...);
    // CUDA: else bincount_global<<<blocks, threads>>>(...);
    let bytes = bins * size_of::<i32>();
    // A block may have 48 KiB, and the table of every block's bins must stay small too.
    (bytes <= 48 << 10 && bins * blocks <= 1 << 22).then_some(bytes)
}

/// Where the blocks that add up one bin's row write their partial sums.
pub fn row_partials(_bin: Buffer, scratch: Buffer, blocks: usize) -> Buffer {
    // CUDA: kernel<<<blocks, threads>>>(row, scratch, ...);
    scratch.slice(0, blocks)
}
