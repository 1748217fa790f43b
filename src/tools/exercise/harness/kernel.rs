//! Launches one kernel, as a manifest's `launch` says.

use std::sync::{Arc, OnceLock};

use super::{GivenFile, StatedLaunch, Task};
use crate::base::source::Sources;
use crate::base::words::counted;
use crate::compiler::{CompileOptions, Compiler, Unit};
use crate::device;
use crate::device::Kernel;
use crate::engine::ptx::Module;
use crate::reduction::Reference;
use crate::reduction::launch::{self, Case, CaseData, LaunchSpec, Role};
use crate::reduction::reference::serial;
use crate::tools::exercise::trial::Trial;
use crate::tools::exercise::{TrialRun, Verdict};

pub struct KernelHarness {
    pub task: Task,
    pub launch: StatedLaunch,
    /// It says what is right, where no operation does.
    serial: Option<SerialVersion>,
}

struct SerialVersion {
    unit: Unit,
    /// Compiled once for a whole class.
    module: OnceLock<Result<Arc<Module>, String>>,
}

impl KernelHarness {
    pub fn new(
        mut task: Task,
        mut launch: StatedLaunch,
        reference: Option<GivenFile>,
    ) -> anyhow::Result<KernelHarness> {
        task.has_rows |= launch.count(Role::Height) + launch.count(Role::Width) > 0;
        if task.op.is_none() {
            task.inputs = launch.count(Role::Input).max(1);
        }
        launch.complete(&task)?;
        let serial = reference.map(|GivenFile { path, text }| {
            let unit = Unit::from_text(path, serial::as_kernel(&text, launch.args.len())?);
            anyhow::Ok(SerialVersion { unit, module: OnceLock::new() })
        });
        Ok(KernelHarness { serial: serial.transpose()?, task, launch })
    }

    pub fn attempt(
        &self,
        file: &str,
        module: &Arc<Module>,
        sources: &Sources,
        trial: &Trial,
        compiler: &dyn Compiler,
    ) -> Result<TrialRun, Verdict> {
        let StatedLaunch { kernel: name, twice, .. } = &self.launch;
        let spec = self.specs(module, trial).find(|spec| spec.kernel.entry().name == *name);
        let spec = spec.ok_or_else(|| {
            let args = self.launch.argument_names();
            device::Error::Invalid(format!(
                "the host launches `{name}({args})`, but {file} has no such kernel"
            ))
        })?;
        let spec = LaunchSpec { name: file.to_owned(), sources: sources.clone(), ..spec };
        let case = Case { schedule: trial.schedule, ..spec.case(trial.size()) };
        let earlier = if *twice { self.task.data(trial, 1) } else { Vec::new() };
        let data = CaseData { inputs: self.task.data(trial, 0), earlier };
        let reference = match &self.serial {
            Some(serial) => self.serial_reference(serial, trial, &case, &data, compiler)?,
            None => spec.reference(&case, &data)?,
        };
        let run = spec.simulate_on(&case, &data, reference.as_ref(), trial.instrument)?;
        let blocks = case.grid.counting("block");
        let threads = counted(trial.block as usize, "thread");
        let again = if *twice { ", after a launch on other data" } else { "" };
        let setting = format!("{}, {blocks} of {threads}{again}", self.task.describe(trial));
        Ok(TrialRun::new(setting, run))
    }

    /// The stated launch of each kernel in `module` that takes its arguments.
    fn specs(&self, module: &Arc<Module>, trial: &Trial) -> impl Iterator<Item = LaunchSpec> {
        let kernels =
            (0..module.entries().len()).map(|index| Kernel { module: module.clone(), index });
        kernels.filter_map(|kernel| self.launch.spec(&self.task, trial, kernel))
    }

    /// What goes wrong here is the teacher's to mend, and never counts against the learner.
    fn serial_reference(
        &self,
        serial: &SerialVersion,
        trial: &Trial,
        case: &Case,
        data: &CaseData,
        compiler: &dyn Compiler,
    ) -> Result<Option<Reference>, Verdict> {
        let compile = || -> anyhow::Result<Arc<Module>> {
            let compiled = compiler.compile(&serial.unit, &CompileOptions::default())?;
            Ok(Arc::new(Module::parse(compiled.ptx)?))
        };
        let unusable = |why: &dyn std::fmt::Display| {
            Verdict::Ungraded(format!("the teacher's {} cannot be used: {why}", serial.unit.name()))
        };
        let module = serial.module.get_or_init(|| compile().map_err(|error| format!("{error:#}")));
        let spec = self.specs(module.as_ref().map_err(|why| unusable(why))?, trial).last();
        let spec = spec.ok_or_else(|| unusable(&"its parameters are not the kernel's"))?;
        let spec = LaunchSpec { serial: Some(spec.kernel.clone()), ..spec };
        spec.reference(case, data).map_err(|why| unusable(&why))
    }
}

impl From<launch::Error> for Verdict {
    fn from(error: launch::Error) -> Verdict {
        match error {
            launch::Error::Device(error) => error.into(),
            error => Verdict::unfit_trial(&error),
        }
    }
}
