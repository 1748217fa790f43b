//! The runs of the labs that are recorded on a GPU, for the book to show and the tests to check.
//!
//! What the card returned is kept as data, and a transcript is worded from that. So a change of
//! wording needs no GPU.

use std::collections::BTreeMap;

use anyhow::Context;
use reduction_lab::base::finding::Kind;
use reduction_lab::device::Device;
use reduction_lab::device::gpu::{Card, Gpu};
use reduction_lab::labs;
use reduction_lab::labs::{Flags, LABS, Lab, LabProgram, Problem, Settings, Variant};
use reduction_lab::reduction::tally;
use reduction_lab::reduction::tally::{Job, Tally};
use reduction_lab::view::command::Replay;
use reduction_lab::view::run::RunPage;
use serde::{Deserialize, Serialize};

/// One `lab run … --device gpu`.
pub struct RecordedRun {
    pub name: String,
    lab: &'static Lab,
    /// `None` runs buggy and fixed side by side.
    variant: Option<Variant>,
    flags: Flags,
    repeat: u32,
}

/// Each lab, each defect alone, and a few longer runs that show what timing does.
pub fn all() -> anyhow::Result<Vec<RecordedRun>> {
    let mut runs = Vec::new();
    for &lab in LABS {
        let recorded =
            |name, variant| RecordedRun { name, lab, variant, flags: Flags::NONE, repeat: 20 };
        runs.push(recorded(lab.name.to_owned(), None));
        // What hangs on the simulator is never launched on a GPU.
        let ending = lab.defects.iter().filter(|defect| defect.kinds != [Kind::Hang]);
        runs.extend(ending.map(|defect| {
            recorded(format!("{}.{}", lab.name, defect.name), Some(Variant::Only(defect)))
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
        runs.push(RecordedRun {
            name,
            lab: labs::find(lab)?,
            variant: Some(variant),
            flags,
            repeat,
        });
    }
    Ok(runs)
}

impl RecordedRun {
    pub fn programs(&self) -> Vec<LabProgram> {
        let variants = self.variant.map_or(vec![Variant::Buggy, Variant::Fixed], |one| vec![one]);
        variants.into_iter().map(|variant| LabProgram::new(self.lab, variant)).collect()
    }

    pub fn problem(&self) -> anyhow::Result<Problem> {
        let mut settings = Settings::from(self.flags);
        if let Some(Variant::Only(defect)) = self.variant {
            settings = settings.showing(self.lab, defect);
        }
        Ok(Problem::new(self.lab, &settings)?)
    }

    /// Each program's tallies, as found and dirty, starting from a new process as `lab run` does.
    pub fn on_gpu(&self, gpu: &mut Gpu) -> anyhow::Result<Vec<Vec<Tally>>> {
        let problem = &self.problem()?;
        let host = |program: LabProgram| {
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
            Some(variant) => run.program(&LabProgram::new(self.lab, variant)),
            None => run.arg(self.lab.name),
        };
        run.args(self.flags.args()).flag("--device", "gpu").flag("--repeat", self.repeat)
    }
}

/// What one card returned for one run.
#[derive(Serialize, Deserialize)]
pub struct CardResults {
    pub card: Card,
    /// Each program's, as found and dirty.
    pub tallies: Vec<Vec<Tally>>,
}

/// By the runs' names.
#[derive(Default, Serialize, Deserialize)]
pub struct Recordings(pub BTreeMap<String, CardResults>);

impl Recordings {
    pub fn of(&self, run: &RecordedRun) -> anyhow::Result<&CardResults> {
        let missing =
            || format!("`{0}` is new: run `cargo run --example record {0}` on a GPU", run.name);
        self.0.get(&run.name).with_context(missing)
    }

    /// The command and what it prints, under the name of the card.
    pub fn transcript(&self, run: &RecordedRun) -> anyhow::Result<String> {
        let CardResults { card, tallies } = self.of(run)?;
        let problem = run.problem()?;
        let programs = run.programs();
        let text = RunPage::recorded(&problem, &programs, card.clone(), tallies.clone()).text();
        Ok(labelled(card, &run.command(), &text))
    }
}

pub fn labelled(card: &Card, command: &Replay, output: &str) -> String {
    let output = anstream::adapter::strip_str(output).to_string();
    format!("# Recorded on {card}\n$ {command}\n{}\n", output.trim_end())
}
