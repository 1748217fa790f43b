//! How a program's data may lie, by what its launches were told and how many values came back.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::record::{LaunchSizes, Upload};
use crate::base::dims::Dims;
use crate::reduction::{Along, Op};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DataLayout {
    pub along: Along,
    pub size: Dims,
    /// If not, a result that is right only this way is neither passed nor failed.
    pub is_credible: bool,
}

/// What the launches that took `len` values were told of them.
pub struct SizeHints {
    len: usize,
    pub integers: BTreeSet<usize>,
    blocks: BTreeSet<usize>,
}

/// Whether the launches were told its length, and nothing that could be a row's.
pub fn is_plainly_flat(upload: &Upload) -> bool {
    let hints = SizeHints::new(upload.values.len(), &upload.sizes);
    // A later pass in place is told how many partials there are, which is no row's length.
    let first = SizeHints::new(hints.len, &upload.sizes[..upload.sizes.len().min(1)]);
    hints.is_flat() && first.widths().next().is_none()
}

impl SizeHints {
    pub fn new<'a>(len: usize, launches: impl IntoIterator<Item = &'a LaunchSizes>) -> SizeHints {
        let mut hints = SizeHints { len, integers: BTreeSet::new(), blocks: BTreeSet::new() };
        for launch in launches {
            hints.integers.extend(launch.integers());
            hints.blocks.insert(Dims(launch.grid).count());
        }
        hints
    }

    fn is_flat(&self) -> bool {
        self.integers.contains(&self.len)
    }

    fn divides(&self, width: usize) -> bool {
        (2..self.len).contains(&width) && self.len.is_multiple_of(width)
    }

    pub fn widths(&self) -> impl Iterator<Item = usize> {
        self.integers.iter().copied().filter(|&width| self.divides(width))
    }

    /// Both of its sides were given, and not their product.
    fn is_matrix(&self, width: usize) -> bool {
        !self.is_flat() && [width, self.len / width].iter().all(|side| self.integers.contains(side))
    }

    pub fn whole(&self, is_credible: bool) -> DataLayout {
        DataLayout { along: Along::Whole, size: (self.len as u32).into(), is_credible }
    }

    pub fn matrix(&self, along: Along, width: usize, is_credible: bool) -> DataLayout {
        DataLayout { along, size: Dims([width as u32, (self.len / width) as u32, 1]), is_credible }
    }

    /// For a reduction that comes to `count` values: partials, or one for each row or column. The
    /// likeliest is first.
    pub fn of_reduction(
        &self,
        count: usize,
        asked: Option<Along>,
        is_partly_read: bool,
    ) -> Vec<DataLayout> {
        let each = self.len / count;
        let both = |is_credible| {
            [(Along::Rows, each), (Along::Columns, count)]
                .map(|(along, width)| self.matrix(along, width, is_credible))
        };
        let fits = self.len.is_multiple_of(count);
        if let Some(asked) = asked {
            return if fits {
                both(true).into_iter().filter(|it| it.along == asked).collect()
            } else {
                Vec::new()
            };
        }
        if !self.divides(count) {
            return vec![self.whole(!is_partly_read)];
        }
        if self.is_matrix(each) {
            return both(true).into();
        }
        if self.integers.contains(&each) {
            return [&both(true)[..], &[self.whole(self.is_flat() && !is_partly_read)]].concat();
        }
        // With nothing to go by, one value that the host reads may be one row's, or one partial of
        // many.
        [&[self.whole(!is_partly_read)][..], &both(!self.is_flat() && !is_partly_read)].concat()
    }

    /// For an operation that gives a value for each input. `suits` tries a row's length cheaply.
    pub fn of_array(
        &self,
        op: Op,
        asked: Option<Along>,
        suits: impl Fn(usize) -> bool,
    ) -> Vec<DataLayout> {
        let mut widths: Vec<usize> = self.widths().flat_map(|it| [it, self.len / it]).collect();
        let is_matrix = widths.iter().any(|&width| self.is_matrix(width));
        let has_both_sides = self.widths().any(|it| self.integers.contains(&(self.len / it)));
        let is_named = !widths.is_empty();
        // A kernel that is told only the whole length, and works block by block, is wrong.
        if !is_named && (asked.is_some() || !self.is_flat()) {
            widths.extend(
                (2..self.len.min(1 << 20)).filter(|&width| self.divides(width) && suits(width)),
            );
        }
        // The likeliest is a block for each row, and then rows that are long.
        widths.sort_by_key(|&width| (!self.blocks.contains(&(self.len / width)), Reverse(width)));
        widths.dedup();
        // The rows of a scan look just like blocks whose totals were never carried on.
        let is_credible =
            asked.is_some() || has_both_sides || !self.is_flat() && (is_named || op.is_by_row());
        let mut layouts: Vec<DataLayout> = Vec::new();
        for along in asked.map_or(vec![Along::Rows, Along::Columns], |asked| vec![asked]) {
            let is_credible = is_credible && (asked.is_some() || is_matrix || along == Along::Rows);
            layouts.extend(widths.iter().map(|&width| self.matrix(along, width, is_credible)));
        }
        if !(is_matrix && op.is_by_row()) && (asked.is_none() || !is_named) {
            layouts.push(self.whole(!is_matrix));
        }
        layouts
    }
}
