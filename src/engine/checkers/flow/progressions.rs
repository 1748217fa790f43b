//! A list of rows of numbers, kept as runs in which every column changes by a constant stride.
//!
//! What the lanes of a warp do is nearly always such a run, and the next warp often continues it.
//! Any two rows make a run, so a list with no regularity costs little more than a plain one.

use std::array::from_fn;
use std::ops::Range;

/// A lookup searches only the runs that meet one page of this many rows.
const ROWS_A_PAGE: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct Progressions<const N: usize> {
    runs: Vec<Progression<N>>,
    len: usize,
    /// For each page, the run that holds its first row.
    pages: Vec<u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Progression<const N: usize> {
    /// The index of its first row.
    start: u32,
    first: [u32; N],
    pub stride: [u32; N],
    /// In each column, these bits of a row's place in the run are flipped, as in a butterfly.
    swizzle: [u8; N],
}

impl<const N: usize> Progression<N> {
    #[inline(always)]
    pub fn is_straight(&self) -> bool {
        self.swizzle == [0; N]
    }

    #[inline(always)]
    pub fn row(&self, index: usize) -> [u32; N] {
        let steps = index as u32 - self.start;
        let mut row = self.first;
        for (column, own) in row.iter_mut().enumerate() {
            let steps = steps ^ u32::from(self.swizzle[column]);
            *own = own.wrapping_add(self.stride[column].wrapping_mul(steps));
        }
        row
    }
}

/// Column by column: `==` would store rows just computed, and stall on reading them back whole.
#[inline(always)]
fn are_equal<const N: usize>(a: [u32; N], b: [u32; N]) -> bool {
    let mut differences = 0;
    for column in 0..N {
        differences |= a[column] ^ b[column];
    }
    differences == 0
}

impl<const N: usize> Progressions<N> {
    pub fn len(&self) -> usize {
        self.len
    }

    /// What the list costs in memory.
    pub fn runs(&self) -> usize {
        self.runs.len()
    }

    #[inline]
    pub fn push(&mut self, row: [u32; N]) {
        let start = self.len as u32;
        match self.runs.last_mut() {
            Some(run) if run.start + 1 == start => {
                run.stride = from_fn(|column| row[column].wrapping_sub(run.first[column]));
            }
            Some(run) if are_equal(run.row(self.len), row) => {}
            _ => self.runs.push(Progression { start, first: row, stride: [0; N], swizzle: [0; N] }),
        }
        self.lengthen(1);
    }

    #[inline]
    pub fn push_run(&mut self, first: [u32; N], stride: [u32; N], count: usize) {
        if count == 1 {
            return self.push(first);
        }
        match self.runs.last() {
            Some(run)
                if run.is_straight()
                    && are_equal(run.stride, stride)
                    && are_equal(run.row(self.len), first) => {}
            _ => self.runs.push(Progression {
                start: self.len as u32,
                first,
                stride,
                swizzle: [0; N],
            }),
        }
        self.lengthen(count);
    }

    pub fn push_swizzled(
        &mut self,
        first: [u32; N],
        stride: [u32; N],
        count: usize,
        swizzle: [u8; N],
    ) {
        self.runs.push(Progression { start: self.len as u32, first, stride, swizzle });
        self.lengthen(count);
    }

    /// The last run has gained `count` rows.
    #[inline]
    fn lengthen(&mut self, count: usize) {
        self.len += count;
        while self.pages.len() * ROWS_A_PAGE < self.len {
            self.pages.push(self.runs.len() as u32 - 1);
        }
    }

    #[inline]
    pub fn get(&self, index: usize) -> [u32; N] {
        self.run_at(index).1.row(index)
    }

    /// The run that holds a row, with the indices of all its rows.
    #[inline]
    pub fn run_at(&self, index: usize) -> (Range<usize>, &Progression<N>) {
        let page = index / ROWS_A_PAGE;
        let end = self.pages.get(page + 1).map_or(self.runs.len(), |&next| next as usize + 1);
        let first = self.pages[page] as usize;
        self.span(
            first + self.runs[first..end].partition_point(|run| run.start as usize <= index) - 1,
        )
    }

    #[inline(always)]
    fn span(&self, at: usize) -> (Range<usize>, &Progression<N>) {
        let end = self.runs.get(at + 1).map_or(self.len, |next| next.start as usize);
        (self.runs[at].start as usize..end, &self.runs[at])
    }

    /// Each run, with the indices of its rows.
    pub fn spans(&self) -> impl DoubleEndedIterator<Item = (Range<usize>, Progression<N>)> {
        (0..self.runs.len()).map(|at| self.span(at)).map(|(indices, &run)| (indices, run))
    }

    /// Each row with its index.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (usize, [u32; N])> {
        self.spans().flat_map(|(indices, run)| indices.map(move |index| (index, run.row(index))))
    }
}

impl<const N: usize> FromIterator<[u32; N]> for Progressions<N> {
    fn from_iter<I: IntoIterator<Item = [u32; N]>>(rows: I) -> Progressions<N> {
        let mut list = Progressions::default();
        rows.into_iter().for_each(|row| list.push(row));
        list
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_comes_back() {
        let mut rows: Vec<[u32; 2]> = (0..500).map(|i| [i / 7 * i, u32::MAX - i]).collect();
        let mut list: Progressions<2> = rows.iter().copied().collect();
        list.push_run([9, 9], [1, 0], 3);
        list.push_run([12, 9], [1, 0], 2);
        rows.extend((9..14).map(|i| [i, 9]));
        list.push_swizzled([0, 10], [1, 1], 4, [0, 2]);
        rows.extend([[0, 12], [1, 13], [2, 10], [3, 11]]);

        assert!(list.iter().eq(rows.iter().copied().enumerate()));
        assert!((0..rows.len()).all(|index| list.get(index) == rows[index]));
        assert!(list.runs() < rows.len() / 3);
    }
}
