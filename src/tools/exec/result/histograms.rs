//! Reads counts as a histogram. A program does not say how it gives a value its bin, so the usual
//! rules are tried. Any of them may acquit it, but only a plain one can convict.

use itertools::Itertools;

use super::layouts::DataLayout;
use super::readings::{DataSet, Reading};
use crate::base::dims::Dims;
use crate::base::value::{Column, Type, Value};
use crate::reduction::host::OutputLayout;
use crate::reduction::reference::Rules;
use crate::reduction::{Along, Computation, Op};

#[derive(Clone, Copy, PartialEq)]
enum BinRule {
    /// Each value is its own bin.
    Own,
    Remainder,
    /// Bins of one `width`, from `low`. A value at `high` or past it is left out, or goes in the
    /// last.
    Even {
        low: f64,
        width: f64,
        high: f64,
        clamps: bool,
    },
}

impl BinRule {
    /// Those that could put these values in this many bins. `given` are the launch's own numbers.
    fn likely(values: &Column, bins: usize, given: &[f64]) -> Vec<BinRule> {
        let Some((least, most)) = values.floats().minmax().into_option() else { return Vec::new() };
        let is_whole = !values.ty.is_float() || values.floats().all(|x| x.fract() == 0.0);
        let count = bins as f64;
        let mut rules = Vec::new();
        if is_whole && least >= 0.0 {
            rules.push(if most < count { BinRule::Own } else { BinRule::Remainder });
        }
        let round = |base: f64| base.powf((most + f64::from(is_whole)).log(base).ceil());
        let highs =
            [round(2.0), round(10.0), 256.0, most + f64::from(is_whole), most.ceil(), count];
        let ends = [0.0, least, least.floor()].into_iter().cartesian_product(highs);
        let given_ends =
            given.iter().copied().tuple_combinations().chain(given.iter().map(|&it| (0.0, it)));
        for (low, high) in given_ends.chain(ends).filter(|(low, high)| low < high) {
            let width = (high - low) / count;
            let widths = [Some(width), is_whole.then(|| width.ceil())].into_iter().flatten();
            let clamping = if (low..high).contains(&least) && most < high {
                &[false][..]
            } else {
                &[false, true]
            };
            let even = |(width, &clamps)| BinRule::Even { low, width, high, clamps };
            rules.extend(widths.cartesian_product(clamping).map(even));
        }
        if values.ty.size() == 1 {
            let low = f64::from(b'a');
            rules.push(BinRule::Even {
                low,
                width: (26.0 / count).ceil(),
                high: low + 26.0,
                clamps: false,
            });
        }
        rules.into_iter().fold(Vec::new(), |mut distinct, rule| {
            distinct.extend((!distinct.contains(&rule)).then_some(rule));
            distinct
        })
    }

    /// The bin of each value that it counts. A kernel scales a float in a float's precision.
    fn binned(self, values: &Column, bins: usize) -> Column {
        let last = bins as f64 - 1.0;
        let rounded = |x: f64| if values.ty == Type::F32 { f64::from(x as f32) } else { x };
        let bin = |x: f64| match self {
            BinRule::Own => Some(x),
            BinRule::Remainder => Some(x % bins as f64),
            BinRule::Even { low, width, high, clamps } => (clamps || (low..high).contains(&x))
                .then(|| rounded(rounded(x - low) / width).clamp(0.0, last)),
        };
        Column::new(Type::U32, values.floats().filter_map(bin).map(|bin| Value::U32(bin as u32)))
    }

    /// What follows "the histogram of `x`".
    fn phrase(self, bins: usize) -> String {
        match self {
            BinRule::Own => String::new(),
            BinRule::Remainder => format!(" modulo {bins}"),
            BinRule::Even { low, width, .. } => {
                format!(" in bins {} wide from {}", width as f32, low as f32)
            }
        }
    }
}

