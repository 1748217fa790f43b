//! The program's kernels and device variables, as nvcc's generated code registers them.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Runtime;
use super::allocations::{MemoryKind, ProgramAllocation};
use super::status::{CallResult, CudaStatus, Failure};
use crate::device::{self, Kernel};
use crate::engine::ptx::Module;
use crate::engine::ptx::program::layout;
use crate::engine::sim::RegionId;
use crate::tools::exec::Halt;
use crate::tools::exec::call::TextArgument;
use crate::tools::exec::program::ProgramMemory;

const MAX_NAME_BYTES: usize = 1 << 16;

/// Each is known by an address in the program.
#[derive(Default)]
pub struct Modules {
    modules: FxHashMap<u64, Registered>,
    kernels: FxHashMap<u64, DeviceSymbol>,
    variables: FxHashMap<u64, DeviceSymbol>,
    /// As `CUDART_VERSION` gives it.
    pub cuda_version: u32,
}

/// A module is read and loaded when it is first used.
enum Registered {
    Unread(u64),
    Loaded { module: Arc<Module>, first_variable: RegionId },
}

#[derive(Clone)]
pub struct DeviceSymbol {
    module: u64,
    name: String,
}

impl Modules {
    pub fn add_module(&mut self, handle: u64, image: u64, cuda_version: u32) {
        self.modules.insert(handle, Registered::Unread(image));
        self.cuda_version = cuda_version;
    }

    pub fn add_kernel(&mut self, address: u64, symbol: DeviceSymbol) {
        self.kernels.insert(address, symbol);
    }

    pub fn add_variable(&mut self, address: u64, symbol: DeviceSymbol) {
        self.variables.insert(address, symbol);
    }

    /// The variables that a kernel can reach with no parameter, once it is loaded.
    pub fn variables_beside(&self, kernel: u64) -> Range<RegionId> {
        match self.kernels.get(&kernel).and_then(|symbol| self.modules.get(&symbol.module)) {
            Some(Registered::Loaded { module, first_variable }) => {
                *first_variable..first_variable + module.variables().len()
            }
            _ => 0..0,
        }
    }

    pub fn variable_at(&self, address: u64) -> Option<&DeviceSymbol> {
        self.variables.get(&address)
    }
}

fn unreadable() -> Failure {
    Halt::Unsupported("this nvcc embeds device code in a form that cannot be read".into()).into()
}

impl<P: ProgramMemory> Runtime<'_, P> {
    pub(super) fn text(&mut self, text: TextArgument) -> CallResult<String> {
        let bytes = self.take_from_host(text.address, text.bytes.min(MAX_NAME_BYTES))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    pub(super) fn symbol(&mut self, module: u64, name: TextArgument) -> CallResult<DeviceSymbol> {
        Ok(DeviceSymbol { module, name: self.text(name)? })
    }

    fn load(&mut self, handle: u64) -> CallResult<(Arc<Module>, RegionId)> {
        let address = match self.modules.modules.get(&handle).ok_or_else(unreadable)? {
            Registered::Loaded { module, first_variable } => {
                return Ok((module.clone(), *first_variable));
            }
            Registered::Unread(address) => *address,
        };
        let ptx = self.program.ptx_at(address)?.ok_or_else(unreadable)?;
        let module = Module::parse(self.symbols.name_sources(&ptx)).map_err(device::Error::from)?;
        let module = Arc::new(module);
        let first_variable = self.simulator.load(&module)?;
        for (region, variable) in (first_variable..).zip(module.variables()) {
            let address = layout::global_base(region);
            let allocation = ProgramAllocation::new(
                variable.name(),
                MemoryKind::Variable,
                address,
                variable.bytes,
            );
            self.allocations.insert(region, allocation);
        }
        self.modules
            .modules
            .insert(handle, Registered::Loaded { module: module.clone(), first_variable });
        Ok((module, first_variable))
    }

    pub(super) fn kernel(&mut self, address: u64) -> CallResult<Kernel> {
        let no_kernel = || CudaStatus::INVALID_HANDLE.because("the function is no kernel");
        let symbol = self.modules.kernels.get(&address).ok_or_else(no_kernel)?.clone();
        let (module, _) = self.load(symbol.module)?;
        let index = module.entries().iter().position(|entry| entry.symbol == symbol.name);
        Ok(Kernel { index: index.ok_or_else(no_kernel)?, module })
    }

    pub(super) fn variable(&mut self, address: u64) -> CallResult<RegionId> {
        if let Some((region, found)) = self.holder(address)
            && found.kind == MemoryKind::ManagedVariable
        {
            return Ok(region);
        }
        let Some(symbol) = self.modules.variable_at(address).cloned() else {
            return Err(CudaStatus::INVALID_SYMBOL
                .because("the symbol is no `__device__` or `__constant__` variable")
                .with_note("pass the variable itself, with no `&` and no quotes"));
        };
        let region = self.region_of(&symbol)?;
        if self.allocations[region].layout().is_none() {
            self.allocations[region].declare(self.symbols.layout_at(address, &[], false));
        }
        Ok(region)
    }

    fn region_of(&mut self, symbol: &DeviceSymbol) -> CallResult<RegionId> {
        let (module, first) = self.load(symbol.module)?;
        let index = module.variables().iter().position(|variable| variable.symbol == symbol.name);
        Ok(first + index.ok_or_else(unreadable)?)
    }

    /// The host reaches a `__managed__` variable through a pointer, which this fills in.
    pub(super) fn add_managed_variable(
        &mut self,
        pointer: u64,
        symbol: &DeviceSymbol,
    ) -> CallResult {
        let region = self.region_of(symbol)?;
        let address = self.place_region(region, self.allocations[region].bytes)?;
        self.allocations[region].kind = MemoryKind::ManagedVariable;
        self.allocations[region].declare(self.symbols.layout_at(pointer, &[], true));
        self.share_with_host(region)?;
        self.give(pointer, address)
    }

    /// Makes variables start afresh. A module with managed ones stays, since the host points to them.
    pub(super) fn reset_variables(&mut self) {
        for registered in self.modules.modules.values() {
            let Registered::Loaded { module, first_variable } = registered else { continue };
            let regions = *first_variable..first_variable + module.variables().len();
            if regions.clone().all(|region| self.allocations[region].kind == MemoryKind::Variable) {
                self.simulator.reinitialise(module);
                regions.for_each(|region| self.allocations[region].version += 1);
            }
        }
    }
}
