//! CUDA's error codes, and how a call fails.

use std::fmt;

use crate::base::finding::{Finding, Kind};
use crate::tools::exec::program::HostPlace;
use crate::tools::exec::{Halt, ProgramEnd};

/// A `cudaError_t`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CudaStatus(pub u32);

impl CudaStatus {
    pub const SUCCESS: CudaStatus = CudaStatus(0);
    pub const INVALID_VALUE: CudaStatus = CudaStatus(1);
    pub const OUT_OF_MEMORY: CudaStatus = CudaStatus(2);
    pub const INVALID_CONFIGURATION: CudaStatus = CudaStatus(9);
    pub const INVALID_PITCH: CudaStatus = CudaStatus(12);
    pub const INVALID_SYMBOL: CudaStatus = CudaStatus(13);
    pub const INVALID_DIRECTION: CudaStatus = CudaStatus(21);
    pub const DEVICES_UNAVAILABLE: CudaStatus = CudaStatus(46);
    pub const INVALID_DEVICE: CudaStatus = CudaStatus(101);
    pub const INVALID_HANDLE: CudaStatus = CudaStatus(400);
    pub const NOT_READY: CudaStatus = CudaStatus(600);
    pub const ILLEGAL_ADDRESS: CudaStatus = CudaStatus(700);
    pub const OUT_OF_RESOURCES: CudaStatus = CudaStatus(701);
    pub const ASSERT: CudaStatus = CudaStatus(710);
    pub const ALREADY_REGISTERED: CudaStatus = CudaStatus(712);
    pub const NOT_REGISTERED: CudaStatus = CudaStatus(713);
    pub const MISALIGNED_ADDRESS: CudaStatus = CudaStatus(716);
    pub const LAUNCH_FAILURE: CudaStatus = CudaStatus(719);
    pub const COOPERATIVE_TOO_LARGE: CudaStatus = CudaStatus(720);
    pub const NOT_PERMITTED: CudaStatus = CudaStatus(800);

    /// What `cudaGetErrorName` and `cudaGetErrorString` return.
    pub fn texts(self) -> [&'static str; 2] {
        match self.0 {
            0 => ["cudaSuccess", "no error"],
            1 => ["cudaErrorInvalidValue", "invalid argument"],
            2 => ["cudaErrorMemoryAllocation", "out of memory"],
            3 => ["cudaErrorInitializationError", "initialization error"],
            4 => ["cudaErrorCudartUnloading", "driver shutting down"],
            9 => ["cudaErrorInvalidConfiguration", "invalid configuration argument"],
            12 => ["cudaErrorInvalidPitchValue", "invalid pitch argument"],
            13 => ["cudaErrorInvalidSymbol", "invalid device symbol"],
            17 => ["cudaErrorInvalidDevicePointer", "invalid device pointer"],
            21 => ["cudaErrorInvalidMemcpyDirection", "invalid copy direction for memcpy"],
            35 => [
                "cudaErrorInsufficientDriver",
                "CUDA driver version is insufficient for CUDA runtime version",
            ],
            46 => {
                ["cudaErrorDevicesUnavailable", "CUDA-capable device(s) is/are busy or unavailable"]
            }
            98 => ["cudaErrorInvalidDeviceFunction", "invalid device function"],
            100 => ["cudaErrorNoDevice", "no CUDA-capable device is detected"],
            101 => ["cudaErrorInvalidDevice", "invalid device ordinal"],
            209 => [
                "cudaErrorNoKernelImageForDevice",
                "no kernel image is available for execution on the device",
            ],
            400 => ["cudaErrorInvalidResourceHandle", "invalid resource handle"],
            600 => ["cudaErrorNotReady", "device not ready"],
            700 => ["cudaErrorIllegalAddress", "an illegal memory access was encountered"],
            701 => ["cudaErrorLaunchOutOfResources", "too many resources requested for launch"],
            702 => ["cudaErrorLaunchTimeout", "the launch timed out and was terminated"],
            710 => ["cudaErrorAssert", "device-side assert triggered"],
            712 => [
                "cudaErrorHostMemoryAlreadyRegistered",
                "part or all of the requested memory range is already mapped",
            ],
            713 => [
                "cudaErrorHostMemoryNotRegistered",
                "pointer does not correspond to a registered memory region",
            ],
            715 => ["cudaErrorIllegalInstruction", "an illegal instruction was encountered"],
            716 => ["cudaErrorMisalignedAddress", "misaligned address"],
            719 => ["cudaErrorLaunchFailure", "unspecified launch failure"],
            720 => ["cudaErrorCooperativeLaunchTooLarge", "too many blocks in cooperative launch"],
            800 => ["cudaErrorNotPermitted", "operation not permitted"],
            801 => ["cudaErrorNotSupported", "operation not supported"],
            999 => ["cudaErrorUnknown", "unknown error"],
            _ => ["unrecognized error code"; 2],
        }
    }

    /// A refusal, whose message will read "`cudaFree` fails: {why}".
    pub fn because(self, why: impl Into<String>) -> Failure {
        Failure::Refused(self, Box::new(Finding::error(Kind::ApiError, why)))
    }
}

impl fmt::Display for CudaStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.texts()[0])
    }
}

pub type CallResult<T = ()> = Result<T, Failure>;

/// Why a call does not succeed.
pub enum Failure {
    /// CUDA would refuse it. Whether that is reported depends on what the program does next.
    Refused(CudaStatus, Box<Finding>),
    /// The same for a launch that the simulator refuses, whose message names the launch already.
    RefusedLaunch(CudaStatus, Box<Finding>),
    /// It needs no finding: a kernel has failed and has its own, or a query says "not yet".
    Silent(CudaStatus),
    Ended(ProgramEnd),
}

impl Failure {
    pub fn with_place(mut self, place: &HostPlace, text: impl Into<String>) -> Failure {
        if let Failure::Refused(_, finding) = &mut self {
            place.relate(finding, text);
        }
        self
    }

    pub fn with_note(mut self, note: impl Into<String>) -> Failure {
        if let Failure::Refused(_, finding) = &mut self {
            finding.notes.push(note.into());
        }
        self
    }

    pub fn of_kind(mut self, kind: Kind) -> Failure {
        if let Failure::Refused(_, finding) = &mut self {
            finding.kind = kind;
        }
        self
    }
}

impl From<ProgramEnd> for Failure {
    fn from(end: ProgramEnd) -> Failure {
        Failure::Ended(end)
    }
}

impl From<Halt> for Failure {
    fn from(halt: Halt) -> Failure {
        Failure::Ended(ProgramEnd::Stopped(halt))
    }
}

/// Only the simulator's own limits arrive this way.
impl From<crate::device::Error> for Failure {
    fn from(error: crate::device::Error) -> Failure {
        match error {
            crate::device::Error::TooLarge(why) => Halt::TooLarge(why).into(),
            other => Halt::Unsupported(other.to_string()).into(),
        }
    }
}
