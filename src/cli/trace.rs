pub(super) mod files;

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};

use super::check::{self, KernelArgs};
use super::options::{ProblemArgs, VariantArgs, count};
use super::{Status, terminal};
use crate::examine::{Dims, Request};
use crate::labs::{self, Flags, Lab, Problem, Program, Settings, Variant};
use crate::picture::trace::{Arrays, Scene, Wish, page, record};
use crate::report::run::title;
use crate::report::style::plain;
use crate::report::words::{counted, listed};
use files::{Files, block_size};

const MAX_BLOCK_SIZES: usize = 8;

const EXAMPLES: &str = "\
Examples:
  lab trace tree --block 12             see a third of the input get lost
  lab trace variance --svg race.svg     a large run: the block and slots that matter
  lab trace tree --blocks 8,12,96 --html tree.html
  lab trace reduce --launch 1           the second pass
  lab trace mine.cu --op sum --block 16";

/// Draw the reduction tree from a real execution
///
/// The picture shows one block on the simulator: a column of shared memory for each barrier, and an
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
    /// The shared arrays to draw [default: those that matter]
    #[arg(long, value_name = "NAME,NAME", value_delimiter = ',')]
    array: Vec<String>,
    /// Blocks to launch beyond those that the input needs, for reduce
    #[arg(long, value_name = "K", value_parser = count::<u32>)]
    spare_blocks: Option<u32>,
    #[command(flatten)]
    flags: Box<check::Flags>,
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
        let check::Flags { op, n, block, data, seed, schedule, dim, model, kernel, input } =
            *self.flags.clone();
        ensure!(
            kernel == KernelArgs::default(),
            "a lab launches its own kernels, so flags such as --kernel, --grid and -D go only with a file"
        );
        ensure!(
            block.is_none_or(Dims::is_flat),
            "a lab's blocks have one dimension; give --block one number"
        );
        let (block, spare_blocks) = (block.map(|block| block.0[0]), self.spare_blocks);
        Ok(ProblemArgs { n, block, op, spare_blocks, dim, model, data, seed, schedule, input })
    }

    fn wish(&self) -> Wish<'static> {
        Wish { launch: self.launch, block: self.block_index, ..Wish::default() }
    }

    fn arrays(&self) -> Arrays<'_> {
        if self.array.is_empty() { Arrays::Telling } else { Arrays::Named(&self.array) }
    }
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    ensure!(
        args.block_sizes().len() <= MAX_BLOCK_SIZES,
        "--blocks takes at most {MAX_BLOCK_SIZES} sizes"
    );
    let files = Files::new(
        [&args.svg, &args.html].into_iter().flatten().map(PathBuf::as_path),
        args.force,
    )?;
    let name = args.subject.to_string_lossy();
    let (scenes, partners) = match labs::find(&name) {
        Ok(lab) => trace_lab(&args, lab)?,
        Err(_) if args.subject.extension().is_some() || args.subject.is_file() => {
            (trace_file(&args, &args.subject)?, Vec::new())
        }
        Err(refusal) => bail!("{refusal}"),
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

/// A scene for each block size, and for a page, the fixed program's scenes too.
fn trace_lab(args: &Args, lab: &'static Lab) -> anyhow::Result<(Vec<Scene>, Vec<Scene>)> {
    let asked = args.problem()?;
    let program = args.version.program(lab)?.unwrap_or(Program::new(lab, Variant::Buggy));
    let settings = asked.settings(lab, Some(program.variant))?;
    let is_fixed = program.variant == Variant::Fixed && program.source_name().is_none();
    let partner = (args.html.is_some() && !is_fixed).then(|| Program::new(lab, Variant::Fixed));

    let _spinner = terminal::spinner("simulating");
    let (mut scenes, mut partners) = (Vec::new(), Vec::new());
    for block in args.block_sizes() {
        let flags = Flags { block: block.or(settings.flags.block), ..settings.flags };
        let problem = Problem::new(lab, &Settings { flags, ..settings.clone() })?;
        let draw = |program: &Program, wish, arrays| {
            let simulate = |target| Ok(program.simulate(&problem, asked.schedule, Some(target))?);
            let mut run = record(simulate, Wish { subject: lab.name, ..wish })?;
            if let Some(file) = program.source_name() {
                run.variant = file.to_owned();
            }
            Scene::new(title(&problem, std::slice::from_ref(program)), problem.block, run, arrays)
        };
        let scene = draw(&program, args.wish(), args.arrays())?;
        if let Some(partner) = &partner {
            partners.push(draw(
                partner,
                Wish { beside: Some(&scene.run), ..Wish::default() },
                Arrays::Like(&scene),
            )?);
        }
        scenes.push(scene);
    }
    Ok((scenes, partners))
}

/// A scene for each block size, of the case that `lab check` would report.
fn trace_file(args: &Args, path: &Path) -> anyhow::Result<Vec<Scene>> {
    let VariantArgs { buggy, fixed, tuned, only, fixed_through, source } = &args.version;
    let is_versioned =
        *buggy || *fixed || *tuned || only.is_some() || fixed_through.is_some() || source.is_some();
    ensure!(
        !is_versioned,
        "a file has one version, so flags such as --fixed and --only go only with a lab"
    );
    ensure!(
        args.spare_blocks.is_none(),
        "--spare-blocks goes with the reduce lab; give a file --grid"
    );

    let (request, file) = (args.flags.request()?, path.display().to_string());
    let mut scenes = Vec::new();
    for block in args.block_sizes() {
        let request = Request { block: block.map(Dims::from).or(request.block), ..request.clone() };
        let reports = args.flags.examine(path, &request)?.reports;
        let worst = reports.iter().min_by_key(|report| (report.passed(), report.is_clean()));
        let report = worst.expect("an examination has a report");
        if reports.len() > 1 && scenes.is_empty() {
            let kernels = listed(reports.iter().map(|report| format!("`{}`", report.kernel)));
            terminal::note(plain(&format!(
                "drawing `{}`; --kernel chooses among {kernels}",
                report.kernel
            )));
        }
        let case = &report.trial.case;
        let mut run = record(|target| report.rerun(case, Some(target)), args.wish())?;
        run.variant = file.clone();
        let title =
            format!("{file} · {case} · {} a block", counted(report.block().count(), "thread"));
        scenes.push(Scene::new(title, report.block().count() as u32, run, args.arrays())?);
    }
    Ok(scenes)
}
