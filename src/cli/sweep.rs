use std::path::PathBuf;

use anyhow::{Context, ensure};
use serde::Serialize;

use super::options::{ProblemArgs, VariantArgs, count, lab_parser};
use super::trace::files::{Files, block_size};
use super::{Status, terminal};
use crate::labs::{Flags, Lab, MAX_LEN, Problem, Program, Settings, Variant};
use crate::picture::sweep::{Axis, Cell, Map};
use crate::report::command::Replay;
use crate::report::{next, style};

const LENGTHS: [usize; 12] = [256, 1024, 2048, 4096, 8192, 3, 100, 1000, 1001, 1500, 3072, 10_000];
const BLOCKS: [usize; 13] = [32, 64, 128, 256, 512, 1024, 24, 48, 96, 100, 192, 384, 1000];

const MAX_RUNS: usize = 4096;
/// The most elements in all of a sweep's runs together, which also bounds its memory.
const MAX_ELEMENTS: usize = 1 << 27;

const EXAMPLES: &str = "\
Examples:
  lab sweep tree                        powers of two hide the bug
  lab sweep variance --only tail-read   where one defect bites
  lab sweep reduce --spare-blocks 0 --svg reduce.svg
  lab sweep tree --lengths 100,2^12 --blocks 2,3,4,5,6,7,8";

/// Map where a lab goes wrong, over lengths and block sizes
///
/// Every cell is a run on the simulator. It is wrong, or right but unsafe (the answer is right, and a
/// checker objects), or clean.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The lab to map; with no version named, the buggy one
    #[arg(value_parser = lab_parser())]
    lab: &'static Lab,
    /// The lengths to try
    #[arg(long, value_name = "N,N", value_delimiter = ',', value_parser = count::<usize>)]
    #[arg(conflicts_with_all = ["n", "input", "values"])]
    lengths: Vec<usize>,
    /// The block sizes to try
    #[arg(long, value_name = "B,B", value_delimiter = ',', value_parser = block_size, conflicts_with = "block")]
    blocks: Vec<u32>,
    /// Draw the map in this file; - is standard output
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Replace a file that is not a picture as lab drew it
    #[arg(long, requires = "svg")]
    force: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    version: VariantArgs,
    #[command(flatten)]
    problem: ProblemArgs,
}

#[derive(Serialize)]
struct Json<'a> {
    lab: &'a str,
    variant: String,
    device: &'a str,
    #[serde(flatten)]
    map: &'a Map,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let lab = args.lab;
    let files = Files::new(args.svg.as_deref(), args.force)?;
    ensure!(
        !(args.json && files.take_stdout()),
        "--json and --svg - cannot share standard output; name a file"
    );
    let program = args.version.program(lab)?.unwrap_or(Program::new(lab, Variant::Buggy));
    let settings = args.problem.settings(lab, Some(program.variant))?;
    let (lengths, blocks) = axes(&args, &settings)?;
    let problem = |n, block| {
        let flags = Flags { n: Some(n), block: Some(block), ..settings.flags };
        Problem::new(lab, &Settings { flags, ..settings.clone() })
    };

    let sample = problem(lengths.sizes()[0], blocks.sizes()[0] as u32)?;
    let bar = terminal::progress(lengths.sizes().len() * blocks.sizes().len(), "sweeping");
    let map = Map::survey(title(&program, &sample), lengths, blocks, |n, block| {
        let context = || format!("at length {n} and block size {block}");
        let run = program.simulate(
            &problem(n, block).with_context(context)?,
            args.problem.schedule,
            None,
        );
        bar.inc(1);
        anyhow::Ok(Cell::new(n, block, &run.with_context(context)?))
    })?;
    drop(bar);

    if let Some(path) = &args.svg {
        files.save(path, &map.to_svg())?;
    }
    if args.json {
        let variant =
            program.source_name().map_or(program.variant.to_string(), |_| "source".into());
        terminal::print_json(&Json { lab: lab.name, variant, device: "sim", map: &map })?;
    } else if !files.take_stdout() {
        let mut text = map.to_text(terminal::width().min(style::WIDTH));
        if let Some(&Cell { n, block, .. }) = map.example() {
            let flags = Flags {
                n: settings.table.is_none().then_some(n),
                block: Some(block),
                ..args.problem.flags()
            };
            let replay = |command| {
                let replay = Replay::new(command).program(&program).args(args.problem.words(flags));
                replay.optional("--schedule", args.problem.schedule)
            };
            text += &format!(
                "\n{}",
                next::text(&[(replay("run"), "one of these runs"), (replay("trace"), "its tree")])
            );
        }
        terminal::print(text)?;
    }
    Ok(Status::Done)
}

/// The sizes that the user gave. Otherwise the usual ones, with any that `--only` needs to bite.
fn axes(args: &Args, settings: &Settings) -> anyhow::Result<(Axis, Axis)> {
    let rows = settings.table.as_ref().map(|table| table.rows());
    let axis = |given: Vec<usize>, usual: &[usize], telling: Option<usize>| {
        Axis::new(if given.is_empty() {
            usual.iter().copied().chain(telling).collect()
        } else {
            given
        })
    };
    let lengths = args.lengths.iter().copied().chain(rows.or(args.problem.n));
    let lengths = axis(lengths.collect(), &LENGTHS, settings.flags.n);
    let blocks = args.blocks.iter().chain(&args.problem.block).map(|&block| block as usize);
    // A tuned driver chooses its own launch, so one column says it all.
    let usual = if args.version.tuned { &[256][..] } else { &BLOCKS };
    let blocks = axis(blocks.collect(), usual, settings.flags.block.map(|block| block as usize));

    if let Some(n) = lengths.sizes().iter().find(|n| !(1..=MAX_LEN).contains(n)) {
        anyhow::bail!("a length must be from 1 to {MAX_LEN}, not {n}");
    }
    let runs = lengths.sizes().len() * blocks.sizes().len();
    ensure!(
        runs <= MAX_RUNS,
        "{runs} runs are past the limit of {MAX_RUNS}; give fewer --lengths or --blocks"
    );
    let width = settings.flags.dim.unwrap_or(1);
    let elements =
        (lengths.sizes().iter().sum::<usize>() * blocks.sizes().len()).saturating_mul(width);
    ensure!(
        elements <= MAX_ELEMENTS,
        "these runs have {elements} elements in all, past the limit of {MAX_ELEMENTS}; \
         give shorter --lengths or fewer --blocks"
    );
    Ok((lengths, blocks))
}

/// What all the runs have in common.
fn title(program: &Program, sample: &Problem) -> String {
    let version = program.source_name().map_or(program.variant.to_string(), str::to_owned);
    let common = Flags { n: None, block: None, ..sample.flags() }.args().join(" ");
    let remark = if program.variant == Variant::Tuned { "it ignores the block size" } else { "" };
    let parts = [program.lab.name, &version, &common, remark];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
}
