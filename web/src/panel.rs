//! A lab's panel: a form and a command line that say the same thing.

use anyhow::Context;
use reduction_lab::cli;
use reduction_lab::labs::{self, Lab};
use reduction_lab::reduction::{DataShape, lengths};
use reduction_lab::tools::sweep::BLOCKS;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::line::CommandLine;

const VIEWS: [&str; 3] = ["run", "trace", "sweep"];
const VERSIONS: [&str; 5] = ["--buggy", "--fixed", "--tuned", "--only", "--fixed-through"];
const OWN_DATA: [&str; 4] = ["--values", "--input", "--column", "--decimal"];

/// It keeps the flags of all its views, so that going from one to another and back loses none.
pub type PanelState = CommandLine;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PanelChange {
    Line(String),
    View(String),
    /// A field's name and its new value.
    Field(String, String),
}

#[derive(Serialize)]
pub struct Form {
    state: PanelState,
    line: String,
    fields: Vec<Field>,
}

#[derive(Serialize)]
struct Field {
    name: &'static str,
    label: &'static str,
    value: String,
    /// What holds while it is empty.
    placeholder: String,
    /// Values and their labels. With none, any text is taken.
    options: Vec<(String, String)>,
}

pub fn change(state: Option<PanelState>, change: PanelChange) -> anyhow::Result<Form> {
    let mut aside = None;
    let state = match (state, change) {
        (state, PanelChange::Line(line)) => {
            let parsed = CommandLine::parse(&line)?;
            match state {
                // `lab explain`, say, leaves the form as it is.
                Some(state) if !VIEWS.contains(&parsed.view.as_str()) => {
                    aside = Some(line);
                    state
                }
                _ => parsed,
            }
        }
        (Some(state), PanelChange::View(view)) => PanelState { view, ..state },
        (Some(state), PanelChange::Field(name, value)) => edited(state, &name, value.trim()),
        (None, _) => anyhow::bail!("type a command first"),
    };
    let lab = labs::find(state.subject.as_deref().context("name a lab")?)?;
    let line = aside.unwrap_or_else(|| for_view(state.clone()).to_line(&VERSIONS));
    Ok(Form { fields: fields(lab, &state), line, state })
}

fn edited(mut state: PanelState, name: &str, value: &str) -> PanelState {
    // Another run may have no such launch or block.
    state.remove(&["--launch", "--block-index"]);
    match name {
        "version" => state.remove(&VERSIONS),
        "n" | "data" => state.remove(&OWN_DATA),
        "values" => {
            state.remove(&["--n", "--data", "--lengths", "--input", "--column", "--decimal"])
        }
        "block" => state.remove(&["--blocks"]),
        _ => {}
    }
    match (name, value.split_once(' ')) {
        (_, _) if value.is_empty() => state.remove(&[&format!("--{name}")]),
        ("version", Some((flag, defect))) => state.set(flag, defect),
        ("version", None) => drop(state.flags.insert(value.to_owned(), Vec::new())),
        _ => state.set(&format!("--{name}"), value),
    }
    state
}

/// A run has one length and block size. A sweep has many, with the reader's among them.
fn for_view(mut state: PanelState) -> PanelState {
    if state.view == "sweep" {
        add_to_axis(&mut state, "--n", "--lengths", &lengths::USUAL);
        add_to_axis(&mut state, "--block", "--blocks", &BLOCKS);
    } else if let (Some(block), "run") = (first_block(&state), state.view.as_str()) {
        state.set("--block", &block);
    }
    state
}

fn add_to_axis(state: &mut PanelState, one: &str, many: &str, usual: &[usize]) {
    // What is no number stays where it is, for the command to refuse.
    let Some(Ok(size)) = state.get(one).map(cli::count::<usize>) else { return };
    let size = size.to_string();
    state.remove(&[one]);
    let usual: Vec<String> = usual.iter().map(usize::to_string).collect();
    let sizes = state.get(many).map_or(usual.join(","), str::to_owned);
    if sizes.split(',').all(|known| known != size) {
        state.set(many, &format!("{sizes},{size}"));
    }
}

fn first_block(state: &PanelState) -> Option<String> {
    state.get("--blocks")?.split(',').next().map(str::to_owned)
}

fn fields(lab: &Lab, state: &PanelState) -> Vec<Field> {
    let shown = state.get("--only").and_then(|name| lab.defect(name).ok());
    let defaults = shown.map_or(lab.defaults, |defect| lab.shows(defect).or(lab.defaults));
    let has_own_data = OWN_DATA.iter().any(|name| state.get(name).is_some());
    let text = |name: &'static str, label, default: Option<String>| Field {
        name,
        label,
        value: state.get(&format!("--{name}")).unwrap_or_default().to_owned(),
        placeholder: default.unwrap_or_default(),
        options: Vec::new(),
    };
    let choice = |name, label, default: &str, names: Vec<&str>| {
        let field = text(name, label, None);
        let mut options: Vec<_> = names.iter().map(|&name| (name.into(), name.into())).collect();
        if !names.contains(&default) {
            options.insert(0, (default.to_owned(), default.to_owned()));
        }
        let value = if field.value.is_empty() { default.to_owned() } else { field.value.clone() };
        Field { value, options, ..field }
    };

    let length = if has_own_data { None } else { defaults.n.map(|n| n.to_string()) };
    let block = first_block(state).or(defaults.block.map(|block| block.to_string()));
    let shape =
        if has_own_data { "" } else { defaults.shape.unwrap_or(DataShape::Original).name() };
    let op =
        state.get("--op").and_then(|name| name.parse().ok()).or(defaults.op).unwrap_or(lab.ops[0]);
    let shapes = DataShape::VARIANTS.iter().filter(|shape| shape.check(op, lab.ty).is_ok());
    let mut fields = vec![
        version(lab, state),
        text("n", "Length", length),
        text("block", "Block size", block),
        choice("data", "Data", shape, shapes.map(|shape| shape.name()).collect()),
        text("values", "Or your values", None),
    ];
    if lab.ops.len() > 1 {
        fields.push(choice(
            "op",
            "Operation",
            op.name(),
            lab.ops.iter().map(|op| op.name()).collect(),
        ));
    }
    if let Some(blocks) = defaults.spare_blocks {
        fields.push(text("spare-blocks", "Spare blocks", Some(blocks.to_string())));
    }
    if let Some(rows) = defaults.batch {
        fields.push(text("batch", "Rows", Some(rows.to_string())));
    }
    if let Some(dim) = defaults.dim {
        fields.push(text("dim", "Dimensions", Some(dim.to_string())));
    }
    fields
}

fn version(lab: &Lab, state: &PanelState) -> Field {
    let mut options = vec![
        ("--buggy".to_owned(), "all: the buggy program".to_owned()),
        ("--fixed".to_owned(), "none: the fixed program".to_owned()),
        ("--tuned".to_owned(), "none: the tuned program".to_owned()),
        (String::new(), "buggy and fixed".to_owned()),
    ];
    for (flag, words) in [("--only", "only"), ("--fixed-through", "fixed through")] {
        let option = |name| (format!("{flag} {name}"), format!("{words} {name}"));
        options.extend(lab.all_defects().map(|defect| option(defect.name)));
    }
    let given = state.flags.iter().find(|(name, _)| VERSIONS.contains(&name.as_str()));
    let value = given.map(|(name, values)| format!("{name} {}", values.concat()).trim().to_owned());
    let value = value.unwrap_or_default();
    Field { name: "version", label: "Defects", value, placeholder: String::new(), options }
}
