use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

use super::check::KernelArgs;
use super::options::{ProblemArgs, VariantArgs, count};
use super::picture_files::{Files, block_size};
use super::{Status, check, terminal};
use crate::base::dims::Dims;
use crate::base::words::{plain, quoted_list};
use crate::labs;
use crate::labs::{Flags, Lab, LabProgram, Problem, Settings, Variant};
use crate::reduction::Op;
use crate::tools::check::{CheckRequest, Examination, KernelReport};
use crate::tools::trace;
use crate::tools::trace::TraceRequest;
use crate::view::profile::ChartKind;
use crate::view::trace::{Arrays, Scene, page};

const MAX_BLOCK_SIZES: usize = 8;

const EXAMPLES: &str = "\
Examples:
  lab trace tree --block 12             see a third of the input get lost
  lab trace variance --svg race.svg     a large run: the block and slots that matter
  lab trace tree --blocks 8,12,96 --html tree.html
  lab trace reduce --launch 1           the second pass
  lab trace mine.cu --op sum --block 16
  lab trace mine.cu --op sum --show banks";

/// Draw the reduction tree from a real execution
///
/// The picture shows one block on the simulator: a column for each barrier or shuffle, and an
/// edge from each slot that a thread read to the slot that it wrote.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A lab (with no version named, the buggy one), or a .cu or .ptx file
    #[arg(value_name = "LAB-OR-FILE")]
    subject: PathBuf,
    /// Draw the tree in this file; - is standard output
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Write a page that steps through the barriers, with a lab's fixed version beside it
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// In place of the tree: which lanes work at each step, or the worst request's banks or sectors
    #[arg(long, value_name = "lanes|banks|sectors", hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(ChartKind::VARIANTS).try_map(|name| name.parse::<ChartKind>()))]
    #[arg(conflicts_with_all = ["html", "blocks", "block_index", "array"])]
    show: Option<ChartKind>,
    /// Replace a file that is not a picture as lab drew it
    #[arg(long)]
    force: bool,
    /// Several block sizes to compare
    #[arg(long, value_name = "B,B", value_delimiter = ',', value_parser = block_size)]
    #[arg(conflicts_with_all = ["block", "svg"])]
    blocks: Vec<u32>,
    /// The launch to draw, from 0 [default: that of the first fault]
    #[arg(long, value_name = "L", value_parser = count::<u32>)]
    launch: Option<u32>,
    /// The block to draw, from 0 [default: that of the first fault]
    #[arg(long, value_name = "I", value_parser = count::<u32>)]
    block_index: Option<u32>,
    /// The arrays to draw [default: those that matter]
    #[arg(long, value_name = "NAME,NAME", value_delimiter = ',')]
    array: Vec<String>,
    /// Blocks to launch beyond those that the input needs, for reduce
    #[arg(long, value_name = "K", value_parser = count::<u32>)]
    spare_blocks: Option<u32>,
    /// Rows, each of --n scores, for softmax
    #[arg(long, value_name = "R", value_parser = count::<usize>)]
    batch: Option<usize>,
    #[command(flatten)]
    flags: Box<check::CheckFlags>,
    #[command(flatten)]
    version: VariantArgs,
}

impl Args {
    /// Each block size once, or `None` alone if there is no list.
    fn block_sizes(&self) -> Vec<Option<u32>> {
        let firsts = self
            .blocks
            .iter()
            .enumerate()
            .filter(|(index, block)| !self.blocks[..*index].contains(block));
        if self.blocks.is_empty() {
            vec![None]
        } else {
            firsts.map(|(_, &block)| Some(block)).collect()
        }
    }

    /// The flags as a lab takes them.
    fn problem(&self) -> anyhow::Result<ProblemArgs> {
        let check::CheckFlags { op, n, block, data, seed, schedule, dim, model, kernel, input } =
            *self.flags.clone();
        ensure!(
            kernel == KernelArgs::default(),
            "a lab launches its own kernels, so flags such as --kernel, --grid and -D go only with a file"
        );
        ensure!(
            block.is_none_or(Dims::is_flat),
            "a lab's blocks have one dimension; give --block one number"
        );
        let block = block.map(|block| block.0[0]);
        let Args { spare_blocks, batch, .. } = *self;
        Ok(ProblemArgs {
            n,
            block,
            op,
            spare_blocks,
            dim,
            batch,
            model,
            data,
            seed,
            schedule,
            input,
        })
    }

    fn program_and_settings(&self, lab: &'static Lab) -> anyhow::Result<(LabProgram, Settings)> {
        let asked = self.problem()?;
        let program = self.version.program(lab)?.unwrap_or(LabProgram::new(lab, Variant::Buggy));
        let settings = asked.settings(lab, Some(program.variant))?;
        Ok((program, settings))
    }

    /// The flags as a file takes them.
    fn check_request(&self) -> anyhow::Result<CheckRequest> {
        let VariantArgs { buggy, fixed, tuned, only, fixed_through, source } = &self.version;
        let is_versioned = *buggy
            || *fixed
            || *tuned
            || only.is_some()
            || fixed_through.is_some()
            || source.is_some();
        ensure!(
            !is_versioned,
            "a file has one version, so flags such as --fixed and --only go only with a lab"
        );
        ensure!(
            self.spare_blocks.is_none(),
            "--spare-blocks goes with the reduce lab; give a file --grid"
        );

        ensure!(self.batch.is_none(), "--batch goes with the softmax lab; give a file --size");
        self.flags.request()
    }