impl DataSet<'_> {
    /// A reading that is right, or else the likeliest of those that can convict.
    pub fn histogram(&self, counts: &Column) -> Option<Result<Reading, String>> {
        let (len, counted) = (counts.len(), counts.floats().sum::<f64>() as usize);
        let mut values = self.columns[0].as_ref().clone();
        // A kernel may load bytes several at a time.
        if counted == values.bytes.len() && !values.ty.is_float() {
            values.ty = Type::U8;
        }
        // Each block may have a histogram of its own, which the host adds up.
        let grids = self.launches.iter().map(|launch| Dims(launch.grid).count().max(1));
        let per_block = grids.map(|blocks| len / blocks);
        let sizes = [len].into_iter().chain(self.hints().integers).chain(per_block.clone());
        let bin_major = per_block.filter(|&bins| bins < len && self.along.is_none());
        let tables = sizes
            .map(|bins| (bins, OutputLayout::Slots))
            .chain(bin_major.map(|bins| (bins, OutputLayout::BinMajor)))
            .filter(|&(bins, _)| bins > 1 && len.is_multiple_of(bins))
            .unique();
        let numbers = self.launches.iter().flat_map(|launch| &launch.numbers);
        let given = numbers.map(|number| number.to_f64()).take(8).collect_vec();
        let rules_for = |(bins, slots)| {
            BinRule::likely(&values, bins, &given).into_iter().map(move |rule| (bins, slots, rule))
        };
        // Adding up neighbours makes a coarser histogram of any one table, and may hide its fault. So
        // columns of bins need the plain rule to acquit, and some sign of another even for a doubt.
        let told = self.hints().integers;
        let rules = tables.flat_map(rules_for).filter(|(bins, slots, rule)| {
            let is_even = matches!(rule, BinRule::Even { .. });
            *slots != OutputLayout::BinMajor || !is_even || told.contains(bins)
        });

        // Counts that come to a multiple of the inputs are wrong by any rule.
        let is_repeated = counted > values.len() && counted.is_multiple_of(values.len());
        let mut plain: Option<((bool, f64), Reading)> = None;
        for (index, (bins, slots, rule)) in rules.enumerate() {
            let Some(reading) = self.histogram_by(&values, counts, bins, slots, rule) else {
                continue;
            };
            if reading.reference.accepts(&reading.result) {
                return Some(Ok(reading));
            } else if rule == BinRule::Own || (is_repeated && index == 0) {
                let wanted = reading.reference.answer.as_ref()?;
                let rank = (is_sparse(counts, bins, slots), reading.result.cosine_distance(wanted));
                if plain.as_ref().is_none_or(|(best, _)| rank < *best) {
                    plain = Some((rank, reading));
                }
            }
        }
        let why = "its counts fit none of the usual ways to choose a bin";
        plain.map(|(_, reading)| Ok(reading)).or((len > 1).then(|| Err(why.into())))
    }

    fn histogram_by(
        &self,
        values: &Column,
        counts: &Column,
        bins: usize,
        slots: OutputLayout,
        rule: BinRule,
    ) -> Option<Reading> {
        let binned = rule.binned(values, bins);
        let rows = if self.along == Some(Along::Rows) { counts.len() / bins } else { 1 };
        if binned.is_empty() || !binned.len().is_multiple_of(rows) {
            return None;
        }
        let along = if rows > 1 { Along::Rows } else { Along::Whole };
        let size = Dims([(binned.len() / rows) as u32, rows as u32, 1]);
        let computation = Computation { along, bins: Some(bins), ..Computation::of(Op::Histogram) };
        let rules = Rules { result: Type::I64, depth: 0, nan_may_vanish: false };
        let reference = computation.reference(&[binned], size, rules).ok()?;
        let totals = slots.count(counts, rows * bins);
        let layout = DataLayout { along, size, is_credible: true };
        let mut reading = self.reading(Op::Histogram, layout, reference, Column::of(&totals))?;
        reading.subject += &rule.phrase(bins);
        let is_plain = || rule == BinRule::Own && !is_sparse(counts, bins, slots);
        let doubt = (slots == OutputLayout::BinMajor && !is_plain()).then(|| {
            format!("its counts fit the {} only as a column for each block", reading.subject)
        });
        Some(Reading { slots, doubt, ..reading })
    }
}

/// Whether most of the tables would be empty. They are then likelier the unused bins of a single one.
fn is_sparse(counts: &Column, bins: usize, slots: OutputLayout) -> bool {
    let tables = counts.len() / bins;
    let table = |slot| if slots == OutputLayout::BinMajor { slot % tables } else { slot / bins };
    let used = counts.floats().positions(|count| count != 0.0).map(table).unique().count();
    tables > 1 && 2 * used <= tables
}
