//! What a kernel takes of a multiprocessor, and so how many of its threads fit.
//!
//! PTX does not say how many registers or how much stack a kernel needs. ptxas does, so it is asked,
//! once for each kernel and only where the answer can matter.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Runtime;
use super::status::{CallResult, CudaStatus};
use crate::base::finding::Kind;
use crate::base::value::to_bytes;
use crate::compiler::nvcc::KernelNeeds;
use crate::engine::ptx::program::Program;
use crate::engine::sim::{
    KernelLimits, LaunchShape, MAX_SHARED_BYTES, MAX_STACK_BYTES, RESERVED_SHARED_BYTES_A_BLOCK,
    SHARED_BYTES_A_MULTIPROCESSOR, WARP_SIZE,
};
use crate::tools::exec::program::ProgramMemory;

pub const MAX_THREADS: usize = 1024;
pub const MAX_SHARED_OPT_IN: usize = SHARED_BYTES_A_MULTIPROCESSOR - RESERVED_SHARED_BYTES_A_BLOCK;
/// A multiprocessor shares its registers among four quarters, and gives a thread eight at a time.
pub const REGISTERS: usize = 64 << 10;
const QUARTERS: usize = 4;
const REGISTER_GRANULE: usize = 8;
const MAX_REGISTERS_A_THREAD: usize = 255;
/// This many never limits anything.
const FEW_REGISTERS: usize = 32;
const MAX_DYNAMIC_SHARED_ATTRIBUTE: u64 = 8;

/// By `cudaLimit`.
const STACK_LIMIT: u64 = 0;
pub const PRINTF_LIMIT: u64 = 1;
/// Those two, and the heap.
const DEFAULT_LIMITS: [u64; 3] = [1 << 10, 8_650_752, 8 << 20];

/// A kernel goes by its address.
#[derive(Default)]
pub struct Resources {
    dynamic_shared: FxHashMap<u64, usize>,
    needs: FxHashMap<u64, Option<KernelNeeds>>,
    limits: FxHashMap<u64, u64>,
}

fn static_shared_bytes(program: &Program) -> usize {
    program.shared.iter().filter_map(|array| array.bytes).sum()
}

/// How many warps with this many registers a thread fit on a multiprocessor.
fn warps_that_fit(registers: usize) -> usize {
    let each = registers.max(1).next_multiple_of(REGISTER_GRANULE) * WARP_SIZE;
    REGISTERS / QUARTERS / each * QUARTERS
}

