//! A kernel's `printf`.

use sprintf::{Printf, vsprintf};

use super::access::interleaved;
use super::block::Block;
use super::execute::Grid;
use super::{Observer, Storage};
use crate::value::bits_of;

/// As much as CUDA's own buffer holds by default.
const MAX_PRINTED_BYTES: usize = 1 << 20;
const MAX_TEXT_BYTES: u64 = 4096;

impl<O: Observer> Grid<'_, O> {
    /// `values` is the address of the arguments, each aligned to its size.
    pub fn print(&mut self, block: &Block, thread: u32, format: u64, mut values: u64) {
        if self.printed.len() >= MAX_PRINTED_BYTES {
            return;
        }
        let (format, mut line) = (self.text_at(block, thread, format), String::new());
        let mut argument = |bytes: u64| {
            let start = values.wrapping_add(bytes - 1) & !(bytes - 1);
            values = start.wrapping_add(bytes);
            bits_of(&(start..values).map(|at| self.byte_at(block, thread, at)).collect::<Vec<u8>>())
        };
        let mut rest = format.as_str();
        while let Some((before, after)) = rest.split_once('%') {
            line += before;
            let Some((at, conversion)) =
                after.char_indices().find(|(_, c)| !"-+ #.0123456789hlzjt".contains(*c))
            else {
                rest = &rest[before.len()..];
                break;
            };
            let options = &after[..at];
            rest = &after[at + conversion.len_utf8()..];
            let is_long = options.contains(['l', 'z', 'j', 't']);
            let value: Box<dyn Printf> = match conversion {
                'd' | 'i' if is_long => Box::new(argument(8) as i64),
                'd' | 'i' => Box::new(argument(4) as i32),
                'u' | 'x' | 'X' | 'o' => Box::new(argument(if is_long { 8 } else { 4 })),
                'c' => Box::new(argument(4) as u8 as char),
                'p' => Box::new(argument(8)),
                's' => Box::new(self.text_at(block, thread, argument(8))),
                'f' | 'F' | 'e' | 'E' | 'g' | 'G' => Box::new(f64::from_bits(argument(8))),
                other => {
                    line.push(other);
                    continue;
                }
            };
            let specification =
                format!("%{}{conversion}", options.trim_end_matches(['h', 'l', 'z', 'j', 't']));
            let is_modest =
                options.split(|c: char| !c.is_ascii_digit()).all(|digits| digits.len() <= 2);
            let text =
                is_modest.then(|| vsprintf(&specification, &[value.as_ref()]).ok()).flatten();
            line += &text.unwrap_or(specification);
        }
        *self.printed += &(line + rest);
    }

    /// The C string at a generic address.
    pub fn text_at(&self, block: &Block, thread: u32, address: u64) -> String {
        let bytes =
            (0..MAX_TEXT_BYTES).map(|at| self.byte_at(block, thread, address.wrapping_add(at)));
        String::from_utf8_lossy(&bytes.take_while(|&byte| byte != 0).collect::<Vec<u8>>())
            .into_owned()
    }

    fn byte_at(&self, block: &Block, thread: u32, address: u64) -> u8 {
        let (region, start) = self.region_at(block, address);
        let (region, mut offset) =
            (&self.memory.regions[region], address.wrapping_sub(start) as i64);
        if region.storage == Storage::Local {
            offset = interleaved(offset, thread as usize, self.shape.threads() as usize);
        }
        region.bytes.get(offset as usize).copied().unwrap_or(0)
    }
}
