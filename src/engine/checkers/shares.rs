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

    #[inline]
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
    /// The pages whose shares no one will ask for once they are passed on, in order.
    droppable: Vec<u32>,
}

impl Shares {
    pub fn new(len: usize) -> Shares {
        Shares {
            pages: vec![SharePage::Uniform(PackedShare::default()); len.div_ceil(PAGE_LEN)],
            len,
            droppable: Vec::new(),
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

    #[inline]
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

    #[inline]
    pub fn add(&mut self, place: usize, share: Share) {
        self.listed(place / PAGE_LEN)[place % PAGE_LEN].add(share);
        if place.is_multiple_of(PAGE_LEN) {
            self.change(place, 0, |_| {});
        }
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

    /// Passes the shares of `nodes` to their parents on one side, which lie a `stride` apart.
    #[inline(always)]
    pub fn pass_on(
        &mut self,
        mut nodes: Range<usize>,
        (mut first, stride): (usize, usize),
        link: Link,
        side: usize,
    ) {
        while !nodes.is_empty() {
            let at = nodes.start % PAGE_LEN;
            let room = PAGE_LEN - first % PAGE_LEN;
            let fitting = if stride <= 1 { room } else { room.div_ceil(stride) };
            let count = nodes.len().min(PAGE_LEN - at).min(fitting);
            let passed = |share: PackedShare| share.unpacked().of_parent(link, side);
            let spanned = (count - 1) * stride + 1;
            match (&self.pages[nodes.start / PAGE_LEN], stride) {
                (&SharePage::Uniform(share), _) if !passed(share).arrives() => {}
                (&SharePage::Uniform(share), 1) => {
                    self.add_to_all(first..first + count, passed(share))
                }
                (&SharePage::Uniform(share), _) => self.change(first, spanned, |parents| {
                    (0..count).for_each(|rank| parents[rank * stride].add(passed(share)))
                }),
                (SharePage::Listed(shares), _) => {
                    let shares = **shares;
                    self.change(
                        first,
                        spanned,
                        #[inline(always)]
                        |parents| {
                            let shares = &shares[at..at + count];
                            if stride == 1 {
                                for (parent, &share) in parents.iter_mut().zip(shares) {
                                    parent.add(passed(share));
                                }
                            } else {
                                for (rank, &share) in shares.iter().enumerate() {
                                    parents[rank * stride].add(passed(share));
                                }
                            }
                        },
                    )
                }
            }
            (nodes.start, first) = (nodes.start + count, first + count * stride);
        }
    }

    /// From now on, the pages in which nothing has a share yet may be [dropped](Shares::drop_from).
    /// Those before `first` are kept too.
    pub fn keep_only_credited(&mut self, first: usize) {
        let is_clear = |page: &SharePage| matches!(page, SharePage::Uniform(PackedShare(0)));
        let pages = self.pages.iter().enumerate().skip(first.div_ceil(PAGE_LEN));
        self.droppable =
            pages.filter(|(_, page)| is_clear(page)).map(|(at, _)| at as u32).collect();
    }

    #[inline(always)]
    pub fn drop_from(&mut self, place: usize) {
        while let Some(page) = self.droppable.pop_if(|page| *page as usize * PAGE_LEN >= place) {
            self.pages[page as usize] = SharePage::Uniform(PackedShare::default());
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

    /// The places, in runs that have one share.
    pub fn runs(&self, places: Range<usize>) -> impl Iterator<Item = (Range<usize>, Share)> {
        let Range { mut start, end } = places;
        std::iter::from_fn(move || {
            let (first, at) = (start, start % PAGE_LEN);
            let count = match self.pages.get(first / PAGE_LEN).filter(|_| first < end)? {
                SharePage::Uniform(_) => PAGE_LEN - at,
                SharePage::Listed(shares) => shares[at..]
                    .iter()
                    .take(end - first)
                    .take_while(|&&it| it == shares[at])
                    .count(),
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