impl<P: ProgramMemory> Runtime<'_, P> {
    pub(super) fn limit(&self, which: u64) -> u64 {
        let default = DEFAULT_LIMITS.get(which as usize);
        self.resources.limits.get(&which).or(default).copied().unwrap_or(0)
    }

    pub(super) fn set_limit(&mut self, which: u64, value: u64) -> CallResult {
        if which == STACK_LIMIT && value > MAX_STACK_BYTES as u64 {
            let why = format!("a thread's stack can have {MAX_STACK_BYTES} bytes at most");
            return Err(CudaStatus::INVALID_VALUE.because(why));
        }
        self.resources.limits.insert(which, value);
        self.memo = Default::default();
        Ok(())
    }

    fn program_of(&mut self, kernel: u64) -> CallResult<Arc<Program>> {
        Ok(self.kernel(kernel)?.program()?)
    }

    fn needs(&mut self, address: u64) -> CallResult<Option<KernelNeeds>> {
        let kernel = self.kernel(address)?;
        let ask = || self.symbols.kernel_needs(kernel.module.text(), &kernel.entry().symbol);
        let needs = self.resources.needs.entry(address).or_insert_with(ask).clone();
        self.program.excuse_wait();
        if needs.is_none() {
            self.leave_unchecked(
                "whether a kernel's registers and stack fit, since ptxas would not say",
            );
        }
        Ok(needs)
    }

    fn registers(&mut self, kernel: u64) -> CallResult<usize> {
        Ok(self.needs(kernel)?.map_or(FEW_REGISTERS, |needs| needs.registers))
    }

    fn max_threads(&mut self, kernel: u64) -> CallResult<usize> {
        let bound = self.program_of(kernel)?.entry.max_threads;
        let fit = warps_that_fit(self.registers(kernel)?) * WARP_SIZE;
        Ok(fit.min(bound.map_or(MAX_THREADS, |most| most as usize)))
    }

    /// A block that is too large for any kernel is refused for that, and ptxas keeps to a kernel's
    /// bounds.
    pub(super) fn require_registers(&mut self, kernel: u64, threads: u64) -> CallResult {
        let always_fit = warps_that_fit(MAX_REGISTERS_A_THREAD) * WARP_SIZE;
        let has_bounds = self.program_of(kernel)?.entry.max_threads.is_some();
        if has_bounds || !(always_fit as u64 + 1..=MAX_THREADS as u64).contains(&threads) {
            return Ok(());
        }
        let (registers, most) = (self.registers(kernel)?, self.max_threads(kernel)?);
        if threads > most as u64 {
            let why = format!(
                "a block has room for {most} threads of {registers} registers, not {threads}"
            );
            return Err(CudaStatus::OUT_OF_RESOURCES
                .because(why)
                .of_kind(Kind::LaunchError)
                .with_note(
                    "use smaller blocks, or `__launch_bounds__` to make the kernel use \
                    fewer registers",
                ));
        }
        Ok(())
    }

    fn max_dynamic_shared(&self, kernel: u64, program: &Program) -> usize {
        let default = MAX_SHARED_BYTES.saturating_sub(static_shared_bytes(program));
        self.resources.dynamic_shared.get(&kernel).copied().unwrap_or(default)
    }

    pub(super) fn kernel_limits(&mut self, kernel: u64) -> CallResult<KernelLimits> {
        let program = self.program_of(kernel)?;
        let dynamic = self.resources.dynamic_shared.get(&kernel);
        let shared_bytes =
            dynamic.map_or(MAX_SHARED_BYTES, |bytes| bytes + static_shared_bytes(&program));
        let needs = if program.recursive.is_empty() { None } else { self.needs(kernel)? };
        let recursion_depth = needs.and_then(|needs| {
            let frame = |symbol: &str| Some(needs.frames.iter().find(|(own, _)| own == symbol)?.1);
            let room =
                (self.limit(STACK_LIMIT) as usize).saturating_sub(frame(&program.entry.symbol)?);
            // Of several recursive functions, the least frame accuses least.
            room.checked_div(
                program.recursive.iter().filter_map(|(symbol, _)| frame(symbol)).min()?,
            )
        });
        Ok(KernelLimits { shared_bytes, printed_bytes: self.max_printed_bytes(), recursion_depth })
    }

    /// What CUDA's buffer holds, but no more than it takes to pass the limit on output.
    pub(super) fn max_printed_bytes(&self) -> usize {
        (self.limit(PRINTF_LIMIT) as usize).min(self.options.limits.output_bytes + 1)
    }

    pub(super) fn kernel_attributes(&mut self, out: u64, kernel: u64) -> CallResult {
        let program = self.program_of(kernel)?;
        let facts = [
            static_shared_bytes(&program),
            program.stack_bytes,
            self.max_threads(kernel)?,
            self.max_dynamic_shared(kernel, &program),
            self.registers(kernel)?,
            self.symbols.arch() as usize,
        ];
        self.hand_to_host(out, &to_bytes(&facts.map(|fact| fact as i32)))
    }

    pub(super) fn set_kernel_attribute(
        &mut self,
        kernel: u64,
        which: u64,
        value: usize,
    ) -> CallResult {
        let program = self.program_of(kernel)?;
        if which == MAX_DYNAMIC_SHARED_ATTRIBUTE {
            let most = MAX_SHARED_OPT_IN.saturating_sub(static_shared_bytes(&program));
            if value > most {
                let why =
                    format!("the kernel can have {most} bytes of dynamic shared memory at most");
                return Err(CudaStatus::INVALID_VALUE.because(why));
            }
            self.resources.dynamic_shared.insert(kernel, value);
        }
        Ok(())
    }

    /// How many blocks one multiprocessor holds at once.
    pub(super) fn occupancy(
        &mut self,
        kernel: u64,
        threads: i32,
        shared_bytes: usize,
    ) -> CallResult<usize> {
        let program = self.program_of(kernel)?;
        let Ok(threads @ 1..) = u32::try_from(threads) else {
            return Err(CudaStatus::INVALID_VALUE.because("a block needs at least one thread"));
        };
        if threads as usize > self.max_threads(kernel)?
            || shared_bytes > self.max_dynamic_shared(kernel, &program)
        {
            return Ok(0);
        }
        let shape =
            LaunchShape { grid: [1; 3], block: [threads, 1, 1], shared_bytes, cooperative: false };
        let by_registers = warps_that_fit(self.registers(kernel)?) / shape.warps();
        Ok(by_registers.min(shape.blocks_a_multiprocessor(&program) as usize))
    }
}
