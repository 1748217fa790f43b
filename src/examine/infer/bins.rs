//! How many bins a histogram kernel has.

use super::Inference;
use super::probe::Reach;
use crate::examine::names::Words;
use crate::examine::signature::Param;
use crate::examine::{Role, Unclear};
use crate::labs::{MAX_BINS, Shape};
use crate::value::Type;

impl Inference<'_> {
    pub(super) fn find_bins(&mut self) -> anyhow::Result<()> {
        if self.request.bins.or(self.request.out_len).is_some() {
            return Ok(());
        }
        let input = self.plan.inputs().next().map_or(Type::I32, Param::ty);
        if input.is_float() && self.request.input.is_none() {
            let why = "it bins floats, and it is not clear how";
            return Err(
                Unclear::new(why, "if each value is its own bin's index, give --bins").into()
            );
        }
        let constants = self.candidate.constants();
        let named = constants.iter().find(|(name, bins)| {
            Words::of(name).is_bin_count() && (1..=MAX_BINS as i128).contains(bins)
        });
        let reason = match named {
            _ if self.plan.position(Role::Bins).is_some() => "passed to it".to_owned(),
            Some((name, bins)) => {
                self.plan.bins = *bins as usize;
                format!("as `{name}` says")
            }
            None => {
                self.plan.bins = self.count_bins()?;
                "as many as it fills".to_owned()
            }
        };
        self.assume("--bins", format!("{}, {reason}", self.plan.bins));
        let why = "it counts values in other bins than their own, and it is not clear how";
        self.doubt =
            Some(Unclear::new(why, "if each value is meant as its bin's index, give --bins"));
        Ok(())
    }

    /// The bins of its shared table, or else of its output, given the values 0 to 255.
    fn count_bins(&mut self) -> anyhow::Result<usize> {
        self.plan.bins = 256;
        let footprint = self.probe(&self.friendly(1).with(Shape::Ramp))?;
        let outputs = self.plan.params.iter().filter(|param| !param.has(Role::is_input));
        let filled = outputs.map(|param| Reach::of(&footprint, param).changed()).max().unwrap_or(0);
        let tables =
            footprint.shared.iter().filter(|array| !array.dynamic && array.atomic.is_some());
        Ok(match tables.map(|array| array.bytes / array.width.max(1)).max() {
            // A larger table holds several copies, unless each thread flushes just one bin.
            Some(table) if filled > 0 && filled < table && filled != self.plan.threads() => filled,
            Some(table) => table,
            None => filled,
        }
        .clamp(1, MAX_BINS))
    }
}
