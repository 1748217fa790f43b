//! Logs what crosses between the host and the device, or tampers with it, for a caller who wants to
//! know on which side a result was computed.

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::base::value::Type;
use crate::engine::sim::RegionId;

const MAX_LOGGED_BYTES: usize = 256 << 20;
/// An upload is compared with so many of the latest copies to the host.
const RECENT: usize = 8;

#[derive(Clone, Copy)]
pub enum TrafficMode<'a> {
    Ignore,
    Log,
    /// The host gets nothing but this byte in the fetches whose numbers are `chosen`.
    Spoil {
        byte: u8,
        chosen: &'a dyn Fn(usize) -> bool,
    },
    /// `edit` may change each upload, given what the same one held in an `earlier` run.
    Edit {
        earlier: &'a HostTraffic,
        edit: &'a dyn Fn(&mut [u8], &[u8]),
    },
}

#[derive(Default)]
pub struct HostTraffic {
    /// Copies in a row from one array, with no launch between them, are one fetch.
    pub fetches: Vec<LoggedFetch>,
    /// There was too much to keep.
    pub is_incomplete: bool,
    uploads: FxHashMap<UploadKey, Vec<u8>>,
}

/// An array, an offset in it, and how many uploads went there before.
type UploadKey = (RegionId, usize, usize);

pub struct LoggedFetch {
    /// Those that the host went on to read, and did not just send back.
    pub bytes: Vec<u8>,
    pub element: Option<Type>,
}

/// One copy to the host.
#[derive(Default)]
struct Download {
    fetch: usize,
    bytes: Vec<u8>,
    read: Vec<Range<usize>>,
    is_sent_back: bool,
}

/// Where a copy to the host comes from, and how many launches there have been.
#[derive(Clone, Copy, PartialEq)]
pub struct FetchSource {
    pub region: RegionId,
    pub element: Option<Type>,
    pub launches: usize,
}

pub struct TrafficLog<'a> {
    mode: TrafficMode<'a>,
    traffic: HostTraffic,
    upload_counts: FxHashMap<(RegionId, usize), usize>,
    downloads: Vec<Download>,
    sources: Vec<FetchSource>,
    logged_bytes: usize,
}

impl<'a> TrafficLog<'a> {
    pub fn new(mode: TrafficMode<'a>) -> TrafficLog<'a> {
        TrafficLog {
            mode,
            traffic: HostTraffic::default(),
            upload_counts: FxHashMap::default(),
            downloads: Vec::new(),
            sources: Vec::new(),
            logged_bytes: 0,
        }
    }

    fn has_room_for(&mut self, bytes: &[u8]) -> bool {
        self.logged_bytes += bytes.len() + size_of::<Download>();
        self.traffic.is_incomplete = self.logged_bytes > MAX_LOGGED_BYTES;
        !self.traffic.is_incomplete
    }

    fn upload_key(&mut self, region: RegionId, offset: usize) -> UploadKey {
        let count = self.upload_counts.entry((region, offset)).or_default();
        *count += 1;
        (region, offset, *count - 1)
    }

    /// Returns what the device is to get.
    pub fn upload<'b>(
        &mut self,
        region: RegionId,
        offset: usize,
        bytes: &'b [u8],
    ) -> Cow<'b, [u8]> {
        let mut sent = Cow::Borrowed(bytes);
        let mode = self.mode;
        match mode {
            TrafficMode::Log if self.has_room_for(bytes) => {
                let key = self.upload_key(region, offset);
                self.traffic.uploads.insert(key, bytes.to_vec());
                for download in self.downloads.iter_mut().rev().take(RECENT) {
                    download.is_sent_back |= bytes.starts_with(&download.bytes);
                }
            }
            TrafficMode::Edit { earlier, edit } => {
                let before = earlier.uploads.get(&self.upload_key(region, offset));
                if let Some(before) = before.filter(|before| before.len() == bytes.len()) {
                    edit(sent.to_mut(), before);
                }
            }
            _ => {}
        }
        sent
    }

    fn fetch_number(&mut self, source: FetchSource) -> usize {
        if self.sources.last() != Some(&source) {
            self.sources.push(source);
        }
        self.sources.len() - 1
    }

    /// The byte that the host is to get in place of each that it copies, if any.
    pub fn spoiler(&mut self, source: FetchSource) -> Option<u8> {
        let TrafficMode::Spoil { byte, chosen } = self.mode else { return None };
        chosen(self.fetch_number(source)).then_some(byte)
    }

    /// Returns the copy's number, if it is logged.
    pub fn download(&mut self, source: FetchSource, bytes: &[u8]) -> Option<usize> {
        (matches!(self.mode, TrafficMode::Log) && self.has_room_for(bytes)).then(|| {
            let fetch = self.fetch_number(source);
            self.downloads.push(Download { fetch, bytes: bytes.to_vec(), ..Download::default() });
            self.downloads.len() - 1
        })
    }

    pub fn note_reads(&mut self, download: usize, runs: Vec<Range<usize>>) {
        self.downloads[download].read = runs;
    }

    pub fn finish(self) -> HostTraffic {
        let empty =
            |source: &FetchSource| LoggedFetch { bytes: Vec::new(), element: source.element };
        let mut fetches: Vec<_> = self.sources.iter().map(empty).collect();
        let kept = self.downloads.into_iter().filter(|download| !download.is_sent_back);
        for Download { fetch, bytes, read, .. } in kept {
            read.into_iter().for_each(|run| fetches[fetch].bytes.extend(&bytes[run]));
        }
        HostTraffic { fetches, ..self.traffic }
    }
}
