//! A kernel's parameters, and the lengths of the arrays behind them.

use std::ops::Range;

use super::case::Case;
use super::role::Role;
use crate::base::value::Type;
use crate::engine::observers::footprint::{ArrayFootprint, Footprint};
use crate::input::Number;

/// A parameter, or one field of a struct that is passed.
#[derive(Clone, Debug)]
pub struct Param {
    pub name: String,
    /// Which of the launch's arguments holds it, and at which byte.
    pub argument: usize,
    pub offset: usize,
    pub kind: ParamKind,
    /// Its own type, or that of its elements.
    pub ty: Type,
    /// An array with none is scratch, and a number with none is 0.
    pub role: Option<Role>,
    pub extent: Extent,
    /// If its length is a guess, the least that it has. It then grows to hold whatever the kernel
    /// reaches for. Otherwise an access past its extent is an error.
    pub elastic: Option<usize>,
    /// What scratch memory holds at the launch.
    pub fill: Number,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamKind {
    Array,
    Scalar,
    /// A pointer just past the elements of the parameter before it.
    End,
    /// A class with no data, or one whose fields are listed apart.
    Empty,
}

/// An array's length in elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// `first` with one block, and `step` more with each further block.
    Blocks {
        first: usize,
        step: usize,
    },
    /// Up to `step` for each block, of which only one for every `per` inputs is written.
    Guarded {
        step: usize,
        per: usize,
    },
    /// As long as the input.
    Input,
    /// This many for each row of the input, or for each column.
    PerRow(usize),
    PerColumn(usize),
    /// As far as the serial version reaches into it.
    AsSerial,
}

impl Param {
    pub fn new(name: String, argument: usize, kind: ParamKind, ty: Type) -> Param {
        let extent = Extent::fixed(1);
        let fill = Number::Integer(0);
        Param { name, argument, offset: 0, kind, ty, role: None, extent, elastic: None, fill }
    }

    pub fn is_array(&self) -> bool {
        self.kind == ParamKind::Array
    }

    pub fn is_input(&self) -> bool {
        self.role.is_some_and(Role::is_input)
    }

    pub fn is_result(&self) -> bool {
        self.role.is_some_and(Role::is_result)
    }

    pub fn is_size(&self) -> bool {
        self.role.is_some_and(Role::is_size)
    }

    pub fn touched<'a>(&self, footprint: &'a Footprint) -> Option<&'a ArrayFootprint> {
        footprint.buffers.iter().find(|touched| touched.name == self.name)
    }

    /// How far a launch got into its array.
    pub fn reach(&self, footprint: &Footprint) -> HighWater {
        let touched = self.touched(footprint);
        touched.map(|touched| HighWater::in_units(touched, self.ty.size())).unwrap_or_default()
    }
}

impl Extent {
    pub fn fixed(len: usize) -> Extent {
        Extent::Blocks { first: len, step: 0 }
    }

    pub fn len(self, case: &Case) -> usize {
        match self {
            Extent::Blocks { first, step } => {
                step.saturating_mul(case.grid.count().saturating_sub(1)).saturating_add(first)
            }
            Extent::Guarded { step, per } => case.n().div_ceil(per).min(step * case.grid.count()),
            Extent::Input | Extent::AsSerial => case.n(),
            Extent::PerRow(each) => each * case.height(),
            Extent::PerColumn(each) => each * case.width(),
        }
    }

    /// Whether a larger launch needs more of it.
    pub fn grows(self) -> bool {
        !matches!(self, Extent::Blocks { step: 0, .. })
    }
}

/// How far each kind of access got into an array, in elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HighWater {
    pub read: usize,
    pub written: usize,
    pub atomic: usize,
}

impl HighWater {
    pub fn in_units(touched: &ArrayFootprint, unit: usize) -> HighWater {
        let end = |range: &Option<Range<i64>>| {
            range.as_ref().map_or(0, |range| (range.end.max(0) as usize).div_ceil(unit))
        };
        HighWater {
            read: end(&touched.read),
            written: end(&touched.written),
            atomic: end(&touched.atomic),
        }
    }

    pub fn changed(self) -> usize {
        self.written.max(self.atomic)
    }

    /// Whether it was read at least this far, and never changed.
    pub fn is_source(self, least: usize) -> bool {
        self.read >= least && self.changed() == 0
    }

    pub fn any(self) -> usize {
        self.read.max(self.changed())
    }
}
