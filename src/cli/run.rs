use super::options::{DeviceArgs, DeviceChoice, ProblemArgs, VariantArgs, lab_parser};
use super::{Status, terminal};
use crate::device::gpu::Gpu;
use crate::device::{self, Device};
use crate::finding::Kind;
use crate::labs::tally::{self, Job};
use crate::labs::{self, Lab, Problem, Program, Run, Variant};
use crate::ptx;
use crate::report::results::Hardware;
use crate::report::run::Report;

const EXAMPLES: &str = "\
Examples:
  lab run variance                      buggy and fixed, side by side
  lab run variance --buggy --n 1500     another length, and other defects bite
  lab run reduce --only in-place        one defect, on input that shows it
  lab run tree --op max --values -3,7,2
  lab run variance --input data.csv --column height
  lab run dot-atomic --fixed --n 1e6 --repeat 20
  lab run dot --source mine.cu          your kernel, under the lab's host code";

/// Run a lab, and see what goes wrong and why
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The lab to run; with no version named, buggy and fixed run side by side
    #[arg(value_parser = lab_parser())]
    lab: &'static Lab,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    version: VariantArgs,
    #[command(flatten)]
    problem: ProblemArgs,
    #[command(flatten)]
    device: DeviceArgs,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let (lab, schedule) = (args.lab, args.problem.schedule);
    let settings = args.problem.settings(lab, args.version.variant(lab)?)?;

    let problem = {
        let _spinner = terminal::spinner("preparing the input");
        Problem::new(lab, &{ settings })?
    };
    let programs = match args.version.program(lab)? {
        Some(program) => vec![program],
        None => [Variant::Buggy, Variant::Fixed].map(|variant| Program::new(lab, variant)).into(),
    };
    let (gpu, hardware) = args.device.open(schedule)?;
    let mut report = Report::new(&problem, &programs, hardware);
    report.words = args.problem.words(args.problem.flags());

    let hanging = match args.device.device {
        DeviceChoice::Gpu => programs.iter().map(|program| would_hang(program, &problem)).collect(),
        _ => diagnose(&mut report, schedule)?,
    };
    match gpu {
        Some(mut gpu) => match launch(&mut gpu, &mut report, &hanging, args.device.repeat) {
            Err(device::Error::Unavailable(why)) if args.device.device == DeviceChoice::Auto => {
                report.hardware = Hardware::Missing(why);
            }
            outcome => outcome?,
        },
        None if args.device.repeat > 1 => reorder(&mut report, schedule, args.device.repeat)?,
        None => {}
    }

    if args.json {
        terminal::print_json(&report.json())?;
    } else {
        terminal::print(report.text())?;
    }
    Ok(Status::Done)
}

fn hangs(run: &Run) -> bool {
    run.kinds().contains(&Kind::Hang)
}

/// Fills in what the simulator says, and returns whether each program hangs.
fn diagnose(report: &mut Report, schedule: Option<u64>) -> anyhow::Result<Vec<bool>> {
    let problem = report.problem;
    let has_gpu = matches!(report.hardware, Hardware::Used(_));
    let spinner = terminal::spinner("simulating");
    let mut hanging = Vec::new();
    for (program, results) in report.programs.iter().zip(&mut report.results) {
        spinner.set_message("simulating");
        let run = program.simulate(problem, schedule, None).map_err(|error| match error {
            device::Error::Ptx(ptx::Error::Unsupported { .. }) if has_gpu => {
                anyhow::Error::new(error).context("only --device gpu can run this")
            }
            _ => error.into(),
        })?;
        spinner.set_message("trying other schedules");
        results.wrong_schedule = labs::find_wrong_schedule(program, problem, &run)?;
        if program.source_name().is_none()
            && matches!(program.variant, Variant::Buggy | Variant::FixedThrough(_))
        {
            spinner.set_message("trying each defect alone");
            let mut survey = labs::survey(problem, &run)?;
            survey.effects.retain(|effect| program.defects().contains(&effect.defect));
            report.survey = Some(survey);
        }
        hanging.push(hangs(&run) || results.wrong_schedule.as_ref().is_some_and(hangs));
        results.simulated = Some(run);
    }
    Ok(hanging)
}

/// Asks the simulator before a launch with `--device gpu`. What it cannot run is left to the
/// GPU's time limit.
fn would_hang(program: &Program, problem: &Problem) -> bool {
    let is_sound = program.defects().is_empty() && program.source_name().is_none();
    let _spinner = terminal::spinner("checking that it ends");
    !is_sound && program.simulate(problem, None, None).is_ok_and(|run| hangs(&run))
}

/// Adds the GPU's rows, for the programs that do not hang.
fn launch(gpu: &mut Gpu, report: &mut Report, hanging: &[bool], repeat: u32) -> device::Result<()> {
    let problem = report.problem;
    let ending = report.programs.iter().zip(hanging).filter(|(_, hangs)| !**hangs);
    let hosts: Vec<_> = ending
        .map(|(program, _)| move |device: &mut dyn Device| program.run_on(device, "gpu", problem))
        .collect();
    let jobs: Vec<Job> = hosts.iter().map(|host| host as Job).collect();
    let bar = terminal::progress(2 * jobs.len() * repeat as usize, "running on the GPU");
    let mut tallies = tally::on_gpu(gpu, &jobs, repeat, &|| bar.inc(1))?.into_iter();
    for (results, &hangs) in report.results.iter_mut().zip(hanging) {
        results.withheld = hangs;
        if !hangs {
            results.tallies = tallies.next().unwrap_or_default();
        }
    }
    Ok(())
}

/// `--repeat` without a GPU: the simulator is repeatable, so each run takes another schedule.
fn reorder(report: &mut Report, schedule: Option<u64>, repeat: u32) -> device::Result<()> {
    let bar = terminal::progress(report.programs.len() * repeat as usize, "trying schedules");
    for (program, results) in report.programs.iter().zip(&mut report.results) {
        let first = schedule.unwrap_or(1);
        let tally = tally::over_schedules(program, report.problem, first, repeat, &|| bar.inc(1))?;
        results.tallies.push(tally);
    }
    Ok(())
}
