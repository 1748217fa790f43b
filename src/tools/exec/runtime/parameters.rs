//! What a launch's arguments mean, as far as the kernel's C++ signature says.

use super::Runtime;
use super::memo::LaunchKey;
use crate::base::cpp_types::{CppType, pointee};
use crate::base::value::{bits_of, from_bytes};
use crate::device::Kernel;
use crate::engine::sim::RegionId;

/// What a launch's arguments say of the allocations that they point to.
#[derive(Default)]
pub struct PassedPointers {
    pub regions: Vec<RegionId>,
    /// The values of its integer parameters.
    pub integers: Vec<u64>,
    /// The parameters, from 1, that point to the host's pageable memory.
    pub host_pointers: Vec<usize>,
}

impl Runtime<'_> {
    pub(super) fn given(&mut self, kernel: &Kernel, key: &LaunchKey) -> PassedPointers {
        let mut given = PassedPointers::default();
        for (index, bytes) in key.arguments.iter().enumerate() {
            self.expose(bytes);
            let declared = kernel.entry().cpp_params.as_ref().and_then(|types| types.get(index));
            let is_pointer = declared.is_some_and(|name| pointee(name).is_some());
            let declared = declared.map(|name| CppType::of(name));
            // A struct may hold pointers too.
            for word in from_bytes::<u64>(bytes) {
                if let Some((region, _)) = self.resolve(word) {
                    given.regions.push(region);
                    if let Some(CppType::Pointer { element: Some(ty), .. }) = declared {
                        self.allocations[region].element = Some(ty);
                    }
                } else if is_pointer && word != 0 {
                    given.host_pointers.push(index + 1);
                }
            }
            if matches!(declared, Some(CppType::Scalar(ty)) if !ty.is_float()) && bytes.len() <= 8 {
                given.integers.push(bits_of(bytes));
            }
        }
        given
    }
}
