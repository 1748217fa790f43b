//! What the runtime needs of the program that it serves: its memory, and its symbols.

use std::ops::Range;

use super::ProgramEnd;
use crate::base::finding::{Finding, Label};
use crate::base::source::{Sources, Span};
use crate::base::value::Type;
use crate::compiler::nvcc::KernelNeeds;

/// Every method fails with the program's ending if it ends, or has to be stopped, meanwhile. Those
/// that return a `bool` say whether the program has all that memory.
///
/// The program keeps a byte of flags and a byte of hazards for each byte that is watched, and makes
/// a call when it touches one that matters. One that cannot see its own accesses keeps the default
/// methods.
pub trait ProgramMemory {
    fn read(&mut self, address: u64, into: &mut [u8]) -> Result<bool, ProgramEnd>;
    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<bool, ProgramEnd>;
    fn map(&mut self, address: u64, bytes: usize) -> Result<bool, ProgramEnd>;
    fn unmap(&mut self, address: u64, bytes: usize) -> Result<(), ProgramEnd>;

    /// Adds to the program's standard output, in order with what it prints itself.
    fn print(&mut self, text: &str) -> Result<(), ProgramEnd>;

    /// The PTX of a module that was registered with this address, if it can be read.
    fn ptx_at(&mut self, address: u64) -> Result<Option<String>, ProgramEnd>;

    /// How it has ended, or why it has to. Another of its threads may end it during a call.
    fn end(&self) -> Option<ProgramEnd>;

    /// The time since it was last heard from was the simulator's, and not its own.
    fn excuse_wait(&mut self) {}

    /// During a large copy, memset or repeat, not even what it computes counts as its own time.
    fn count_as_copying(&mut self, _is_copying: bool) {}

    /// The block from `malloc` or `new` that holds an address.
    fn heap_block_at(&mut self, _address: u64) -> Result<Option<Range<u64>>, ProgramEnd> {
        Ok(None)
    }

    /// Gives bytes their [`flag`]s, which hold until the bytes are overwritten.
    fn watch(&mut self, _address: u64, _flags: &ByteMap) -> Result<(), ProgramEnd> {
        Ok(())
    }

    /// Starts to note which of these bytes are read, for [`ByteSurvey::Read`].
    fn await_reads(&mut self, _address: u64, _bytes: usize) -> Result<(), ProgramEnd> {
        Ok(())
    }

    /// Runs of bytes in order, counted from `address`. Memory from `map` needs
    /// [`ByteSurvey::Written`].
    fn survey(
        &mut self,
        _address: u64,
        _bytes: usize,
        _which: ByteSurvey,
    ) -> Result<Vec<Range<usize>>, ProgramEnd> {
        Ok(Vec::new())
    }

    /// See [`hazard`].
    fn set_hazards(&mut self, _address: u64, _hazards: &ByteMap) -> Result<(), ProgramEnd> {
        Ok(())
    }
}

/// One byte for each byte of a range.
pub enum ByteMap {
    Uniform { bytes: usize, value: u8 },
    Listed(Vec<u8>),
}

pub mod flag {
    /// It was never written, or was computed from what never was.
    pub const JUNK: u8 = 1;
    /// It is junk that spoils any value that it is a part of, as a struct's padding does not.
    pub const SPOILS: u8 = 2;
    pub const NON_FINITE: u8 = 4;
    /// The host has written it since the simulator last copied it.
    pub const WRITTEN: u8 = 8;
    /// It is junk that is known to be no padding.
    pub const FIELD: u8 = 16;
}

/// Which accesses to a byte the program must report. A uniform map is `NONE`, or is `UNKNOWN` to make
/// the program ask for a list when it first touches each page.
pub mod hazard {
    pub const NONE: u8 = 0;
    pub const UNKNOWN: u8 = 1;
    pub const ON_STORE: u8 = 1;
    pub const ON_LOAD: u8 = 2;
}

#[derive(Clone, Copy)]
pub enum ByteSurvey {
    /// Since the last such survey, or since they were watched.
    Written,
    Junk,
    Read,
    /// Whole words that code with no hooks has changed, which count as written from then on.
    Changed,
}

