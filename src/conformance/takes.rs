//! The runs of the labs that are recorded on a GPU, for the book to show and the tests to check.
//!
//! What the card returned is kept as data, and a transcript is worded from that. So a change of
//! wording needs no GPU.

use std::collections::BTreeMap;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use crate::device::Device;
use crate::device::gpu::{Card, Gpu};
use crate::labs::tally::{self, Job, Tally};
use crate::labs::{self, Flags, LABS, Lab, Problem, Program, Settings, Variant};
use crate::report::command::Replay;
use crate::report::run::Report;

/// One `lab run … --device gpu`.
pub struct Take {
    pub name: String,
    lab: &'static Lab,
    /// `None` runs buggy and fixed side by side.
    variant: Option<Variant>,
    flags: Flags,
    repeat: u32,
}

/// Each lab, each defect alone, and a few longer runs that show what timing does.
pub fn all() -> anyhow::Result<Vec<Take>> {
    let mut takes = Vec::new();
    for &lab in LABS {
        let take = |name, variant| Take { name, lab, variant, flags: Flags::NONE, repeat: 20 };
        takes.push(take(lab.name.to_owned(), None));
        takes.extend(lab.defects.iter().map(|defect| {
            take(format!("{}.{}", lab.name, defect.name), Some(Variant::Only(defect)))
        }));
    }
    let in_place = Variant::Only(labs::find("reduce")?.defect("in-place")?);
    let longer = [
        ("dot-atomic", "million", Variant::Fixed, Flags::NONE.n(1_000_000), 50),
        ("variance", "million", Variant::Buggy, Flags::NONE.n(1 << 20), 20),
        ("reduce", "in-place.many", in_place, Flags::NONE, 1500),
    ];
    for (lab, suffix, variant, flags, repeat) in longer {
        let name = format!("{lab}.{suffix}");
        takes.push(Take { name, lab: labs::find(lab)?, variant: Some(variant), flags, repeat });
    }
    Ok(takes)
}

impl Take {
    pub fn programs(&self) -> Vec<Program> {
        let variants = self.variant.map_or(vec![Variant::Buggy, Variant::Fixed], |one| vec![one]);
        variants.into_iter().map(|variant| Program::new(self.lab, variant)).collect()
    }

    pub fn problem(&self) -> anyhow::Result<Problem> {
        let mut settings = Settings::from(self.flags);
        if let Some(Variant::Only(defect)) = self.variant {
            settings = settings.showing(defect);
        }
        Ok(Problem::new(self.lab, &settings)?)
    }

    /// Each program's tallies, as found and dirty, starting from a new process as `lab run` does.
    pub fn on_gpu(&self, gpu: &mut Gpu) -> anyhow::Result<Vec<Vec<Tally>>> {
        let problem = &self.problem()?;
        let host = |program: Program| {
            move |device: &mut dyn Device| program.run_on(device, "gpu", problem)
        };
        let hosts: Vec<_> = self.programs().into_iter().map(host).collect();
        let jobs: Vec<Job> = hosts.iter().map(|host| host as Job).collect();
        gpu.forget();
        tally::on_gpu(gpu, &jobs, self.repeat, &|| ()).with_context(|| self.name.clone())
    }

    fn command(&self) -> Replay {
        let run = Replay::new("run");
        let run = match self.variant {
            Some(variant) => run.program(&Program::new(self.lab, variant)),
            None => run.arg(self.lab.name),
        };
        run.args(self.flags.args()).flag("--device", "gpu").flag("--repeat", self.repeat)
    }
}

/// What one card returned for every take.
#[derive(Serialize, Deserialize)]
pub struct Album {
    pub card: Card,
    pub takes: BTreeMap<String, Vec<Vec<Tally>>>,
}

impl Album {
    pub fn tallies(&self, take: &Take) -> anyhow::Result<&Vec<Vec<Tally>>> {
        let missing = || format!("`{}` is new: run `lab record` on a GPU", take.name);
        self.takes.get(&take.name).with_context(missing)
    }

    /// The command and what it prints, under the name of the card.
    pub fn transcript(&self, take: &Take) -> anyhow::Result<String> {
        let (problem, programs) = (take.problem()?, take.programs());
        let tallies = self.tallies(take)?.clone();
        let text = Report::recorded(&problem, &programs, self.card.clone(), tallies).text();
        Ok(self.labelled(&take.command(), &text))
    }

    pub fn labelled(&self, command: &Replay, output: &str) -> String {
        let output = anstream::adapter::strip_str(output).to_string();
        format!("# Recorded on {}\n$ {command}\n{}\n", self.card, output.trim_end())
    }
}
