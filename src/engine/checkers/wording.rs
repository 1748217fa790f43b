//! Phrases and labels that the checkers' findings share.

use std::sync::Arc;

use crate::base::finding::{ArrayElement, Finding, Label, ThreadId};
use crate::base::value::Value;
use crate::engine::ptx::op::Ty;
use crate::engine::ptx::program::Place;
use crate::engine::sim::alu::FloatFormat;
use crate::engine::sim::{Memory, Site, Sites, WarpAccess};

/// More places than this bury the first.
const MAX_RELATED: usize = 4;

impl ArrayElement {
    pub(super) fn touched(warp_access: &WarpAccess, lane: usize, memory: &Memory) -> ArrayElement {
        ArrayElement {
            array: memory.regions[warp_access.region].name.clone(),
            index: Some(warp_access.offsets[lane].div_euclid(warp_access.access.ty.bytes() as i64)),
        }
    }
}

/// "thread 3 of block 1"
pub fn who(thread: ThreadId) -> String {
    format!("thread {} of block {}", thread.thread, thread.block)
}

/// A register's value.
pub fn number(ty: Ty, cell: u64) -> String {
    match ty {
        Ty::F32 => Value::F32(f32::from_bits(cell as u32)).to_string(),
        _ if ty.is_float() => Value::F64(FloatFormat::of(ty).value(cell)).to_string(),
        _ => ty.integer(cell).to_string(),
    }
}

impl Finding {
    /// Sets the place, and points out the call if the site is in a helper.
    pub(super) fn at(mut self, sites: &Sites, site: Site, text: impl Into<String>) -> Finding {
        if let Some(place) = sites.place(site) {
            self.place = Some(Label { span: place.span.clone(), text: text.into() });
            let caller = place.caller.clone().filter(|caller| !caller.same_line(&place.span));
            self.related.extend(caller.map(|span| Label { span, text: "called from here".into() }));
        }
        self
    }

    /// Adds a related place, unless its line is already marked.
    pub(super) fn see_also(&mut self, sites: &Sites, site: Site, text: impl Into<String>) -> bool {
        let marked = |place: &&Place| {
            self.place.iter().chain(&self.related).any(|label| label.span.same_line(&place.span))
        };
        let Some(place) =
            sites.place(site).filter(|place| !marked(place) && self.related.len() < MAX_RELATED)
        else {
            return false;
        };
        self.related.push(Label { span: place.span.clone(), text: text.into() });
        true
    }

    pub(super) fn first_seen(
        self,
        thread: ThreadId,
        element: Option<&ArrayElement>,
        count: u64,
    ) -> Finding {
        Finding { first: Some(thread), element: element.cloned(), count, ..self }
    }
}

/// Sorts items into causes: an item joins the first cause that holds one like it.
pub fn by_cause<T>(
    items: impl IntoIterator<Item = T>,
    alike: impl Fn(&T, &T) -> bool,
) -> Vec<Vec<T>> {
    let mut causes: Vec<Vec<T>> = Vec::new();
    for item in items {
        match causes.iter_mut().find(|cause| cause.iter().any(|known| alike(known, &item))) {
            Some(cause) => cause.push(item),
            None => causes.push(vec![item]),
        }
    }
    causes
}

/// The names other than the first, each once.
pub fn other_names<'a>(mut names: impl Iterator<Item = &'a Arc<str>>) -> Vec<&'a Arc<str>> {
    let first = names.next();
    names.fold(Vec::new(), |mut others, name| {
        if Some(name) != first && !others.contains(&name) {
            others.push(name);
        }
        others
    })
}
