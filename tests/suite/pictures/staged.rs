//! Traces written out by hand, for the corners of drawing that no lab reaches.

use reduction_lab::base::source::{Sources, Span};
use reduction_lab::base::value::Type;
use reduction_lab::device::{Device, SimulatorOptions};
use reduction_lab::engine::observers::trace::{
    Array, Home, Slot, SlotAccess, StepEnd, Trace, TraceStep, TraceTarget,
};
use reduction_lab::reduction::{Answer, Run};
use reduction_lab::view::trace::{Arrays, Scene};

pub const FILE: &str = "mine.cu";

/// A block with one shared array of integers, in which a thread stores the sum of what it read.
pub struct Stage {
    pub trace: Trace,
    pub slots: Vec<Slot>,
    accesses: Vec<SlotAccess>,
}

impl Stage {
    pub fn new(name: &str, len: usize) -> Stage {
        let blank = Slot { unwritten: true, ..Slot::holding(0.into()) };
        let trace = Trace {
            target: TraceTarget::default(),
            kernel: name.into(),
            threads: len as u32,
            arrays: vec![Array {
                name: name.into(),
                ty: Type::I32,
                home: Home::Shared,
                indices: (0..len as i64).collect(),
                is_partial: false,
            }],
            start: vec![vec![blank; len]],
            steps: Vec::new(),
            truncated: false,
        };
        Stage { trace, slots: vec![blank; len], accesses: Vec::new() }
    }

    /// A stage on which each thread has stored 1 in its slot, and met a barrier.
    pub fn filled(name: &str, len: usize) -> Stage {
        let mut stage = Stage::new(name, len);
        for thread in 0..len as u32 {
            stage.store(thread, &[], thread.into());
        }
        stage.barrier();
        stage
    }

    pub fn store(&mut self, thread: u32, reads: &[i64], target: i64) {
        for (&slot, writes) in reads.iter().map(|slot| (slot, false)).chain([(&target, true)]) {
            self.accesses.push(SlotAccess { thread, array: 0, slot, writes, span: Some(line(1)) });
        }
        let values = reads.iter().filter_map(|&slot| self.slots.get(slot as usize));
        let sum: f64 = values.map(|slot| slot.value.to_f64()).sum();
        if let Some(slot) = self.slots.get_mut(target as usize) {
            slot.value = (sum as i32).max(1).into();
            slot.unwritten = false;
        }
    }

    /// A run that launched nothing, and holds this trace.
    pub fn run(self) -> Run {
        let host = |_: &mut dyn Device| Ok(Answer::from(0));
        let run =
            Run::simulate("staged", SimulatorOptions::default(), Sources::default(), None, host);
        Run { trace: Some(self.trace), ..run.unwrap() }
    }

    pub fn barrier(&mut self) {
        let accesses = std::mem::take(&mut self.accesses);
        self.trace.steps.push(TraceStep {
            end: StepEnd::Barrier,
            moment: 0,
            barrier: Some(line(2)),
            accesses,
            slots: vec![self.slots.clone()],
        });
    }
}

fn line(line: u32) -> Span {
    Span { file: FILE.into(), line, column: 1 }
}

pub fn scene(title: &str, run: Run) -> Scene {
    Scene::new(title.into(), 4, run, Arrays::Telling(None)).unwrap()
}
