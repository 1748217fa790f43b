//! What a user asks for, before defaults and checks.

use std::sync::Arc;

use super::{Defect, Lab};
use crate::input::Table;
use crate::reduction::{DataShape, Model, Op};

/// The flags that size and shape a problem. `None` leaves the choice to the lab.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags {
    pub op: Option<Op>,
    pub n: Option<usize>,
    pub block: Option<u32>,
    pub spare_blocks: Option<u32>,
    pub dim: Option<usize>,
    pub batch: Option<usize>,
    pub shape: Option<DataShape>,
}

impl Flags {
    pub const NONE: Flags = Flags {
        op: None,
        n: None,
        block: None,
        spare_blocks: None,
        dim: None,
        batch: None,
        shape: None,
    };

    pub const fn op(self, op: Op) -> Flags {
        Flags { op: Some(op), ..self }
    }

    pub const fn n(self, n: usize) -> Flags {
        Flags { n: Some(n), ..self }
    }

    pub const fn block(self, block: u32) -> Flags {
        Flags { block: Some(block), ..self }
    }

    pub const fn spare_blocks(self, blocks: u32) -> Flags {
        Flags { spare_blocks: Some(blocks), ..self }
    }

    pub const fn dim(self, dim: usize) -> Flags {
        Flags { dim: Some(dim), ..self }
    }

    pub const fn batch(self, rows: usize) -> Flags {
        Flags { batch: Some(rows), ..self }
    }

    pub const fn shape(self, shape: DataShape) -> Flags {
        Flags { shape: Some(shape), ..self }
    }

    /// These flags, with the gaps filled from `defaults`.
    pub fn or(self, defaults: Flags) -> Flags {
        Flags {
            op: self.op.or(defaults.op),
            n: self.n.or(defaults.n),
            block: self.block.or(defaults.block),
            spare_blocks: self.spare_blocks.or(defaults.spare_blocks),
            dim: self.dim.or(defaults.dim),
            batch: self.batch.or(defaults.batch),
            shape: self.shape.or(defaults.shape),
        }
    }

    /// The words to type: `["--n", "1000", "--block", "96"]`.
    pub fn args(&self) -> Vec<String> {
        let flags = [
            ("--op", self.op.map(|op| op.to_string())),
            ("--n", self.n.map(|n| n.to_string())),
            ("--block", self.block.map(|block| block.to_string())),
            ("--spare-blocks", self.spare_blocks.map(|blocks| blocks.to_string())),
            ("--dim", self.dim.map(|dim| dim.to_string())),
            ("--batch", self.batch.map(|rows| rows.to_string())),
            ("--data", self.shape.map(|shape| shape.to_string())),
        ];
        flags
            .into_iter()
            .filter_map(|(flag, value)| Some([flag.to_owned(), value?]))
            .flatten()
            .collect()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub flags: Flags,
    /// Seeds the generated data and model.
    pub seed: Option<u64>,
    /// The user's own data, in place of a generated shape.
    pub table: Option<Arc<Table>>,
    pub model: Option<Model>,
}

impl Settings {
    /// These settings, with what the user left open chosen so that `defect` bites.
    pub fn showing(&self, lab: &Lab, defect: &Defect) -> Settings {
        let mut shows = lab.shows(defect);
        if self.table.is_some() {
            shows = Flags { n: None, dim: None, batch: None, shape: None, ..shows };
        }
        if self.model.is_some() {
            shows.dim = None;
        }
        Settings { flags: self.flags.or(shows), ..self.clone() }
    }
}

impl From<Flags> for Settings {
    fn from(flags: Flags) -> Settings {
        Settings { flags, ..Settings::default() }
    }
}
