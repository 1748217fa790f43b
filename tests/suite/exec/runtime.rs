//! The runtime by itself, serving a program that is only an array of bytes. It needs no compiler.

use reduction_lab::base::finding::Kind;
use reduction_lab::base::source::Sources;
use reduction_lab::base::value::{bits_of, to_bytes};
use reduction_lab::compiler::nvcc::KernelNeeds;
use reduction_lab::reduction::Op;
use reduction_lab::tools::exec::call::{Call, LaunchCall, Request, TextArgument};
use reduction_lab::tools::exec::program::{
    HostPlace, HostSymbols, LiveVariable, ProgramMemory, StackFrame,
};
use reduction_lab::tools::exec::{
    Limits, ProgramEnd, ProgramRun, ResultCheck, RunOptions, Runtime,
};

use super::kinds;

/// `sum(const int* values, int n, int* total)`, by one atomic for each value.
const SYMBOL: &str = "_Z3sumPKiiPi";
const PTX: &str = ".version 8.0 .target sm_75 .address_size 64
.entry _Z3sumPKiiPi(.param .u64 values, .param .u32 n, .param .u64 total) {
    .reg .pred %p; .reg .b32 %r<6>; .reg .b64 %rd<3>;
    mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, %tid.x;
    mad.lo.s32 %r3, %r0, %r1, %r2;
    ld.param.u32 %r4, [n];
    setp.ge.s32 %p, %r3, %r4;
    @%p ret;
    ld.param.u64 %rd0, [values]; ld.param.u64 %rd1, [total];
    mad.wide.s32 %rd2, %r3, 4, %rd0;
    ld.global.u32 %r5, [%rd2];
    red.global.add.u32 [%rd1], %r5;
    ret;
}";
const KERNEL: u64 = 1;
const N: usize = 1000;
const NOT_READY: u64 = 600;
/// `cudaMemcpyDefault`, and `cudaStreamNonBlocking`.
const ANY_DIRECTION: u64 = 4;
const NON_BLOCKING: u64 = 1;

/// Its addresses are indices. It cannot see its own accesses.
struct Bytes(Vec<u8>);

type Reply<T> = Result<T, ProgramEnd>;

impl ProgramMemory for Bytes {
    fn read(&mut self, address: u64, into: &mut [u8]) -> Reply<bool> {
        into.copy_from_slice(&self.0[address as usize..][..into.len()]);
        Ok(true)
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Reply<bool> {
        self.0[address as usize..][..bytes.len()].copy_from_slice(bytes);
        Ok(true)
    }

    fn map(&mut self, _: u64, _: usize) -> Reply<bool> {
        Ok(false)
    }

    fn unmap(&mut self, _: u64, _: usize) -> Reply<()> {
        Ok(())
    }

    fn print(&mut self, _: &str) -> Reply<()> {
        Ok(())
    }

    fn ptx_at(&mut self, _: u64) -> Reply<Option<String>> {
        Ok(Some(PTX.into()))
    }

    fn end(&self) -> Option<ProgramEnd> {
        None
    }
}

/// It looks at every status, and its kernel is hungry for registers.
struct NoSource;

impl HostSymbols for NoSource {
    fn place(&mut self, _: &[StackFrame]) -> HostPlace {
        HostPlace::default()
    }

    fn buffer_name(&mut self, _: &str, _: &HostPlace, _: Option<&str>) -> String {
        "array".into()
    }

    fn discards_status(&mut self, _: &str, _: &HostPlace) -> bool {
        false
    }

    fn variable_at(&self, _: u64, _: &[StackFrame]) -> Option<LiveVariable> {
        None
    }

    fn name_sources(&mut self, ptx: &str) -> String {
        ptx.into()
    }

    fn sources(&self) -> Sources {
        Sources::default()
    }

    fn arch(&self) -> u32 {
        75
    }

    fn kernel_needs(&self, _: &str, _: &str) -> Option<KernelNeeds> {
        Some(KernelNeeds { registers: 126, frames: Vec::new() })
    }
}

struct Client<'a>(Runtime<'a, Bytes>);

impl Client<'_> {
    fn status(&mut self, call: Call) -> u64 {
        self.0.serve(Request { call, ..Request::default() }).unwrap()
    }

    fn call(&mut self, call: Call) {
        assert_eq!(self.status(call), 0, "{call:?}");
    }

    /// Returns their address.
    fn put(&mut self, bytes: &[u8]) -> u64 {
        self.0.program.0.extend(bytes);
        (self.0.program.0.len() - bytes.len()) as u64
    }

    /// What the call leaves at the address that it is given.
    fn result(&mut self, call: impl FnOnce(u64) -> Call) -> u64 {
        let out = self.put(&[0; 8]);
        self.call(call(out));
        bits_of(&self.0.program.0[out as usize..][..8])
    }

    fn upload(&mut self, values: &[i32]) -> u64 {
        let bytes = size_of_val(values) as u64;
        let (to, from) =
            (self.result(|out| Call::Malloc { out, bytes }), self.put(&to_bytes(values)));
        self.call(Call::Copy { to, from, bytes, kind: ANY_DIRECTION, stream: None });
        to
    }

    fn fetch(&mut self, from: u64) -> u64 {
        self.result(|to| Call::Copy { to, from, bytes: 4, kind: ANY_DIRECTION, stream: None })
    }

    /// 1 to N, and a total of zero.
    fn arrays(&mut self) -> [u64; 2] {
        [self.upload(&Vec::from_iter(1..=N as i32)), self.upload(&[0])]
    }

    fn sum(&mut self, [values, total]: [u64; 2], [blocks, threads]: [u32; 2], stream: u64) -> u64 {
        let addresses = [values, N as u64, total].map(|argument| self.put(&argument.to_le_bytes()));
        let arguments = self.put(&to_bytes(&addresses));
        let (grid, block) = ([blocks, 1, 1], [threads, 1, 1]);
        let launch = LaunchCall { kernel: KERNEL, grid, block, arguments, shared_bytes: 0, stream };
        self.status(Call::Launch { launch })
    }
}

