//! Which part of the runtime serves each call.

use super::Runtime;
use super::allocations::MemoryKind;
use super::copies::{CopyDirection, PitchedRows};
use super::queries::require_device;
use super::status::{CallResult, CudaStatus, Failure};
use crate::tools::exec::Halt;
use crate::tools::exec::call::Call;
use crate::tools::exec::program::ProgramMemory;

fn unsupported(function: &str) -> Failure {
    Halt::Unsupported(format!("the simulator does not support `{function}`")).into()
}

impl<P: ProgramMemory> Runtime<'_, P> {
    /// What a call returns to the program, if it does not fail.
    pub(super) fn dispatch(&mut self, call: Call) -> CallResult<u64> {
        match call {
            Call::GetLastError => return Ok(self.last_error(true).0.into()),
            Call::PeekAtLastError => return Ok(self.last_error(false).0.into()),
            Call::MeetHazard { address, is_store, synchronises } => {
                return self.meet_hazard(address, is_store, synchronises).map(u64::from);
            }
            Call::ListHazards { address, bytes } => self.list_hazards(address, bytes)?,
            Call::LoadJunk { site, address, bytes } => self.load_junk(site, address, bytes),
            Call::HandleJunk { site, fate, copied_to } => self.handle_junk(site, fate, copied_to),
            Call::ReadNonFinite { address } => self.read_non_finite(address),
            Call::Signal { number, address } => self.signal(number, address),
            Call::Exit => self.collect_reads(0..u64::MAX)?,
            Call::CubFails { status } => self.note_cub_failure(CudaStatus(status)),
            Call::StartHostFunction => self.start_host_function()?,
            Call::SignalFromHostFunction => self.signal_from_host_function()?,
            Call::TouchFromHostFunction { address, bytes, is_store } => {
                self.touch_from_host_function(address, bytes, is_store)
            }
            Call::EndHostFunction => self.end_host_function()?,
            _ => self.dispatch_without_device(call)?,
        }
        Ok(0)
    }

    /// The calls that work even after a kernel has failed.
    fn dispatch_without_device(&mut self, call: Call) -> CallResult {
        match call {
            Call::RegisterModule { module, image, cuda_version } => {
                self.modules.add_module(module, image, cuda_version)
            }
            Call::RegisterKernel { module, kernel, symbol } => {
                let symbol = self.symbol(module, symbol)?;
                self.modules.add_kernel(kernel, symbol);
            }
            Call::RegisterVariable { module, variable, symbol } => {
                let symbol = self.symbol(module, symbol)?;
                self.modules.add_variable(variable, symbol);
            }
            Call::RegisterManagedVariable { module, out, symbol } => {
                let symbol = self.symbol(module, symbol)?;
                self.add_managed_variable(out, &symbol)?;
            }
            Call::Configure => self.push_launch(),
            Call::Unsupported { function } => return Err(unsupported(&self.text(function)?)),
            Call::GetErrorName { status, out } => {
                self.hand_to_host(out, CudaStatus(status).texts()[0].as_bytes())?
            }
            Call::GetErrorString { status, out } => {
                self.hand_to_host(out, CudaStatus(status).texts()[1].as_bytes())?
            }
            Call::GetDeviceCount { out } => self.give(out, 1)?,
            Call::GetDevice { out } => self.give(out, 0)?,
            Call::SetDevice { device } => require_device(device)?,
            Call::GetProperties { attributes, device, name, memory } => {
                self.device_properties(device, [attributes, name, memory])?
            }
            Call::GetAttribute { out, which, device } => {
                self.device_attribute(out, which, device)?
            }
            Call::CanAccessPeer { out, device, peer } => {
                require_device(device).and(require_device(peer))?;
                self.give(out, 0)?;
            }
            Call::GetVersion { out } => self.give(out, self.modules.cuda_version)?,
            Call::Reset => self.reset_device()?,
            _ => return self.dispatch_to_device(call),
        }
        Ok(())
    }

    fn dispatch_to_device(&mut self, call: Call) -> CallResult {
        if let Call::LaunchConfigured { .. } = call {
            self.pop_launch();
        }
        if let Some(status) = self.sticky {
            return Err(Failure::Silent(status));
        }
        self.require_no_host_function()?;
        match call {
            Call::LaunchConfigured { launch } | Call::Launch { launch } => {
                self.launch(launch, false)
            }
            Call::LaunchCooperative { launch } => self.launch(launch, true),
            Call::GetKernelAttributes { out, kernel } => self.kernel_attributes(out, kernel),
            Call::SetKernelAttribute { kernel, which, value } => {
                self.set_kernel_attribute(kernel, which, value)
            }
            Call::Occupancy { out, kernel, threads, shared_bytes } => {
                let blocks = self.occupancy(kernel, threads, shared_bytes)?;
                self.give(out, blocks as i32)
            }
            Call::GetLimit { out, which } => self.give(out, self.limit(which)),
            Call::SetLimit { which, value } => self.set_limit(which, value),

            Call::SynchronizeDevice => self.wait_for_device(),
            Call::CreateStream { out, flags } => self.create_stream(out, flags),
            Call::DestroyStream { stream } => self.streams.destroy(stream, self.request.thread),
            Call::SynchronizeStream { stream } => {
                self.stream(stream).and_then(|stream| self.wait_for_stream(stream))
            }
            Call::QueryStream { stream } => self.query_stream(stream),
            Call::WaitForEvent { stream, event } => self.make_stream_wait(stream, event),
            Call::GetStreamFlags { stream, out } => {
                let stream = self.stream(stream)?;
                self.give(out, u32::from(self.streams.is_non_blocking(stream)))
            }
            Call::GetPriorityRange { least, greatest } => self.priority_range(least, greatest),
            Call::CreateEvent { out, flags } => self.create_event(out, flags),
            Call::DestroyEvent { event } => {
                self.streams.event(event).map(|event| event.is_destroyed = true)
            }
            Call::RecordEvent { event, stream } => self.record_event(event, stream),
            Call::SynchronizeEvent { event } => self.wait_for_event(event),
            Call::QueryEvent { event } => self.query_event(event),
            Call::ElapsedTime { out, start, stop } => self.elapsed_time(out, [start, stop]),
            Call::AddHostFunction { stream } => self.add_host_function(stream),
            _ => self.dispatch_to_memory(call),
        }
    }

    fn dispatch_to_memory(&mut self, call: Call) -> CallResult {
        let flat = PitchedRows::flat;
        match call {
            Call::Malloc { out, bytes } => self.allocate(out, bytes, MemoryKind::Device).map(drop),
            Call::MallocAsync { out, bytes, stream } => self.allocate_in_stream(out, bytes, stream),
            Call::MallocPitch { out, pitch_out, width, rows } => {
                self.allocate_pitched([out, pitch_out], width, rows)
            }
            Call::MallocManaged { out, bytes, flags } => self.allocate_managed(out, bytes, flags),
            Call::MallocHost { out, bytes } => {
                self.allocate(out, bytes, MemoryKind::Pinned).map(drop)
            }
            Call::HostRegister { address, bytes } => self.register(address, bytes),
            Call::HostUnregister { address } => self.unregister(address),
            Call::GetDevicePointer { out, address } => self.device_pointer(out, address),
            Call::Free { address } => {
                self.free(address, &[MemoryKind::Device, MemoryKind::Managed])
            }
            Call::FreeHost { address } => self.free(address, &[MemoryKind::Pinned]),
            Call::FreeAsync { address, stream } => self.free_in_stream(address, stream),
            Call::GetMemoryInfo { available, total } => self.memory_info(available, total),
            Call::GetPointerAttributes { address, kind, device, on_device, on_host } => {
                self.pointer_attributes(address, [kind, device, on_device, on_host])
            }
            Call::Advise { address, bytes } => self.require_managed(address, bytes),
            Call::GetSymbolAddress { out, symbol } => {
                let region = self.variable(symbol)?;
                self.give(out, self.allocations[region].address)
            }
            Call::GetSymbolSize { out, symbol } => {
                let region = self.variable(symbol)?;
                self.give(out, self.allocations[region].bytes as u64)
            }

            Call::Copy { to, from, bytes, kind, stream } => {
                self.copy(flat(to, bytes), flat(from, bytes), kind, stream)
            }
            Call::CopyRows { to, to_pitch, from, from_pitch, width, count, kind, stream } => {
                let rows = |address, pitch| PitchedRows { address, pitch, width, count };
                self.copy(rows(to, to_pitch), rows(from, from_pitch), kind, stream)
            }
            Call::CopyToSymbol { symbol, from, bytes, offset, kind, stream } => {
                let to = self.symbol_side(symbol, offset, kind, CopyDirection::HostToDevice)?;
                self.copy(flat(to, bytes), flat(from, bytes), kind, stream)
            }
            Call::CopyFromSymbol { to, symbol, bytes, offset, kind, stream } => {
                let from = self.symbol_side(symbol, offset, kind, CopyDirection::DeviceToHost)?;
                self.copy(flat(to, bytes), flat(from, bytes), kind, stream)
            }
            Call::Set { address, value, bytes, stream } => {
                self.set(flat(address, bytes), value as u8, stream)
            }
            Call::SetRows { address, pitch, value, width, count, stream } => {
                self.set(PitchedRows { address, pitch, width, count }, value as u8, stream)
            }
            _ => Err(unsupported(&self.request.function)),
        }
    }
}
