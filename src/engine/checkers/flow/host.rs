//! Tags through the copies of a lab's host, which states the type and the purpose of each.

use super::graph::Tag;
use super::trail::Doer;
use super::{Dataflow, JunkUse, UnwrittenRead};
use crate::base::value::Value;
use crate::engine::checkers::{Combine, HostAccess};
use crate::engine::sim::Memory;

impl Dataflow {
    /// `input_width` is the elements to each input, if these are the data being reduced.
    pub fn host_wrote(&mut self, access: &HostAccess, input_width: Option<usize>, memory: &Memory) {
        let width = input_width.filter(|&width| {
            self.combine != Combine::Unknown
                && width > 0
                && access.elements() / width < Tag::MAX_INPUTS
        });
        match width {
            _ if access.bytes.is_empty() => {}
            Some(width) => self.fill_inputs(access, 0, width, memory),
            None => self.fill_constant(access.region, &access.bytes, access.ty.size(), memory),
        }
    }

    pub fn host_read(&mut self, access: &HostAccess, is_result: bool, memory: &Memory) {
        let region = &memory.regions[access.region];
        let size = access.ty.size();
        self.memory.fitted(access.region, size, memory);
        self.graph.here = Doer::HOST;
        let mut unwritten = Vec::new();
        for offset in access.bytes.clone().step_by(size) {
            let tag =
                self.fetch(access.region, self.memory.regions[access.region].span(offset, size));
            let bits = region.load(offset, size);
            if is_result && self.combine != Combine::Histogram {
                self.outputs.push((tag, Value::from_bits(access.ty, bits)));
            }
            if tag == Tag::PLAIN {
                unwritten.push(offset / size);
            } else if is_result && (!tag.is_blank() || bits != 0 || self.combine.is_extreme()) {
                self.results.push((tag, Value::from_bits(access.ty, bits)));
            }
            if tag.is_junk() {
                self.use_junk(tag, JunkUse::Host);
            }
        }
        if !unwritten.is_empty() {
            self.unwritten_reads
                .push(UnwrittenRead { array: region.name.clone(), elements: unwritten });
        }
    }
}
