//! Where an input was when it was lost, or counted again.

use std::sync::Arc;

use super::flow::graph::{Graph, Origin, Tag};
use super::flow::trail::{Doer, Store};
use super::reach::{Reach, Share};
use super::wording::who;
use crate::base::finding::{ArrayElement, ThreadId};
use crate::engine::sim::Site;

/// A place at which a thread had a value in hand.
pub struct Whereabouts {
    pub site: Site,
    pub thread: ThreadId,
    /// Where it put the value, unless it kept it to itself.
    pub element: Option<ArrayElement>,
    /// The store, with its position among all stores.
    store: Option<(usize, Store)>,
}

impl Whereabouts {
    pub fn of(graph: &Graph, doer: Doer) -> Whereabouts {
        Whereabouts {
            site: doer.site,
            thread: graph.trail.thread(doer),
            element: None,
            store: None,
        }
    }

    fn of_store(graph: &Graph, (position, store): (usize, Store)) -> Whereabouts {
        let element = |array: &Arc<str>| ArrayElement {
            array: array.clone(),
            index: Some(store.element.into()),
        };
        Whereabouts {
            element: graph.trail.array(&store).map(element),
            store: Some((position, store)),
            ..Whereabouts::of(graph, store.doer)
        }
    }

    pub fn phrase(&self) -> String {
        match &self.element {
            Some(element) => format!("in `{element}`, by block {}", self.thread.block),
            None => format!("by {}", who(self.thread)),
        }
    }

    /// Where branches choose between values, the last winner of the comparisons that an input entered.
    pub fn of_champion(graph: &Graph, reach: &Reach, input: usize) -> Option<Whereabouts> {
        if graph.compared_pairs.is_empty() {
            return None;
        }
        let descends = reach.descendants(graph, |index| index == input);
        let champion = graph.compared_pairs.iter().fold(None, |champion, &[winner, loser]| {
            let is_ours = |tag: Tag| {
                champion
                    .map_or(reach.place(tag).is_some_and(|place| descends[place]), |own| own == tag)
            };
            if is_ours(winner) || is_ours(loser) { Some(winner) } else { champion }
        })?;
        if let Some(store) = graph.trail.last_store(champion) {
            return Some(Whereabouts::of_store(graph, store));
        }
        let doer = match champion.origin() {
            Origin::Input(index) => graph.trail.first_load(index)?,
            Origin::Node(index) => graph.nodes.get(index).maker,
            _ => return None,
        };
        Some(Whereabouts::of(graph, doer))
    }

    /// The last that was seen of any value that descends from an input and is of interest.
    pub fn latest(
        graph: &Graph,
        reach: &Reach,
        input: usize,
        is_of_interest: impl Fn(Share) -> bool,
    ) -> Option<Whereabouts> {
        let descends = reach.descendants(graph, |index| index == input);
        let counts = |place: usize| descends[place] && is_of_interest(reach.share(place));
        let made = graph.nodes.iter().rfind(|(index, node)| {
            counts(graph.input_count() + index) && node.maker.site != Site::HOST
        });
        let stored = graph.trail.stores().rfind(|(_, it)| reach.place(it.tag).is_some_and(counts));
        match (made, stored) {
            (Some((index, node)), _)
                if stored.is_none_or(|(at, _)| graph.trail.nodes_at(at) <= index) =>
            {
                Some(Whereabouts::of(graph, node.maker))
            }
            (_, Some(store)) => Some(Whereabouts::of_store(graph, store)),
            (_, None) => Some(Whereabouts::of(graph, graph.trail.first_load(input)?)),
        }
    }

    /// The first addition whose two sides both hold an input.
    pub fn of_doubling(graph: &Graph, reach: &Reach, input: usize) -> Option<Whereabouts> {
        let descends = reach.descendants(graph, |index| index == input);
        let holds = |tag| reach.place(tag).is_some_and(|place| descends[place]);
        let (index, node) = graph.nodes.iter().find(|(index, node)| {
            reach.share(graph.input_count() + index).arrives()
                && node.parents.into_iter().all(holds)
        })?;
        // A sum that its own line stores is best known by its element.
        let mut stores = graph.trail.stores();
        let stored = stores.find(|(_, store)| store.tag.origin() == Origin::Node(index));
        let stored = stored.filter(|(_, store)| {
            store.doer.serial == node.maker.serial
                && store.doer.site.0.abs_diff(node.maker.site.0) <= 1
        });
        Some(
            stored
                .map_or(Whereabouts::of(graph, node.maker), |it| Whereabouts::of_store(graph, it)),
        )
    }

    /// The step of a tree that replaced this stored value with one made of the array's other
    /// elements, as `slots[t] = slots[t + gap]` does.
    pub fn overwriting_merge(&self, graph: &Graph) -> Option<Whereabouts> {
        let (position, held) = self.store.filter(|(_, store)| store.array != 0)?;
        let in_array = || {
            let is_ours = move |store: &Store| {
                let thread = graph.trail.thread(store.doer);
                (thread.launch, thread.block) == (self.thread.launch, self.thread.block)
            };
            graph.trail.stores().filter(move |(_, it)| it.array == held.array && is_ours(it))
        };
        let (later, next) =
            in_array().find(|&(at, it)| at > position && it.element == held.element)?;
        let parents = match next.tag.origin() {
            Origin::Node(index) => graph.nodes.get(index).parents,
            _ => [next.tag; 2],
        };
        let is_source = |tag: Tag| tag.is_data() && (tag == next.tag || parents.contains(&tag));
        let mut earlier = in_array().take_while(|&(at, _)| at < later);
        let is_merge = earlier.any(|(_, it)| is_source(it.tag) && it.element != held.element);
        is_merge.then(|| Whereabouts::of_store(graph, (later, next)))
    }
}
