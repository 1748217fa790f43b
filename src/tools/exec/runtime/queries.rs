//! What the device says of itself and of a kernel.
//!
//! Its limits are an H200's, which has an H100's processors. Its name, its memory and its compute capability are the simulator's:
//! the last is whatever the program was compiled for, so that host and device code agree.

use super::Runtime;
use super::allocations::MemoryKind;
use super::status::{CallResult, CudaStatus, Failure};
use crate::base::value::to_bytes;
use crate::device::MAX_MEMORY_BYTES;
use crate::engine::ptx::program::Program;
use crate::engine::sim::{
    BLOCKS_A_MULTIPROCESSOR, LaunchShape, MAX_SHARED_BYTES, MULTIPROCESSORS,
    RESERVED_SHARED_BYTES_A_BLOCK, SHARED_BYTES_A_MULTIPROCESSOR, WARP_SIZE,
    WARPS_A_MULTIPROCESSOR,
};

const NAME: &[u8] = b"Simulated GPU (lab exec)\0";
const MAX_THREADS: usize = 1024;
const MAX_SHARED_OPT_IN: usize = SHARED_BYTES_A_MULTIPROCESSOR - RESERVED_SHARED_BYTES_A_BLOCK;
/// PTX does not say how many a kernel needs. This many never limits occupancy.
const REGISTERS_A_THREAD: usize = 32;
/// `cudaDevAttrMax`
const ATTRIBUTES: u64 = 148;
const MAX_DYNAMIC_SHARED_ATTRIBUTE: u64 = 8;
/// The stack, `printf`'s buffer and the heap, by `cudaLimit`.
pub const DEFAULT_LIMITS: [u64; 3] = [1 << 10, 8_650_752, 8 << 20];

/// By `cudaDeviceAttr`. What the simulator lacks, such as textures, is 0.
fn attribute(which: u64, arch: u32) -> i32 {
    let value = match which {
        1..=3 => MAX_THREADS,
        4 => 64,                     // a block's depth
        5 | 11 => i32::MAX as usize, // a grid's width; a pitch
        6 | 7 => 65535,              // a grid's height and depth
        8 => MAX_SHARED_BYTES,
        9 => 64 << 10, // constant memory
        10 => WARP_SIZE,
        12 | 82 => 64 << 10, // registers
        13 => 1_980_000,     // the clock, in kHz
        14 => 512,           // a texture's alignment
        16 => MULTIPROCESSORS as usize,
        36 => 3_201_000, // the memory's clock
        37 => 6016,      // the memory's bus
        38 => 60 << 20,  // the L2 cache
        39 => WARPS_A_MULTIPROCESSOR * WARP_SIZE,
        40 => 3, // copy engines
        75 => arch as usize / 10,
        76 => arch as usize % 10,
        81 => SHARED_BYTES_A_MULTIPROCESSOR,
        97 => MAX_SHARED_OPT_IN,
        106 => BLOCKS_A_MULTIPROCESSOR,
        111 => RESERVED_SHARED_BYTES_A_BLOCK,
        // Overlap, mapped memory, concurrent kernels, unified addresses, priorities, managed memory
        // and concurrent access to it, registered memory, cooperative launches and memory pools.
        15 | 19 | 31 | 41 | 78 | 83 | 89 | 91 | 95 | 99 | 115 => 1,
        _ => 0,
    };
    value as i32
}

pub fn require_device(device: u64) -> CallResult {
    match device as i32 {
        0 => Ok(()),
        other => Err(CudaStatus::INVALID_DEVICE
            .because(format!("there is no device {other}"))
            .with_note("the simulator is one device, numbered 0")),
    }
}

fn static_shared_bytes(program: &Program) -> usize {
    program.shared.iter().filter_map(|array| array.bytes).sum()
}

fn max_threads(program: &Program) -> usize {
    program.entry.max_threads.map_or(MAX_THREADS, |most| most as usize)
}

