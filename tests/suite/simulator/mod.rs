//! The simulator and its checkers, on small kernels written straight in PTX so that they need no compiler.

mod barriers;
mod dependences;
mod execution;
mod fast_paths;
mod lifting;
mod lineage;
mod locks;
mod malformed;
mod observers;
mod progress;
mod races;
mod streams;

use std::sync::Arc;

use reduction_lab::base::value::{Type, Value};
use reduction_lab::device;
use reduction_lab::device::{
    Content, Device, Diagnosis, Kernel, Launch, Purpose, Simulator, SimulatorOptions,
};
use reduction_lab::engine::checkers::{Combine, Correctness};
use reduction_lab::engine::ptx::Module;

/// A kernel's body starts with its thread in `%t`, its block in `%b`, and these addresses:
/// `%in` and `%out`; `%my_in` and `%my_out`, indexed by thread; `%slots` and `%my_slot` in shared memory.
const PROLOGUE: &str = "
.visible .entry kernel(.param .u64 input, .param .u64 output) {
    .reg .pred %p<4>; .reg .b32 %t, %b, %slots, %my_slot, %r<8>; .reg .b64 %in, %out, %my_in, %my_out, %d<4>;
    .shared .align 16 .b8 slots[256];
    mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x;
    ld.param.u64 %in, [input]; ld.param.u64 %out, [output];
    mad.wide.u32 %my_in, %t, 4, %in; mad.wide.u32 %my_out, %t, 4, %out;
    mov.u32 %slots, slots; mad.lo.u32 %my_slot, %t, 4, %slots;
";

struct Experiment {
    before: &'static str,
    body: String,
    grid: u32,
    block: [u32; 3],
    input: Vec<i32>,
    outputs: usize,
    options: SimulatorOptions,
    expected: Option<i32>,
}

struct Outcome {
    output: device::Result<Vec<i32>>,
    diagnosis: Diagnosis,
}

fn kernel(grid: u32, block: u32, body: &str) -> Experiment {
    let options = SimulatorOptions::default();
    Experiment {
        before: "",
        body: body.into(),
        grid,
        block: [block, 1, 1],
        input: vec![0; 64],
        outputs: 1,
        options,
        expected: None,
    }
}

impl Experiment {
    fn after(self, before: &'static str) -> Experiment {
        Experiment { before, ..self }
    }

    fn outputs(self, outputs: usize) -> Experiment {
        Experiment { outputs, ..self }
    }

    fn schedule(self, schedule: Option<u64>) -> Experiment {
        Experiment { options: SimulatorOptions { schedule, ..self.options }, ..self }
    }

    /// `out[0]` should come to `expected`.
    fn reducing(self, combine: Combine, input: &[i32], expected: i32) -> Experiment {
        Experiment {
            input: input.into(),
            expected: Some(expected),
            options: SimulatorOptions { combine, ..self.options },
            ..self
        }
    }

    fn drive(&self, device: &mut dyn Device) -> device::Result<Vec<i32>> {
        let text = format!(
            ".version 8.0\n.target sm_75\n.address_size 64\n{}{PROLOGUE}{}\nEND: ret;\n}}",
            self.before, self.body
        );
        let kernel = Kernel { module: Arc::new(Module::parse(text)?), index: 0 };
        let input = device.upload("in", &self.input, Content::Input { width: 1 })?;
        let output = device.alloc("out", Type::I32, self.outputs)?;
        device.write(output, &vec![0; output.bytes()], Content::Constant)?;
        let launch = Launch::new(&kernel, self.grid, 1, 0, vec![input.into(), output.into()]);
        device.launch(&Launch { block: self.block, ..launch })?;
        device.download(output, Purpose::Result)
    }

    /// Asserts on the way that the fast paths change nothing.
    #[track_caller]
    fn run(&self) -> Outcome {
        let fast = self.run_on(Simulator::new(self.options));
        let plain = self.run_on(Simulator::new(self.options).lane_by_lane());
        let body = &self.body;
        assert_eq!(fast.output, plain.output, "the fast paths change the output of {body}");
        assert_eq!(
            fast.diagnosis.findings, plain.diagnosis.findings,
            "the fast paths change the findings of {body}"
        );
        fast
    }

    fn run_on(&self, mut simulator: Simulator) -> Outcome {
        let output = self.drive(&mut simulator);
        let verdict = match (&output, self.expected) {
            (Err(_), _) => Correctness::Stopped,
            (Ok(_), None) => Correctness::Unjudged,
            (Ok(output), Some(expected)) if output[0] == expected => Correctness::Right,
            (Ok(output), Some(_)) => Correctness::Wrong {
                result: Some(Value::I32(output[0])),
                description: "wrong".into(),
            },
        };
        Outcome { output, diagnosis: simulator.finish(&verdict) }
    }

    /// The output, which must be the same and draw no finding under every style of schedule.
    #[track_caller]
    fn clean(mut self) -> Vec<i32> {
        let orderly = self.run().output.unwrap();
        for schedule in [None, Some(1), Some(2), Some(3)] {
            self = self.schedule(schedule);
            let outcome = self.run();
            assert_eq!(outcome.findings(), [""; 0], "under schedule {schedule:?}");
            assert_eq!(outcome.output.unwrap(), orderly, "under schedule {schedule:?}");
        }
        orderly
    }

    /// Asserts that there is one finding, and that it starts with these words.
    #[track_caller]
    fn finds(&self, start: &str) {
        let findings = self.run().findings();
        assert!(
            matches!(&findings[..], [only] if only.starts_with(start)),
            "expected {start:?}, found {findings:#?}"
        );
    }
}

impl Outcome {
    fn findings(&self) -> Vec<String> {
        let findings = self.diagnosis.findings.iter();
        findings
            .map(|finding| format!("{:?} {}: {}", finding.severity, finding.kind, finding.message))
            .collect()
    }
}
