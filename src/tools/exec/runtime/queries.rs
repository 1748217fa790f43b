//! What the device says of itself.
//!
//! Its limits are an H200's, which has an H100's processors. Its name, its memory and its compute
//! capability are the simulator's: the last is whatever the program was compiled for, so that host
//! and device code agree.

use super::Runtime;
use super::allocations::MemoryKind;
use super::resources::{MAX_SHARED_OPT_IN, MAX_THREADS, REGISTERS};
use super::status::{CallResult, CudaStatus, Failure};
use crate::base::value::to_bytes;
use crate::engine::sim::{
    BLOCKS_A_MULTIPROCESSOR, MAX_SHARED_BYTES, MULTIPROCESSORS, RESERVED_SHARED_BYTES_A_BLOCK,
    SHARED_BYTES_A_MULTIPROCESSOR, WARP_SIZE, WARPS_A_MULTIPROCESSOR,
};
use crate::tools::exec::program::ProgramMemory;

const NAME: &[u8] = b"Simulated GPU (lab exec)\0";
/// `cudaDevAttrMax`
const ATTRIBUTES: u64 = 148;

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
        12 | 82 => REGISTERS,
        13 => 1_980_000, // the clock, in kHz
        14 => 512,       // a texture's alignment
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

pub fn require_device(device: i32) -> CallResult {
    match device {
        0 => Ok(()),
        other => Err(CudaStatus::INVALID_DEVICE
            .because(format!("there is no device {other}"))
            .with_note("the simulator is one device, numbered 0")),
    }
}

impl<P: ProgramMemory> Runtime<'_, P> {
    pub(super) fn device_attribute(&mut self, out: u64, which: u64, device: i32) -> CallResult {
        require_device(device)?;
        if !(1..ATTRIBUTES).contains(&which) {
            return Err(CudaStatus::INVALID_VALUE.because(format!("{which} is no attribute")));
        }
        self.give(out, attribute(which, self.symbols.arch()))
    }

    pub(super) fn device_properties(
        &mut self,
        device: i32,
        [all, name, memory]: [u64; 3],
    ) -> CallResult {
        require_device(device)?;
        let attributes: Vec<_> =
            (0..ATTRIBUTES).map(|which| attribute(which, self.symbols.arch())).collect();
        self.hand_to_host(all, &to_bytes(&attributes))?;
        self.hand_to_host(name, NAME)?;
        self.give(memory, self.options.limits.device_bytes as u64)
    }

    pub(super) fn reset_device(&mut self) -> CallResult {
        match self.wait_for_device() {
            Ok(()) | Err(Failure::Silent(_)) => {}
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
}
