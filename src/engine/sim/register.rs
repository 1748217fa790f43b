//! One register of a warp.
//!
//! Most registers hold the same value in every lane, or an index that rises from lane to lane, or a
//! predicate. Those are kept as a [`Pattern`], and spelt out lane by lane only when something asks.

use std::borrow::Cow;

use super::lanes::{lane_bits, lane_numbers, lanes_true};
use super::{ALL_LANES, Row, WARP_SIZE, blend, vectorised};
use crate::engine::ptx::program::Compute;

const ODD_LANES: u32 = 0xAAAA_AAAA;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// Lane `i` holds `base + i * step`, wrapping.
    Affine { base: u64, step: u64 },
    /// A predicate, with one bit for each lane.
    Bits(u32),
}

impl Pattern {
    pub const fn uniform(value: u64) -> Pattern {
        Pattern::Affine { base: value, step: 0 }
    }

    #[inline(always)]
    pub fn lane(self, lane: usize) -> u64 {
        match self {
            Pattern::Affine { base, step } => base.wrapping_add(step.wrapping_mul(lane as u64)),
            Pattern::Bits(bits) => (bits >> lane & 1).into(),
        }
    }

    #[inline(always)]
    fn fields(self) -> (Form, u64, u64) {
        match self {
            Pattern::Affine { base, step } => (Form::Affine, base, step),
            Pattern::Bits(bits) => (Form::Bits, bits.into(), 0),
        }
    }

    #[inline(always)]
    fn spell_out(self, row: &mut Row) {
        match self {
            Pattern::Affine { base, step: 0 } => *row = [base; WARP_SIZE],
            Pattern::Affine { .. } => {
                let numbers = lane_numbers();
                blend(row, ALL_LANES, |lane| self.lane(numbers[lane] as usize))
            }
            Pattern::Bits(bits) => {
                let own = lane_bits();
                blend(row, ALL_LANES, |lane| (bits & own[lane] != 0).into())
            }
        }
    }
}

/// Its pattern is kept field by field. Copied whole, just after being made, an enum stalls the host.
#[derive(Clone, Debug)]
pub struct Register {
    form: Form,
    /// Whether `cells` holds the value. It does whenever there is no pattern.
    is_spelt_out: bool,
    /// Also a predicate's bits.
    base: u64,
    step: u64,
    cells: Option<Box<Row>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    Affine,
    Bits,
    Irregular,
}

impl Default for Register {
    fn default() -> Register {
        Pattern::uniform(0).into()
    }
}

impl From<Pattern> for Register {
    #[inline(always)]
    fn from(pattern: Pattern) -> Register {
        let (form, base, step) = pattern.fields();
        Register { form, is_spelt_out: false, base, step, cells: None }
    }
}

impl From<Row> for Register {
    fn from(row: Row) -> Register {
        let (base, step) = (row[0], row[1].wrapping_sub(row[0]));
        let fits =
            (0..WARP_SIZE).all(|lane| row[lane] == Pattern::Affine { base, step }.lane(lane));
        let form = if fits { Form::Affine } else { Form::Irregular };
        Register { form, is_spelt_out: true, base, step, cells: Some(row.into()) }
    }
}

