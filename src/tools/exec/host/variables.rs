//! Where the host's variables lie, so that a copy past the end of one can be named.
//!
//! Host code is not optimised, so a variable has one address, or one offset in its function's frame.

use std::ops::Range;

use gimli::{AttributeValue, DebuggingInformationEntry, Dwarf, Operation, UnitRef, constants};

use super::DwarfReader;
use crate::base::cpp_types::scalar_type;
use crate::base::value::Type;
use crate::tools::exec::program::{LiveVariable, StackFrame};

type DwarfEntry<'a> = DebuggingInformationEntry<DwarfReader<'a>>;

/// Types are nested no deeper than this.
const MAX_DEPTH: u32 = 32;

struct HostVariable {
    name: String,
    bytes: u64,
    pointee: Option<Type>,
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

pub struct Variables(Vec<HostVariable>);

impl Variables {
    /// What cannot be read is left out, and so goes unchecked.
    pub fn of(dwarf: &Dwarf<DwarfReader>) -> Variables {
        let mut found = Vec::new();
        let mut headers = dwarf.units();
        while let Ok(Some(header)) = headers.next() {
            let Ok(unit) = dwarf.unit(header) else { continue };
            let unit = unit.unit_ref(dwarf);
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
                        found.extend(variable(unit, entry, function));
                    }
                    _ => {}
                }
            }
        }
        Variables(found)
    }

    /// Variables of separate blocks may share a place. The one that ends last accuses least.
    pub fn at(&self, address: u64, stack: &[StackFrame]) -> Option<LiveVariable> {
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
        let extents = self.0.iter().filter_map(|variable| {
            let start = start(variable)?;
            Some((variable, start..start.saturating_add(variable.bytes)))
        });
        let holders = extents.filter(|(_, extent)| extent.contains(&address));
        let (variable, extent) = holders.max_by_key(|(_, extent)| extent.end)?;
        Some(LiveVariable { name: variable.name.clone(), extent, pointee: variable.pointee })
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
    entry: &DwarfEntry<'a>,
    function: Option<Range<u64>>,
) -> Option<HostVariable> {
    let location = match only_operation(unit, entry, constants::DW_AT_location)? {
        Operation::Address { address } => VariableHome::Global(address),
        Operation::FrameOffset { offset } => VariableHome::Local { function: function?, offset },
        _ => return None,
    };
    let name = unit.attr_string(entry.attr_value(constants::DW_AT_name)?).ok()?;
    let bytes = type_bytes(unit, entry, MAX_DEPTH)?;
    Some(HostVariable {
        name: name.to_string_lossy().into_owned(),
        bytes,
        pointee: pointee(unit, entry),
        location,
    })
}

/// The type of an entry, then the type that that is made from, and so on.
fn types_of<'a, 'u>(
    unit: UnitRef<'u, DwarfReader<'a>>,
    typed: &DwarfEntry<'a>,
) -> impl Iterator<Item = DwarfEntry<'a>> + use<'a, 'u> {
    let type_of = move |typed: &DwarfEntry<'a>| match typed.attr_value(constants::DW_AT_type)? {
        AttributeValue::UnitRef(offset) => unit.entry(offset).ok(),
        _ => None,
    };
    std::iter::successors(type_of(typed), type_of).take(MAX_DEPTH as usize)
}

fn pointee<'a>(unit: UnitRef<DwarfReader<'a>>, variable: &DwarfEntry<'a>) -> Option<Type> {
    let pointers = types_of(unit, variable).filter(|ty| ty.tag() == constants::DW_TAG_pointer_type);
    let name = types_of(unit, variable).last()?.attr_value(constants::DW_AT_name)?;
    scalar_type(&unit.attr_string(name).ok()?.to_string_lossy()).filter(|_| pointers.count() == 1)
}

fn type_bytes<'a>(
    unit: UnitRef<DwarfReader<'a>>,
    typed: &DwarfEntry<'a>,
    depth: u32,
) -> Option<u64> {
    let AttributeValue::UnitRef(offset) = typed.attr_value(constants::DW_AT_type)? else {
        return None;
    };
    let entry = unit.entry(offset).ok()?;
    if let Some(bytes) = entry.attr_value(constants::DW_AT_byte_size) {
        return bytes.udata_value();
    }
    let mut bytes = type_bytes(unit, &entry, depth.checked_sub(1)?)?;
    if entry.tag() == constants::DW_TAG_array_type {
        let mut tree = unit.entries_tree(Some(offset)).ok()?;
        let mut dimensions = tree.root().ok()?.children();
        while let Some(dimension) = dimensions.next().ok()? {
            let last = dimension.entry().attr_value(constants::DW_AT_upper_bound)?.udata_value()?;
            bytes = bytes.checked_mul(last.checked_add(1)?)?;
        }
    }
    Some(bytes)
}
