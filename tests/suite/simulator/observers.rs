//! What an observer that is written outside the engine gets to see.

use std::sync::Arc;

use reduction_lab::base::value::Type;
use reduction_lab::device::{Device, Kernel, Launch, Simulator, SimulatorOptions};
use reduction_lab::engine::ptx::Module;
use reduction_lab::engine::ptx::program::Action;
use reduction_lab::engine::sim::{Event, Memory, Observer};

const PTX: &str = "
    .version 8.0 .target sm_75 .address_size 64
    .entry crossbar(.param .u64 data) {
        .reg .pred %p; .reg .b32 %r<5>; .reg .b64 %rd;
        ld.param.u64 %rd, [data];
        mov.u32 %r0, %tid.x;
        setp.ge.u32 %p, %r0, 8;
        membar.gl;
        @%p bra done;
        ld.global.v4.u32 {%r1, %r2, %r3, %r4}, [%rd];
    done:
        ret;
    }";

#[derive(Default)]
struct Instructions {
    issued: usize,
    /// The active lanes and those that took it, for each branch.
    branches: Vec<(u32, u32)>,
}

impl Observer for Instructions {
    fn observe(&mut self, event: Event, _: &Memory) {
        if let Event::Issued(step, instruction, enabled) = event {
            self.issued += usize::from(instruction.starts_line);
            if let Action::Branch(_) = instruction.action {
                self.branches.push((step.mask, enabled));
            }
        }
    }
}

#[derive(Default)]
struct LoadWidths(Vec<usize>);

impl Observer for LoadWidths {
    fn observe(&mut self, event: Event, _: &Memory) {
        if let Event::Loaded(_, load, _) = event
            && load.access.vector.index == 0
        {
            self.0.push(load.access.width());
        }
    }
}

fn kernel() -> Kernel {
    Kernel::named(&Arc::new(Module::parse(PTX).unwrap()), "crossbar").unwrap()
}

#[test]
fn two_observers_see_each_instruction_and_a_vector_whole() {
    let observers = (Instructions::default(), LoadWidths::default());
    let mut simulator = Simulator::with_observer(SimulatorOptions::default(), observers);
    let data = simulator.alloc("data", Type::U32, 4).unwrap();
    simulator.launch(&Launch::new(&kernel(), 1, 32, 0, vec![data.into()])).unwrap();

    let (instructions, LoadWidths(widths)) = simulator.observer();
    assert_eq!(instructions.issued, 7);
    assert_eq!(instructions.branches, [(u32::MAX, !0xFF)]);
    assert_eq!(widths, &[16]);
}

#[test]
fn neither_a_name_nor_a_fence_is_taken_for_a_barrier() {
    let program = kernel().program().unwrap();
    assert!(!program.facts.has_barrier);
    assert_eq!(program.facts.thread_axes, [true, false, false]);
}

#[test]
fn an_unchecked_run_has_the_same_footprint_and_no_findings() {
    let racy = super::kernel(1, 64, "ld.global.u32 %r0, [%my_in+4]; st.global.u32 [%out], %t;");
    let (checked, unchecked) = (racy.run(), racy.run_on(Simulator::unchecked()));
    assert_eq!(checked.findings().len(), 2);
    assert_eq!(unchecked.findings(), [""; 0]);
    assert_eq!(unchecked.diagnosis.launches, checked.diagnosis.launches);
    assert_eq!(unchecked.output, checked.output);
}