impl Runtime<'_> {
    pub(super) fn device_attribute(&mut self, out: u64, which: u64, device: u64) -> CallResult {
        require_device(device)?;
        if !(1..ATTRIBUTES).contains(&which) {
            return Err(CudaStatus::INVALID_VALUE.because(format!("{which} is no attribute")));
        }
        self.give(out, attribute(which, self.objects.arch()))
    }

    pub(super) fn device_properties(
        &mut self,
        device: u64,
        [all, name, memory]: [u64; 3],
    ) -> CallResult {
        require_device(device)?;
        let attributes: Vec<_> =
            (0..ATTRIBUTES).map(|which| attribute(which, self.objects.arch())).collect();
        self.hand_to_host(all, &to_bytes(&attributes))?;
        self.hand_to_host(name, NAME)?;
        self.give(memory, MAX_MEMORY_BYTES as u64)
    }

    pub(super) fn reset_device(&mut self) -> CallResult {
        match self.wait_for_device() {
            Ok(()) | Err(Failure::Sticky(_)) => {}
            Err(other) => return Err(other),
        }
        // After a kernel has failed, only a new process can use the device.
        self.sticky = self.sticky.map(|_| CudaStatus::DEVICES_UNAVAILABLE);
        let is_variable = |kind| matches!(kind, MemoryKind::Variable | MemoryKind::ManagedVariable);
        let live = self.allocations.live().filter(|(_, allocation)| !is_variable(allocation.kind));
        let regions: Vec<_> = live.map(|(region, _)| region).collect();
        regions.into_iter().try_for_each(|region| self.release(region))?;
        self.reset_variables();
        Ok(())
    }

    fn program_of(&mut self, kernel: u64) -> CallResult<std::sync::Arc<Program>> {
        Ok(self.kernel(kernel)?.program()?)
    }

    fn max_dynamic_shared(&self, kernel: u64, program: &Program) -> usize {
        let default = MAX_SHARED_BYTES.saturating_sub(static_shared_bytes(program));
        self.dynamic_shared_limits.get(&kernel).copied().unwrap_or(default)
    }

    /// The most shared memory of both kinds that a launch of the kernel may ask for.
    pub(super) fn max_shared(&mut self, kernel: u64) -> CallResult<usize> {
        let program = self.program_of(kernel)?;
        let allowed = self.dynamic_shared_limits.get(&kernel);
        Ok(allowed.map_or(MAX_SHARED_BYTES, |bytes| bytes + static_shared_bytes(&program)))
    }

    pub(super) fn kernel_attributes(&mut self, out: u64, kernel: u64) -> CallResult {
        let program = self.program_of(kernel)?;
        let facts = [
            static_shared_bytes(&program),
            program.stack_bytes,
            max_threads(&program),
            self.max_dynamic_shared(kernel, &program),
            REGISTERS_A_THREAD,
            self.objects.arch() as usize,
        ];
        self.hand_to_host(out, &to_bytes(&facts.map(|fact| fact as i32)))
    }

    pub(super) fn set_kernel_attribute(
        &mut self,
        kernel: u64,
        which: u64,
        value: u64,
    ) -> CallResult {
        let program = self.program_of(kernel)?;
        if which == MAX_DYNAMIC_SHARED_ATTRIBUTE {
            let most = MAX_SHARED_OPT_IN.saturating_sub(static_shared_bytes(&program));
            if value > most as u64 {
                let why =
                    format!("the kernel can have {most} bytes of dynamic shared memory at most");
                return Err(CudaStatus::INVALID_VALUE.because(why));
            }
            self.dynamic_shared_limits.insert(kernel, value as usize);
        }
        Ok(())
    }

    /// How many blocks one multiprocessor holds at once.
    pub(super) fn occupancy(
        &mut self,
        kernel: u64,
        threads: u64,
        shared: u64,
    ) -> CallResult<usize> {
        let program = self.program_of(kernel)?;
        if threads as i64 <= 0 {
            return Err(CudaStatus::INVALID_VALUE.because("a block needs at least one thread"));
        }
        let [threads, shared] = [threads, shared].map(|count| count as usize);
        if threads > max_threads(&program) || shared > self.max_dynamic_shared(kernel, &program) {
            return Ok(0);
        }
        let shape = LaunchShape {
            grid: [1; 3],
            block: [threads as u32, 1, 1],
            shared_bytes: shared,
            cooperative: false,
        };
        Ok(shape.blocks_a_multiprocessor(&program) as usize)
    }
}
