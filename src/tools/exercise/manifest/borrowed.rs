//! Exercises whose code is a lab's or a case's, from `kernels/`.

use anyhow::{Context, ensure};
use serde::Deserialize;

use super::spec::{Borrowing, ExerciseSpec};
use super::{Loader, Material};
use crate::base::value::Type;
use crate::labs;
use crate::labs::{LabProgram, Variant, kernels};
use crate::reduction::Op;
use crate::reduction::launch::Start;
use crate::tools::exercise::embedded;
use crate::tools::exercise::harness::{Harness, KernelHarness, LabHarness, StatedLaunch, Task};

/// What the exercise takes from `case.json`.
#[derive(Deserialize)]
struct CaseFile {
    op: String,
    #[serde(rename = "type")]
    ty: Type,
    grid: u32,
    block: u32,
    shared_bytes: usize,
    out_len: usize,
    /// A number, or "uninit".
    out_init: serde_json::Value,
    combine: OutputKind,
    expect: Vec<String>,
    why: String,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum OutputKind {
    Single,
    Partials,
    Bins,
}

impl Loader<'_> {
    pub(super) fn borrowed(
        &self,
        spec: &ExerciseSpec,
        origin: &Borrowing,
    ) -> anyhow::Result<Material> {
        ensure!(spec.op.is_none() && spec.launch.is_none(), "`from` settles its `op` and `launch`");
        match origin {
            Borrowing::Lab { lab, defect } => self.lab(lab, defect.as_deref()),
            Borrowing::Case { case: name, strides, launches } => {
                case(spec, name, strides.unwrap_or(false), launches.unwrap_or(1))
            }
        }
    }

    fn lab(&self, name: &str, defect: Option<&str>) -> anyhow::Result<Material> {
        let lab = labs::find(name)?;
        let contract = self.manifest.labs.get(lab.name).filter(|found| !found.trials.is_empty());
        let contract = contract.with_context(|| format!("it needs [labs.{name}], with trials"))?;
        let defect = defect.map(|name| lab.defect(name)).transpose()?;
        let variant = defect.map_or(Variant::Buggy, Variant::Only);
        let program = LabProgram::new(lab, variant);
        let defects: Vec<_> = program.defects().into_iter().filter(|one| one.kernel).collect();
        Ok(Material {
            starter: program.kernel_text().context("that variant has no kernel of its own")?,
            solution: LabProgram::new(lab, Variant::Fixed).kernel_text(),
            kinds: defects.iter().flat_map(|defect| defect.kinds).copied().collect(),
            harness: Harness::Lab(LabHarness { lab, defects, promise: contract.host.clone() }),
            groups: contract.trials.clone(),
            cause: String::new(),
        })
    }
}

fn case(spec: &ExerciseSpec, name: &str, strides: bool, launches: u32) -> anyhow::Result<Material> {
    let text =
        |file| kernels::text(&format!("cases/{name}/{file}")).context("there is no such case");
    let facts: CaseFile = serde_json::from_str(text("case.json")?)?;
    let op = Op::from_name(&facts.op).context("there is no such operation")?;
    let bins = (facts.combine == OutputKind::Bins).then_some(facts.out_len);
    let launch = StatedLaunch {
        block: facts.block,
        grid: strides.then_some(facts.grid),
        shared: facts.shared_bytes,
        partials: facts.combine == OutputKind::Partials,
        out_init: if facts.out_init.is_number() { Start::Identity } else { Start::Uninit },
        twice: launches > 1,
        ..StatedLaunch::default()
    };
    let task = Task { result: facts.ty, ..Task::new(Some(op), facts.ty, bins)? };
    let starter = text("buggy.cu")?;
    let solution = match embedded(&format!("solutions/{name}.patch")) {
        Some(patch) => diffy::apply(starter, &diffy::Patch::from_str(patch)?)?,
        None => text("fixed.cu")?.to_owned(),
    };
    Ok(Material {
        starter: starter.to_owned(),
        solution: Some(solution),
        harness: Harness::Kernel(KernelHarness::new(task, launch, None)?),
        groups: spec.groups(),
        kinds: facts.expect.iter().filter_map(|kind| kind.parse().ok()).collect(),
        cause: facts.why,
    })
}
