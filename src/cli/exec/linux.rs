use std::time::Duration;

use super::Args;
use super::console::TerminalConsole;
use crate::cli::{Status, conclude, terminal};
use crate::compiler::nvcc::{BuildThreads, Nvcc};
use crate::compiler::{CompileOptions, Unit};
use crate::engine::observers::Instrument;
use crate::reduction::{Along, Devices, Hardware, Policy};
use crate::tools::exec::page::ExecPage;
use crate::tools::exec::{
    Executable, Halt, InputRecording, Limits, ProgramEnd, ProgramInput, RunOptions,
};

pub fn run(args: Args) -> anyhow::Result<Status> {
    let Args { files, include_dirs, defines, op, arch, schedule, profile, .. } = args;
    let units = files.iter().map(|path| Unit::read(path)).collect::<Result<Vec<_>, _>>()?;
    let files: Vec<String> = units.iter().map(|unit| unit.name().into()).collect();
    let spinner = terminal::spinner("compiling");
    let options = CompileOptions { defines, include_dirs, arch, ..Default::default() };
    // Starting a GPU takes about as long as a build.
    let (built, hardware) = std::thread::scope(|scope| {
        let opening =
            scope.spawn(|| Devices::open(args.device, schedule).map(|devices| devices.hardware));
        let built = Nvcc::find()
            .map_err(Into::into)
            .and_then(|nvcc| Executable::build(&nvcc, &units, &options, BuildThreads::Many));
        (built, opening.join().expect("opening a device does not panic"))
    });
    drop(spinner);
    let hardware = hardware?;
    let executable = built?;

    let defaults = Limits::default();
    let host_time =
        args.time_limit.map_or(defaults.host_time, |seconds| Duration::from_secs(seconds.into()));
    let limits = Limits {
        steps: args.budget.unwrap_or(defaults.steps),
        host_time,
        copy_time: host_time.max(defaults.copy_time),
        ..defaults
    };
    let recording = matches!(hardware, Hardware::Used(_)).then(InputRecording::default);
    let console = TerminalConsole::new(!args.json);
    let options = RunOptions {
        arguments: args.arguments,
        input: recording.clone().map_or(ProgramInput::Inherited, ProgramInput::Recorded),
        op,
        along: args.rows.then_some(Along::Rows).or(args.columns.then_some(Along::Columns)),
        schedule,
        instrument: profile.then_some(Instrument::Profile),
        limits,
        console: &console,
        ..Default::default()
    };
    let run = executable.run(&options)?;
    console.finish();

    let on_gpu = match recording {
        Some(recording) if run.is_safe_for_gpu() => {
            let _spinner = terminal::spinner("running on the GPU");
            let again = RunOptions {
                arguments: options.arguments,
                input: recording.replay(),
                limits,
                ..Default::default()
            };
            Some(executable.run_on_gpu(&again)?)
        }
        _ => None,
    };
    let page = ExecPage {
        files: &files,
        missing_headers: &executable.missing_headers(),
        policy: if args.strict { Policy::Strict } else { Policy::Lenient },
        op,
        schedule,
        run: &run,
        hardware: &hardware,
        on_gpu: on_gpu.as_ref(),
    };
    let printed = if args.json {
        terminal::print_json(&page.json())
    } else {
        terminal::print(page.text()).map_err(Into::into)
    };
    let status = match run.end {
        ProgramEnd::Stopped(Halt::Interrupted) => Status::Interrupted,
        _ if page.failed() => Status::FoundError,
        _ if run.is_undecided() => Status::CannotRunHere,
        _ => Status::Done,
    };
    conclude(printed, status)
}
