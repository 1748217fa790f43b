//! The labs as a library.

mod defects;
mod fast_paths;
mod kernels;
mod lineage;
mod properties;
mod recorded;
mod reference;
mod settings;
mod source;

use std::sync::Arc;

use reduction_lab::input::{Number, Table};
use reduction_lab::labs;
use reduction_lab::labs::{Flags, Lab, LabProgram, Problem, Settings, Variant};
use reduction_lab::reduction::{Answer, Model, Op, Run};

fn lab(name: &str) -> &'static Lab {
    labs::find(name).unwrap()
}

fn only(lab: &Lab, defect: &str) -> Variant {
    Variant::Only(lab.defect(defect).unwrap())
}

/// Flags as typed: `--op sum --block 96`.
fn flags(typed: &str) -> Flags {
    let words: Vec<_> = typed.split_whitespace().collect();
    words.chunks(2).fold(Flags::NONE, |flags, pair| match *pair {
        ["--op", op] => flags.op(Op::from_name(op).unwrap()),
        ["--n", n] => flags.n(n.parse().unwrap()),
        ["--block", block] => flags.block(block.parse().unwrap()),
        ["--spare-blocks", blocks] => flags.spare_blocks(blocks.parse().unwrap()),
        ["--batch", rows] => flags.batch(rows.parse().unwrap()),
        ["--dim", dim] => flags.dim(dim.parse().unwrap()),
        ["--data", shape] => flags.shape(shape.parse().unwrap()),
        _ => panic!("unknown flag in {pair:?}"),
    })
}

fn with_data<N: Into<Number>>(
    typed: &str,
    columns: usize,
    numbers: impl IntoIterator<Item = N>,
) -> Settings {
    let table = Table::from_rows("data", columns, numbers);
    Settings { table: Some(Arc::new(table)), ..flags(typed).into() }
}

/// Three components of unit variance.
fn mixture(means: Vec<Vec<f32>>) -> Model {
    let variances = means.iter().map(|mean| vec![1.0; mean.len()]).collect();
    Model { weights: vec![0.5, 0.25, 0.25], means, variances }
}

fn simulate(lab: &'static Lab, variant: Variant, settings: &Settings) -> Run {
    let problem = Problem::new(lab, settings).unwrap();
    LabProgram::new(lab, variant).simulate(&problem, None, None).unwrap()
}

fn result(run: &Run) -> f64 {
    run.result.as_ref().and_then(Answer::scalar).expect("a scalar result").to_f64()
}

fn outcome(run: &Run) -> String {
    let Run { variant, result, error, reference, tolerance, findings, .. } = run;
    let findings: Vec<_> = findings.iter().map(|f| format!("{}: {}", f.kind, f.message)).collect();
    let [result, reference] = [result, reference].map(|a| a.as_ref().map(ToString::to_string));
    format!(
        "{variant} gave {result:?} ({error:?}) for {reference:?} ± {tolerance:e}: {findings:#?}"
    )
}

#[track_caller]
fn assert_clean(run: &Run, case: impl std::fmt::Debug) {
    assert!(run.is_clean(), "{case:?}: {}", outcome(run));
}
