//! A manifest as it is written.

use std::collections::BTreeMap;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use strum::VariantArray;

use crate::base::finding::Kind;
use crate::base::value::Type;
use crate::base::words::{choices, plain};
use crate::reduction::Op;
use crate::tools::exercise::budget::SolutionCounts;
use crate::tools::exercise::harness::StatedLaunch;
use crate::tools::exercise::marking::Penalty;
use crate::tools::exercise::trial::TrialGroup;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub title: String,
    #[serde(default)]
    pub headers: Vec<String>,
    #[serde(default)]
    pub exercises: Vec<ExerciseSpec>,
    #[serde(default)]
    pub parts: Vec<PartSpec>,
    #[serde(default)]
    pub labs: BTreeMap<String, Contract>,
    /// Whether it is the students' copy, which has no solutions.
    #[serde(default)]
    pub handout: bool,
    /// Files that it holds, in place of those beside it.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
    /// In a handout, by exercise.
    #[serde(default)]
    pub solution_counts: BTreeMap<String, SolutionCounts>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PartSpec {
    pub title: String,
    pub exercises: Vec<ExerciseSpec>,
}

/// What a lab's host promises, and so what all of that lab's exercises are held to.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contract {
    pub host: String,
    pub trials: Vec<TrialGroup>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExerciseSpec {
    pub name: String,
    pub title: String,
    pub task: String,
    #[serde(default)]
    pub hints: Vec<String>,
    #[serde(default)]
    pub cause: String,
    #[serde(default)]
    pub lesson: String,
    pub points: Option<f64>,
    #[serde(default, deserialize_with = "kinds")]
    pub finds: Vec<Kind>,
    /// A lab or a case that supplies the code and the launch.
    pub from: Option<Borrowing>,
    #[serde(default, deserialize_with = "op")]
    pub op: Option<Op>,
    #[serde(rename = "type")]
    pub ty: Option<Type>,
    pub out_type: Option<Type>,
    pub bins: Option<usize>,
    pub reference: Option<String>,
    pub launch: Option<StatedLaunch>,
    pub main: Option<String>,
    pub tolerance: Option<f64>,
    pub host_partials: Option<usize>,
    #[serde(default)]
    pub clean_points: f64,
    #[serde(default, deserialize_with = "penalties")]
    pub penalties: BTreeMap<Kind, Penalty>,
    #[serde(default)]
    pub forbidden_headers: Vec<String>,
    #[serde(default)]
    trials: Vec<TrialGroup>,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub enum Borrowing {
    Lab { lab: String, defect: Option<String> },
    Case { case: String, strides: Option<bool>, launches: Option<u32> },
}

impl ExerciseSpec {
    /// There is at least one.
    pub fn groups(&self) -> Vec<TrialGroup> {
        if self.trials.is_empty() { vec![TrialGroup::default()] } else { self.trials.clone() }
    }
}

fn op<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Op>, D::Error> {
    let name = String::deserialize(from)?;
    let unknown = || format!("`{}` is none of {}", plain(&name), choices(Op::VARIANTS));
    Op::from_name(&name).map(Some).ok_or_else(|| Error::custom(unknown()))
}

fn kind<E: Error>(name: &str) -> Result<Kind, E> {
    let unknown = || format!("`{}` is none of {}", plain(name), choices(Kind::VARIANTS));
    name.parse().map_err(|_| E::custom(unknown()))
}

fn kinds<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Kind>, D::Error> {
    Vec::<String>::deserialize(from)?.iter().map(|name| kind(name)).collect()
}

fn penalties<'de, D: Deserializer<'de>>(from: D) -> Result<BTreeMap<Kind, Penalty>, D::Error> {
    let entry = |(name, penalty): (String, Penalty)| match kind(&name)? {
        Kind::WrongResult | Kind::Hang | Kind::Crash => {
            Err(Error::custom(format!("`{name}` leaves no right result, so it always fails")))
        }
        Kind::OrderDependent => Err(Error::custom(format!("`{name}` is only ever a note"))),
        kind => Ok((kind, penalty)),
    };
    BTreeMap::deserialize(from)?.into_iter().map(entry).collect()
}
