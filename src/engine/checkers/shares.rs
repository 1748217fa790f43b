//! How each input and each node enters a result.
//!
//! There may be hundreds of millions, and neighbours mostly fare alike. So a page whose shares are
//! all the same keeps only one.

use std::ops::Range;

use super::flow::graph::Link;

const PAGE_LEN: usize = 256;

/// How a value enters the result.
#[derive(Clone, Copy, Default)]
pub struct Share {
    /// As a term, this many times. A compensated sum subtracts as well as adds, and nets to one.
    pub times: i16,
    /// Also in some way that cannot be counted.
    pub uncounted: bool,
}

impl Share {
    pub const ONCE: Share = Share { times: 1, uncounted: false };
    pub const UNCOUNTED: Share = Share { times: 0, uncounted: true };

    #[inline(always)]
    pub fn arrives(self) -> bool {
        (self.times != 0) | self.uncounted
    }

    pub fn repeats(self) -> bool {
        self.times > 1 && !self.uncounted
    }

    /// What a node with this share passes to its first parent, or its second.
    #[inline(always)]
    pub fn of_parent(self, link: Link, side: usize) -> Share {
        let sign = match link {
            Link::Mix => 0,
            Link::Subtract if side == 1 => -1,
            _ => 1,
        };
        Share { times: self.times * sign, uncounted: self.uncounted | (sign == 0) & self.arrives() }
    }
}

/// A share in two bytes.
#[derive(Clone, Copy, Default, PartialEq)]
struct PackedShare(i16);

impl PackedShare {
    #[inline(always)]
    fn unpacked(self) -> Share {
        Share { times: self.0 >> 1, uncounted: self.0 & 1 != 0 }
    }

    #[inline(always)]
    fn add(&mut self, Share { times, uncounted }: Share) {
        const MOST: i16 = i16::MAX >> 1;
        let times = ((self.0 >> 1) + times).clamp(-MOST, MOST);
        self.0 = times << 1 | self.0 & 1 | i16::from(uncounted);
    }
}

#[derive(Clone)]
enum SharePage {
    Uniform(PackedShare),
    Listed(Box<[PackedShare; PAGE_LEN]>),
}

pub struct Shares {
    pages: Vec<SharePage>,
    len: usize,
}

impl Shares {
    pub fn new(len: usize) -> Shares {
        Shares {
            pages: vec![SharePage::Uniform(PackedShare::default()); len.div_ceil(PAGE_LEN)],
            len,
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn get(&self, place: usize) -> Share {
        match &self.pages[place / PAGE_LEN] {
            SharePage::Uniform(share) => share.unpacked(),
            SharePage::Listed(shares) => shares[place % PAGE_LEN].unpacked(),
        }
    }

    #[inline(always)]
    fn listed(&mut self, page: usize) -> &mut [PackedShare; PAGE_LEN] {
        let page = &mut self.pages[page];
        if let SharePage::Uniform(share) = *page {
            *page = SharePage::Listed(Box::new([share; PAGE_LEN]));
        }
        let SharePage::Listed(shares) = page else { unreachable!("it has just been listed") };
        shares
    }

    pub fn clear(&mut self, place: usize) {
        self.listed(place / PAGE_LEN)[place % PAGE_LEN] = PackedShare::default();
    }

    #[inline(always)]
    pub fn add(&mut self, place: usize, share: Share) {
        self.listed(place / PAGE_LEN)[place % PAGE_LEN].add(share);
    }

    #[inline(always)]
    pub fn add_to_all(&mut self, mut places: Range<usize>, share: Share) {
        while !places.is_empty() {
            let count = places.len().min(PAGE_LEN - places.start % PAGE_LEN);
            match &mut self.pages[places.start / PAGE_LEN] {
                SharePage::Uniform(all) if count == PAGE_LEN => all.add(share),
                _ => self
                    .change(places.start, count, |own| own.iter_mut().for_each(|it| it.add(share))),
            }
            places.start += count;
        }
    }

    /// Passes the shares of `nodes` to their parents on one side, which lie in a row from `first`.
    #[inline(always)]
    pub fn pass_on(&mut self, mut nodes: Range<usize>, mut first: usize, link: Link, side: usize) {
        while !nodes.is_empty() {
            let at = nodes.start % PAGE_LEN;
            let count = nodes.len().min(PAGE_LEN - at).min(PAGE_LEN - first % PAGE_LEN);
            match &self.pages[nodes.start / PAGE_LEN] {
                SharePage::Uniform(share) => {
                    self.add_to_all(first..first + count, share.unpacked().of_parent(link, side))
                }
                SharePage::Listed(shares) => {
                    let shares = **shares;
                    self.change(first, count, |parents| {
                        for (parent, share) in parents.iter_mut().zip(&shares[at..]) {
                            parent.add(share.unpacked().of_parent(link, side));
                        }
                    })
                }
            }
            (nodes.start, first) = (nodes.start + count, first + count);
        }
    }

    /// The places lie in one page.
    #[inline(always)]
    fn change(&mut self, first: usize, count: usize, apply: impl FnOnce(&mut [PackedShare])) {
        let shares = self.listed(first / PAGE_LEN);
        apply(&mut shares[first % PAGE_LEN..][..count]);
        if shares[0] == shares[PAGE_LEN - 1] && is_uniform(shares) {
            self.pages[first / PAGE_LEN] = SharePage::Uniform(shares[0]);
        }
    }

    /// The places before `end`, in runs that have one share.
    pub fn runs(&self, end: usize) -> impl Iterator<Item = (Range<usize>, Share)> {
        let mut start = 0;
        std::iter::from_fn(move || {
            let (first, at) = (start, start % PAGE_LEN);
            let count = match self.pages.get(first / PAGE_LEN).filter(|_| first < end)? {
                SharePage::Listed(shares) if at > 0 || !is_uniform(shares) => {
                    shares[at..].iter().take_while(|&&share| share == shares[at]).count()
                }
                _ => PAGE_LEN,
            };
            start = end.min(first + count);
            Some((first..start, self.get(first)))
        })
    }
}

#[inline(always)]
fn is_uniform(shares: &[PackedShare; PAGE_LEN]) -> bool {
    let mut differences = 0;
    for share in shares {
        differences |= share.0 ^ shares[0].0;
    }
    differences == 0
}
