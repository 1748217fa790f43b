//! A launch from start to end: the checks that CUDA makes, then the grid's blocks.

use std::sync::Arc;

use super::arithmetic::Arithmetic;
use super::execute::Interpreter;
use super::recent::RecentAccesses;
use super::schedule::Schedule;
use super::{
    ALL_LANES, Alignment, Event, Memory, Observer, RegionId, Site, Sites, Storage, WARP_SIZE,
};
use crate::base::dims::Dims;
use crate::base::finding::ThreadId;
use crate::engine::ptx::program::{Program, layout};
use crate::engine::ptx::{Datum, Module, StateSpace};

/// As on an H100.
pub const MULTIPROCESSORS: u32 = 132;
pub const WARPS_A_MULTIPROCESSOR: usize = 64;
pub const BLOCKS_A_MULTIPROCESSOR: usize = 32;
pub const SHARED_BYTES_A_MULTIPROCESSOR: usize = 228 << 10;
/// The driver takes this much for itself.
pub const RESERVED_SHARED_BYTES_A_BLOCK: usize = 1 << 10;
const SHARED_GRANULE_BYTES: usize = 128;
const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];
const MAX_THREADS_A_BLOCK: u64 = 1024;
/// What a block may have, unless the host opts in to more.
pub const MAX_SHARED_BYTES: usize = 48 << 10;
const MAX_CONSTANT_BYTES: usize = 64 << 10;
const MAX_PARAMETER_BYTES: usize = 32_764;
pub const MAX_STACK_BYTES: usize = 512 << 10;
/// The stack that a recursive kernel gets beyond one frame for each function, if no more is known.
const RECURSION_BYTES: usize = 32 << 10;

/// The simulator's own limits on a grid: one that must run whole, and one that an observer may cut
/// short. Each thread of the second has a 32-bit number.
const MAX_WARPS: u64 = 1 << 24;
const MAX_SUPERVISED_WARPS: u64 = 1 << 27;
/// The simulator gives up when no block finishes within this many warp instructions, plus
/// `STEPS_A_BYTE` for each byte of device memory: enough for one thread to do all the work alone.
const BASE_STEPS: u64 = 4_000_000;
const STEPS_A_BYTE: u64 = 48;

#[derive(Clone, Copy, Debug)]
pub struct LaunchShape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: usize,
    /// All blocks run at once, and may call `grid.sync()`.
    pub cooperative: bool,
}

impl LaunchShape {
    pub fn threads(&self) -> u32 {
        Dims(self.block).volume() as u32
    }

    pub fn warps(&self) -> usize {
        (self.threads() as usize).div_ceil(WARP_SIZE)
    }

    /// The lanes of a warp that have a thread.
    pub fn lanes_of(&self, warp: usize) -> u32 {
        ALL_LANES >> ((warp + 1) * WARP_SIZE).saturating_sub(self.threads() as usize)
    }

    fn all_shared_bytes(&self, program: &Program) -> usize {
        let declared = program.shared.iter().filter_map(|array| array.declared.and(array.bytes));
        declared.fold(self.shared_bytes, usize::saturating_add)
    }

    /// How many blocks run at once on each multiprocessor. A real card also counts registers.
    pub fn blocks_a_multiprocessor(&self, program: &Program) -> u32 {
        let shared = self.all_shared_bytes(program).saturating_add(RESERVED_SHARED_BYTES_A_BLOCK);
        let taken = shared.checked_next_multiple_of(SHARED_GRANULE_BYTES).unwrap_or(shared);
        (WARPS_A_MULTIPROCESSOR / self.warps().max(1))
            .min(SHARED_BYTES_A_MULTIPROCESSOR / taken)
            .min(BLOCKS_A_MULTIPROCESSOR) as u32
    }

