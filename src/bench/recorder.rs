//! Notes what a host program asks of a device, so that the call can be made again without it.

use super::kernel;
use crate::device::{Arg, Buffer, Content, Device, Launch, Purpose, Result};
use crate::labs::Variant;
use crate::value::{self, Type};

/// Buggy programs run a little way past their buffers, and a fault would end the benchmark.
pub const SLACK_BYTES: usize = 1 << 20;

/// One call of a program.
pub struct Call {
    /// Each input, and what was copied into it.
    pub inputs: Vec<(Buffer, Vec<u8>)>,
    pub launches: Vec<Launch>,
    /// Where the host fetched the result from, and what it found.
    pub result: (Buffer, Vec<u8>),
}

impl Call {
    /// The launches, with each input at the address that `moved` gives for its index.
    pub fn launches_on(&self, moved: impl Fn(usize) -> u64) -> impl Iterator<Item = Launch> {
        let relocate = move |arg: &Arg| {
            let address = (arg.0.len() == size_of::<u64>()).then(|| value::bits_of(&arg.0))?;
            self.inputs.iter().enumerate().find_map(|(index, (input, _))| {
                let offset = address.checked_sub(input.address)?;
                (offset < input.bytes() as u64).then(|| Arg::from(moved(index) + offset))
            })
        };
        self.launches.iter().map(move |launch| Launch {
            args: launch.args.iter().map(|arg| relocate(arg).unwrap_or(arg.clone())).collect(),
            ..launch.clone()
        })
    }
}

pub struct Recorder<'a> {
    device: &'a mut dyn Device,
    variant: Variant,
    inputs: Vec<(Buffer, Vec<u8>)>,
    launches: Vec<Launch>,
    result: Option<(Buffer, Vec<u8>)>,
}

impl Recorder<'_> {
    pub fn new(device: &mut dyn Device, variant: Variant) -> Recorder<'_> {
        Recorder { device, variant, inputs: Vec::new(), launches: Vec::new(), result: None }
    }

    /// # Panics
    /// If the program has fetched no result.
    pub fn finish(self) -> Call {
        let result = self.result.expect("a program that gave an answer has fetched it");
        Call { inputs: self.inputs, launches: self.launches, result }
    }
}

impl Device for Recorder<'_> {
    fn alloc(&mut self, name: &str, ty: Type, len: usize) -> Result<Buffer> {
        let slack = if self.variant == Variant::Buggy { SLACK_BYTES / ty.size() } else { 0 };
        Ok(self.device.alloc(name, ty, len + slack)?.slice(0, len))
    }

    fn alloc_pitched(
        &mut self,
        name: &str,
        ty: Type,
        width: usize,
        rows: usize,
    ) -> Result<(Buffer, usize)> {
        self.device.alloc_pitched(name, ty, width, rows)
    }

    fn write(&mut self, to: Buffer, bytes: &[u8], content: Content) -> Result<()> {
        if content != Content::Constant {
            self.inputs.push((to, bytes.to_vec()));
        } else if self.variant != Variant::Tuned && bytes.iter().all(|&byte| byte == 0) {
            // Only the tuned kernels leave their counters zeroed. The others pay for it each call.
            const THREADS: u32 = 256;
            let blocks = bytes.len().div_ceil(THREADS as usize) as u32;
            let args = vec![to.into(), (bytes.len() as u64).into()];
            self.launches.push(Launch::new(&kernel("timing", "clear")?, blocks, THREADS, 0, args));
        }
        self.device.write(to, bytes, content)
    }

    fn read(&mut self, from: Buffer, purpose: Purpose) -> Result<Vec<u8>> {
        let bytes = self.device.read(from, purpose)?;
        if purpose == Purpose::Result {
            self.result = Some((from, bytes.clone()));
        }
        Ok(bytes)
    }

    fn launch(&mut self, launch: &Launch) -> Result<()> {
        self.device.launch(launch)?;
        self.launches.push(launch.clone());
        Ok(())
    }

    fn multiprocessors(&self) -> u32 {
        self.device.multiprocessors()
    }
}

#[cfg(test)]
mod tests {
    use super::{Call, Recorder};
    use crate::device::{Arg, Simulator, SimulatorOptions};
    use crate::labs::{self, Problem, Program, Settings, Variant};

    fn record(lab: &str, variant: Variant) -> Call {
        let lab = labs::find(lab).unwrap();
        let problem = Problem::new(lab, &Settings::default()).unwrap();
        let mut simulator = Simulator::new(SimulatorOptions::default());
        let mut recorder = Recorder::new(&mut simulator, variant);
        Program::new(lab, variant).drive(&mut recorder, &problem).unwrap();
        recorder.finish()
    }

    #[test]
    fn zeroing_a_total_counts_unless_the_kernel_does_it() {
        let names = |variant| {
            let launches = record("dot-atomic", variant).launches;
            launches.iter().map(|launch| launch.kernel.entry().name.clone()).collect::<Vec<_>>()
        };
        assert_eq!(names(Variant::Fixed), ["clear", "dot_product_kernel2"]);
        assert_eq!(names(Variant::Tuned), ["dot"]);
    }

    #[test]
    fn only_the_inputs_move() {
        let call = record("dot", Variant::Tuned);
        let moved: Vec<_> = call.launches_on(|input| 4096 << input).collect();
        assert_eq!(moved[0].args[..2], [Arg::from(4096u64), Arg::from(8192u64)]);
        assert_eq!(moved[0].args[2..], call.launches[0].args[2..]);
    }
}