    fn files_read(&self) -> [Option<&Path>; 4] {
        [
            Some(&self.subject),
            self.version.source.as_deref(),
            self.flags.input.input.as_deref(),
            self.flags.model.as_deref(),
        ]
    }

    fn request(&self) -> TraceRequest<'static> {
        TraceRequest { launch: self.launch, block: self.block_index, ..TraceRequest::default() }
    }

    fn arrays(&self, op: Option<Op>) -> Arrays<'_> {
        if self.array.is_empty() { Arrays::Telling(op) } else { Arrays::Named(&self.array) }
    }
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    ensure!(
        args.block_sizes().len() <= MAX_BLOCK_SIZES,
        "--blocks takes at most {MAX_BLOCK_SIZES} sizes"
    );
    let files = Files::new(
        [&args.svg, &args.html].into_iter().flatten().map(PathBuf::as_path),
        &args.files_read(),
        args.force,
    )?;
    let name = args.subject.to_string_lossy();
    let lab = match labs::find(&name) {
        Ok(lab) => Some(lab),
        Err(_) if args.subject.extension().is_some() || args.subject.is_file() => None,
        Err(refusal) => bail!("{refusal}"),
    };
    if let Some(kind) = args.show {
        return draw_chart(&args, lab, kind, &files);
    }
    let (scenes, partners) = match lab {
        Some(lab) => trace_lab(&args, lab)?,
        None => (trace_file(&args, &args.subject)?, Vec::new()),
    };

    if let Some(path) = &args.svg {
        files.save(path, &scenes[0].to_svg())?;
    }
    if let Some(path) = &args.html {
        files
            .save(path, &page(&format!("lab trace {name}"), &[&scenes[..], &partners].concat()))?;
    }
    if args.svg.is_none() && args.html.is_none() {
        let pictures: Vec<String> =
            scenes.iter().map(|scene| scene.to_text(terminal::width())).collect();
        terminal::print(pictures.join("\n"))?;
        if std::io::stdout().is_terminal() && !scenes[0].arrays.is_empty() {
            terminal::note(
                "add --html FILE to step through this beside the source, or --svg FILE to keep it",
            );
        }
    }
    Ok(Status::Done)
}

/// With no lab, the subject is a file.
fn draw_chart(
    args: &Args,
    lab: Option<&'static Lab>,
    kind: ChartKind,
    files: &Files,
) -> anyhow::Result<Status> {
    let chart = if let Some(lab) = lab {
        let (program, settings) = args.program_and_settings(lab)?;
        let _spinner = terminal::spinner("simulating");
        let problem = Problem::new(lab, &settings)?;
        trace::chart_of_lab(&program, &problem, args.flags.schedule, kind, args.launch)?
    } else {
        let examination = args.flags.examine(&args.subject, &args.check_request()?)?;
        let file = args.subject.display().to_string();
        note_choice(&examination, trace::worst(&examination));
        trace::chart_of_kernel(&file, trace::worst(&examination), kind, args.launch)?
    };
    match &args.svg {
        Some(path) => files.save(path, &chart.to_svg())?,
        None => terminal::print(chart.to_text())?,
    }
    Ok(Status::Done)
}

fn note_choice(examination: &Examination, drawn: &KernelReport) {
    if examination.reports.len() > 1 {
        let kernels = quoted_list(examination.reports.iter().map(|report| &report.kernel));
        let note = format!("drawing `{}`; --kernel chooses among {kernels}", drawn.kernel);
        terminal::note(plain(&note));
    }
}

/// A scene for each block size, and for a page, the fixed program's scenes too.
fn trace_lab(args: &Args, lab: &'static Lab) -> anyhow::Result<(Vec<Scene>, Vec<Scene>)> {
    let (program, settings) = args.program_and_settings(lab)?;
    let partner = if args.html.is_some() { trace::partner(&program) } else { None };

    let _spinner = terminal::spinner("simulating");
    let mut scenes = Vec::new();
    let mut partners = Vec::new();
    for block in args.block_sizes() {
        let flags = Flags { block: block.or(settings.flags.block), ..settings.flags };
        let problem = Problem::new(lab, &Settings { flags, ..settings.clone() })?;
        let (scene, beside) = trace::of_lab(
            &program,
            partner.as_ref(),
            &problem,
            args.flags.schedule,
            args.request(),
            args.arrays(None),
        )?;
        partners.extend(beside);
        scenes.push(scene);
    }
    Ok((scenes, partners))
}

/// A scene for each block size, of the case that `lab check` would report.
fn trace_file(args: &Args, path: &Path) -> anyhow::Result<Vec<Scene>> {
    let request = args.check_request()?;
    let file = path.display().to_string();
    let mut scenes = Vec::new();
    for block in args.block_sizes() {
        let request =
            CheckRequest { block: block.map(Dims::from).or(request.block), ..request.clone() };
        let examination = args.flags.examine(path, &request)?;
        let report = trace::worst(&examination);
        if scenes.is_empty() {
            note_choice(&examination, report);
        }
        scenes.push(trace::of_kernel(&file, report, args.request(), args.arrays(report.op))?);
    }
    Ok(scenes)
}
