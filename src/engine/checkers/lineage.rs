//! Inputs that never reach the result or reach it twice, and constants that reach it at all.

use std::cmp::Ordering;
use std::sync::Arc;

use super::flow::graph::{Graph, MarkKind, Tag};
use super::flow::{ConstantWin, Dataflow};
use super::reach::{Reach, Share};
use super::whereabouts::Whereabouts;
use super::wording::{number, who};
use super::{Combine, Correctness};
use crate::base::finding::{Finding, Kind, ThreadId};
use crate::base::value::Value;
use crate::base::words::some_numbers;
use crate::engine::ptx::op::Ty;
use crate::engine::sim::alu::FloatFormat;
use crate::engine::sim::{Site, Sites};

/// `raced` names the arrays with a data race, which explains whatever was lost in them.
pub fn findings(
    flow: &Dataflow,
    reach: &Reach,
    correctness: &Correctness,
    raced: &[Arc<str>],
    sites: &Sites,
) -> Vec<Finding> {
    let is_wrong = matches!(correctness, Correctness::Wrong { .. });
    // A histogram that is right has counted everything, whatever path the counts took.
    // And the variance of one value is zero whatever the value.
    // Once a maximum has met a NaN, it need look at nothing else.
    let is_settled =
        flow.combine.is_extreme() && flow.results.iter().any(|(_, value)| value.to_f64().is_nan());
    let can_be_lucky = flow.combine != Combine::Histogram
        && !is_settled
        && (flow.combine != Combine::Blend || flow.graph.input_count() > 1);
    // One float term too many can hide in the tolerance; with integers it would have shown.
    let can_hide_a_term =
        flow.combine.counts_terms() && flow.results.iter().any(|(_, value)| value.ty().is_float());
    let counts = flow.combine.counts_terms() || flow.combine == Combine::Histogram;
    let mut findings = Vec::new();
    if is_wrong || can_be_lucky {
        findings.extend(dropped(&flow.graph, reach, is_wrong, raced, sites));
    }
    if (counts && is_wrong || can_hide_a_term) && raced.is_empty() {
        findings.extend(repeated(&flow.graph, reach, sites));
    }
    if let Correctness::Wrong { result: Some(result), .. } = correctness {
        findings.extend(foreign(flow, reach, *result, sites));
    }
    findings
}

/// What lineage can say of a wrong result that no checker explains.
pub fn clearance(flow: &Dataflow, reach: Option<&Reach>) -> &'static str {
    match reach {
        None => "lineage could not follow this run, so it cannot say whether every input arrived",
        Some(reach)
            if flow.combine == Combine::Sum && reach.inputs().any(|share| share.uncounted) =>
        {
            "the inputs are packed or mixed on their way, so lineage cannot tell how often each counts"
        }
        Some(_) => {
            "every input reaches the result and every access is sound, so look at the arithmetic"
        }
    }
}

/// "333 of 1000 inputs …: elements 2, 5, 8, …"
fn headline(
    reach: &Reach,
    is_named: impl Fn(&Share) -> bool,
    [one, many]: [&str; 2],
) -> Option<(String, usize, u64)> {
    let named = reach.inputs_where(|share| is_named(&share));
    let (first, count) = (named.minimum()?, named.count_ones(..) as u64);
    let (verb, noun) = if count == 1 { (one, "element") } else { (many, "elements") };
    let message = match reach.inputs().len() {
        1 => format!("the only input {verb}"),
        all => format!("{count} of {all} inputs {verb}: {noun} {}", some_numbers(named.ones())),
    };
    Some((message, first, count))
}

