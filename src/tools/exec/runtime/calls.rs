//! Each call of the runtime by its name, with its arguments as the client sends them.
//!
//! An argument called `out` is the host's address for the call's result.

use super::Runtime;
use super::allocations::MemoryKind;
use super::copies::{CopyDirection, PitchedRows};
use super::launches::CHEVRONS;
use super::queries::require_device;
use super::status::{CallResult, CudaStatus, Failure};
use crate::tools::exec::Halt;

fn unsupported(function: &str) -> Failure {
    Halt::Unsupported(format!("the simulator does not support `{function}`")).into()
}

impl Runtime<'_> {
    /// The calls that need no working device, and then the rest.
    pub(super) fn dispatch(&mut self) -> CallResult {
        match (self.call.name.as_str(), self.call.arguments) {
            ("registerModule", [module, fat_binary, version, ..]) => {
                self.modules.add_module(module, fat_binary, version)
            }
            ("registerKernel", [module, address, name, len, ..]) => {
                let symbol = self.symbol(module, name, len)?;
                self.modules.add_kernel(address, symbol);
            }
            ("registerVariable", [module, address, name, len, ..]) => {
                let symbol = self.symbol(module, name, len)?;
                self.modules.add_variable(address, symbol);
            }
            ("registerManagedVariable", [module, pointer, name, len, ..]) => {
                let symbol = self.symbol(module, name, len)?;
                self.add_managed_variable(pointer, &symbol)?;
            }
            ("pushLaunch", _) => self.push_launch(),
            ("unsupported", [name, len, ..]) => return Err(unsupported(&self.text(name, len)?)),
            ("cudaGetErrorName", [status, out, ..]) => {
                self.hand_to_host(out, CudaStatus(status as u32).texts()[0].as_bytes())?
            }
            ("cudaGetErrorString", [status, out, ..]) => {
                self.hand_to_host(out, CudaStatus(status as u32).texts()[1].as_bytes())?
            }
            ("cudaGetDeviceCount", [out, ..]) => self.give(out, 1)?,
            ("cudaGetDevice", [out, ..]) => self.give(out, 0)?,
            ("cudaSetDevice", [device, ..]) => require_device(device)?,
            ("cudaGetDeviceProperties", [attributes, device, name, memory, ..]) => {
                self.device_properties(device, [attributes, name, memory])?
            }
            ("cudaDeviceGetAttribute", [out, which, device, ..]) => {
                self.device_attribute(out, which, device)?
            }
            ("cudaDeviceCanAccessPeer", [out, device, peer, ..]) => {
                require_device(device).and(require_device(peer))?;
                self.give(out, 0)?;
            }
            ("cudaDriverGetVersion" | "cudaRuntimeGetVersion", [out, ..]) => {
                self.give(out, self.modules.cuda_version)?
            }
            ("cudaDeviceReset" | "cudaThreadExit", _) => self.reset_device()?,
            _ => return self.dispatch_to_device(),
        }
        Ok(())
    }

    fn dispatch_to_device(&mut self) -> CallResult {
        if self.call.name == CHEVRONS {
            self.pop_launch();
        }
        if let Some(status) = self.sticky {
            return Err(Failure::Sticky(status));
        }
        match (self.call.name.as_str(), self.call.arguments) {
            (CHEVRONS | "cudaLaunchKernel", _) => self.launch(false),
            ("cudaLaunchCooperativeKernel", _) => self.launch(true),
            ("cudaFuncGetAttributes", [out, kernel, ..]) => self.kernel_attributes(out, kernel),
            ("cudaFuncSetAttribute", [kernel, which, value, ..]) => {
                self.set_kernel_attribute(kernel, which, value)
            }
            (
                "cudaOccupancyMaxActiveBlocksPerMultiprocessor",
                [out, kernel, threads, shared, ..],
            ) => self
                .occupancy(kernel, threads, shared)
                .and_then(|blocks| self.give(out, blocks as i32)),

            ("cudaMalloc" | "cudaMallocAsync", [out, bytes, ..]) => {
                self.allocate(out, bytes, MemoryKind::Device)
            }
            ("cudaMallocPitch" | "cudaMalloc3D", [out, pitch_out, width, rows, ..]) => {
                self.allocate_pitched([out, pitch_out], width, rows)
            }
            ("cudaMallocManaged", [out, bytes, flags, ..]) => {
                self.allocate_managed(out, bytes, flags)
            }
            ("cudaMallocHost" | "cudaHostAlloc", [out, bytes, ..]) => {
                self.allocate(out, bytes, MemoryKind::Pinned)
            }
            ("cudaHostRegister", [address, bytes, ..]) => self.register(address, bytes),
            ("cudaHostUnregister", [address, ..]) => self.unregister(address),
            ("cudaHostGetDevicePointer", [out, address, ..]) => self.device_pointer(out, address),
            ("cudaFree", [address, ..]) => {
                self.free(address, &[MemoryKind::Device, MemoryKind::Managed])
            }
            ("cudaFreeHost", [address, ..]) => self.free(address, &[MemoryKind::Pinned]),
            ("cudaFreeAsync", [address, stream, ..]) => self.free_in_stream(address, stream),
            ("cudaMemGetInfo", [available, total, ..]) => self.memory_info(available, total),
            ("cudaPointerGetAttributes", [address, kind, device, on_device, on_host, ..]) => {
                self.pointer_attributes(address, [kind, device, on_device, on_host])
            }
            ("cudaMemPrefetchAsync" | "cudaMemAdvise", [address, bytes, ..]) => {
                self.require_managed(address, bytes)
            }
            ("cudaGetSymbolAddress", [out, symbol, ..]) => {
                let region = self.variable(symbol)?;
                self.give(out, self.allocations[region].address)
            }
            ("cudaGetSymbolSize", [out, symbol, ..]) => {
                let region = self.variable(symbol)?;
                self.give(out, self.allocations[region].bytes as u64)
            }

            ("cudaDeviceSynchronize" | "cudaThreadSynchronize", _) => self.wait_for_device(),
            (
                "cudaStreamCreate" | "cudaStreamCreateWithFlags" | "cudaStreamCreateWithPriority",
                [out, flags, ..],
            ) => self.create_stream(out, flags),
            ("cudaStreamDestroy", [stream, ..]) => self.streams.destroy(stream, self.call.thread),
            // Work is always done by the time that the host asks.
            (
                "cudaStreamSynchronize"
                | "cudaStreamQuery"
                | "cudaLaunchHostFunc"
                | "cudaStreamAddCallback",
                [stream, ..],
            ) => self.stream(stream).and_then(|stream| self.wait_for_stream(stream)),
            ("cudaStreamWaitEvent", [stream, event, ..]) => self.make_stream_wait(stream, event),
            ("cudaStreamGetFlags", [stream, out, ..]) => {
                let stream = self.stream(stream)?;
                self.give(out, u32::from(self.streams.is_non_blocking(stream)))
            }
            ("cudaDeviceGetStreamPriorityRange", [least, greatest, ..]) => {
                self.priority_range(least, greatest)
            }
            ("cudaEventCreate" | "cudaEventCreateWithFlags", [out, flags, ..]) => {
                self.create_event(out, flags)
            }
            ("cudaEventDestroy", [event, ..]) => {
                self.streams.event(event).map(|event| event.is_destroyed = true)
            }
            ("cudaEventRecord" | "cudaEventRecordWithFlags", [event, stream, ..]) => {
                self.record_event(event, stream)
            }
            ("cudaEventSynchronize" | "cudaEventQuery", [event, ..]) => self.wait_for_event(event),
            ("cudaEventElapsedTime", [out, start, end, ..]) => self.elapsed_time(out, [start, end]),

            ("cudaDeviceGetLimit", [out, which, ..]) => {
                self.give(out, self.limits.get(&which).copied().unwrap_or(0))
            }
            ("cudaDeviceSetLimit", [which, value, ..]) => {
                self.limits.insert(which, value);
                Ok(())
            }
            _ => self.dispatch_copy_or_set(),
        }
    }

    fn dispatch_copy_or_set(&mut self) -> CallResult {
        let is_async = self.call.name.ends_with("Async");
        let if_async = |stream: u64| is_async.then_some(stream);
        let flat = PitchedRows::flat;
        match (self.call.name.as_str(), self.call.arguments) {
            ("cudaMemcpy" | "cudaMemcpyAsync", [to, from, bytes, kind, stream, ..]) => {
                self.copy(flat(to, bytes), flat(from, bytes), kind, if_async(stream))
            }
            (
                "cudaMemcpy2D" | "cudaMemcpy2DAsync" | "cudaMemcpy3D" | "cudaMemcpy3DAsync",
                [to, to_pitch, from, from_pitch, width, count, kind, stream, ..],
            ) => {
                let rows = |address, pitch| PitchedRows { address, pitch, width, count };
                self.copy(rows(to, to_pitch), rows(from, from_pitch), kind, if_async(stream))
            }
            (
                "cudaMemcpyToSymbol" | "cudaMemcpyToSymbolAsync",
                [symbol, from, bytes, offset, kind, stream, ..],
            ) => {
                let to = self.symbol_side(symbol, offset, kind, CopyDirection::HostToDevice)?;
                self.copy(flat(to, bytes), flat(from, bytes), kind, if_async(stream))
            }
            (
                "cudaMemcpyFromSymbol" | "cudaMemcpyFromSymbolAsync",
                [to, symbol, bytes, offset, kind, stream, ..],
            ) => {
                let from = self.symbol_side(symbol, offset, kind, CopyDirection::DeviceToHost)?;
                self.copy(flat(to, bytes), flat(from, bytes), kind, if_async(stream))
            }
            ("cudaMemset" | "cudaMemsetAsync", [address, value, bytes, stream, ..]) => {
                self.set(flat(address, bytes), value as u8, if_async(stream))
            }
            (
                "cudaMemset2D" | "cudaMemset2DAsync" | "cudaMemset3D",
                [address, pitch, value, width, count, stream, ..],
            ) => self.set(
                PitchedRows { address, pitch, width, count },
                value as u8,
                if_async(stream),
            ),
            (other, _) => Err(unsupported(other)),
        }
    }
}
