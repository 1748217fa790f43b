//! What a launch's arguments mean, as far as the kernel's C++ signature says.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::Runtime;
use super::memo::LaunchKey;
use crate::base::cpp_types::{CppType, pointee};
use crate::base::value::{Type, Value, bits_of, from_bytes};
use crate::device::Kernel;
use crate::engine::sim::RegionId;
use crate::tools::exec::program::ProgramMemory;

/// Where a parameter's type names what it points to, the surest first: `device_ptr<float>` or
/// `pair<int, float*>`, and then `Span<float>`.
static POINTEES: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [r"(?:ptr|pointer)<([\w ]+)[,>]|([\w ]+)\*", r"<([\w ]+)[,>]"].map(|it| Regex::new(it).unwrap())
});

/// What a launch's arguments say of the allocations that they point to.
#[derive(Default)]
pub struct PassedPointers {
    pub regions: Vec<RegionId>,
    /// The parameters, from 1, that point to the host's pageable memory.
    pub host_pointers: Vec<usize>,
}

/// The type of the numbers behind each of the pointers in a parameter, if it names one for each.
fn element_types(declared: &str, pointers: usize) -> Vec<Type> {
    let element = |declared: &str| match CppType::of(declared) {
        CppType::Pointer { element, .. } => element,
        _ => None,
    };
    if pointee(declared).is_some() {
        return element(declared).into_iter().collect();
    }
    let named_by = |pattern: &Regex| -> Vec<Type> {
        let names = pattern.captures_iter(declared).filter_map(|it| it.get(1).or(it.get(2)));
        names.filter_map(|name| element(&format!("{}*", name.as_str().trim()))).collect()
    };
    let types = POINTEES.iter().map(named_by).find(|types| !types.is_empty()).unwrap_or_default();
    match types.iter().all_equal_value() {
        Ok(&only) => vec![only; pointers],
        Err(_) if types.len() == pointers => types,
        Err(_) => Vec::new(),
    }
}

impl<P: ProgramMemory> Runtime<'_, P> {
    /// Also returns the numbers among the arguments.
    pub(super) fn given(
        &mut self,
        kernel: &Kernel,
        key: &LaunchKey,
    ) -> (PassedPointers, Vec<Value>) {
        let mut given = PassedPointers::default();
        let mut numbers = Vec::new();
        for (index, bytes) in key.arguments.iter().enumerate() {
            self.expose(bytes);
            let declared = kernel.entry().cpp_params.as_ref().and_then(|types| types.get(index));
            // An `extern "C"` kernel has no signature.
            let declared =
                declared.map_or(if bytes.len() == 4 { "int" } else { "" }, String::as_str);
            // A struct may hold pointers too.
            let words = from_bytes::<u64>(bytes);
            let regions: Vec<RegionId> =
                words.iter().filter_map(|&word| Some(self.resolve(word)?.0)).collect();
            if !regions.is_empty() {
                for (&region, ty) in regions.iter().zip(element_types(declared, regions.len())) {
                    // A struct's padding may hold a stale pointer, so its word counts for less.
                    let (allocation, is_guess) =
                        (&mut self.allocations[region], pointee(declared).is_none());
                    if !is_guess || allocation.element.is_none() {
                        (allocation.element, allocation.is_element_guessed) = (Some(ty), is_guess);
                    }
                }
            } else if pointee(declared).is_some() && words != [0] {
                given.host_pointers.push(index + 1);
            } else if let CppType::Scalar(ty) = CppType::of(declared) {
                numbers.extend(
                    (bytes.len() == ty.size()).then(|| Value::from_bits(ty, bits_of(bytes))),
                );
            }
            given.regions.extend(regions);
        }
        (given, numbers)
    }
}