impl Register {
    #[inline(always)]
    pub fn operands<'a>(registers: &'a [Register], compute: &Compute) -> [&'a Register; 4] {
        let [a, b, c, d] = compute.src;
        let register = |reg| &registers[reg as usize];
        [register(a), register(b), register(c), register(d)]
    }

    #[inline(always)]
    pub fn pattern(&self) -> Option<Pattern> {
        match self.form {
            Form::Affine => Some(Pattern::Affine { base: self.base, step: self.step }),
            Form::Bits => Some(Pattern::Bits(self.base as u32)),
            Form::Irregular => None,
        }
    }

    /// The value, if it is known to be the same in every lane.
    #[inline(always)]
    pub fn uniform(&self) -> Option<u64> {
        match self.pattern()? {
            Pattern::Affine { base, step: 0 } => Some(base),
            Pattern::Bits(bits @ (0 | ALL_LANES)) => Some((bits & 1).into()),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn lane(&self, lane: usize) -> u64 {
        match self.pattern() {
            Some(pattern) if !self.is_spelt_out => pattern.lane(lane),
            _ => self.cells()[lane],
        }
    }

    /// The lanes in which it is true, as a predicate.
    #[inline(always)]
    pub fn truth(&self) -> u32 {
        match self.pattern() {
            Some(Pattern::Bits(bits)) => bits,
            Some(Pattern::Affine { base, step }) => {
                // Truth is the lowest bit, which an odd step flips from each lane to the next.
                let like_lane_0 = if base & 1 != 0 { ALL_LANES } else { 0 };
                let flipped = if step & 1 != 0 { ODD_LANES } else { 0 };
                like_lane_0 ^ flipped
            }
            None => lanes_true(ALL_LANES, self.cells()),
        }
    }

    #[inline(always)]
    fn is_predicate(&self) -> bool {
        matches!(self.pattern(), Some(Pattern::Bits(_) | Pattern::Affine { base: 0 | 1, step: 0 }))
    }

    #[inline(always)]
    pub fn row(&self) -> Cow<'_, Row> {
        match self.pattern() {
            Some(pattern) if !self.is_spelt_out => {
                let mut row = [0; WARP_SIZE];
                pattern.spell_out(&mut row);
                Cow::Owned(row)
            }
            _ => Cow::Borrowed(self.cells()),
        }
    }

    /// The lanes of a register that has been spelt out.
    #[inline(always)]
    pub(super) fn cells(&self) -> &Row {
        debug_assert!(self.is_spelt_out);
        self.cells.as_deref().expect("a register is spelt out before its cells are read")
    }

    #[inline(always)]
    pub(super) fn spell_out(&mut self) -> &Row {
        if !self.is_spelt_out {
            self.spell_out_pattern();
        }
        self.cells()
    }

    #[inline(never)]
    fn spell_out_pattern(&mut self) {
        if let Some(pattern) = self.pattern() {
            let cells = self.cells.get_or_insert_default();
            vectorised(
                #[inline(always)]
                || pattern.spell_out(cells),
            );
        }
        self.is_spelt_out = true;
    }

    /// The cells, for writing the lanes of `mask`. The others keep their values.
    #[inline(always)]
    pub(super) fn cells_mut(&mut self, mask: u32) -> &mut Row {
        if mask != ALL_LANES {
            self.spell_out();
        }
        self.form = Form::Irregular;
        self.is_spelt_out = true;
        self.cells.get_or_insert_default()
    }

    #[inline(always)]
    pub(super) fn set(&mut self, pattern: Pattern) {
        (self.form, self.base, self.step) = pattern.fields();
        self.is_spelt_out = false;
    }

    #[inline(always)]
    pub(super) fn set_lanes(&mut self, mask: u32, pattern: Pattern) {
        if mask == ALL_LANES { self.set(pattern) } else { self.merge(mask, &pattern.into()) }
    }

    /// Takes the lanes of `mask` from `result`, which is then fit only to be overwritten.
    #[inline(always)]
    pub(super) fn take_lanes(&mut self, mask: u32, result: &mut Register) {
        match result.pattern() {
            _ if mask != ALL_LANES => self.merge(mask, result),
            Some(pattern) => self.set(pattern),
            None => {
                (self.form, self.is_spelt_out) = (Form::Irregular, true);
                result.set(Pattern::uniform(0));
                std::mem::swap(&mut self.cells, &mut result.cells);
            }
        }
    }

    /// Copies the lanes of `mask`, and keeps the others.
    #[inline(never)]
    fn merge(&mut self, mask: u32, from: &Register) {
        match from.pattern() {
            Some(Pattern::Bits(bits)) if self.is_predicate() => {
                self.set(Pattern::Bits(self.truth() & !mask | bits & mask))
            }
            Some(pattern) if self.pattern() == Some(pattern) => {}
            _ => {
                let cells = self.cells_mut(mask);
                vectorised(
                    #[inline(always)]
                    || {
                        let row = &*from.row();
                        blend(cells, mask, |lane| row[lane])
                    },
                );
            }
        }
    }
}
