//! Everything that a program can ask of the runtime, with its arguments in the order that they are
//! sent.
//!
//! An argument called `out` is the host's address for the call's result. A copy or a memset with no
//! `stream` is the plain one, and not its asynchronous twin.

use super::program::StackFrame;

#[derive(Default)]
pub struct Request {
    /// The function that the program called, for messages.
    pub function: String,
    pub call: Call,
    pub thread: u64,
    /// Innermost first.
    pub stack: Vec<StackFrame>,
}

#[derive(Clone, Copy, Debug)]
pub struct LaunchCall {
    pub kernel: u64,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// The address of a pointer to each argument.
    pub arguments: u64,
    pub shared_bytes: usize,
    pub stream: u64,
}

/// Text in the program's memory.
#[derive(Clone, Copy, Debug)]
pub struct TextArgument {
    pub address: u64,
    pub bytes: usize,
}

/// What became of junk that the host loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
pub enum JunkFate {
    Used,
    Copied,
    /// To a file.
    Saved,
    /// It went into a local variable, where no hook can follow it.
    Lost,
}

/// It is made of the next few words of a call. Missing words are zeros.
trait FromWords {
    fn take(words: &mut dyn Iterator<Item = u64>) -> Self;
}

macro_rules! from_words {
    ($($ty:ty: |$words:ident| $value:expr;)*) => {$(
        impl FromWords for $ty {
            fn take($words: &mut dyn Iterator<Item = u64>) -> $ty {
                $value
            }
        }
    )*};
}

from_words! {
    Option<u64>: |words| words.next();
    u64: |words| words.next().unwrap_or(0);
    usize: |words| u64::take(words) as usize;
    u32: |words| u64::take(words) as u32;
    i32: |words| u64::take(words) as i32;
    bool: |words| u64::take(words) != 0;
    JunkFate: |words| JunkFate::from_repr(usize::take(words)).unwrap_or(JunkFate::Used);
    TextArgument: |words| TextArgument { address: u64::take(words), bytes: usize::take(words) };
    LaunchCall: |words| LaunchCall {
        kernel: u64::take(words),
        grid: [(); 3].map(|()| u32::take(words)),
        block: [(); 3].map(|()| u32::take(words)),
        arguments: u64::take(words),
        shared_bytes: usize::take(words),
        stream: u64::take(words),
    };
}

