//! Where the host's variables lie, so that a copy past the end of one can be named.
//!
//! Host code is not optimised, so a variable has one address, or one offset in its function's frame.

use std::ops::Range;

use gimli::{Dwarf, Operation, Unit, UnitOffset, UnitRef, constants};

use super::{DwarfEntry, DwarfReader, types};
use crate::tools::exec::program::{ElementLayout, LiveVariable, StackFrame};

struct HostVariable {
    name: String,
    bytes: u64,
    /// Its unit's place among the others, and its own entry there.
    entry: (usize, UnitOffset),
    location: VariableHome,
}

enum VariableHome {
    Global(u64),
    /// From the frame's base, which is the caller's stack pointer.
    Local {
        function: Range<u64>,
        offset: i64,
    },
}

pub struct Variables<'a> {
    units: Vec<Unit<DwarfReader<'a>>>,
    all: Vec<HostVariable>,
}

impl<'a> Variables<'a> {
    /// What cannot be read is left out, and so goes unchecked.
    pub fn of(dwarf: &Dwarf<DwarfReader<'a>>) -> Variables<'a> {
        let (mut units, mut all) = (Vec::new(), Vec::new());
        let mut headers = dwarf.units();
        while let Ok(Some(header)) = headers.next() {
            let Ok(unit) = dwarf.unit(header) else { continue };
            let number = units.len();
            let unit = units.push_mut(unit).unit_ref(dwarf);
            // The functions around the current entry, each with its depth.
            let mut functions: Vec<(isize, Option<Range<u64>>)> = Vec::new();
            let mut entries = unit.entries();
            while let Ok(Some(entry)) = entries.next_dfs() {
                while functions.pop_if(|(depth, _)| *depth >= entry.depth()).is_some() {}
                match entry.tag() {
                    constants::DW_TAG_subprogram => {
                        functions.push((entry.depth(), instructions(unit, entry)));
                    }
                    constants::DW_TAG_variable | constants::DW_TAG_formal_parameter => {
                        let function = functions.last().and_then(|(_, range)| range.clone());
                        all.extend(variable(unit, number, entry, function));
                    }
                    _ => {}
                }
            }
        }
        Variables { units, all }
    }

    pub fn at(&self, address: u64, stack: &[StackFrame]) -> Option<LiveVariable> {
        let (variable, extent) = self.find(address, stack)?;
        Some(LiveVariable { name: variable.name.clone(), extent })
    }

    pub fn layout_at(
        &self,
        dwarf: &Dwarf<DwarfReader<'a>>,
        address: u64,
        stack: &[StackFrame],
        is_pointer: bool,
    ) -> Option<ElementLayout> {
        let (unit, offset) = self.find(address, stack)?.0.entry;
        let unit = self.units[unit].unit_ref(dwarf);
        types::element_layout(unit, &unit.entry(offset).ok()?, is_pointer)
    }

    /// Variables of separate blocks may share a place. The one that ends last accuses least.
    fn find(&self, address: u64, stack: &[StackFrame]) -> Option<(&HostVariable, Range<u64>)> {
        let frame = stack
            .array_windows()
            .find(|[own, caller]| (own.stack_pointer..caller.stack_pointer).contains(&address));
        let start = |variable: &HostVariable| match (&variable.location, frame) {
            (VariableHome::Global(start), None) => Some(*start),
            (VariableHome::Local { function, offset }, Some([own, caller])) => function
                .contains(&own.instruction)
                .then(|| caller.stack_pointer.wrapping_add_signed(*offset)),
            _ => None,
        };
        let extents = self.all.iter().filter_map(|variable| {
            let start = start(variable)?;
            Some((variable, start..start.saturating_add(variable.bytes)))
        });
        let holders = extents.filter(|(_, extent)| extent.contains(&address));
        holders.max_by_key(|(_, extent)| extent.end)
    }
}

fn instructions<'a>(
    unit: UnitRef<DwarfReader<'a>>,
    function: &DwarfEntry<'a>,
) -> Option<Range<u64>> {
    let base = only_operation(unit, function, constants::DW_AT_frame_base)?;
    let range = unit.die_ranges(function).ok()?.next().ok()??;
    matches!(base, Operation::CallFrameCFA).then_some(range.begin..range.end)
}

fn only_operation<'a>(
    unit: UnitRef<DwarfReader<'a>>,
    entry: &DwarfEntry<'a>,
    attribute: constants::DwAt,
) -> Option<Operation<DwarfReader<'a>>> {
    let mut operations = entry.attr_value(attribute)?.exprloc_value()?.operations(unit.encoding());
    let first = operations.next().ok()??;
    operations.next().ok()?.is_none().then_some(first)
}

fn variable<'a>(
    unit: UnitRef<DwarfReader<'a>>,
    unit_number: usize,
    entry: &DwarfEntry<'a>,
    function: Option<Range<u64>>,
) -> Option<HostVariable> {
    let location = match only_operation(unit, entry, constants::DW_AT_location)? {
        Operation::Address { address } => VariableHome::Global(address),
        Operation::FrameOffset { offset } => VariableHome::Local { function: function?, offset },
        _ => return None,
    };
    let name = unit.attr_string(entry.attr_value(constants::DW_AT_name)?).ok()?;
    let bytes = types::bytes_of(unit, entry)?;
    Some(HostVariable {
        name: name.to_string_lossy().into_owned(),
        bytes,
        entry: (unit_number, entry.offset()),
        location,
    })
}