/// What is known of the program's code.
pub trait HostSymbols {
    fn place(&mut self, stack: &[StackFrame]) -> HostPlace;

    /// The user's name for the memory that `function` allocates at a place. `holder` is the variable
    /// that gets its address, or that has a member which does.
    fn buffer_name(&mut self, function: &str, place: &HostPlace, holder: Option<&str>) -> String;

    /// Whether the status that `function` returns at a place is plainly thrown away.
    fn discards_status(&mut self, function: &str, place: &HostPlace) -> bool;

    /// Whether a place only puts what it loads in a local variable, which may never be used.
    fn only_copies(&self, _place: &HostPlace) -> bool {
        false
    }

    /// The global variable, or the local one on this stack, that holds an address.
    fn variable_at(&self, address: u64, stack: &[StackFrame]) -> Option<LiveVariable>;

    /// The elements of the variable at an address, or those that it points to.
    fn layout_at(
        &self,
        _address: u64,
        _stack: &[StackFrame],
        _is_pointer: bool,
    ) -> Option<ElementLayout> {
        None
    }

    /// The same PTX, with its files named as the user would.
    fn name_sources(&mut self, ptx: &str) -> String;

    /// The text of every file that has been named.
    fn sources(&self) -> Sources;

    /// The compute capability that the code is for, such as 75.
    fn arch(&self) -> u32;

    fn kernel_needs(&self, ptx: &str, symbol: &str) -> Option<KernelNeeds>;
}

pub struct LiveVariable {
    pub name: String,
    pub extent: Range<u64>,
}

/// What an array's elements are made of. A number is one field, and the bytes of no field are
/// padding.
#[derive(Clone)]
pub struct ElementLayout {
    pub bytes: usize,
    /// In order, each with its type if it is a number.
    pub fields: Vec<(Range<usize>, Option<Type>)>,
}

impl ElementLayout {
    pub fn of(ty: Type) -> ElementLayout {
        ElementLayout { bytes: ty.size(), fields: vec![(0..ty.size(), Some(ty))] }
    }

    pub fn number(&self) -> Option<Type> {
        self.fields.first()?.1.filter(|ty| ty.size() == self.bytes)
    }

    /// Each field of each element that meets these bytes of an array.
    pub fn fields_in(
        &self,
        bytes: Range<usize>,
    ) -> impl Iterator<Item = (Range<usize>, Option<Type>)> {
        let starts = (bytes.start / self.bytes * self.bytes..bytes.end).step_by(self.bytes);
        let all = starts.flat_map(|start| {
            self.fields.iter().map(move |(own, ty)| (start + own.start..start + own.end, *ty))
        });
        all.filter(move |(own, _)| own.start < bytes.end && bytes.start < own.end)
    }
}

#[derive(Clone, Copy)]
pub struct StackFrame {
    pub instruction: u64,
    pub stack_pointer: u64,
}

/// The innermost line of the user's own code on a stack, and the user's line that called it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct HostPlace {
    pub span: Option<Span>,
    pub caller: Option<Span>,
    /// Of those two, which tell the calls on one line apart.
    pub instructions: [u64; 2],
}

impl HostPlace {
    /// Makes this the finding's own place.
    pub fn mark(&self, finding: &mut Finding, text: impl Into<String>) {
        finding.place = self.span.clone().map(|span| Label { span, text: text.into() });
        relate(finding, &self.caller, "called from here");
    }

    /// Adds this as a related place.
    pub fn relate(&self, finding: &mut Finding, text: impl Into<String>) {
        relate(finding, &self.span, text);
    }
}

/// A line is marked once.
pub fn relate(finding: &mut Finding, span: &Option<Span>, text: impl Into<String>) {
    let mut labels = finding.place.iter().chain(&finding.related);
    if let Some(span) = span
        && !labels.any(|label| label.span.same_line(span))
    {
        finding.related.push(Label { span: span.clone(), text: text.into() });
    }
}
