//! Every allocation that the program has made, live or freed, and where each lies.
//!
//! Allocations lie far apart in a part of the address space that Linux leaves empty, and no address
//! is used twice. So a stray or stale pointer still names its allocation, on the host as in a kernel.

use std::ops::{Index, IndexMut, Range};

use rustc_hash::FxHashMap;

use super::status::{CudaStatus, Failure};
use crate::base::finding::{ArrayElement, Finding, Kind};
use crate::base::value::Type;
use crate::engine::sim::RegionId;
use crate::tools::exec::program::{ElementLayout, HostPlace};

const WINDOW: Range<u64> = 1 << 44..5 << 44;
/// Each is remembered once it is freed, in about 500 bytes.
const MAX_ALLOCATIONS: usize = 2_000_000;
/// A multiple of any page size.
const ALIGNMENT: u64 = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    Device,
    Managed,
    Pinned,
    /// The program's own memory, pinned by `cudaHostRegister`.
    Registered,
    /// `__device__` or `__constant__`.
    Variable,
    ManagedVariable,
}

impl MemoryKind {
    pub fn is_on_host(self) -> bool {
        matches!(self, MemoryKind::Pinned | MemoryKind::Registered)
    }

    pub fn is_managed(self) -> bool {
        matches!(self, MemoryKind::Managed | MemoryKind::ManagedVariable)
    }

    pub fn is_device_only(self) -> bool {
        matches!(self, MemoryKind::Device | MemoryKind::Variable)
    }

    pub fn phrase(self) -> &'static str {
        match self {
            MemoryKind::Device => "device memory",
            MemoryKind::Managed => "managed memory",
            MemoryKind::Pinned => "pinned host memory",
            MemoryKind::Registered => "registered host memory",
            MemoryKind::Variable | MemoryKind::ManagedVariable => "a variable of the device",
        }
    }
}

pub struct ProgramAllocation {
    pub name: String,
    pub kind: MemoryKind,
    pub address: u64,
    pub bytes: usize,
    pub place: HostPlace,
    pub freed_at: Option<HostPlace>,
    /// The type as which a kernel last took it, or else that of the host's pointer to it.
    pub element: Option<Type>,
    /// Only a template's argument names that type, so the array may hold anything.
    pub is_element_guessed: bool,
    /// Where the host takes it as an array of structs.
    structure: Option<ElementLayout>,
    /// The latest copy or memset into it, and the bytes that it filled.
    pub last_filled: Option<(HostPlace, Range<usize>)>,
    /// It is from `cudaMallocAsync`.
    pub is_stream_ordered: bool,
    /// It changes with every write.
    pub version: u64,
}

impl ProgramAllocation {
    pub fn new(name: String, kind: MemoryKind, address: u64, bytes: usize) -> ProgramAllocation {
        ProgramAllocation {
            name,
            kind,
            address,
            bytes,
            place: HostPlace::default(),
            freed_at: None,
            element: None,
            is_element_guessed: false,
            structure: None,
            last_filled: None,
            is_stream_ordered: false,
            version: 0,
        }
    }

    /// Takes what the host's own declaration says of its elements.
    pub fn declare(&mut self, layout: Option<ElementLayout>) {
        // Bytes are as often scratch as numbers.
        let layout = layout.filter(|layout| layout.bytes > 1);
        self.element = layout.as_ref().and_then(ElementLayout::number);
        self.structure = layout.filter(|_| self.element.is_none());
    }

    pub fn layout(&self) -> Option<ElementLayout> {
        self.structure.clone().or(self.element.map(ElementLayout::of))
    }

    pub fn element_at(&self, offset: usize) -> ArrayElement {
        let index = self.layout().map(|layout| (offset / layout.bytes) as i64);
        ArrayElement { array: self.name.as_str().into(), index }
    }

    pub fn origin_label(&self) -> String {
        format!("`{}` gets its {} bytes here", self.name, self.bytes)
    }

    /// Shows why some of it may be unwritten.
    pub fn relate_origin(&self, finding: &mut Finding) {
        if let Some((place, filled)) = &self.last_filled
            && filled.len() < self.bytes
        {
            place.relate(
                finding,
                format!("this fills {} of its {} bytes", filled.len(), self.bytes),
            );
        }
        self.place.relate(finding, self.origin_label());
    }

    pub fn freed_label(&self) -> String {
        format!("`{}` is freed here", self.name)
    }

    pub fn require_live(&self) -> Result<(), Failure> {
        let Some(freed_at) = &self.freed_at else { return Ok(()) };
        Err(CudaStatus::INVALID_VALUE
            .because(format!("`{}` has been freed", self.name))
            .of_kind(Kind::UseAfterFree)
            .with_place(freed_at, self.freed_label()))
    }
}

pub struct Allocations {
    by_region: FxHashMap<RegionId, ProgramAllocation>,
    next_address: u64,
}

impl Default for Allocations {
    fn default() -> Allocations {
        Allocations { by_region: FxHashMap::default(), next_address: WINDOW.start }
    }
}

impl Allocations {
    /// A new address, and all the addresses that are nearest to it. The gaps start at 16 GiB, and
    /// shrink as the window fills and the allocations add up.
    pub fn find_room(&mut self, bytes: usize) -> Option<(u64, Range<u64>)> {
        let start = self.next_address;
        let gap = ((WINDOW.end - start) / (4096 + 4 * self.by_region.len() as u64))
            .next_multiple_of(ALIGNMENT);
        let end = start + 2 * gap + (bytes as u64).next_multiple_of(ALIGNMENT);
        if end >= WINDOW.end || self.by_region.len() > MAX_ALLOCATIONS {
            return None;
        }
        self.next_address = end;
        Some((start + gap, start..end))
    }

    pub fn insert(&mut self, region: RegionId, allocation: ProgramAllocation) {
        self.by_region.insert(region, allocation);
    }

    pub fn get(&self, region: RegionId) -> Option<&ProgramAllocation> {
        self.by_region.get(&region)
    }

    pub fn live(&self) -> impl Iterator<Item = (RegionId, &ProgramAllocation)> {
        let all = self.by_region.iter().map(|(&region, allocation)| (region, allocation));
        all.filter(|(_, allocation)| allocation.freed_at.is_none())
    }
}

impl Index<RegionId> for Allocations {
    type Output = ProgramAllocation;

    fn index(&self, region: RegionId) -> &ProgramAllocation {
        &self.by_region[&region]
    }
}

impl IndexMut<RegionId> for Allocations {
    fn index_mut(&mut self, region: RegionId) -> &mut ProgramAllocation {
        self.by_region.get_mut(&region).expect("every region that the host can name is listed")
    }
}