fn dropped(
    graph: &Graph,
    reach: &Reach,
    is_wrong: bool,
    raced: &[Arc<str>],
    sites: &Sites,
) -> Option<Finding> {
    let (message, _, count) = headline(
        reach,
        |share| !share.arrives(),
        ["never reaches the result", "never reach the result"],
    )?;
    let lost = || (0..graph.input_count()).filter(|&input| !reach.share(input).arrives());
    let was_read = &graph.trail.was_read;
    let unread = || lost().filter(|&input| !was_read[input]);
    let mut finding = Finding { count, ..Finding::error(Kind::DroppedInput, message) };
    if let Some(input) = lost().find(|&input| was_read[input]) {
        let (last, subject) = match Whereabouts::of_champion(graph, reach, input) {
            Some(last) => (last, format!("the best of element {input} and its rivals")),
            None => (
                Whereabouts::latest(graph, reach, input, |share| !share.arrives())?,
                format!("element {input}"),
            ),
        };
        if last.element.as_ref().is_some_and(|element| raced.contains(&element.array)) {
            return None;
        }
        finding = place_loss(finding, graph, &last, &subject, sites);
    } else {
        finding = place_omission(finding, graph, unread().next()?, sites);
    }
    match unread().count() as u64 {
        0 => {}
        all if all == count => finding
            .notes
            .push(format!("no thread reads {}", if count == 1 { "it" } else { "them" })),
        1 => finding.notes.push(format!("element {} is never read at all", some_numbers(unread()))),
        some => finding
            .notes
            .push(format!("{some} of them are never read at all: {}", some_numbers(unread()))),
    }
    if !is_wrong {
        finding.notes.push("the result is right for this data, but would not be for all".into());
    }
    Some(finding)
}

fn place_loss(
    finding: Finding,
    graph: &Graph,
    last: &Whereabouts,
    subject: &str,
    sites: &Sites,
) -> Finding {
    let count = finding.count;
    let holder =
        last.element.as_ref().map_or("that value".into(), |element| format!("`{element}`"));
    if let Some(merge) = last.overwriting_merge(graph) {
        let label = format!("{} overwrites {subject} here, in {holder}", who(merge.thread));
        let mut finding = finding.at(sites, merge.site, label).first_seen(
            merge.thread,
            merge.element.as_ref(),
            count,
        );
        finding.notes.push(format!("the new value of {holder} leaves out the old one"));
        return finding;
    }
    let label = format!("{subject} is last held here, {}", last.phrase());
    let mut finding =
        finding.at(sites, last.site, label).first_seen(last.thread, last.element.as_ref(), count);
    finding.notes.push(format!("no later step carries {holder} on to the result"));
    finding
}

/// An input that nobody reads is placed at the load of the nearest that is read.
fn place_omission(finding: Finding, graph: &Graph, input: usize, sites: &Sites) -> Finding {
    let trail = &graph.trail;
    let is_read = |&other: &usize| trail.was_read[other];
    let nearest = (0..input).rfind(is_read).or_else(|| (input..graph.input_count()).find(is_read));
    if let Some((nearest, load)) = nearest.and_then(|it| Some((it, trail.first_load(it)?))) {
        return finding.at(
            sites,
            load.site,
            format!("this reads element {nearest}, but never element {input}"),
        );
    }
    match trail.stores().next_back() {
        Some((_, store)) => finding.at(sites, store.doer.site, "this is stored with no input read"),
        None => finding.at(sites, sites.latest_start(), "nothing from here on reads an input"),
    }
}

fn repeated(graph: &Graph, reach: &Reach, sites: &Sites) -> Option<Finding> {
    let (message, input, count) = headline(
        reach,
        |share| share.repeats(),
        ["is counted more than once", "are counted more than once"],
    )?;
    let mut finding = Finding { count, ..Finding::error(Kind::RepeatedInput, message) };
    let merge = Whereabouts::of_doubling(graph, reach, input);
    // With no such addition, it is the host's that counts it twice.
    if let Some(seen) = merge.or_else(|| Whereabouts::latest(graph, reach, input, Share::arrives)) {
        let label = format!("element {input} is added again here, {}", seen.phrase());
        finding = finding.at(sites, seen.site, label).first_seen(
            seen.thread,
            seen.element.as_ref(),
            count,
        );
    }
    finding.notes.push(format!("element {input} is counted {} times", reach.share(input).times));
    Some(finding)
}

/// A constant that changed the result.
struct ForeignConstant {
    value: String,
    /// Where it was stored, if it came through memory.
    born: Option<Site>,
    /// Where it met the data, unless that was in the host's fold.
    win: Option<(Site, ThreadId)>,
}

fn order(a: Value, b: Value) -> Option<Ordering> {
    a.to_integer()
        .zip(b.to_integer())
        .map_or(a.to_f64().partial_cmp(&b.to_f64()), |(a, b)| Some(a.cmp(&b)))
}