fn run(op: Option<Op>, program: impl FnOnce(&mut Client)) -> ProgramRun {
    run_with(RunOptions { op, ..Default::default() }, program)
}

fn run_with(options: RunOptions, program: impl FnOnce(&mut Client)) -> ProgramRun {
    let (mut memory, mut symbols) = (Bytes(vec![0; 8]), NoSource);
    let mut client = Client(Runtime::new(&mut memory, &mut symbols, &options));
    let symbol = TextArgument { address: client.put(SYMBOL.as_bytes()), bytes: SYMBOL.len() };
    client.call(Call::RegisterModule { module: 0, image: 0, cuda_version: 13_000 });
    client.call(Call::RegisterKernel { module: 0, kernel: KERNEL, symbol });
    program(&mut client);
    client.0.finish(ProgramEnd::Exited(0))
}

fn sum_with(blocks: u32) -> ProgramRun {
    run(Some(Op::Sum), |client| {
        let arrays = client.arrays();
        client.sum(arrays, [blocks, 128], 0);
        client.fetch(arrays[1]);
    })
}

#[test]
fn a_sum_is_compared_with_its_reference() {
    let ResultCheck::Right { answer, .. } = sum_with(8).result else { panic!("it is not right") };
    assert_eq!(answer.to_string(), "500500");
    assert_eq!(kinds(&sum_with(7)), [Kind::DroppedInput]);
}

#[test]
fn a_result_that_is_never_fetched_is_undecided() {
    let run = run(Some(Op::Sum), |client| {
        let arrays = client.arrays();
        client.sum(arrays, [8, 128], 0);
        client.call(Call::SynchronizeDevice);
    });
    assert!(run.is_undecided() && run.findings.is_empty(), "{:?}", run.result);
}

#[test]
fn an_upload_is_unfinished_until_the_host_waits() {
    for (waits, wanted) in [(true, &[][..]), (false, &[Kind::DataRace])] {
        let run = run(None, |client| {
            let stream = client.result(|out| Call::CreateStream { out, flags: NON_BLOCKING });
            let arrays = client.arrays();
            if waits {
                client.call(Call::SynchronizeDevice);
            }
            client.sum(arrays, [8, 128], stream);
        });
        assert_eq!(kinds(&run), wanted);
    }
}

#[test]
fn an_event_happens_only_for_a_host_that_waits_or_polls() {
    run(None, |client| {
        let event = client.result(|out| Call::CreateEvent { out, flags: 0 });
        let elapsed = Call::ElapsedTime { out: client.put(&[0; 4]), start: event, stop: event };
        client.call(Call::RecordEvent { event, stream: 0 });
        assert_eq!(client.status(Call::QueryEvent { event }), NOT_READY);
        assert_eq!(client.status(elapsed), NOT_READY);
        assert!((0..10).any(|_| client.status(Call::QueryEvent { event }) == 0));
        client.call(elapsed);
    });
}

#[test]
fn a_refused_launch_is_an_error_unless_it_is_made_again_in_a_shape_that_fits() {
    for (retries, wanted) in [(true, &[][..]), (false, &[Kind::LaunchError])] {
        let run = run(None, |client| {
            let arrays = client.arrays();
            assert_eq!(client.sum(arrays, [1, 1024], 0), 701);
            if retries {
                assert_eq!(client.sum(arrays, [2, 512], 0), 0);
            }
        });
        assert_eq!(kinds(&run), wanted);
    }
}

#[test]
fn forgotten_work_is_mentioned_only_if_it_could_have_raced() {
    for (touches_it, mentions) in [(false, 0), (true, 1)] {
        let run = run(None, |client| {
            let streams =
                [(); 2].map(|()| client.result(|out| Call::CreateStream { out, flags: 0 }));
            let [old, other] = client.arrays();
            let clear =
                |address, stream| Call::Set { address, value: 0, bytes: 4, stream: Some(stream) };
            client.call(clear(old, streams[0]));
            (0..5000).for_each(|_| client.call(clear(other, streams[0])));
            client.call(clear(old, streams[usize::from(touches_it)]));
        });
        assert_eq!((run.unchecked.len(), kinds(&run)), (mentions, Vec::new()));
    }
}

#[test]
fn memory_beyond_four_gigabytes_holds_what_was_set_and_what_was_summed() {
    let limits = Limits { device_bytes: 6 << 30, ..Limits::default() };
    let run = run_with(RunOptions { limits, ..Default::default() }, |client| {
        let bytes = 5 << 30;
        let address = client.result(|out| Call::Malloc { out, bytes });
        client.call(Call::Set { address: address + 3, value: 1, bytes: bytes - 3, stream: None });
        let [values, total] = [address + (9 << 29), address + bytes - 4];
        client.sum([values, total], [8, 128], 0);
        assert_eq!(client.fetch(values), 0x0101_0101);
        assert_eq!(client.fetch(total) as u32, 0x0101_0101u32.wrapping_mul(N as u32 + 1));
    });
    assert_eq!(kinds(&run), []);
}

#[test]
fn allocations_that_are_freed_do_not_add_up() {
    let run = run(None, |client| {
        for _ in 0..40_000 {
            let address = client.result(|out| Call::Malloc { out, bytes: 1 << 20 });
            client.call(Call::Free { address });
        }
        let arrays = client.arrays();
        client.sum(arrays, [8, 128], 0);
        assert_eq!(client.fetch(arrays[1]), 500_500);
    });
    assert_eq!(kinds(&run), []);
}
