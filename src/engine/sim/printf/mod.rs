//! A kernel's `printf`.

mod style;

use style::Style;

use super::access::interleaved;
use super::block::Block;
use super::execute::Interpreter;
use super::{Event, Observer, PrintedValue, RegionId, Step, Storage};
use crate::base::value::bits_of;

const MAX_TEXT_BYTES: u64 = 4096;

impl<O: Observer> Interpreter<'_, O> {
    /// `values` is the address of the arguments, each aligned to its size.
    pub fn print(&mut self, block: &Block, step: &Step, lane: usize, [format, values]: [u64; 2]) {
        let thread = step.thread(lane).thread;
        let mut shown = Vec::new();
        let line = self.formatted(block, thread, format, values, &mut shown);
        for (address, is_finite) in shown {
            let (region, offset) = self.locate_byte(block, thread, address);
            if offset < self.memory.regions[region].size() {
                let value = PrintedValue { lane, region, offset, is_finite };
                self.observer.observe(Event::Printed(step, value), self.memory);
            }
        }
        if self.printed.len() < self.max_printed_bytes {
            *self.printed += &line;
        }
    }

    /// Adds the address of each value and character that it takes to `shown`, and whether it is finite.
    fn formatted(
        &self,
        block: &Block,
        thread: u32,
        format: u64,
        mut values: u64,
        shown: &mut Vec<(u64, bool)>,
    ) -> String {
        let format = self.text_at(block, thread, format);
        let mut line = String::new();
        let mut characters = Vec::new();
        let mut argument = |bytes: u64| {
            let start = values.wrapping_add(bytes - 1) & !(bytes - 1);
            values = start.wrapping_add(bytes);
            let bits = bits_of(
                &(start..values).map(|at| self.byte_at(block, thread, at)).collect::<Vec<u8>>(),
            );
            // An integer that looks like a NaN has no such fault in its history.
            shown.push((start, f64::from_bits(bits).is_finite()));
            bits
        };
        let mut rest = format.as_str();
        while let Some((before, after)) = rest.split_once('%') {
            line += before;
            let Some((at, conversion)) =
                after.char_indices().find(|(_, c)| !"-+ #.0123456789*hlzjt".contains(*c))
            else {
                rest = &rest[before.len()..];
                break;
            };
            let mut options = after[..at].to_owned();
            rest = &after[at + conversion.len_utf8()..];
            // A negative width brings its sign, which is the flag that it stands for.
            while options.contains('*') {
                options = options.replacen('*', &(argument(4) as i32).to_string(), 1);
            }
            let is_long = options.contains(['l', 'z', 'j', 't']);
            let size = if is_long { 8 } else { 4 };
            let unused_bits =
                if is_long { 0 } else { 64 - (32 >> options.matches('h').count().min(2)) };
            let style = Style::parse(&options);
            line += &match conversion {
                'd' | 'i' => style.signed((argument(size) as i64) << unused_bits >> unused_bits),
                'u' | 'x' | 'X' | 'o' => {
                    style.unsigned(argument(size) << unused_bits >> unused_bits, conversion)
                }
                'c' => style.text(&char::from(argument(4) as u8).to_string()),
                'p' => style.text(&format!("{:#x}", argument(8))),
                's' => {
                    let start = argument(8);
                    let text = self.text_at(block, thread, start);
                    characters.extend((start..).take(style.shown(&text).chars().count()));
                    style.text(&text)
                }
                'f' | 'F' | 'e' | 'E' | 'g' | 'G' | 'a' | 'A' => {
                    style.float(f64::from_bits(argument(8)), conversion)
                }
                other => other.to_string(),
            };
        }
        shown.extend(characters.into_iter().map(|address| (address, true)));
        line + rest
    }

    /// The C string at a generic address.
    pub fn text_at(&self, block: &Block, thread: u32, address: u64) -> String {
        let bytes =
            (0..MAX_TEXT_BYTES).map(|at| self.byte_at(block, thread, address.wrapping_add(at)));
        String::from_utf8_lossy(&bytes.take_while(|&byte| byte != 0).collect::<Vec<u8>>())
            .into_owned()
    }

    fn byte_at(&self, block: &Block, thread: u32, address: u64) -> u8 {
        let (region, offset) = self.locate_byte(block, thread, address);
        self.memory.regions[region].byte(offset).unwrap_or(0)
    }

    fn locate_byte(&self, block: &Block, thread: u32, address: u64) -> (RegionId, usize) {
        let (region, start) = self.region_at(block, address);
        let mut offset = address.wrapping_sub(start) as i64;
        if self.memory.regions[region].storage == Storage::Local {
            offset = interleaved(offset, thread as usize, self.shape.threads() as usize);
        }
        (region, offset as usize)
    }
}