fn constant(flow: &Dataflow, reach: &Reach, result: Value) -> Option<ForeignConstant> {
    let constants = || flow.results.iter().filter(|(tag, _)| tag.is_blank());
    let in_fold = |&(tag, value): &(Tag, Value)| ForeignConstant {
        value: value.to_string(),
        born: tag.born_at(),
        win: None,
    };
    if flow.combine == Combine::Sum {
        let added = reach.marks.iter().map(|&index| &flow.graph.marks[index]).find_map(|mark| {
            match mark.what {
                // Below sm_80, a bf16 is rounded up by adding 1 to its bits.
                MarkKind::Foreign { ty: Ty::S16 | Ty::U16, .. } if result.ty().is_float() => None,
                MarkKind::Foreign { ty, bits, born } => {
                    let ty =
                        if ty.is_float() { ty } else { ty.with_sign(!result.ty().is_unsigned()) };
                    Some(ForeignConstant {
                        value: number(ty, bits),
                        born,
                        win: Some((mark.site, mark.thread)),
                    })
                }
                _ => None,
            }
        });
        let joins_data = flow.results.iter().any(|(tag, _)| tag.is_data());
        return added.or_else(|| {
            constants().find(|(_, value)| joins_data && value.to_f64() != 0.0).map(in_fold)
        });
    }
    let winning = match flow.combine {
        Combine::Min => Some(Ordering::Less),
        Combine::Max => Some(Ordering::Greater),
        _ => return None,
    };
    // Floats are often compared as integers, so the constant is read in the type that the kernel gave its results.
    let result_type = flow.results.first().map_or(result.ty(), |(_, value)| value.ty());
    let read = |constant_win: &ConstantWin, bits: u64| {
        let float =
            constant_win.ty.is_float().then(|| FloatFormat::of(constant_win.ty).value(bits));
        let float = float.and_then(|float| Value::nearest(float, result_type));
        float.unwrap_or(Value::from_bits(result_type, bits))
    };
    let is_result = |value: Value| order(value, result) == Some(Ordering::Equal);
    let constant_win = flow.constant_wins.iter().find(|constant_win| {
        is_result(read(constant_win, constant_win.constant))
            && order(result, read(constant_win, constant_win.input)) == winning
    });
    let beats_data =
        flow.results.iter().any(|&(tag, value)| tag.is_data() && order(result, value) == winning);
    let won = constant_win.map(|constant_win| ForeignConstant {
        value: read(constant_win, constant_win.constant).to_string(),
        born: constant_win.born,
        win: Some((constant_win.site, constant_win.thread)),
    });
    won.or_else(|| constants().find(|(_, value)| beats_data && is_result(*value)).map(in_fold))
}

fn foreign(flow: &Dataflow, reach: &Reach, result: Value, sites: &Sites) -> Option<Finding> {
    let ForeignConstant { value, born, win } = constant(flow, reach, result)?;
    let (effect, how, identity) = match flow.combine {
        Combine::Sum => ("is added to the sum", "adds it", "a sum's is 0"),
        Combine::Min => {
            ("wins the minimum", "lets it beat an input", "a minimum's is the type's largest value")
        }
        _ => (
            "wins the maximum",
            "lets it beat an input",
            "a maximum's is the type's most negative value",
        ),
    };
    let mut finding = Finding::error(
        Kind::ForeignValue,
        format!("the constant {value}, which is no input, {effect}"),
    );
    let won = win.map(|(site, thread)| (site, format!("{} {how} here", who(thread))));
    match (born.filter(|&site| site != Site::HOST), won) {
        (Some(born), won) => {
            finding = finding.at(sites, born, "it is stored here");
            won.map(|(site, label)| finding.see_also(sites, site, label));
        }
        (None, Some((site, label))) => finding = finding.at(sites, site, label),
        (None, None) => {}
    }
    finding.first = win.map(|(_, thread)| thread);
    if born == Some(Site::HOST) {
        finding.notes.push("it was in memory before the kernel started".into());
    }
    finding
        .notes
        .push(format!("only the identity is safe as padding or as a starting value: {identity}"));
    Some(finding)
}
