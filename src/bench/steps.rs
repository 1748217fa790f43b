//! The host programs of kernels/tuned/steps.cu, which lead from reduce's fixed sum to its tuned.

use super::kernel;
use crate::device::{Content, Device, Purpose, Result};
use crate::labs::tuned::{self, Grid};
use crate::labs::{Answer, Problem};
use crate::value::Type;

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub name: &'static str,
    /// Whether a thread loads a batch at a time, or one element.
    is_wide: bool,
    /// Whether the kernel adds up its own partials, or is launched again for that.
    is_ticketed: bool,
}

/// Each keeps the changes of those before it.
pub const STEPS: [Step; 4] = [
    Step { name: "strided", is_wide: false, is_ticketed: false },
    Step { name: "shuffled", is_wide: false, is_ticketed: false },
    Step { name: "wide", is_wide: true, is_ticketed: false },
    Step { name: "ticketed", is_wide: true, is_ticketed: true },
];

impl Step {
    pub fn run(self, device: &mut dyn Device, problem: &Problem) -> Result<Answer> {
        let kernel = kernel("steps", &format!("sum_{}", self.name))?;
        let input = tuned::upload::<i64>(device, problem)?[0];
        let grid = if self.is_wide {
            Grid::streaming(device, &[input])
        } else {
            Grid::striding(device, input.len)
        };
        let partials = device.alloc("partials", Type::I64, grid.blocks as usize)?;
        let out = device.alloc("out", Type::I64, 1)?;

        let mut args = vec![input.into(), (input.len as u64).into(), partials.into()];
        if self.is_ticketed {
            args.extend([device.upload("tickets", &[0u32], Content::Constant)?.into(), out.into()]);
            device.launch(&grid.launch(&kernel, 0, args))?;
        } else {
            device.launch(&grid.launch(&kernel, 0, args))?;
            let args = vec![partials.into(), (partials.len as u64).into(), out.into()];
            device.launch(&Grid { blocks: 1, ..grid }.launch(&kernel, 0, args))?;
        }
        Ok(device.download::<i64>(out, Purpose::Result)?[0].into())
    }
}
