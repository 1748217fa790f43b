//! The bytes of one array that have been filled, and that no kernel has taken yet.

use std::ops::Range;

use crate::tools::exec::program::HostPlace;

#[derive(Clone)]
pub struct Pending {
    /// In order, with gaps between them, as a pitched array's rows have.
    pub runs: Vec<Range<usize>>,
    pub place: HostPlace,
    /// A kernel made them up, and the host never had them.
    pub is_generated: bool,
}

impl Pending {
    pub fn bytes(&self) -> usize {
        self.runs.iter().map(Range::len).sum()
    }

    pub fn add(&mut self, bytes: Range<usize>) {
        let first = self.runs.partition_point(|run| run.end < bytes.start);
        let end = self.runs.partition_point(|run| run.start <= bytes.end);
        let joined = self.runs[first..end]
            .iter()
            .fold(bytes, |all, run| all.start.min(run.start)..all.end.max(run.end));
        self.runs.splice(first..end, [joined]);
    }

    pub fn remove(&mut self, bytes: &Range<usize>) {
        let first = self.runs.partition_point(|run| run.end <= bytes.start);
        let end = self.runs.partition_point(|run| run.start < bytes.end);
        if first < end {
            let rest = [self.runs[first].start..bytes.start, bytes.end..self.runs[end - 1].end];
            self.runs.splice(first..end, rest.into_iter().filter(|run| !run.is_empty()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Pending;

    #[test]
    fn runs_join_and_split() {
        let mut pending =
            Pending { runs: Vec::new(), place: Default::default(), is_generated: false };
        for run in [8..12, 0..4, 20..24, 4..8] {
            pending.add(run);
        }
        assert_eq!(pending.runs, [0..12, 20..24]);
        pending.remove(&(4..6));
        pending.remove(&(10..22));
        assert_eq!(pending.runs, [0..4, 6..10, 22..24]);
    }
}
