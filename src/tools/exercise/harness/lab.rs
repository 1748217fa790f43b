//! One trial of a learner's kernels under a lab's fixed host.

use std::sync::Arc;

use crate::base::refusal::Refusal;
use crate::base::source::Sources;
use crate::base::value::Value;
use crate::base::words::counted;
use crate::engine::ptx::Module;
use crate::input::{Number, Table};
use crate::labs::{Defect, Lab, LabProgram, Problem, Settings, Variant};
use crate::reduction::data::Sample;
use crate::tools::exercise::trial::Trial;
use crate::tools::exercise::{TrialRun, Verdict};

pub struct LabHarness {
    pub lab: &'static Lab,
    /// Those that the starter has.
    pub defects: Vec<&'static Defect>,
    /// How the host launches, in words.
    pub promise: String,
}

impl LabHarness {
    pub fn attempt(
        &self,
        file: &str,
        module: &Arc<Module>,
        sources: &Sources,
        trial: &Trial,
    ) -> Result<TrialRun, Verdict> {
        let program = LabProgram::new(self.lab, Variant::Fixed);
        let program = program.with_module(file, module.clone(), sources.clone());
        let problem = self.problem(trial).map_err(|why| Verdict::unfit_trial(&why))?;
        let run = program.simulate(&problem, trial.schedule, trial.instrument)?;

        let threads = counted(trial.block as usize, "thread");
        let mut setting =
            format!("the {} of {}, {threads} a block", problem.op, problem.description);
        if problem.spare_blocks > 0 {
            setting += &format!(", {}", counted(problem.spare_blocks as usize, "spare block"));
        }
        if let Some(variance) = trial.variance {
            setting += &format!(", components with variances near {variance}");
        }
        Ok(TrialRun::new(setting, run))
    }

    pub fn problem(&self, trial: &Trial) -> Result<Problem, Refusal> {
        let mut settings = Settings::from(trial.flags.n(trial.n).block(trial.block));
        if let Some(range) = trial.range {
            let number =
                |x: Value| x.to_integer().map_or(Number::Float(x.to_f64()), Number::Integer);
            let Trial { n, flags, .. } = *trial;
            let ty = self.lab.ty;
            let values =
                range.values(Sample { op: flags.op, ty, seed: n as u64, vector: 0, n, width: 1 });
            let numbers = values.values().map(number);
            let table = Table::from_rows(&range.to_string(), 1, numbers);
            settings.table = Some(Arc::new(table));
        }
        let problem = Problem::new(self.lab, &settings)?;
        let (Some(scale), Some(mut model)) = (trial.variance, problem.model.clone()) else {
            return Ok(problem);
        };
        // They differ, so that a kernel which takes one for another is found out.
        for (index, variance) in model.variances.iter_mut().flatten().enumerate() {
            *variance = scale * (1.0 + (index % 7) as f32 / 8.0);
        }
        Problem::new(self.lab, &Settings { model: Some(model), ..settings })
    }
}
