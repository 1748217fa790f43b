//! The sizes and layouts of the host's types, from its debug information.

use gimli::{AttributeValue, UnitRef, constants};

use super::{DwarfEntry, DwarfReader};
use crate::base::cpp_types::scalar_type;
use crate::tools::exec::program::ElementLayout;

/// Types are nested no deeper than this, and a larger struct is taken for mere bytes.
const MAX_DEPTH: usize = 32;
const MAX_STRUCT_BYTES: usize = 1 << 12;

type DwarfUnit<'u, 'a> = UnitRef<'u, DwarfReader<'a>>;

/// The type of an entry, then the type that that is made from, and so on.
fn types_of<'a, 'u>(
    unit: DwarfUnit<'u, 'a>,
    typed: &DwarfEntry<'a>,
) -> impl Iterator<Item = DwarfEntry<'a>> + use<'a, 'u> {
    let type_of = move |typed: &DwarfEntry<'a>| match typed.attr_value(constants::DW_AT_type)? {
        AttributeValue::UnitRef(offset) => unit.entry(offset).ok(),
        _ => None,
    };
    std::iter::successors(type_of(typed), type_of).take(MAX_DEPTH)
}

fn children<'a>(unit: DwarfUnit<'_, 'a>, parent: &DwarfEntry<'a>) -> Option<Vec<DwarfEntry<'a>>> {
    let mut tree = unit.entries_tree(Some(parent.offset())).ok()?;
    let (mut nodes, mut all) = (tree.root().ok()?.children(), Vec::new());
    while let Some(node) = nodes.next().ok()? {
        all.push(node.entry().clone());
    }
    Some(all)
}

fn number(entry: &DwarfEntry, attribute: constants::DwAt) -> Option<u64> {
    entry.attr_value(attribute)?.udata_value()
}

pub fn bytes_of<'a>(unit: DwarfUnit<'_, 'a>, typed: &DwarfEntry<'a>) -> Option<u64> {
    let mut count = 1u64;
    for ty in types_of(unit, typed) {
        if let Some(bytes) = number(&ty, constants::DW_AT_byte_size) {
            return count.checked_mul(bytes);
        }
        if ty.tag() == constants::DW_TAG_array_type {
            for dimension in children(unit, &ty)? {
                count = count.checked_mul(
                    number(&dimension, constants::DW_AT_upper_bound)?.checked_add(1)?,
                )?;
            }
        }
    }
    None
}

/// Of a variable's elements, or of those that it points to.
pub fn element_layout<'a>(
    unit: DwarfUnit<'_, 'a>,
    variable: &DwarfEntry<'a>,
    is_pointer: bool,
) -> Option<ElementLayout> {
    let mut sized = types_of(unit, variable).filter(|ty| ty.has_attr(constants::DW_AT_byte_size));
    if is_pointer && sized.next()?.tag() != constants::DW_TAG_pointer_type {
        return None;
    }
    layout(unit, &sized.next()?, MAX_DEPTH)
}

/// `None` where a byte might be padding or not, as in a union.
fn layout<'a>(unit: DwarfUnit<'_, 'a>, ty: &DwarfEntry<'a>, depth: usize) -> Option<ElementLayout> {
    let bytes = number(ty, constants::DW_AT_byte_size)? as usize;
    let name = ty.attr_value(constants::DW_AT_name).and_then(|name| unit.attr_string(name).ok());
    let scalar =
        name.and_then(|name| scalar_type(&name.to_string_lossy())).filter(|it| it.size() == bytes);
    let is_struct =
        matches!(ty.tag(), constants::DW_TAG_structure_type | constants::DW_TAG_class_type);
    if ty.tag() == constants::DW_TAG_union_type || !(1..=MAX_STRUCT_BYTES).contains(&bytes) {
        return None;
    } else if scalar.is_some() || !is_struct {
        return Some(ElementLayout { bytes, fields: vec![(0..bytes, scalar)] });
    }
    let mut fields = Vec::new();
    for member in children(unit, ty)? {
        if member.has_attr(constants::DW_AT_bit_size) {
            return None;
        }
        let Some(start) = number(&member, constants::DW_AT_data_member_location) else { continue };
        let element = types_of(unit, &member).find(|ty| ty.has_attr(constants::DW_AT_byte_size))?;
        let within = 0..(bytes_of(unit, &member)? as usize).min(bytes);
        let inner = layout(unit, &element, depth.checked_sub(1)?)?;
        let moved = |at: usize| at.saturating_add(start as usize);
        fields.extend(
            inner.fields_in(within).map(|(own, ty)| (moved(own.start)..moved(own.end), ty)),
        );
    }
    fields.iter().all(|(own, _)| own.end <= bytes).then_some(ElementLayout { bytes, fields })
}
