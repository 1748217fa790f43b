//! How a lab and its defects are described.

use std::fmt;

use super::{Flags, LabProgram, Problem};
use crate::base::finding::Kind;
use crate::base::refusal::Refusal;
use crate::base::value::Type;
use crate::base::words::choices;
use crate::device;
use crate::device::Device;
use crate::reduction::data::Distribution;
use crate::reduction::{Answer, Op};

/// A host program: it copies the data in, launches kernels and fetches the answer.
pub type Driver = fn(&mut dyn Device, &LabProgram, &Problem) -> device::Result<Answer>;

pub struct Lab {
    /// Also names its files: `kernels/buggy/NAME.cu` and so on.
    pub name: &'static str,
    pub summary: &'static str,
    /// The type of the input's elements.
    pub ty: Type,
    /// What it can compute. With more than one, `--op` chooses.
    pub ops: &'static [Op],
    pub width: Width,
    /// It takes `--spare-blocks`, `--dim` and `--batch` only if they have a default here.
    pub defaults: Flags,
    /// In the order in which a reader meets them.
    pub defects: &'static [Defect],
    /// A lab whose kernel and driver this one calls, defects and all.
    pub inherits: Option<&'static Lab>,
    /// The kernels that a user's `--source` file defines.
    pub entries: &'static [&'static str],
    /// Macros that the original's host passes to the compiler.
    pub defines: &'static [(&'static str, &'static str)],
    pub(super) data: LabData,
    pub(super) driver: Driver,
    pub(super) tuned: Driver,
    /// The block of the first pass, for a host that does not simply launch `--block`.
    pub(super) first_block: Option<fn(&LabProgram, &Problem) -> usize>,
    pub(super) host_text: Option<HostText>,
}

/// Data like the original program's.
pub(super) struct LabData {
    pub distribution: Distribution,
    /// Describes its draws: "in 0..4".
    pub range: &'static str,
    /// The default seed: one on which the buggy program's error is plain to see.
    pub seed: u64,
}

/// How many numbers make one input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    /// One for each vector that the operation takes.
    PerOp,
    /// `--dim` coordinates.
    Point,
    /// One, in a matrix of `--batch` rows. The length is that of a row.
    Row,
}

/// The text of a lab's `buggy.rs` and `fixed.rs`.
pub(super) struct HostText {
    pub buggy: &'static str,
    pub fixed: &'static str,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Defect {
    pub name: &'static str,
    pub cause: &'static str,
    /// Alone, it draws a finding of at least one of these kinds.
    pub kinds: &'static [Kind],
    /// Flags on which it bites, which `--only` defaults to.
    pub shows: Flags,
    /// Flags on which it leaves no trace, if there are any.
    pub hides: Option<Flags>,
    /// Whether `kernels/defects/LAB/NAME.patch` puts it back into the fixed kernel.
    pub kernel: bool,
    /// The functions of the lab's `buggy.rs` that hold it.
    pub host: &'static [&'static str],
}

impl Lab {
    /// Its own defects, then those that it inherits.
    pub fn all_defects(&self) -> impl Iterator<Item = &'static Defect> + use<> {
        self.defects.iter().chain(self.inherits.into_iter().flat_map(|lab| lab.defects))
    }

    pub fn defect(&self, name: &str) -> Result<&'static Defect, Refusal> {
        self.all_defects().find(|defect| defect.name == name).ok_or_else(|| {
            let names = choices(self.all_defects().map(|defect| defect.name));
            Refusal(format!("{} has no defect called `{name}`; it has {names}", self.name))
        })
    }

    /// The flags that make a defect bite. An inherited one may name an operation that this lab lacks.
    pub fn shows(&self, defect: &Defect) -> Flags {
        Flags { op: defect.shows.op.filter(|op| self.ops.contains(op)), ..defect.shows }
    }

    /// The lab in whose files a defect lives.
    pub fn owner(&self, defect: &Defect) -> &Lab {
        self.inherits.filter(|lab| lab.defects.contains(defect)).unwrap_or(self)
    }

    /// The numbers in a row of input, or `None` if the input itself decides.
    pub fn columns(&self, flags: &Flags) -> Option<usize> {
        match self.width {
            Width::PerOp => Some(flags.op.unwrap_or(self.ops[0]).inputs()),
            Width::Point => flags.dim,
            Width::Row => None,
        }
    }
}

impl fmt::Debug for Lab {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Lab").field(&self.name).finish()
    }
}
