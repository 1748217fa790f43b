//! Where values have been: the first load of each input, and every store, in order.
//!
//! It is written on every access and read only when there is a finding to place.

use std::ops::Range;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::progressions::Progressions;
use super::tag::Tag;
use crate::base::finding::ThreadId;
use crate::engine::sim::{BlockId, EvenLanes, Site, Step, WARP_SIZE};

/// At 52 bytes each. Later stores are not remembered.
const MAX_STORE_RUNS: usize = 1 << 22;

/// An instruction, and a thread by its number among all the threads of all launches.
#[derive(Clone, Copy, Debug)]
pub struct Doer {
    pub site: Site,
    pub serial: u32,
}

impl Doer {
    pub const HOST: Doer = Doer { site: Site::HOST, serial: 0 };

    pub fn in_lane(self, lane: usize) -> Doer {
        Doer { serial: self.serial & !(WARP_SIZE as u32 - 1) | lane as u32, ..self }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Store {
    pub tag: Tag,
    pub doer: Doer,
    /// See [`Trail::array`].
    pub array: u32,
    pub element: u32,
}

struct LaunchStart {
    launch: u32,
    serial: u32,
    warps: u32,
}

#[derive(Default)]
pub struct Trail {
    pub was_read: FixedBitSet,
    loads: Progressions<3>,
    stores: Progressions<5>,
    /// The position of each store before which the graph had grown, and its nodes then.
    growth: Progressions<2>,
    nodes_at_last_store: usize,
    arrays: Vec<Arc<str>>,
    launches: Vec<LaunchStart>,
    /// Past every thread that has started.
    next_serial: u32,
}

impl Trail {
    /// Returns the serial number of the block's first thread.
    pub fn start_block(&mut self, block: BlockId, warps: usize) -> u32 {
        let warps = warps as u32;
        if self.launches.last().is_none_or(|last| last.launch != block.launch) {
            self.launches.push(LaunchStart {
                launch: block.launch,
                serial: self.next_serial,
                warps,
            });
        }
        let threads = warps * WARP_SIZE as u32;
        let first = self.launches[self.launches.len() - 1]
            .serial
            .wrapping_add(block.index.wrapping_mul(threads));
        self.next_serial = self.next_serial.max(first.wrapping_add(threads));
        first
    }

    /// Lane 0 of a step, in the block whose first thread has the number `block_serial`.
    #[inline(always)]
    pub fn doer(step: &Step, block_serial: u32) -> Doer {
        Doer { site: step.site, serial: block_serial.wrapping_add((step.warp * WARP_SIZE) as u32) }
    }

    pub fn thread(&self, doer: Doer) -> ThreadId {
        let Some(start) = self.launches.iter().rfind(|start| start.serial <= doer.serial) else {
            return ThreadId::default();
        };
        let index = doer.serial - start.serial;
        let threads = start.warps * WARP_SIZE as u32;
        ThreadId { launch: start.launch, block: index / threads, thread: index % threads }
    }

    #[inline]
    pub fn note_load(&mut self, input: usize, doer: Doer) {
        if !self.was_read.put(input) {
            self.loads.push([input as u32, doer.site.0, doer.serial]);
        }
    }

    /// The lanes of a warp load inputs that lie a `stride` apart.
    #[inline(always)]
    pub fn note_loads(&mut self, first: usize, stride: u32, lanes: EvenLanes, warp: Doer) {
        const WORD: usize = usize::BITS as usize;
        let (count, mut is_new) = (if stride == 0 { 1 } else { lanes.count() }, false);
        if stride == 1 && first % WORD + count <= WORD {
            let (word, bits) = (
                &mut self.was_read.as_mut_slice()[first / WORD],
                usize::MAX >> (WORD - count) << (first % WORD),
            );
            (is_new, *word) = (*word & bits != bits, *word | bits);
        } else {
            for rank in 0..count as u32 {
                is_new |= !self
                    .was_read
                    .put((first as u32).wrapping_add(stride.wrapping_mul(rank)) as usize);
            }
        }
        if is_new {
            let Doer { site, serial } = warp.in_lane(lanes.first());
            self.loads.push_run([first as u32, site.0, serial], [stride, 0, lanes.gap()], count);
        }
    }

    pub fn first_load(&self, input: usize) -> Option<Doer> {
        let (_, [_, site, serial]) = self.loads.iter().find(|(_, row)| row[0] == input as u32)?;
        Some(Doer { site: Site(site), serial })
    }

    /// A number for the array of this name. Zero is for a thread's own stack.
    #[inline]
    pub fn array_number(&mut self, name: &Arc<str>) -> u32 {
        let known = self.arrays.iter().rposition(|known| Arc::ptr_eq(known, name) || known == name);
        1 + known.unwrap_or_else(|| {
            self.arrays.push(name.clone());
            self.arrays.len() - 1
        }) as u32
    }

    pub fn array(&self, store: &Store) -> Option<&Arc<str>> {
        self.arrays.get(store.array.checked_sub(1)? as usize)
    }

    /// Lanes make `count` stores, while the graph has so many `nodes`. `strides` are those of their
    /// tags, their threads and their elements.
    #[inline]
    pub fn note_stores(&mut self, first: Store, strides: [u32; 3], count: usize, nodes: usize) {
        if self.stores.runs() >= MAX_STORE_RUNS || self.stores.len() >= i32::MAX as usize {
            return;
        }
        if std::mem::replace(&mut self.nodes_at_last_store, nodes) != nodes {
            self.growth.push([self.stores.len() as u32, nodes as u32]);
        }
        let [tag, thread, element] = strides;
        self.stores.push_run(first.to_row(), [tag, 0, thread, 0, element], count);
    }

    /// How many nodes the graph had at the store with this position.
    pub fn nodes_at(&self, position: usize) -> usize {
        let last = self.growth.iter().rfind(|&(_, [since, _])| since as usize <= position);
        last.map_or(0, |(_, [_, nodes])| nodes as usize)
    }

    /// In order of time, each with its position.
    pub fn stores(&self) -> impl DoubleEndedIterator<Item = (usize, Store)> {
        self.stores.iter().map(|(position, [tag, site, serial, array, element])| {
            let doer = Doer { site: Site(site), serial };
            (position, Store { tag: Tag::from_bits(tag), doer, array, element })
        })
    }

    pub(super) fn keep_inputs(&mut self, inputs: &Range<usize>) {
        let all = std::mem::replace(&mut self.was_read, FixedBitSet::with_capacity(inputs.len()));
        self.was_read.extend(inputs.clone().positions(|input| all[input]));
        let loads =
            self.loads.iter().filter(|(_, [input, ..])| inputs.contains(&(*input as usize)));
        self.loads = loads
            .map(|(_, [input, site, serial])| [input - inputs.start as u32, site, serial])
            .collect();
        let narrowed = |(_, store): (usize, Store)| Store { tag: store.tag.among(inputs), ..store };
        self.stores = self.stores().map(narrowed).map(Store::to_row).collect();
    }

    /// With its position.
    pub fn last_store(&self, tag: Tag) -> Option<(usize, Store)> {
        self.stores().rfind(|(_, store)| store.tag == tag)
    }
}

impl Store {
    #[inline(always)]
    fn to_row(self) -> [u32; 5] {
        let Store { tag, doer, array, element } = self;
        [tag.bits(), doer.site.0, doer.serial, array, element]
    }
}