/// Each variant with its arguments, and the names under which it is sent.
macro_rules! calls {
    ($($(#[$doc:meta])* $variant:ident $({ $($field:ident: $ty:ty),* })? = $($name:literal)|+;)*) => {
        #[derive(Clone, Copy, Debug, Default)]
        pub enum Call {
            #[default]
            Unknown,
            $($(#[$doc])* $variant $({ $($field: $ty),* })?,)*
        }

        impl Call {
            pub fn decode(name: &str, mut words: impl Iterator<Item = u64>) -> Call {
                match name {
                    $($($name)|+ => Call::$variant $({ $($field: FromWords::take(&mut words)),* })?,)*
                    _ => Call::Unknown,
                }
            }
        }
    };
}

calls! {
    RegisterModule { module: u64, image: u64, cuda_version: u32 } = "registerModule";
    RegisterKernel { module: u64, kernel: u64, symbol: TextArgument } = "registerKernel";
    RegisterVariable { module: u64, variable: u64, symbol: TextArgument } = "registerVariable";
    RegisterManagedVariable { module: u64, out: u64, symbol: TextArgument }
        = "registerManagedVariable";
    /// A function that the runtime lacks.
    Unsupported { function: TextArgument } = "unsupported";
    Signal { number: i32, address: u64 } = "signal";
    Exit = "exit";

    ListHazards { address: u64, bytes: usize } = "listHazards";
    /// It returns whether the access has been reported.
    MeetHazard { address: u64, is_store: bool, synchronises: bool } = "hostMeetsHazard";
    /// A `site` is a place in the host's code. Each is heard of once, and once for each fate.
    LoadJunk { site: u64, address: u64, bytes: usize } = "hostLoadsJunk";
    HandleJunk { site: u64, fate: JunkFate, copied_to: u64 } = "hostHandlesJunk";
    ReadNonFinite { address: u64 } = "hostReadsNonFinite";

    GetLastError = "cudaGetLastError";
    PeekAtLastError = "cudaPeekAtLastError";
    GetErrorName { status: u32, out: u64 } = "cudaGetErrorName";
    GetErrorString { status: u32, out: u64 } = "cudaGetErrorString";
    CubFails { status: u32 } = "cubFails";

    GetDeviceCount { out: u64 } = "cudaGetDeviceCount";
    GetDevice { out: u64 } = "cudaGetDevice";
    SetDevice { device: i32 } = "cudaSetDevice";
    GetProperties { attributes: u64, device: i32, name: u64, memory: u64 }
        = "cudaGetDeviceProperties";
    GetAttribute { out: u64, which: u64, device: i32 } = "cudaDeviceGetAttribute";
    CanAccessPeer { out: u64, device: i32, peer: i32 } = "cudaDeviceCanAccessPeer";
    GetVersion { out: u64 } = "cudaDriverGetVersion" | "cudaRuntimeGetVersion";
    GetLimit { out: u64, which: u64 } = "cudaDeviceGetLimit";
    SetLimit { which: u64, value: u64 } = "cudaDeviceSetLimit";
    Reset = "cudaDeviceReset" | "cudaThreadExit";

    /// The `<<<…>>>` of a launch, before its arguments are evaluated.
    Configure = "pushLaunch";
    /// The launch that was last configured. It returns nothing to the program.
    LaunchConfigured { launch: LaunchCall } = "launch";
    Launch { launch: LaunchCall } = "cudaLaunchKernel";
    LaunchCooperative { launch: LaunchCall } = "cudaLaunchCooperativeKernel";
    GetKernelAttributes { out: u64, kernel: u64 } = "cudaFuncGetAttributes";
    SetKernelAttribute { kernel: u64, which: u64, value: usize } = "cudaFuncSetAttribute";
    Occupancy { out: u64, kernel: u64, threads: i32, shared_bytes: usize }
        = "cudaOccupancyMaxActiveBlocksPerMultiprocessor";

    Malloc { out: u64, bytes: u64 } = "cudaMalloc";
    MallocAsync { out: u64, bytes: u64, stream: u64 } = "cudaMallocAsync";
    MallocPitch { out: u64, pitch_out: u64, width: u64, rows: u64 }
        = "cudaMallocPitch" | "cudaMalloc3D";
    MallocManaged { out: u64, bytes: u64, flags: u64 } = "cudaMallocManaged";
    MallocHost { out: u64, bytes: u64 } = "cudaMallocHost" | "cudaHostAlloc";
    HostRegister { address: u64, bytes: u64 } = "cudaHostRegister";
    HostUnregister { address: u64 } = "cudaHostUnregister";
    GetDevicePointer { out: u64, address: u64 } = "cudaHostGetDevicePointer";
    Free { address: u64 } = "cudaFree";
    FreeAsync { address: u64, stream: u64 } = "cudaFreeAsync";
    FreeHost { address: u64 } = "cudaFreeHost";
    GetMemoryInfo { available: u64, total: u64 } = "cudaMemGetInfo";
    GetPointerAttributes { address: u64, kind: u64, device: u64, on_device: u64, on_host: u64 }
        = "cudaPointerGetAttributes";
    Advise { address: u64, bytes: u64 } = "cudaMemPrefetchAsync" | "cudaMemAdvise";
    GetSymbolAddress { out: u64, symbol: u64 } = "cudaGetSymbolAddress";
    GetSymbolSize { out: u64, symbol: u64 } = "cudaGetSymbolSize";

    Copy { to: u64, from: u64, bytes: u64, kind: u64, stream: Option<u64> }
        = "cudaMemcpy" | "cudaMemcpyAsync";
    CopyRows { to: u64, to_pitch: u64, from: u64, from_pitch: u64, width: u64, count: u64, kind: u64, stream: Option<u64> }
        = "cudaMemcpy2D" | "cudaMemcpy2DAsync" | "cudaMemcpy3D" | "cudaMemcpy3DAsync";
    CopyToSymbol { symbol: u64, from: u64, bytes: u64, offset: u64, kind: u64, stream: Option<u64> }
        = "cudaMemcpyToSymbol" | "cudaMemcpyToSymbolAsync";
    CopyFromSymbol { to: u64, symbol: u64, bytes: u64, offset: u64, kind: u64, stream: Option<u64> }
        = "cudaMemcpyFromSymbol" | "cudaMemcpyFromSymbolAsync";
    Set { address: u64, value: i32, bytes: u64, stream: Option<u64> }
        = "cudaMemset" | "cudaMemsetAsync";
    SetRows { address: u64, pitch: u64, value: i32, width: u64, count: u64, stream: Option<u64> }
        = "cudaMemset2D" | "cudaMemset2DAsync" | "cudaMemset3D";

    SynchronizeDevice = "cudaDeviceSynchronize" | "cudaThreadSynchronize";
    CreateStream { out: u64, flags: u64 }
        = "cudaStreamCreate" | "cudaStreamCreateWithFlags" | "cudaStreamCreateWithPriority";
    DestroyStream { stream: u64 } = "cudaStreamDestroy";
    SynchronizeStream { stream: u64 } = "cudaStreamSynchronize";
    QueryStream { stream: u64 } = "cudaStreamQuery";
    WaitForEvent { stream: u64, event: u64 } = "cudaStreamWaitEvent";
    GetStreamFlags { stream: u64, out: u64 } = "cudaStreamGetFlags";
    GetPriorityRange { least: u64, greatest: u64 } = "cudaDeviceGetStreamPriorityRange";
    CreateEvent { out: u64, flags: u64 } = "cudaEventCreate" | "cudaEventCreateWithFlags";
    DestroyEvent { event: u64 } = "cudaEventDestroy";
    RecordEvent { event: u64, stream: u64 } = "cudaEventRecord" | "cudaEventRecordWithFlags";
    SynchronizeEvent { event: u64 } = "cudaEventSynchronize";
    QueryEvent { event: u64 } = "cudaEventQuery";
    ElapsedTime { out: u64, start: u64, stop: u64 } = "cudaEventElapsedTime";

    AddHostFunction { stream: u64 } = "cudaLaunchHostFunc" | "cudaStreamAddCallback";
    /// They run one at a time, in the order that they were added.
    StartHostFunction = "hostFunctionStarts";
    /// It does something that another thread may be waiting for.
    SignalFromHostFunction = "hostFunctionSignals";
    /// Memory that it has used, and that is watched.
    TouchFromHostFunction { address: u64, bytes: usize, is_store: bool } = "hostFunctionTouches";
    EndHostFunction = "hostFunctionEnds";
}
