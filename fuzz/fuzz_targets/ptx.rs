//! Any text parses, decodes and runs under the checkers, or is refused: it never panics.
#![no_main]

use std::sync::Arc;

use reduction_lab::check::trace::Target;
use reduction_lab::check::{Combine, Verdict};
use reduction_lab::device::{
    self, Arg, Content, Device, Kernel, Launch, Purpose, Simulator, SimulatorOptions,
};
use reduction_lab::ptx::Module;
use reduction_lab::value::Value;

fn drive(device: &mut dyn Device, kernel: &Kernel) -> device::Result<()> {
    let values: Vec<i32> = (0..64).collect();
    let (mut args, mut buffers) = (Vec::new(), Vec::new());
    for &bytes in kernel.entry().param_sizes.iter().take_while(|&&bytes| bytes <= 64) {
        if bytes == 8 {
            let buffer = device.upload("buffer", &values, Content::Input { width: 1 })?;
            buffers.push(buffer);
            args.push(buffer.into());
        } else {
            args.push(Arg(std::iter::once(3).chain(std::iter::repeat(0)).take(bytes).collect()));
        }
    }
    device.launch(&Launch::new(kernel, 2, 35, 256, args))?;
    buffers.into_iter().try_for_each(|buffer| device.read(buffer, Purpose::Result).map(drop))
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(module) = Module::parse(text).map(Arc::new) else { return };
    // Large variables are legal, and would only slow the search.
    if module.entries().is_empty()
        || module.variables().iter().any(|variable| variable.bytes > 4096)
    {
        return;
    }
    let combine = [Combine::Sum, Combine::Max, Combine::Histogram, Combine::Blend][text.len() % 4];
    let schedule = Some(text.len() as u64 % 5).filter(|&seed| seed > 0);
    let mut simulator =
        Simulator::new(SimulatorOptions { combine, schedule, trace: Some(Target::default()) });
    let verdict = match drive(&mut simulator, &Kernel { module, index: 0 }) {
        Ok(()) => Verdict::Wrong { result: Some(Value::I32(0)), description: String::new() },
        Err(_) => Verdict::Stopped,
    };
    simulator.finish(&verdict);
});