    /// What CUDA would object to.
    fn violation(&self, module: &Module, program: &Program, max_shared: usize) -> Option<String> {
        let threads = Dims(self.block).volume();
        let shared = self.all_shared_bytes(program);
        let constants = module.variables().iter().filter(|it| it.space == StateSpace::Constant);
        let constant: usize = constants.map(|variable| variable.bytes).sum();
        let parameters: usize = program.entry.param_sizes.iter().sum();
        let exceeds = |size: [u32; 3], limit: [u32; 3]| {
            size.iter().zip(limit).any(|(&side, most)| side > most)
        };
        let blocks = Dims(self.grid).volume();
        let resident = MULTIPROCESSORS * self.blocks_a_multiprocessor(program);
        Some(if threads == 0 {
            "blocks of 0 threads".into()
        } else if blocks == 0 {
            "a grid of 0 blocks".into()
        } else if threads > MAX_THREADS_A_BLOCK {
            format!("{threads} threads a block, and the limit is {MAX_THREADS_A_BLOCK}")
        } else if exceeds(self.block, MAX_BLOCK) {
            format!("blocks of {:?} threads, and the limit is {MAX_BLOCK:?}", self.block)
        } else if exceeds(self.grid, MAX_GRID) {
            format!("a grid of {:?} blocks, and the limit is {MAX_GRID:?}", self.grid)
        } else if let Some(most) = program.entry.max_threads.filter(|&most| threads > most.into()) {
            format!("{threads} threads a block, and its `__launch_bounds__` allow {most}")
        } else if shared > max_shared {
            format!("{shared} bytes of shared memory, and the limit is {max_shared}")
        } else if constant > MAX_CONSTANT_BYTES {
            format!("{constant} bytes of constant memory, and the limit is {MAX_CONSTANT_BYTES}")
        } else if parameters > MAX_PARAMETER_BYTES {
            format!("{parameters} bytes of parameters, and the limit is {MAX_PARAMETER_BYTES}")
        } else if program.stack_bytes > MAX_STACK_BYTES {
            format!(
                "{} bytes of local memory a thread, and the limit is {MAX_STACK_BYTES}",
                program.stack_bytes
            )
        } else if self.cooperative && blocks > resident.into() {
            format!("{blocks} blocks that all run at once, and an H100 holds {resident} of them")
        } else {
            return None;
        })
    }
}

/// Why a launch did not run to its end.
#[derive(Clone, Debug)]
pub enum Stop {
    Fault(KernelFault),
    /// It is past the simulator's own limits.
    TooLarge(String),
    /// No block finished in this many steps, and nothing shows that none ever would.
    OutOfBudget(Site, u64),
    Unsupported(Site, String),
    /// By the observer, with a thread at this site.
    Halted(Option<Site>),
}

/// What a kernel, or its launch, did to stop it.
#[derive(Clone, Debug)]
pub enum KernelFault {
    /// CUDA would refuse it, for asking for this.
    Refused(String),
    /// The thread takes this backward branch for ever.
    Endless(Site, ThreadId, EndlessCause),
    /// `grid.sync()` in a launch that is not cooperative.
    NotCooperative(Site, ThreadId),
    /// The block's threads wait at barriers that cannot open.
    Deadlock(Vec<(Site, ThreadId)>),
    /// A barrier's thread count is no whole number of warps.
    BarrierCount(Site, ThreadId, u32),
    StackOverflow(Site, ThreadId),
    WildJump(Site, ThreadId),
    /// With the condition's text; without for a `trap`.
    FailedAssert(Site, ThreadId, Option<String>),
}

#[derive(Clone, Copy, Debug)]
pub enum EndlessCause {
    /// Nothing that decides the loop's branches changes.
    Repeats,
    /// It waits for memory that no running thread changes.
    Waits { unstarted_blocks: usize },
}

impl From<KernelFault> for Stop {
    fn from(fault: KernelFault) -> Stop {
        Stop::Fault(fault)
    }
}

/// The limits that a host can change.
#[derive(Clone, Copy, Debug)]
pub struct KernelLimits {
    pub shared_bytes: usize,
    /// Once this much has been printed, the rest is dropped.
    pub printed_bytes: usize,
    /// How many frames of each recursive function fit on a card's stack, if that is known.
    pub recursion_depth: Option<usize>,
}

impl Default for KernelLimits {
    fn default() -> KernelLimits {
        KernelLimits {
            shared_bytes: MAX_SHARED_BYTES,
            printed_bytes: 1 << 20,
            recursion_depth: None,
        }
    }
}

impl KernelLimits {
    fn stack_bytes(&self, program: &Program) -> usize {
        let frames: usize = program.recursive.iter().map(|(_, bytes)| bytes).sum();
        match self.recursion_depth {
            _ if frames == 0 => program.stack_bytes,
            Some(depth) => program.stack_bytes - frames + depth * frames,
            None => program.stack_bytes + RECURSION_BYTES,
        }
    }
}

/// A simulated GPU.
pub struct Machine {
    pub memory: Memory,
    pub sites: Sites,
    pub printed: String,
    pub allowed: KernelLimits,
    /// Without it, only the observer ends a long launch.
    pub has_step_budget: bool,
    /// It takes no fast path: arithmetic makes no pattern, and every access is scattered.
    pub is_lane_by_lane: bool,
    /// The warp instructions of the last launch.
    pub last_steps: u64,
    schedule: Schedule,
    /// Each loaded module, with the region of its first variable.
    modules: Vec<(Arc<Module>, RegionId)>,
    launches: u32,
}

impl Machine {
    pub fn new(schedule: Option<u64>) -> Machine {
        Machine {
            memory: Memory::default(),
            sites: Sites::default(),
            printed: String::new(),
            allowed: KernelLimits::default(),
            has_step_budget: true,
            is_lane_by_lane: false,
            last_steps: 0,
            schedule: Schedule::new(schedule),
            modules: Vec::new(),
            launches: 0,
        }
    }

