//! The host's own crashes.

use rustix::process::Signal;

use super::Runtime;
use crate::base::finding::{Finding, Kind};
use crate::tools::exec::program::ProgramMemory;

/// A null pointer plus an index lands below this.
const NULL_REACH: u64 = 1 << 20;

impl<P: ProgramMemory> Runtime<'_, P> {
    pub(super) fn signal(&mut self, number: i32, address: u64) {
        let crash = |message: &str| Finding::error(Kind::Crash, message);
        let mut finding = match Signal::from_named_raw(number) {
            Some(Signal::SEGV | Signal::BUS) => self.bad_access(address),
            Some(Signal::FPE) => crash("the host divides an integer by zero"),
            Some(Signal::ABORT) => {
                let mut finding = crash("the host aborts");
                let why = "`abort`, a failed `assert`, an uncaught exception and a damaged heap \
                    all do that";
                finding.notes.push(why.into());
                finding
            }
            Some(Signal::ILL) => crash("the host runs an illegal instruction"),
            _ => return,
        };
        self.place.mark(&mut finding, "the program dies here");
        self.findings.push(finding);
    }

    pub(super) fn bad_access(&self, address: u64) -> Finding {
        let Some((region, _)) = self.resolve(address) else {
            let stack_top = self.request.stack.last().map_or(0, |frame| frame.stack_pointer);
            let message = if address < NULL_REACH {
                "the host follows a null or wild pointer"
            } else if stack_top.wrapping_sub(address) < 1 << 32 || self.is_below_stack(address) {
                "the host's stack overflows: put large arrays on the heap, and check any recursion"
            } else {
                "the host uses memory that it does not have"
            };
            return Finding::error(Kind::Crash, message);
        };
        let allocation = &self.allocations[region];
        let name = &allocation.name;
        let mut finding = if allocation.kind.is_device_only() {
            let message = format!("the host uses `{name}`, which is device memory");
            let mut finding = Finding::error(Kind::OutOfBounds, message);
            finding.notes.push(
                "only kernels can follow that pointer: copy the data with `cudaMemcpy`".into(),
            );
            finding
        } else if let Some(freed_at) = &allocation.freed_at {
            let message = format!("the host uses `{name}` after it is freed");
            let mut finding = Finding::error(Kind::UseAfterFree, message);
            freed_at.relate(&mut finding, allocation.freed_label());
            finding
        } else {
            Finding::error(Kind::OutOfBounds, format!("the host goes outside `{name}`"))
        };
        allocation.place.relate(&mut finding, allocation.origin_label());
        finding
    }

    fn is_below_stack(&self, address: u64) -> bool {
        self.request.stack.iter().any(|frame| frame.stack_pointer.abs_diff(address) < 1 << 12)
    }
}
