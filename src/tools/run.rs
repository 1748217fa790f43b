//! `lab run`: simulates each program, looks into what it finds, and adds the GPU's rows.

use crate::base::reporter::Reporter;
use crate::base::setting::IN_A_TERMINAL;
use crate::device::Device;
use crate::engine::observers::Instrument;
use crate::engine::ptx;
use crate::labs::{Lab, LabProgram, Problem, Variant};
use crate::reduction::tally::Job;
use crate::reduction::{DeviceChoice, Devices, Hardware, tally};
use crate::view::run::RunPage;
use crate::{device, labs};

/// The program that the user named, or else buggy and fixed side by side.
pub fn programs(lab: &'static Lab, named: Option<LabProgram>) -> Vec<LabProgram> {
    match named {
        Some(program) => vec![program],
        None => {
            [Variant::Buggy, Variant::Fixed].map(|variant| LabProgram::new(lab, variant)).into()
        }
    }
}

/// With `repeat` and no GPU, each further run takes another schedule.
pub fn run<'a>(
    problem: &'a Problem,
    programs: &'a [LabProgram],
    mut devices: Devices,
    schedule: Option<u64>,
    repeat: u32,
    instrument: Option<Instrument>,
    reporter: &dyn Reporter,
) -> anyhow::Result<RunPage<'a>> {
    let mut page = RunPage::new(problem, programs, Hardware::NotAsked);
    if devices.choice == DeviceChoice::Gpu {
        reporter.stage("checking that it ends", None);
        for (program, results) in programs.iter().zip(&mut page.results) {
            results.withheld = would_hang(program, problem);
        }
    } else {
        diagnose(&mut page, schedule, instrument, devices.has_gpu(), reporter)?;
    }

    if devices.has_gpu() {
        let host = |program: &'a LabProgram| {
            move |device: &mut dyn Device| program.run_on(device, "gpu", problem)
        };
        let hosts: Vec<_> = programs.iter().map(host).collect();
        let jobs: Vec<Job> = hosts.iter().map(|host| host as Job).collect();
        devices.add_gpu_rows(&mut page.results, &jobs, repeat, reporter)?;
    } else if repeat > 1 {
        reporter.stage("trying schedules", Some(programs.len() * repeat as usize));
        for (program, results) in programs.iter().zip(&mut page.results) {
            let simulate = |seed| program.simulate(problem, Some(seed), None);
            let first = schedule.unwrap_or(1);
            results.tallies.push(tally::over_schedules(
                first,
                repeat,
                &|| reporter.tick(),
                simulate,
            )?);
        }
    }
    page.hardware = devices.hardware;
    Ok(page)
}

/// Fills in what the simulator says.
fn diagnose(
    page: &mut RunPage,
    schedule: Option<u64>,
    instrument: Option<Instrument>,
    has_gpu: bool,
    reporter: &dyn Reporter,
) -> anyhow::Result<()> {
    let problem = page.problem;
    for (program, results) in page.programs.iter().zip(&mut page.results) {
        reporter.stage("simulating", None);
        let run = program.simulate(problem, schedule, instrument).map_err(|error| match error {
            device::Error::Ptx(ptx::Error::Unsupported { .. }) if has_gpu => {
                anyhow::Error::new(error)
                    .context(format!("only --device gpu can run this{IN_A_TERMINAL}"))
            }
            _ => error.into(),
        })?;
        reporter.stage("trying other schedules", None);
        results.wrong_schedule = program.find_wrong_schedule(problem, &run)?;
        let has_several_defects =
            matches!(program.variant, Variant::Buggy | Variant::FixedThrough(_));
        if has_several_defects && program.source_name().is_none() {
            reporter.stage("trying each defect alone", None);
            let mut survey = labs::survey(problem, &run)?;
            survey.effects.retain(|effect| program.defects().contains(&effect.defect));
            page.survey = Some(survey);
        }
        results.simulated = Some(run);
    }
    Ok(())
}

/// Asks the simulator before a launch with `--device gpu`. What it cannot run is left to the
/// GPU's time limit.
fn would_hang(program: &LabProgram, problem: &Problem) -> bool {
    let is_sound = program.defects().is_empty() && program.source_name().is_none();
    !is_sound && program.simulate(problem, None, None).is_ok_and(|run| run.hangs())
}
