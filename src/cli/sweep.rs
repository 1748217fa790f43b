use std::path::PathBuf;

use anyhow::ensure;
use serde::Serialize;

use super::options::{ProblemArgs, VariantArgs, count, lab_parser};
use super::picture_files::{Files, block_size};
use super::terminal::Indicator;
use super::{Status, terminal};
use crate::labs::{Flags, Lab, LabProgram, Variant};
use crate::tools::sweep::{SweepSizes, sweep};
use crate::view::command::Replay;
use crate::view::sweep::{SweepCell, SweepMap};
use crate::view::{next, style};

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
    #[arg(long, value_name = "N,N", value_delimiter = ',', value_parser = length)]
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

fn length(text: &str) -> Result<usize, &'static str> {
    if text.len() == 3 && text.starts_with('0') {
        return Err("commas part the lengths here, so write 1,000 as 1000");
    }
    count(text)
}

#[derive(Serialize)]
struct SweepJson<'a> {
    lab: &'a str,
    variant: String,
    device: &'a str,
    #[serde(flatten)]
    map: &'a SweepMap,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let lab = args.lab;
    let read = [&args.version.source, &args.problem.input.input, &args.problem.model];
    let files = Files::new(args.svg.as_deref(), &read.map(Option::as_deref), args.force)?;
    ensure!(
        !(args.json && files.take_stdout()),
        "--json and --svg - cannot share standard output; name a file"
    );
    let program = args.version.program(lab)?.unwrap_or(LabProgram::new(lab, Variant::Buggy));
    let settings = args.problem.settings(lab, Some(program.variant))?;
    if let [thousands @ ..100, rest @ 100..1000] = args.lengths[..] {
        terminal::note(format!("these are two lengths: for one, write {thousands}{rest}"));
    }
    let length = if settings.table.is_none() { args.problem.n } else { None };
    let sizes = SweepSizes {
        lengths: args.lengths.iter().copied().chain(length).collect(),
        blocks: args.blocks.iter().copied().chain(args.problem.block).collect(),
    };
    let map = sweep(&program, &settings, &sizes, args.problem.schedule, &Indicator::default())?;

    if let Some(path) = &args.svg {
        files.save(path, &map.to_svg())?;
    }
    if args.json {
        let variant = program.label();
        terminal::print_json(&SweepJson { lab: lab.name, variant, device: "sim", map: &map })?;
    } else if !files.take_stdout() {
        let mut text = map.to_text(terminal::width().min(style::WIDTH));
        if let Some(&SweepCell { n, block, .. }) = map.example() {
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
