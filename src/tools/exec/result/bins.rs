//! The usual rules by which a histogram gives a value its bin. A program does not say which it uses.

use itertools::Itertools;

use crate::base::value::{Column, Type, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum BinRule {
    /// Each value is its own bin.
    Own,
    Remainder,
    /// Bins of one `width`, from `low`. A value at `high` or past it is left out, or goes in the last.
    Even {
        low: f64,
        width: f64,
        high: f64,
        clamps: bool,
    },
}

impl BinRule {
    /// Those that could put these values in this many bins. `given` are the launch's own numbers.
    pub fn likely(values: &Column, bins: usize, given: &[f64]) -> Vec<BinRule> {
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
    pub fn binned(self, values: &Column, bins: usize) -> Column {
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
    pub fn phrase(self, bins: usize) -> String {
        match self {
            BinRule::Own => String::new(),
            BinRule::Remainder => format!(" modulo {bins}"),
            BinRule::Even { low, width, .. } => {
                format!(" in bins {} wide from {}", width as f32, low as f32)
            }
        }
    }
}
