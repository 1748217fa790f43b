//! The calls that failed, and whether the program noticed.
//!
//! A program notices a failure if it uses the call's status, or later uses what `cudaGetLastError`
//! returns. A failure that it never notices is an error. One that it notices is its own business,
//! and gets a note, unless the program then fails: that is likely the reason. A refused launch leaves
//! its work undone whether or not it is noticed, so it is an error unless the program tries it again.

use rustc_hash::FxHashMap;

use super::Runtime;
use super::status::CudaStatus;
use crate::base::finding::{Finding, Kind, Severity};
use crate::tools::exec::program::{HostPlace, ProgramMemory};

#[derive(Default)]
pub struct Errors {
    /// One for each place and status.
    refusals: Vec<RefusedCall>,
    threads: FxHashMap<u64, LastError>,
    latest: Option<usize>,
}

struct RefusedCall {
    place: HostPlace,
    status: CudaStatus,
    finding: Finding,
    /// Whether it failed some time that the program has not noticed.
    is_ignored: bool,
    /// How many of its failures were launches that the program then made in another shape.
    retries: u64,
}

#[derive(Clone, Default)]
struct LastError {
    status: CudaStatus,
    /// The refusals since the thread's last error was cleared.
    refusals: Vec<usize>,
}

impl RefusedCall {
    fn leaves_work_undone(&self) -> bool {
        let is_lost_launch =
            self.finding.kind == Kind::LaunchError && self.retries < self.finding.count;
        is_lost_launch || self.is_ignored && self.status != CudaStatus::INVALID_DEVICE
    }
}

impl<P: ProgramMemory> Runtime<'_, P> {
    /// `cudaGetLastError`, which clears it, and `cudaPeekAtLastError`.
    pub(super) fn last_error(&mut self, clears: bool) -> CudaStatus {
        let thread = self.request.thread;
        let Some(last) = self.errors.threads.get(&thread).cloned() else {
            return CudaStatus::SUCCESS;
        };
        if !last.refusals.is_empty() && !self.discards_status() {
            last.refusals.iter().for_each(|&index| self.errors.refusals[index].is_ignored = false);
        }
        if clears {
            self.errors.threads.remove(&thread);
        }
        last.status
    }

    /// CUB passes a status on through several layers, and each says so. It leaves no last error.
    pub(super) fn note_cub_failure(&mut self, status: CudaStatus) {
        let is_known = self.errors.latest.is_some_and(|index| {
            let latest = &self.errors.refusals[index];
            latest.status == status && latest.place.span == self.place.span
        });
        if is_known || self.sticky.is_some() {
            return;
        }
        let mut finding = Finding::error(Kind::ApiError, "a call of CUB fails, and does no work");
        self.place.mark(&mut finding, format!("CUB refuses this with `{status}`"));
        if status == CudaStatus::INVALID_VALUE {
            let advice = "its temporary storage may be too small: each call needs its own size, \
                which it gives when the storage is null";
            finding.notes.push(advice.into());
        }
        let is_ignored = self.discards_status();
        self.errors.refuse(&self.place, status, finding, is_ignored);
    }
}

impl Errors {
    pub fn set_last(&mut self, thread: u64, status: CudaStatus) {
        // CUDA does not keep this one, which only says "not yet".
        if status != CudaStatus::NOT_READY {
            self.threads.entry(thread).or_default().status = status;
        }
    }

    /// Returns the refusal's number.
    pub fn refuse(
        &mut self,
        place: &HostPlace,
        status: CudaStatus,
        finding: Finding,
        is_ignored: bool,
    ) -> usize {
        // A program for several GPUs may be right, and is told once that this is not its machine.
        let is_same = |known: &RefusedCall| {
            known.status == status
                && (known.place.span == place.span || status == CudaStatus::INVALID_DEVICE)
        };
        let index = self.refusals.iter().position(is_same).unwrap_or(self.refusals.len());
        match self.refusals.get_mut(index) {
            Some(known) => {
                known.finding.count += 1;
                known.is_ignored |= is_ignored;
            }
            None => {
                self.refusals.push(RefusedCall {
                    place: place.clone(),
                    status,
                    finding,
                    is_ignored,
                    retries: 0,
                });
            }
        }
        self.latest = Some(index);
        index
    }

    pub fn leave_as_last(&mut self, thread: u64, refusal: usize) {
        let status = self.refusals[refusal].status;
        self.set_last(thread, status);
        let last = self.threads.entry(thread).or_default();
        if status != CudaStatus::NOT_READY && !last.refusals.contains(&refusal) {
            last.refusals.push(refusal);
        }
    }

    pub fn note_retry(&mut self, refusal: usize) {
        self.refusals[refusal].retries += 1;
    }

    /// Whether work was left undone that the program takes for done.
    pub fn any_ignored(&self) -> bool {
        self.refusals.iter().any(RefusedCall::leaves_work_undone)
    }

    pub fn findings(self, program_failed: bool) -> impl Iterator<Item = Finding> {
        self.refusals.into_iter().enumerate().map(move |(index, refusal)| {
            let is_undone = refusal.leaves_work_undone();
            let RefusedCall { mut finding, is_ignored, status, .. } = refusal;
            let note = if is_ignored && finding.kind == Kind::LaunchError {
                "the program never asks for this status: call `cudaGetLastError` after a launch"
            } else if is_ignored && status == CudaStatus::INVALID_DEVICE {
                finding.severity = Severity::Warning;
                "the program never looks at this status, and goes on with device 0"
            } else if is_ignored {
                "the program never looks at this status, and goes on as if the call had worked"
            } else if program_failed && self.latest == Some(index) {
                "the program sees this status, and then fails"
            } else if is_undone {
                "the program sees this status, but the kernel never runs"
            } else {
                finding.severity = Severity::Note;
                "the program sees this status, and goes on"
            };
            finding.notes.push(note.into());
            if finding.count > 1 {
                finding.notes.push(format!("it fails {} times", finding.count));
            }
            finding
        })
    }
}