    /// `args` must match the kernel's parameters in number and size.
    pub fn launch(
        &mut self,
        module: &Arc<Module>,
        program: &Arc<Program>,
        shape: &LaunchShape,
        args: &[&[u8]],
        observer: &mut impl Observer,
    ) -> Result<(), Stop> {
        self.launches += 1;
        self.last_steps = 0;
        if let Some(violation) = shape.violation(module, program, self.allowed.shared_bytes) {
            return Err(KernelFault::Refused(violation).into());
        }
        let warps = Dims(shape.grid).volume().saturating_mul(shape.warps() as u64);
        let most = if self.has_step_budget { MAX_WARPS } else { MAX_SUPERVISED_WARPS };
        if warps > most {
            return Err(Stop::TooLarge(format!(
                "the grid has {warps} warps, and the simulator takes {most}: use fewer blocks"
            )));
        }
        let variables = self.load(module);
        let params = self.memory.regions.len();
        for arg in args {
            let region = self.memory.add("parameter".into(), Storage::Static, arg.len());
            self.memory.regions[region].bytes.copy_from_slice(arg);
        }
        // The driver gives a cooperative launch a size and a counter, which `grid.sync()` uses.
        let workspace =
            shape.cooperative.then(|| self.memory.add("grid.sync()".into(), Storage::Static, 8));
        let step_budget = if self.has_step_budget {
            BASE_STEPS + STEPS_A_BYTE * self.memory.total_bytes() as u64
        } else {
            u64::MAX / 2
        };
        observer.observe(Event::LaunchStarted(program, shape), &self.memory);
        let reports_everything = self.is_lane_by_lane || observer.needs_every_instruction();
        let has_successors = Dims(shape.grid).count() > self.schedule.blocks_at_once;
        let arithmetic =
            Arithmetic::of(program, reports_everything, self.is_lane_by_lane, has_successors);
        let mut grid = Interpreter {
            program,
            shape,
            launch: self.launches - 1,
            first_site: self.sites.register(program),
            params,
            variables,
            workspace,
            memory: &mut self.memory,
            schedule: &mut self.schedule,
            observer,
            stack_bytes: self.allowed.stack_bytes(program),
            printed: &mut self.printed,
            max_printed_bytes: self.allowed.printed_bytes,
            steps: 0,
            turn_ends: 0,
            watch: None,
            arithmetic: &arithmetic,
            accesses: RecentAccesses::new(program, shape, has_successors && !self.is_lane_by_lane),
            spare: Default::default(),
            reports_everything,
            is_lane_by_lane: self.is_lane_by_lane,
        };
        let outcome = grid.run(step_budget);
        self.last_steps = grid.steps;
        observer.observe(Event::LaunchEnded(params), &self.memory);
        self.memory.truncate(params);
        outcome
    }

    pub fn has_loaded(&self, module: &Arc<Module>) -> bool {
        self.modules.iter().any(|(loaded, _)| Arc::ptr_eq(loaded, module))
    }

    /// Gives the module's variables their memory, once. Returns the region of the first.
    pub fn load(&mut self, module: &Arc<Module>) -> RegionId {
        if let Some((_, first)) =
            self.modules.iter().find(|(loaded, _)| Arc::ptr_eq(loaded, module))
        {
            return *first;
        }
        let first = self.memory.regions.len();
        let mut constants = Vec::new();
        for variable in module.variables() {
            let region = self.memory.add(variable.name().into(), Storage::Static, variable.bytes);
            let added = &mut self.memory.regions[region];
            added.alignment = Some(Alignment::alone(variable.align));
            if variable.space == StateSpace::Constant {
                added.is_constant = true;
                added.alignment = Some(Alignment::packed_after(constants.clone(), variable.align));
                constants.push((variable.bytes, variable.align));
            }
        }
        self.initialise(module, first);
        self.modules.push((module.clone(), first));
        first
    }

    /// Gives the module's variables, which start at region `first`, their first values.
    pub fn initialise(&mut self, module: &Module, first: RegionId) {
        let address_of = |symbol: &str| {
            let variable = module.variables().iter().position(|variable| variable.symbol == symbol);
            variable.map_or_else(
                || module.function_address(symbol),
                |index| layout::global_base(first + index),
            )
        };
        for (region, variable) in (first..).zip(module.variables()) {
            self.memory.regions[region].bytes.fill(0);
            for (index, datum) in variable.initial.iter().enumerate() {
                let bits = match datum {
                    Datum::Bits(bits) => *bits,
                    Datum::Address { symbol, offset } => {
                        address_of(symbol).wrapping_add_signed(*offset)
                    }
                };
                self.memory.regions[region].store(
                    index * variable.item_bytes,
                    variable.item_bytes,
                    bits,
                );
            }
        }
    }
}
