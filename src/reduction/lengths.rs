//! The lengths at which reductions go wrong.

use super::{DataShape, Op};
use crate::base::value::Type;

/// More than 16 bits can count.
pub const PAST_SHORT: usize = 70_001;
/// Two halves of this many have a product past 32 bits.
const PAST_INT_PRODUCT: usize = 140_001;

/// Powers of two, then lengths that people type.
pub const USUAL: [usize; 12] =
    [256, 1024, 2048, 4096, 8192, 3, 100, 1000, 1001, 1500, 3072, 10_000];

/// The three shortest lengths, and those just short of, at and just past each edge.
pub fn around(edges: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let beside = edges.into_iter().flat_map(|edge| [edge - 1, edge, edge + 1]);
    [1, 2, 3].into_iter().chain(beside).collect()
}

/// Around the edges of one block, of two, and of a grid of `blocks`, in order.
pub fn awkward(block: usize, blocks: usize) -> Vec<usize> {
    let whole = block * blocks;
    let mut lengths = around([block, 2 * block, whole]);
    lengths.extend([block / 2 + 1, 2 * whole + block / 3 + 5]);
    lengths.retain(|&n| n > 0);
    lengths.sort_unstable();
    lengths.dedup();
    lengths
}

/// The length and the data that overflow a narrow count, for an operation that keeps counts.
/// `blocks` share the input among them.
pub fn large_count(
    op: Op,
    [input, result]: [Type; 2],
    blocks: usize,
) -> Option<(usize, DataShape)> {
    match op {
        // The host has chosen counts that cannot hold so many.
        Op::Histogram if result.size() < 4 => None,
        Op::Histogram => Some(((PAST_SHORT * blocks).min(1 << 20), DataShape::Ones)),
        Op::Variance if input.is_float() => Some((PAST_INT_PRODUCT, DataShape::Ramp)),
        // The squares of a long ramp are too much for integers.
        Op::Variance => Some((PAST_INT_PRODUCT, DataShape::Original)),
        _ => None,
    }
}
