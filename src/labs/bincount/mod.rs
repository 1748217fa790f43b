//! A histogram of whole numbers: bins in each block's shared memory, then a sum for each bin.

mod buggy;
mod fixed;
mod host;
pub(super) mod tuned;

use super::data::{Recipe, whole};
use super::lab::HostText;
use super::{Defect, Flags, Lab, Op, Reference, Refusal, Shape, Width, reduce};
use crate::finding::Kind;
use crate::value::{Type, Value};

pub const MAX_BINS: usize = 1 << 22;

pub static LAB: Lab = Lab {
    name: "bincount",
    summary: "A histogram: bins in each block, then reduce sums each bin",
    ty: Type::I64,
    ops: &[Op::Histogram],
    width: Width::PerOp,
    defaults: Flags::NONE.n(70_000).block(256),
    defects: &[PARTIALS_OVERFLOW, NEGATIVE_VALUE, OVERSIZED_SHARED],
    inherits: Some(&reduce::LAB),
    entries: &["bincount_kernel"],
    defines: &[],
    recipe: Recipe {
        draw: |rng| whole(rng, 4, 17),
        range: "in 4..17",
        outlier: 6144.0,
        offset: 1e5,
        seed: 1,
    },
    driver: host::run,
    tuned: tuned::run,
    host_text: Some(HostText { buggy: include_str!("buggy.rs"), fixed: include_str!("fixed.rs") }),
};

const PARTIALS_OVERFLOW: Defect = Defect {
    name: "partials-overflow",
    cause: "A bin's partial sums are written over the next bins, and past the last",
    kinds: &[Kind::OutOfBounds],
    shows: Flags::NONE,
    hides: Some(Flags::NONE.n(1000)),
    kernel: false,
    host: &["row_partials"],
};

const NEGATIVE_VALUE: Defect = Defect {
    name: "negative-value",
    cause: "A negative value indexes before the bins; the minimum is found and ignored",
    kinds: &[Kind::OutOfBounds],
    shows: Flags::NONE.n(1000).shape(Shape::OneNegative),
    hides: Some(Flags::NONE.n(1000).shape(Shape::Original)),
    kernel: false,
    host: &["bins"],
};

const OVERSIZED_SHARED: Defect = Defect {
    name: "oversized-shared",
    cause: "The host asks for 8 bytes of shared memory a bin, and the kernel uses 4",
    kinds: &[Kind::LaunchError],
    shows: Flags::NONE.n(1000).shape(Shape::Outlier),
    hides: Some(Flags::NONE.n(1000).shape(Shape::Original)),
    kernel: false,
    host: &["shared_bytes"],
};

/// One bin for each whole number up to the greatest value, as in NumPy.
pub(super) fn reference<T: Copy + Into<Value>>(values: &[T]) -> Result<Reference, Refusal> {
    let max = values.iter().filter_map(|&value| value.into().to_integer()).fold(0, i128::max);
    if max >= MAX_BINS as i128 {
        return Err(Refusal(format!(
            "the value {max} needs {} bins, past the limit of {MAX_BINS}; use smaller values",
            max + 1
        )));
    }
    Ok(Reference::histogram(values, max as usize + 1))
}
